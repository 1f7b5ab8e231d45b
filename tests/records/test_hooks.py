import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hooks import API, a_hook, hook
from tests.support.items import add_row, lookup, put, rows, save
from tests.support.people import new_organization, new_user
from tests.support.records import CRUD, column, create_many, define, delete, holder, master, patch, read
from tests.support.stack import ok, refused

READONLY = {"type": "text", "readonly": True}
NOTE = "await ctx.api.object('trace').insert({name: %s});"


@pytest.fixture
def shop(stack):
    define(stack, "item", {"name": "text", "amount": "number", "stamp": READONLY})
    define(stack, "trace", {"name": "text", "seen": "json"})
    return stack


def test_before_hooks_run_by_priority_on_one_input_between_the_defaults_and_validation(stack, operator):
    required, given = {"type": "text", "required": True}, {"type": "text", "defaultValue": "d"}
    define(stack, "item", {"name": required, "kind": given, "amount": {"type": "number", "max": 5}, "note": "text"})
    hook(stack, "a_late", "item", "beforeInsert", "return {name: ctx.input.name + '!'}", priority=200)
    hook(stack, "b_early", ["item"], "beforeInsert", "ctx.input.data.name = ctx.input.kind; delete ctx.input.note")
    item = add_row(operator, "item", note="gone")
    assert (item["name"], item["note"]) == ("d!", None)

    hook(stack, "double", "*", "beforeUpdate", "ctx.input.amount *= 2")
    assert ok(patch(operator, "item", item, amount="2"))["record"]["amount"] == 4
    refused(patch(operator, "item", item, amount=3), 400, "VALIDATION_FAILED")
    hook(stack, "double", "*", "beforeUpdate", "ctx.input.nothing = 1")
    assert refused(patch(operator, "item", item, amount=1), 400, "INVALID_FIELD")["hook"] == "double"


def test_neither_a_hook_nor_a_caller_gets_a_bad_value_past_validation(shop, operator):
    def create(**values):
        return operator.post("/data/item", values)

    hook(shop, "h", "item", "beforeInsert", "if (ctx.input.name) ctx.input.amount = true")
    assert ok(create(amount=1), 201)["record"]["amount"] == 1
    refused(create(amount=1, name="equal to 1, but no number"), 400, "VALIDATION_FAILED")
    refused(create(amount="none"), 400, "VALIDATION_FAILED")


@pytest.mark.parametrize("source", ["ctx.input.region = null", "delete ctx.input.region"])
def test_a_field_that_a_hook_clears_on_an_insert_gets_its_default(stack, operator, source):
    define(stack, "item", {"region": {"type": "text", "defaultValue": "EU"}})
    hook(stack, "h", "item", "beforeInsert", source)
    assert add_row(operator, "item", region="US")["region"] == "EU"


def test_a_read_only_value_is_kept_only_if_a_hook_assigned_it(shop, operator):
    hook(shop, "h", "item", "beforeInsert", "ctx.input.name = ctx.input.stamp; return ctx.input")
    item = add_row(operator, "item", stamp="mine")
    assert (item["name"], item["stamp"]) == ("mine", None)
    hook(shop, "h", "item", "beforeInsert", "ctx.input.stamp = 'mine'; ctx.input.created_by = 'x'")
    item = add_row(operator, "item", stamp="mine")
    assert (item["stamp"], item["created_by"]) == ("mine", item["owner_id"])

    hook(shop, "guard", "item", "beforeUpdate", "throw 'No'", condition="record.stamp == 'mine'")
    refused(patch(operator, "item", item, stamp="other", name="n"), 400, "VALIDATION_ERROR")


def test_ctx_shows_each_event(shop, operator):
    seen = "{event: ctx.event, input: ctx.input, previous: ctx.previous, result: ctx.result, user: ctx.user, "
    seen += "options: ctx.input.options, title: await ctx.title(), id: ctx.crypto.randomUUID(), at: ctx.dispatch}"
    events = "beforeInsert afterInsert beforeUpdate afterUpdate beforeDelete afterDelete"
    hook(shop, "h", "item", events, f"await ctx.api.object('trace').insert({{seen: {seen}}})", [*API, "crypto.uuid"])
    item = add_row(operator, "item", name="a")
    changed = ok(patch(operator, "item", item, amount=2))["record"]
    ok(delete(operator, "item", item))

    traced = {each["event"]: each for each in column(operator, "trace", "seen")}
    assert list(traced) == events.split()
    assert "id" not in traced["beforeInsert"]["input"]
    assert traced["beforeInsert"]["input"]["owner_id"] == traced["beforeInsert"]["user"]["id"] == item["owner_id"]
    assert traced["beforeUpdate"]["input"].keys() == {"id", "amount", "updated_at", "updated_by"}
    assert traced["beforeUpdate"]["options"] == {"where": {"id": item["id"]}}
    assert [each["previous"] for each in traced.values()] == [None, None, item, item, changed, changed]
    assert [each["result"] for each in traced.values()] == [None, item, None, changed, None, True]
    assert {each["title"] for each in traced.values()} == {"a"}
    assert len({each["id"] for each in traced.values()}) == 6
    assert traced["afterDelete"]["at"] == {"mode": "record", "index": 0}


