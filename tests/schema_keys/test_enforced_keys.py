"""Each key that the tables call enforced changes the answer to some request."""

import itertools
import json
from dataclasses import dataclass, field
from unittest import mock

import pytest

from tenon_model.items.schema_keys.objects import EXTENSION, FIELD, OBJECT, RULE
from tenon_model.items.schema_keys.permissions import PERMISSION
from tenon_model.items.schema_keys.spec import Effect
from tests.support.events import history
from tests.support.files import attach, upload
from tests.support.items import P, Q, add_row, an_artifact, an_object, create_package, install, item, put, save
from tests.support.people import grant, new_user
from tests.support.records import CRUD, delete, patch
from tests.support.stack import ok, refused

X, SELF = "<value>", "<object>"
"""In a probe's documents: where each value goes, and the name of the object that is made for it."""
READ = {"allowRead": True}


@dataclass
class Probe:
    keys: str
    ask: object
    answers: list
    """Pairs of a value and the answer that it leads to."""
    body: dict = field(default_factory=dict)
    """Of an object with the text field `x`."""
    held: dict = field(default_factory=dict)
    """Of the member's permission set."""


@dataclass
class Trial:
    name: str
    member: object
    operator: object

    def create(self, **values):
        return self.member.post(f"/data/{self.name}", values)

    def own(self, **values):
        return add_row(self.member, self.name, **values)

    def others(self, **values):
        return add_row(self.operator, self.name, **values)

    def get(self, record):
        return self.member.get(f"/data/{self.name}/{record['id']}")


def creating(**values):
    return lambda t: t.create(**values).status_code


def old_history(t):
    record = t.own()
    with mock.patch("tenon_store.events.retention.RETENTION", -60_000):
        return len(history(t.member, t.name, record))


def holding_a_file(t):
    return t.create(x=upload(t.member)).status_code


def attaching(t):
    return attach(t.member, t.name, t.own()["id"], upload(t.member)).status_code


def commenting(t):
    return t.member.post("/data/sys_comment", {"thread_id": f"{t.name}:{t.own()['id']}", "body": "Hi"}).status_code


def activities(t):
    return ok(t.member.get("/data/sys_activity", object_name=t.name, record_id=t.own()["id"]))["total"]


def twice(**values):
    return lambda t: t.own(**values) and t.create(**values).status_code


def created(key, /, **values):
    return lambda t: t.own(**values).get(key)


def has(key):
    return lambda t: key in t.own()


def updating(first, then):
    return lambda t: patch(t.member, t.name, t.own(x=first), x=then).status_code


def on_own(t):
    """The statuses of a read, an update and a delete."""
    return _statuses(t, t.own())


def on_others(t):
    return _statuses(t, t.others(x="a"))


def _statuses(t, record):
    answers = t.get(record), patch(t.member, t.name, record, x="b"), delete(t.member, t.name, record)
    return [answer.status_code for answer in answers]


def shown(t):
    return ok(t.get(t.others(x="abcdef")))["record"].get("x")


def searching(t):
    t.own(x="needle", y="hay")
    return len(ok(t.member.get(f"/data/{t.name}", search="needle"))["records"])


def summed(t):
    parent = t.own()
    t.own(up=parent["id"], a=1, b=10)
    t.own(up=parent["id"], other=parent["id"], a=3, b=30)
    return ok(t.get(parent))["record"]["x"]


def deleting_parent(t):
    parent = t.own()
    child = t.own(x=parent["id"])
    return delete(t.member, t.name, parent).status_code, t.get(child).status_code


def failures(key):
    return lambda t: [each[key] for each in refused(t.create(x="a"), 400, "VALIDATION_FAILED")["fields"]]


def a_field(kind="text", **keys):
    return {"fields": {"x": {"type": kind, **keys}}}


def a_summary(**keys):
    operations = {"object": SELF, "function": "sum", "field": "a", "relationshipField": "up", **keys}
    links = {key: {"type": "lookup", "reference": SELF} for key in ("up", "other")}
    numbers = {key: {"type": "number"} for key in "ab"}
    return {"fields": {"x": {"type": "summary", "summaryOperations": operations}, **links, **numbers}}


