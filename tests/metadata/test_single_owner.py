from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_metadata.ledger import tables
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support.items import (
    P,
    Q,
    a_flow,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    names,
    put,
    rows,
    save,
    stored,
)
from tests.support.stack import ok, refused

MISMATCH = "OBJECT_OVERLAY_PACKAGE_MISMATCH"
GADGET = an_object("gadget")


@pytest.fixture
def operator(stack):
    create_package(stack.operator, P)
    create_package(stack.operator, Q)
    return stack.operator


@pytest.mark.parametrize("mode", ["publish", "draft"])
@pytest.mark.parametrize("owner", [P, None])
def test_saving_an_object_into_another_package_is_refused_and_stores_nothing(stack, operator, mode, owner):
    save(operator, "object", GADGET, owner)
    before = stored(stack)

    answer = put(operator, "object", GADGET | {"label": "Mine"}, Q, mode=mode)
    with pytest.raises(TenonError) as over_grpc:
        operator.stub(ItemServiceStub).SaveItem(
            SaveItemRequest(type="object", name="gadget", package_id=Q, item=to_json(GADGET), mode=mode)
        )

    error = refused(answer, 422, MISMATCH)
    assert (error["packageId"], error["ownerPackageId"]) == (Q, owner)
    assert ("adopt-orphans" in error["message"]) == (owner is None)
    assert over_grpc.value.reason is Reason.OBJECT_OVERLAY_PACKAGE_MISMATCH
    assert over_grpc.value.details == {"packageId": Q, "ownerPackageId": owner}
    assert stored(stack) == before


def test_ownership_is_judged_before_the_schema_and_the_version(operator):
    version = save(operator, "object", GADGET, P)["version"]
    refused(put(operator, "object", an_object("gadget", bad="nope"), Q), 422, MISMATCH)
    refused(put(operator, "object", GADGET, Q, headers={"If-Match": version}), 422, MISMATCH)


def test_an_owned_object_cannot_be_saved_as_package_less(operator):
    save(operator, "object", GADGET, P)
    error = refused(put(operator, "object", GADGET, "sys_metadata"), 422, MISMATCH)
    assert (error["packageId"], error["ownerPackageId"]) == (None, P)


@pytest.mark.parametrize("package", [P, None, "all"])
def test_the_owners_save_and_a_save_without_a_package_reach_the_owners_row(operator, package):
    save(operator, "object", GADGET, P)
    save(operator, "object", GADGET | {"label": "Changed"}, package)
    served = item(operator, "object", "gadget")
    assert (served["label"], served["_packageId"]) == ("Changed", P)
    assert [event["ref"]["packageId"] for event in ok(operator.get("/meta/object/gadget/history"))["events"]] == [P, P]


def test_of_eight_packages_that_race_for_a_name_one_wins(operator):
    packages = [create_package(operator, f"com.example.racer{number}")["manifest"]["id"] for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        answers = dict(
            zip(packages, pool.map(lambda package: put(operator, "object", GADGET, package), packages), strict=True)
        )
    [winner] = [package for package, answer in answers.items() if answer.is_success]
    assert item(operator, "object", "gadget")["_packageId"] == winner
    for loser in set(packages) - {winner}:
        assert refused(answers[loser], 422, MISMATCH)["ownerPackageId"] == winner
        assert ok(operator.get("/meta/object/gadget/history", package=loser))["events"] == []


def test_a_draft_claims_no_name_and_cannot_be_published_over_an_owner(operator):
    save(operator, "object", GADGET, Q, mode="draft")
    save(operator, "object", GADGET, P)
    refused(operator.post("/meta/object/gadget/publish", package=Q), 422, MISMATCH)
    assert [failure["code"] for failure in ok(operator.post(f"/packages/{Q}/publish-drafts"))["failed"]] == [MISMATCH]


def test_a_rollback_cannot_take_back_a_name_that_has_a_new_owner(operator):
    save(operator, "object", GADGET, Q)
    deletion = ok(operator.delete("/meta/object/gadget"))["commitId"]
    save(operator, "object", GADGET, P)
    refused(operator.post("/meta/object/gadget/rollback", {"toVersion": 1}, package=Q), 422, MISMATCH)
    refused(operator.post(f"/packages/{Q}/commits/{deletion}/revert"), 422, MISMATCH)


def test_deleting_the_package_that_was_refused_leaves_the_owners_rows(operator):
    save(operator, "object", GADGET, P)
    add_row(operator, "gadget", name="Sprocket")
    refused(put(operator, "object", GADGET, Q), 422, MISMATCH)
    ok(operator.delete(f"/packages/{Q}", dropStorage=True))
    assert [row["name"] for row in rows(operator, "gadget")] == ["Sprocket"]


@pytest.mark.parametrize("mode", ["publish", "draft"])
def test_an_object_of_a_managed_package_is_not_overridable(stack, operator, mode):
    install(operator, an_artifact("com.example.shop", objects=[GADGET]))
    install(operator, an_artifact("com.example.other"))
    before = stored(stack)
    for package in (None, P, "com.example.shop", "com.example.other"):
        refused(put(operator, "object", GADGET, package, mode=mode), 403, "NOT_OVERRIDABLE")
    refused(operator.delete("/meta/object/gadget"), 403, "NOT_OVERRIDABLE")
    assert stored(stack) == before


def test_a_managed_package_takes_no_new_item(operator):
    install(operator, an_artifact("com.example.shop"))
    refused(put(operator, "object", GADGET, "com.example.shop"), 422, "WRITABLE_PACKAGE_REQUIRED")
    assert names(operator, "object") == []


@pytest.mark.parametrize("owner", [P, None, "com.example.shop"])
def test_an_install_cannot_take_an_object_that_has_an_owner(stack, operator, owner):
    if owner == "com.example.shop":
        install(operator, an_artifact(owner, objects=[GADGET]))
    else:
        save(operator, "object", GADGET, owner)
    add_row(operator, "gadget", name="Sprocket")
    before = stored(stack)
    rival = an_artifact("com.example.rival", objects=[an_object("other"), GADGET])
    error = refused(operator.post("/marketplace/install-local", {"manifest": rival}), 422, "OBJECT_OWNERSHIP_CONFLICT")
    assert error["ownerPackageId"] == owner
    assert stored(stack) == before


def test_a_flow_has_one_holder_too(operator):
    save(operator, "flow", a_flow("welcome"), P)
    assert refused(put(operator, "flow", a_flow("welcome"), Q), 409, "RESOURCE_CONFLICT")["ownerPackageId"] == P


def test_the_ledger_itself_admits_no_second_owner(stack, operator):
    save(operator, "object", GADGET, P)
    with stack.node.database("environment").read() as tx:
        row = tx.execute(tables.entries.select().where(tables.entries.c.type == "object")).mappings().one()
    with pytest.raises(sa.exc.IntegrityError), stack.node.database("environment").write() as tx:
        tx.execute(tables.entries.insert(), {**row, "package_id": Q})
