"""When commits reach the disk."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection


class Commits:
    """The commits of a database that syncs each before anyone sees it, and shares those syncs by itself."""

    def prepare(self, connection: sa.PoolProxiedConnection, *, grouped: bool) -> None:
        """Before a write transaction begins. The commit of one that is `grouped` may return before its sync."""

    def commit(self, tx: Connection) -> None:
        Connection.commit(tx)

    def latest(self) -> float:
        """A number for the commits that a transaction which has begun may see."""
        return 0

    def await_disk(self, latest: float) -> bool:
        """Called outside any transaction. False if those commits could not be synced."""
        return True
