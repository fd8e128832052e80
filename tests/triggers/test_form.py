"""Setting up a trigger on its form, without JavaScript."""

import html
import json
import re
import shlex

import pytest

from plans.language.schedules import inputs_on
from plans.models import StoredService, Trigger
from tests.support.forms import HtmlForm, text_of
from tests.support.plans import calc, sql
from tests.support.triggers import add_trigger, call, change, drop, import_playbook
from tests.triggers.conftest import export

pytestmark = pytest.mark.usefixtures("at")


def open_form(page, playbook, kind="schedule"):
    return HtmlForm(page.get(f"/playbooks/{playbook['id']}/triggers/new?kind={kind}"))


def edit_form(page):
    return HtmlForm(page.get(f"/triggers/{Trigger.objects.get().pk}/edit"))


def dated(api, condition, **days):
    """A playbook whose query has that condition. It is saved on Friday 1 January 2027."""
    inputs = {name: {"type": "date", "default": day} for name, day in days.items()}
    step = calc("sum")
    if condition:
        step = sql("rows", f"SELECT day FROM (SELECT current_date AS day) WHERE {condition}")
        step["arguments"]["params"] = {name: f"{{{{ inputs.{name} }}}}" for name in days}
    return import_playbook(api, step, inputs=inputs)


def first_inputs():
    trigger = Trigger.objects.get()
    return inputs_on(trigger.inputs, trigger.next_due_at.date())


@pytest.fixture
def plain(api):
    return import_playbook(api, calc("sum"))


@pytest.mark.parametrize(
    ("chosen", "cron"),
    [
        ({"repeat": "daily", "time": "07:30"}, "30 7 * * *"),
        ({"repeat": "weekdays", "time": "17:00"}, "0 17 * * 1-5"),
        ({"repeat": "weekly", "days": ["2", "7"], "time": "00:05"}, "5 0 * * 2,7"),
        ({"repeat": "monthly", "month_day": "15"}, "0 8 15 * *"),
        ({"repeat": "monthly", "month_day": "L"}, "0 8 L * *"),
        ({"repeat": "hourly", "minute": "20"}, "20 * * * *"),
        ({"repeat": "cron", "cron": "0 9 * * 1#2"}, "0 9 * * 1#2"),
    ],
)
def test_choices_become_a_schedule_and_are_shown_again(page, plain, chosen, cron):
    open_form(page, plain).submit(page, **chosen)
    assert Trigger.objects.get().cron == cron
    assert chosen.items() <= edit_form(page).fields.items()


def test_the_zone_is_the_persons_own(page, plain, ada):
    ada.time_zone = "Europe/Berlin"
    ada.save()
    shown = page.get(open_form(page, plain).submit(page)["Location"])
    assert "Mondays at 08:00, Europe/Berlin" in text_of(shown)
    assert "Mon 4 Jan 2027, 08:00" in text_of(shown)


BEFORE, UP_TO = "day >= $a AND day < $b", "day BETWEEN $a AND $b"


@pytest.mark.parametrize(
    ("condition", "own", "first_run"),
    [
        (BEFORE, "2026-12-07 2026-12-14", "2026-12-28 2027-01-04"),
        (UP_TO, "2026-12-07 2026-12-13", "2026-12-28 2027-01-03"),
        (UP_TO, "2026-12-06 2026-12-12", "2026-12-27 2027-01-02"),
        (BEFORE, "2026-10-01 2026-11-01", "2027-01-01 2027-02-01"),
        (UP_TO, "2026-07-01 2026-09-30", "2027-01-01 2027-03-31"),
        (BEFORE, "2026-12-31 2027-01-01", "2027-01-01 2027-01-02"),
        (BEFORE, "2026-12-02 2027-01-01", "2026-12-05 2027-01-04"),
        (UP_TO, "2027-01-04 2027-01-10", "2027-01-11 2027-01-17"),
        ("", "2026-12-07 2026-12-14", "2026-12-28 2027-01-04"),
        ("", "2026-11-01 2026-11-30", "2027-01-01 2027-01-31"),
        (
            f"({BEFORE}) OR (day >= $c AND day < $a)",
            "2026-12-14 2026-12-21 2026-12-07",
            "2026-12-28 2027-01-04 2026-12-21",
        ),
        (
            f"({UP_TO}) OR day BETWEEN $c AND $d",
            "2026-11-01 2026-11-30 2025-11-01 2025-11-30",
            "2027-01-01 2027-01-31 2026-01-01 2026-01-31",
        ),
        ("day <= $a", "2027-01-01", "2027-01-02"),
    ],
)
def test_the_playbooks_own_period_moves_with_the_schedule(api, page, condition, own, first_run):
    playbook = dated(api, condition, **dict(zip("abcd", own.split(), strict=False)))
    open_form(page, playbook).submit(page)
    assert first_inputs() == dict(zip("abcd", first_run.split(), strict=False))


