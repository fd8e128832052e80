from django.db import models

from plans.models.accounts import User


class Access(models.IntegerChoices):
    """Each includes those before it. To review a file or a playbook is to use it in a run."""

    VIEW = 1
    REVIEW = 2
    OWN = 3


class Share(models.Model):
    """One person's access to one of another's runs, files or playbooks."""

    user = models.ForeignKey(User, models.CASCADE, related_name="shares")
    access = models.PositiveSmallIntegerField(choices=Access)
    run = models.ForeignKey("Run", models.CASCADE, null=True, related_name="shares")
    upload = models.ForeignKey("Upload", models.CASCADE, null=True, related_name="shares")
    playbook = models.ForeignKey("Playbook", models.CASCADE, null=True, related_name="shares")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint("user", name, name=f"{name}_shared_once")
            for name in ("run", "upload", "playbook")
        ]

    def __str__(self) -> str:
        return f"{self.user} may {self.get_access_display().lower()}"


def reach(
    user: User, access: Access, shared_as: str, key: str = "pk", owner: str = "owner"
) -> models.Q:
    """The rows to which `user` has at least `access`."""
    if user.is_auditor:
        return models.Q() if access == Access.VIEW else models.Q(pk__in=[])
    shared = user.shares.filter(access__gte=access).exclude(**{shared_as: None}).values(shared_as)
    return models.Q(**{owner: user}) | models.Q(**{f"{key}__in": shared})
