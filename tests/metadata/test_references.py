import pytest

from tenon.registry.v1.registry_pb2 import GetObjectOwnerRequest, GetPackageClosureRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_registry import index
from tests.support.items import (
    P,
    Q,
    R,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    lookup,
    problems,
    put,
    rows,
    save,
    stored,
)
from tests.support.stack import ok, refused

COLOUR = {"extend": "invoice", "fields": {"colour": {"type": "text"}}}


@pytest.fixture
def operator(stack):
    """R depends on Q, and Q on P, which owns `invoice`."""
    create_package(stack.operator, P)
    create_package(stack.operator, Q, needs=[P])
    create_package(stack.operator, R, needs=[Q])
    save(stack.operator, "object", an_object("invoice", total="number"), P)
    return stack.operator


def issues(answer):
    return [(issue["path"], issue["code"]) for issue in refused(answer, 422, "INVALID_METADATA")["issues"]]


def test_the_registry_names_owners_and_closures(operator):
    save(operator, "object_extension", COLOUR, Q)
    registry = operator.stub(RegistryServiceStub)
    owner = registry.GetObjectOwner(GetObjectOwnerRequest(object="invoice"))
    assert (owner.package_id, owner.managed, owner.extended_by) == (P, False, [Q])
    closures = [registry.GetPackageClosure(GetPackageClosureRequest(package_id=each)).package_ids for each in (P, Q, R)]
    assert closures == [[P], [P, Q], [P, Q, R]]


def test_an_item_may_refer_to_its_closure_the_platform_and_what_has_no_package(operator):
    save(operator, "object", an_object("loose"))
    save(
        operator,
        "object",
        an_object("payment", invoice=lookup("invoice"), by=lookup("sys_user"), other=lookup("loose")),
        R,
    )
    save(operator, "view", a_view("payment.all", "id", "created_at"))
    assert issues(put(operator, "object", an_object("refund", payment=lookup("payment")), P)) == [
        ("fields.payment.reference", "outside_closure")
    ]
    assert issues(put(operator, "view", a_view("nothing.all", "a", "b"), P)) == [("object", "dangling_reference")]
    assert issues(put(operator, "view", a_view("invoice.all", "missing"), P)) == [
        ("config.columns[0].field", "dangling_reference")
    ]


def test_an_extensions_field_is_in_reach_only_of_packages_that_depend_on_the_extender(operator):
    save(operator, "object_extension", COLOUR, Q)
    save(operator, "view", a_view("invoice.theirs", "colour"), R)
    assert issues(put(operator, "view", a_view("invoice.own", "colour"), P)) == [
        ("config.columns[0].field", "outside_closure")
    ]


def test_other_dangling_references_are_advisories(operator):
    [advisory] = save(operator, "report", {"name": "sales", "dataset": "missing"}, P)["advisories"]
    assert (advisory["path"], advisory["code"]) == ("dataset", "dangling_reference")
    warnings = ok(operator.get("/meta/diagnostics", severity="warning"))["entries"]
    assert [(entry["name"], entry["diagnostics"]["valid"]) for entry in warnings] == [("sales", True)]
    assert ok(operator.get("/meta/diagnostics"))["entries"] == []


def test_a_summary_that_could_only_be_null_is_advised_against(operator):
    def advice(field):
        total = {"type": "summary", "summaryOperations": {"object": "line", "field": field, "function": "sum"}}
        return [
            each["message"]
            for each in save(operator, "object", an_object("invoice", sum=total), dryRun=True).get("advisories", [])
        ]

    line = an_object("line", net="number", gross={"type": "formula", "expression": "record.net * 2"})
    save(operator, "object", line, P)
    assert advice("net") == ["is always null: no field of 'line' points to this object"]
    save(operator, "object", line | {"fields": line["fields"] | {"invoice": lookup("invoice")}})
    assert (advice("net"), advice("gross")) == ([], [])


@pytest.mark.parametrize(
    "fields", [{}, {"amount": {"type": "number", "renamedFrom": "total"}}], ids=["removed", "renamed"]
)
def test_a_field_that_items_name_cannot_go_even_with_force(stack, operator, fields):
    save(operator, "view", a_view("invoice.all", "total"), P)
    save(operator, "permission", {"name": "clerk", "fields": {"invoice.total": {"readable": False}}}, Q)
    before = stored(stack)
    error = refused(put(operator, "object", an_object("invoice", **fields), force=True), 409, "DELETE_RESTRICTED")
    users = [("permission", "clerk"), ("view", "invoice.all")]
    assert [(each["type"], each["name"]) for each in error["references"]] == users
    assert [
        (each["type"], each["name"]) for each in ok(operator.get("/meta/field/invoice.total/references"))["references"]
    ] == users
    assert stored(stack) == before


