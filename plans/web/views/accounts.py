from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from plans.actions import accounts
from plans.web.forms.accounts import FirstAccountForm, ProfileForm
from plans.web.requests import PageRequest


class SignIn(LoginView):
    template_name = "accounts/login.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "label_suffix": ""}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(needs_setup=accounts.needs_setup(), **kwargs)


@login_not_required
@require_http_methods(["GET", "POST"])
def setup(request: HttpRequest, code: str) -> HttpResponse:
    accounts.require_setup_link(code)
    form = FirstAccountForm(request.POST or None)
    if form.is_valid():
        login(request, accounts.create_first_account(code, **form.cleaned_data))
        return redirect("new-goal")
    return render(request, "accounts/setup.html", {"form": form})


@require_http_methods(["GET", "POST"])
def profile(request: PageRequest) -> HttpResponse:
    initial = {name: getattr(request.user, name) for name in ProfileForm.base_fields}
    form = ProfileForm(request.POST or None, initial=initial)
    if form.is_valid():
        accounts.update_profile(request.user, **form.cleaned_data)
        messages.success(request, "Your profile is saved.")
        return redirect("profile")
    return render(request, "accounts/profile.html", {"form": form})