def a_rule(kind, **keys):
    return {"validations": [{"type": kind, **keys}]}


def granting(**keys):
    return {"objects": {SELF: keys}}


def a_policy(**keys):
    return {"rowLevelSecurity": [{"name": "p", "object": SELF, "operation": "select", "using": "x == 'z'", **keys}]}


NEVER = {"type": "script", "condition": "true"}
PRIVATE = {"sharingModel": "private"}
APPEND_ONLY = {"managedBy": "append-only"}
TWO_TEXTS = {"x": {"type": "text"}, "y": {"type": "text"}}
FLAG = [(False, 201), (True, 400)]

FIELD_PROBES = [
    Probe("type", creating(x="a"), [("text", 201), ("number", 400)], a_field(X)),
    Probe("multiple", creating(x=["a"]), [(False, 400), (True, 201)], a_field("select", multiple=X)),
    Probe("defaultValue", created("x"), [(None, None), ("a", "a")], a_field(defaultValue=X)),
    Probe("expression", created("x"), [("1 + 1", 2), ("3", 3)], a_field("formula", expression=X)),
    Probe(
        "autonumberFormat", created("x"), [(None, "0001"), ("A{0}", "A1")], a_field("autonumber", autonumberFormat=X)
    ),
    Probe("accept", holding_a_file, [(["text/*"], 201), ([".png"], 400)], a_field("file", accept=X)),
    Probe("maxSize", holding_a_file, [(5, 201), (4, 400)], a_field("file", maxSize=X)),
    Probe("required", creating(), FLAG, a_field(required=X)),
    Probe("requiredWhen", creating(), [("false", 201), ("true", 400)], a_field(requiredWhen=X)),
    Probe("storage storage.notNull", creating(), FLAG, a_field(storage={"notNull": X})),
    Probe("unique", twice(x="a"), [(False, 201), ("organization", 409), ("global", 409)], a_field(unique=X)),
    Probe("minLength", creating(x="ab"), [(2, 201), (3, 400)], a_field(minLength=X)),
    Probe("maxLength", creating(x="ab"), [(2, 201), (1, 400)], a_field(maxLength=X)),
    Probe("min", creating(x=2), [(2, 201), (3, 400)], a_field("number", min=X)),
    Probe("max", creating(x=2), [(2, 201), (1, 400)], a_field("progress", max=X)),
    Probe("scale", creating(x=0.25), [(2, 201), (1, 400)], a_field("number", scale=X)),
    Probe("valueDomain", creating(x="DE"), [("iso_3166_alpha2", 201), ("iana_time_zone", 400)], a_field(valueDomain=X)),
    Probe(
        "options options.value", creating(x="a"), [("a", 201), ("b", 400)], a_field("select", options=[{"value": X}])
    ),
    Probe(
        "options.default",
        created("x"),
        [(False, None), (True, "a")],
        a_field("select", options=[{"value": "a", "default": X}]),
    ),
    Probe(
        "options.visibleWhen",
        creating(x="a"),
        [("true", 201), ("false", 400)],
        a_field("select", options=[{"value": "a", "visibleWhen": X}]),
    ),
    Probe("readonly", created("x", x="a"), [(False, "a"), (True, None)], a_field(readonly=X)),
    Probe(
        "readonlyWhen",
        lambda t: ok(patch(t.member, t.name, t.own(x="a"), x="b"))["record"]["x"],
        [("false", "b"), ("true", "a")],
        a_field(readonlyWhen=X),
    ),
    Probe("internal", shown, [(False, "abcdef"), (True, None)], a_field(internal=X)),
    Probe("requiredPermissions", shown, [([], "abcdef"), (["manage_users"], None)], a_field(requiredPermissions=X)),
    Probe(
        "maskingRule maskingRule.keepHead maskingRule.keepTail",
        shown,
        [(None, "abcdef"), ("name", None), ({"keepHead": 1, "keepTail": 1}, None)],
        a_field(maskingRule=X),
    ),
    Probe(
        "reference",
        lambda t: t.create(x=t.own()["id"]).status_code,
        [(SELF, 201), ("elsewhere", 400)],
        a_field("lookup", reference=X),
    ),
    Probe(
        "deleteBehavior",
        deleting_parent,
        [("set_null", (200, 200)), ("cascade", (200, 404)), ("restrict", (409, 200))],
        a_field("lookup", reference=SELF, deleteBehavior=X),
    ),
    Probe(
        "searchable",
        searching,
        [(False, 0), (True, 1)],
        {"fields": TWO_TEXTS | {"x": {"type": "code", "searchable": X}}},
    ),
    Probe(
        "summaryOperations summaryOperations.object summaryOperations.function",
        summed,
        [("count", 2), ("sum", 4), ("min", 1), ("max", 3), ("avg", 2)],
        a_summary(function=X),
    ),
    Probe("summaryOperations.field", summed, [("a", 4), ("b", 40)], a_summary(field=X)),
    Probe("summaryOperations.relationshipField", summed, [("up", 4), ("other", 3)], a_summary(relationshipField=X)),
    Probe("summaryOperations.filter", summed, [(None, 4), ({"b": 10}, 1)], a_summary(filter=X)),
]

