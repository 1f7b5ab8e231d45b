import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tenon.api.v1.json_pb2 import Json
from tenon.marketplace.v1 import catalog_pb2 as pb
from tenon.marketplace.v1.catalog_pb2_grpc import CatalogServiceStub
from tenon_marketplace import tables
from tenon_marketplace.catalog import Catalog
from tenon_model.errors import Reason, TenonError
from tests.support.artifacts import (
    artifact,
    installed,
    package_id,
    release,
    request,
    send,
    stock,
    together,
    yank,
)
from tests.support.items import an_object, revision
from tests.support.people import grant, new_organization, new_user
from tests.support.stack import example, ok, refused

PACKAGES = "/marketplace/packages"
SHOP = artifact("shop", objects=[an_object("shop_order", total={"type": "number"})])


def found(client, **parameters):
    return [each["packageId"].rpartition(".")[2] for each in ok(client.get(PACKAGES, **parameters))["packages"]]


def test_the_migrations_give_the_tables_that_the_code_declares(database):
    Catalog(database, str)
    with database.read() as tx:
        context = MigrationContext.configure(tx, opts={"version_table": "catalog_version"})
        assert compare_metadata(context, tables.schema) == []


def test_the_marketplace_is_unhealthy_while_its_database_does_not_answer(start_stack, postgres):
    host = start_stack(database_url=postgres.create_database()).node.host
    assert host.healthy("marketplace")
    postgres.stop()
    try:
        assert not host.healthy("marketplace")
    finally:
        postgres.start()
    assert host.healthy("marketplace")


def test_a_release_outlives_a_restart_and_installs_nothing(stack, operator):
    answer = ok(release(operator, example("library")))
    assert (answer["packageId"], answer["version"], answer["created"]) == ("com.example.library", "1.1.0", True)
    assert answer["notRun"] == []
    stack.restart()
    shown = ok(operator.get(f"{PACKAGES}/com.example.library"))
    assert (shown["name"], shown["latestVersion"], shown["releases"]) == ("Library", "1.1.0", answer["releases"])
    assert (installed(operator), revision(operator)) == ({}, 0)


def test_the_same_content_again_changes_nothing_and_other_content_is_refused(operator):
    first = ok(release(operator, SHOP))
    flat = {"objects": SHOP["objects"], **dict(reversed(SHOP["manifest"].items()))}
    again = ok(release(operator, flat))
    assert (again["created"], again["itemsPublished"], again["releases"]) == (False, 0, first["releases"])
    reordered = artifact(
        "shop", objects=[an_object("shop_order") | {"fields": {"total": {"type": "number"}, "name": {"type": "text"}}}]
    )
    refused(release(operator, reordered), 409, "RESOURCE_CONFLICT")
    ok(yank(operator, "shop", "1.0.0"))
    refused(release(operator, reordered), 409, "RESOURCE_CONFLICT")
    assert ok(release(operator, SHOP))["yanked"]


def test_of_racing_publishers_of_one_version_only_one_content_wins(operator):
    rivals = [artifact("shop", objects=[an_object(f"shop_{name}")]) for name in ("a", "b")] * 3
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda each: release(operator, each), rivals))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [409] * 3
    won = [ok(answer) for answer in answers if answer.is_success]
    assert sorted(each["created"] for each in won) == [False, False, True]
    [stored] = ok(operator.get(f"{PACKAGES}/com.example.shop"))["releases"]
    assert {each["checksum"] for each in won} == {stored["checksum"]}


def test_a_dry_run_gives_the_verdict_and_keeps_nothing(operator):
    assert ok(release(operator, SHOP, dryRun=True))["created"]
    refused(operator.get(f"{PACKAGES}/com.example.shop"), 404, "RESOURCE_NOT_FOUND")
    stock(operator, SHOP)
    refused(release(operator, artifact("shop"), dryRun=True), 409, "RESOURCE_CONFLICT")
    assert ok(yank(operator, "shop", "1.0.0", dryRun=True))["yanked"]
    assert found(operator) == ["shop"]


def test_a_release_holds_no_secret_and_says_so_to_its_publisher_and_its_installer(stack, operator):
    source = {"name": "erp", "driver": "postgres", "config": {"host": "db", "password": "hunter2-hunter2"}}
    place = {"type": "datasource", "name": "erp", "path": "config.password"}
    assert ok(release(operator, artifact("shop", datasources=[source])))["omittedSecrets"] == [place]
    with stack.node.database("catalog").read() as tx:
        stored = [tx.execute(sa.select(each)).all() for each in tables.schema.sorted_tables]
    assert "hunter2" not in "".join(str(value) for each in stored for row in each for value in row)
    guess = source | {"config": {"host": "db", "password": "a guess"}}
    assert not ok(release(operator, artifact("shop", datasources=[guess])))["created"]
    [advisory] = ok(request(operator, "shop"))["advisories"]
    assert advisory.items() >= (place | {"code": "omitted_secret"}).items()


def test_the_packages_of_one_artifact_are_released_all_or_none(operator):
    stock(operator, artifact("till"))
    refused(
        release(operator, together(SHOP, artifact("till", objects=[an_object("till_sale")]))), 409, "RESOURCE_CONFLICT"
    )
    assert found(operator) == ["till"]
    answer = ok(release(operator, together(SHOP, artifact("till"))))
    assert (answer["packageId"], answer["siblings"]) == (package_id("shop"), {package_id("till"): "1.0.0"})
    assert found(operator) == ["shop", "till"]


