import pytest

from plans.models import Policy
from tests.support.triggers import drop


@pytest.fixture
def api(person):
    return person("ada")


@pytest.fixture
def second_person(db):
    """Turns the rule on when it is called."""

    def turn_on():
        policy = Policy.in_force()
        policy.second_person = True
        policy.save()

    return turn_on


@pytest.fixture
def exports(settings, tmp_path):
    """A watched folder, with `put` to write its file and `sources` for a trigger."""
    folder = tmp_path / "exports"
    folder.mkdir()
    settings.PLANROOM_WATCH_DIRS, settings.PLANROOM_SETTLE_SECONDS = [folder], 0

    class Exports:
        sources = {"sales": {"folder": str(folder), "pattern": "*.csv", "max_age_hours": 24}}

        def put(self, content, hours_old=1):
            drop(folder, "sales.csv", content, hours_old)

    return Exports()
