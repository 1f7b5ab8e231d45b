"""A record that is locked for an approval."""

import pytest

from tenon.records.v1.locks_pb2 import LockRecordRequest, UnlockRecordRequest
from tenon.records.v1.locks_pb2_grpc import LockServiceStub
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support.acting import acting
from tests.support.records import column, create_many, define, delete, patch, read
from tests.support.stack import ok, refused


def request(record, holder="first", **data):
    return LockRecordRequest(object="claim", id=record["id"], holder=holder, data=to_json(data))


def release(record, holder="first", **data):
    return UnlockRecordRequest(object="claim", id=record["id"], holder=holder, data=to_json(data))


@pytest.fixture
def locked(walled):
    define(walled, "trip", {"name": "text"})
    trip = {"type": "lookup", "reference": "trip", "deleteBehavior": "set_null"}
    define(walled, "claim", {"name": "text", "status": {"type": "text", "readonly": True}, "trip": trip})
    [walled.trip] = create_many(walled.north, "trip", [{"name": "t"}])
    rows = [{"id": "one", "name": "a", "trip": walled.trip["id"]}, {"name": "b"}]
    walled.claim, walled.free = create_many(walled.north, "claim", rows)
    walled.system = acting(walled, walled.north.organization, system=True)
    walled.locks = walled.system.stub(LockServiceStub)
    walled.shown = jsontext.load(walled.locks.LockRecord(request(walled.claim, status="pending")).record.text)
    return walled


def test_only_system_rights_update_a_locked_record(locked):
    north, claim = locked.north, locked.claim
    assert locked.shown == read(north, "claim", claim)
    assert locked.shown["status"] == "pending"

    refused(patch(north, "claim", claim, name="x"), 409, "RECORD_LOCKED")
    refused(patch(acting(locked, north.organization, north.id), "claim", claim, name="x"), 409, "RECORD_LOCKED")
    refused(delete(north, "trip", locked.trip), 409, "RECORD_LOCKED")
    records = [{"id": each["id"], "data": {"name": "x"}} for each in (locked.free, claim)]
    batch = {"operation": "upsert", "records": records, "options": {"atomic": False, "continueOnError": True}}
    results = north.post("/data/claim/batch", batch).json()["results"]
    assert [result["success"] for result in results] == [True, False]
    assert "RECORD_LOCKED" in str(results[1])

    ok(patch(locked.system, "claim", claim, name="by system"))
    assert sorted(column(north, "claim")) == ["by system", "x"]
    [namesake] = create_many(locked.south, "claim", [{"id": "one"}])
    ok(patch(locked.south, "claim", namesake, name="free"))


def test_a_lock_has_one_holder_and_ends_with_it_or_with_its_record(locked):
    north, claim, locks = locked.north, locked.claim, locked.locks
    assert jsontext.load(locks.LockRecord(request(claim, status="pending")).record.text) == locked.shown
    as_user = acting(locked, north.organization, north.id).stub(LockServiceStub)
    outsider = acting(locked, locked.south.organization, system=True).stub(LockServiceStub)
    for call, asked, reason in (
        (locks.LockRecord, request(claim, "second"), Reason.RECORD_LOCKED),
        (as_user.UnlockRecord, release(claim), Reason.PERMISSION_DENIED),
        (outsider.LockRecord, request(claim), Reason.RECORD_NOT_FOUND),
        (locks.UnlockRecord, release(claim, status=["no text"]), Reason.VALIDATION_FAILED),
    ):
        with pytest.raises(TenonError) as refusal:
            call(asked)
        assert refusal.value.reason is reason
    locks.UnlockRecord(release(claim, "second", status="late"))
    refused(patch(north, "claim", claim, name="x"), 409, "RECORD_LOCKED")

    locks.UnlockRecord(release(claim, status="approved"))
    assert ok(patch(north, "claim", claim, name="x"))["record"]["status"] == "approved"

    locks.LockRecord(request(claim))
    ok(delete(north, "claim", claim))
    assert not locks.UnlockRecord(release(claim)).HasField("record")
    create_many(north, "claim", [{"id": "one"}])
    ok(patch(north, "claim", claim, name="anew"))