RULE_PROBES = [
    Probe("type condition", creating(), [("false", 201), ("true", 400)], a_rule("script", condition=X)),
    Probe("active", creating(), FLAG, {"validations": [NEVER | {"active": X}]}),
    Probe("severity", creating(), [("warning", 201), ("error", 400)], {"validations": [NEVER | {"severity": X}]}),
    Probe(
        "events",
        on_own,
        [(["update"], [200, 400, 200]), (["delete"], [200, 200, 400])],
        {"validations": [NEVER | {"events": X}]},
    ),
    Probe(
        "priority message",
        failures("message"),
        [(1, ["b", "a"]), (200, ["a", "b"])],
        {"validations": [NEVER | {"message": "a"}, NEVER | {"message": "b", "priority": X}]},
    ),
    Probe("fields", failures("field"), [(None, ["_record"]), (["x"], ["x"])], {"validations": [NEVER | {"fields": X}]}),
    Probe("when then", creating(), [("false", 201), ("true", 400)], a_rule("conditional", when=X, then=NEVER)),
    Probe(
        "otherwise",
        creating(),
        [(None, 201), (NEVER, 400)],
        a_rule("conditional", when="false", then=NEVER, otherwise=X),
    ),
    Probe("field regex", creating(x="a"), [("a", 201), ("b", 400)], a_rule("format", field="x", regex=X)),
    Probe(
        "format",
        creating(x="a@example.com"),
        [("email", 201), ("url", 400), ("phone", 400), ("json", 400)],
        a_rule("format", field="x", format=X),
    ),
    Probe(
        "schema",
        creating(x="[]"),
        [("array", 201), ("object", 400)],
        a_rule("json_schema", field="x", schema={"type": X}),
    ),
    Probe(
        "transitions",
        updating("a", "b"),
        [("b", 200), ("c", 400)],
        a_rule("state_machine", field="x", transitions={"a": [X]}),
    ),
    Probe(
        "initialStates",
        creating(x="a"),
        [("a", 201), ("b", 400)],
        a_rule("state_machine", field="x", transitions={}, initialStates=[X]),
    ),
]

