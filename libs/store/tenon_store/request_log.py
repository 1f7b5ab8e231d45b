"""The first answers to writes that came with a request id. Each is stored in its write's own transaction."""

import zlib
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple, Protocol

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_store.cipher import Cipher
from tenon_store.locks import lock
from tenon_store.queries import Query, insert_query, parameter
from tenon_store.tables.catalog import requests
from tenon_store.usage import counts
from tenon_store.usage.counts import ENTRY_BYTES, NO_TABLE, NOBODY, Usage
from tenon_store.usage.measuring import ANSWER_SIZE

LEDGER: Final = 0
"""Stands for a table's id where the contents are documents of the ledger."""

_BY_KEY = requests.c.key == parameter("key")
_FIND = Query(
    sa.select(requests.c.fingerprint, requests.c.expires_at, requests.c.outline, requests.c.contents).where(_BY_KEY)
)
_REMOVE = requests.delete().returning(requests.c.organization_id, ANSWER_SIZE)
_INSERT, _DELETE = insert_query(requests), Query(_REMOVE.where(_BY_KEY))
_EXPIRED = requests.c.expires_at <= parameter("now")
_SOME_EXPIRED = sa.select(requests.c.key).where(_EXPIRED).limit(256).with_for_update(skip_locked=True)
_SWEEP = Query(_REMOVE.where(requests.c.key.in_(_SOME_EXPIRED)))


class Request(Protocol):
    """A request id, as the log needs it."""

    @property
    def key(self) -> str: ...

    @property
    def digest(self) -> str: ...

    @property
    def hours(self) -> int: ...


class StoredAnswer(NamedTuple):
    """An answer, in the part that is always kept and the part that may be dropped."""

    outline: str
    """What the write did. It holds no record's values and no document."""
    contents: str | None
    """Those values or documents. None if they were too large, or a purge has reached them."""


class RequestLog:
    """Finds and keeps answers. Ids and requests are stored only as keyed hashes, and answers encrypted."""

    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher

    def find(self, tx: Connection, request: Request) -> StoredAnswer | None:
        """It waits for a write with this id that is under way, and holds off others until `tx` ends."""
        key = self._hashed(request.key)
        lock(tx, f"request {key}")
        rows = _FIND.run(tx, key=key)
        if not rows:
            return None
        [(fingerprint, expires_at, outline, contents)] = rows
        if expires_at <= clock.now():
            _discount(tx, _DELETE.run(tx, key=key))
            return None
        if fingerprint != self._hashed(request.digest):
            message = "This request id was already used for another request. Give each write an id of its own."
            raise TenonError(Reason.REQUEST_ID_REUSED, message)
        return StoredAnswer(self._unpacked(outline), contents and self._unpacked(contents))

    def keep(
        self, tx: Connection, request: Request, answer: StoredAnswer, table_ids: Iterable[int], payer: str = NOBODY
    ) -> None:
        """After `find` found nothing. `table_ids` are those of the tables that the contents come from."""
        key, now = self._hashed(request.key), clock.now()
        outline, contents = self._packed(answer.outline), answer.contents and self._packed(answer.contents)
        contents = contents if contents and len(contents) <= limits.STORED_ANSWER_BYTES else None
        _INSERT.run(
            tx,
            key=key,
            fingerprint=self._hashed(request.digest),
            expires_at=now + request.hours * 3_600_000,
            outline=outline,
            contents=contents,
            organization_id=payer,
            table_ids="".join(map(_mention, sorted(set(table_ids)))),
        )
        counts.add(tx, payer, NO_TABLE, Usage(answers=ENTRY_BYTES + len(outline) + len(contents or "")))
        if key.startswith("0"):  # one write in 16, which is ample to keep up
            sweep(tx)

    def _packed(self, text: str) -> str:
        return self._cipher.seal(b64encode(zlib.compress(text.encode(), 1)).decode())

    def _unpacked(self, packed: str) -> str:
        return zlib.decompress(b64decode(self._cipher.unseal(packed))).decode()

    def _hashed(self, text: str) -> str:
        return self._cipher.fingerprint(f"request {text}")


def forget_contents(tx: Connection, table_id: int) -> None:
    """For when values of that table are destroyed or become secret. The ids stay in force."""
    c = requests.c
    holding = c.table_ids.contains(_mention(table_id)) & c.contents.is_not(None)
    locked = sa.select(c.organization_id, sa.func.length(c.contents)).where(holding).with_for_update()
    _discount(tx, tx.execute(locked).all())
    tx.execute(requests.update().where(holding).values(contents=None))


def has_expired(tx: Connection) -> bool:
    return bool(tx.scalar(sa.select(sa.exists().where(requests.c.expires_at <= clock.now()))))


def sweep(tx: Connection) -> bool:
    """Deletes some of the answers that have expired. Returns whether it found any."""
    _discount(tx, removed := _SWEEP.run(tx, now=clock.now()))
    return bool(removed)


def _discount(tx: Connection, removed: Sequence[Any]) -> None:
    freed = Counter[str]()
    for payer, size in removed:
        freed[payer] += size
    for payer, size in freed.items():
        counts.add(tx, payer, NO_TABLE, Usage(answers=-size))


def _mention(table_id: int) -> str:
    return f"({table_id})"
