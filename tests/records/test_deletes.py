from tests.support.items import add_row, lookup
from tests.support.records import CRUD, column, define, delete, holder, master, patch, read
from tests.support.stack import ok, refused


def test_an_optional_lookup_is_cleared_and_a_list_loses_the_id(stack, operator):
    define(stack, "tag", {"name": "text"})
    define(stack, "post", {"main": lookup("tag"), "all": lookup("tag", multiple=True, required=True)})
    a, b = add_row(operator, "tag"), add_row(operator, "tag")
    post = add_row(operator, "post", main=a["id"], all=[a["id"], b["id"]])
    ok(delete(operator, "tag", a))
    after = read(operator, "post", post)
    assert (after["main"], after["all"]) == (None, [b["id"]])
    assert after["updated_at"] > post["updated_at"]
    refused(delete(operator, "tag", b), 409, "DELETE_RESTRICTED")
    assert column(operator, "tag", "id") == [b["id"]]


def test_details_go_with_their_master_unless_something_outside_the_cascade_needs_them(stack, operator):
    define(stack, "bill", {"name": "text"})
    define(stack, "line", {"bill": master("bill"), "follows": lookup("line", deleteBehavior="restrict")})
    define(stack, "claim", {"line": lookup("line", required=True)})
    bill, other = add_row(operator, "bill"), add_row(operator, "bill")
    first = add_row(operator, "line", bill=bill["id"])
    add_row(operator, "line", bill=bill["id"], follows=first["id"])
    kept, claim = add_row(operator, "line", bill=other["id"]), add_row(operator, "claim", line=first["id"])

    assert refused(delete(operator, "bill", bill), 409, "DELETE_RESTRICTED")["dependentObject"] == "claim"
    assert len(column(operator, "line", "id")) == 3
    ok(delete(operator, "claim", claim))
    ok(delete(operator, "bill", bill))
    assert column(operator, "line", "id") == [kept["id"]]


def test_a_cascade_ends_in_a_cycle_and_is_refused_past_ten_levels(stack, operator):
    define(stack, "link", {"up": lookup("link", deleteBehavior="cascade")})
    chain = [add_row(operator, "link")]
    for _ in range(11):
        chain.append(add_row(operator, "link", up=chain[-1]["id"]))
    assert "10 levels" in refused(delete(operator, "link", chain[0]), 409, "DELETE_RESTRICTED")["error"]
    ok(patch(operator, "link", chain[1], up=chain[-1]["id"]))
    ok(delete(operator, "link", chain[1]))
    assert column(operator, "link", "id") == [chain[0]["id"]]


def test_dependants_are_found_whoever_owns_them_and_changed_only_as_the_caller_may(stack, operator):
    define(stack, "team", {"name": "text"})
    links = {"soft": lookup("team"), "hard": lookup("team", deleteBehavior="restrict")}
    define(stack, "task", links | {"fatal": lookup("team", deleteBehavior="cascade")}, sharingModel="private")
    user = holder(stack, {"team": CRUD, "task": CRUD})
    for name, status, code in (
        ("soft", 403, "PERMISSION_DENIED"),
        ("fatal", 403, "PERMISSION_DENIED"),
        ("hard", 409, "DELETE_RESTRICTED"),
    ):
        team = add_row(user, "team")
        task = add_row(operator, "task", **{name: team["id"]})
        assert task["id"] not in str(refused(delete(user, "team", team), status, code))
        assert read(operator, "task", task) == task

    team = add_row(user, "team")
    add_row(user, "task", soft=team["id"])
    add_row(user, "task", fatal=team["id"])
    ok(delete(user, "team", team))
    assert column(user, "task", "soft") == [None]


def test_a_shared_record_stays_while_another_organization_points_to_it(walled):
    define(walled, "country", {"name": "text"}, tenancy={"enabled": False})
    define(walled, "office", {"country": lookup("country")})
    country = add_row(walled.north, "country")
    ours, theirs = (add_row(owner, "office", country=country["id"]) for owner in (walled.north, walled.south))
    refused(delete(walled.north, "country", country), 409, "DELETE_RESTRICTED")
    assert (read(walled.north, "office", ours), read(walled.south, "office", theirs)) == (ours, theirs)
    ok(delete(walled.south, "office", theirs))
    ok(delete(walled.north, "country", country))
    assert read(walled.north, "office", ours)["country"] is None


def test_a_lookup_that_was_added_a_moment_ago_is_honoured(stack, operator):
    define(stack, "team", {"name": "text"})
    ok(delete(operator, "team", add_row(operator, "team")))
    define(stack, "task", {"team": lookup("team", required=True)})
    team = add_row(operator, "team")
    add_row(operator, "task", team=team["id"])
    refused(delete(operator, "team", team), 409, "DELETE_RESTRICTED")


def test_a_list_obeys_cascade_and_restrict(stack, operator):
    define(stack, "tag", {"name": "text"})
    links = {name: lookup("tag", multiple=True, deleteBehavior=name) for name in ("cascade", "restrict")}
    define(stack, "post", links)
    define(stack, "reply", {"post": master("post")})
    a, b, c, d = (add_row(operator, "tag")["id"] for _ in range(4))
    for ids in ([a, b], [b], [c]):
        add_row(operator, "reply", post=add_row(operator, "post", cascade=ids)["id"])
    kept = add_row(operator, "post", restrict=[d])

    ok(delete(operator, "tag", {"id": a}))
    assert len(column(operator, "reply", "id")) == 2
    report = ok(operator.post("/data/tag/deleteMany", {"ids": [b, c, d]}))
    assert [result["success"] for result in report["results"]] == [True, True, False]
    assert (column(operator, "post", "id"), column(operator, "reply", "id")) == ([kept["id"]], [])


def test_a_lookup_is_not_cleared_where_that_would_break_a_rule(stack, operator):
    define(stack, "firm", {"name": "text"})
    fields = {"stage": "text", "firm": lookup("firm", requiredWhen="record.stage == 'won'")}
    fields["partners"] = lookup("firm", multiple=True)
    define(stack, "deal", fields)
    firms = {stage: add_row(operator, "firm") for stage in ("won", "joint", "old", "open")}
    for stage, firm in firms.items():
        add_row(operator, "deal", stage=stage, firm=firm["id"], partners=[firm["id"]])
    conditions = ["record.stage == 'joint' && size(record.partners) == 0", "record.stage == 'old'"]
    rules = [{"name": f"rule{n}", "type": "script", "condition": each} for n, each in enumerate(conditions)]
    define(stack, "deal", fields, validations=rules)

    assert [delete(operator, "firm", firm).status_code for firm in firms.values()] == [409, 409, 200, 200]
    assert column(operator, "deal", "firm") == [firms["won"]["id"], firms["joint"]["id"], None, None]
