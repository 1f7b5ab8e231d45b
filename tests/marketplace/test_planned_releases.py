from tests.support.artifacts import INSTALL, artifact, installed, package_id, stock
from tests.support.stack import ok, refused


def test_an_install_can_be_held_to_the_releases_that_were_planned(operator):
    stock(operator, artifact("base"), artifact("app", needs={"base": "^1"}))
    wanted = {"packageId": package_id("app")}
    planned = {
        each["packageId"]: each["version"] for each in ok(operator.post(INSTALL, wanted, dryRun=True))["packages"]
    }
    stock(operator, artifact("base", "1.1.0"))
    assert (
        refused(operator.post(INSTALL, wanted | {"ifVersions": planned}), 409, "METADATA_CONFLICT")["version"]
        == "1.1.0"
    )
    assert installed(operator) == {}
    ok(operator.post(INSTALL, wanted | {"ifVersions": planned | {package_id("base"): "1.1.0"}}))
    assert installed(operator) == {"app": "1.0.0", "base": "1.1.0"}
