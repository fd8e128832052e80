import pytest
from django.test import Client

from plans.models import Policy


@pytest.fixture(autouse=True)
def allowed(db, smtp, settings):
    settings.SITE_ADDRESS = "https://planroom.example.com"
    Policy.objects.create(outside_addresses="kim@acme.com\n@partner.com")


@pytest.fixture
def phone():
    """It has no account, and sends no cookie, CSRF token or referrer."""
    return Client(enforce_csrf_checks=True)
