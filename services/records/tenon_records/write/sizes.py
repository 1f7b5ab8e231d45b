"""Keeps what a write holds in memory within bounds, however large and however many its records are."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from tenon_model import jsontext, limits
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_store.queries import chunks
from tenon_store.sql.fragments import Sql, joined, sql
from tenon_store.tables.row_changes import InterdependentError

PIECE_BYTES: Final = 8 * 1024 * 1024
"""Of the stored values that several records, written together, may have. One record alone may have any size."""
ANY_SIZE: Final = 2**62


class PieceTooLargeError(InterdependentError):
    """Some changes involve too many bytes to be written together."""


def stored_size(accessor: ObjectAccessor) -> Sql:
    """A column with the bytes of the record's stored values."""
    fields, length = accessor.object.fields, accessor.access.reader.dialect.byte_length
    lengths = [
        sql("coalesce({}, 0)", length(column))
        for name, column in accessor.object.columns.items()
        if fields[name].kind not in (Kind.NUMBER, Kind.BOOLEAN)
    ]
    return joined(" + ", [Sql("CAST(0 AS BIGINT)"), *lengths])


def in_pieces(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """The ids in order, cut so that each list's records may be read whole."""
    for chunk in chunks(sorted(sizes)):
        piece: list[str] = []
        total = 0
        for record_id in chunk:
            if piece and total + sizes[record_id] > PIECE_BYTES:
                yield piece
                piece, total = [], 0
            piece.append(record_id)
            memory.require(total := total + sizes[record_id])
        yield piece


def whole_records(
    statements: Statements, accessor: ObjectAccessor, sizes: Mapping[str, int]
) -> Iterator[list[Document]]:
    """With all their fields, whoever may read them, a few megabytes at a time."""
    everything = accessor.everything
    for piece in in_pieces(sizes):
        rows = statements.select(accessor, Purpose.UPKEEP, everything.columns, statements.among(piece))
        yield list(map(everything.stored, rows))


def check_defaults(accessor: ObjectAccessor, count: int) -> None:
    """Each of `count` new records may get a copy of every default."""
    defaults = [field.default for field in accessor.object.fields.values() if field.default is not None]
    if count * len(jsontext.encode(defaults)) > PIECE_BYTES:
        raise PieceTooLargeError


def check_growth(accessor: ObjectAccessor, previous: Document, values: Document) -> None:
    """A record that is past the limit already may still be changed, as long as that makes it no larger."""
    size = len(jsontext.encode(previous | values))
    if size > limits.RECORD_BYTES and _size_of(values, values, accessor) > _size_of(previous, values, accessor):
        message = (
            f"The {quoted(accessor.name)} record would hold more than {limits.RECORD_BYTES // 2**20} MB, "
            "which is the limit. Keep some of its values in other records."
        )
        raise TenonError(Reason.INVALID_REQUEST, message, object=accessor.name)


def _size_of(record: Document, names: Iterable[str], accessor: ObjectAccessor) -> int:
    return len(jsontext.encode([record.get(name) for name in names if not accessor.object.is_system(name)]))
