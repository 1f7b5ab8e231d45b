"""From the caller's values to those that a request carries."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from tenon.api.v1.json_pb2 import Json
from tenon_rpc.messages import to_timestamp


def to_json(value: Any) -> Json:
    """msgspec alone would write NaN and infinity as null, which clears a field. So written, the server refuses them."""
    return Json(text=json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")))


def to_instant(instant: datetime | None) -> Timestamp | None:
    return to_timestamp(round(instant.timestamp() * 1000)) if instant else None


def to_names(given: str | Sequence[str]) -> Sequence[str]:
    """Of a list, or of text with commas between."""
    return [name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given
