"""Tells which workers hang."""

import asyncio
from collections.abc import Callable
from typing import Final

from tenon_rpc import loop
from tenon_rpc.workers import Table, Workers

_BEAT_SECONDS = 2.0
MISSED_BEATS: Final = 30
SILENT_SECONDS: Final = MISSED_BEATS * _BEAT_SECONDS


class Heartbeats:
    """One worker's signs of life, and what it has seen of the others'.

    They come from the event loop, which long work leaves free. A silence is counted in this worker's own beats and not
    by the clock, so the time for which all were suspended does not count.
    """

    def __init__(self, workers: Workers, on_hang: Callable[[int], None] = lambda _index: None) -> None:
        """`on_hang` gets a worker's index at each beat while it hangs, and must be quick."""
        self._beats = [row.cast("q") for row in workers.rows(Table.HEARTBEATS)]
        self._own, self._on_hang = self._beats[workers.index], on_hang
        self._seen, self._missed = [0] * workers.count, [0] * workers.count

    def start(self) -> None:
        if len(self._beats) > 1:
            loop.run(self._begin())

    def beat(self) -> None:
        self._own[0] += 1
        for index, beats in enumerate(row[0] for row in self._beats):
            self._missed[index] = self._missed[index] + 1 if beats == self._seen[index] else 0
            self._seen[index] = beats
            if self.hangs(index):
                self._on_hang(index)

    def hangs(self, index: int) -> bool:
        return self._missed[index] >= MISSED_BEATS and self._beats[index][0] == self._seen[index]

    def expect(self, index: int) -> None:
        """Before a process starts as that worker. The silence of the one before does not count against it."""
        self._beats[index][0] = self._seen[index] + 1

    async def _begin(self) -> None:
        self._keep_beating()

    def _keep_beating(self) -> None:
        asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._keep_beating)
        self.beat()
