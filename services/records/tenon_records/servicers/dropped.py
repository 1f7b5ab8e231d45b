"""The message that tells a caller which values a write left out."""

from collections.abc import Iterable

from tenon.records.v1.dropped_pb2 import DroppedFields
from tenon_records.write.outcomes import Written


def dropped_fields(object_name: str, writes: Iterable[Written], index: int | None = None) -> list[DroppedFields]:
    """One for each reason."""
    by_reason: dict[str, dict[str, None]] = {}
    for written in writes:
        for name, reason in written.dropped.items():
            by_reason.setdefault(reason, {})[name] = None
    return [
        DroppedFields(object=object_name, fields=names, reason=reason, index=index)
        for reason, names in by_reason.items()
    ]
