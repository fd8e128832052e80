"""Reading a form out of a page, as a browser would submit it."""

import html
import json
import re
from html.parser import HTMLParser


def text_of(response):
    """A page's words, without its markup."""
    inline = re.sub(r"</?(a|b|code)\b[^>]*>", "", response.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())


class HtmlForm(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.action, self.fields, self._open = None, {}, None
        self._own_address = response.wsgi_request.get_full_path()
        self.feed(response.content.decode())

    def submit(self, client, **changes):
        return client.post(self.action, self.fields | changes)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "form":
            self.action = attrs.get("hx-post") or attrs.get("action", self._own_address)
            self.fields |= json.loads(attrs.get("hx-vals", "{}"))
        elif tag == "input" and attrs["type"] == "checkbox":
            ticked = [attrs.get("value", "on")] if "checked" in attrs else []
            self.fields.setdefault(name, []).extend(ticked)
        elif tag == "input":
            self.fields[name] = attrs.get("value", "")
        elif tag in ("textarea", "select"):
            self._open = (tag, name)
        elif tag == "option" and self._open:
            is_chosen = "selected" in attrs or self._open[1] not in self.fields
            if is_chosen:
                self.fields[self._open[1]] = attrs["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.fields[self._open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._open = None if tag in ("textarea", "select") else self._open
