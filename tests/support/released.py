"""Stores items and rows as an earlier version could have, although today's rules refuse them."""

from contextlib import contextmanager
from unittest.mock import patch

from tenon.registry.v1.registry_pb2 import GetObjectRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.ledger.head import lock_head, position_in
from tenon_model import clock
from tenon_model.errors import fatal
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.objects.record_ids import new_record_id
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_registry.checks import documents, hooks, references
from tenon_store.tables import row_security
from tenon_store.tables.rows import RecordTable
from tests.support.raw_rows import insert_unchecked


@contextmanager
def earlier_rules(stack):
    """Inside the block no ToleratedIssue refuses a save or an install. After it, Tenon starts again."""

    def lenient(errors, stored=()):
        return fatal(errors)

    with (
        patch.object(documents, "refusing", lenient),
        patch.object(references, "refusing", lenient),
        patch.object(hooks, "refusing", lenient),
    ):
        yield
    stack.restart()


def store_row(stack, object_name, **values):
    """Inserts the values unchecked, in the default organization unless they name one. Returns the record."""
    with stack.node.database("environment").write() as tx:
        lock_head(tx)
        served = stack.peer(RegistryServiceStub).GetObject(GetObjectRequest(at=position_in(tx), object=object_name))
        stored = StoredObject(ObjectDefinition.load(served.effective.text), Layout.load(served.layout.text))
        table, now = RecordTable(stored, stack.node.cipher()), clock.now()
        system = {"id": new_record_id(), "organization_id": DEFAULT_ORGANIZATION_ID}
        system |= dict.fromkeys(("created_at", "updated_at"), clock.iso(now))
        row_security.admit_all(tx)
        record = insert_unchecked(
            tx, table, {name: system[name] for name in system if name in table.columns} | values, now
        )
        tx.commit()
    return record
