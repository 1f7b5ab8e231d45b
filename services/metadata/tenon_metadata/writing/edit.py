"""The list of changes that a command builds, while the ledger's head is locked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo

import msgspec

from tenon.metadata.v1.ledger_pb2 import Position
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.ledger.contents import make_content
from tenon_metadata.ledger.entries import Content, Draft, Entry, same_contents
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.ledger.sealing import object_named_in, secret_fields_in
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS, Key
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_rpc.call import Call
from tenon_rpc.members import MemberCheck
from tenon_store.cipher import Cipher


class Author(msgspec.Struct, frozen=True):
    """Who makes a write."""

    user_id: str | None
    """None for the system."""
    organization_id: str | None
    """Where seed rows go."""
    posture: Posture
    timezone: str = ""
    """That organization's. Empty is UTC."""

    @classmethod
    def of(cls, call: Call) -> "Author":
        return cls(
            call.caller.user_id,
            call.caller.tenant_id or cls.system(call.posture).organization_id,
            call.posture,
            call.caller.timezone,
        )

    @classmethod
    def system(cls, posture: Posture) -> "Author":
        return cls(None, None if posture.walled else DEFAULT_ORGANIZATION_ID, posture)

    @property
    def name(self) -> str:
        return self.user_id or "system"


class RefusedError(TenonError):
    """A refusal that knows which entries are at fault, for the commands that answer item by item."""

    def __init__(self, error: TenonError, culprits: Mapping[Key, TenonError], batch: Sequence[Key] = ()) -> None:
        super().__init__(error.reason, error.message, **error.details)
        self.culprits, self.batch = culprits, batch


@contextmanager
def accounting_for(batch: Sequence[Key]) -> Iterator[None]:
    """Tells a refusal inside the block of all the items that fail with it."""
    try:
        yield
    except RefusedError as error:
        raise RefusedError(error, error.culprits, batch) from None


class Edit(msgspec.Struct):
    """The entries and drafts that one write changes, over the ledger as it was."""

    ledger: Ledger
    """The environment before the edit."""
    position: Position
    author: Author
    force: bool
    registry: RegistryServiceStub
    cipher: Cipher
    members: MemberCheck | None
    """Tests the users and organizations that seeds and converted values refer to."""
    zone_of: Callable[[str | None], tzinfo]
    """Gives an organization's time zone."""

    changes: dict[Key, Entry | None] = msgspec.field(default_factory=dict)
    drafts: dict[Key, Draft | None] = msgspec.field(default_factory=dict)

    def content(self, key: Key, document: Document, previous: Content | None = None) -> Content:
        fields = self.secret_fields(object_named_in(document)) if key.type == "seed" else ()
        return make_content(key, document, self.cipher, previous, fields)

    def secret_fields(self, object_name: str) -> set[str]:
        """As far as the edit has come. Drafts count, since a seed's draft may be for one of them."""
        texts = []
        for kind in OBJECT_PARTS:
            live = {entry.key: entry for entry in self.ledger.holders(kind, object_name).values()}
            changed = {key: entry for key, entry in self.changes.items() if key[:2] == (kind, object_name)}
            texts += [entry.live.text for entry in (live | changed).values() if entry]
            texts += [draft.content.text for draft in self.ledger.draft_holders(kind, object_name).values()]
        return secret_fields_in(texts)

    def put(self, entry: Entry) -> None:
        before = self.ledger.entry(entry.key)
        if before and same_contents(before, entry) and before.disabled == entry.disabled:
            self.changes.pop(entry.key, None)
        else:
            self.changes[entry.key] = entry

    def remove(self, key: Key) -> None:
        if self.ledger.entry(key):
            self.changes[key] = None

    def changed_seeds(self) -> list[Entry]:
        return [entry for entry in self.changes.values() if entry and entry.key.type == "seed"]

    def after(self, key: Key) -> Entry | None:
        return self.changes[key] if key in self.changes else self.ledger.entry(key)

    @contextmanager
    def blaming(self, key: Key) -> Iterator[None]:
        """Marks a refusal inside the block as the fault of one entry."""
        try:
            yield
        except TenonError as error:
            if error.reason.http_status >= 500:
                raise
            raise RefusedError(error, {key: error}) from None
