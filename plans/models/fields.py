"""Column types: JSON that keeps its digits and key order, and reasons."""

from typing import Any

from django.db import models

from plans.language.values import Json, dumps, loads_stored, well_formed


class ExactJSONField(models.Field[Any, Any]):
    """`JSONField` reads fractions as floats, and PostgreSQL's jsonb reorders keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *args: object) -> Json:
        # Most columns of most rows are empty.
        if value in ("[]", "{}"):
            return [] if value == "[]" else {}
        return None if value is None else loads_stored(value)

    def get_prep_value(self, value: Json) -> str | None:
        if value == {}:
            return "{}"
        return None if value is None else dumps(value, compact=True)

    def to_python(self, value: Json) -> Json:
        return loads_stored(value) if isinstance(value, str) else value

    def value_to_string(self, obj: models.Model) -> str:
        return dumps(self.value_from_object(obj))


class ReasonField(models.TextField[str, str]):
    """A message that may quote anything. PostgreSQL would refuse a NUL, and with it the commit."""

    def get_prep_value(self, value: object) -> str:
        return well_formed(str(value)).replace("\0", "\ufffd")
