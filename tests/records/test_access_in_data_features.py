"""Paths, groups, datasets, searches, exports, imports and files show a caller the same records as a list does."""

import csv
import io

import pytest

from tenon.records.v1 import exports_pb2 as pb
from tenon.records.v1.exports_pb2_grpc import ExportServiceStub
from tenon_model.errors import Reason, TenonError
from tenon_records.transfer import exports
from tests.support.files import attach, download, upload
from tests.support.hierarchy import new_team, share
from tests.support.people import ORGANIZATION, activate, grant, join, new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import CRUD, column, create_many, define, holder, query
from tests.support.stack import ok, refused

RIGHTS = dict.fromkeys(("client", "deal"), CRUD | {"allowExport": True})
FORMULAS = {
    "twice": {"type": "formula", "expression": "record.worth * 2"},
    "shout": {"type": "formula", "expression": "upper(record.name)"},
}
DATASET = {
    "name": "deals",
    "object": "deal",
    "dimensions": [{"name": "client", "field": "client"}],
    "measures": [{"name": "worth", "aggregate": "sum", "field": "client.worth"}],
}


def office(start_stack, database_url, posture):
    """`north` and `south` each own private clients, with a file, an attachment and a public deal for each."""
    stack = start_stack(database_url=database_url, posture=posture)
    fields = {"name": "text", "worth": "number", "code": {"type": "text", "unique": True}, "scan": "file", **FORMULAS}
    define(stack, "client", fields, sharingModel="private", enable={"files": True})
    define(stack, "deal", {"name": "text", "client": {"type": "lookup", "reference": "client"}})
    stack.files = {}
    for side, worths in (("north", {"ash": 1, "birch": 10, "cedar": 100}), ("south", {"date": 1000, "elm": 10000})):
        setattr(stack, side, owner := new_user(stack, side))
        owner.organization = new_organization(owner, side)
        for name, worth in worths.items():
            stack.files[name] = scan, attached = upload(owner), upload(owner, name=name)
            client = {"id": f"id-{name}", "name": name, "worth": worth, "code": f"c-{name}", "scan": scan}
            ok(owner.post("/data/client", client), 201)
            ok(attach(owner, "client", client["id"], attached), 201)
            ok(owner.post("/data/deal", {"name": "deal", "client": client["id"]}), 201)
    return stack


def exported(user, name, field):
    answer = user.get(f"/data/{name}/export", fields=field, header="false")
    assert answer.status_code == 200, answer.text
    return [row[0] for row in csv.reader(io.StringIO(answer.content.decode("utf-8-sig")))]


def shows(stack, user, names, worth):
    """Asserts that each way of reading gives these clients alone."""
    everyone = sorted(stack.files)
    selection = {"dimensions": ["client"], "measures": ["worth"], "totals": {"groupings": [[]]}}
    report = ok(user.post("/analytics/dataset/query", {"dataset": DATASET, "selection": selection}))
    total = [{"function": "sum", "field": "client.twice", "alias": "twice"}]
    found = {
        "list": column(user, "client"),
        "filter": [n for n in everyone if ok(query(user, "deal", where={"client.name": n}, limit=0))["total"]],
        "formula": [n for n in everyone if column(user, "deal", where={"client.shout": n.upper()})],
        "groups": filter(None, column(user, "deal", "client.name", groupBy=["client.name"])),
        "dataset": [row["client"] for row in report["rows"] if row["client"] in everyone],
        "search": [hit["title"] for hit in ok(user.get("/search", q="c-"))["hits"]],
        "export": exported(user, "client", "name"),
        "labels": [name for name in exported(user, "deal", "client") if name in everyone],
        "attachments": column(user, "sys_attachment", "file_name"),
        "scans": [name for name, ids in stack.files.items() if download(user, ids[0]).is_success],
        "attached": [name for name, ids in stack.files.items() if download(user, ids[1]).is_success],
    }
    assert {way: sorted(some) for way, some in found.items()} == dict.fromkeys(found, names)
    assert report["totals"][0]["rows"] == [{"worth": worth}]
    assert column(user, "deal", "twice", aggregations=total) == [2 * worth]
    by_worth = column(user, "deal", "client", orderBy="-client.worth")
    assert by_worth[: len(names)] == [f"id-{name}" for name in reversed(names)]
    assert by_worth[len(names) :] == sorted(by_worth[len(names) :], reverse=True)


def imported(user, name, text, **options):
    results = ok(user.post(f"/data/{name}/import", {"csv": text, "dryRun": True, **options}))["results"]
    return [each.get("code") or each["action"] for each in results]


