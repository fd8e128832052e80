from django.contrib.auth.views import LogoutView
from django.urls import path

from plans.web.views import accounts, decisions, editor, goals, health, providers, runs, trace

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("setup/<str:code>", accounts.setup, name="setup"),
    path("login", accounts.SignIn.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("profile", accounts.profile, name="profile"),
    path("", goals.new_goal, name="new-goal"),
    path("goals/<uuid:goal_id>", goals.draft, name="draft"),
    path("goals/<uuid:goal_id>/save", goals.save, name="draft-save"),
    path("goals/<uuid:goal_id>/start", goals.start, name="draft-start"),
    path("goals/<uuid:goal_id>/delete", goals.delete, name="draft-delete"),
    path("goals/<uuid:goal_id>/files", goals.upload, name="draft-upload"),
    path("goals/<uuid:goal_id>/files/<uuid:upload_id>/remove", goals.detach, name="draft-detach"),
    path("runs", runs.run_list, name="runs"),
    path("runs/<uuid:run_id>", runs.run_page, name="run"),
    path("runs/<uuid:run_id>/cancel", runs.cancel, name="run-cancel"),
    path("runs/<uuid:run_id>/again", runs.try_again, name="run-again"),
    path("runs/<uuid:run_id>/recheck", runs.recheck, name="run-recheck"),
    path("runs/<uuid:run_id>/plan/details", editor.details, name="edit-details"),
    path("runs/<uuid:run_id>/plan/json", editor.as_json, name="edit-json"),
    path("runs/<uuid:run_id>/plan/steps/<int:position>", editor.step, name="edit-step"),
    path("runs/<uuid:run_id>/plan/steps/<int:position>/move", editor.move, name="move-step"),
    path("runs/<uuid:run_id>/plan/steps/<int:position>/remove", editor.remove, name="remove-step"),
    path("runs/<uuid:run_id>/trace", trace.trace, name="trace"),
    path("runs/<uuid:run_id>/trace/calls/<int:call_id>", trace.call, name="trace-call"),
    path("decisions/<uuid:decision_id>", decisions.answer, name="decision"),
    path("decisions/<uuid:decision_id>/edit", decisions.edit_call, name="decision-edit"),
    path("settings", providers.models, name="settings"),
    path("settings/roles/<str:role>", providers.choose, name="settings-role"),
    path("settings/providers/new", providers.edit, name="provider-new"),
    path("settings/providers/<int:provider_id>", providers.edit, name="provider"),
    path("settings/providers/<int:provider_id>/delete", providers.delete, name="provider-delete"),
]
