import pytest
from django.test import Client
from django.urls import reverse

from plans.actions import accounts
from plans.models import Call, Goal, Provider, User
from plans.web.urls import urlpatterns
from tests.support.engine import run_plan
from tests.support.model_server import says
from tests.support.plans import agent, mail, sql, tool

PUBLIC = {"healthz", "setup", "login", "logout"}
ANYONES_OWN = {"profile", "new-goal", "runs", "inbox", "example", "files", "playbooks"}
PRIVATE = [route for route in urlpatterns if route.name not in PUBLIC]
ACCOUNT = {
    "name": "Eve",
    "email": "eve@example.com",
    "time_zone": "Europe/Oslo",
    "username": "eve",
    "password": "correct horse",
}


@pytest.fixture
def address(api, ada, sales, smtp):
    """Gives any route's address, aimed at things of Ada's."""
    run = run_plan(
        api, tool("a", "write_file", {"name": "a.txt", "text": "A"}), mail(body="{{ a.name }}")
    )
    values = {
        "run_id": run["id"],
        "decision_id": run["decisions"][0]["id"],
        "goal_id": Goal.objects.create(owner=ada, text="Private").pk,
        "upload_id": sales,
        "call_id": Call.objects.get().pk,
        "provider_id": Provider.objects.create(name="Local", base_url="http://127.0.0.1:1").pk,
        "playbook_id": api.post("/playbooks", run_id=run["id"], name="Private")["id"],
        "position": 0,
        "kind": "http",
        "role": "planner",
        "slug": "vendor_spend",
        "digest": run.step("a")["output"]["sha256"],
        "name": "a.txt",
    }
    return lambda route: reverse(
        route.name, kwargs={name: values[name] for name in route.pattern.converters}
    )


def statuses(client, url):
    data = {"base": 1, "action": "approve"}
    return {client.get(url, data).status_code, client.post(url, data).status_code} - {405}


def test_every_page_needs_a_sign_in(client, address):
    for route in PRIVATE:
        assert client.get(address(route))["Location"].startswith("/login"), route
        assert statuses(Client(headers={"HX-Request": "true"}), address(route)) == {401}, route


def test_every_page_turns_away_another_member(client, address):
    client.force_login(User.objects.create_user("bob"))
    for route in PRIVATE:
        expected = (
            403
            if str(route.pattern).startswith("settings")
            else 200
            if route.name in ANYONES_OWN
            else 404
        )
        assert statuses(client, address(route)) - {422} == {expected}, route
    assert b"Do the job" not in client.get("/runs").content
    assert b"Do the job" not in client.get("/inbox").content
    assert b"Sales.csv" not in client.get("/files").content + client.get("/").content
    assert b"Private" not in client.get("/").content + client.get("/playbooks").content


def test_every_post_needs_the_csrf_token(ada, address):
    client = Client(enforce_csrf_checks=True)
    client.force_login(ada)
    for route in PRIVATE:
        assert b"could not be verified" in client.post(address(route)).content, route


def test_the_content_security_policy_is_strict(client, db):
    policy = client.get("/login")["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_the_setup_link_makes_one_admin_and_then_stops_working(client, db):
    link = reverse("setup", args=[accounts.setup_code()])
    assert client.post("/setup/guess", ACCOUNT).status_code == 404
    assert b"too common" in client.post(link, ACCOUNT | {"password": "password"}).content
    assert client.post(link, ACCOUNT)["Location"] == "/"
    assert (User.objects.get().is_admin, User.objects.get().time_zone) == (True, "Europe/Oslo")
    assert Client().post(link, ACCOUNT | {"username": "mallory"}).status_code == 404


def test_a_token_user_does_not_use_up_the_setup_link(db):
    accounts.create_token("script", admin=True)
    assert accounts.needs_setup()


def test_the_profile_is_saved_and_checked(page, ada):
    assert b"valid choice" in page.post("/profile", ACCOUNT | {"time_zone": "Mars/Olympus"}).content
    page.post("/profile", ACCOUNT)
    ada.refresh_from_db()
    assert (ada.name, ada.email, ada.time_zone) == ("Eve", "eve@example.com", "Europe/Oslo")


def test_text_from_people_models_and_data_stays_text(api, ada, client, models):
    markup = '<img src=x hx-get="/logout"><script>1</script>'
    models.always(
        "cheap", says(f"{markup} ![x](http://example.com/x.png) [y](javascript:alert(1))")
    )
    steps = [
        sql("a", "SELECT $v AS v", {"params": {"v": markup}}, title=markup),
        agent("b", markup),
    ]
    drafted, ran = api.start(*steps, goal=markup), run_plan(api, *steps, goal=markup)
    client.force_login(ada)
    urls = ["/runs", f"/runs/{drafted['id']}", f"/runs/{ran['id']}", f"/runs/{ran['id']}/trace"]
    urls += [f"/runs/{ran['id']}/trace/calls/{call.pk}" for call in Call.objects.all()]
    for url in urls:
        html = client.get(url).content.decode()
        assert "&lt;img" in html
        assert not any(live in html for live in ("<img", "<script>1", 'href="javascript')), url
