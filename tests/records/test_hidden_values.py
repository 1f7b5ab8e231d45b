"""No answer shows the value of an internal or unreadable field, or one that is made from it."""

import pytest

from tests.support.items import add_row, lookup
from tests.support.records import CRUD, column, create_many, define, holder, patch, query, read, save_object, summary
from tests.support.stack import ok, refused

SECRET = "s3cret"
UNREADABLE = {"readable": False}
WRITE_ONLY = {"readable": False, "editable": True}


def denied(answer):
    return refused(answer, 403, "PERMISSION_DENIED")


def exposed(answer):
    issues = refused(answer, 409, "DESTRUCTIVE_CHANGE")["issues"]
    return [issue["field"] for issue in issues if issue["code"] == "exposed_values"]


def formula(source):
    return {"type": "formula", "expression": source}


def defaulted(source, **keys):
    return {"type": "text", "defaultValue": {"dialect": "cel", "source": source}, **keys}


def rule(name, condition):
    return {"type": "script", "name": name, "condition": condition, "message": "Refused"}


def define_keys(stack, **token):
    """`token`, and a field for each way of making a value from it."""
    define(stack, "team", {"name": "text"})
    fields = {
        "name": "text",
        "token": {"type": "text", "unique": True, **token},
        "team": lookup("team"),
        "twin": lookup("key"),
        "loud": formula("record.token + '!'"),
        "louder": formula("record.loud + '!'"),
        "whole": formula("record['tok' + 'en']"),
        "code": {"type": "autonumber", "autonumberFormat": "{token}-{00}"},
        "of_code": formula("record.code"),
        "copy": defaulted("record.louder"),
        "of_copy": {"type": "autonumber", "autonumberFormat": "{copy}-{00}"},
        "plain": formula("record.name + '!'"),
    }
    define(stack, "key", fields, nameField="code")
    totals = {f"last_{name}": summary("key", "max", name) for name in ("token", "code", "copy")}
    totals["guessed"] = summary("key", "count", filter={"code": {"$startsWith": SECRET[:2]}})
    define(stack, "team", {"name": "text", "keys": summary("key", "count"), **totals})


def assert_shows_nothing(reader, key, team):
    path = f"/data/key/{key['id']}"
    answers = [
        ok(reader.get(path)),
        ok(reader.get(path, select="token,loud,code,copy,of_copy")),
        ok(reader.get("/data/key")),
        ok(reader.get("/data/team")),
        ok(patch(reader, "key", key, twin=key["id"])),
        ok(reader.get(path, expand="twin.twin,team")),
        ok(reader.post("/data/key/updateMany", {"records": [{"id": key["id"], "data": {}}]})),
        ok(reader.post("/batch", {"operations": [{"object": "key", "action": "update", "id": key["id"], "data": {}}]})),
        refused(reader.patch(path, {}, headers={"If-Match": "2001-01-01T00:00:00Z"}), 409, "CONCURRENT_UPDATE"),
    ]
    assert [answer for answer in answers if SECRET in str(answer)] == []
    record = answers[0]["record"]
    assert (record["plain"], record["loud"]) == ("a!", None)
    assert record.keys().isdisjoint(("token", "code", "copy", "of_copy"))
    assert read(reader, "team", team, select="keys,guessed") == {"keys": 1, "guessed": None}
    assert column(reader, "key", search=SECRET) == []
    for name in "token", "code", "copy", "of_copy":
        for body in [
            *({"where": {name: {"$gt": "s"}}}, {"orderBy": name}, {"groupBy": [name]}),
            *({"search": "s", "searchFields": [name]}, {"aggregations": [{"function": "max", "field": name}]}),
        ]:
            denied(query(reader, "key", **body))


