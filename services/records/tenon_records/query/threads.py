"""Narrows a request for comments or attachments to the one object and record that it names."""

from collections.abc import Sequence
from typing import Any

from tenon_model.filters import required_values
from tenon_model.jsontext import Document
from tenon_model.objects.platform import ATTACHMENT, COMMENT
from tenon_records.access.request_scope import RequestScope


def narrow(scope: RequestScope, name: str, where: Sequence[Any]) -> list[Document]:
    """Precedes `enter`. It returns further filters, which follow from these and which an index can serve."""
    if name not in (ATTACHMENT, COMMENT):
        return []
    one = {field: values[0] for field, values in required_values(where).items() if len(values) == 1}
    parent, _, record_id = one.get("thread_id", "").partition(":")
    if parent := parent or one.get("parent_object" if name == ATTACHMENT else "object_name", ""):
        scope.narrow(name, parent)
    return [{"record_id": record_id}] if record_id and "{" not in record_id else []
