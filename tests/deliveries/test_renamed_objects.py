from tests.support.deliveries import subscribe
from tests.support.items import P, add_row, an_artifact, an_object, install
from tests.support.stack import ok


def test_a_subscription_follows_its_objects_rename(operator, receiver):
    install(operator, an_artifact(P, objects=[an_object("ticket")]))
    subscribe(operator, receiver, object_name="ticket")
    install(operator, an_artifact(P, "2.0.0", objects=[an_object("issue") | {"renamedFrom": "ticket"}]))
    add_row(operator, "issue", name="first")
    [sent] = receiver.wait_for("/hook", 1)
    assert (sent.json["object"], sent.json["after"]["name"]) == ("issue", "first")
    assert [each["object"] for each in ok(operator.get("/webhooks"))["webhooks"]] == ["issue"]


def test_a_declared_webhook_follows_too(operator, receiver):
    webhooks = [{"name": "sync", "object": "ticket", "triggers": ["create"], "url": f"{receiver.url}/sync"}]
    install(operator, an_artifact(P, objects=[an_object("ticket")], webhooks=webhooks))
    renamed = an_object("issue") | {"renamedFrom": "ticket"}
    install(operator, an_artifact(P, "2.0.0", objects=[renamed], webhooks=webhooks))
    add_row(operator, "issue", name="first")
    assert [each.json["object"] for each in receiver.wait_for("/sync", 1)] == ["issue"]