def test_a_date_that_suggests_nothing_must_be_chosen(page, playbook):
    refused = open_form(page, playbook).submit(page)
    assert refused.status_code == 422
    assert "Choose what each run is to get." in error_at(refused, "dates_day")


def test_a_month_that_is_text_is_said_to_stay_and_can_be_moved(api, page):
    inputs = {"month": {"type": "text", "default": "2026-11"}}
    playbook = import_playbook(api, calc("sum"), inputs=inputs)
    form = open_form(page, playbook)
    assert "The same for every run Month: 2026-11" in text_of(form.submit(page, show="page"))
    form.submit(page, input_month="{{ date(today, '%Y-%m', months=-1) }}")
    assert first_inputs() == {"month": "2026-12"}


def test_a_date_that_is_written_into_a_step_is_pointed_out(api, page):
    playbook = import_playbook(api, sql("rows", "SELECT 1 WHERE current_date >= '2026-11-02'"))
    shown = page.get(f"/playbooks/{playbook['id']}/triggers/new")
    assert "has 2 November 2026 written into its steps" in text_of(shown)


def test_fixed_days_are_typed_inclusively(api, page):
    form = open_form(page, dated(api, BEFORE, a="2026-12-07", b="2026-12-14"))
    assert form.fields["input_b"] == "2026-12-13"
    form.submit(page, dates_a="fixed", input_b="2026-12-31")
    assert Trigger.objects.get().inputs == {"a": "2026-12-07", "b": "2027-01-01"}
    assert edit_form(page).fields["input_b"] == "2026-12-31"


def test_the_forecast_has_five_times_with_their_periods_and_saves_nothing(api, page):
    form = open_form(page, dated(api, BEFORE, a="2026-12-07", b="2026-12-14"))
    shown = form.submit(page, show="forecast")
    assert shown.text.count("<li>") == 5
    assert "Mon 11 Jan 2027, 08:00 Period: 4 to 10 January 2027" in text_of(shown)
    assert not Trigger.objects.exists()


def error_at(response, name):
    return re.search(rf'id="id_{name}_error".*?</ul>', response.text, re.DOTALL)[0]


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"repeat": "cron", "cron": "61 8 * * *"}, "cron", "bad minute"),
        ({"repeat": "cron", "cron": "0 8 * *"}, "cron", "five fields"),
        ({"days": []}, "days", "at least one day"),
        ({"time": "25:00"}, "time", "valid time"),
        ({"folder_sales": "nowhere"}, "folder_sales", "cannot be read"),
        ({"folder_sales": ".."}, "folder_sales", "is not below"),
        ({"pattern_sales": "a/b"}, "pattern_sales", "with no /"),
        ({"max_age_hours_sales": "0"}, "max_age_hours_sales", "above 0"),
    ],
)
def test_an_error_stands_at_its_field_and_nothing_is_lost(
    page, report, folder, typed, field, message
):
    typed = {"time_zone": "Asia/Tokyo", "pattern_sales": "week-*.csv", **typed}
    refused = open_form(page, report).submit(page, **typed)
    assert message in error_at(refused, field)
    assert typed.items() <= HtmlForm(refused).fields.items()
    assert not Trigger.objects.exists()


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"time_zone": "Mars/Base"}, "time_zone"),
        ({"dates_a": "fixed", "input_b": "2026-01-01"}, "input_b"),
        ({"dates_a": "expression", "expression_a": "{{ tomorrow }}"}, "expression_a"),
        ({"dates_a": "expression", "expression_b": "soon"}, "expression_b"),
    ],
)
def test_a_bad_zone_or_date_is_refused(api, page, typed, field):
    form = open_form(page, dated(api, BEFORE, a="2026-12-07", b="2026-12-14"))
    assert error_at(form.submit(page, **typed), field)


