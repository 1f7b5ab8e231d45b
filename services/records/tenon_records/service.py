"""Assembles the records service."""

import grpc
import sqlalchemy as sa

from tenon.metadata.v1.ledger_pb2 import CheckKeyRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon.registry.v1.registry_pb2 import GetRightsRequest
from tenon_model.errors import BootError
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import SchemaSource
from tenon_records.servicers.batches import BatchServicer
from tenon_records.servicers.queries import QueryServicer
from tenon_records.servicers.records import RecordServicer
from tenon_records.servicers.writing import WriteCalls
from tenon_records.write.unit import UnitRunner
from tenon_rpc.host import Service
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.queries import Query

_PING = Query(sa.select(sa.literal_column("1")))


def build(database: Database, channel: grpc.Channel, cipher: Cipher) -> Service:
    """The metadata service makes and migrates every table in `database`."""
    schemas = SchemaSource(channel, cipher)
    transactions = Transactions(database, schemas)

    def check_key() -> None:
        if not LedgerServiceStub(channel).CheckKey(CheckKeyRequest(fingerprint=cipher.key_fingerprint)).matches:
            raise BootError(
                "The records service has another secret key than this environment was written with, so the secrets "
                "that it stored could not be read. Give it the metadata service's OS_SECRET_KEY."
            )

    def check() -> None:
        database.fetch(_PING)
        schemas.registry.GetRights(GetRightsRequest())  # the registry first asks the ledger for its head

    writes = WriteCalls(UnitRunner(transactions))
    servicers = {
        "QueryService": QueryServicer(transactions),
        "RecordService": RecordServicer(writes),
        "BatchService": BatchServicer(writes),
    }
    return Service("records", servicers, start=check_key, check=check)
