"""`manage.py`, with the record of a write's intent disabled. It shows that `kills` can fail."""

import os
from datetime import datetime

import django

from agentsite.command import main

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentsite.settings")
    django.setup()

    from plans.models.trace import CallQuerySet

    def forget(calls: CallQuerySet, now: datetime) -> None:
        """A restart finds no sign of the calls that were in flight."""
        calls.filter(status="started").delete()

    CallQuerySet.cut_off = forget  # type: ignore[method-assign, assignment]
    main()