def test_a_search_finds_words_of_the_newest_release_in_any_case_and_pages(operator):
    def described(name, version, description):
        return {"manifest": artifact(name, version)["manifest"] | {"description": description}}

    stock(
        operator, described("shop", "1.10.0", "Fu\u0308r die STRASSE, 100%\0"), described("shop", "1.9.0", "Old words")
    )
    stock(operator, described("till", "1.0.0", "Takes money"), artifact("base"))
    assert found(operator, q="straße FÜR") == found(operator, q="%") == found(operator, q="Example.Shop") == ["shop"]
    assert found(operator, q="old") == found(operator, q="_") == found(operator, q="shop money") == []
    page = ok(operator.get(PACKAGES, top=1, skip=1))
    assert (page["packages"][0]["latestVersion"], page["total"], page["hasMore"]) == ("1.10.0", 3, True)
    for parameters in ({"top": -1}, {"top": 1001}, {"skip": -1}, {"q": " ".join(map(str, range(33)))}):
        refused(operator.get(PACKAGES, **parameters), 400, "INVALID_REQUEST")

    ok(yank(operator, "shop", "1.10.0"))
    assert found(operator, q="old") == ["shop"]
    ok(yank(operator, "shop", "1.9.0"))
    shown = ok(operator.get(f"{PACKAGES}/com.example.shop"))
    assert (found(operator), shown["latestVersion"], len(shown["releases"])) == (["base", "till"], None, 2)
    refused(yank(operator, "shop", "3.0.0"), 404, "VERSION_NOT_FOUND")
    refused(yank(operator, "nothing", "1.0.0"), 404, "RESOURCE_NOT_FOUND")


def test_a_holder_of_manage_metadata_alone_releases_an_authored_package_without_its_drafts(stack, operator):
    shop, publish = package_id("shop"), "/packages/com.example.shop/publish"
    ok(
        operator.put(
            "/meta/permission/releaser", {"label": "R", "objects": {}, "systemPermissions": ["manage_metadata"]}
        )
    )
    ok(operator.put(f"/packages/{shop}", SHOP))
    ok(operator.put("/meta/object/shop_idea", an_object("shop_idea"), package=shop, mode="draft"))
    ann = new_user(stack, "ann")
    refused(ann.post(publish), 403, "PERMISSION_DENIED")
    ok(grant(operator, ann, "releaser"), 201)
    answer = ok(ann.post(publish))
    assert (answer["success"], answer["itemsPublished"], answer["publishedBy"]) == (True, 1, ann.id)

    ok(operator.post(f"/packages/{shop}/publish-drafts"))
    refused(ann.post(publish), 409, "RESOURCE_CONFLICT")
    ok(operator.patch(f"/packages/{shop}", {"version": "1.1.0"}))
    assert ok(ann.post(publish))["itemsPublished"] == 2
    exported = ok(operator.get(f"/packages/{shop}/export"))
    refused(request(ann, "shop"), 409, "MANIFEST_CONFLICT")
    ok(operator.delete(f"/packages/{shop}"))
    refused(ann.post(publish), 404, "RESOURCE_NOT_FOUND")
    ok(request(ann, "shop"))
    assert ok(operator.get(f"/packages/{shop}/export")) == exported
    refused(ann.post(publish), 422, "WRITABLE_PACKAGE_REQUIRED")


def test_anyone_signed_in_reads_the_catalog_and_under_a_wall_only_the_operator_writes_it(start_stack):
    stack = start_stack(posture="isolated")
    stock(stack.operator, SHOP)
    ann = new_user(stack, "ann")
    new_organization(ann, "north")
    refused(stack.client().get(PACKAGES), 401, "UNAUTHENTICATED")
    assert "publishedBy" not in ok(ann.get(f"{PACKAGES}/com.example.shop"))["releases"][0]
    for cause in ("manage_metadata", "isolated"):
        for answer in (
            release(ann, artifact("till")),
            yank(ann, "shop", "1.0.0"),
            request(ann, "shop"),
            send(ann, SHOP),
        ):
            assert cause in refused(answer, 403, "FORBIDDEN")["message"]
        assert cause in refused(ann.post("/packages/com.example.any/publish"), 403, "PERMISSION_DENIED")["message"]
        grant(stack.operator, ann, "admin_full_access")
    assert refused(send(ann, SHOP), 403, "FORBIDDEN")["manifestId"] == package_id("shop")
    assert (found(ann), installed(ann)) == (["shop"], {})


def test_the_catalog_answers_over_grpc(operator):
    catalog, shop = operator.stub(CatalogServiceStub), package_id("shop")
    assert catalog.PublishArtifact(pb.PublishArtifactRequest(artifact=Json(text=json.dumps(SHOP)))).created
    assert [each.package_id for each in catalog.SearchCatalog(pb.SearchCatalogRequest(q="shop")).packages] == [shop]
    catalog.YankRelease(pb.YankReleaseRequest(package_id=shop, version="1.0.0"))
    assert catalog.GetListing(pb.GetListingRequest(package_id=shop)).releases[0].yanked
    with pytest.raises(TenonError) as raised:
        catalog.PublishArtifact(pb.PublishArtifactRequest())
    assert raised.value.reason is Reason.PLUGIN_MANIFEST_INVALID
