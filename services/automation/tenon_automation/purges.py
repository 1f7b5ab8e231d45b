"""Follows the log of purges, so that values which the environment has destroyed go from these tables too."""

from collections.abc import Callable

import grpc
import sqlalchemy as sa

from tenon.metadata.v1.ledger_pb2 import ListPurgesRequest, PurgedValues
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_automation.store import Store
from tenon_automation.tables import followed_purges
from tenon_store.locks import lock
from tenon_store.queries import Query

Scrub = Callable[[PurgedValues], None]
"""Is called outside any transaction, at least once for each purge."""

_LAST = Query(sa.select(sa.func.coalesce(sa.func.max(followed_purges.c.serial), 0)))


class PurgeFollower:
    """Hands each purge to all who keep values."""

    def __init__(self, store: Store, channel: grpc.Channel) -> None:
        self._store, self._ledger = store, LedgerServiceStub(channel)
        self._scrubs: list[Scrub] = []
        self._checkpointed = 0
        """The last purge whose values are known to have left the database's log too."""

    def add(self, scrub: Scrub) -> None:
        self._scrubs.append(scrub)

    def catch_up(self) -> None:
        [(last,)] = self._store.database.fetch(_LAST)
        while found := self._ledger.ListPurges(ListPurgesRequest(after=last)).purges:
            for purge in found:
                for scrub in self._scrubs:
                    scrub(purge)
            last = found[-1].serial
            with self._store.write(None) as tx:
                lock(tx, followed_purges.name)
                tx.execute(followed_purges.delete().where(followed_purges.c.serial <= last))
                tx.execute(followed_purges.insert().values(serial=last))
        if last > self._checkpointed and self._store.database.try_checkpoint():  # or after a backup has ended
            self._checkpointed = last
