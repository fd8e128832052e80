"""The channel layer of a server that is not part of a cluster."""

import time

from channels.layers import InMemoryChannelLayer

_CLEANING_SECONDS = 5


class LocalChannelLayer(InMemoryChannelLayer):
    """Channels' own looks through every socket for expired messages, twice for each message."""

    _next_cleaning = 0.0

    def _clean_expired(self) -> None:
        if time.monotonic() >= self._next_cleaning:
            self._next_cleaning = time.monotonic() + _CLEANING_SECONDS
            super()._clean_expired()  # type: ignore[misc]
