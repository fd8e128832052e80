"""Writing the tasks and their files."""

import json
import random
from pathlib import Path

from scripts.hard_suite import actions, documents, facts, follow_ups, labelling, messy, stats
from scripts.hard_suite.common import TODAY

_HELD_OUT = 10
_KINDS = {
    "statistics": stats.tasks,
    "documents": documents.tasks,
    "labelling": labelling.tasks,
    "messy": messy.tasks,
    "facts": facts.tasks,
    "follow-up": follow_ups.tasks,
    "action": actions.tasks,
}


def write(folder: Path) -> None:
    # Chance, not their author, holds tasks out: one of each kind, and a second of some.
    dice = random.Random(2)
    twice = dice.sample(list(_KINDS), _HELD_OUT - len(_KINDS))
    parts: dict[str, list[str]] = {"open": [], "held": []}
    for kind, make in _KINDS.items():
        tasks = make()
        held = dice.sample(range(len(tasks)), 2 if kind in twice else 1)
        for n, task in enumerate(tasks):
            for file in task.files:
                (folder / file.name).write_bytes(file.text.encode())
            fields = {"id": f"{kind}-{n + 1}", "kind": kind, "today": str(TODAY)}
            given = vars(task) | {"files": [file.name for file in task.files]}
            line = json.dumps(fields | {name: value for name, value in given.items() if value})
            parts["held" if n in held else "open"].append(f"{line}\n")
    for name, lines in parts.items():
        (folder / f"{name}.jsonl").write_bytes("".join(lines).encode())