def test_a_refusal_anywhere_undoes_what_hooks_wrote_for_that_record(shop, operator):
    hook(shop, "note", "item", "beforeInsert", NOTE % "ctx.input.name", API)
    hook(shop, "veto", "item", "afterInsert", "if (ctx.result.name == 'bad') throw new Error('No')")
    error = refused(operator.post("/data/item", {"name": "bad"}), 400, "VALIDATION_ERROR")
    assert (error["error"], error["hook"], error["object"]) == ("No", "veto", "item")
    refused(operator.post("/data/item/createMany", [{"name": "a"}, {"name": "bad"}]), 400, "VALIDATION_ERROR")
    assert column(operator, "trace") == column(operator, "item") == []

    records = [{"data": data} for data in ({"name": "a"}, {"name": "bad"}, {"name": "c", "amount": "x"}, {"name": "d"})]
    batch = {"operation": "upsert", "records": records, "options": {"continueOnError": True, "atomic": False}}
    assert [each["success"] for each in ok(operator.post("/data/item/batch", batch))["results"]] == [1, 0, 0, 1]
    assert column(operator, "trace") == column(operator, "item") == ["a", "d"]


def test_the_api_reads_and_writes_inside_the_write(shop, operator):
    source = """
        const items = ctx.api.object('item'), seen = {};
        const orderBy = [{field: 'amount', order: 'desc'}];
        const aggregations = [{function: 'sum', field: 'amount', alias: 's'}];
        const [a] = await items.insert([{name: 'a', amount: 1}, {name: 'b', amount: 2}, {name: 'b', amount: 4}]);
        seen.find = await items.find({filter: {name: 'b'}, fields: ['amount'], orderBy});
        seen.sums = await items.aggregate({groupBy: ['name'], aggregations});
        seen.updated = (await items.update({id: a.id, amount: 9})).amount;
        seen.many = await items.update({amount: 0}, {where: {name: 'b'}, multi: true});
        seen.codes = [];
        for (const call of [
            () => items.update({id: 'none'}), () => items.update({amount: 1}, {where: {id: a.id, amount: 1}}),
            () => items.delete({where: {name: 'b'}}), () => items.delete({multi: true}), () => items.find({top: 1}),
            () => items.insert([{name: 'half'}, {amount: 'x'}]), () => items.insert({id: a.id}), () => items.findOne(),
            () => ctx.api.transaction(async () => { await items.insert({name: 'undone'}); throw {code: 'MINE'} }),
        ]) await call().catch((error) => seen.codes.push(error.code));
        await ctx.api.transaction(() => items.delete({where: {id: a.id}}));
        seen.left = [await items.count(), await items.findOne({where: {name: 'a'}})];
        ctx.input.seen = seen;
    """
    hook(shop, "h", "trace", "beforeInsert", source, API)
    assert add_row(operator, "trace")["seen"] == {
        "find": [{"amount": 4}, {"amount": 2}],
        "sums": [{"name": "a", "s": 1}, {"name": "b", "s": 6}],
        "updated": 9,
        "many": 2,
        "codes": [
            *["RECORD_NOT_FOUND"] * 2,
            *["INVALID_REQUEST"] * 3,
            *["VALIDATION_FAILED", "UNIQUE_VIOLATION", "INVALID_REQUEST", "MINE"],
        ],
        "left": [2, None],
    }
    assert column(operator, "item", "amount") == [0, 0]
    assert {event["cause"] for event in ok(operator.get("/events", object="item"))["events"]} == {"hook"}

    hook(shop, "h", "trace", "beforeInsert", "await ctx.api.object('item').insert({amount: 'x'})", API)
    assert refused(operator.post("/data/trace", {}), 400, "VALIDATION_FAILED")["fields"][0]["field"] == "amount"


def test_an_answer_has_the_record_as_its_after_hooks_left_it(shop, operator):
    source = "await ctx.api.object('item').update({id: ctx.result.id, stamp: 'late'})"
    hook(shop, "h", "item", "afterInsert", source, API, runAs="system")
    item = add_row(operator, "item")
    assert (item["stamp"], item) == ("late", read(operator, "item", item))


def test_each_record_of_a_batch_sees_those_before_it(shop, operator):
    hook(shop, "h", "item", "beforeInsert", "ctx.input.amount = await ctx.api.object('item').count()", ["api.read"])
    assert [each["amount"] for each in create_many(operator, "item", [{}, {}, {}])] == [0, 1, 2]


