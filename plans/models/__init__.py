"""The rows. They are the truth; only `plans.engine` changes a status."""

from plans.models.accounts import ApiToken, User
from plans.models.decisions import Decision
from plans.models.files import Attachment, Upload
from plans.models.jobs import Job
from plans.models.playbooks import Playbook, PlaybookVersion
from plans.models.providers import Provider, RoleModel
from plans.models.replans import Replan
from plans.models.runs import Goal, Plan, Run
from plans.models.services import StoredService
from plans.models.steps import StepRun
from plans.models.trace import Call, Event

__all__ = [
    "ApiToken",
    "Attachment",
    "Call",
    "Decision",
    "Event",
    "Goal",
    "Job",
    "Plan",
    "Playbook",
    "PlaybookVersion",
    "Provider",
    "Replan",
    "RoleModel",
    "Run",
    "StepRun",
    "StoredService",
    "Upload",
    "User",
]
