"""Objects and options that get new names, by every door, and the way back."""

import pytest

from tests.support import flows
from tests.support.events import feed, history
from tests.support.items import (
    P,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    findings,
    install,
    item,
    lookup,
    names,
    problems,
    put,
    rows,
    save,
)
from tests.support.people import grant, new_user
from tests.support.records import column, delete, patch, summary
from tests.support.released import store_row
from tests.support.stack import ok, refused


def choice(*values, kind="select", **renamed):
    options = [{"value": each} for each in values] + [{"value": k, "renamedFrom": v} for k, v in renamed.items()]
    return {"type": kind, "options": options}


def app(number, *objects, **more):
    return an_artifact(P, f"{number}.0.0", objects=list(objects), **more)


def revert(client, written, **options):
    return ok(client.post(f"/packages/{P}/commits/{written['commitId']}/revert", **options))


def steps(answer):
    return [(each["object"], each["field"], each["action"], each["rows"]) for each in answer["plan"]["storage"]]


def fill(client, *values):
    return [add_row(client, "task", name=f"n{place}", state=value) for place, value in enumerate(values)]


def states(client):
    return column(client, "task", "state", orderBy="name")


def desk(number, name, **keys):
    parent = an_object(name, up="tree", notes=summary("note", "count")) | keys
    return app(number, parent, an_object("note", about=lookup(name)))


def test_a_renamed_object_keeps_its_records_lookups_and_history_there_and_back(stack, operator):
    install(operator, desk(1, "ticket"))
    ticket = add_row(operator, "ticket", name="first")
    add_row(operator, "ticket", name="second", up=ticket["id"])
    add_row(operator, "note", about=ticket["id"])

    def holds(name, gone):
        assert column(operator, name, "notes", orderBy="name") == [1, 0]
        assert column(operator, "note", "about", where={"about.name": "first"}) == [ticket["id"]]
        assert [each["action"] for each in history(operator, name, ticket)] == ["create"]
        refused(operator.get(f"/data/{gone}"), 404, "OBJECT_NOT_FOUND")
        assert problems(stack) == []

    newer = desk(3, "issue", renamedFrom=["case", "ticket"])
    assert steps(install(operator, newer, dryRun=True)) == [("issue", None, "rename", 2)]
    upgrade = install(operator, newer)
    holds("issue", "ticket")
    revert(operator, upgrade)
    holds("ticket", "issue")
    install(operator, newer)
    install(operator, desk(2, "case", renamedFrom="ticket"), force=True)
    holds("case", "issue")
    install(operator, desk(1, "ticket"), force=True)
    holds("ticket", "case")
    ok(operator.delete(f"/marketplace/install-local/{P}"))
    install(operator, desk(4, "matter", renamedFrom="ticket"))
    holds("matter", "ticket")


def test_a_save_renames_an_object_once_nothing_names_it_and_a_rollback_undoes_that(stack, operator):
    create_package(operator, P)
    save(operator, "object", an_object("ticket"), P)
    save(operator, "object_extension", {"extend": "ticket", "fields": {"more": {"type": "text"}}}, P)
    save(operator, "permission", {"name": "agents", "objects": {"ticket": {"allowRead": True}}}, P)
    add_row(operator, "ticket", name="first", more="kept")
    renamed = an_object("issue") | {"renamedFrom": "ticket"}
    refused(put(operator, "object", renamed, P, force=True), 409, "DELETE_RESTRICTED")
    save(operator, "object", renamed, P, mode="draft")
    save(operator, "object_extension", {"extend": "issue", "fields": {"more": {"type": "text"}}}, P, mode="draft")
    save(operator, "permission", {"name": "agents", "objects": {}}, P, mode="draft")
    ok(operator.post(f"/packages/{P}/publish-drafts"))
    assert (names(operator, "object"), column(operator, "issue", "more")) == (["issue"], ["kept"])
    ok(operator.delete("/meta/object_extension/issue", package=P))
    ok(operator.post("/meta/object/ticket/rollback", {"toVersion": 1}, package=P))
    assert (names(operator, "object"), column(operator, "ticket")) == (["ticket"], ["first"])
    assert problems(stack) == []


def test_no_object_takes_the_records_of_another_package_or_of_one_that_stays(stack, operator):
    first = install(operator, app(1, an_object("ticket")))
    add_row(operator, "ticket", name="first")
    renamed = an_object("issue") | {"renamedFrom": "ticket"}
    save(operator, "object", renamed | {"name": "thief"})
    assert rows(operator, "thief") == []
    both = {"manifest": app(2, renamed, an_object("ticket"))}
    refused(operator.post("/marketplace/install-local", both), 409, "RESOURCE_CONFLICT")
    install(operator, app(2, renamed))
    install(operator, app(3, renamed, an_object("ticket", extra="text")))
    assert (column(operator, "issue"), rows(operator, "ticket")) == (["first"], [])
    ok(operator.post(f"/packages/{P}/rollback", {"commitId": first["commitId"]}))
    assert (column(operator, "ticket"), problems(stack)) == (["first"], [])