def test_cascades_fire_the_hooks_of_what_they_delete_and_clear(shop, operator):
    define(shop, "line", {"name": "text", "item": master("item")})
    define(shop, "tag", {"name": "text", "item": lookup("item"), "stamp": READONLY})
    roll_up = "await ctx.api.object('item').update({id: ctx.previous.item, amount: 0});"
    hook(shop, "lines", "line", "beforeDelete afterDelete", roll_up + NOTE % "ctx.event", API)
    hook(shop, "keep", "line", "beforeDelete", "throw 'Kept'", condition="record.name == 'keep'")
    hook(shop, "tags", "tag", "beforeUpdate afterUpdate", "ctx.input.stamp = 'orphan';" + NOTE % "ctx.event", API)
    item = add_row(operator, "item")
    line, tag = add_row(operator, "line", item=item["id"], name="keep"), add_row(operator, "tag", item=item["id"])
    assert refused(delete(operator, "item", item), 400, "VALIDATION_ERROR")["hook"] == "keep"

    ok(patch(operator, "line", line, name="go"))
    ok(operator.post("/data/item/deleteMany", {"ids": [item["id"], add_row(operator, "item")["id"]]}))
    assert column(operator, "trace") == ["beforeDelete", "beforeUpdate", "afterDelete", "afterUpdate"]
    assert column(operator, "line") == column(operator, "item") == []
    assert [read(operator, "tag", tag)[name] for name in ("item", "stamp")] == [None, "orphan"]


