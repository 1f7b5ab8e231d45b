import pytest

from tenon_model.errors import BootError
from tenon_model.objects.values import MASK
from tests.support.items import (
    P,
    Q,
    a_flow,
    a_view,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    put,
    revision,
    save,
    stored,
)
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


def test_the_mask_keeps_the_stored_value_through_every_route(operator):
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


def test_a_folder_without_the_environments_secret_key_stops_the_boot_and_gets_none(stack, tmp_path):
    kept = (stack.folder / "secret.key").rename(tmp_path / "kept")
    with pytest.raises(BootError, match=r"has no secret\.key"):
        stack.restart()
    assert not (stack.folder / "secret.key").exists()
    kept.rename(stack.folder / "secret.key")
    stack.restart()
    ok(stack.operator.get("/packages"))


def call(name, token):
    headers = {"Authorization": f"Bearer {token}", "X-Functions-Key": token}
    config = {"url": f"https://example.com/{name}?token={token}", "headers": headers, "signingSecret": token}
    return {"id": name, "type": "http", "config": config}


def remote(token, label="All", password=SECRET):
    view = a_view("gadget.all", label=label)
    data = {"provider": "api", "read": {"url": "https://example.com", "headers": {"X-Api-Key": token}}}
    return view | {"config": view["config"] | {"data": data, "sharing": {"password": password}}}


def integrations(token):
    hook = {"name": "out", "url": f"https://u:{token}@example.com", "secret": token}
    connector = {"name": "erp", "authentication": {"type": "oauth2", "clientSecret": token}, "webhooks": [hook]}
    return {"webhooks": [hook], "connectors": [connector]}


def changes(answer):
    return ok(answer)["plan"]["changes"]


def test_flows_views_webhooks_and_connectors_keep_their_credentials_to_themselves(stack, operator):
    flow = a_flow("sync", {"id": "each", "type": "loop", "config": {"body": {"nodes": [call("push", SECRET)]}}})
    flow["nodes"][0]["config"] = {"secret": SECRET}
    gadget = an_object("gadget") | {"listViews": {"far": remote(SECRET)["config"]}}
    artifact = an_artifact(P, objects=[gadget], flows=[flow], viewItems=[remote(SECRET)], **integrations(SECRET))
    answers = [operator.put(f"/packages/{P}", artifact, withDocuments=True)]
    answers.append(
        operator.post("/packages", {"manifest": {"id": Q, "version": "1.0.0"}, "settings": {"apiKey": SECRET}})
    )
    answers += [operator.patch(f"/packages/{package}", {"name": "Renamed"}) for package in (P, Q)]
    answers.append(operator.post(f"/packages/{P}/publish"))
    answers.append(operator.post("/automation/sync/clone", {"name": "copy", "label": "Copy"}))
    paths = ["/meta/flow", "/meta/view", "/meta/object", "/automation/sync", "/packages", f"/packages/{P}/export"]
    answers += [operator.get(path) for path in paths]
    assert [answer.text for answer in answers if not answer.is_success or SECRET in answer.text] == []
    assert SECRET not in repr([stored(stack), stored(stack, "catalog")])

    export = ok(answers[-1])
    assert {place["type"] for place in export["omittedSecrets"]} == {"package", "object", "view", "flow"}
    assert changes(operator.put(f"/packages/{P}", export)) == []
    for kind, name in (("flow", "sync"), ("view", "gadget.all"), ("object", "gadget")):
        assert changes(put(operator, kind, item(operator, kind, name))) == []
    assert changes(operator.put("/automation/sync", ok(operator.get("/automation/sync")))) == []
    assert changes(put(operator, "flow", flow | {"name": "copy", "label": "Copy", "status": "draft"})) == []


def test_a_duplicate_has_the_secrets_of_its_source_s_connectors(operator):
    ok(operator.put(f"/packages/{P}", an_artifact(P, **integrations(SECRET))))
    assert ok(operator.post(f"/packages/{P}/duplicate", {"targetPackageId": Q}))["success"]
    manifest = ok(operator.get(f"/packages/{Q}/export"))["manifest"]
    assert changes(operator.put(f"/packages/{Q}", {"manifest": manifest, **integrations(SECRET)})) == []
    assert changes(operator.put(f"/packages/{Q}", {"manifest": manifest, **integrations("another")})) != []


def test_a_masked_secret_stays_with_its_node_when_the_nodes_move(operator):
    save(operator, "flow", a_flow("sync", call("a", "one"), call("b", "two")))
    masked_a, masked_b = item(operator, "flow", "sync")["nodes"][1:3]
    save(operator, "flow", a_flow("sync", masked_b, masked_a))
    assert changes(put(operator, "flow", a_flow("sync", call("b", "two"), call("a", "one")))) == []


def test_an_overlay_keeps_its_own_secret_and_takes_a_new_shipped_one_through_an_upgrade(operator):
    def ship(version, token):
        install(operator, an_artifact(P, version, objects=[an_object("gadget")], viewItems=[remote(token)]))

    ship("1.0.0", "first")
    save(operator, "view", remote(MASK, "Ours", password="our own"))
    save(operator, "view", remote(MASK, "Ours again", password=MASK))
    ship("2.0.0", "second")
    assert changes(put(operator, "view", remote("second", "Ours again", password="our own"))) == []