def test_a_waiting_run_follows_its_objects_rename(operator):
    def version(number, name, **keys):
        later = flows.node("make", "create_record", objectName=name, fields={"name": "late"})
        return app(number, an_object(name) | keys, flows=[flows.flow("slow", flows.wait("hold"), later)])

    install(operator, version(1, "ticket"))
    run = ok(flows.trigger(operator, "slow"))["runId"]
    install(operator, version(2, "issue", renamedFrom="ticket"))
    ok(operator.post(f"/automation/slow/runs/{run}/resume"))
    assert (flows.ended(operator, "slow", run)["status"], column(operator, "issue")) == ("completed", ["late"])


@pytest.mark.parametrize(
    ("field", "moved", "edit", "edit_undone"),
    [
        (choice("b", "c", x="a"), ["x", "b", "c"], "x", "a"),
        (choice("c", a="b", b="a"), ["b", "a", "c"], "a", "b"),
        (choice("c", x=["a", "b"]), ["x", "x", "c"], "x", "a"),
        (choice("c", b="a"), ["b", "b", "c"], "b", "b"),
        (choice("a", "b", "c", x=["y", "a"]), ["x", "b", "c"], "x", "a"),
    ],
    ids=["rename", "swap", "merge", "merge into another", "chain and reuse"],
)
def test_renamed_options_move_once_and_come_back_as_they_were(stack, operator, field, moved, edit, edit_undone):
    older, newer = app(1, an_object("task", state=choice("a", "b", "c"))), app(2, an_object("task", state=field))
    install(operator, older)
    first, _, last = fill(operator, "a", "b", "c")
    count = sum(old != new for old, new in zip("abc", moved, strict=True))
    assert steps(install(operator, newer, dryRun=True)) == [("task", "state", "rename_options", count)]
    upgrade = install(operator, newer)
    assert states(operator) == moved
    assert history(operator, "task", first)[0]["changes"]["state"]["after"] == moved[0]
    ok(patch(operator, "task", last, state=edit))
    revert(operator, upgrade)
    assert states(operator) == ["a", "b", edit_undone]
    assert history(operator, "task", last)[0]["changes"]["state"] == {"before": "c", "after": edit_undone}
    install(operator, newer)
    install(operator, app(3, an_object("task", state=field | {"label": "State"})))
    assert states(operator) == [*moved[:2], edit]
    install(operator, older, force=True)
    assert (states(operator), problems(stack)) == (["a", "b", edit_undone], [])


@pytest.mark.parametrize(("renamed", "edited"), [(choice("b", "c", x="a"), "b"), (choice("c", x="a", a="b"), "a")])
def test_a_seeded_value_that_a_rename_moved_is_no_edit(operator, renamed, edited):
    def version(number, field, state):
        seed = {"object": "task", "records": [{"name": name, "state": state} for name in ("edited", "left")]}
        return app(number, an_object("task", state=field), data=[seed])

    install(operator, version(1, choice("a", "b", "c"), "a"))
    ok(patch(operator, "task", {"id": column(operator, "task", "id", orderBy="name")[0]}, state="b"))
    for number, state in enumerate("xcx", 2):
        install(operator, version(number, renamed, state))
        assert states(operator) == [edited, state]


def test_a_picklists_options_merge_in_lists_and_go_back(stack, operator):
    def version(number, field):
        task = an_object("task", state={"type": "checkboxes", "picklist": "states"})
        return app(number, task, picklists=[{"name": "states", "options": field["options"]}])

    install(operator, version(2, choice("a", "b", "c")))
    fill(operator, ["a", "c", "b"], ["c"], None)
    upgrade = install(operator, version(3, choice("c", x=["a", "b"])))
    assert states(operator) == [["x", "c"], ["c"], None]
    revert(operator, upgrade)
    assert states(operator) == [["a", "c", "b"], ["c"], None]
    install(operator, version(4, choice("a", "b", z="c")))
    install(operator, version(1, choice("a", "b", "c")), force=True)
    assert (states(operator), problems(stack)) == ([["a", "c", "b"], ["c"], None], [])


