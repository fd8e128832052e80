"""A table that is put to a person, as the server handles it. Child processes do the reading.

It is kept in the run's folder under its checksum, which its decision seals. So the decision stays
small, and a replan cannot change the rows under her.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.conf import settings

from plans.errors import Fault
from plans.language.tables import is_stored, row_count
from plans.language.values import Json, JsonObject, dumps, size_in_bytes
from plans.sandbox.shared import children
from plans.tools import run_folder, table_store
from plans.tools.base import Workspace

# The step's output holds the changes too, and must leave room for a stored table's heading.
_SHARE_FOR_CHANGES = 0.9


def path_of(folder: Path, about: JsonObject) -> Path:
    return folder / f"{about['sha256']}.{about['format']}"


@dataclass(frozen=True)
class AskedTable:
    folder: Path
    # The fields of `decision_kinds.TableAsked`.
    about: JsonObject

    @classmethod
    def keep(cls, table: JsonObject, workspace: Workspace) -> "AskedTable":
        """Raises `Fault` if it is more than a person can be given."""
        folder = workspace.output_folder
        about = {"columns": table["columns"], "types": table["types"]}
        about |= {"row_count": row_count(table), "time_zone": workspace.time_zone}
        stored = table_store.located(folder, table) if is_stored(table) else {}
        _call("require_fit", table=about | stored)
        if stored:
            return cls(folder, about | {"format": "parquet", "sha256": table["sha256"]})
        # As JSON, since a trip through SQL would respell values such as those of a mixed column.
        with run_folder.scratch() as scratch:
            draft = scratch / "rows.json"
            draft.write_text(dumps(table["rows"], compact=True), encoding="utf-8")
            checksum, _ = run_folder.keep(draft, folder, ".json")
        return cls(folder, about | {"format": "json", "sha256": checksum})

    def export(self, form: str, edits: Json = (), order: Json = None) -> IO[bytes]:
        """A file that is gone once it is closed."""
        with run_folder.scratch() as scratch:
            draft = scratch / "table"
            self._call("export", path=str(draft), form=form, edits=list(edits), order=order)
            return draft.open("rb")

    def check_cells(self, cells: list[Json]) -> list[JsonObject]:
        return self._call("check_cells", cells=cells)

    def read_file(self, path: Path, name: str) -> JsonObject:
        limit = settings.PLANROOM_MAX_EXPANDED_BYTES
        return self._call("read_upload", path=str(path), name=name, max_bytes=limit)

    def read_objects(self, rows: list[JsonObject]) -> JsonObject:
        return self._call("read_objects", given=rows)

    def review(self, edits: list[JsonObject], order: Json, by: str) -> JsonObject:
        limit = int(settings.PLANROOM_MAX_OUTPUT_BYTES * _SHARE_FOR_CHANGES)
        return self._call("review", edits=edits, order=order, by=by, max_bytes=limit)

    def corrected(self, changes: list[JsonObject], order: Json, workspace: Workspace) -> JsonObject:
        """The step's output."""
        limit = settings.PLANROOM_MAX_OUTPUT_BYTES
        beside = size_in_bytes({"changes": changes, **self.about})
        found = self._call("apply", changes=changes, order=order, max_bytes=limit - beside)
        if "query" in found:
            found = table_store.query(found["query"], found["tables"], workspace, beside=beside)
        output = found | {"changes": changes}
        if is_stored(output) and size_in_bytes(output) > limit:
            output["first_rows"] = []
        return output

    def _call(self, operation: str, **arguments: Json) -> Any:
        path = path_of(self.folder, self.about)
        if not path.exists():
            raise Fault("storage_error", "The table's file is not in the data folder.")
        return _call(operation, table=self.about | {"path": str(path)}, **arguments)


def _call(operation: str, **arguments: Json) -> Any:
    return children().call(f"corrections.{operation}", arguments, settings.PLANROOM_FILE_SECONDS)
