"""Row policies: what they admit, how they combine, and what is refused when they or their objects are saved."""

import itertools
from types import SimpleNamespace

import pytest

from tenon_identity.servicers import resolver
from tenon_model.items.rewrites import rewrite_references
from tenon_model.objects.fields import Field
from tenon_model.policies import PolicyError, parse
from tenon_records.access.policies import PolicySubject, policy_condition
from tenon_store.backends.sqlite.dialect import SqliteDialect
from tenon_store.sql.fragments import TRUE, Sql
from tests.support.items import P, add_row, an_artifact, an_object, install, lookup, problems, save
from tests.support.people import grant, join, new_user
from tests.support.records import (
    CRUD,
    column,
    create_many,
    define,
    delete,
    holder,
    master,
    patch,
    read,
    save_object,
    summary,
)
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

FIELDS = {"name": "text", "who": "email", "size": "number", "most": "number", "on": "boolean", "tags": "tags"}


def denied(answer):
    return refused(answer, 403, "PERMISSION_DENIED")


def policy(operation, using=None, **keys):
    return {"name": "rule", "object": "note", "operation": operation, "using": using, **keys}


def a_set(*policies):
    return {"name": "rows", "objects": {"*": CRUD}, "rowLevelSecurity": list(policies)}


def save_set(operator, *policies, **options):
    return operator.put("/meta/permission/rows", a_set(*policies), **options)


def refused_paths(answer):
    return [issue["path"] for issue in refused(answer, 422, "INVALID_METADATA")["issues"]]


def needed_by(answer):
    return {(each["type"], each["name"]) for each in refused(answer, 409, "DELETE_RESTRICTED")["references"]}


def test_row_policies_compile_to_what_they_say(stack, operator):
    define(stack, "note", FIELDS)
    user = holder(stack, {})
    rows = [
        {"name": "a", "who": user.email, "size": 1, "most": 1, "on": True, "tags": ["x", "a = IN (b)"]},
        {"name": "b", "who": "b@b.co", "size": 2.5, "most": 9, "on": False, "tags": ["org_member"]},
        {"name": "c"},
    ]
    create_many(operator, "note", rows)

    def seen(*policies):
        ok(save_set(operator, *policies))
        grant(operator, user, "rows")
        return "".join(column(user, "note"))

    for using, expected in {
        "who == current_user.email": "a",
        "current_user.email != record.who": "bc",
        "2 < size || who == null": "bc",
        "!(size >= 2.5 && name in ['a', 'b']) && size != -1": "ac",
        "size == 1u": "a",
        "on": "a",
        "!on": "bc",
        "size < most": "b",
        "size == most": "ac",
        "!(current_user.email in [name, who])": "bc",
        "size in [2.5, most]": "abc",
        "size in [7, most]": "ac",
        "who in [current_user.email, null]": "ac",
        "who.endsWith('@b.co') || 'x' in tags": "ab",
        "'org_member' in current_user.positions && organization_id == current_user.organization_id": "abc",
        "true && 1 == 1 && 1 < 2.5": "abc",
        "false || 'b' < 'a'": "",
        "record.?name == 'b' // it's IN (": "b",
        "who = current_user.email": "a",
        "name IN ('b')": "b",
        "(name In ('a', 'c')) && !(size IN (1, 2))": "c",
        "name IN ['a'] || size >= 2": "ab",
        "tags IN (current_user.positions)": "b",
        "'a = IN (b)' IN tags && \"a = IN (b)\" in tags": "a",
    }.items():
        assert seen(policy("select", using)) == expected, using
    assert seen(policy("select", "name == 'a'"), policy("all", "name == 'b'", object="*")) == "ab"
    assert seen(policy("select", "name == 'a'"), policy("all", check="true")) == "a"
    assert seen(policy("select", "false", positions=["org_member"])) == ""
    for idle in {"positions": ["org_admin"]}, {"enabled": False}, {"operation": "update"}:
        assert seen(policy("select", "false") | idle) == "abc"


def test_a_policy_that_cannot_be_enforced_is_refused(stack, operator):
    more = {"twice": {"type": "formula", "expression": "record.size * 2"}, "key": "secret", "data": "json"}
    define(stack, "note", FIELDS | more)
    for source, name in itertools.product(
        [
            *("who ==", " ", "name = 'a' AND size = 1", "!(nope == 1)", "record.nope == 1", "name.x == 1", "'a'"),
            *("size == 'x'", "size == current_user.id", "name != current_user.unit", "size + 1 > 0", "name"),
            *("true || name.size() > 0", "!(size == name)", "has(record.name)", "[name] != ['a']", "name in 'a'"),
            *("'a' in name", "tags > 'a'", "size.contains('1')", "name == current_user.positions", "1 < 'a'"),
            *("twice > 1", "key == 'a'", "data == 1", "size > null", "name in tags", "name.contains(who)"),
        ],
        ("note", "*"),
    ):
        answer = save_set(operator, policy("all", "true", check=source, object=name))
        assert refused_paths(answer) == ["rowLevelSecurity[0].check"], source
    for empty in policy("all"), policy("select", check="true"), policy("delete", "", check="true"):
        assert refused_paths(save_set(operator, empty)) == ["rowLevelSecurity[0].using"]
    assert refused_paths(save_set(operator, policy("all", "who =="), mode="draft"))
    ok(save_set(operator, policy("all", "nope ==", enabled=False), policy("all", "key == null")))


