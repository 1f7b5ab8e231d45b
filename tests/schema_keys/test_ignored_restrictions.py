"""A restriction that Tenon would ignore refuses its item, and any other idle key is named in the plan."""

import pytest

from tenon_model.items.schema_keys.review import review
from tests.support.items import P, add_row, an_artifact, an_object, install, problems, put, rows, save
from tests.support.people import grant, new_user
from tests.support.records import CRUD, holder, patch
from tests.support.released import earlier_rules, store_row
from tests.support.stack import ok, refused

POLICY = {"name": "p", "object": "note", "operation": "all"}


def with_field(kind="text", **keys):
    return {"fields": {"x": {"type": kind, **keys}}}


REFUSED = [
    *(
        ("object", with_field(**{key: True}), f"fields.x.{key}")
        for key in (
            "readOnly", "read_only", "isRequired", "requried", "uniqe", "intenral", "immutable", "encrypted", "mxa",
            "requiredPermission", "conditionalRequired", "regex", "pattern", "validations", "readable",
        )
    ),
    ("object", with_field(accept=["image/*"]), "fields.x.accept"),
    ("object", with_field("file", maxSize="10 MB"), "fields.x.maxSize"),
    ("object", with_field(min=0), "fields.x.min"),
    ("object", with_field("number", maxLength=3), "fields.x.maxLength"),
    ("object", with_field(options=[{"value": "a"}]), "fields.x.options"),
    ("object", with_field("select", options=[{"value": "a", "visbleWhen": "false"}]), "fields.x.options[0].visbleWhen"),
    ("object", {"fields": {"owner_id": {"type": "user", "unique": True}}}, "fields.owner_id.unique"),
    ("object", {"fields": {"id": {"type": "text", "maskingRule": "name"}}}, "fields.id.maskingRule"),
    ("object", {"validation": [{"type": "script", "condition": "true"}]}, "validation"),
    ("object", {"validations": [{"type": "script", "condition": "false", "regex": "a"}]}, "validations[0].regex"),
    ("object", {"indexes": [{"fields": ["name"], "uniqeu": True}]}, "indexes[0].uniqeu"),
    ("object", {"enable": False}, "enable"),
    ("object", {"enable": {"apiEnabled": "false"}}, "enable.apiEnabled"),
    ("object", {"enable": {"apiEnable": False}}, "enable.apiEnable"),
    ("object", {"apiMethods": []}, "apiMethods"),
    ("object", {"readonly": True}, "readonly"),
    ("object", {"managedBy": "append_only"}, "managedBy"),
    ("object", {"userActions": {"update": False}}, "userActions.update"),
    ("object", {"requiredPermissions": {"write": ["a"]}}, "requiredPermissions.write"),
    ("object", {"access": {"visibility": "private"}}, "access.visibility"),
    ("object", {"tenancy": {"tenantField": "name"}}, "tenancy.tenantField"),
    ("object", {"tenancy": {"enabled": True}, "systemFields": False}, "tenancy.enabled"),
    ("object_extension", {"sharingModel": "private"}, "sharingModel"),
    ("object_extension", {"enable": {"apiEnabled": False}}, "enable"),
    ("object_extension", with_field(readOnly=True), "fields.x.readOnly"),
    ("permission", {"rowLevelSecuirty": [POLICY]}, "rowLevelSecuirty"),
    ("permission", {"active": False}, "active"),
    ("permission", {"rls": [POLICY]}, "rls"),
    ("permission", {"feilds": {"note.name": {"readable": False}}}, "feilds"),
    ("permission", {"fields": {"note.name": {"hidden": True}}}, "fields.note.name.hidden"),
    ("permission", {"objects": {"note": {"allowRead": True, "where": "false"}}}, "objects.note.where"),
    ("permission", {"rowLevelSecurity": [POLICY | {"using": "true", "chek": "false"}]}, "rowLevelSecurity[0].chek"),
]  # fmt: skip


def test_a_restriction_that_would_be_ignored_refuses_a_save_and_an_install(operator):
    install(operator, an_artifact(P, objects=[an_object("note")]))
    starts = {"object": an_object("cup"), "object_extension": {"extend": "note"}, "permission": {"name": "set"}}
    lists = {"object": "objects", "object_extension": "objectExtensions", "permission": "permissions"}
    for kind, keys, path in REFUSED:
        body = starts[kind] | keys
        artifact = an_artifact("com.example.q", needs=[P], **{lists[kind]: [body]})
        answers = [operator.post("/marketplace/install-local", {"manifest": artifact})]
        answers += [] if kind == "object_extension" else [put(operator, kind, body)]
        for answer in answers:
            [issue] = refused(answer, 422, "INVALID_METADATA")["issues"]
            assert (issue["path"].endswith(path), issue["code"]) == (True, "unenforceable"), issue