def test_an_internal_field_is_written_and_is_in_no_answer_for_anyone(stack, operator):
    define_keys(stack, internal=True)
    team = add_row(operator, "team")
    [key] = create_many(operator, "key", [{"name": "a", "token": SECRET, "team": team["id"]}])
    assert SECRET not in str(key)
    opened = {f"key.{name}": {"readable": True} for name in ("token", "loud", "code", "copy")}
    for reader in operator, holder(stack, {"*": CRUD}, fields=opened):
        assert_shows_nothing(reader, key, team)
    assert SECRET not in str(refused(operator.post("/data/key", {"token": SECRET}), 409, "UNIQUE_VIOLATION"))

    assert "token" not in ok(patch(operator, "key", key, token="other"))["record"]
    policies = [{"name": "p", "object": "key", "operation": "select", "using": "token == 'other'"}]
    assert column(holder(stack, {"key": CRUD}, rowLevelSecurity=policies), "key") == ["a"]


def test_a_members_read_of_a_seed_lacks_an_internal_value(stack, operator):
    define(stack, "key", {"name": "text", "token": {"type": "text", "internal": True}})
    ok(operator.put("/meta/seed/keys", {"name": "keys", "object": "key", "records": [{"name": "a", "token": SECRET}]}))
    member = holder(stack, {"key": CRUD})
    assert column(member, "key") == ["a"]
    for path in "/meta/seed/keys", "/meta/seed/keys/layers", "/meta/seed":
        assert SECRET not in member.get(path).text


@pytest.mark.parametrize(
    ("token", "fields"),
    [({}, {"key.token": UNREADABLE}), ({"requiredPermissions": ["manage_users"]}, {})],
)
def test_what_is_made_from_an_unreadable_field_is_unreadable(stack, operator, token, fields):
    define_keys(stack, **token)
    team = add_row(operator, "team")
    key = add_row(operator, "key", name="a", token=SECRET, team=team["id"])
    assert (key["whole"], key["of_code"], key["of_copy"]) == (SECRET, f"{SECRET}-01", f"{SECRET}!!-01")
    assert_shows_nothing(holder(stack, {"*": CRUD}, fields=fields), key, team)

    told = holder(stack, {"*": CRUD}, fields=fields | {"key.code": {"readable": True}})
    assert read(told, "key", key, select="code,of_code,copy") == {"code": key["code"], "of_code": key["code"]}


@pytest.mark.parametrize(("token", "fields"), [({"internal": True}, {}), ({}, {"key.token": UNREADABLE})])
def test_kept_values_stop_being_hidden_with_their_source_only_with_force(stack, token, fields):
    plain = {"token": {"type": "text", **token}, "loud": "text", "copy": "text", "shut": {"type": "text"}}
    define(stack, "key", {"token": plain["token"], **dict.fromkeys(("loud", "shut"), formula("record.token"))})
    holder(stack, {}, fields=fields)
    made = {"loud": formula("record.token"), "shut": formula("record.token"), "copy": defaulted("record.loud")}
    assert not define(stack, "key", plain | made).get("advisories")
    kept = plain | {"shut": {"type": "text", "internal": True}}
    assert exposed(save_object(stack, "key", kept)) == ["loud", "copy"]
    saved = ok(save_object(stack, "key", kept, {"force": True}))
    assert [each["path"] for each in saved["advisories"] if each["code"] == "exposed_values"] == [
        "fields.loud",
        "fields.copy",
    ]


@pytest.mark.parametrize("kind", ["secret", "password"])
def test_expressions_see_only_the_mask_of_a_secret(stack, operator, kind):
    fields = {"token": kind, "loud": formula("record.token + '!'"), "copy": defaulted("record.loud")}
    define(stack, "key", fields | {"guess": formula(f"record.token == '{SECRET}'")})
    key = add_row(operator, "key", token=SECRET)
    assert (key["loud"], key["copy"], key["guess"]) == (key["token"] + "!", key["token"] + "!", False)
    assert SECRET not in str(key)


def test_a_rule_that_fails_on_an_unreadable_value_says_nothing_of_it(stack, operator):
    fields = {"name": "text", "token": "text", "loud": formula("record.token")}
    define(stack, "key", fields)
    keys = [add_row(operator, "key", token=token) for token in (SECRET, None)]
    rules = [rule("a", "{'a': true}[record.token]"), rule("b", "{'a': true}[previous.loud]")]
    define(stack, "key", fields, validations=rules)
    assert len({patch(operator, "key", key, name="x").text for key in keys}) == 2
    for writer in (
        holder(stack, {"key": CRUD}, fields={"key.token": UNREADABLE}),
        holder(stack, {"key": {"allowEdit": True}}),
    ):
        first, second = (refused(patch(writer, "key", key, name="x"), 400, "VALIDATION_FAILED") for key in keys)
        assert first == second
        assert len(first["fields"]) == 2


