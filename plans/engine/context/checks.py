"""The checks that must hold before a standing approval lets any write go."""

from plans.config.services import known_specs
from plans.engine.context import preview_rules
from plans.language.graph import with_dependents
from plans.models import Plan


def before_writes(plan: Plan) -> set[str]:
    """The steps with a check, but for those that write or come after a write."""
    checks = {step.id for step in plan.parsed.steps if step.check}
    return checks - with_dependents(plan.graph, writing_steps(plan)) if checks else checks


def writing_steps(plan: Plan) -> set[str]:
    specs = known_specs()
    return {step.id for step in plan.parsed.steps if preview_rules.writes(step, specs)}
