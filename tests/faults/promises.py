"""What callers were told, what is there afterwards, and one checker for each promise that joins the two."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.support import artifacts
from tests.support.events import breaches
from tests.support.items import names, rows
from tests.support.processes import eventually
from tests.support.stack import ok

TALLY = "tally"
"""The object whose records two rivals keep updating."""


@dataclass
class Told:
    commits: set = field(default_factory=set)
    pages: set = field(default_factory=set)
    releases: set = field(default_factory=set)
    tables: set = field(default_factory=set)
    records: dict = field(default_factory=dict)
    """By table and name: a field, and its value as text."""
    pairs: list = field(default_factory=list)
    """Records that were sent as one transaction, acknowledged or not."""
    claims: list = field(default_factory=list)
    """Each object that a package was allowed to save."""
    apps: dict = field(default_factory=dict)
    """The states that each may be in."""
    watched: list = field(default_factory=list)
    events: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    """Answers that no outage explains: a 500, or a stale replica's refusal."""


@dataclass
class Found:
    commits: list
    pages: set
    releases: set
    records: dict
    holders: dict
    """By object, every package that a commit ever stored it in."""
    apps: dict
    tallies: dict


def look(operator, told):
    commits = []
    while page := ok(operator.get("/changes", after=len(commits), limit=1000))["commits"]:
        commits += page
    holders = defaultdict(set)
    for changed in (each for commit in commits for each in commit["items"] if each["type"] == "object"):
        holders[changed["name"]].add(changed["packageId"])
    installed, views = artifacts.installed(operator), names(operator, "view")

    def state_of(app):
        seeded = operator.get(f"/data/{app}_thing")
        parts = app in installed, f"{app}_thing.all" in views, seeded.json().get("total", seeded.status_code)
        return {(True, True, 2): "whole", (False, False, 404): "absent"}.get(parts, str(parts))

    def is_listed(app):
        path = f"/marketplace/packages/{artifacts.package_id(app)}"
        [answer] = eventually(lambda: [each for each in [operator.get(path)] if each.status_code != 503])
        return answer.status_code != 404 and bool(ok(answer))

    return Found(
        commits=[(commit["revision"], commit["id"], commit["itemCount"]) for commit in commits],
        pages=set(names(operator, "page")),
        releases=set(filter(is_listed, told.releases)),
        records={(table, row["name"]): row for table in told.tables for row in _all_rows(operator, table)},
        holders=holders,
        apps={app: state_of(app) for app in told.apps},
        tallies={row["id"]: row["name"] for row in rows(operator, TALLY)},
    )


def _all_rows(operator, table):
    found = []
    while page := rows(operator, table, sort="name", skip=len(found)):
        found += page
    return found


def no_acknowledged_write_is_lost(told, found):
    yield from told.commits - {commit_id for _, commit_id, _ in found.commits}
    yield from told.pages - found.pages
    yield from told.releases - found.releases
    yield from (
        key for key, (name, value) in told.records.items() if str(found.records.get(key, {}).get(name)) != value
    )


def no_write_is_there_in_part(told, found):
    yield from (pair for pair in told.pairs if len({key in found.records for key in pair}) > 1)
    yield from ((app, state) for app, state in found.apps.items() if state not in told.apps[app])


def no_object_has_two_owners(told, found):
    yield from (name for name, packages in found.holders.items() if len(packages) > 1)
    yield from (claim for claim in told.claims if found.holders.get(claim[0]) != {claim[1]})


def the_watcher_sees_each_commit_once_and_in_order(told, found):
    if [revision for revision, _, _ in told.watched] != list(range(1, len(found.commits) + 1)):
        yield "a gap, a repeat or a swap"
    yield from set(told.watched) - set(found.commits)


def the_follower_sees_each_event_once_and_each_records_in_order(told, found):
    yield from breaches([event for event in told.events if event["object"] == TALLY], found.tallies, "name")
    seen = Counter(event["recordId"] for event in told.events)
    yield from (key for key, row in found.records.items() if seen[row["id"]] != 1)  # they are only ever created


def every_answer_is_right_or_an_outage(told, found):
    yield from told.surprises


PROMISES = (
    no_acknowledged_write_is_lost,
    no_write_is_there_in_part,
    no_object_has_two_owners,
    the_watcher_sees_each_commit_once_and_in_order,
    the_follower_sees_each_event_once_and_each_records_in_order,
    every_answer_is_right_or_an_outage,
)


def broken(told, found):
    """By promise, what breaks it."""
    return {promise: broke for promise in PROMISES if (broke := list(promise(told, found)))}
