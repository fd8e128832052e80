"""Each shortcut gives what Django's own way gives."""

import hashlib
import random
import uuid
from decimal import Decimal

import pytest
from django.utils import timezone

from plans.engine.core import seals
from plans.language.values import dumps, loads_stored
from plans.models import Call, Event, Job, Plan, Run
from plans.models.prepared import new_row, reload, row_with_id
from tests.support.plans import calc


def columns(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


@pytest.fixture
def run(api):
    return Run.objects.get(pk=api.start(calc("a"))["id"])


@pytest.mark.parametrize(
    ("model", "moment"), [(Call, "started_at"), (Event, "created_at"), (Job, "run_after")]
)
def test_a_new_row_has_the_models_defaults(run, model, moment):
    values = {"run": run, moment: timezone.now()}
    assert columns(new_row(model, **values)) == columns(model(**values))


def test_new_rows_share_no_default():
    new_row(Job).payload["mine"] = 1
    assert new_row(Job).payload == {}


def test_a_row_and_its_related_rows_are_read_as_django_reads_them(run):
    found = row_with_id(Run, run.pk)
    assert columns(found) == columns(run)
    assert columns(found.plan) == columns(Plan.objects.get())
    with pytest.raises(Run.DoesNotExist):
        row_with_id(Run, uuid.uuid4())


def test_reloading_a_row_forgets_its_related_rows_too(run):
    assert run.plan.reason != "Changed"
    Plan.objects.update(reason="Changed")
    Run.objects.update(answer="New")
    reload(run)
    assert (run.answer, run.plan.reason) == ("New", "Changed")


def any_value(chance, depth):
    leaves = [None, True, 7, "é\n", Run.Status.PAUSED, 1e-07, Decimal("-0"), Decimal("1.50"), (1,)]
    if not depth or chance.random() < 0.6:
        return chance.choice(leaves[: chance.choice([5, 5, 5, 9])])
    keys = chance.choice([["b", "a"], [10, 9], []])
    return {key: any_value(chance, depth - 1) for key in keys}


def test_a_seal_is_that_of_the_values_as_they_are_stored():
    chance = random.Random(1)
    for _ in range(500):
        record = {name: any_value(chance, 2) for name in seals.SEALED["file"]}
        stored = dumps(loads_stored(dumps(list(record.values()))), compact=True, sort_keys=True)
        assert seals.seal_of("file", record) == hashlib.sha256(stored.encode()).hexdigest()