OBJECT_PROBES = [
    Probe("name fields fields.* validations", creating(), [([], 201), ([NEVER], 400)], {"validations": X}),
    Probe("datasource", creating(), [("default", 201), ("warehouse", 404)], {"datasource": X}),
    Probe("searchableFields", searching, [(["x"], 1), (["y"], 0)], {"fields": TWO_TEXTS, "searchableFields": X}),
    Probe("ownership", has("owner_id"), [("user", True), ("business_unit", False), ("none", False)], {"ownership": X}),
    Probe(
        "systemFields systemFields.audit",
        has("created_at"),
        [(True, True), (False, False)],
        {"systemFields": {"audit": X}},
    ),
    Probe(
        "systemFields.tenant", has("organization_id"), [(True, True), (False, False)], {"systemFields": {"tenant": X}}
    ),
    Probe(
        "tenancy tenancy.enabled", has("organization_id"), [(True, True), (False, False)], {"tenancy": {"enabled": X}}
    ),
    Probe(
        "sharingModel",
        on_others,
        [("private", [404, 404, 404]), ("public_read", [200, 403, 403]), ("public_read_write", [200, 200, 403])],
        {"sharingModel": X},
    ),
    Probe(
        "access access.default",
        creating(),
        [("public", 201), ("private", 403)],
        {"access": {"default": X}},
        {"objects": {"*": CRUD}},
    ),
    Probe(
        "requiredPermissions requiredPermissions.create",
        creating(),
        [([], 201), (["manage_users"], 403), ({"create": ["manage_users"]}, 403)],
        {"requiredPermissions": X},
    ),
    Probe(
        "requiredPermissions.read requiredPermissions.update requiredPermissions.delete",
        on_own,
        [
            ({"read": ["manage_users"]}, [403, 200, 200]),
            ({"update": ["manage_users"]}, [200, 403, 200]),
            ({"delete": ["manage_users"]}, [200, 200, 403]),
        ],
        {"requiredPermissions": X},
    ),
    Probe("managedBy", creating(), [("platform", 201), ("append-only", 403)], {"managedBy": X}),
    Probe(
        "userActions userActions.create userActions.create.enabled",
        creating(),
        [(False, 403), (True, 201), ({"enabled": False}, 403), ({"enabled": True}, 201)],
        APPEND_ONLY | {"userActions": {"create": X}},
    ),
    Probe(
        "userActions.edit userActions.edit.enabled userActions.delete userActions.delete.enabled",
        on_own,
        [(False, [200, 403, 403]), (True, [200, 200, 200])],
        APPEND_ONLY | {"userActions": {"create": True, "edit": {"enabled": X}, "delete": {"enabled": X}}},
    ),
    Probe("enable enable.apiEnabled", creating(), [(True, 201), (False, 404)], {"enable": {"apiEnabled": X}}),
    Probe(
        "enable.apiMethods",
        on_own,
        [("get", [200, 405, 405]), ("update", [405, 200, 405]), ("delete", [405, 405, 200])],
        {"enable": {"apiMethods": ["create", X]}},
    ),
    Probe(
        "enable.searchable",
        lambda t: t.own(x="needle") and ok(t.member.get("/search", q="needle", objects=t.name))["totalHits"],
        [(True, 1), (False, 0)],
        {"enable": {"searchable": X}},
    ),
    Probe("enable.files", attaching, [(True, 201), (False, 403)], {"enable": {"files": X}}),
    Probe("enable.feeds", commenting, [(True, 201), (False, 403)], {"enable": {"feeds": X}}),
    Probe("enable.activities", activities, [(True, 1), (False, 0)], {"enable": {"activities": X}}),
    Probe("enable.trackHistory", old_history, [(True, 1), (False, 0)], {"enable": {"trackHistory": X}}),
    Probe("external external.writable", creating(), [(True, 201), (False, 403)], {"external": {"writable": X}}),
    Probe(
        "indexes indexes.fields indexes.unique",
        twice(x="a"),
        [(False, 201), ("organization", 409), ("global", 409)],
        {"indexes": [{"fields": ["x"], "unique": X}]},
    ),
]

