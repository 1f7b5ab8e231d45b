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
    if documents := _check_texts(request, limited=True):
        jsontext.check_values(",".join([yielding(each.text) for each in documents]), "The request")


def check_peer_request(request: Message) -> None:
    """No limit on size applies between services, but they pass on texts that users wrote in documents."""
    _check_texts(request, limited=False)


def _check_texts(message: Message, *, limited: bool) -> list[Json]:
    """Returns the documents in the message, which it does not read."""
    documents = []
    for field, value in message.ListFields():
        if not field.is_repeated:
            parts = [value]
        elif limited and len(value) > limits.JSON_VALUES:
            raise jsontext.too_many_values(f"`{field.json_name}`")
        elif field.message_type and field.message_type.GetOptions().map_entry:
            parts = [*value.keys(), *value.values()]
        else:
            parts = value
        for part in parts:
            if isinstance(part, str):
                if limited and len(part) > limits.TEXT_LENGTH:
                    problem = f"`{field.json_name}` is longer than {limits.TEXT_LENGTH} characters."
                    raise TenonError(Reason.INVALID_REQUEST, problem)
                if "\0" in part:  # PostgreSQL cannot hold one, so neither database is ever sent one
                    raise TenonError(Reason.INVALID_REQUEST, f"`{field.json_name}` holds a NUL character.")
            elif isinstance(part, Json):
                documents.append(part)
            elif isinstance(part, Message):
                documents += _check_texts(part, limited=limited)
    return documents
