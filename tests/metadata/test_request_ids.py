"""An environment write that is repeated with its request id gives the first answer, and writes nothing."""

from concurrent.futures import ThreadPoolExecutor

from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon_model import limits
from tenon_rpc import contracts
from tests.support.artifacts import INSTALL, artifact, installed, package_id, request, seed, stock, yank
from tests.support.items import P, a_flow, an_object, put, revision, stored
from tests.support.stack import ok, refused

KEY = {"Idempotency-Key": "one"}


def test_every_rpc_of_the_write_path_takes_a_request_id():
    writes = [
        method
        for method in contracts.methods().values()
        if any(field.message_type is WriteOptions.DESCRIPTOR for field in method.descriptor.input_type.fields)
    ]
    assert {method.takes_request_id for method in writes} == {True}


def test_a_repeat_gives_the_first_answer_after_later_writes(stack, operator):
    shop = artifact("shop", objects=[an_object("shop_order")], data=[seed("shop_order", {"name": "A"})])
    writes = [
        ("POST", "/packages", {"id": P, "version": "1.0.0"}),
        ("PUT", f"/meta/object/gadget?package={P}&mode=draft", an_object("gadget")),
        ("POST", f"/packages/{P}/publish-drafts", {"withDocuments": True}),
        ("POST", "/automation", a_flow("restock")),
        ("DELETE", "/automation/restock", None),
        ("PATCH", f"/packages/{P}/disable", {}),
        ("DELETE", f"/packages/{P}", None),
        ("POST", "/meta/_purge", {"all": True}),
        ("POST", INSTALL, {"manifest": shop}),
        ("POST", f"{INSTALL}/{package_id('shop')}/reseed-sample-data", {}),
        ("DELETE", f"{INSTALL}/{package_id('shop')}", None),
    ]

    def send_all():
        answers = [operator.request(*each, headers={"Idempotency-Key": f"id-{n}"}) for n, each in enumerate(writes)]
        assert [answer.text for answer in answers if not answer.is_success] == []
        return [answer.json() for answer in answers], stored(stack)

    assert send_all() == send_all()


def test_a_repeated_install_is_not_planned_again(operator):
    stock(operator, artifact("shop"))
    first = ok(request(operator, "shop", headers=KEY))
    stock(operator, artifact("shop", "2.0.0"))
    assert (ok(request(operator, "shop", headers=KEY)), installed(operator)) == (first, {"shop": "1.0.0"})
    ok(operator.delete(f"{INSTALL}/{package_id('shop')}"))
    for version in ("1.0.0", "2.0.0"):
        ok(yank(operator, "shop", version))
    assert (ok(request(operator, "shop", headers=KEY)), installed(operator)) == (first, {})
    refused(request(operator, "shop", "2.0.0", headers=KEY), 422, "REQUEST_ID_REUSED")
    fresh = request(operator, "shop", headers={"Idempotency-Key": "two"})
    assert (fresh.is_success, fresh.text) == (False, request(operator, "shop").text)


def test_a_dry_run_uses_up_no_id_and_racing_repeats_make_one_commit(operator):
    ok(put(operator, "object", an_object("gadget"), headers=KEY, dryRun="true"))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(
            lambda _: ok(put(operator, "object", an_object("gadget"), headers=KEY, ifRevision=0)), range(4)
        )
    assert (others, revision(operator)) == ([first] * 3, 1)
    refused(put(operator, "object", an_object("widget"), headers=KEY), 422, "REQUEST_ID_REUSED")


def test_an_answer_that_is_too_large_to_keep_loses_only_its_documents(operator, monkeypatch):
    monkeypatch.setattr(limits, "STORED_ANSWER_BYTES", 10)
    first, again = (ok(put(operator, "object", an_object("a"), headers=KEY, withDocuments="true")) for _ in range(2))
    del first["plan"]["changes"][0]["after"]
    assert again == first
