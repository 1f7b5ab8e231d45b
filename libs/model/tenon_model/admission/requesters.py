"""Whom a piece of work is for."""

import ipaddress
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import Final, NamedTuple

SOURCE_HOPS: Final = 3
"""A gateway, a proxy before it, and the proxy's client."""


class RequesterType(StrEnum):
    """The sort of a requester."""

    ORGANIZATION = "organization"
    USER = "user"
    """Someone who acts for no organization, or who is in an environment that has only one."""
    ANONYMOUS = "anonymous"
    OPERATOR = "operator"
    SYSTEM = "system"
    """Peers, health checks and Tenon's own upkeep."""


class Requester(NamedTuple):
    """Whom calls are for, with one queue. What they use is charged to each of `accounts`, which others may share."""

    kind: RequesterType
    accounts: tuple[str, ...]

    @property
    def sender(self) -> str:
        """The account that the caller cannot multiply: their user, or their nearest network address."""
        return self.accounts[:2][-1]

    def __str__(self) -> str:
        return " ".join((self.kind, *self.accounts))


SYSTEM: Final = Requester(RequesterType.SYSTEM, ("system",))
OPERATOR: Final = Requester(RequesterType.OPERATOR, ("operator",))


def of_member(organization_id: str, user_id: str) -> Requester:
    """The user is charged too, so more organizations give them no more, and members take turns within one."""
    return (
        Requester(RequesterType.ORGANIZATION, (organization_id, user_id) if user_id else (organization_id,))
        if organization_id
        else Requester(RequesterType.USER, (user_id,))
    )


@lru_cache(1024)
def of_source(*hops: str) -> Requester:
    """`hops` are network addresses, nearest first. Each shares in the one before, so making some up gains nothing."""
    path = ["anonymous", *networks(hops)]
    return Requester(RequesterType.ANONYMOUS, tuple(">".join(path[: length + 1]) for length in range(len(path))))


@lru_cache(1024)
def parse(text: str) -> Requester:
    """The inverse of `str`."""
    kind, *accounts = text.split()
    return Requester(RequesterType(kind), tuple(accounts))


def networks(hops: Sequence[str]) -> list[str]:
    return [_network(hop) for hop in hops[:SOURCE_HOPS]]


def _network(hop: str) -> str:
    """One subscriber has a whole /64 of IPv6. A hop may come with its port."""
    host = hop.rpartition("]")[0].removeprefix("[") or (hop.partition(":")[0] if hop.count(":") == 1 else hop)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
