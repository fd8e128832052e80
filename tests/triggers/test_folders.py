import os
import shutil
import sys
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from plans.actions import files
from plans.actions.firing import folders, settling
from plans.chores import firings, retention
from plans.errors import Fault, Outlook
from plans.models import AdminEntry, Firing, Notice, Run, Upload
from tests.support.engine import approve
from tests.support.triggers import add_trigger, change, drop, firings_of, tick
from tests.triggers.conftest import export


def watch(api, report, folder, pattern="*"):
    sources = {"sales": {"folder": str(folder), "pattern": pattern}}
    return add_trigger(api, report, "folder", sources=sources)


def answers(api, trigger):
    runs = [api.get(f"/runs/{e['run_id']}") for e in firings_of(api, trigger) if e["run_id"]]
    return [approve(api, run)["answer"] for run in runs]


def test_each_new_file_fires_once_in_order_and_old_ones_never(api, report, folder):
    drop(folder, "old.csv", export(1))
    trigger = watch(api, report, folder, "*.csv")
    drop(folder, "b.CSV", export(2), hours_old=2)
    drop(folder, "a.csv", export(3))
    drop(folder, "notes.txt", export(4))
    tick()
    tick()
    drop(folder, "old.csv", export(55))
    tick()
    assert answers(api, trigger) == ["2", "3", "55"]


def test_a_wider_pattern_makes_no_old_file_new_and_loses_no_new_one(api, report, folder):
    drop(folder, "old.tsv", export(1))
    trigger = watch(api, report, folder, "*.csv")
    drop(folder, "new.csv", export(2))
    change(api, trigger, sources={"sales": {"folder": "exports"}})
    tick()
    assert answers(api, trigger) == ["2"]


def test_the_same_content_runs_once_and_the_owner_is_told(api, report, folder):
    trigger = watch(api, report, folder)
    drop(folder, "a.csv", export(1))
    drop(folder, "b.csv", export(1))
    tick()
    assert [each["state"] for each in firings_of(api, trigger)] == ["started", "missed"]
    assert "b.csv is the same" in Notice.objects.get(cause="stale_source").detail


def test_a_queued_firing_keeps_a_file_that_is_then_replaced(api, report, folder, settings):
    settings.PLANROOM_MAX_OPEN_RUNS = 1
    trigger = watch(api, report, folder)
    for revenue in (1, 22, 333):
        drop(folder, "sales.csv", export(revenue))
        tick()
    assert answers(api, trigger) == ["1"]
    tick()
    assert approve(api, api.get(f"/runs/{Firing.objects.all()[1].run_id}"))["answer"] == "22"


def test_links_pipes_locks_and_partial_downloads_are_not_files(api, report, folder, tmp_path):
    watch(api, report, folder)
    drop(tmp_path, "private.csv", export(1))
    (folder / "link.csv").symlink_to(tmp_path / "private.csv")
    os.mkfifo(folder / "pipe.csv")
    (folder / "folder.csv").mkdir()
    for name in ("~$sales.xlsx", ".~lock.sales.csv#", "sales.csv.crdownload", "sales.csv.part"):
        drop(folder, name, export(2))
    tick()
    assert not Firing.objects.exists()


@pytest.mark.parametrize("swap", [os.symlink, lambda _, path: os.mkfifo(path)])
def test_what_takes_a_listed_files_place_is_not_read(folder, tmp_path, swap):
    drop(tmp_path, "private.csv", export(1))
    drop(folder, "a.csv", export(2))
    [listed] = folders.files_in(str(folder))
    (folder / "a.csv").unlink()
    swap(tmp_path / "private.csv", folder / "a.csv")
    with pytest.raises(folders.StillWritten):
        folders.copy(listed, tmp_path / "copy")


@pytest.mark.parametrize(
    "path", ["..", "exports/../..", "{top}", "link", "link/below", "no", "a\0"]
)
def test_a_folder_outside_or_behind_a_link_is_refused(api, report, folder, tmp_path, path):
    (tmp_path / "private/below").mkdir(parents=True)
    (folder.parent / "link").symlink_to(tmp_path / "private")
    sources = {"sales": {"folder": path.format(top=tmp_path)}}
    refused = api.post(f"/playbooks/{report['id']}/triggers", kind="folder", sources=sources)
    assert refused.code == 422
    assert "The source of `sales`: The folder" in refused["detail"]


