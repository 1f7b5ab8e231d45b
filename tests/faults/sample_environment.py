"""An environment that holds one of everything, and requests that make sense in it."""

from tenon_model import jsontext
from tenon_model.items.types import ALL_TYPES
from tenon_model.objects.field_types import FIELD_TYPES
from tests.support import artifacts
from tests.support.items import P, Q, a_flow, a_view, add_row, an_object, create_package, install, lookup, save
from tests.support.people import ORGANIZATION, grant, join, new_key, new_organization, new_user
from tests.support.stack import PASSWORD, example, ok

OPTIONS = {"options": [{"label": "A", "value": "a", "default": True}, {"label": "B", "value": "b"}]}
SETTINGS = {
    **dict.fromkeys(("select", "radio", "multiselect", "checkboxes"), OPTIONS),
    "text": {"minLength": 1, "maxLength": 3000, "unique": True, "renamedFrom": ["former"]},
    "number": {"min": -5, "scale": 2, "defaultValue": 1},
    "date": {"defaultValue": {"dialect": "cel", "source": "daysFromNow(3)"}, "requiredWhen": "record.number > 100"},
    "autonumber": {"autonumberFormat": "G-{YYYY}-{select}-{0000}"},
    "formula": {"expression": "record.number * 1.5 + size(record.name)", "scale": 2},
    "summary": {
        "summaryOperations": {"object": "gadget", "field": "number", "function": "sum", "relationshipField": "tree"}
    },
    "lookup": {"reference": "maker", "multiple": True},
    "master_detail": {"reference": "maker"},
}
GADGET = an_object("gadget", **{name: {"type": name, **SETTINGS.get(name, {})} for name in FIELD_TYPES}) | {
    "indexes": [{"fields": ["name", "number"], "unique": False}],
    "validations": [
        {"name": "small", "type": "script", "condition": "record.number == 13", "message": "No."},
        {"name": "shape", "type": "format", "field": "code", "regex": "^[^!]*$", "message": "No."},
        {"name": "fits", "type": "json_schema", "field": "json", "schema": {"maxProperties": 9}, "message": "No."},
        {"name": "moves", "type": "state_machine", "field": "select", "transitions": {"a": ["b"]}, "message": "No."},
    ],
}
VALUES = {
    "name": "One",
    "code": "x",
    "email": "a@example.com",
    "url": "https://example.com",
    "phone": "+1 555 0100",
    "number": 2.5,
    "currency": 10,
    "boolean": True,
    "secret": "s",
    "password": "p",
    "file": "f",
    "date": "2026-04-08",
    "datetime": "2026-04-08T10:00:00Z",
    "time": "09:30",
    "select": "a",
    "tags": ["a"],
    "json": {"a": [1]},
    "composite": {"a": 1},
    "record": {"a": {}},
    "repeater": [{}],
    "vector": [1.5],
    "location": {"lat": 1, "lng": 2},
    "address": {"city": "Oslo"},
    "multiselect": ["a", "b"],
}
PERMISSION = {
    "name": "clerk",
    "objects": {"gadget": {"allowRead": True}},
    "fields": {"gadget.code": {"readable": False}},
    "systemPermissions": ["setup.access"],
    "rowLevelSecurity": [
        {"name": "own", "object": "gadget", "operation": "select", "using": "email == current_user.email"}
    ],
}
ITEMS = [
    ("object", an_object("maker", size="number", code="text", parent=lookup("maker"))),
    ("object", GADGET),
    ("object_extension", {"extend": "library_book", "fields": {"shelf": {"type": "text"}}, "priority": 5}),
    ("view", a_view("gadget.all", "name", "number")),
    ("flow", a_flow("tidy", {"id": "find", "type": "get_record", "config": {"objectName": "gadget"}})),
    ("permission", PERMISSION),
    ("position", {"name": "desk", "permissionSets": ["clerk"]}),
    ("datasource", {"name": "crm", "driver": "postgres", "config": {"host": "db.invalid", "password": "s"}}),
    ("seed", {"name": "makers", "object": "maker", "externalId": "name", "records": [{"name": "Seeded", "size": 1}]}),
    ("translation", {"name": "texts", "en": {"objects": {"gadget": {"fields": {"name": {"label": "Name"}}}}}}),
    ("action", {"name": "run", "label": "Run", "objectName": "gadget", "type": "flow", "target": "tidy"}),
    ("page", {"name": "home", "regions": [{"components": [{"type": "t", "dataSource": {"object": "gadget"}}]}]}),
]
OPERATORS = "$eq $ne $gt $lte $in $nin $between $null $exists $contains $icontains $startsWith $endsWith $like".split()  # noqa: SIM905
LIBRARY, SHOP = "com.example.library", artifacts.package_id("shop")


