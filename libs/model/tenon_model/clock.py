"""Instants are stored as whole milliseconds since 1970, and shown as ISO 8601 in UTC."""

import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def datetime_of(instant: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=instant)


def iso(instant: int) -> str:
    return instant_text(datetime_of(instant))


def instant_text(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