def test_a_picklist_and_its_object_roll_back_apart(stack, operator):
    def picklist(field):
        return {"name": "states", "options": field["options"]}

    def task(**keys):
        return an_object("task", state={"type": "select", "picklist": "states"}) | keys

    install(operator, app(1, picklists=[picklist(choice("a", "b"))]))
    save(operator, "object", task())
    save(operator, "object", task(label="Chore"))
    fill(operator, "a", "b")
    upgrade = install(operator, app(2, picklists=[picklist(choice(x=["a", "b"]))]))
    ok(operator.post("/meta/object/task/rollback", {"toVersion": 1}))
    assert states(operator) == ["x", "x"]
    revert(operator, upgrade)
    assert (states(operator), problems(stack)) == (["a", "b"], [])


def test_a_deleted_records_events_are_judged_by_its_options_present_value(stack, operator):
    def version(number, field, hidden):
        task = an_object("task", state=field)
        return app(number, task, permissions=[policy(f"state != '{hidden}'")])

    install(operator, version(1, choice("a", "b"), "a"))
    member = new_user(stack, "member")
    ok(grant(operator, member, "agents"), 201)
    hidden, shown = fill(operator, "a", "b")
    for record in hidden, shown:
        ok(delete(operator, "task", record))
    install(operator, version(2, choice("b", x="a"), "x"))
    assert {event["recordId"] for event in feed(member)} == {shown["id"]}


def test_a_new_autonumber_takes_each_rows_day_in_its_organizations_time_zone(stack, operator):
    ok(
        operator.post(
            "/auth/organization/update", {"data": {"timezone": "Asia/Tokyo"}, "organizationId": "org_default"}
        )
    )
    save(operator, "object", an_object("task"))
    for name, moment in ("b", "2020-12-31T20:00:00.000Z"), ("a", "2020-12-31T10:00:00.000Z"):
        store_row(stack, "task", name=name, created_at=moment)
    save(operator, "object", an_object("task", state={"type": "autonumber", "autonumberFormat": "{YYYY}-{0}"}))
    assert states(operator) == ["2020-1", "2021-1"]


def policy(using):
    rule = {"name": "open", "object": "task", "operation": "select", "using": using}
    return {"name": "agents", "objects": {"task": {"allowRead": True}}, "rowLevelSecurity": [rule]}


def users_of(value):
    view, body = a_view("task.some"), {"language": "js", "source": "return"}
    hook = {"name": "guard", "object": "task", "events": ["beforeUpdate"], "body": body}
    check = f"if (ctx.input.state === '{value}') throw new Error('no')"
    find = flows.node("find", "get_record", objectName="task", filter={"state": {"$in": [value]}})
    return [
        ("permission", policy(f"state != '{value}'")),
        ("permission", policy(f"state in ['b', '{value}']")),
        ("hook", hook | {"condition": f"'{value}' == record.state"}),
        ("hook", hook | {"body": body | {"source": check}}),
        (
            "view",
            view | {"config": view["config"] | {"filter": [{"field": "state", "operator": "equals", "value": value}]}},
        ),
        ("flow", flows.flow("finder", find)),
        ("object", an_object("boss", open=summary("task", "count", filter={"state": value}))),
    ]


def test_an_option_is_not_renamed_while_an_item_tests_its_old_value(operator):
    save(operator, "object", an_object("task", state=choice("a", "b")))
    renamed = an_object("task", state=choice("b", x="a"))
    for (kind, stale), (_, fine) in zip(users_of("a"), users_of("b"), strict=True):
        save(operator, kind, stale)
        found = refused(put(operator, "object", renamed, force=True), 409, "DELETE_RESTRICTED")["references"]
        assert [(each["name"], each["option"]) for each in found] == [(stale["name"], "a")]
        save(operator, kind, fine)
    for rule in (
        {"type": "script", "condition": "record.state == 'a'"},
        {"type": "state_machine", "field": "state", "transitions": {"a": ["b"], "b": [], "x": []}},
    ):
        ruled = renamed | {"validations": [rule | {"name": "rule", "message": "No"}]}
        refused(put(operator, "object", ruled), 409, "DELETE_RESTRICTED")
    swapped = an_object("task", state=choice(a="b", b="a"))
    refused(put(operator, "object", swapped), 409, "DELETE_RESTRICTED")
    save(operator, "object", swapped, force=True, dryRun=True)
    save(operator, "object", renamed)


def test_a_policy_on_every_object_holds_up_a_rename_until_it_is_forced(operator):
    save(operator, "object", an_object("task", state=choice("a", "b")))
    rule = {"name": "open", "object": "*", "operation": "select", "using": "state != 'a'"}
    save(operator, "permission", {"name": "agents", "objects": {}, "rowLevelSecurity": [rule]})
    renamed = an_object("task", state=choice("b", x="a"))
    refused(put(operator, "object", renamed), 409, "DELETE_RESTRICTED")
    save(operator, "object", renamed, force=True)


