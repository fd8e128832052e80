"""Django's settings for the database and the channel layer, from their URLs."""

import math
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import environ

from agentsite.environment import BadSetting

Config = dict[str, Any]


def database(url: str, sqlite_file: Path, timeout: float, connections: int) -> Config:
    embedded: Config = {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_file}
    config = _parsed(url) if url else embedded
    if config["ENGINE"].endswith("sqlite3"):
        config["ENGINE"] = "agentsite.sqlite3"
        # Taking the write lock at BEGIN makes writers queue instead of failing halfway.
        config["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": timeout,
            # Each thread has a cache of its own, which any other's commit empties. So it is small.
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-256"
            ),
        }
    elif is_postgres(config):
        config["ENGINE"] = "agentsite.postgresql"
        limit = round(timeout * 1000)
        # A frozen process loses its locks before those who wait for them give up.
        locks = f"-c idle_in_transaction_session_timeout={limit} -c lock_timeout={2 * limit}"
        # PostgreSQL would keep a connection that was given up in a network fault for two hours.
        idle = math.ceil(timeout)
        probes = f"-c tcp_keepalives_idle={idle} -c tcp_keepalives_interval={idle}"
        config["CONN_HEALTH_CHECKS"], config["CONN_MAX_AGE"] = True, 0
        config["OPTIONS"] = {
            "pool": {"min_size": 1, "max_size": connections, "timeout": timeout},
            "connect_timeout": 10,
            "tcp_user_timeout": limit,
            "options": f"{locks} {probes}",
            **config.get("OPTIONS", {}),
        }
    return config


def is_postgres(config: Config) -> bool:
    return config["ENGINE"].endswith("postgresql")


def verified_redis(url: str) -> str:
    """Celery checks no certificate unless the URL says to. One that says otherwise is obeyed."""
    if not url.startswith("rediss://") or "ssl_cert_reqs=" in url:
        return url
    return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"


def channel_layer(redis_url: str) -> Config:
    if not redis_url:
        return {"BACKEND": "plans.engine.core.channel_layer.LocalChannelLayer"}
    if not redis_url.startswith(("redis://", "rediss://")):
        raise BadSetting("REDIS_URL must look like redis://host:6379/0 (redis, rediss).")
    if not (find_spec("celery") and find_spec("channels_redis")):
        raise BadSetting(
            "REDIS_URL needs the cluster extra. In a checkout, run"
            " scripts/install requirements-cluster.txt, or pip install '.[cluster]'"
        )
    # The client's own time-out equals the layer's wait for a message, and would end idle sockets.
    host = {"address": redis_url, "socket_timeout": 15, "socket_connect_timeout": 2}
    # All the sockets of one process share that capacity.
    options = {"hosts": [host], "prefix": "planroom", "capacity": 2000, "expiry": 10}
    options["group_expiry"] = 60  # Sockets join again at each heartbeat.
    return {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": options}


def _parsed(url: str) -> Config:
    with suppress(ValueError):
        config = environ.Env.db_url_config(url) if "://" in url else {}
        if "django." in config.get("ENGINE", ""):
            return config
    raise BadSetting("DATABASE_URL must look like postgres://user:password@host:5432/name.")
