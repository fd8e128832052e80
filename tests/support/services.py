"""Setting services up through the settings page, as an admin does."""

from django.test import Client

from plans.models import StoredService, User


class Admin:
    def __init__(self):
        self.browser = Client()
        self.browser.force_login(User.objects.create_superuser("root", "root@example.com"))

    def add(self, kind, **fields):
        return self._save(f"/settings/tools/add/{kind}", kind, fields)

    def change(self, kind, name, **fields):
        return self._save(f"/settings/tools/edit/{kind}/{name}", kind, {"name": name, **fields})

    def classify(self, server, **classes):
        entries = StoredService.objects.get(kind="mcp", name=server).catalogue
        data = {f"class-{e['digest']}": classes.get(e["own_name"], "write") for e in entries}
        assert self.browser.post(f"/settings/tools/classify/{server}", data).status_code == 200

    def _save(self, url, kind, fields):
        """The report of the test that follows a save."""
        response = self.browser.post(url, fields)
        assert response.status_code == 302, response.context["form"].errors
        return StoredService.objects.get(kind=kind, name=fields.get("name", kind)).report
