"""A call to a webhook that works as it stands, given files of the names that it shows."""

import shlex

from django.utils import timezone

from plans.language.document import read_document
from plans.language.values import JsonObject, dumps
from plans.models import PlaybookVersion, Trigger


def curl_line(trigger: Trigger, version: PlaybookVersion, url: str) -> str:
    """It sends just what the trigger leaves to its caller."""
    samples: JsonObject = {"text": "text", "number": 1, "boolean": True, "list": [], "object": {}}
    samples["date"] = timezone.localdate().isoformat()
    inputs = {
        name: samples[spec.type] if spec.default is None else spec.default
        for name, spec in read_document(version.document, max_steps=0)[0].inputs.items()
        if name not in trigger.inputs
    }
    tables = [each["name"] for each in version.tables if each["name"] not in trigger.sources]
    options = [("-F", f"{table}=@{table}.csv") for table in tables]
    if not tables:
        options = [("-H", "Content-Type: application/json"), ("-d", dumps({"inputs": inputs}))]
    elif inputs:
        options.append(("--form-string", f"inputs={dumps(inputs)}"))
    return " \\\n  ".join(map(shlex.join, [("curl", url), *options]))