def test_whatever_may_be_saved_becomes_sql():
    types = ("text", "email", "number", "boolean", "date", "datetime", "time", "tags", "user", "json", "secret")
    fields = {f"a_{kind}": Field.of(f"a_{kind}", {"type": kind}, "note") for kind in types}
    note = SimpleNamespace(fields=fields, columns={name: Sql(name) for name in fields})
    subject = PolicySubject(note, {}.get, lambda _: TRUE)
    user = {"id": "u1", "positions": ["everyone"]}
    constants = ("null", "true", "1", "2.5", "''", "'a'", "'2026-04-08'", "'2026-02-31'", "'2026-04-08T10:00:00Z'")
    operands = [*fields, *constants, "'10:00'", "current_user.id", "current_user.positions", "[]"]
    forms = ("{} == {}", "{} < {}", "{} in {}", "{} in [{}]", "{}.contains({})", "{}.startsWith({})")
    accepted = 0
    for form, left, right in itertools.product(forms, operands, operands):
        source = f"true || {form.format(left, right)}"
        try:
            parse(source).check(fields, {}.get)
        except PolicyError:
            continue
        accepted += 1
        assert policy_condition(source, subject, user, SqliteDialect()) is TRUE, source
    assert accepted > 500


def test_an_app_whose_policy_cannot_be_enforced_is_not_installed(operator):
    def an_app(using, version="1.0.0", **fields):
        sets = [a_set(policy("select", using))]
        return an_artifact(P, version, objects=[an_object("note", **fields)], permissions=sets)

    for using in "nope == 1", "name.size() > 1":
        refused(operator.post("/marketplace/install-local", {"manifest": an_app(using)}), 422, "INVALID_METADATA")
    install(operator, an_app("size > 1", size={"type": "number"}))
    renamed = an_app("size > 1", "2.0.0", length={"type": "number", "renamedFrom": "size"})
    assert needed_by(operator.post("/marketplace/install-local", {"manifest": renamed})) == {("permission", "rows")}
    install(operator, an_app("length > 1", "2.0.0", length={"type": "number", "renamedFrom": "size"}))


@pytest.mark.parametrize("name", ["note", "*"])
def test_a_field_that_a_policy_reads_cannot_be_renamed_removed_or_made_unfit(stack, operator, name):
    define(stack, "note", {"portal_email": "email", "size": "number"})
    ok(save_set(operator, policy("select", "portal_email = current_user.email && owner_id != null", object=name)))
    for fields, keys in [
        ({"mail": {"type": "email", "renamedFrom": "portal_email"}}, {}),
        ({"size": "number"}, {}),
        ({"portal_email": "number"}, {}),
        ({"portal_email": {"type": "formula", "expression": "'a'"}}, {}),
        ({"portal_email": "email"}, {"ownership": "none"}),
    ]:
        assert needed_by(save_object(stack, "note", fields, {"force": True}, **keys)) == {("permission", "rows")}
    assert needed_by(operator.delete("/meta/object/note")) == {("permission", "rows")}
    define(stack, "note", {"portal_email": "text"})


def test_a_policy_on_every_object_admits_no_row_of_one_that_lacks_its_field_and_says_so(stack, operator):
    ok(save_set(operator, policy("select", "owner_id == current_user.id", object="*")))
    define(stack, "note", {"size": "number"})
    define(stack, "memo", {"name": "text"})
    saved = ok(save_set(operator, policy("select", "size > 1", object="*")))
    created = define(stack, "card", {"name": "text"})
    assert [[each["code"] for each in answer["advisories"]] for answer in (saved, created)] == [["policy"]] * 2
    assert needed_by(save_object(stack, "card", {"name": "text", "size": "date"})) == {("permission", "rows")}

    user = new_user(stack, "member")
    grant(operator, user, "rows")
    add_row(operator, "note", size=2), add_row(operator, "memo")
    assert (column(user, "note", "size"), column(user, "memo"), problems(stack)) == ([2], [], [])


def test_a_rename_is_followed_in_a_policy_and_a_removal_leaves_it_whole():
    body = a_set(policy("all", "id IN ('id') && record.id = current_user.id", check="id.contains('a')"))
    renamed = a_set(policy("all", "key IN ('id') && record.key = current_user.id", check="key.contains('a')"))
    assert rewrite_references("permission", body, fields={("note", "id"): "key"}) == renamed
    assert rewrite_references("permission", body, fields={("note", "id"): None}) == body


