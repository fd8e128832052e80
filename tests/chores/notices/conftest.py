import pytest

from plans.models import Trigger
from tests.support.notices import set_up_chat
from tests.support.plans import mail
from tests.support.triggers import add_trigger, import_playbook


@pytest.fixture(autouse=True)
def slow_retries(settings):
    """So that a message is tried again only when a test says that its time has come."""
    settings.PLANROOM_RETRY_SECONDS = 60


@pytest.fixture
def chat(admin, site):
    set_up_chat(admin, site)
    return site


@pytest.fixture
def trigger(api, smtp):
    made = add_trigger(api, import_playbook(api, mail()), time_zone="Europe/Berlin")
    return Trigger.objects.get(pk=made["id"])
