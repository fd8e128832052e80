import pytest

from plans.config.services import known_tools
from plans.models import AdminEntry, StoredService
from tests.support.notices import CHAT_PATH, posts, set_up_chat
from tests.support.web_server import Page


def press_test(admin):
    return admin.browser.post("/settings/tools/test/chat/chat", {"send": "1"}).text


def test_the_address_is_a_secret_and_saving_posts_nothing(admin, site):
    tools = set(known_tools())
    assert set_up_chat(admin, site)["passed"]
    assert site.visits == []
    assert set(known_tools()) == tools
    pages = [admin.browser.get(f"/settings/tools{end}").text for end in ("", "/edit/chat/chat")]
    stored = [*StoredService.objects.values(), *AdminEntry.objects.values()]
    assert "s3cret" not in str([pages, stored])


def test_the_button_posts_and_says_how_that_went(admin, chat):
    admin.change("chat", "chat", address="")
    assert "accepted a test message" in press_test(admin)
    assert posts(chat) == ["Planroom can post here\nThis is a test."]
    chat.pages[CHAT_PATH] = Page(status=403)
    assert "answered with status 403" in press_test(admin)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://hooks.slack.com/services/T000/B000/XXXXXXXX", "Slack"),
        (f"https://discord.com/api/webhooks/1234567890/{'x' * 64}", "Discord"),
        ("https://chat.googleapis.com/v1/spaces/AAAA/messages?key=k&token=t", "Google Chat"),
        (
            "https://prod-1.westus.logic.azure.com:443/workflows/abc123/triggers/manual/paths/invoke"
            "?api-version=2016-06-01&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=xyz",
            "Teams",
        ),
        ("mmosts://chat.example.com/abcdef", "Mattermost"),
    ],
)
def test_the_addresses_that_the_form_names_are_understood(admin, address, name):
    """Saving only reads the address, so nothing is sent to it."""
    assert name in admin.add("chat", address=address)["message"]


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("", "required"),
        ("syslog://", "not the address of a chat"),
        ("dbus://", "not the address of a chat"),
        ("mailto://ada:pw@example.com", "not the address of a chat"),
        ("https://example.com/hook", "not the address of a chat"),
        ("json://[", "not the address of a chat"),
        ("slack://T000/B000/XXXXXXXX?TEMPLATE=card.json", "would read a file"),
        ("discord://only-an-id", "missing or wrong"),
    ],
)
def test_anything_but_a_chat_is_refused(admin, address, reason):
    response = admin.browser.post("/settings/tools/add/chat", {"address": address})
    assert reason in response.context["form"].errors["address"][0]
    assert not StoredService.objects.exists()