@pytest.mark.parametrize(
    "broken",
    [
        policy("select", "nope != 1"),
        policy("select", "size != 'x'"),
        policy("select", "size + 1 > 0"),
        policy("select", "nope != 1", object="*"),
        policy("select", check="true"),
    ],
)
def test_a_stored_policy_that_cannot_be_enforced_admits_no_row_and_is_listed(stack, operator, broken):
    define(stack, "note", {"size": "number"})
    add_row(operator, "note", size=1)
    with earlier_rules(stack):
        save(operator, "permission", a_set(broken) | {"objects": {}, "isDefault": True})
    assert column(holder(stack, {"note": CRUD}), "note", "size") == []
    [problem] = problems(stack)
    assert "rowLevelSecurity[0].using" in problem

    define(stack, "note", {"size": "number", "name": "text"})
    define(stack, "memo", {"name": "text"})
    ok(save_set(operator, policy("select", "size == 1")))
    assert problems(stack) == []


def test_a_policy_for_a_missing_position_is_refused_and_a_stored_one_admits_no_row(stack, operator):
    define(stack, "note", {"size": "number"})
    create_many(operator, "note", [{"size": 1}, {"size": 2}])
    small = policy("select", "size == 1", positions=["clerk"])
    [issue] = refused(save_set(operator, small), 422, "INVALID_METADATA")["issues"]
    assert (issue["path"], issue["code"]) == ("rowLevelSecurity[0].positions[0]", "dangling_reference")
    with earlier_rules(stack):
        save(operator, "permission", a_set(small) | {"objects": {}, "isDefault": True})
    user = holder(stack, {"note": CRUD})
    assert column(user, "note", "size") == []
    [problem] = problems(stack)
    assert "rowLevelSecurity[0].positions[0]" in problem

    save(operator, "position", {"name": "clerk", "label": "Clerk"})
    assert (column(user, "note", "size"), problems(stack)) == ([1, 2], [])


def test_policies_on_writes_test_the_row_before_and_after(stack, operator):
    define(stack, "note", {"size": "number"})
    policies = [
        policy("insert", check="size < 5"),
        policy("update", "size < 7", check="size < 9"),
        policy("delete", "size == 8"),
    ]
    user = holder(stack, {"note": CRUD | {"modifyAllRecords": True}}, rowLevelSecurity=policies)
    denied(user.post("/data/note", {"size": 5}))
    note = add_row(user, "note", size=4)
    denied(delete(user, "note", note))
    denied(patch(user, "note", note, size=9))
    assert column(operator, "note", "size") == [4]
    ok(patch(user, "note", note, size=8))
    denied(patch(user, "note", note))
    ok(delete(user, "note", note))

    bound = holder(stack, {"note": CRUD}, rowLevelSecurity=[policy("all", "size == 1")])
    denied(bound.post("/data/note", {"size": 2}))
    denied(patch(bound, "note", add_row(bound, "note", size=1), size=2))


def test_using_stands_in_for_check_only_where_no_policy_has_one(stack, operator):
    define(stack, "note", {"name": "text"})
    policies = [policy("insert", check="name == 'ok'"), policy("all", "name != 'zzz'")]
    user = holder(stack, {"note": CRUD}, rowLevelSecurity=policies)
    denied(user.post("/data/note", {"name": "bad"}))
    denied(user.post("/data/note/createMany", [{"name": "ok"}, {"name": "bad"}]))
    note = add_row(user, "note", name="ok")
    ok(patch(user, "note", note, name="bad"))
    denied(patch(user, "note", note, name="zzz"))

    ok(save_set(operator, policy("all", check="name == 'fine'")))
    grant(operator, user, "rows")
    denied(patch(user, "note", note, name="worse"))
    ok(patch(user, "note", note, name="fine"))
    assert [add_row(user, "note", name=name)["name"] for name in ("ok", "fine")] == ["ok", "fine"]


def test_org_user_ids_are_the_members_as_of_each_call(walled, monkeypatch):
    north, organization = walled.north, walled.north.organization
    define(walled, "team", {"name": "text"})
    define(walled, "note", {"name": "text", "who": "text", "team": lookup("team")})
    define(walled, "line", {"name": "text", "note": master("note")}, sharingModel="controlled_by_parent")
    define(walled, "team", {"name": "text", "notes": summary("note", "count")})
    define(walled, "memo", {"name": "text"})
    rules = [policy("all", "who in current_user.org_user_ids")]
    user, late = holder(walled, {"*": CRUD}, organization, rowLevelSecurity=rules), new_user(walled, "late")
    team = add_row(north, "team")
    for name, who in ("north", north), ("south", walled.south), ("late", late):
        add_row(north, "line", name=name, note=add_row(north, "note", name=name, who=who.id, team=team["id"])["id"])

    def seen():
        return column(user, "note"), column(user, "line"), read(user, "team", team)["notes"]

    assert seen() == (["north"], ["north"], 1)
    denied(user.post("/data/note", {"who": late.id}))
    join(walled, late, organization)
    assert seen() == (["north", "late"], ["north", "late"], 2)
    add_row(user, "note", who=late.id)

    asked, member_ids = [], resolver.memberships.user_ids
    monkeypatch.setattr(resolver.memberships, "user_ids", lambda *given: asked.append(1) or member_ids(*given))
    column(user, "memo"), column(north, "note")
    assert asked == []
    column(user, "line", expand="note")
    assert asked == [1]