def test_the_data_folder_is_not_opened_by_a_root_above_it(api, report, folder, settings):
    settings.PLANROOM_DATA_DIR = folder
    sources = {"sales": {"folder": str(folder)}}
    refused = api.post(f"/playbooks/{report['id']}/triggers", kind="folder", sources=sources)
    assert "Planroom's own data" in refused["detail"]


def test_a_folder_that_becomes_a_link_is_reported_once_and_read_when_back(
    api, report, folder, tmp_path
):
    trigger = watch(api, report, folder)
    drop(folder, "a.csv", export(1))
    folder.rename(tmp_path / "elsewhere")
    folder.symlink_to(tmp_path / "elsewhere")
    tick()
    tick()
    assert not Firing.objects.exists()
    assert "a link is not followed" in Notice.objects.get().detail
    folder.unlink()
    shutil.move(tmp_path / "elsewhere", folder)
    tick()
    assert answers(api, trigger) == ["1"]


@pytest.mark.parametrize("is_local", [True, False])
def test_a_file_that_has_just_changed_is_left_whatever_its_date(
    api, report, folder, settings, is_local
):
    trigger, settings.PLANROOM_SETTLE_SECONDS = watch(api, report, folder), 600
    drop(folder, "a.csv", export(1), hours_old=5)
    with patch.object(settling, "_is_local", return_value=is_local):
        tick()
    assert not Firing.objects.exists()
    settings.PLANROOM_SETTLE_SECONDS = 0
    tick()
    assert answers(api, trigger) == ["1"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells.")
def test_a_file_that_a_stalled_writer_has_open_is_left(api, report, folder):
    trigger = watch(api, report, folder)
    with (folder / "a.csv").open("w") as writer:
        writer.write(export(1))
        writer.flush()
        tick()
        writer.write("Desk,2\n")
    tick()
    assert answers(api, trigger) == ["3"]


def test_an_unreadable_file_fails_once_and_holds_up_no_other(api, report, folder):
    trigger = watch(api, report, folder)
    drop(folder, "empty.csv", "", hours_old=1)
    drop(folder, os.fsdecode(b"caf\xe9.csv"), export(1))
    tick()
    tick()
    assert [each["state"] for each in firings_of(api, trigger)] == ["failed", "started"]
    assert "empty.csv could not be read" in Notice.objects.get(cause="not_started").detail


@pytest.mark.parametrize(("crashes", "state"), [(2, "started"), (3, "failed")])
def test_a_reader_that_is_killed_is_given_the_file_again(api, report, folder, crashes, state):
    watch(api, report, folder)
    drop(folder, "a.csv", export(1))
    with patch.object(files, "ask_child", side_effect=Fault("crashed", "Gone.", Outlook.PASSING)):
        for _ in range(crashes):
            tick()
    tick()
    assert Firing.objects.get().state == state


def test_a_file_from_before_a_restore_is_in_doubt(api, report, folder):
    trigger = watch(api, report, folder)
    drop(folder, "before.csv", export(1), hours_old=1)
    AdminEntry.add(None, AdminEntry.RESTORED, "Restored.")
    drop(folder, "after.csv", export(2))
    tick()
    before, after = firings_of(api, trigger)
    assert [each["code"] for each in before["doubts"]] == ["restored"]
    assert after["doubts"] == []


def test_its_files_are_in_no_list_and_go_with_their_runs(
    api, ada, client, report, folder, settings
):
    trigger, own = watch(api, report, folder), api.upload("Mine.csv", export(9))
    for revenue in (1, 2):
        drop(folder, f"week{revenue}.csv", export(revenue))
        tick()
    answers(api, trigger)
    client.force_login(ada)
    assert "week1.csv" not in client.get("/files").text
    first, long_ago = Firing.objects.last(), timezone.now() - timedelta(days=9)
    gone = Upload.objects.get(name="week1.csv")
    Upload.objects.update(created_at=long_ago)
    Firing.objects.update(due_at=long_ago)
    Run.objects.filter(pk=first.run_id).update(finished_at=long_ago)
    settings.PLANROOM_RETENTION_DAYS = 7
    for chore in (retention.delete_expired, firings.delete_expired, firings.delete_unused_files):
        chore()
    assert set(Upload.objects.values_list("name", flat=True)) == {own["name"], "week2.csv"}
    assert not gone.folder.exists()
    tick()
    assert Firing.objects.count() == 1
