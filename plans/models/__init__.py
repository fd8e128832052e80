"""The rows. They are the truth, and a status changes only in a transition of `plans.engine`."""

from plans.models.accounts import ApiToken, Invitation, Role, User
from plans.models.decisions import Decision
from plans.models.facts import Fact
from plans.models.files import Attachment, Upload
from plans.models.jobs import Job
from plans.models.notices import Delivery, Notice
from plans.models.outside import OutsideRequest
from plans.models.playbooks import Playbook, PlaybookVersion
from plans.models.previews import Preview, StepPreview
from plans.models.providers import Provider, ProviderGate, RoleModel
from plans.models.replans import Replan
from plans.models.runs import Goal, Plan, Run
from plans.models.services import StoredService
from plans.models.sharing import Access, Share
from plans.models.site import AdminEntry, ModelPrice, Policy
from plans.models.standing import Rehearsal, StandingApproval
from plans.models.steps import StepRun
from plans.models.trace import Call, Event
from plans.models.triggers import Firing, Trigger
from plans.models.usage import KeptUsage
from plans.models.write_history import ItemChoice, WriteDigest

__all__ = [
    "Access",
    "AdminEntry",
    "ApiToken",
    "Attachment",
    "Call",
    "Decision",
    "Delivery",
    "Event",
    "Fact",
    "Firing",
    "Goal",
    "Invitation",
    "ItemChoice",
    "Job",
    "KeptUsage",
    "ModelPrice",
    "Notice",
    "OutsideRequest",
    "Plan",
    "Playbook",
    "PlaybookVersion",
    "Policy",
    "Preview",
    "Provider",
    "ProviderGate",
    "Rehearsal",
    "Replan",
    "Role",
    "RoleModel",
    "Run",
    "Share",
    "StandingApproval",
    "StepPreview",
    "StepRun",
    "StoredService",
    "Trigger",
    "Upload",
    "User",
    "WriteDigest",
]
