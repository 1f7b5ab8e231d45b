"""Parameters that several RPCs take."""

from google.protobuf.message import Message

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.pages import check_page


def choice(name: str, value: str, *allowed: str) -> str:
    """An empty value is the first that is allowed."""
    if value and value not in allowed:
        options = " or ".join(repr(option) for option in allowed if option)
        raise TenonError(Reason.INVALID_REQUEST, f"`{name}` must be {options}, not {quoted(value)}.")
    return value or allowed[0]


def page_size(request: Message, default: int) -> int:
    limit: int = getattr(request, "limit") if request.HasField("limit") else default  # noqa: B009
    check_page(limit)
    return limit
