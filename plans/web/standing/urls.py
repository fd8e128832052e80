from django.urls import path

from plans.web.standing import views

urlpatterns = [
    path("triggers/<uuid:trigger_id>/standing", views.page, name="standing"),
    path("triggers/<uuid:trigger_id>/standing/fit", views.fit, name="standing-fit"),
    path("triggers/<uuid:trigger_id>/standing/preview", views.preview, name="standing-preview"),
    path("triggers/<uuid:trigger_id>/standing/withdraw", views.withdraw, name="standing-withdraw"),
]
