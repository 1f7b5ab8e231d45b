"""What a small hook adds to a write. Two like objects take turns, so that a change in the machine's load hits both."""

import statistics
from pathlib import Path

from bench import apps, report, servers
from bench.wire import Request

_ROUNDS, _WRITES = 7, 1000
"""Linux counts CPU time in steps of 10 ms, so a round of fewer writes would round the figures coarsely."""
_HOOK = {
    "name": "fill",
    "object": "hooked",
    "events": ["beforeInsert"],
    "body": {"language": "js", "source": "if (!ctx.input.field_4) ctx.input.field_4 = 'Filled';"},
}


def _create(name: str, number: int) -> Request:
    """Both objects store the same values."""
    record = apps.a_record(number) | ({} if name == _HOOK["object"] else {"field_4": "Filled"})
    return Request("POST", f"/data/{name}", record, lambda answer: answer["record"]["field_4"] == "Filled")


def hook_cost(folder: Path) -> str:
    cpu: dict[str, list[float]] = {"plain": [], "hooked": []}
    with servers.tenon(folder / "tenon") as server:
        for name in cpu:
            server.call(Request("PUT", f"/meta/object/{name}", apps.an_object(name)))
        server.call(Request("PUT", "/meta/hook/fill", _HOOK))
        with server.connect() as connection:
            for _ in range(1 + _ROUNDS):
                for name, rounds in cpu.items():
                    before = server.cpu_seconds()
                    for number in range(_WRITES):
                        connection.call(_create(name, number))
                    rounds.append(1000 * (server.cpu_seconds() - before) / _WRITES)
    plain, hooked = (statistics.median(rounds[1:]) for rounds in cpu.values())
    added = hooked - plain
    row = ["Create a record", *map(report.figure, (plain, hooked, added)), "0.5" if added < 0.5 else "0.5, missed"]
    return report.table(["CPU per request, ms", "No hook", "A small hook", "Added", "Aim"], [row])
