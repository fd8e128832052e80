from django.urls import include, path

urlpatterns = [
    path("api/", include("plans.api.urls")),
    path("", include("plans.web.urls")),
]

handler400 = "plans.web.errors.bad_request"
handler403 = "plans.web.errors.forbidden"
handler404 = "plans.web.errors.not_found"
handler500 = "plans.web.errors.server_error"
