"""Which of a record's changes must be undone to reach an earlier one: for each field, only the next that changed it.

A backlog on one record is read a page at a time. An index of its changes keeps each page from reading all the rest.
"""

import threading
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_model.caching import MEGABYTE
from tenon_store.events import triggers
from tenon_store.events.log import Action
from tenon_store.events.reading import EventHeader
from tenon_store.events.triggers import Change

_FEW = 8
_CACHE_BYTES = 16 * MEGABYTE
_EXISTENCE = ""
"""In place of a field's id, for a create or a delete."""


class _Index(NamedTuple):
    """One record's changes from the serial `first` to `last`. It holds no value, so no purge need reach it."""

    first: int
    last: int
    last_event_id: str
    serials: "dict[str, array[int]]"
    """By field id, in order."""

    def size(self) -> int:
        return min(500 + sum(200 + 8 * len(each) for each in self.serials.values()), _CACHE_BYTES)


_indexes: LRUCache[tuple[int, str, str], _Index] = LRUCache(_CACHE_BYTES, _Index.size)
_lock = threading.Lock()


def changes_to_undo(tx: Connection, events: Sequence[EventHeader]) -> Iterator[Change]:
    """The newest first, for some events of one record, of which the oldest comes first. They are among them."""
    oldest = events[0]
    newest = list(islice(triggers.since(tx, oldest, oldest.serial), _FEW))
    if len(newest) < _FEW:
        return iter(newest)
    wanted = {event.serial for event in events}
    following = {
        serials[place]
        for serials in _index(tx, oldest).serials.values()
        for serial in wanted
        if (place := bisect_right(serials, serial)) < len(serials)
    }
    return triggers.at_serials(tx, wanted | following)


def _index(tx: Connection, event: EventHeader) -> _Index:
    key = event.table_id, event.organization_id, event.record_id
    with _lock:
        index = _indexes.get(key)
    if index is None or index.first > event.serial or not _is_in_log(tx, index):
        index = _Index(event.serial, event.serial - 1, "", {})
    added: defaultdict[str, list[int]] = defaultdict(list)
    for change in triggers.since(tx, event, index.last + 1):
        if change.serial > index.last:
            index = index._replace(last=change.serial, last_event_id=change.event_id)
        for field_id in (*jsontext.load(change.text), *(() if change.action == Action.UPDATE else (_EXISTENCE,))):
            added[field_id].append(change.serial)
    longer = {each: index.serials.get(each, array("q")) + array("q", reversed(new)) for each, new in added.items()}
    index = index._replace(serials=index.serials | longer)
    with _lock:
        _indexes[key] = index
    return index


def _is_in_log(tx: Connection, index: _Index) -> bool:
    """It is not after a restore, or for a snapshot that is older than the index."""
    return any(change.event_id == index.last_event_id for change in triggers.at_serials(tx, [index.last]))
