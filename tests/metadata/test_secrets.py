import pytest

from tenon_model.errors import BootError
from tenon_model.objects.values import MASK
from tests.support.items import P, Q, create_package, item, put, revision, save, stored
from tests.support.stack import ok, refused

SECRET = "s3cr3t-value"


def source(password=SECRET, host="db"):
    return {"name": "warehouse", "driver": "postgres", "config": {"host": host, "password": password}}


def test_a_credential_is_in_no_answer_and_in_no_table_in_the_clear(stack, operator):
    create_package(operator, P)
    answers = [put(operator, "datasource", source(), P), put(operator, "datasource", source(host="other"), P)]
    answers.append(put(operator, "datasource", source(host="next"), P, mode="draft"))
    item_paths = ("", "?state=draft", "?revision=2", "/layers", "/history", "/diff?from=0", "/published")
    paths = [
        *(f"/meta/datasource/warehouse{path}" for path in item_paths),
        "/meta/datasource",
        "/changes",
        f"/packages/{P}/export",
    ]
    answers += [operator.get(path) for path in paths]
    assert all(answer.is_success and SECRET not in answer.text for answer in answers)
    assert SECRET not in repr(stored(stack))
    assert item(operator, "datasource", "warehouse")["config"]["password"] == MASK
    assert ok(answers[-1])["omittedSecrets"] == [{"type": "datasource", "name": "warehouse", "path": "config.password"}]


def test_the_mask_keeps_the_stored_value_through_every_door(operator):
    create_package(operator, P)
    create_package(operator, Q)

    def holds_the_secret(package, host):
        return save(operator, "datasource", source(host=host), package, dryRun=True)["plan"]["changes"] == []

    first = save(operator, "datasource", source())["version"]
    assert save(operator, "datasource", source(MASK))["version"] == first
    assert save(operator, "datasource", source("another"), dryRun=True)["version"] != first
    save(operator, "datasource", source(MASK, "moved"), mode="draft")
    ok(operator.post(f"/packages/{P}/adopt-orphans"))
    ok(operator.post(f"/packages/{P}/publish-drafts"))
    assert holds_the_secret(P, "moved")

    at = revision(operator)
    ok(operator.put(f"/packages/{P}", ok(operator.get(f"/packages/{P}/export"))))
    assert revision(operator) == at
    ok(operator.post(f"/packages/{P}/duplicate", {"targetPackageId": "com.example.copy"}))
    assert holds_the_secret("com.example.copy", "moved")
    assert (
        refused(put(operator, "datasource", source(MASK), Q), 422, "INVALID_METADATA")["issues"][0]["path"]
        == "config.password"
    )


def test_a_version_cannot_be_reproduced_without_the_secret_key(start_stack):
    one, other = start_stack().operator, start_stack().operator
    assert save(one, "datasource", source())["version"] != save(other, "datasource", source())["version"]
    assert save(one, "datasource", source(""))["version"] == save(other, "datasource", source(""))["version"]


def test_a_wrong_secret_key_stops_the_boot(stack):
    with pytest.raises(BootError, match="another secret key"):
        stack.restart(OS_SECRET_KEY="x" * 32)
