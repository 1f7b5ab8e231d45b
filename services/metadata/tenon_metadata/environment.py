"""What the servicers work with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
from google.protobuf.message import Message

from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.writing.edit import Author
from tenon_metadata.writing.outcome import Command
from tenon_metadata.writing.path import WritePath, WriteResult
from tenon_rpc.call import Call
from tenon_store.database import Database

T = TypeVar("T")
R = TypeVar("R", bound=Message)


class Environment(msgspec.Struct, frozen=True):
    """The ledger, its write path and the registry that checks it."""

    database: Database
    registry: RegistryServiceStub
    path: WritePath

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        """Call no peer inside the block: the registry may need a connection of ours to answer."""
        with self.database.read() as tx:
            yield Ledger(tx)

    def write(
        self,
        call: Call,
        operation: str,
        options: WriteOptions,
        command: Command[T],
        answer: Callable[[WriteResult[T]], R],
    ) -> R:
        """`answer` makes the RPC's response. For a repeated request id neither function runs."""
        return self.path.write_once(Author.of(call), operation, options, command, answer, call.request_id)
