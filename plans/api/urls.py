from django.urls import path

from plans.api import (
    audit_routes,
    fact_routes,
    file_routes,
    notice_routes,
    outside_routes,
    playbook_routes,
    routes,
    run_file_routes,
    thread_routes,
    trigger_routes,
)
from plans.api.base import api

for module in (
    file_routes,
    routes,
    run_file_routes,
    outside_routes,
    thread_routes,
    playbook_routes,
    trigger_routes,
    fact_routes,
    notice_routes,
    audit_routes,
):
    api.add_router("", module.router)

urlpatterns = [path("v1/", api.urls)]
