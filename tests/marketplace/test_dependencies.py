from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon.marketplace.v1 import installer_pb2 as pb
from tenon.marketplace.v1.installer_pb2_grpc import InstallerServiceStub
from tenon_marketplace.catalog import Catalog
from tenon_model.errors import Reason, TenonError
from tests.support.artifacts import (
    INSTALL,
    artifact,
    installed,
    package_id,
    request,
    send,
    stock,
    together,
    yank,
)
from tests.support.items import an_object, revision
from tests.support.stack import example, ok, refused


def bases(*versions):
    return [artifact("base", version) for version in versions]


def chosen(answer):
    return {each["packageId"].rpartition(".")[2]: each["version"] for each in ok(answer)["packages"]}


def demands(answer):
    unmet = refused(answer, 422, "DEPENDENCY_UNSATISFIED")["unmet"]
    return {
        (each["packageId"].rpartition(".")[2], each["dependency"].rpartition(".")[2], each["range"]) for each in unmet
    }


def test_an_app_and_the_newest_dependency_that_is_not_yanked_land_in_one_commit(operator):
    stock(operator, *bases("1.0.0", "1.0.1", "1.0.2", "2.0.0"), artifact("app", needs={"base": ">=1.0.0 <2"}))
    ok(yank(operator, "base", "1.0.2"))
    answer = ok(request(operator, "app"))
    assert (answer["manifestId"], answer["upgradedFrom"]) == (package_id("app"), None)
    assert (installed(operator), revision(operator)) == ({"app": "1.0.0", "base": "1.0.1"}, 1)
    assert [each["id"] for each in ok(operator.get("/packages/com.example.base/commits"))["commits"]] == [
        answer["commitId"]
    ]


def test_a_dry_run_shows_the_versions_and_the_plan_of_the_install_that_follows(operator):
    stock(operator, example("library"))
    planned = ok(send(operator, example("library-fines"), dryRun=True))
    assert [each["packageId"] for each in planned["packages"]] == ["com.example.library", "com.example.library-fines"]
    assert (installed(operator), planned["seeded"]["inserted"]) == ({}, 13)
    done = ok(send(operator, example("library-fines"), ifRevision=planned["plan"]["revision"]))
    assert done["plan"] == planned["plan"] | {"revision": 1}
    refused(request(operator, "library", ifRevision=0), 409, "METADATA_CONFLICT")


def test_latest_upgrades_a_range_keeps_what_fits_and_only_force_downgrades(operator):
    stock(operator, *bases("1.0.0", "1.9.0", "1.10.0", "2.0.0"))
    assert ok(request(operator, "base", "~1.9"))["version"] == "1.9.0"
    kept = ok(request(operator, "base", "^1"))
    assert (kept["version"], kept["plan"]["changes"]) == ("1.9.0", [])
    assert ok(request(operator, "base", "latest"))["upgradedFrom"] == "1.9.0"
    refused(request(operator, "base", "^1"), 409, "MANIFEST_CONFLICT")
    assert chosen(request(operator, "base", "^1", force=True)) == {"base": "1.10.0"}
    ok(send(operator, artifact("base", "3.0.0")))
    assert ok(request(operator, "base", force=True))["version"] == "3.0.0"


def test_a_request_that_names_no_release_says_why(operator):
    stock(operator, *bases("1.0.0", "2.0.0"))
    ok(yank(operator, "base", "2.0.0"))
    refused(request(operator, "nothing"), 404, "RESOURCE_NOT_FOUND")
    assert "2.0.0 (yanked), 1.0.0" in refused(request(operator, "base", "2.0.0"), 404, "VERSION_NOT_FOUND")["message"]
    refused(request(operator, "base", "banana"), 400, "INVALID_REQUEST")
    for body in ({}, {"manifest": artifact("base"), "packageId": package_id("base")}):
        refused(operator.post(INSTALL, body), 400, "PLUGIN_MANIFEST_INVALID")


def test_an_installed_dependency_is_upgraded_only_when_nothing_else_will_do(operator):
    stock(operator, *bases("1.0.0", "1.1.0", "2.0.0", "2.1.0"))
    stock(operator, artifact("mid", needs={"base": "^1"}), artifact("mid", "2.0.0", {"base": "^2"}))
    stock(operator, artifact("app", needs={"mid": "*"}), artifact("app", "2.0.0", {"mid": "^2"}))
    ok(request(operator, "base", "1.0.0"))
    ok(yank(operator, "base", "1.0.0"))
    assert chosen(request(operator, "app", "1.0.0")) == {"app": "1.0.0", "mid": "1.0.0"}
    assert chosen(request(operator, "app")) == {"app": "2.0.0", "mid": "2.0.0", "base": "2.1.0"}