def test_a_field_may_go_in_the_commit_that_changes_its_users(operator):
    save(operator, "view", a_view("invoice.all", "total"), P)
    add_row(operator, "invoice", total=7)
    save(operator, "object", an_object("invoice", amount={"type": "number", "renamedFrom": "total"}), mode="draft")
    save(operator, "view", a_view("invoice.all", "amount"), mode="draft")
    assert ok(operator.post(f"/packages/{P}/publish-drafts"))["success"] is True
    assert [row["amount"] for row in rows(operator, "invoice")] == [7]


def test_an_item_in_use_cannot_be_deleted(operator):
    save(operator, "dataset", {"name": "sales", "object": "invoice"}, P)
    save(operator, "report", {"name": "monthly", "dataset": "sales"}, Q)
    assert "dataset 'sales'" in refused(operator.delete("/meta/object/invoice"), 409, "DELETE_RESTRICTED")["message"]
    assert "report 'monthly'" in refused(operator.delete("/meta/dataset/sales"), 409, "DELETE_RESTRICTED")["message"]
    [reference] = ok(operator.get("/meta/dataset/sales/references"))["references"]
    assert (reference["name"], reference["packageId"], reference["path"]) == ("monthly", Q, "dataset")


def test_a_dependency_cannot_be_dropped_while_any_dependant_reaches_through_it(operator):
    save(operator, "view", a_view("invoice.all"), R)
    assert (
        "invoice.all"
        in refused(operator.patch(f"/packages/{Q}", {"dependencies": {}}), 422, "INVALID_METADATA")["message"]
    )


def test_adoption_cannot_take_an_object_out_of_its_users_reach(operator):
    save(operator, "object", an_object("loose"))
    save(operator, "view", a_view("loose.all"), Q)
    assert issues(operator.post(f"/packages/{R}/adopt-orphans")) == [("object", "outside_closure")]
    ok(operator.post(f"/packages/{P}/adopt-orphans"))


def test_a_managed_object_is_extended_from_a_package_that_depends_on_it(operator):
    install(operator, an_artifact("com.example.shop", objects=[an_object("order")]))
    extension = {"extend": "order", "fields": {"gift": {"type": "boolean"}}}
    assert issues(put(operator, "object_extension", extension, P)) == [("extend", "outside_closure")]
    ok(operator.patch(f"/packages/{P}", {"dependencies": {"com.example.shop": "^1"}}))
    save(operator, "object_extension", extension, P)
    assert item(operator, "object", "order")["fields"]["gift"]["_packageId"] == P
    add_row(operator, "order", gift=True)

    ok(operator.delete("/meta/object_extension/order", package=P))
    assert "gift" not in rows(operator, "order")[0]
    save(operator, "object_extension", extension, P)
    assert rows(operator, "order")[0]["gift"] is True


def test_a_field_name_is_taken_once(operator):
    save(operator, "object_extension", COLOUR, Q)
    for answer in (
        put(operator, "object_extension", COLOUR, R),
        put(operator, "object_extension", {"extend": "invoice", "fields": {"total": {"type": "text"}}}, R),
        put(operator, "object_extension", {"extend": "invoice", "fields": {"owner_id": {"type": "text"}}}, R),
        put(operator, "object", an_object("invoice", total="number", colour="number")),
    ):
        assert refused(answer, 409, "RESOURCE_CONFLICT")["object"] == "invoice"


def test_a_picklist_and_its_extensions_give_a_field_its_options(operator):
    def options(*values):
        return [{"label": value, "value": value} for value in values]

    shirt = an_object("shirt", size={"type": "select", "picklist": "sizes"})
    install(
        operator,
        an_artifact("com.example.aaa", picklists=[{"name": "sizes", "label": "Unrelated", "options": options("huge")}]),
    )
    install(
        operator,
        an_artifact(
            "com.example.shop",
            objects=[shirt],
            picklists=[{"name": "sizes", "label": "Sizes", "options": options("small")}],
        ),
    )
    more = an_artifact(
        "com.example.more",
        needs=["com.example.shop"],
        picklistExtensions=[{"extend": "sizes", "options": options("large")}],
    )
    install(operator, more)
    assert item(operator, "object", "shirt")["fields"]["size"]["options"] == options("small", "large")
    again = more | {"manifest": more["manifest"] | {"id": "com.example.again"}}
    assert issues(operator.post("/marketplace/install-local", {"manifest": again})) == [
        ("options[0].value", "duplicate")
    ]


def a_picklist(value):
    return {"name": "sizes", "label": "Sizes", "options": [{"label": value, "value": value}]}


SIZE = {"type": "select", "picklist": "sizes"}


