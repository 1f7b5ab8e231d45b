"""What is refused in any request, whichever RPC it is for."""

from google.protobuf.message import Message

from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext, limits
from tenon_model.admission.interpreter import yielding
from tenon_model.errors import Reason, TenonError
from tenon_rpc.contracts import Method
from tenon_rpc.headers import UNREADABLE, Headers


def check_size(method: Method, size: int) -> None:
    if size > method.size_limit and not method.internal:
        kilobytes = method.size_limit // 1024
        shown = f"{kilobytes // 1024} MB" if kilobytes >= 1024 else f"{kilobytes} kB"
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, f"The request is larger than {shown}, which is the limit.")


def check_request(request: Message, headers: Headers) -> None:
    if problem := headers.get(UNREADABLE):
        raise TenonError(Reason.INVALID_REQUEST, str(jsontext.parse(problem, f"The header {UNREADABLE}")))
    documents: list[str] = []
    _check_texts(request, "", documents)
    if documents:
        jsontext.check_values(",".join(documents), "The request")


def check_peer_request(request: Message) -> None:
    """No limit on size applies between services, but they pass on texts that users wrote in documents."""
    for field, value in request.ListFields():
        parts = value if field.is_repeated else [value]
        if field.message_type and field.message_type.GetOptions().map_entry:
            parts = [*value.keys(), *value.values()]
        for part in parts:
            if isinstance(part, str) and "\0" in part:
                raise _holds_nul(field.json_name)
            if isinstance(part, Message) and not isinstance(part, Json):
                check_peer_request(part)


def _holds_nul(name: str) -> TenonError:
    """PostgreSQL cannot hold one, so neither database is ever sent one."""
    return TenonError(Reason.INVALID_REQUEST, f"`{name}` holds a NUL character.")


def _check_texts(value: object, name: str, documents: list[str]) -> None:
    if isinstance(value, str):
        if len(value) > limits.TEXT_LENGTH:
            raise TenonError(Reason.INVALID_REQUEST, f"`{name}` is longer than {limits.TEXT_LENGTH} characters.")
        if "\0" in value:
            raise _holds_nul(name)
    elif isinstance(value, Json):
        documents.append(yielding(value.text))
    elif isinstance(value, Message):
        for field, inner in value.ListFields():
            if not field.is_repeated:
                parts = [inner]
            elif len(inner) > limits.JSON_VALUES:
                raise jsontext.too_many_values(f"`{field.json_name}`")
            elif field.message_type and field.message_type.GetOptions().map_entry:
                parts = [*inner.keys(), *inner.values()]
            else:
                parts = inner
            for part in parts:
                _check_texts(part, field.json_name, documents)
