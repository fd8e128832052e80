from django.urls import path

from plans.api.base import api
from plans.api.routes import router

api.add_router("", router)

urlpatterns = [path("v1/", api.urls)]
