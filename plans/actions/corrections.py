"""What a person needs while she corrects a table. `decisions.answer_decision` takes the result."""

from typing import IO
from uuid import UUID

from django.conf import settings
from django.core.files import File

from plans.actions.lookup import one_of
from plans.actions.refusals import invalid_on_fault
from plans.engine.review.question import table_of
from plans.errors import Invalid, NotFound, TooLarge
from plans.language.values import Json, JsonObject
from plans.language.wording import megabytes
from plans.models import Decision, Run, User
from plans.tools import run_folder
from plans.tools.asked_table import AskedTable


def find_question(user: User, decision_id: UUID | str) -> Decision:
    """Whoever can see the run can see its questions, also once they are closed."""
    visible = Decision.objects.filter(Run.objects.visible_to(user).includes("run"))
    return one_of(visible.select_related("run__root", "answered_by"), decision_id, "decision")


def table_asked(decision: Decision) -> AskedTable:
    if table := table_of(decision):
        return table
    raise NotFound("This decision is not about a table.")


def export(decision: Decision, form: str, edits: Json = (), order: Json = None) -> IO[bytes]:
    with invalid_on_fault():
        return table_asked(decision).export(form, edits, order)


def check_cells(decision: Decision, cells: Json) -> list[JsonObject]:
    """`cells` are pairs of a column's position and what was typed there."""
    table = table_asked(decision)

    def is_cell(cell: Json) -> bool:
        match cell:
            case [int(position), str()]:
                return 0 <= position < len(table.about["columns"])
        return False

    if not (isinstance(cells, list) and all(map(is_cell, cells))):
        raise Invalid("The cells could not be read.")
    with invalid_on_fault():
        return table.check_cells(cells)


def edits_in_file(decision: Decision, file: "File[bytes]") -> JsonObject:
    """The `edits` and `order` that the file comes to. Nothing is kept or answered."""
    table, name = table_asked(decision), file.name or "data.csv"
    if file.size > (limit := settings.PLANROOM_MAX_UPLOAD_BYTES):
        raise TooLarge(f"{name} is over the upload limit of {megabytes(limit)}.")
    with run_folder.scratch() as scratch, invalid_on_fault(f"{name} could not be used. "):
        with (scratch / "upload").open("wb") as copy:
            copy.writelines(file.chunks())
        return table.read_file(scratch / "upload", name)