def test_a_hook_has_the_writers_rights_unless_it_runs_as_the_system(shop, operator):
    define(shop, "ticket", {"trace": lookup("trace")})
    user = holder(shop, {"ticket": CRUD})
    source = "ctx.input.trace = (await ctx.api.object('trace').insert({})).id"
    hook(shop, "h", "ticket", "beforeInsert", source, API)
    refused(user.post("/data/ticket", {}), 403, "PERMISSION_DENIED")
    hook(shop, "h", "ticket", "beforeInsert", source, API, runAs="system")
    assert [add_row(user, "ticket")["trace"]] == column(operator, "trace", "id")

    for run_as, status in (("inherit", 201), ("user", 403)):
        hook(shop, "inner", "trace", "afterInsert", "await ctx.api.object('item').count()", API, runAs=run_as)
        assert user.post("/data/ticket", {}).status_code == status


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_system_rights_end_at_the_organization_of_the_record(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    define(stack, "item", {"name": "text"})
    define(stack, "trace", {"seen": "json"})
    owner = new_user(stack, "owner")
    north = new_organization(owner, "north")
    theirs = add_row(owner, "item", name="north")
    new_organization(owner, "south")
    source = f"""
        const items = ctx.api.object('item'), code = (error) => error.code;
        ctx.input.organization_id = '{north}';
        ctx.input.seen = [
            await items.count(), await items.update({{name: 'x'}}, {{where: {{}}, multi: true}}),
            await items.delete({{where: {{id: '{theirs["id"]}'}}}}).catch(code),
            await items.insert({{organization_id: '{north}'}}).catch(code),
        ]"""
    hook(stack, "h", "trace", "beforeInsert", source, API, runAs="system")
    trace = add_row(owner, "trace")
    assert trace["seen"] == [0, 0, "RECORD_NOT_FOUND", "PERMISSION_DENIED"]
    assert trace["organization_id"] != north


def test_each_failure_is_a_clear_error_that_names_the_hook(shop, operator):
    user = holder(shop, {"item": CRUD, "trace": CRUD})
    for source, limit in (
        ("while (true) {}", "cpu"),
        ("const all = []; while (true) all.push(new ArrayBuffer(4e6))", "memory"),
        ("try { await ctx.api.object('trace').count() } catch {}", "capability"),
    ):
        hook(shop, "h", "item", "beforeInsert", source)
        error = refused(user.post("/data/item", {}), 422, "SCRIPT_FAILED")
        assert (error["hook"], error["limit"]) == ("h", limit)

    hook(shop, "h", "item", "afterInsert", NOTE % 1 + "\nprivateName.x", API)
    assert refused(operator.post("/data/item", {}), 422, "SCRIPT_FAILED")["line"] == 2
    assert "privateName" not in str(refused(user.post("/data/item", {}), 422, "SCRIPT_FAILED"))

    hook(shop, "h", "item", "beforeInsert", "", condition="record.amount > 5", onError="log")
    refused(user.post("/data/item", {}), 422, "SCRIPT_FAILED")

    hook(shop, "h", "item", "beforeInsert", "throw Object.assign(Error('Taken'), {status: 409, code: 'SEAT'})")
    assert refused(user.post("/data/item", {}), 409, "RESOURCE_CONFLICT")["declaredCode"] == "SEAT"

    hook(shop, "h", "item", "afterInsert", "try { await ctx.api.object('item').insert({}) } catch {}", API)
    assert refused(user.post("/data/item", {}), 400, "VALIDATION_ERROR")["chain"] == ["hook:h"] * 17

    hook(shop, "h", "item", "afterInsert", "while (true) await ctx.api.object('trace').insert({})", API, timeoutMs=50)
    assert refused(user.post("/data/item", {}), 422, "SCRIPT_FAILED")["limit"] == "wall_time"
    assert rows(operator, "item") == rows(operator, "trace") == []


def test_a_logged_failure_loses_only_that_hooks_changes_and_a_retry_begins_afresh(shop, operator, caplog):
    source = "ctx.log.info('try', {n: 1}); ctx.input.name = 'x';" + NOTE % 1 + "throw 'No'"
    policy = {"maxRetries": 2, "backoffMs": 60_000}
    hook(shop, "h", "item", "beforeInsert", source, [*API, "log"], onError="log", retryPolicy=policy)
    ok(operator.get("/data/item")), ok(operator.get("/data/trace"))
    with caplog.at_level(logging.INFO, "tenon_logic"):
        assert add_row(operator, "item", name="a")["name"] == "a"
    assert rows(operator, "trace") == []
    assert caplog.text.count('"try" {"n":1}') == 3


def test_a_script_sees_no_password_and_no_secret(shop, operator):
    define(shop, "vault", {"word": "password", "key": "secret", "copy": "text"})
    source = "ctx.input.copy = JSON.stringify([ctx.input, ctx.previous]); ctx.input.key = ctx.input.key"
    hook(shop, "h", "vault", "beforeInsert beforeUpdate", source)
    vault = add_row(operator, "vault", word="hunter2hunter2", key="hunter3")
    changed = ok(patch(operator, "vault", vault, key="hunter4", copy=None))["record"]
    assert "hunter" not in json.dumps([vault, changed])
    assert json.loads(vault["copy"])[0]["key"] == vault["key"] is not None


def test_a_hook_runs_from_the_next_call_and_stops_when_it_is_switched_off_or_removed(shop, operator):
    expression = {"language": "expression", "source": "({name: __input.name.toUpperCase()})"}
    save(operator, "hook", a_hook("h", "item", "beforeInsert", "") | {"body": expression})
    names = [add_row(operator, "item", name="a")["name"]]
    for enabled in (False, True):
        ok(operator.post("/meta/hook/h/toggle", {"enabled": enabled}))
        names.append(add_row(operator, "item", name="a")["name"])
    ok(operator.delete("/meta/hook/h"))
    assert [*names, add_row(operator, "item", name="a")["name"]] == ["A", "a", "A", "a"]
    for keys in ({"events": ["beforeCreate"]}, {"events": []}, {"runAs": "root"}, {"body": None}):
        refused(put(operator, "hook", a_hook("h", "item", "beforeInsert", "") | keys), 422, "INVALID_METADATA")


def test_every_way_of_changing_the_input_counts(shop, operator):
    for source, expected in (
        ("ctx.input.seen.push(2)", ("a", [1, 2])),
        ("ctx.input = {name: 'b'}", ("b", None)),
        ("ctx.input.data = {name: 'b'}; ctx.input.options = {}", ("b", [1])),
        ("ctx.input.name = undefined; return false", (None, [1])),
        ("return {...ctx.input, seen: {n: 1}}", ("a", {"n": 1})),
    ):
        hook(shop, "h", "trace", "beforeInsert", source)
        trace = add_row(operator, "trace", name="a", seen=[1])
        assert (trace["name"], trace["seen"]) == expected

    define(shop, "odd", {"data": "text", "options": "text"})
    hook(shop, "h", "odd", "beforeInsert", "ctx.input.options = ctx.input.data")
    assert add_row(operator, "odd", data="own")["options"] == "own"


def test_hooks_that_read_and_then_write_lose_no_update(shop, operator):
    counter = add_row(operator, "item", amount=0)
    source = """
        const items = ctx.api.object('item'), [{id, amount}] = await items.find();
        await items.update({id, amount: amount + 1})"""
    hook(shop, "count", "trace", "afterInsert", source, API)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: add_row(operator, "trace"), range(20)))
    assert read(operator, "item", counter)["amount"] == 20


def test_a_batch_does_not_multiply_an_endless_loop(shop, operator, caplog):
    hook(shop, "h", "item", "beforeInsert", "while (true) {}", timeoutMs=20)
    batch = {"operation": "create", "records": [{"data": {}}] * 50, "options": {"continueOnError": True}}
    results = ok(operator.post("/data/item/batch", batch))["results"]
    assert [each["errors"][0]["code"] for each in results] == ["SCRIPT_FAILED"] * 50
    assert caplog.text.count("was stopped") == 3
