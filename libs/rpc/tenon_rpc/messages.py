"""Between Python values and the messages that every service's protos share."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from tenon.api.v1 import issue_pb2
from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext
from tenon_model.admission.interpreter import yield_after
from tenon_model.errors import Issue


def to_json(value: Any) -> Json:
    message = Json(text=(data := jsontext.encode(value)))  # type: ignore[arg-type]  # protobuf takes UTF-8 for text
    yield_after(len(data))
    return message


def json_text(text: str | None) -> Json | None:
    """Text that already is JSON, or None to leave the field unset."""
    return None if text is None else Json(text=text)


def to_timestamp(instant: int) -> Timestamp:
    return Timestamp(seconds=instant // 1000, nanos=instant % 1000 * 1_000_000)


def to_issues(issues: Iterable[Issue]) -> list[issue_pb2.Issue]:
    return [issue_pb2.Issue(path=issue.path, message=issue.message, code=issue.code) for issue in issues]
