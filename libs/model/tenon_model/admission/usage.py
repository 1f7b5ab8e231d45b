"""What each requester has had of each pool in this process, for its metrics."""

from typing import Final

import msgspec

from tenon_model.admission.requesters import Requester, RequesterType

NAMED_ORGANIZATIONS: Final = 100
"""So many are counted by name: the first to hold something for a second, to wait, or to be refused."""


class Usage(msgspec.Struct):
    """Running totals for one pool and one label."""

    used: float = 0
    """Seats or bytes, times the seconds for which they were held."""
    waited: float = 0
    refused: int = 0


_totals: dict[tuple[str, str], Usage] = {}
_named: set[str] = set()


def of(pool: str, requester: Requester, *, notable: bool) -> Usage:
    """Any other requester than a named organization's is counted under its kind."""
    label: str = requester.kind
    if label is RequesterType.ORGANIZATION:
        if notable and len(_named) < NAMED_ORGANIZATIONS:
            _named.add(requester.accounts[0])
        if requester.accounts[0] in _named:
            label = requester.accounts[0]
    return _totals.get((pool, label)) or _totals.setdefault((pool, label), Usage())


def totals() -> dict[tuple[str, str], Usage]:
    """By pool and label."""
    return _totals.copy()
