"""The mails and files of a page. They are found by their place on it, so no other can be named."""

from django.http import FileResponse, HttpResponse

from plans.actions.files import made_file_headers
from plans.errors import NotFound
from plans.web.outside.page import OutsideView, ShownCall
from plans.web.run.mail_views import mail_page


def mail(view: OutsideView, number: int) -> HttpResponse:
    shown = _call(view, number)
    return mail_page(
        shown.row.job, shown.tool.spec.name if shown.tool else "", shown.call.arguments
    )


def file(view: OutsideView, number: int, position: int) -> FileResponse:
    if not (found := _call(view, number).file(position)):
        raise NotFound("There is no such attachment.")
    name, path = found
    headers = made_file_headers(name)
    return FileResponse(path.open("rb"), as_attachment=True, filename=name, headers=headers)


def _call(view: OutsideView, number: int) -> ShownCall:
    if number >= len(view.calls):
        raise NotFound("There is no such change.")
    return view.calls[number]
