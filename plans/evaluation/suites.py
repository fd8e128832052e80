"""Reading a suite: one task a line, each a goal, its files and the right answer."""

import hashlib
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from plans.config.limits import checked_text
from plans.errors import Invalid
from plans.language.values import BadJson, loads

BUSINESS, HARD = Path(__file__).parent / "business", Path(__file__).parent / "hard"
SHIPPED = {
    "tuning": [BUSINESS / "tuning.jsonl"],
    "unseen": [BUSINESS / "unseen.jsonl"],
    "hard": [HARD / "open.jsonl", HARD / "held.jsonl"],
    "hard-open": [HARD / "open.jsonl"],
    "hard-held": [HARD / "held.jsonl"],
}
_TEXT_FILES = (".csv", ".txt", ".md", ".json", ".html")
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Cell = Text | Decimal


def _added(default: Any, **limits: Any) -> Any:
    """A field that is no part of a task's digest until it is used, so that older reports hold."""
    return Field(default=default, exclude_if=lambda value: value == default, **limits)


class Wording(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # Names and figures that the text must hold, and must not.
    states: list[Cell] = []
    without: list[Cell] = []


class ExpectedFile(Wording):
    # Such as `*.csv`.
    name: Text

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if (self.states or self.without) and not self.name.lower().endswith(_TEXT_FILES):
            raise ValueError(
                f"states and without need a name that ends in {', '.join(_TEXT_FILES)}"
            )
        return self


class ExpectedMail(Wording):
    to: list[Text] = Field(min_length=1)
    cc: list[Text] = []
    attachments: list[ExpectedFile] = []

    def __str__(self) -> str:
        return f"mail to {', '.join(self.to)}"


class ExpectedRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    connection: Text
    method: Literal["POST", "PUT", "PATCH", "DELETE"]
    path: Text
    query: dict[str, Any] = {}
    body: Any = Field(default=None, alias="json")

    def __str__(self) -> str:
        return f"{self.method} {self.path} at {self.connection}"


ExpectedWrite = Annotated[
    Annotated[ExpectedMail, Tag("mail")] | Annotated[ExpectedRequest, Tag("request")],
    Discriminator(lambda write: "mail" if "to" in _fields_of(write) else "request"),
]


def _fields_of(write: object) -> dict[str, Any]:
    return dict(write) if isinstance(write, dict | BaseModel) else {}


class Expected(BaseModel):
    model_config = ConfigDict(extra="forbid")

    number: Decimal | None = None
    tolerance: Decimal = Field(Decimal("0.005"), ge=0)
    # Every one of several must be named, in any order.
    text: Text | Annotated[list[Text], Field(min_length=1)] | None = None
    rows: (
        Annotated[list[Annotated[list[Cell], Field(min_length=1)]], Field(min_length=1)] | None
    ) = None
    # What a right answer does not name, such as the runners-up.
    without: list[Text] = []
    unanswerable: bool = False
    # An answer with more figures than this has listed the data, not picked the `number` out.
    most_figures: int = _added(4, ge=1)
    # All that the task would write, in any order. An empty list says that it must write nothing.
    writes: list[ExpectedWrite] | None = _added(None)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = [self.number, self.text, self.rows, self.unanswerable or None, self.writes]
        if sum(each is not None for each in given) != 1:
            raise ValueError("give exactly one of number, text, rows, unanswerable and writes")
        return self


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Text
    goal: Text
    files: list[Path] = []
    expect: Expected
    # The day on which the goal is asked, so that "last quarter" keeps its answer.
    today: date | None = None
    kind: str = ""
    # All that its models are told: the installation's own facts never reach a task.
    facts: list[Text] = _added([])
    # The goals of the turns that `goal` follows up, from the first.
    earlier: list[Text] = _added([])
    # The APIs that it can ask to write to: what a model is told of each, by its name.
    connections: dict[Text, Text] = _added({})

    @model_validator(mode="after")
    def _has_its_connections(self) -> Self:
        if self.connections and self.expect.writes is None:
            raise ValueError("connections are only for a task that expects writes")
        for write in self.expect.writes or ():
            if isinstance(write, ExpectedRequest) and write.connection not in self.connections:
                raise ValueError(f"{write.connection} is not among its connections")
        return self

    @property
    def turns(self) -> list[str]:
        return [*self.earlier, self.goal]

    def digest(self) -> str:
        """Changes with the task or its files, wherever they are kept."""
        digest = hashlib.sha256(self.model_dump_json(exclude={"files"}).encode())
        for path in self.files:
            digest.update(f"{path.name} {checksum_of(path)}".encode())
        return digest.hexdigest()


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_suite(given: str) -> tuple[str, list[Task]]:
    """The name and the tasks of a file, or else of a shipped suite."""
    if Path(given).is_file():
        return Path(given).stem, read_suite(Path(given))
    if given not in SHIPPED:
        raise Invalid(f"There is no file {given}. The shipped suites: {', '.join(SHIPPED)}.")
    return given, [task for path in SHIPPED[given] for task in read_suite(path)]


def read_suite(path: Path) -> list[Task]:
    content, tasks = path.read_bytes(), dict[str, Task]()
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Invalid(f"{path} is UTF-16. Save it as UTF-8.")
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), start=1):
        try:
            if line.strip():
                task = _task(line, number, path.parent)
                if tasks.setdefault(task.id, task) is not task:
                    raise Invalid(f"an earlier task has the id {task.id}")
        except Invalid as error:
            raise Invalid(f"{path}, line {number}: {str(error).rstrip('.')}.") from None
    if not tasks:
        raise Invalid(f"{path} holds no task.")
    return list(tasks.values())


def _task(line: bytes, number: int, folder: Path) -> Task:
    try:
        if not isinstance(fields := loads(line), dict):
            raise Invalid("a task must be a JSON object")
        task = Task.model_validate({"id": f"line-{number}", **fields})
    except BadJson as error:
        raise Invalid(f"it is not JSON: {str(error).replace('line 1, ', '')}") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        depth = None if first["loc"][:2] == ("expect", "writes") else 2
        where = ".".join(str(part) for part in first["loc"][:depth])
        message = first["msg"].removeprefix("Value error, ")
        raise Invalid(f"`{where}`: {message}" if where else message) from None
    for goal in task.turns:
        checked_text(goal, "goal")
    task.files = [folder / name for name in task.files]
    for file in task.files:
        if not file.is_file():
            raise Invalid(f"there is no file {file}")
    return task
