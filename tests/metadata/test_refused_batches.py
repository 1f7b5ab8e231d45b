"""Over gRPC, the RPCs that REST answers with `success: false` fail with a status or succeed."""

import pytest

from tenon.metadata.v1 import packages_pb2 as pb
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon_model.errors import Reason, TenonError
from tests.support.items import P, a_view, an_object, create_package, save, stored
from tests.support.stack import ok


def test_a_refused_publish_or_duplicate_is_an_error_that_names_the_items(stack, operator):
    create_package(operator, P)
    save(operator, "object", an_object("gadget"), P)
    save(operator, "object", an_object("widget"), P, mode="draft")
    save(operator, "view", a_view("gadget.broken", "missing"), P, mode="draft")
    packages, before = operator.stub(PackageServiceStub), stored(stack)
    copy = pb.DuplicatePackageRequest(package_id=P, target_package_id="com.example.copy")
    for rpc, request, reason, name in (
        (packages.PublishDrafts, pb.PublishDraftsRequest(package_id=P), Reason.INVALID_METADATA, "gadget.broken"),
        (packages.DuplicatePackage, copy, Reason.OBJECT_OVERLAY_PACKAGE_MISMATCH, "gadget"),
    ):
        with pytest.raises(TenonError) as refusal:
            rpc(request)
        assert refusal.value.reason is reason
        assert [(each["name"], each["code"]) for each in refusal.value.details["failed"]] == [(name, reason.name)]
    assert stored(stack) == before


def test_nothing_to_do_is_a_success_except_over_rest(operator):
    create_package(operator, P)
    packages = operator.stub(PackageServiceStub)
    for rpc, request, route in (
        (packages.PublishDrafts, pb.PublishDraftsRequest, "publish-drafts"),
        (packages.DiscardDrafts, pb.DiscardDraftsRequest, "discard-drafts"),
        (packages.AdoptOrphans, pb.AdoptOrphansRequest, "adopt-orphans"),
    ):
        assert (rpc(request(package_id=P)).success, ok(operator.post(f"/packages/{P}/{route}"))["success"]) == (
            True,
            False,
        )