def test_each_field_takes_the_picklist_that_its_own_package_means(operator):
    shop, extra = "com.example.shop", "com.example.extra"
    install(operator, an_artifact(shop, objects=[an_object("shirt", size=SIZE)], picklists=[a_picklist("small")]))
    boxed = {"extend": "shirt", "fields": {"box": SIZE}}
    install(operator, an_artifact(extra, needs=[shop], objectExtensions=[boxed], picklists=[a_picklist("crate")]))
    fields = item(operator, "object", "shirt")["fields"]
    assert [fields[name]["options"][0]["value"] for name in ("size", "box")] == ["small", "crate"]


@pytest.mark.parametrize("package", [None, R])
def test_a_picklist_that_could_be_either_of_two_is_refused_naming_both(operator, package):
    shops, shirt = ["com.example.one", "com.example.two"], an_object("shirt", size=SIZE)
    install(operator, an_artifact(shops[1], picklists=[a_picklist("small")]))
    install(operator, an_artifact(shops[0]))
    ok(operator.patch(f"/packages/{R}", {"dependencies": dict.fromkeys(shops, "*")}))
    save(operator, "object", shirt, package)

    rival = an_artifact(shops[0], "2.0.0", picklists=[a_picklist("huge")])
    answers = [operator.post("/marketplace/install-local", {"manifest": rival})]
    ok(operator.delete("/meta/object/shirt"))
    install(operator, rival)
    answers.append(put(operator, "object", shirt, package))
    for answer in answers:
        assert issues(answer) == [("fields.size.picklist", "ambiguous_reference")]
        assert "com.example.one or of com.example.two" in answer.text


def test_a_namesake_out_of_reach_does_not_stand_in_for_an_item_in_use(operator):
    shop, shirt = "com.example.shop", an_object("shirt", size=SIZE)
    install(operator, an_artifact("com.example.other", picklists=[a_picklist("huge")]))
    install(operator, an_artifact(shop, objects=[shirt], picklists=[a_picklist("small")]))
    without = {"manifest": an_artifact(shop, "2.0.0", objects=[shirt])}
    refused(operator.post("/marketplace/install-local", without), 409, "DELETE_RESTRICTED")

    for package in (Q, R):
        save(operator, "dataset", {"name": "totals", "label": "Totals", "object": "invoice"}, package)
    save(operator, "report", {"name": "sales", "label": "Sales", "dataset": "totals"}, Q)
    refused(operator.delete("/meta/dataset/totals", package=Q), 409, "DELETE_RESTRICTED")
    assert ok(operator.delete("/meta/dataset/totals", package=R))["reset"]


def test_a_change_of_dependencies_merges_the_objects_that_it_bears_on_and_no_others(stack, operator, monkeypatch):
    def picklist_extension(*needs):
        more = [{"extend": "sizes", "options": a_picklist("large")["options"]}]
        return an_artifact("com.example.more", needs=needs, picklistExtensions=more)

    def sizes(name):
        return [option["value"] for option in item(operator, "object", name)["fields"]["size"]["options"]]

    for name in ("shirt", "shoe"):
        shop = an_artifact(f"com.example.{name}", objects=[an_object(name, size=SIZE)], picklists=[a_picklist("small")])
        install(operator, shop)
    install(operator, picklist_extension("com.example.shirt"))
    install(operator, picklist_extension("com.example.shoe"))
    assert (sizes("shirt"), sizes("shoe"), problems(stack)) == (["small"], ["small", "large"], [])

    merged, merge = [], index.effective_object
    monkeypatch.setattr(index, "effective_object", lambda base, *rest: merged.append(base) or merge(base, *rest))
    create_package(operator, "com.example.unrelated", needs=[P])
    assert (sizes("shirt"), merged) == (["small"], [])


def test_an_edit_of_an_extensions_index_through_the_object_is_refused_and_not_lost(operator):
    save(operator, "object_extension", COLOUR | {"indexes": [{"fields": ["colour"]}]}, Q)
    served = item(operator, "object", "invoice")
    assert save(operator, "object", served | {"label": "Bill"})["state"] == "active"
    served["indexes"][0]["unique"] = True
    assert "indexes[0]" in refused(put(operator, "object", served), 409, "RESOURCE_CONFLICT")["message"]


def test_an_extension_is_told_when_it_meets_the_platform(operator):
    extension = {"extend": "sys_user", "fields": {"created_at": {"type": "text"}}}
    [idle] = save(operator, "object_extension", extension, P)["plan"]["notRun"]
    assert (idle["type"], idle["name"]) == ("object_extension", "sys_user")
    taken = put(operator, "object_extension", extension | {"extend": "invoice"}, P)
    assert "is a system field" in refused(taken, 409, "RESOURCE_CONFLICT")["error"]