def shop(version):
    order = an_object("shop_order", size="number", kind={"type": "select", "picklist": "shop_kinds"})
    return artifacts.artifact(
        "shop",
        version,
        {"library": "^1.0.0"},
        objects=[order],
        picklists=[{"name": "shop_kinds", **OPTIONS}],
        viewItems=[a_view("shop_order.all", "name", "size")],
        data=[artifacts.seed("shop_order", {"name": version, "size": {"dialect": "cel", "source": "1 + 1"}})],
    )


class SampleEnvironment:
    def __init__(self, stack):
        operator, user = stack.operator, new_user(stack, "member")
        organization = new_organization(operator, "first")
        join(stack, user, organization)
        for each in (example("library"), shop("1.0.0")):
            install(operator, each)
        artifacts.stock(operator, example("library"), shop("1.1.0"))
        save(operator, "view", a_view("shop_order.all", "size", label="Ours"))
        create_package(operator, P, needs=[LIBRARY])
        create_package(operator, Q)
        self._commits = [save(operator, kind, body, P)["commitId"] for kind, body in ITEMS]
        save(operator, "page", {"name": "home", "label": "Draft"}, P, mode="draft")
        save(operator, "object", an_object("gone"))
        ok(operator.delete("/meta/object/gone"))
        maker = add_row(operator, "maker", name="Acme", size=7, code="007")["id"]
        self._values = VALUES | {"master_detail": maker, "lookup": [maker], "user": user.id}
        self._record = add_row(operator, "gadget", **self._values)
        invited = ok(operator.post(f"{ORGANIZATION}/invite-member", {"email": "new@example.com", "role": "member"}))
        members = ok(operator.get(f"{ORGANIZATION}/list-members"))["members"]
        [member] = [each["id"] for each in members if each["userId"] == user.id]
        self._other_ids = [ok(grant(operator, user, "clerk", organization), 201)["id"], new_key(stack, operator).id]
        self._people = {
            **dict.fromkeys(("password", "current_password", "new_password"), PASSWORD),
            "user_id": user.id,
            "organization_id": organization,
            "invitation_id": invited["id"],
            "role": "admin",
            "member_id": member,
            "member_id_or_email": member,
            "permission_set_id": "clerk",
            "position": "desk",
            "position_id": "desk",
            "changes": {"name": "Renamed", "image": None},
            "metadata": {"a": 1},
            "team_id": ok(operator.post(f"{ORGANIZATION}/create-team", {"name": "Desk"}))["id"],
            "unit_id": ok(operator.post(f"{ORGANIZATION}/create-unit", {"code": "sales", "name": "Sales"}))["id"],
        }
        self._account = ok(operator.post("/service-accounts", {"name": "sync"}), 201)["id"]
        upload = ok(operator.post("/storage/upload/chunked", {"filename": "a.bin", "totalSize": 1}))
        self._transfers = {
            "job_id": ok(operator.post("/data/maker/import/jobs", {"rows": []}), 201)["jobId"],
            "upload_id": upload["uploadId"],
            "file_id": upload["fileId"],
            "filename": "a.txt",
            "mime_type": "text/plain",
            "total_size": 1,
        }

    def scene(self, method, chance):
        """By the name of a request's field, a value that suits the others."""
        if method.service == "identity":
            fresh = f"new{chance.randrange(99)}"
            own = {"email": f"{fresh}@example.com", "name": fresh, "slug": fresh, "id": chance.choice(self._other_ids)}
            own |= {"id": self._account} if "ServiceAccount" in method.path else {}
            return self._people | own | {"code": fresh, "new_email": own["email"]}
        if method.service == "automation":
            return {"flow": "tidy", "input": {"params": {"a": 1}}, "object": "gadget"}
        return self._records(method, chance) if method.service == "records" else self._metadata(method, chance)

    def _metadata(self, method, chance):
        name = method.descriptor.name
        kind, body = ITEMS[4] if "Flow" in name else chance.choice([*ITEMS, *ITEMS[:2] * 3])
        if "Item" in name and chance.random() < 0.1:
            kind = chance.choice(sorted(ALL_TYPES))
        artifact = chance.choice([shop(f"1.{chance.randrange(50)}.0"), example("library"), example("library-fines")])
        scene = {
            "type": kind,
            "name": body.get("name") or body["extend"],
            "item": body,
            "flow": body,
            "source": "tidy",
            "package_id": P,
            "commit_id": chance.choice(self._commits),
            "to_version": 1,
            "object": "gadget",
            "artifact": artifact,
            "artifacts": artifact,
            "body": body,
            "version": "1.1.0",
            "label": "Copy",
            "package": artifact["manifest"] | {"id": "com.example.new"},
            "dependencies": {LIBRARY: ">=1 <2"},
            "target_package_id": "com.example.copy",
            "target_namespace": "copy",
            "enabled": chance.random() < 0.7,
            "renames": {"gadget": "copy_gadget", "maker": "copy_maker"},
            "dry_run": chance.random() < 0.7,
            "force": chance.random() < 0.3,
        }
        if name == "ApplyPackage":
            artifact["manifest"] |= {"id": Q, "namespace": "own"}
            scene |= {"package_id": Q, "artifact": jsontext.load(jsontext.dump(artifact).replace("shop_", "own_"))}
        elif name == "Install" and chance.random() < 0.7:
            scene |= {"package_id": "", "manifest": artifact}
        elif name in ("CreateFlow", "CloneFlow"):
            scene |= {"name": "fresh", "flow": body | {"name": "fresh"}}
        elif name != "PublishPackage" and (method.service == "marketplace" or "Install" in method.path):
            scene |= {"package_id": SHOP, "version_id": "^1.0.0"}
        elif name == "SaveItem" and chance.random() < 0.15:
            scene["mode"] = "draft"
        return scene

    def _records(self, method, chance):
        values = self._values | {"text": f"t{chance.random()}"}
        fields = [*FIELD_TYPES, "id", "created_at", "owner_id", *values]
        field, other = chance.choice(fields), chance.choice(fields)
        operator, value = chance.choice(OPERATORS), values.get(field, 1)
        operand = [value, value] if operator in ("$in", "$nin", "$between") else value
        where = chance.choice([{field: {operator: operand}}, {"$or": [{field: value}, {"$not": {other: None}}]}])
        where = chance.choice([where, where, ["and", [field, ">", value], [other, "=", None]]])
        scene = {"object": "gadget", "id": self._record["id"], "ids": self._record["id"], "data": values}
        scene |= {"records": [values], "operation": chance.choice(["create", "update", "upsert"]), "action": "update"}
        scene |= self._transfers | {"user_id": self._people["user_id"], "recipient_id": self._people["user_id"]}
        if "Import" in method.descriptor.name:
            given = chance.choice([{"rows": [{"name": "Row", "size": 1}]}, {"csv": "name,size\nRow,1\n"}])
            return scene | given | {"object": "maker"}
        if method.descriptor.name == "QueryCube":
            return {"cube": "gadget", "measures": "count", "dimensions": other, "where": where}
        function = chance.choice(["count", "sum", "avg", "min", "max", "count_distinct"])
        grouping = {"aggregations": [{"function": function, "field": field, "alias": "n", "filter": where}]}
        if method.descriptor.name == "QueryRecords":
            group = chance.choice([other, {"field": "datetime", "dateGranularity": "week", "alias": "w"}])
            parts = [
                {"where": where, "order_by": [{"field": other, "order": "desc"}], "limit": 5, "offset": 1},
                {"search": {"query": "One x", "fields": ["name"]}, "expand": {"lookup": {"fields": ["name"]}}},
                {"group_by": [group], "having": {"n": {"$gt": 0}}, **grouping},
            ]
        else:
            parts = [
                {"filter": where, "sort": f"-{other},name", "top": 5},
                {"search": "One", "expand": "master_detail.parent", "equal": {field: str(value)}, "select": other},
                {"group_by": other, **grouping},
            ]
        return scene | chance.choice(parts)