ON = "objects.*."
PERMISSION_PROBES = [
    Probe(
        f"name objects objects.* {ON}allowCreate", creating(), [(False, 403), (True, 201)], held=granting(allowCreate=X)
    ),
    Probe(
        f"{ON}allowRead {ON}allowEdit {ON}allowDelete",
        on_own,
        [
            (CRUD | {key: False}, statuses)
            for key, statuses in zip(
                ("allowRead", "allowEdit", "allowDelete"),
                ([403, 200, 200], [200, 403, 200], [200, 200, 403]),
                strict=True,
            )
        ],
        held={"objects": {SELF: X}},
    ),
    Probe(
        f"{ON}allowExport",
        lambda t: t.member.get(f"/data/{t.name}/export").status_code,
        [(False, 403), (True, 200)],
        held=granting(**READ, allowExport=X),
    ),
    Probe(
        f"{ON}allowTransfer",
        lambda t: t.create(owner_id=t.others()["owner_id"]).status_code,
        [(False, 403), (True, 201)],
        held=granting(**CRUD, allowTransfer=X),
    ),
    Probe(
        f"{ON}viewAllRecords {ON}modifyAllRecords {ON}readScope {ON}writeScope",
        on_others,
        [
            (CRUD, [404, 404, 404]),
            (CRUD | {"viewAllRecords": True}, [200, 403, 403]),
            (CRUD | {"modifyAllRecords": True}, [200, 200, 200]),
            (CRUD | {"readScope": "org"}, [200, 403, 403]),
            (CRUD | {"readScope": "org", "writeScope": "org"}, [200, 200, 200]),
        ],
        PRIVATE,
        {"objects": {SELF: X}},
    ),
    Probe(
        "systemPermissions",
        creating(),
        [([], 403), (["manage_sharing"], 201)],
        {"requiredPermissions": ["manage_sharing"]},
        {"systemPermissions": X},
    ),
    Probe(
        "fields fields.* fields.*.readable",
        shown,
        [(True, "abcdef"), (False, None)],
        held={"fields": {f"{SELF}.x": {"readable": X}}},
    ),
    Probe(
        "fields.*.editable",
        creating(x="a"),
        [(True, 201), (False, 403)],
        held={"fields": {f"{SELF}.x": {"editable": X}}},
    ),
    Probe(
        "rowLevelSecurity rowLevelSecurity.using rowLevelSecurity.object rowLevelSecurity.operation "
        "rowLevelSecurity.positions rowLevelSecurity.enabled",
        lambda t: on_others(t)[:2],
        [
            (a_policy(**keys)["rowLevelSecurity"], statuses)
            for keys, statuses in (
                ({}, [404, 404]),
                ({"using": "x != 'z'"}, [200, 200]),
                ({"object": "elsewhere"}, [200, 200]),
                ({"operation": "update"}, [200, 403]),
                ({"positions": ["org_owner"]}, [200, 200]),
                ({"enabled": False}, [200, 200]),
            )
        ],
        held={"rowLevelSecurity": X},
    ),
    Probe(
        "rowLevelSecurity.check",
        creating(x="a"),
        [("x == 'a'", 201), ("x == 'b'", 403)],
        held=a_policy(operation="insert", using=None, check=X),
    ),
]

PROBES = {"field": FIELD_PROBES, "rule": RULE_PROBES, "object": OBJECT_PROBES, "permission": PERMISSION_PROBES}
PROTECTION = {"protection", "protection.lock"}
TESTED_BELOW = {
    "field": {"picklist", "renamedFrom", "options.renamedFrom"},
    "rule": set(),
    "object": {"actions", "renamedFrom", *PROTECTION},
    "permission": {"isDefault", *PROTECTION},
}


def enforced(keys, prefix=""):
    for name, spec in keys.items():
        if spec.effect is Effect.ENFORCED:
            yield prefix + name
            if spec.keys is not FIELD and spec.keys is not RULE:
                yield from enforced(spec.keys, f"{prefix}{name}.")


@pytest.mark.parametrize(
    ("part", "keys"), [("field", FIELD), ("rule", RULE), ("object", OBJECT), ("permission", PERMISSION)], ids=PROBES
)
def test_every_enforced_key_has_a_request_that_shows_it(part, keys):
    assert set(enforced(keys)) == {key for probe in PROBES[part] for key in probe.keys.split()} | TESTED_BELOW[part]