def test_an_update_may_repeat_an_uneditable_value_that_the_caller_reads(stack, operator):
    fields = {"pay": "number", "at": "datetime", "tags": "tags", "data": "json", "memo": "text", "pin": "password"}
    define(stack, "note", {"name": "text"} | fields)
    values = {"pay": 5, "at": "2026-04-08T10:00:00Z", "tags": ["a"], "data": {"a": [1]}, "pin": SECRET}
    note = add_row(operator, "note", **values)
    user = holder(stack, {"note": CRUD}, fields={f"note.{name}": {"editable": False} for name in fields})

    assert ok(patch(user, "note", note, **read(user, "note", note) | {"name": "x"}))["record"]["name"] == "x"
    ok(patch(user, "note", note, pay=5.0, at="2026-04-08T12:00:00+02:00", memo=None))
    upsert = {"operation": "upsert", "records": [{"id": note["id"], "data": {"pay": 5}}]}
    assert ok(user.post("/data/note/batch", upsert))["succeeded"] == 1
    for name, value in [("pay", 6), ("pay", None), ("pay", "x"), ("memo", "x"), ("tags", []), ("pin", SECRET)]:
        assert denied(patch(user, "note", note, **{name: value}))["field"] == name
    assert read(operator, "note", note, select=",".join(fields)) == {name: note[name] for name in fields}


def test_an_update_does_not_tell_a_right_guess_from_a_wrong_one(stack, operator):
    define(stack, "team", {"name": "text"}, sharingModel="private")
    options = [{"value": value, "label": value, "visibleWhen": "record.name == 'open'"} for value in ("aa", "bb")]
    fields = {"name": "text", "pay": "number", "team": lookup("team"), "grade": {"type": "select", "options": options}}
    define(stack, "note", fields)
    team, other = (add_row(operator, "team")["id"] for _ in range(2))
    note = add_row(operator, "note", name="open", pay=5, team=team, grade="aa")
    ok(patch(operator, "note", note, name="shut"))
    written = {f"note.{name}": WRITE_ONLY for name in ("team", "owner_id", "grade")}
    hidden = holder(stack, {"*": CRUD}, fields=written | {"note.pay": UNREADABLE})
    blind = holder(stack, {"note": {"allowEdit": True}}, fields={"note.pay": {"editable": False}})

    guesses = {"pay": (5, 6), "team": (team, other), "owner_id": (note["owner_id"], blind.id), "grade": ("aa", "bb")}
    for writer in hidden, blind:
        for name, values in guesses.items():
            right, wrong = (patch(writer, "note", note, **{name: value}).status_code for value in values)
            assert right == wrong >= 400, name


def test_a_summary_that_filters_on_a_restricted_field_is_stored_only_with_force(stack):
    define(stack, "team", {"name": "text"})
    define(stack, "key", {"token": {"type": "text", "internal": True}, "team": lookup("team")})
    define(stack, "team", {"name": "text", "known": summary("key", "count", filter={"token": SECRET})})
    assert exposed(save_object(stack, "team", {"name": "text", "known": "number"})) == ["known"]


def test_lifting_a_restriction_needs_no_force_but_removing_its_field_does(stack):
    copy = {"copy": defaulted("record.token")}
    define(stack, "key", {"token": {"type": "text", "internal": True}} | copy)
    add_row(stack.operator, "key", token=SECRET)
    issues = refused(save_object(stack, "key", {"copy": "text"}), 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert [(each["field"], each["code"]) for each in issues] == [
        ("token", "field_removed"),
        ("copy", "exposed_values"),
    ]
    assert not define(stack, "key", {"token": "text"} | copy).get("advisories")
