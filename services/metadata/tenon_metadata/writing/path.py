"""The one function through which an environment changes."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, tzinfo
from typing import Generic, NamedTuple, TypeVar, cast

import msgspec
from google.protobuf.message import Message
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.tenants_pb2 import ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon.metadata.v1.ledger_pb2 import Position
from tenon.metadata.v1.writes_pb2 import Receipt, WriteOptions
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.ledger import writer
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.head import lock_head, position_in
from tenon_metadata.ledger.history import Commit
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.ledger.sealing import seal_stored
from tenon_metadata.schema_changes import TableEditor, in_attempts
from tenon_metadata.seeds.rows import SeedReport
from tenon_metadata.writing.edit import Author, Edit, accounting_for
from tenon_metadata.writing.exposures import refusing_exposures
from tenon_metadata.writing.outcome import Command
from tenon_metadata.writing.receipts import receipt_of
from tenon_metadata.writing.repeats import from_stored, to_stored
from tenon_metadata.writing.seeds import seal_seeds
from tenon_metadata.writing.tables import change_storage
from tenon_metadata.writing.verdicts import get_verdict
from tenon_model import clock, limits, time_zones
from tenon_model.admission.pools import Pool
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key
from tenon_rpc import deadlines
from tenon_rpc.members import MemberCheck
from tenon_rpc.request_ids import RequestId
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.request_log import LEDGER, RequestLog, forget_contents

T = TypeVar("T")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)

_QUEUE_SECONDS = 300.0
_LONGEST_SECONDS = 86_400.0
"""Of a write that has no deadline, such as an install at boot."""


class WriteResult(msgspec.Struct, Generic[T_co], frozen=True):
    """What a write did."""

    result: T_co
    """What the command returned."""
    receipt: Receipt
    seeded: SeedReport | None
    _edit: Edit

    def entry(self, key: Key) -> Entry:
        """An entry that the command put, as it now is."""
        entry = self._edit.after(key)
        assert entry is not None
        return entry


class Latest(NamedTuple):
    """A commit as the feed sends it."""

    previous: Position
    position: Position
    entries: Mapping[Key, Entry | None]


class WritePath:
    """Runs a command in a transaction, has the registry check its changes, and commits them."""

    def __init__(
        self,
        database: Database,
        registry: RegistryServiceStub,
        cipher: Cipher,
        identity: ResolverServiceStub | None,
        tenants: TenantServiceStub | None = None,
    ) -> None:
        """A scratch environment has no `identity`: whom its seeds name is up to the one that installs them."""
        self._identity, self._tenants = identity, tenants
        self._database, self._registry, self.cipher = database, registry, cipher
        self._requests = RequestLog(cipher)
        # A waiting writer holds no connection.
        self._writer = Pool("writes to the environment", 1, queue=limits.QUEUED_WRITERS - 1)
        self.after_commit: Callable[[], None] = lambda: None
        """Is called after each commit that this process makes."""
        self.latest: Latest | None = None
        """The last such commit, until the feed has taken it. The next write waits for that while it holds a
        connection, and a second one may be refused, or must first read a changed schema."""

    def write(self, author: Author, operation: str, options: WriteOptions, command: Command[T]) -> WriteResult[T]:
        """For a write that no caller may repeat."""
        return self.write_once(author, operation, options, command, lambda written: written, None)

    def write_once(
        self,
        author: Author,
        operation: str,
        options: WriteOptions,
        command: Command[T],
        answer: Callable[[WriteResult[T]], R],
        request_id: RequestId | None,
    ) -> R:
        """All or nothing. A dry run does the same work, and then rolls it back.

        `answer` runs before the commit. With a `request_id` it gives the RPC's response, which is kept for a repeat.
        """
        request_id = None if options.dry_run else request_id

        def attempt(editor: TableEditor) -> tuple[R, bool]:
            head = position_in(tx := editor.tx)
            if request_id and (first := self._requests.find(tx, request_id)):
                return cast(R, from_stored(first, request_id.response_type)), False
            if options.HasField("if_revision") and options.if_revision != head.revision:
                message = f"The environment is at revision {head.revision}, not {options.if_revision}. Plan again."
                raise TenonError(Reason.METADATA_CONFLICT, message, currentRevision=head.revision)

            members = MemberCheck(self._identity) if self._identity else None
            edit = Edit(Ledger(tx), head, author, options.force, self._registry, self.cipher, members, self._zone_of)
            outcome = command(edit)
            newly_secret = seal_seeds(edit)
            commit = Commit(
                head.revision + 1,
                f"cmt_{uuid.uuid4()}",
                operation,
                options.message,
                author.name,
                outcome.parent_commit_id,
                clock.now(),
            )
            edit.changes = writer.versioned(edit.ledger, edit.changes, commit)

            with accounting_for(outcome.batch):
                verdict = get_verdict(edit, outcome, on_empty=self._identity is None)
                with refusing_exposures(edit, verdict):
                    storage = change_storage(edit, editor, outcome, verdict.objects, commit.revision)

            commits = bool(edit.changes or outcome.purge)
            entries = edit.changes | writer.versioned(edit.ledger, storage.layouts, commit)
            if commits:
                writer.append(edit.ledger, entries, commit)
            writer.store_drafts(tx, edit.drafts)
            receipt = receipt_of(edit, outcome, verdict, storage, commit if commits else None, options)
            if newly_secret:
                seal_stored(tx, self.cipher, lambda name: newly_secret.get(name, ()))
                forget_contents(tx, LEDGER)
            response = answer(WriteResult(outcome.result, receipt, storage.seeded, edit))
            if request_id:
                self._requests.keep(tx, request_id, to_stored(cast(Message, response)), [LEDGER])

            if not options.dry_run:
                tx.commit()
                if commits:
                    position = Position(epoch=head.epoch, revision=commit.revision, commit_id=commit.id)
                    self.latest = Latest(head, position, entries)
            return response, bool(receipt.commit_id)

        response, has_committed = in_attempts(self._transaction, attempt)
        if has_committed:
            self.after_commit()
        return response

    def _zone_of(self, organization_id: str | None) -> tzinfo:
        if not (organization_id and self._tenants):
            return UTC
        found = self._tenants.ListTenants(ListTenantsRequest(id_or_slug=organization_id)).tenants
        return time_zones.zone(found[0].timezone) if found else UTC

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with (
            self._writer.take(patience=_QUEUE_SECONDS),
            self._database.write(grouped=True) as tx,
            self._database.backend.executor.time_limit(tx, deadlines.remaining(_LONGEST_SECONDS)),
        ):
            lock_head(tx)
            yield tx
