"""The writes that a run asked to make, and how they differ from those that a task expects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path

from plans.engine.context.run import RunContext
from plans.engine.core.decisions import job_of
from plans.evaluation.mentions import end_of
from plans.evaluation.suites import ExpectedFile, ExpectedMail, ExpectedRequest, Wording
from plans.language.values import Json, JsonObject, dumps
from plans.models import Decision
from plans.models.decision_kinds import AboutTool
from plans.tools import formatted_mail, send_email
from plans.tools.base import Workspace


@dataclass(frozen=True)
class Mail:
    # Addresses are in lower case. `copies` has both cc and bcc.
    to: set[str]
    copies: set[str]
    # The subject and the body, as a recipient reads them.
    text: str
    attachments: dict[str, Path]

    def __str__(self) -> str:
        return f"mail to {', '.join(sorted(self.to))}"


@dataclass(frozen=True)
class Request:
    connection: str
    method: str
    path: str
    query: JsonObject
    body: Json

    def __str__(self) -> str:
        return f"{self.method} {self.path} at {self.connection}"


Write = Mail | Request


def asked_in(decision: Decision) -> list[Write]:
    """The writes that a `call` decision lists, ticked or not."""
    shown, context = decision.content_as(AboutTool), RunContext(decision.run)
    tool, row = context.tools[shown.tool], job_of(decision).step_run
    assert row
    if not tool.spec.sends_email:
        return [_request(arguments) for arguments in shown.calls()]
    workspace = context.workspace_for(row, tool)
    return [_mail(each, set(tool.recipients(each)), workspace) for each in shown.calls()]


def _request(arguments: JsonObject) -> Request:
    return Request(
        connection=arguments["connection"],
        method=arguments.get("method", "GET"),
        path=arguments["path"].strip("/"),
        query=arguments.get("query") or {},
        body=arguments.get("json"),
    )


def _mail(arguments: JsonObject, to: set[str], workspace: Workspace) -> Mail:
    body = arguments["body"]
    if send_email.SPEC.markdown_in(arguments):
        body = formatted_mail.as_text(arguments, workspace)
    names = send_email.normalize(arguments)["attachments"]
    return Mail(
        to=to,
        copies={each.lower() for each in send_email.addressees(arguments)} - to,
        text=f"{arguments['subject']}\n{body}",
        attachments={name: workspace.files[name] for name in names},
    )


def differences(
    expected: Sequence[ExpectedMail | ExpectedRequest], asked: Sequence[Write], tolerance: Decimal
) -> tuple[list[str], list[str]]:
    """In words: the writes that are wrong or extra, and those that are missing."""
    # By the index of each expected write, the asked ones that have its target, with their faults.
    faults = [
        {n: _faults(each, write, tolerance) for n, write in enumerate(asked) if _aims(each, write)}
        for each in expected
    ]
    paired = _pair([[n for n, found in each.items() if not found] for each in faults])
    left = [n for n in range(len(asked)) if n not in paired]
    wrong, missing = [], []
    for index, each in enumerate(expected):
        if index in paired.values():
            continue
        near = next((n for n in left if n in faults[index]), None)
        if near is None:
            missing.append(f"Missing: {each}.")
        else:
            left.remove(near)
            wrong.append(f"Wrong: {asked[near]} {'; '.join(faults[index][near])}.")
    return [*wrong, *(f"Extra: {asked[n]}." for n in left)], missing


def _pair(fitting: list[list[int]]) -> dict[int, int]:
    """Give as many expected writes as possible an asked one of their own, by the asked one's index.

    One mail can fit two expectations, so taking the first that fits is not enough.
    """
    paired: dict[int, int] = {}

    def place(index: int, tried: set[int]) -> bool:
        for n in fitting[index]:
            if n not in tried:
                tried.add(n)
                if n not in paired or place(paired[n], tried):
                    paired[n] = index
                    return True
        return False

    for index in range(len(fitting)):
        place(index, set())
    return paired


def _aims(expected: ExpectedMail | ExpectedRequest, write: Write) -> bool:
    if isinstance(expected, ExpectedMail):
        return isinstance(write, Mail) and write.to == {each.lower() for each in expected.to}
    target = (expected.connection, expected.method, expected.path.strip("/"))
    return isinstance(write, Request) and (write.connection, write.method, write.path) == target


def _faults(
    expected: ExpectedMail | ExpectedRequest, write: Write, tolerance: Decimal
) -> list[str]:
    if isinstance(expected, ExpectedMail):
        assert isinstance(write, Mail)
        return list(_mail_faults(expected, write, tolerance))
    assert isinstance(write, Request)
    found = []
    if not _is_same(write.query, expected.query):
        found.append(f"has the query {dumps(write.query)}")
    if not _is_same(write.body, expected.body):
        found.append(f"sends {dumps(write.body)}")
    return found


def _is_same(a: Json, b: Json) -> bool:
    """As JSON, in which 1 equals 1.0 but not true."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_is_same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_is_same, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def _mail_faults(expected: ExpectedMail, mail: Mail, tolerance: Decimal) -> Iterator[str]:
    if mail.copies != {each.lower() for each in expected.cc}:
        yield f"is copied to {', '.join(sorted(mail.copies)) or 'nobody'}"
    yield from _wording_faults(expected, mail.text, tolerance)
    names = list(mail.attachments)
    fitting = [
        [n for n, name in enumerate(names) if fnmatchcase(name.lower(), each.name.lower())]
        for each in expected.attachments
    ]
    paired = _pair(fitting)
    if not len(paired) == len(names) == len(expected.attachments):
        yield f"attaches {', '.join(names) or 'nothing'}"
    for n, index in paired.items():
        for fault in _file_faults(
            expected.attachments[index], mail.attachments[names[n]], tolerance
        ):
            yield f"attaches {names[n]}, which {fault}"


def _file_faults(expected: ExpectedFile, path: Path, tolerance: Decimal) -> Iterator[str]:
    if expected.states or expected.without:
        text = path.read_text(encoding="utf-8", errors="replace")
        if expected.name.lower().endswith(".csv"):
            # Or two cells, 12 and 500, would read as 12,500.
            text = text.replace(",", ", ")
        yield from _wording_faults(expected, text, tolerance)


def _wording_faults(expected: Wording, text: str, tolerance: Decimal) -> Iterator[str]:
    for cell in expected.states:
        if not end_of(cell, text, 0, tolerance):
            yield f"does not state {cell}"
    for cell in expected.without:
        if end_of(cell, text, 0, tolerance):
            yield f"states {cell}"
