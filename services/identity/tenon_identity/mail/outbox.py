"""The outbox. A mail is queued in the transaction of its cause, and holds no token: that is made when it is sent.

A row outlives its mail by a day, without the address, since the rows are also what the limits count.
"""

import math
import re
from enum import StrEnum, auto

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.authentication import credentials
from tenon_identity.store import new_id
from tenon_identity.tables import outbox
from tenon_model import clock
from tenon_model.errors import Reason, TenonError

_HOUR = 60 * 60_000
_DAY = 24 * _HOUR
_HOURLY_TO_AN_ADDRESS = 5
_DAILY_TO_AN_ADDRESS_BY_ONE = 10
_HOURLY_BY_ONE = 30
_HOURLY_INVITATIONS_BY_ONE = 200
_HOURLY_THROUGH_ONE_HOP = 1_000


class Kind(StrEnum):
    """What a mail is for. Each kind has allowances of its own, so invitations cannot use up an address's resets."""

    INVITATION = auto()
    PASSWORD_RESET = auto()
    ADDRESS_PROOF = auto()
    ADDRESS_CHANGED = auto()


def admit(tx: Connection, kind: Kind, recipient: str, requester: str) -> None:
    """`requester` is a user's id or a stranger's source, all of whose hops but the nearest may be made up."""
    c, now = outbox.c, clock.now()
    to_them, by_them = c.mailbox == _mailbox(recipient), c.requester == requester
    for which, period, allowance in (
        (to_them, _HOUR, _HOURLY_TO_AN_ADDRESS),
        (to_them & by_them, _DAY, _DAILY_TO_AN_ADDRESS_BY_ONE),
        (by_them, _HOUR, _HOURLY_INVITATIONS_BY_ONE if kind is Kind.INVITATION else _HOURLY_BY_ONE),
        (c.requester.startswith(requester.partition(" ")[0] + " ", autoescape=True), _HOUR, _HOURLY_THROUGH_ONE_HOP),
    ):
        recent = sa.select(c.created_at).where(which, c.kind == kind.value, c.created_at.between(now - period, now))
        if oldest := tx.scalar(recent.order_by(c.created_at.desc()).offset(allowance - 1).limit(1)):
            seconds = math.ceil((oldest + period + 1 - now) / 1000)
            message = f"Too many mails were asked for, to this address or by you. Try again in {seconds} seconds."
            raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)


def queue(tx: Connection, kind: Kind, recipient: str, requester: str, **about: str) -> None:
    now = clock.now()
    sweep(tx)
    row = {"id": new_id("mail"), "kind": kind.value, "recipient": recipient, "mailbox": _mailbox(recipient)}
    tx.execute(outbox.insert(), row | {"requester": requester, "created_at": now, "due_at": now, "attempts": 0} | about)


def sweep(tx: Connection) -> None:
    """A mail that is still due after two days has no sender, or no cause."""
    c, now = outbox.c, clock.now()
    tx.execute(outbox.delete().where(c.created_at < now - _DAY, c.due_at.is_(None) | (c.created_at < now - 2 * _DAY)))


def forget(tx: Connection, address: str) -> None:
    """With the digests of what was sent to it, by which a guess at the address could be tested."""
    c = outbox.c
    tx.execute(outbox.delete().where(c.mailbox == _mailbox(address), c.recipient.is_(None) | (c.recipient == address)))


def _mailbox(address: str) -> str:
    """The same for the spellings that many servers deliver to one mailbox: with a `+tag`, or with other dots."""
    local, _, domain = address.rpartition("@")
    return credentials.digest(f"{re.sub(r'[+].*|[.]', '', local)}@{domain}")
