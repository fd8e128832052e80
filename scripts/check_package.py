"""Installs Planroom outside the checkout, and does its main job there.

python -m scripts.check_package [--from-git]
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import venv
from contextlib import closing
from pathlib import Path

import httpx2

from tests.support.live_server import ROOT, LiveServer
from tests.support.mail_server import MailServer, body_of
from tests.support.model_server import ModelServer, says
from tests.support.plans import SALES, TOP_SELLER, mail, sql
from tests.support.sessions import sign_up


class InstalledServer(LiveServer):
    def _command(self, *arguments: str) -> list[str]:
        return [str(self.home / "venv/bin/planroom"), *arguments]


def install(folder: Path, from_git: bool) -> None:
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if from_git:
        package = f"git+{ROOT.as_uri()}"
    else:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        [package] = map(str, folder.glob("planroom-*.whl"))
    venv.create(folder / "venv", symlinks=True)
    target = ["--python", str(folder / "venv/bin/python")]
    subprocess.run([*pip, *target, "install", "--no-compile", package], check=True)


def open_pages(browser: httpx2.Client) -> None:
    start = browser.get("/").raise_for_status().text
    examples = re.findall(r'hx-post="(/examples/[^"]+)"', start)
    assert len(examples) == len(list(ROOT.glob("plans/examples/*/example.json")))
    vendors = next(path for path in examples if "vendor" in path)
    run = browser.get(browser.post(vendors).headers["HX-Redirect"]).raise_for_status().text
    assert "Approve and run" in run
    for path in {*re.findall(r'"(/static/[^"]+)"', start + run), "/settings", "/api/v1/docs"}:
        browser.get(path).raise_for_status()


def do_the_main_job(server: LiveServer, models: ModelServer, smtp: MailServer) -> None:
    steps = [sql("top", TOP_SELLER), mail(body="{{ top.rows[0].product }}")]
    models.script("strong", says(json.dumps({"steps": steps, "answer": "Sent."})))
    api = server.api
    run = api.start(goal="Mail the top seller", files=[api.upload("Sales.csv", SALES)["id"]])
    for status in ("review", "waiting"):
        api.decide(api.wait_for(run, status), "approve")
    api.wait_for(run, "succeeded")
    assert list(map(body_of, smtp.messages)) == ["Lamp"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--from-git", action="store_true", help="the last commit, not a wheel")
    from_git = parser.parse_args().from_git
    with (
        tempfile.TemporaryDirectory() as name,
        closing(ModelServer()) as models,
        closing(MailServer()) as smtp,
    ):
        install(folder := Path(name), from_git)
        variables = {"OPENAI_BASE_URL": models.url, "PLANROOM_PLANNER_MODEL": "strong"}
        variables |= {"EMAIL_URL": smtp.url, "PLANROOM_DATA_DIR": "", "XDG_DATA_HOME": name}
        server = InstalledServer(folder, **variables)
        server.home = folder
        try:
            with closing(sign_up(server.start(), "ada")) as browser:
                open_pages(browser)
            do_the_main_job(server, models, smtp)
        finally:
            server.stop()
        assert (folder / "planroom/planroom.sqlite3").exists()
        assert "Traceback" not in server.output, server.output
    print("The installed command served its pages and did the main job.")


if __name__ == "__main__":
    main()
