from tenon_model.objects.values import MASK
from tests.support.stack import ok, refused


def test_a_plan_gives_documents_only_when_asked_and_masks_their_secrets(operator):
    source = {"name": "warehouse", "driver": "postgres", "config": {"host": "a", "password": "first-secret"}}
    ok(operator.put("/meta/datasource/warehouse", source))
    source["config"] = {"host": "b", "password": "second-secret"}
    [plain] = ok(operator.put("/meta/datasource/warehouse", source, dryRun="true"))["plan"]["changes"]
    assert plain.keys() == {"type", "name", "packageId", "action"}
    [full] = ok(operator.put("/meta/datasource/warehouse", source, withDocuments="true"))["plan"]["changes"]
    assert [full[side]["config"] for side in ("before", "after")] == [{"host": h, "password": MASK} for h in "ab"]


def test_a_refusal_names_the_item_that_its_issues_are_about(operator):
    body = {"sharingModel": "private", "fields": {"other": {"type": "lookup", "reference": "nowhere"}}}
    error = refused(operator.put("/meta/object/thing", body), 422, "INVALID_METADATA")
    assert error["item"] == {"type": "object", "name": "thing", "packageId": None}
