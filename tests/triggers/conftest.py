from datetime import datetime

import pytest
from django.utils import timezone

from tests.support.plans import calc, sql
from tests.support.triggers import import_playbook

TABLE = {"name": "sales", "columns": [{"name": "revenue", "type": "BIGINT"}]}
TOTAL = sql("total", "SELECT sum(revenue) AS n FROM sales")


def export(revenue):
    return f"product,revenue\nLamp,{revenue}\n"


@pytest.fixture
def page(client, ada):
    client.force_login(ada)
    return client


@pytest.fixture
def playbook(api):
    inputs = {"day": {"type": "date", "default": "2020-01-01"}}
    return import_playbook(api, calc("sum"), inputs=inputs, answer="{{ today }} {{ inputs.day }}")


@pytest.fixture
def report(api):
    """A playbook with the table `sales`."""
    return import_playbook(api, TOTAL, name="Sales", tables=[TABLE], answer="{{ total.rows[0].n }}")


@pytest.fixture
def folder(settings, tmp_path):
    settings.PLANROOM_WATCH_DIRS, settings.PLANROOM_SETTLE_SECONDS = [tmp_path / "watched"], 0
    (tmp_path / "watched/exports").mkdir(parents=True)
    return tmp_path / "watched/exports"


@pytest.fixture
def at(monkeypatch):
    """Sets Django's clock, which starts on Friday 1 January 2027."""

    def set_to(moment):
        monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(f"{moment}+00:00"))

    set_to("2027-01-01 12:00")
    return set_to
