"""What a manager's page costs beside a plain one, with 10,000 members in a hierarchy ten deep.

The pages take turns, so that a change in the machine's load hits them all.
"""

import random
import statistics
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench import apps, report
from tenon_identity.authentication import sessions, users
from tenon_identity.organizations import memberships
from tenon_identity.organizations.roles import Role
from tenon_identity.store import changing
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tests.support.stack import Stack, ok

_LEVELS = (1, 3, 7, 18, 46, 115, 290, 730, 1_840, 6_950)
"""How many members each level has. They share out those of the next."""
_RECORDS, _PAGE, _ROUNDS, _READS = 50_000, 50, 7, 20
_MEASURED_LEVELS = (0, 2, 4, 5, 7)
_SCOPES = {"everything": "org", "reports": "own_and_reports"}


def _members(stack: Any) -> list[list[str]]:
    with changing(stack.node.database("identity")) as tx:
        made = [
            users.create(tx, None, f"{number}@example.com", "Member", "no password", users.Origin.ADMINISTRATOR)
            for number in range(sum(_LEVELS))
        ]
        for user in made:
            memberships.add(tx, None, DEFAULT_ORGANIZATION_ID, user, Role.MEMBER)
    ids = iter(user.id for user in made)
    levels = [[next(ids) for _ in range(size)] for size in _LEVELS]
    placements = [
        {"userId": user, "managerId": above[place % len(above)]}
        for above, level in pairwise(levels)
        for place, user in enumerate(level)
    ]
    for start in range(0, len(placements), 1_000):
        ok(stack.operator.post("/auth/organization/place-members", {"placements": placements[start : start + 1_000]}))
    return levels


def _reader(stack: Any, user_id: str, permission_set: str) -> Any:
    ok(
        stack.operator.post("/data/sys_user_permission_set", {"user_id": user_id, "permission_set_id": permission_set}),
        201,
    )
    with changing(stack.node.database("identity")) as tx:
        token = sessions.begin(tx, user_id)
    return stack.client(token)


def hierarchy_cost(folder: Path) -> str:
    with closing(Stack(folder)) as stack:
        levels, draw = _members(stack), random.Random(0)
        everyone = [user for level in levels for user in level]
        ok(stack.operator.put("/meta/object/deal", apps.an_object("deal") | {"sharingModel": "private"}))
        for name, scope in _SCOPES.items():
            objects = {"deal": {"allowRead": True, "readScope": scope}}
            ok(stack.operator.put(f"/meta/permission/{name}", {"name": name, "objects": objects}))
        for start in range(0, _RECORDS, 200):
            rows = [apps.a_record(start + number) | {"owner_id": draw.choice(everyone)} for number in range(200)]
            ok(stack.operator.post("/data/deal/createMany", rows), 201)
        readers = {"A plain page: `readScope` is `org`": _reader(stack, everyone[-1], "everything")}
        readers |= {f"A manager on level {at + 1}": _reader(stack, levels[at][0], "reports") for at in _MEASURED_LEVELS}
        cpu: dict[tuple[str, bool], list[float]] = {(name, count): [] for name in readers for count in (False, True)}
        for _ in range(1 + _ROUNDS):
            for (name, count), rounds in cpu.items():
                before = time.process_time()
                for _ in range(_READS):
                    assert (
                        len(ok(readers[name].post("/data/deal/query", {"limit": _PAGE, "count": count}))["records"])
                        == _PAGE
                    )
                rounds.append(1000 * (time.process_time() - before) / _READS)
        totals = {name: ok(reader.get("/data/deal", top=1))["total"] for name, reader in readers.items()}
    cost, plain = {key: statistics.median(rounds[1:]) for key, rounds in cpu.items()}, next(iter(readers))
    table = [
        [
            name,
            f"{totals[name]:,}",
            *(f"{cost[name, n]:.1f} ({cost[name, n] / cost[plain, n]:.1f}x)" for n in (False, True)),
        ]
        for name in readers
    ]
    return report.table(["CPU per page of 50, ms", "Records in scope", "Without a total", "With one"], table)
