"""The tests' settings for several machines: `scripts/test --ds tests.cluster_settings tests/engine`."""

import atexit

from agentsite import backends
from tests.settings import *  # noqa: F403
from tests.support.postgres import Postgres
from tests.support.redis import Redis

_postgres, _redis = Postgres(), Redis()
atexit.register(_postgres.close)
atexit.register(_redis.close)

DATABASES = {"default": backends.database(_postgres.url(), SQLITE_FILE, 20, 12)}  # noqa: F405
REDIS_URL, PLANROOM_CLUSTER = _redis.url, True
CHANNEL_LAYERS = {"default": backends.channel_layer(REDIS_URL)}
