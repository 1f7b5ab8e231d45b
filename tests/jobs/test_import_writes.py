"""What an import's rows do: they find records, name others, keep their history, or are only tried."""

import pytest

from tenon_model import limits
from tenon_records.transfer.imports import steps
from tests.support.jobs import count, start_import
from tests.support.records import CRUD, define, holder
from tests.support.stack import ok, refused

FIELDS = {
    "name": "text",
    "email": {"type": "email", "unique": True},
    "code": {"type": "number", "unique": True},
    "boss": {"type": "lookup", "reference": "person"},
    "number": {"type": "autonumber", "autonumberFormat": "P-{000}"},
}


@pytest.fixture
def operator(stack, monkeypatch):
    monkeypatch.setattr(steps, "STEP_ROWS", 2)
    define(stack, "person", FIELDS)
    return stack.operator


def send(client, csv, **options):
    return ok(client.post("/data/person/import", {"csv": csv, **options}))


def outcomes(answer):
    return [each.get("code") or each["action"] for each in sorted(answer["results"], key=lambda each: each["row"])]


def people(client, field):
    records = ok(client.get("/data/person"))["records"]
    names = {each["id"]: each["name"] for each in records}
    return {each["name"]: names.get(each[field], each[field]) for each in records}


def as_job(client, run_steps, csv, **options):
    job = start_import(client, "person", csv.encode(), **options)
    run_steps()
    return ok(client.get(f"/data/import/jobs/{job}/results"))


def test_lookups_find_stored_records_and_rows_anywhere_in_the_file(operator, run_steps):
    send(operator, "name,email,code\nÉlan,elan@example.com,7\nTwin,,\nTwin,,")
    file = (
        "name,boss\nAnn,Zed\nBob,elan\nCy,ELAN@example.com\nDi,7\nEd,Twin\nFay,Nobody\nGus,Dup\nDup,\nDup,\n"
        "Hal,Ida\nIda,Hal\nZed,Zed"
    )
    expected = ["created"] * 4 + ["reference_ambiguous", "reference_not_found", "reference_ambiguous"] + ["created"] * 5
    assert outcomes(as_job(operator, run_steps, file, dryRun="true")) == expected
    assert count(operator, "person") == 3
    assert outcomes(as_job(operator, run_steps, file)) == expected
    bosses = {name: boss for name, boss in people(operator, "boss").items() if boss}
    assert bosses == {"Ann": "Zed", "Bob": "Élan", "Cy": "Élan", "Di": "Élan", "Hal": "Ida", "Ida": "Hal", "Zed": "Zed"}


def test_an_upsert_updates_what_it_matches_and_can_be_undone(operator, run_steps):
    send(operator, "name,email,code\nAnn,ann@example.com,1\nBob,bob@example.com,2")
    file = (
        "name,email,code\nAnna,ANN@example.com,\nCy,cy@example.com,3\nCyd,cy@example.com,\nDi,,3\nRob,bob@example.com,"
    )
    expected = ["updated", "created", "updated", "UNIQUE_VIOLATION", "updated"]
    options = {"writeMode": "upsert", "matchFields": "email"}
    assert outcomes(as_job(operator, run_steps, file, dryRun="true", **options)) == expected
    job = as_job(operator, run_steps, file, **options)
    assert outcomes(job) == expected
    assert people(operator, "code") == {"Anna": 1, "Rob": 2, "Cyd": 3}
    later = send(operator, "code,name\n2,Robin\n9,Nobody", writeMode="update", matchFields=["code"])
    assert outcomes(later) == ["updated", "NO_MATCH"]
    undone = ok(operator.post(f"/data/import/jobs/{job['jobId']}/undo"))
    assert [undone[key] for key in ("deleted", "restored", "failed")] == [1, 1, 1]
    assert people(operator, "code") == {"Ann": 1, "Robin": 2}
    assert "undone already" in refusal_to_undo(operator, job["jobId"])


def refusal_to_undo(client, job_id):
    assert ok(client.get(f"/data/import/jobs/{job_id}"))["undoable"] is False
    return refused(client.post(f"/data/import/jobs/{job_id}/undo"), 409, "RESOURCE_CONFLICT")["message"]


def test_a_refusal_to_undo_names_its_cause(operator, run_steps, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_UNDO_ROWS", 2)
    assert "has not ended" in refusal_to_undo(operator, start_import(operator, "person", [{"name": "Ann"}]))
    for file, options, cause in (
        ("name\nBob", {"dryRun": "true"}, "dry run"),
        ("name\nBob\nCy\nDi", {}, "has 3 rows, and the limit is 2"),
        ("name,code\nEd,many", {}, "wrote no record"),
    ):
        assert cause in refusal_to_undo(operator, as_job(operator, run_steps, file, **options)["jobId"])


def test_a_historical_import_keeps_numbers_stamps_and_states_and_needs_modify_all(walled):
    rule = {"type": "state_machine", "name": "life", "field": "stage", "initialStates": ["new"], "transitions": {}}
    define(
        walled, "person", FIELDS | {"stage": "text"}, sharingModel="private", validations=[rule | {"message": "No."}]
    )
    north, file = walled.north, "name,number,created_at,stage\nAnn,,,new\nBob,P-001,2019-05-01 08:00,left"
    plain = send(north, file, dryRun=True)
    assert outcomes(plain) == ["created", "invalid_initial_state"]
    assert {each["column"] for each in plain["ignoredColumns"]} == {"number", "created_at"}
    member = holder(walled, {"person": CRUD}, north.organization)
    refused(member.post("/data/person/import", {"csv": file, "treatAsHistorical": True}), 403, "PERMISSION_DENIED")
    send(north, file, treatAsHistorical=True)
    send(north, f"name,owner\nCy,{member.email}")
    assert people(north, "number") == {"Ann": "P-002", "Bob": "P-001", "Cy": "P-003"}
    assert people(north, "created_at")["Bob"] == "2019-05-01T08:00:00.000Z"
    assert people(north, "owner_id")["Cy"] == member.id
    for stranger in (member, walled.south):
        assert outcomes(send(stranger, "name,boss\nDi,Ann")) == ["reference_not_found"]
        assert outcomes(send(stranger, "name\nAnn", writeMode="update", matchFields=["name"])) == ["NO_MATCH"]


def test_a_stored_mapping_transforms_columns_and_sets_the_mode(operator):
    entries = [
        {"source": ["First", "Last"], "target": "name", "transform": "join"},
        {"source": "Mail", "target": "email"},
        {"source": "Rank", "target": "code", "transform": "map", "params": {"valueMap": {"top": 1}}},
    ]
    mapping = {"name": "feed", "targetObject": "person", "fieldMapping": entries, "mode": "upsert"}
    ok(operator.put("/meta/mapping/feed", mapping | {"upsertKey": ["email"]}))
    file = "First,Last,Mail,Rank,name\nAnn,Lee,a@example.com,5,x\nAnn,Li,a@example.com,top,y"
    answer = send(operator, file, mappingName="feed")
    assert (outcomes(answer), answer["ignoredColumns"][0]["column"]) == (["created", "updated"], "name")
    assert people(operator, "code") == {"Ann Li": 1}
