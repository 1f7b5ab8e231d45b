"""Verifies that the ledger, the registry and the record tables agree."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.metadata.v1.ledger_pb2 import Position
from tenon.registry.v1.registry_pb2 import DiagnoseRequest, GetObjectRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata import storage
from tenon_metadata.ledger import tables
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.head import lock_head
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.storage.identity_references import stored_outsiders
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Layout, StoredObject
from tenon_rpc.members import MemberCheck
from tenon_store.database import Database


class Findings(NamedTuple):
    """What `tenon check` reports, one sentence for each finding."""

    revision: int
    problems: list[str]
    warnings: list[str]
    """Stored values that a write would refuse. They are served as they are, and stop nothing."""


def has_ledger(database: Database) -> bool:
    with database.read() as tx:
        return sa.inspect(tx).has_table(tables.head.name)


def check_integrity(database: Database, registry: RegistryServiceStub, identity: ResolverServiceStub) -> Findings:
    """Writers wait meanwhile. Nothing is changed."""
    with database.write() as tx:
        head, ledger = lock_head(tx), Ledger(tx)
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
        if damage := storage.verify(tx, objects):  # such tables may not be readable
            return Findings(head.revision, found + damage, [])
        warnings = [*stored_outsiders(tx, objects, MemberCheck(identity, count_former=True))]
        return Findings(head.revision, found, warnings)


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
