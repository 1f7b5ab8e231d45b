"""Named locks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from sqlalchemy.engine import Connection


class Locks(ABC):
    """Named locks that hold across processes until the transaction ends. `shared` says of each whether it is."""

    @abstractmethod
    def take(self, tx: Connection, shared: Mapping[str, bool]) -> None:
        """Waits for each, in name order."""

    @abstractmethod
    def try_take(self, tx: Connection, shared: Mapping[str, bool]) -> bool:
        """Whether all were had without waiting. If not, `tx` may hold some of them."""

    @abstractmethod
    def take_within(self, tx: Connection, shared: Mapping[str, bool], seconds: float) -> bool:
        """Whether all were had, with no longer a wait for any. If not, `tx` holds none of them."""
