import json

import pytest
from django.core.management import call_command

from plans.config import providers
from tests.support.plans import SALES


@pytest.fixture
def evaluate(tmp_path, ada, models, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)

    def run(tasks, *flags, report="suite-plan.json"):
        monkeypatch.setattr(providers, "_in_this_process", {})
        lines = [each if isinstance(each, str) else json.dumps(each) for each in tasks]
        (tmp_path / "suite.jsonl").write_text("\n".join(lines))
        call_command("evaluate", "suite.jsonl", *flags)
        return json.loads((tmp_path / report).read_text())

    return run
