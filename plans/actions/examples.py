from django.core.files.uploadedfile import SimpleUploadedFile

from plans.actions.files import upload_file
from plans.actions.runs import start_run
from plans.engine.transitions import Actor
from plans.errors import NotFound
from plans.examples import catalogue
from plans.models import Run


def start_example(actor: Actor, slug: str) -> Run:
    """A run in review, with the example's ready-written plan and its own copy of the files."""
    example = catalogue().get(slug)
    if example is None:
        raise NotFound("There is no such example.")
    files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in example.files]
    return start_run(
        actor,
        example.goal,
        file_ids=[upload_file(actor.user, file).id for file in files],
        tools=example.tools,
        plan=example.plan,
        reason="A ready-written example",
    )