def test_not_even_force_downgrades_a_dependency(operator):
    stock(operator, *bases("1.0.0", "2.0.0"), artifact("app", needs={"base": "^1"}))
    ok(request(operator, "base"))
    answer = request(operator, "app", force=True)
    assert demands(answer) == {("app", "base", "^1")}
    assert "2.0.0 is installed" in answer.text


def test_the_ranges_of_other_installed_packages_hold_and_are_named(operator):
    stock(operator, *bases("1.0.0", "1.5.0", "2.0.0"), artifact("app", needs={"base": "^2"}))
    stock(operator, artifact("other", needs={"base": "^1"}), artifact("other", "2.0.0", {"base": "^2"}))
    ok(request(operator, "base", "1.0.0"))
    ok(request(operator, "other", "1.0.0"))
    assert demands(request(operator, "app")) == {("app", "base", "^2"), ("other", "base", "^1")}
    assert demands(send(operator, artifact("base", "2.0.0"))) == {("other", "base", "^1")}
    newest = ok(request(operator, "base"))
    assert [each["code"] for each in newest["advisories"]] == ["held_back"]
    assert installed(operator) == {"base": "1.5.0", "other": "1.0.0"}


def test_an_authored_package_meets_a_dependency_and_is_never_replaced(operator):
    stock(operator, *bases("2.0.0"), artifact("app", needs={"base": "^1"}), artifact("app", "2.0.0", {"base": "^2"}))
    ok(operator.post("/packages", artifact("base")), 201)
    assert demands(request(operator, "app", "2.0.0")) == {("app", "base", "^2")}
    ok(operator.patch("/packages/com.example.base/disable"))
    assert "disabled" in refused(request(operator, "app"), 422, "DEPENDENCY_UNSATISFIED")["message"]
    ok(operator.patch("/packages/com.example.base/enable"))
    assert chosen(request(operator, "app")) == {"app": "1.0.0"}


def test_a_refused_app_leaves_no_dependency_behind(operator):
    stock(operator, artifact("base", objects=[an_object("base_thing")]))
    refused(
        send(operator, artifact("app", needs={"base": "*"}, objects=[an_object("base_thing")])),
        422,
        "OBJECT_OWNERSHIP_CONFLICT",
    )
    assert installed(operator) == {}


def test_a_package_of_a_released_artifact_brings_the_others_which_share_its_namespace(operator):
    till = artifact("till", objects=[an_object("shop_sale")])
    till["manifest"]["namespace"] = "shop"
    both = together(artifact("shop", objects=[an_object("shop_order")]), till)
    stock(operator, both)
    assert chosen(request(operator, "shop")) == {"shop": "1.0.0", "till": "1.0.0"}
    again = ok(send(operator, both))
    assert (again["manifestId"], again["plan"]["changes"]) == (package_id("shop"), [])


def test_versions_are_chosen_again_if_a_package_changes_before_they_land(operator, monkeypatch):
    stock(operator, *bases("1.0.0"), artifact("app", needs={"base": "^1"}))
    read, interruptions = Catalog.artifact, [artifact("base", "1.5.0")]

    def interrupted(*arguments):
        if interruptions:
            ok(send(operator, interruptions.pop()))
        return read(*arguments)

    monkeypatch.setattr(Catalog, "artifact", interrupted)
    assert chosen(request(operator, "app", force=True)) == {"app": "1.0.0"}
    assert installed(operator) == {"app": "1.0.0", "base": "1.5.0"}


def test_apps_that_share_a_dependency_can_be_installed_at_once(operator):
    names = [f"app{number}" for number in range(6)]
    stock(operator, *bases("1.0.0"), *(artifact(name, needs={"base": "^1"}) for name in names))
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda name: chosen(request(operator, name)), names))
    assert sorted(name for answer in answers for name in answer) == [*names, "base"]


def test_installs_answer_over_grpc(operator):
    stock(operator, *bases("1.0.0"), artifact("app", needs={"base": "^1"}))
    installer = operator.stub(InstallerServiceStub)
    assert len(installer.Install(pb.InstallRequest(package_id=package_id("app"), version_id="1.x")).packages) == 2
    with pytest.raises(TenonError) as raised:
        installer.Uninstall(pb.UninstallRequest(package_id=package_id("base")))
    assert (raised.value.reason, raised.value.details["dependants"]) == (Reason.DELETE_RESTRICTED, [package_id("app")])
    installer.Uninstall(pb.UninstallRequest(package_id=package_id("app")))
    assert [each.package_id for each in installer.ListInstalls(pb.ListInstallsRequest()).items] == [package_id("base")]
