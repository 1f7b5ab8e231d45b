"""The comparison's results, as Markdown."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.pocketbase.sides import Side
from bench.pocketbase.works import WORKS
from bench.pocketbase.wrk import Run
from bench.report import figure, table

_LONE_CREATE_AIM = 1.5


@dataclass(frozen=True, slots=True)
class Turns:
    """Both servers' runs of one row, in order."""

    peer: list[Run]
    own: list[Run]

    @property
    def ratio(self) -> float:
        return _median(self.own).per_second / _median(self.peer).per_second


def _median(runs: Sequence[Run]) -> Run:
    return Run(statistics.median(run.per_second for run in runs), statistics.median(run.cpu for run in runs))


def rates(connections: int, rows: Mapping[str, Turns]) -> str:
    def line(key: str, turns: Turns) -> list[str]:
        peer, own, aim = _median(turns.peer), _median(turns.own), WORKS[key].aims.get(connections)
        each = [ours.per_second / theirs.per_second for theirs, ours in zip(turns.peer, turns.own, strict=True)]
        return [
            WORKS[key].name,
            figure(peer.per_second),
            figure(own.per_second),
            f"{turns.ratio:.2f}x",
            f"{aim}x" + ("" if turns.ratio >= aim else ", missed") if aim else "",
            f"{min(each):.2f} to {max(each):.2f}",
            f"{figure(peer.cpu)} / {figure(own.cpu)}",
        ]

    what = f"Requests a second, {connections} connection{'s' if connections > 1 else ''}"
    head = [what, "PocketBase", "Tenon", "Ratio", "Aim", "Single runs", "CPU per request, ms"]
    return table(head, (line(key, turns) for key, turns in rows.items()))


def lone_create(creates: Turns, gets: Turns, insert: float) -> str:
    create, get = (1000 / _median(turns.own).per_second for turns in (creates, gets))
    ratio = create / (insert + get)
    return (
        f"On one connection Tenon's create takes {figure(create)} ms. One synced insert by SQLite alone takes "
        f"{figure(insert)} ms, and Tenon's get {figure(get)} ms.\nThe create takes {ratio:.2f} times their sum "
        f"(aim: {_LONE_CREATE_AIM}{'' if ratio <= _LONE_CREATE_AIM else ', missed'}).\n"
    )


def memory(both: Sequence[Side]) -> str:
    rows = {
        "At rest": [side.memory_at_rest for side in both],
        "After the runs": [side.server.memory() for side in both],
    }
    return table(
        ["Memory in MB: proportional (sum of resident sizes)", *(side.server.name for side in both)],
        (
            [name, *(f"{figure(size.proportional)} ({figure(size.resident)})" for size in sizes)]
            for name, sizes in rows.items()
        ),
    )
