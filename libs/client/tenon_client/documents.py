"""From the caller's values to the JSON that a request carries."""

import json
from typing import Any

import msgspec

from tenon.api.v1.json_pb2 import Json


def to_json(value: Any) -> Json:
    """msgspec alone would write NaN and infinity as null, which clears a field. So written, the server refuses them."""
    return Json(text=json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")))
