from django.urls import path

from plans.web.triggers import form_views, views

urlpatterns = [
    path("triggers", views.listing, name="triggers"),
    path("playbooks/<uuid:playbook_id>/triggers/new", form_views.new, name="trigger-new"),
    path("triggers/<uuid:trigger_id>", views.detail, name="trigger"),
    path("triggers/<uuid:trigger_id>/edit", form_views.edit, name="trigger-edit"),
    path("triggers/<uuid:trigger_id>/pause", views.pause, name="trigger-pause"),
    path("triggers/<uuid:trigger_id>/resume", views.resume, name="trigger-resume"),
    path("triggers/<uuid:trigger_id>/fire", views.fire, name="trigger-fire"),
    path("triggers/<uuid:trigger_id>/secret", views.new_secret, name="trigger-secret"),
    path("triggers/<uuid:trigger_id>/delete", views.delete, name="trigger-delete"),
]
