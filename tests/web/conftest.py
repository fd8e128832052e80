import pytest
from django.test import Client


@pytest.fixture
def page(ada):
    """Ada's browser, as htmx presents it."""
    client = Client(headers={"HX-Request": "true"})
    client.force_login(ada)
    return client


@pytest.fixture
def admin_page(page, ada):
    ada.is_superuser = True
    ada.save()
    return page
