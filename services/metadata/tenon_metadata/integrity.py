"""Verifies that the ledger, the registry and the record tables agree, and that the rows pass the rules."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.metadata.v1.ledger_pb2 import Position
from tenon.registry.v1.registry_pb2 import DiagnoseRequest, GetObjectRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata import schema_changes
from tenon_metadata.ledger import tables
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.head import lock_head, position_in
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.schema_changes.identity_references import stored_outsiders
from tenon_metadata.schema_changes.row_scan import RowFinding, scan_rows
from tenon_metadata.schema_changes.summary_formulas import uncomputable_summaries
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Layout, StoredObject
from tenon_rpc.members import MemberCheck
from tenon_store.database import Database
from tenon_store.events.verification import verify_events
from tenon_store.tables import guards
from tenon_store.usage.measuring import verify_usage


class IntegrityReport(NamedTuple):
    """What `tenon check` reports, one sentence for each finding."""

    revision: int
    problems: list[str]
    warnings: list[str]
    """Stored values that a write would refuse, and that are no damage. They do not fail the check."""


def has_ledger(database: Database) -> bool:
    with database.read() as tx:
        return sa.inspect(tx).has_table(tables.head.name)


def check_integrity(
    database: Database, registry: RegistryServiceStub, identity: ResolverServiceStub
) -> IntegrityReport:
    """Writers wait while the ledger is checked. Nothing is changed."""
    with database.write() as tx:
        lock_head(tx)
        head, ledger = position_in(tx), Ledger(tx)
        entries = {entry.key: entry for entry in ledger.everything()}
        found = [*_against_history(ledger, entries, head.revision), *_against_registry(registry, head)]
        objects = []
        for name in sorted(key.name for key in entries if key.type == "object"):
            try:
                served = registry.GetObject(GetObjectRequest(at=head, object=name))
            except TenonError as error:
                if error.reason is not Reason.OBJECT_NOT_FOUND:
                    raise
                found.append(f"The registry does not serve the object '{name}'.")
                continue
            definition = ObjectDefinition.load(served.effective.text)
            if served.HasField("layout"):
                objects.append(StoredObject(definition, Layout.load(served.layout.text)))
            elif definition.has_table:
                found.append(f"The object '{name}' has no table.")
        if damage := schema_changes.verify(tx, objects):  # such tables may not be readable
            return IntegrityReport(head.revision, found + damage, [])
        found += verify_events(tx)
    definitions = {stored.definition.name: stored.definition for stored in objects}
    null_summaries = [
        f"The summary '{name}.{field}' is always null: {cause}. Simplify the formula, or store its value in a field."
        for name in definitions
        for field, cause in uncomputable_summaries(database.backend.dialect, name, definitions.get).items()
    ]
    rows = list(_against_rows(database, objects, head.revision, MemberCheck(identity, count_former=True)))
    problems, warnings = (_shortened([row.text for row in rows if row.kept is kept]) for kept in (False, True))
    return IntegrityReport(
        head.revision, found + problems + _shortened(list(verify_usage(database))), null_summaries + warnings
    )


def _against_rows(
    database: Database, objects: list[StoredObject], revision: int, members: MemberCheck
) -> Iterator[RowFinding]:
    """Each object's rows come from a snapshot of their own, so that writers go on."""
    layouts = {stored.definition.name: stored.layout for stored in objects}
    for stored in objects:
        name, targets = stored.definition.name, {field.reference for field in stored.definition.fields.values()}
        with database.read() as tx:
            if guards.current(tx, [name, *(each for each in layouts if each in targets)], revision):
                yield from scan_rows(tx, stored, layouts)
                yield from (RowFinding(text, kept=True) for text in stored_outsiders(tx, [stored], members))
            else:
                yield RowFinding(f"The object '{name}' changed before its rows were read. Check again.", kept=True)


def _shortened(sentences: list[str]) -> list[str]:
    more = len(sentences) - limits.LISTED_ISSUES
    return [*sentences[:-more], f"Mend these to see {more:,} more findings on rows."] if more > 0 else sentences


def _against_history(ledger: Ledger, entries: dict[Key, Entry], head: int) -> Iterator[str]:
    revisions = tables.commits.c.revision
    count, highest = ledger.tx.execute(sa.select(sa.func.count(), sa.func.coalesce(sa.func.max(revisions), 0))).one()
    if not count == highest == head:
        yield f"The head is at revision {head}, but there are {count} commits, the last at revision {highest}."
    past = tables.history.c
    key_columns = [past[name] for name in Key._fields]
    versions = sa.select(*key_columns, sa.func.count(), sa.func.max(past.version)).group_by(*key_columns)
    unseen = set(entries)
    for *parts, count, latest in ledger.tx.execute(versions).all():
        key = Key(*parts)
        unseen.discard(key)
        if count != latest:
            yield f"The history of the {key} has {count} of its {latest} versions."
        state, live = ledger.history.at_version(key, latest), entries.get(key)
        recorded = state.entry if state else None
        if (recorded and recorded.to_row()) != (live and live.to_row()):
            yield f"The {key} is not as its history left it."
    yield from (f"The {key} has no history." for key in sorted(unseen))


def _against_registry(registry: RegistryServiceStub, head: Position) -> Iterator[str]:
    diagnosed = registry.Diagnose(DiagnoseRequest(at=head, rebuild=True))
    for each in diagnosed.diagnoses:
        key = Key(each.type, each.name, each.package_id)
        yield from (
            f"The {key} is not valid: {issue.path + ': ' if issue.path else ''}{issue.message}" for issue in each.errors
        )
    yield from (f"The registry and the ledger disagree on the {what}." for what in diagnosed.differences)
