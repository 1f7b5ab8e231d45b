"""Holds a requester to one share over all workers, for what they do not each have their own of, such as cores."""

import threading
import time
from functools import lru_cache

from tenon_model.admission import context
from tenon_model.admission.pools import without_seat
from tenon_model.errors import Reason, TenonError
from tenon_rpc.workers import Table, Workers

_WAYS = 32
"""The places in a worker's row that an account's tickets may have. One that finds none free is not counted."""
_POLL_SECONDS = 0.01


class SharedSeats:
    """Seats that each account has `share` of. A ticket is seated while fewer than that are older, in any worker.

    Each worker writes only its own row, so two tickets that are drawn in the same instant may both be seated.
    """

    def __init__(self, workers: Workers, table: Table, name: str, share: int) -> None:
        self._name, self._share, self._lock = name, share, threading.Lock()
        rows = [row.cast("q") for row in workers.rows(table)]
        half = len(rows[0]) // 2
        self._rows = [(row[:half], row[half:]) for row in rows]
        self._accounts, self._times = self._rows[workers.index]
        self._digest = lru_cache(1024)(workers.digest)

    def draw(self) -> list[int]:
        """A ticket for the current requester, which is its places in the row. Give it back with `release`."""
        ticket, now = [], time.clock_gettime_ns(time.CLOCK_MONOTONIC)
        with self._lock:
            for account in map(self._digest, context.requester.get().accounts):
                first = account % (len(self._accounts) // _WAYS) * _WAYS
                for place in range(first, first + _WAYS):
                    if not self._accounts[place]:
                        self._times[place], self._accounts[place] = now, account
                        ticket.append(place)
                        break
        return ticket

    def is_seated(self, ticket: list[int]) -> bool:
        for place in ticket:
            account, drawn_at, first = self._accounts[place], self._times[place], place - place % _WAYS
            older = 0
            for accounts, times in self._rows:
                ways, index = accounts[first : first + _WAYS].tolist(), -1
                for _ in range(ways.count(account)):
                    index = ways.index(account, index + 1)
                    older += times[first + index] < drawn_at
            if older >= self._share:
                return False
        return True

    def wait(self, ticket: list[int]) -> None:
        """Until it is seated, or the call's deadline."""
        with without_seat():
            while not self.is_seated(ticket):
                if time.monotonic() >= context.effective_deadline():
                    message = f"You have your share of this server's {self._name}. Do less at once, or try again."
                    raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=1)
                time.sleep(_POLL_SECONDS)

    def release(self, ticket: list[int]) -> None:
        """A second time, it does nothing."""
        while ticket:
            self._accounts[ticket.pop()] = 0
