"""Ready-written plans on made-up data. Each folder holds `example.json` and its files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from plans.language.values import JsonObject, loads

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Example:
    slug: str
    title: str
    description: str
    goal: str
    tools: list[str]
    plan: JsonObject
    # Trying it also saves it as a playbook, and runs that.
    is_playbook: bool = False

    @property
    def needs_model(self) -> bool:
        return any(step["kind"] == "agent" for step in self.plan["steps"])

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in (_HERE / self.slug).iterdir() if path.suffix != ".json")


@cache
def catalogue() -> dict[str, Example]:
    paths = sorted(_HERE.glob("*/example.json"))
    return {p.parent.name: Example(p.parent.name, **loads(p.read_bytes())) for p in paths}
