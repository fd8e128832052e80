"""The body of a mail with `format: "markdown"`, to send it or to show it."""

from base64 import b64encode
from dataclasses import dataclass
from email.message import EmailMessage
from pathlib import Path

from django.conf import settings

from plans.errors import Fault
from plans.language.markdown import images_in
from plans.language.values import JsonObject
from plans.sandbox.shared import children
from plans.tools.base import Workspace

# What every mail client shows. Few show SVG.
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif")


@dataclass(frozen=True)
class _Image:
    name: str
    path: Path
    content_id: str
    media_type: str


def set_body(message: EmailMessage, arguments: JsonObject, workspace: Workspace) -> None:
    text, html, images = _rendered(arguments, workspace)
    message.set_content(text)
    message.add_alternative(html, subtype="html")
    *_, html_part = message.iter_parts()
    for image in images:
        html_part.add_related(
            image.path.read_bytes(),
            *image.media_type.split("/"),
            cid=f"<{image.content_id}>",
            filename=image.name,
            disposition="inline",
        )


def as_text(arguments: JsonObject, workspace: Workspace) -> str:
    """The plain part."""
    return _rendered(arguments, workspace)[0]


def as_page(arguments: JsonObject, workspace: Workspace) -> str:
    """The HTML part, with its images inside it."""
    _, html, images = _rendered(arguments, workspace)
    for image in images:
        data = f"data:{image.media_type};base64,{b64encode(image.path.read_bytes()).decode()}"
        html = html.replace(f'<img src="cid:{image.content_id}"', f'<img src="{data}"')
    return html.replace("<head>", '<head><base target="_blank">', 1)


def _rendered(arguments: JsonObject, workspace: Workspace) -> tuple[str, str, list[_Image]]:
    names = images_in(arguments["body"])
    if missing := [name for name in names if name not in workspace.files]:
        raise Fault("bad_arguments", f"This run has no file {missing[0]}.")
    # Some clients keep images by their id, so two different ones must never share one.
    ids = {name: f"{n}.{workspace.checksums[name][:32]}@planroom" for n, name in enumerate(names)}
    request = {
        "subject": arguments["subject"],
        "body": arguments["body"],
        "images": {n: {"path": str(workspace.files[n]), "source": f"cid:{ids[n]}"} for n in names},
    }
    try:
        made = children().call("mail", request, settings.PLANROOM_FILE_SECONDS)
    except Fault as fault:
        # Nothing has been sent, so no fault here may leave the write in doubt.
        raise Fault(fault.code, fault.message) from None
    images = [_Image(n, workspace.files[n], ids[n], made["media_types"][n]) for n in names]
    return made["text"], made["html"], images