def test_a_picklists_options_are_held_to_the_same(operator):
    artifact = an_artifact(P, picklists=[{"name": "sizes", "options": [{"value": "a", "visibleWehn": "false"}]}])
    error = refused(operator.post("/marketplace/install-local", {"manifest": artifact}), 422, "INVALID_METADATA")
    assert [issue["code"] for issue in error["issues"]] == ["unenforceable"]


def test_a_draft_with_such_a_restriction_cannot_be_published(operator):
    save(operator, "object", an_object("cup", x={"type": "text", "readOnly": True}), mode="draft")
    refused(operator.post("/meta/object/cup/publish"), 422, "INVALID_METADATA")


def test_an_authors_own_key_that_resembles_a_restriction_is_not_refused():
    own = dict.fromkeys(("internalId", "requiredByLaw", "maxItemsShown", "external", "tax", "role", "lable"), True)
    assert [remark.refuses for remark in review("object", with_field(**own))] == [False] * len(own)


def test_the_plan_names_each_key_that_does_nothing_and_no_other(operator):
    fields = {
        "x": {"type": "number", "step": 5, "trackHistory": False, "placeholder": "0"},
        "y": {"type": "formula", "expression": "1", "required": True},
    }
    idle = {"lifecycle": {"class": "event"}, "zebra": 1, "userActions": {"delete": False}}
    body = an_object("cup", **fields) | idle | {"icon": "cup", "enable": {"files": True, "clone": True}}
    named = [each["reason"].split("'")[1] for each in save(operator, "object", body)["plan"]["notRun"]]
    assert sorted(named) == [
        "fields.x.step",
        "fields.y.required",
        "lifecycle",
        "userActions.delete",
        "zebra",
    ]


def test_a_declared_system_field_keeps_its_restrictions(stack, operator):
    owner = {"type": "lookup", "reference": "sys_user", "required": True}
    save(operator, "object", an_object("note", created_by={"type": "user", "maskingRule": "name"}, owner_id=owner))
    note = add_row(holder(stack, {"note": CRUD}), "note")
    assert ("created_by" in note, "updated_by" in note) == (False, True)
    refused(patch(operator, "note", note, owner_id=None), 400, "VALIDATION_FAILED")


def test_a_stored_object_closes_what_its_restriction_guards_until_it_is_mended(stack, operator):
    stored = {
        "shut": ({"enable": {"apiEnabeld": False}}, [403, 403]),
        "unwalled": ({"tenancy": {"enabled": True}, "systemFields": {"tenant": False}}, [403, 403]),
        "frozen": ({"managedBy": "system"}, [200, 403]),
        "harmless": ({"enable": {"apiEnabeld": True}}, [200, 201]),
        "values": (with_field(requried=True), [200, 201]),
    }
    fields = {"pin": {"type": "text", "intenral": True}, "code": {"type": "text", "readOnly": True}}
    with earlier_rules(stack):
        for name, (keys, _) in stored.items():
            save(operator, "object", an_object(name) | keys)
        save(operator, "object", an_object("card", **fields))
    for name, (_, statuses) in stored.items():
        answers = operator.get(f"/data/{name}"), operator.post(f"/data/{name}", {})
        assert [answer.status_code for answer in answers] == statuses, name
    card = store_row(stack, "card", pin="1234", code="A")
    assert [(row.get("pin"), row["code"]) for row in rows(operator, "card")] == [(None, "A")]
    refused(patch(operator, "card", card, code="B"), 403, "PERMISSION_DENIED")
    listed = "\n".join(problems(stack))
    assert [name for name in (*stored, "card") if name not in listed] == []

    for name in (*stored, "card"):
        if name != "unwalled":
            save(operator, "object", an_object(name, pin="text", code="text", x="text"))
    assert [row["pin"] for row in rows(operator, "card")] == ["1234"]
    assert rows(operator, "shut") == []
    assert len(problems(stack)) == 1


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({"rowLevelSecuirty": [POLICY | {"using": "name == 'other'"}]}, []),
        ({"rowLevelSecurity": [POLICY | {"usnig": "name == 'other'"}]}, []),
        ({"feilds": {"note.name": {"readable": False}}}, [None]),
        ({"fields": {"note.name": {"readble": False}}}, [None]),
    ],
)
def test_a_stored_set_denies_what_its_restriction_guards_even_where_another_set_grants(stack, operator, keys, seen):
    save(operator, "object", an_object("note"))
    add_row(operator, "note", name="secret")
    with earlier_rules(stack):
        save(operator, "permission", {"name": "typo", "objects": {"note": CRUD}, **keys})
    member = new_user(stack, "member")
    for name in ("typo", "viewer_readonly"):
        ok(grant(operator, member, name), 201)
    assert [row.get("name") for row in rows(member, "note")] == seen
    assert "typo" in "".join(problems(stack))