@pytest.mark.parametrize("part", PROBES)
def test_each_value_of_a_key_leads_to_its_own_answer(stack, operator, part):
    member, numbers = new_user(stack, "member"), itertools.count()
    save(operator, "object", an_object("elsewhere", x="text"))
    save(operator, "permission", {"name": "held", "objects": {"*": CRUD}})
    ok(grant(operator, member, "held"), 201)

    def answer(probe, value):
        name = f"trial{next(numbers)}"

        def filled(document):
            return json.loads(json.dumps(document).replace(json.dumps(X), json.dumps(value)).replace(SELF, name))

        save(operator, "object", filled({"name": name, "sharingModel": "public_read_write", **a_field(), **probe.body}))
        if probe.held or part == "object":
            save(operator, "permission", filled({"name": "held", "objects": {SELF: CRUD}, **probe.held}))
        return probe.ask(Trial(name, member, operator))

    answers = {probe.keys: [(value, answer(probe, value)) for value, _ in probe.answers] for probe in PROBES[part]}
    assert answers == {probe.keys: probe.answers for probe in PROBES[part]}


def test_a_picklist_limits_values_and_a_rename_keeps_them(operator):
    sizes = {"name": "sizes", "options": [{"value": "small"}]}
    install(
        operator,
        an_artifact(P, picklists=[sizes], objects=[an_object("cup", x={"type": "select", "picklist": "sizes"})]),
    )
    assert operator.post("/data/cup", {"x": "huge"}).status_code == 400
    cup = add_row(operator, "cup", x="small")
    renamed = an_object("cup", size={"type": "select", "picklist": "sizes", "renamedFrom": "x"})
    install(operator, an_artifact(P, "2.0.0", picklists=[sizes], objects=[renamed]))
    assert ok(operator.get(f"/data/cup/{cup['id']}"))["record"]["size"] == "small"


def test_an_objects_own_action_runs(operator):
    pour = {"name": "pour", "label": "Pour", "type": "script", "body": {"language": "js", "source": "return 7"}}
    for actions, status in (([], 404), ([pour], 200)):
        save(operator, "object", an_object("cup") | {"actions": actions})
        assert operator.post("/actions/cup/pour", {}).status_code == status


def test_a_default_set_is_held_without_a_grant(stack, operator):
    member = new_user(stack, "member")
    save(operator, "object", an_object("cup"))
    for default, status in ((False, 403), (True, 200)):
        save(operator, "permission", {"name": "all", "objects": {"cup": READ}, "isDefault": default})
        assert member.get("/data/cup").status_code == status


def test_an_installed_item_with_a_lock_can_be_neither_changed_nor_deleted(operator):
    lock = {"protection": {"lock": "full"}}
    items = {"object": an_object("cup") | lock, "permission": {"name": "cup"} | lock}
    install(operator, an_artifact(P, objects=[items["object"]], permissions=[items["permission"]]))
    for kind, body in items.items():
        answers = put(operator, kind, body | {"label": "Mug"}), operator.delete(f"/meta/{kind}/cup")
        assert [answer.status_code for answer in answers] == [403, 403]


def test_an_extensions_keys_bind_the_extended_object(operator):
    assert set(enforced(EXTENSION)) - set(enforced(OBJECT)) == {"extend", "priority"}
    create_package(operator, P)
    save(operator, "object", an_object("cup"), P)
    for package in (Q, "com.example.r"):
        create_package(operator, package, [P])
    rule = {"type": "script", "condition": "record.x == 'bad'"}
    keys = a_field(required=True) | {"validations": [rule], "indexes": [{"fields": ["x"], "unique": True}]}
    save(operator, "object_extension", {"extend": "cup", "label": "Second", **keys}, Q)
    statuses = [operator.post("/data/cup", {"x": x}).status_code for x in (None, "bad", "good", "good")]
    assert statuses == [400, 400, 201, 409]
    for priority, label in ((100, "Second"), (300, "Third")):
        save(operator, "object_extension", {"extend": "cup", "label": "Third", "priority": priority}, "com.example.r")
        assert item(operator, "object", "cup")["label"] == label
