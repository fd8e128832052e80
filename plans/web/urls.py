from django.urls import include, path

from plans.web import goals, health, inbox

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("", goals.new_goal, name="new-goal"),
    path("goals/<uuid:goal_id>", goals.draft, name="draft"),
    path("goals/<uuid:goal_id>/save", goals.save, name="draft-save"),
    path("goals/<uuid:goal_id>/start", goals.start, name="draft-start"),
    path("goals/<uuid:goal_id>/delete", goals.delete, name="draft-delete"),
    path("goals/<uuid:goal_id>/files", goals.upload, name="draft-upload"),
    path("goals/<uuid:goal_id>/files/<uuid:upload_id>/remove", goals.detach, name="draft-detach"),
    path("examples/<slug:slug>", goals.start_example, name="example"),
    path("inbox", inbox.inbox, name="inbox"),
    path("inbox/dismiss", inbox.dismiss, name="inbox-dismiss"),
    path("", include("plans.web.accounts.urls")),
    path("", include("plans.web.facts.urls")),
    path("", include("plans.web.files.urls")),
    path("", include("plans.web.outside.urls")),
    path("", include("plans.web.playbooks.urls")),
    path("", include("plans.web.records.urls")),
    path("", include("plans.web.settings.urls")),
    path("", include("plans.web.run.urls")),
    path("", include("plans.web.standing.urls")),
    path("", include("plans.web.threads.urls")),
    path("", include("plans.web.trace.urls")),
    path("", include("plans.web.triggers.urls")),
    path("", include("plans.web.editor.urls")),
]
