"""Every variable read here is described in docs/settings.md; a test keeps the two in step."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
import platformdirs

from agentsite import backends
from agentsite import environment as env
from plans.llm.profiles import EFFORTS, PROFILES

_HERE = Path(__file__).resolve().parent
# A wheel carries the templates and static files inside this package; a checkout, beside it.
_IS_INSTALLED = (_HERE / "templates").is_dir()
BASE_DIR = _HERE if _IS_INSTALLED else _HERE.parent
_usual_data = platformdirs.user_data_path("planroom", False) if _IS_INSTALLED else BASE_DIR / "data"
MEGABYTE = 2**20
ENV_FILE = env.load_file((_usual_data if _IS_INSTALLED else BASE_DIR) / ".env")

# Where things are

PLANROOM_DATA_DIR = env.data_folder("PLANROOM_DATA_DIR", _usual_data)
# The folders that triggers may read, with all those below them.
PLANROOM_WATCH_DIRS = env.folders("PLANROOM_WATCH_DIRS")
PLANROOM_URL = env.url("PLANROOM_URL", "https", "http")
SECRET_KEY = env.text("PLANROOM_SECRET_KEY")
SECRET_KEY_FILE = None if SECRET_KEY else PLANROOM_DATA_DIR / "secret_key"
SECRET_KEY = env.kept_secret(SECRET_KEY_FILE) if SECRET_KEY_FILE else SECRET_KEY
# Where links in mail lead. Without PLANROOM_URL, `serve` fills in its own address.
SITE_ADDRESS = PLANROOM_URL or "http://127.0.0.1:8000"
DEBUG = env.flag("PLANROOM_DEBUG")

SQLITE_FILE: Path = PLANROOM_DATA_DIR / "planroom.sqlite3"
DATABASES = {
    "default": backends.database(
        env.text("DATABASE_URL"),
        SQLITE_FILE,
        timeout=env.seconds("PLANROOM_DATABASE_SECONDS", 20),
        connections=env.whole("PLANROOM_MAX_CONNECTIONS", 12),
    )
}
REDIS_URL = backends.verified_redis(env.text("REDIS_URL"))
PLANROOM_CLUSTER = bool(REDIS_URL) and backends.is_postgres(DATABASES["default"])
CHANNEL_LAYERS = {"default": backends.channel_layer(REDIS_URL if PLANROOM_CLUSTER else "")}

# Mail, models and tools

EMAIL_URL = env.url("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl")
# For that server. Zero leaves each to what is known of its provider.
PLANROOM_EMAIL_CONNECTIONS = env.whole("PLANROOM_EMAIL_CONNECTIONS", 0)
PLANROOM_EMAIL_PER_MINUTE = env.whole("PLANROOM_EMAIL_PER_MINUTE", 0)
DEFAULT_FROM_EMAIL = env.text("DEFAULT_FROM_EMAIL", "planroom@localhost")
OPENAI_API_KEY = env.text("OPENAI_API_KEY")
OPENAI_BASE_URL = env.url("OPENAI_BASE_URL", "https", "http")
PLANROOM_PLANNER_MODEL = env.text("PLANROOM_PLANNER_MODEL")
PLANROOM_EXECUTOR_MODEL = env.text("PLANROOM_EXECUTOR_MODEL")
PLANROOM_PLANNER_EFFORT = env.choice("PLANROOM_PLANNER_EFFORT", *EFFORTS)
PLANROOM_EXECUTOR_EFFORT = env.choice("PLANROOM_EXECUTOR_EFFORT", *EFFORTS)
PLANROOM_MODEL_PROFILE = env.choice("PLANROOM_MODEL_PROFILE", *PROFILES)
PLANROOM_MODEL_PROTOCOL = env.choice("PLANROOM_MODEL_PROTOCOL", "responses", "chat")
PLANROOM_CONTEXT_TOKENS = env.whole("PLANROOM_CONTEXT_TOKENS", 0) or None
PLANROOM_TEMPERATURE = env.between("PLANROOM_TEMPERATURE", 0, 2)
PLANROOM_TOOLS = env.text("PLANROOM_TOOLS").replace(",", " ").split()
PLANROOM_MCP_CONFIG = env.text("PLANROOM_MCP_CONFIG")
PLANROOM_ANALYSIS_SANDBOX = env.choice("PLANROOM_ANALYSIS_SANDBOX", "bubblewrap", "sandlock", "off")
PLANROOM_FETCH_ALLOWED_HOSTS = env.text("PLANROOM_FETCH_ALLOWED_HOSTS").replace(",", " ").split()

# Money and rules. Those left unset are up to the settings page.

PLANROOM_PRICES = env.prices("PLANROOM_PRICES")
PLANROOM_BUDGET_USD = env.between("PLANROOM_BUDGET_USD", 0, 10**6)
PLANROOM_BUDGET_TOKENS = env.whole("PLANROOM_BUDGET_TOKENS", 0) or None
PLANROOM_RETENTION_DAYS = env.whole("PLANROOM_RETENTION_DAYS", 0) or None
PLANROOM_SECOND_PERSON = env.flag("PLANROOM_SECOND_PERSON") or None
PLANROOM_FORBID_LOOKS = env.flag("PLANROOM_FORBID_LOOKS") or None

# Time

PLANROOM_LEASE_SECONDS = env.seconds("PLANROOM_LEASE_SECONDS", 15)
PLANROOM_RETRY_SECONDS = env.seconds("PLANROOM_RETRY_SECONDS", 1)
PLANROOM_THROTTLE_SECONDS = env.seconds("PLANROOM_THROTTLE_SECONDS", 600)
PLANROOM_MODEL_WAIT_SECONDS = env.seconds("PLANROOM_MODEL_WAIT_SECONDS", 600)
PLANROOM_MODEL_TOKEN_SECONDS = env.seconds("PLANROOM_MODEL_TOKEN_SECONDS", 2)
PLANROOM_DRAFT_SECONDS = env.seconds("PLANROOM_DRAFT_SECONDS", 10)
PLANROOM_SQL_SECONDS = env.seconds("PLANROOM_SQL_SECONDS", 30)
PLANROOM_PYTHON_SECONDS = env.seconds("PLANROOM_PYTHON_SECONDS", 10)
PLANROOM_ANALYSIS_SECONDS = env.seconds("PLANROOM_ANALYSIS_SECONDS", 120)
PLANROOM_FILE_SECONDS = env.seconds("PLANROOM_FILE_SECONDS", 300)
PLANROOM_TOOL_SECONDS = env.seconds("PLANROOM_TOOL_SECONDS", 60)
PLANROOM_HTTP_SECONDS = env.seconds("PLANROOM_HTTP_SECONDS", 30)
PLANROOM_SETTLE_SECONDS = env.seconds("PLANROOM_SETTLE_SECONDS", 5)
PLANROOM_MCP_START_SECONDS = env.seconds("PLANROOM_MCP_START_SECONDS", 60)
PLANROOM_NOTIFY_SECONDS = env.seconds("PLANROOM_NOTIFY_SECONDS", 60)
PLANROOM_REMIND_SECONDS = env.seconds("PLANROOM_REMIND_SECONDS", 24 * 60 * 60)
PLANROOM_EMAIL_SECONDS = env.seconds("PLANROOM_EMAIL_SECONDS", 60)

# Limits

PLANROOM_MAX_GOAL_CHARACTERS = env.whole("PLANROOM_MAX_GOAL_CHARACTERS", 20_000)
PLANROOM_MAX_PLANNER_STEPS = env.whole("PLANROOM_MAX_PLANNER_STEPS", 20)
PLANROOM_MAX_STEPS = env.whole("PLANROOM_MAX_STEPS", 200)
PLANROOM_MAX_AGENT_TURNS = env.whole("PLANROOM_MAX_AGENT_TURNS", 12)
PLANROOM_MAX_REPLANS = env.whole("PLANROOM_MAX_REPLANS", 3)
PLANROOM_MAX_ITEMS = env.whole("PLANROOM_MAX_ITEMS", 500)
PLANROOM_MAX_SUBPLAN_DEPTH = env.whole("PLANROOM_MAX_SUBPLAN_DEPTH", 3)
PLANROOM_MAX_SUBPLANS = env.whole("PLANROOM_MAX_SUBPLANS", 50)
PLANROOM_MAX_REPLY_TOKENS = env.whole("PLANROOM_MAX_REPLY_TOKENS", 64_000)
PLANROOM_MAX_BRIEF_TOKENS = env.whole("PLANROOM_MAX_BRIEF_TOKENS", 50_000)
PLANROOM_MAX_PARALLEL_STEPS = env.whole("PLANROOM_MAX_PARALLEL_STEPS", 8)
PLANROOM_MAX_UPLOAD_BYTES = env.whole("PLANROOM_MAX_UPLOAD_BYTES", 100 * MEGABYTE)
PLANROOM_MAX_EXPANDED_BYTES = env.whole("PLANROOM_MAX_EXPANDED_BYTES", 1024 * MEGABYTE)
PLANROOM_MAX_DOWNLOAD_BYTES = env.whole("PLANROOM_MAX_DOWNLOAD_BYTES", 20 * MEGABYTE)
PLANROOM_MAX_OUTPUT_BYTES = env.whole("PLANROOM_MAX_OUTPUT_BYTES", 5 * MEGABYTE)
PLANROOM_MAX_MAIL_BYTES = env.whole("PLANROOM_MAX_MAIL_BYTES", 25 * MEGABYTE)
PLANROOM_MAX_BODY_BYTES = env.whole("PLANROOM_MAX_BODY_BYTES", 6 * MEGABYTE)
PLANROOM_MAX_DEPTH = env.whole("PLANROOM_MAX_DEPTH", 32)
PLANROOM_MAX_STEP_RUNS = env.whole("PLANROOM_MAX_STEP_RUNS", 5000)
PLANROOM_MAX_RUN_OUTPUT_BYTES = env.whole("PLANROOM_MAX_RUN_OUTPUT_BYTES", 100 * MEGABYTE)
PLANROOM_MAX_TABLE_ROWS = env.whole("PLANROOM_MAX_TABLE_ROWS", 10_000_000)
PLANROOM_MAX_TABLE_BYTES = env.whole("PLANROOM_MAX_TABLE_BYTES", 1024 * MEGABYTE)
PLANROOM_MAX_RUN_DISK_BYTES = env.whole("PLANROOM_MAX_RUN_DISK_BYTES", 5120 * MEGABYTE)
PLANROOM_MAX_OPEN_RUNS = env.whole("PLANROOM_MAX_OPEN_RUNS", 200)
PLANROOM_WEBHOOK_CALLS_PER_MINUTE = env.whole("PLANROOM_WEBHOOK_CALLS_PER_MINUTE", 60)
PLANROOM_MAX_JOBS = env.whole("PLANROOM_MAX_JOBS", 64)
PLANROOM_MAX_PROVIDER_CALLS = env.whole("PLANROOM_MAX_PROVIDER_CALLS", 128)
PLANROOM_MAX_CHILD_PROCESSES = env.whole("PLANROOM_MAX_CHILD_PROCESSES", os.cpu_count() or 1)
PLANROOM_MAX_CHILD_BYTES = env.whole("PLANROOM_MAX_CHILD_BYTES", 2048 * MEGABYTE)
PLANROOM_MAX_PYTHON_BYTES = env.whole("PLANROOM_MAX_PYTHON_BYTES", 256 * MEGABYTE)
PLANROOM_MAX_ANALYSIS_BYTES = env.whole("PLANROOM_MAX_ANALYSIS_BYTES", 4096 * MEGABYTE)
PLANROOM_MAX_ANALYSIS_DISK_BYTES = env.whole("PLANROOM_MAX_ANALYSIS_DISK_BYTES", 2048 * MEGABYTE)
DATA_UPLOAD_MAX_MEMORY_SIZE = PLANROOM_MAX_BODY_BYTES
# A bulk decision posts a field for each item, and the step editor one for each tool's argument.
DATA_UPLOAD_MAX_NUMBER_FIELDS = PLANROOM_MAX_ITEMS + 5000

# Security

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += env.text("PLANROOM_ALLOWED_HOSTS").replace(",", " ").split()
_public = urlsplit(PLANROOM_URL)
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PLANROOM_URL else []
ALLOWED_HOSTS += [_public.hostname] if _public.hostname else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
if env.flag("PLANROOM_HTTPS_ONLY"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# Cookies ignore ports, so Django's usual names would clash with any other local Django site.
SESSION_COOKIE_NAME = "planroom_session"
CSRF_COOKIE_NAME = "planroom_csrf"
CSRF_FAILURE_VIEW = "plans.web.errors.csrf_failure"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        **{f"{kind}-src": ["'self'"] for kind in ("script", "style", "img", "connect", "frame")},
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}
AUTH_USER_MODEL = "plans.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}"}
    for name in ("MinimumLengthValidator", "CommonPasswordValidator", "NumericPasswordValidator")
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By address alone, one person's mistakes would lock out everybody behind the same proxy.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "plans.web.errors.locked_out"
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "new-goal"

# Django

INSTALLED_APPS = [
    "plans",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "plans.web.middleware.PageMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "agentsite.urls"
ASGI_APPLICATION = "agentsite.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "plans.web.inbox.waiting",
            ],
            "builtins": ["plans.web.filters", "django.contrib.humanize.templatetags.humanize"],
        },
    }
]
_in_memory = "django.core.cache.backends.locmem.LocMemCache"
CACHES = {
    "default": {"BACKEND": _in_memory},
    # Parts of live pages.
    "drawn": {"BACKEND": _in_memory, "LOCATION": "drawn", "OPTIONS": {"MAX_ENTRIES": 1000}},
}
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
_log_format = env.choice("PLANROOM_LOG_FORMAT", "text", "json") or "text"
_log_level = env.choice("PLANROOM_LOG_LEVEL", "info", "warning", "error") or "warning"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {name.lower(): {"()": f"agentsite.logs.{name}"} for name in ("Text", "Json")},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "plans": {"level": _log_level.upper()},
        "django": {"level": "ERROR", "handlers": []},
        # These quote what an MCP server sent, which may hold its secrets.
        "mcp": {"level": "CRITICAL"},
        "client": {"level": "CRITICAL"},
    },
}

django_stubs_ext.monkeypatch()