def test_a_share_opens_its_record_everywhere_until_it_ends(start_stack, database_url):
    stack = office(start_stack, database_url, "isolated")
    north = stack.north
    user = holder(stack, RIGHTS, north.organization)
    shows(stack, user, [], 0)
    own = ok(share(north, "client", {"id": "id-ash"}, user.id), 201)
    ok(share(north, "client", {"id": "id-birch"}, new_team(north, "Sales", user), "team", "edit"), 201)
    shows(stack, user, ["ash", "birch"], 11)

    lookups = "client\nash\nc-birch\ncedar\nid-cedar\nc-date\nid-date\nnobody"
    assert imported(user, "deal", lookups) == ["created"] * 2 + ["reference_not_found"] * 5
    updates = "code,worth\nc-ash,2\nc-birch,2\nc-cedar,2\nc-date,2\nnobody,2"
    outcomes = imported(user, "client", updates, writeMode="update", matchFields=["code"])
    assert outcomes == ["PERMISSION_DENIED", "updated", *["NO_MATCH"] * 3]

    link = ok(user.get(f"/storage/files/{stack.files['ash'][0]}/url"))["url"]
    assert stack.http.get(link).content == b"hello"
    assert north.delete(f"/data/client/id-ash/shares/{own['id']}").is_success
    shows(stack, user, ["birch"], 10)
    assert stack.http.get(link).status_code == 404


def test_under_group_each_organizations_records_follow_the_callers_role_there(start_stack, database_url):
    stack = office(start_stack, database_url, "group")
    north, south = stack.north, stack.south
    ok(stack.operator.put("/meta/permission/seller", {"name": "seller", "objects": RIGHTS}))
    shows(stack, north, ["ash", "birch", "cedar"], 111)
    join(stack, north, south.organization)
    ok(grant(stack.operator, north, "seller"), 201)
    activate(north, north.organization)
    shows(stack, north, ["ash", "birch", "cedar"], 111)
    ok(share(south, "client", {"id": "id-date"}, north.id), 201)
    shows(stack, north, ["ash", "birch", "cedar", "date"], 1111)
    shows(stack, south, ["date", "elm"], 11000)
    assert imported(north, "deal", "client\nash\ndate\nid-date") == ["created"] + ["reference_not_found"] * 2


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_a_member_who_is_removed_midway_gets_no_more(start_stack, monkeypatch, posture):
    monkeypatch.setattr(exports, "_PIECE_ROWS", 1)
    stack = office(start_stack, None, posture)
    user = holder(stack, RIGHTS, stack.north.organization)
    create_many(stack.north, "deal", [{}] * 3_000)
    credential = [("authorization", f"Bearer {user.token}")]
    stream = ExportServiceStub(stack.node.public).ExportRecords(
        pb.ExportRecordsRequest(object="deal"), metadata=credential
    )
    next(stream)
    own, begun = upload(user), ok(user.post("/storage/upload/presigned", {"filename": "a.txt", "size": 1}))
    removal = {"memberIdOrEmail": user.email, "organizationId": stack.north.organization}
    ok(stack.north.post(f"{ORGANIZATION}/remove-member", removal))
    with pytest.raises(TenonError) as caught:
        eventually(lambda: not next(stream))
    assert caught.value.reason in (Reason.PERMISSION_DENIED, Reason.UNAUTHENTICATED)
    assert download(user, own).status_code in (401, 404)
    refused(stack.http.put(begun["uploadUrl"], content=b"x"), 403, "PERMISSION_DENIED")


def test_attachments_are_imported_and_exported_as_their_records_allow(start_stack):
    stack = office(start_stack, None, "isolated")
    north, file_id = stack.north, upload(stack.north)
    rows = "".join(f"\nclient,id-{name},{file_id}" for name in ("ash", "date"))
    assert imported(north, "sys_attachment", f"parent_object,parent_id,file_id{rows}") == [
        "created",
        "RECORD_NOT_FOUND",
    ]
    assert sorted(exported(north, "sys_attachment", "file_name")) == ["ash", "birch", "cedar"]


def test_an_import_takes_the_ids_of_its_organizations_service_accounts_and_of_no_others(start_stack):
    stack = office(start_stack, None, "isolated")
    own, other = (
        ok(each.post("/service-accounts", {"name": "sync"}), 201)["id"] for each in (stack.north, stack.south)
    )
    for field, options in (("owner_id", {}), ("created_by", {"treatAsHistorical": True})):
        outcomes = imported(stack.north, "client", f"{field}\n{own}\n{other}\nnobody", **options)
        assert outcomes == ["created", "reference_not_found", "reference_not_found"]


def test_links_lead_to_the_public_address_whatever_host_a_request_names(start_stack):
    operator = start_stack(OS_PUBLIC_URL="https://app.example.com").operator
    headers = {"X-Forwarded-Host": "other.example.com"}
    begun = ok(operator.post("/storage/upload/presigned", {"filename": "a.txt", "size": 1}, headers=headers))
    links = begun["uploadUrl"], ok(operator.get(f"/storage/files/{upload(operator)}/url", headers=headers))["url"]
    assert {link.partition("/storage/")[0] for link in links} == {"https://app.example.com/api/v1"}
