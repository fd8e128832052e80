import uuid
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.sharing import Access, reach


class UploadQuerySet(models.QuerySet["Upload"]):
    def visible_to(self, user: User, access: Access = Access.VIEW) -> "UploadQuerySet":
        """Whoever can see a run can see the files that their own owners gave it.

        A borrowed file is not passed on. An auditor sees every run's files, and no others.
        """
        given = Attachment.objects.filter(
            reach(user, Access.VIEW, "run", "run__root", "run__owner")
        )
        if not user.is_auditor:
            is_given = Q(upload__owner=F("run__owner")) | Q(added_by_its_owner=True)
            given = given.used().filter(is_given)
        allowed = reach(user, access, "upload")
        if user.is_auditor:
            allowed &= Q(owner=user)
        if access == Access.VIEW:
            allowed |= Q(pk__in=given.values("upload"))
        return self.filter(allowed, deleted_at=None)


class Upload(models.Model):
    """A file as it was uploaded, and the tables read from it. Neither ever changes."""

    # A file in its folder while that is being made or deleted, in case of a crash.
    UNSETTLED = "unsettled"
    # Raise it when a release reads files differently: earlier uploads then offer a new version.
    READER = 2
    MISFIT = "A choice of the playbook does not fit. "

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="uploads")
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    # Reading a file again with other overrides makes a new row, with the next version.
    version = models.PositiveIntegerField(default=1)
    overrides = ExactJSONField(default=dict)
    tables = ExactJSONField(default=list)
    notes = ExactJSONField(default=list)
    warnings = ExactJSONField(default=list)
    # Those warnings that are about one column alone, each as `warning`, `table` and `column`.
    column_warnings = ExactJSONField(default=list)
    # The rows that may be data or totals, each with the sum that either answer gives.
    doubts = ExactJSONField(default=list)
    # What a playbook's choices did to this reading, in words.
    applied_choices = ExactJSONField(default=list)
    # Why it could not be read. It is kept for its owner to say how, and no run can have it.
    error = models.TextField(blank=True, default="")
    # The `READER` that read it.
    reader = models.PositiveSmallIntegerField(default=0)
    # The trigger that took it in. Such a file is in no list, and lasts only as long as its runs.
    trigger = models.ForeignKey("Trigger", models.PROTECT, null=True, related_name="uploads")
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.name} (deleted)" if self.deleted_at else self.name

    def get_absolute_url(self) -> str:
        return reverse("file", args=[self.id])

    def misfits(self) -> list[str]:
        """The warnings that say where a playbook's choices did not fit this file."""
        return [warning for warning in self.warnings if warning.startswith(self.MISFIT)]

    def playbook_doubts(self) -> list[dict[str, Any]]:
        """The doubts about rows where a playbook's choice contradicts the reader."""
        return [doubt for doubt in self.doubts if doubt.get("is_from_playbook")]

    @property
    def has_earlier_reader(self) -> bool:
        return self.reader < self.READER

    @property
    def folder(self) -> Path:
        return Path(settings.PLANROOM_DATA_DIR, "files", self.id.hex)

    @property
    def original(self) -> Path:
        return self.folder / "original"

    @property
    def database(self) -> Path:
        return self.folder / "tables.duckdb"

    @property
    def roles(self) -> Path:
        """Each sheet's spans of rows, with their roles. A long report has too many for the row."""
        return self.folder / "roles.json"

    @property
    def text(self) -> Path:
        """Exists only for a document. `stored_texts` also gives those of the files inside it."""
        return self.folder / "text.txt"


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def current(self) -> "AttachmentQuerySet":
        return self.filter(removed_at=None)

    def used(self) -> "AttachmentQuerySet":
        """All but those that were taken off before their run began."""
        return self.filter(Q(removed_at=None) | Q(removed_at__gte=F("run__started_at")))


class Attachment(models.Model):
    """A file given to a run."""

    run = models.ForeignKey("Run", models.CASCADE, related_name="attachments")
    upload = models.ForeignKey(Upload, models.PROTECT, related_name="attachments")
    # What the plan calls it. Blank means the upload's own name, numbered if that is taken.
    name = models.CharField(max_length=300, blank=True)
    # Its tables' own names, each with the one that the plan uses. The others keep their own.
    aliases = ExactJSONField(default=dict)
    # The file's owner added it to a run that already existed, which may be somebody else's.
    added_by_its_owner = models.BooleanField(default=False)
    # It is used in place of the file of its name that a step makes.
    is_replacement = models.BooleanField(default=False)
    # A file that is taken off the run keeps its row, as evidence.
    removed_at = models.DateTimeField(null=True)

    objects = AttachmentQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("run", "upload", name="file_attached_once")]

    def __str__(self) -> str:
        return str(self.upload)
