from django.urls import path

from plans.web.outside import ask_views, link_views

_ASK = "decisions/<uuid:decision_id>/requests"
# `agentsite/logs.py` knows this address, to keep its token out of the log.
_LINK = "outside/<str:token>"
_MAIL = "/<int:number>/mail"
_FILE = "/<int:number>/files/<int:position>"

urlpatterns = [
    path(_ASK, ask_views.ask, name="outside-ask"),
    path(_ASK + _MAIL, ask_views.mail, name="outside-ask-mail"),
    path(_ASK + _FILE, ask_views.file, name="outside-ask-file"),
    path(_ASK + "/<uuid:request_id>/withdraw", ask_views.withdraw, name="outside-withdraw"),
    path(_LINK, link_views.page, name="outside"),
    path(_LINK + _MAIL, link_views.mail, name="outside-mail"),
    path(_LINK + _FILE, link_views.file, name="outside-file"),
]
