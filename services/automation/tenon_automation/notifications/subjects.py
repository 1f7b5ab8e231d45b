"""The records that a notification is about, and whether a reader may see what it quotes of them."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from tenon_automation.definitions import Definitions
from tenon_automation.record_reads import Credential, RecordReader, present_name
from tenon_model.jsontext import Document


class Subject(msgspec.Struct, omit_defaults=True):
    """One such record. It is stored as JSON."""

    object: str
    table_id: int
    id: str
    field_ids: set[int] = set()
    """The stored fields that are quoted."""
    computed: set[str] = set()
    """The formulas and summaries that are quoted. A reader who may not work one out is served null."""
    is_deleted: bool = False
    """The notification tells of its deletion, so it is judged as it last was."""


def are_readable(
    reader: RecordReader, definitions: Definitions, credential: Credential, groups: Sequence[Sequence[Subject]]
) -> list[bool]:
    """For each notification's subjects: whether the caller may read them all, at this moment."""
    by_table: defaultdict[int, list[Subject]] = defaultdict(list)
    for subject in (each for group in groups for each in group):
        by_table[subject.table_id].append(subject)
    names: dict[int, dict[int, str]] = {}
    records: dict[tuple[int, str, bool], Document | None] = {}
    for table_id, subjects in by_table.items():
        name = present_name(definitions, subjects[0].object, table_id)
        if not name or not (layout := definitions.layout(name)):
            continue
        names[table_id] = known = {column.field_id: field for field, column in layout.columns.items()}
        fields = {field for each in subjects for field in (*each.computed, *map(known.get, each.field_ids)) if field}
        live = reader.read(credential, name, {each.id for each in subjects if not each.is_deleted}, fields)
        records |= {(table_id, record_id, False): record for record_id, record in live.items()}
        for record_id in {each.id for each in subjects if each.is_deleted}:
            records[table_id, record_id, True] = reader.read_deleted(credential, name, record_id)

    def is_readable(subject: Subject) -> bool:
        record = records.get((subject.table_id, subject.id, subject.is_deleted))
        return (
            record is not None
            and all(names[subject.table_id].get(field_id) in record for field_id in subject.field_ids)
            and all(record.get(field) is not None for field in subject.computed)
        )

    return [all(map(is_readable, group)) for group in groups]