def test_a_value_that_was_left_invalid_is_no_damage_after_its_object_is_renamed(stack, operator):
    install(operator, app(1, an_object("task", state=choice("a", "b"))))
    fill(operator, "a")
    install(operator, app(2, an_object("task", state=choice("b"))), force=True)
    install(operator, app(3, an_object("job", state=choice("b")) | {"renamedFrom": "task"}))
    assert problems(stack) == []


def test_a_revert_is_refused_while_a_later_policy_tests_the_new_value(operator):
    install(operator, app(1, an_object("task", state=choice("a", "b"))))
    upgrade = install(operator, app(2, an_object("task", state=choice("b", x="a"))))
    save(operator, "permission", policy("state != 'x'"))
    refused(operator.post(f"/packages/{P}/commits/{upgrade['commitId']}/revert"), 409, "DELETE_RESTRICTED")


def test_an_overlay_follows_the_renames_of_its_object_field_and_option(operator):
    def filtered(name, field, value):
        view = a_view(f"{name}.all")
        return view | {"config": view["config"] | {"filter": [{"field": field, "operator": "equals", "value": value}]}}

    install(operator, app(1, an_object("task", state=choice("a", "b")), viewItems=[a_view("task.all")]))
    save(operator, "view", filtered("task", "state", "a"), P)
    job = an_object("job", stage=choice("b", x="a") | {"renamedFrom": "state"}) | {"renamedFrom": "task"}
    install(operator, app(2, job, viewItems=[a_view("job.all")]))
    assert item(operator, "view", "job.all")["config"] == filtered("job", "stage", "x")["config"]


def test_text_splits_into_options_and_comes_back_as_it_was_typed(stack, operator):
    install(operator, app(1, an_object("task", state="text")))
    typed = ["red, Dark Blue;RED,", "rouge", " ; ", "green"]
    *_, last = fill(operator, *typed)
    field = choice(kind="multiselect", red="rouge")
    field["options"].append({"value": "blue", "label": "Dark blue"})
    newer = app(2, an_object("task", state=field))
    [issue] = refused(operator.post("/marketplace/install-local", {"manifest": newer}), 409, "DESTRUCTIVE_CHANGE")[
        "issues"
    ]
    assert issue["recordIds"] == [last["id"]]
    upgrade = install(operator, newer, force=True)
    assert states(operator) == [["red", "blue"], ["red"], None, None]
    ok(patch(operator, "task", last, state=["blue", "red"]))
    revert(operator, upgrade)
    assert (states(operator), problems(stack)) == ([*typed[:3], "blue, red"], [])


def test_a_summary_is_refused_with_the_cause_if_the_database_cannot_compute_its_formula(operator):
    def line(source):
        return an_object("line", net="number", bill=lookup("bill"), gross={"type": "formula", "expression": source})

    def bill(total):
        return an_object("bill", total=total)

    save(operator, "object", an_object("bill"))
    for source in "len(record.name)", "record.net > 1 ? record.net : 'none'":
        save(operator, "object", line(source))
        for total in summary("line", "sum", "gross"), summary("line", "count", filter={"gross": 2}):
            [issue] = refused(put(operator, "object", bill(total)), 422, "INVALID_METADATA")["issues"]
            assert (issue["path"], issue["code"]) == ("fields.total.summaryOperations", "uncomputable_summary")
    save(operator, "object", line("record.net * 2"))
    save(operator, "object", bill(summary("line", "sum", "gross")))
    refused(put(operator, "object", line("len(record.name)")), 422, "INVALID_METADATA")


def test_a_stored_summary_without_a_value_stays_and_is_listed(stack, operator, monkeypatch):
    line = an_object("line", bill=lookup("bill"), size={"type": "formula", "expression": "len(record.name)"})
    bill = an_object("bill", total=summary("line", "sum", "size"))
    with monkeypatch.context() as released:
        released.setattr("tenon_metadata.writing.tables.refuse_uncomputable_summaries", lambda *_: None)
        install(operator, app(1, line, bill))
    install(operator, app(2, line, bill | {"label": "Invoice"}))
    assert "'bill.total'" in str(findings(stack))
    assert problems(stack) == []


def test_a_path_in_an_objects_own_list_view_is_a_reference(operator):
    save(operator, "object", an_object("customer", tier="text"))

    def ticket(path):
        return an_object("ticket", customer=lookup("customer")) | {"listViews": {"all": {"columns": [path]}}}

    refused(put(operator, "object", ticket("customer.nope")), 422, "INVALID_METADATA")
    save(operator, "object", ticket("customer.tier"))
    refused(put(operator, "object", an_object("customer")), 409, "DELETE_RESTRICTED")
