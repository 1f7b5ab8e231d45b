"""Hierarchies and shares in a backup."""

from tenon_records.schema import directory
from tests.support.hierarchy import ROUTES, new_team, share
from tests.support.hierarchy import place as move
from tests.support.items import add_row
from tests.support.records import column, define, holder
from tests.support.stack import ok


def test_a_restore_keeps_shares_and_gives_back_no_report_or_team_that_was_lost(place, serve, file, monkeypatch):
    monkeypatch.setattr(directory, "MOST_LISTED", 1)
    stack = serve(place)
    operator = stack.operator
    define(stack, "deal", {"name": "text"}, sharingModel="private")
    boss, kept, lost = (holder(stack, {"deal": {"allowRead": True, "readScope": "own_and_reports"}}) for _ in range(3))
    ok(move(operator, *({"userId": each.id, "managerId": boss.id} for each in (kept, lost))))
    teams = {name: new_team(operator, name, boss) for name in ("kept team", "lost team")}
    for name, owner in (("kept", kept), ("lost", lost)):
        add_row(operator, "deal", name=name, owner_id=owner.id)
    for name, team in teams.items():
        ok(share(operator, "deal", add_row(operator, "deal", name=name), team, "team"), 201)
    assert len(column(boss, "deal")) == 4
    place.run("backup", file)
    ok(move(operator, {"userId": lost.id, "managerId": None}))
    ok(operator.post(f"{ROUTES}/remove-team-member", {"teamId": teams["lost team"], "userId": boss.id}))

    place.run("restore", file, "--replace")
    assert sorted(column(stack.sign_in(boss.email), "deal")) == ["kept", "kept team"]
    place.run("restore", file, "--replace", "--revive-access")
    assert len(column(stack.sign_in(boss.email), "deal")) == 4