def test_a_mistake_in_a_hidden_field_is_no_obstacle(page, plain):
    assert open_form(page, plain).submit(page, cron="soon", minute="99").status_code == 302


def test_the_form_shows_the_file_that_fits_now(page, report, folder, monkeypatch):
    monkeypatch.undo()
    drop(folder, "sales-1.csv", export(1), hours_old=50)
    drop(folder, "sales-2.csv", export(2), hours_old=5)
    drop(folder, "stock.csv", export(3))
    form, typed = open_form(page, report), {"folder_sales": "exports", "show": "page"}
    shown = form.submit(page, max_age_hours_sales="4", **typed)
    assert "Now: sales-2.csv, 5 hours old Stale" in text_of(shown)
    shown = form.submit(page, pattern_sales="orders*", **typed)
    assert "No file fits now. The newest there is stock.csv." in text_of(shown)


def test_with_no_folder_the_form_says_who_can_do_what(page, report):
    refused = open_form(page, report).submit(page)
    assert "Ask an admin to set PLANROOM_WATCH_DIRS" in text_of(refused)
    assert "needs a file" in error_at(refused, "from_sales")


def test_a_folder_trigger_is_set_up(page, report, folder):
    open_form(page, report, "folder").submit(page, folder_sales="exports")
    assert Trigger.objects.get().sources == {"sales": {"folder": str(folder), "pattern": "sales*"}}


def test_a_table_can_be_downloaded(page, report):
    StoredService.objects.create(kind="http", name="erp", settings={"url": "http://127.0.0.1:9"})
    open_form(page, report).submit(page, path_sales="/sales.csv", query_sales="day = {{ today }}")
    source = {"connection": "erp", "path": "/sales.csv", "query": {"day": "{{ today }}"}}
    assert Trigger.objects.get().sources == {"sales": source}


def test_a_form_that_is_sent_twice_makes_one_trigger(page, report, folder):
    form = open_form(page, report)
    assert form.submit(page)["Location"] == form.submit(page)["Location"]


def test_saving_what_a_program_set_up_changes_nothing(api, page, folder):
    kinds = {"day": "2020-01-01", "limit": 5, "note": "Hi", "to": ["a@example.com"]}
    types = ("date", "number", "text", "list")
    inputs = {n: {"type": t, "default": kinds[n]} for n, t in zip(kinds, types, strict=True)}
    playbook = import_playbook(api, calc("sum"), inputs=inputs)
    given = {"day": "{{ date(today, days=-3) }}", "limit": "{{ number(date(today, '%d')) }}"}
    sources = {"documents": {"folder": "exports"}}
    add_trigger(api, playbook, cron="00 08 * * mon,fri", inputs=given, sources=sources)
    assert edit_form(page).submit(page).status_code == 302
    assert Trigger.objects.get().revision == 1


def test_an_edit_does_not_undo_another_unasked(api, page, plain):
    trigger = add_trigger(api, plain)
    form = edit_form(page)
    change(api, trigger, cron="0 9 * * 2")
    refused = form.submit(page, time="10:00")
    assert "was edited after you opened" in text_of(refused)
    assert Trigger.objects.get().cron == "0 9 * * 2"
    HtmlForm(refused).submit(page)
    assert Trigger.objects.get().cron == "0 10 * * 1"


def element(response, element_id):
    return html.unescape(re.search(rf'id="{element_id}".*?>(.*?)</', response.text, re.DOTALL)[1])


def test_a_webhooks_address_is_shown_once_with_a_call_that_works(api, page, playbook):
    shown = page.get(open_form(page, playbook, "webhook").submit(page)["Location"])
    _, url, *_, body = shlex.split(element(shown, "curl"))
    assert url == element(shown, "webhook-url")
    assert call({"url": url}, **json.loads(body)).code == 201
    assert url not in page.get(Trigger.objects.get().get_absolute_url()).text


def test_a_new_address_ends_the_old_one(api, page, plain):
    old = add_trigger(api, plain, "webhook")
    shown = page.post(f"/triggers/{old['id']}/secret", follow=True)
    assert call(old).code == 404
    assert call({"url": element(shown, "webhook-url")}).code == 201
