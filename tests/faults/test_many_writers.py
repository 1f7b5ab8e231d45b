import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon.records.v1.records_pb2 import CreateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.faults.effort import LONG, SEED
from tests.support.items import add_row, an_object, problems, put, revision, rows, save
from tests.support.stack import refused

WRITERS = 200


def test_200_writers_drain_in_one_process(together):
    drain(together)


def test_200_writers_drain_with_the_services_apart(apart):
    drain(apart)


def drain(deployment):
    """Half add records, ten change their table, and the rest save other items. All repeat after a 429."""
    deployment.http.timeout = 240
    operator, start = deployment.sign_in(), threading.Barrier(WRITERS)
    items, records = operator.stub(ItemServiceStub), operator.stub(RecordServiceStub)
    save(operator, "object", an_object("gadget"))

    def over_rest(kind, body):
        answer = put(operator, kind, body) if kind else operator.post("/data/gadget", body)
        return answer.is_success or not refused(answer, 429, "TOO_MANY_REQUESTS")

    def over_grpc(kind, body):
        try:
            if kind:
                return items.SaveItem(SaveItemRequest(type=kind, name=body["name"], item=to_json(body)))
            return records.CreateRecord(CreateRecordRequest(object="gadget", data=to_json(body)))
        except TenonError as error:
            if error.reason is not Reason.TOO_MANY_REQUESTS:
                raise

    def write(send, number):
        name = f"{send.__name__}_{number}"
        kind = "object" if number % 20 == 0 else "page" if number % 2 == 0 else None
        body = an_object("gadget", **{name: "text"}) if kind == "object" else {"name": name}
        start.wait(60)
        while not send(kind, body):
            time.sleep(1)

    for done, send in enumerate((over_rest, over_grpc), 1):
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(write, [send] * WRITERS, range(WRITERS)))
        assert (revision(operator), len(rows(operator, "gadget"))) == (1 + done * WRITERS // 2, done * WRITERS // 2)


@pytest.mark.parametrize(
    ("stricter", "breaking"),
    [
        ({"type": "number"}, "abc"),
        ({"type": "text", "required": True}, None),
        ({"type": "text", "unique": True}, "1"),
        ({"type": "text", "maxLength": 3}, "1234"),
    ],
    ids=["type", "required", "unique", "length"],
)
def test_of_a_stricter_field_and_a_record_that_breaks_it_exactly_one_lands(stack, operator, stricter, breaking):
    chance = random.Random(SEED)
    for number in range(40 if LONG else 3):
        name, began = f"gadget_{number}", time.monotonic()
        save(operator, "object", an_object(name, size="text"))
        span = time.monotonic() - began  # so that the records arrive while the change is under way
        add_row(operator, name, name="first", size="1")

        def add(size, pause, name=name):
            time.sleep(pause)
            return operator.post(f"/data/{name}", {"name": str(size), "size": size})

        with ThreadPoolExecutor(4) as pool:
            broke, *fitted = [pool.submit(add, size, chance.uniform(0, span)) for size in (breaking, "2", "3", "4")]
            changed = put(operator, "object", an_object(name, size=stricter))
        assert [each.result().status_code for each in fitted] == [201] * 3
        expected = {"first": "1", "2": "2", "3": "3", "4": "4"}
        if changed.is_success:
            refused(
                broke.result(), *((409, "UNIQUE_VIOLATION") if "unique" in stricter else (400, "VALIDATION_FAILED"))
            )
            expected = {key: int(size) if stricter["type"] == "number" else size for key, size in expected.items()}
        else:
            refused(changed, 409, "DESTRUCTIVE_CHANGE")
            expected[str(breaking)] = breaking
        assert {row["name"]: row["size"] for row in rows(operator, name)} == expected
    assert problems(stack) == []
