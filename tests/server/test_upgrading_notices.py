import sqlite3
from contextlib import closing

from tests.server.test_upgrade import ARCHIVES, installed
from tests.support.mail_server import body_of
from tests.support.waiting import eventually

_TELL_OF_ALL_BUT_ONE = """
    UPDATE plans_user SET wants_mail = 1;
    INSERT INTO plans_decision_notified (decision_id, user_id)
    SELECT id, 1 FROM plans_decision WHERE status = 'open' AND kind != 'question';
"""


def test_a_decision_that_the_first_release_mailed_is_not_mailed_again(
    needs_server, tmp_path_factory
):
    [archive] = [each for each in ARCHIVES if each.name.startswith("bcc3466")]
    with installed(archive, tmp_path_factory) as site:
        path = site.folder / "data/planroom.sqlite3"
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_TELL_OF_ALL_BUT_ONE)
            asking = "SELECT run_id FROM plans_decision WHERE status = 'open' AND kind = 'question'"
            [(untold,)] = database.execute(asking)
        site.server.variables["PLANROOM_NOTIFY_SECONDS"] = "0.1"
        site.server.start()
        eventually(lambda: "a@example.com" in str(site.smtp.envelopes))
        site.server.stop()
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("SELECT count(*) FROM plans_delivery").fetchone() == (1,)
        [notice] = [each for each in site.smtp.messages if each["To"] == "a@example.com"]
        assert untold in body_of(notice).replace("-", "")
