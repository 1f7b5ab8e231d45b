"""A record's event, and what the follower hands it to."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import msgspec
from sqlalchemy.engine import Connection

from tenon.records.v1 import events_pb2
from tenon.records.v1.triggers_pb2 import Trigger
from tenon_automation.definitions import Definitions
from tenon_model import jsontext
from tenon_model.chains import Chain
from tenon_model.jsontext import Document
from tenon_rpc.acting import chain_from


class RecordEvent(msgspec.Struct, frozen=True):
    """One change to one record, with the record as it stood then."""

    id: str
    position: int
    organization_id: str
    """The record's or, outside the wall, that of whoever made the change."""
    object: str
    record_id: str
    action: str
    """`create`, `update` or `delete`."""
    cause: str
    actor_id: str
    at: int
    chain: Chain
    revision: int
    """The ledger's, when the change was made."""
    record: Document | None
    previous: Document | None
    changed: tuple[str, ...]

    @classmethod
    def of(cls, organization_id: str, message: Trigger) -> "RecordEvent":
        return cls(
            message.id,
            message.position,
            organization_id,
            message.object,
            message.record_id,
            events_pb2.Action.Name(message.action).removeprefix("ACTION_").lower(),
            events_pb2.Cause.Name(message.cause).removeprefix("CAUSE_").lower(),
            message.actor_id,
            message.at,
            chain_from(message.chain),
            message.revision,
            jsontext.load(message.record.text) if message.record.text else None,
            jsontext.load(message.previous.text) if message.previous.text else None,
            tuple(message.changed),
        )


class Consumer(Protocol):
    """Something that acts on records' events. It is called outside any transaction."""

    def watched(self, definitions: Definitions) -> Collection[str]:
        """The objects whose events it wants, in any organization. It is asked often."""

    def prepare(
        self, definitions: Definitions, organization_id: str, events: Sequence[RecordEvent]
    ) -> Callable[[Connection], None]:
        """Returns the work, which commits once for these events. They may include ones that only others want.

        It may be asked again for the same events, so it has no effect itself.
        """
