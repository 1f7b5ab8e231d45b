from tests.support.hooks import API, a_hook, until, waiting
from tests.support.items import P, add_row, an_artifact, an_object, findings, install, lookup, rows
from tests.support.jobs import progress, start_import
from tests.support.records import column
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

OBJECTS = [an_object("item", rank="number", kind=lookup("kind"), note="text"), an_object("kind"), an_object("trace")]
SEEDS = [
    {"object": "item", "externalId": "name", "records": [{"name": "a", "kind": "k"}, {"name": "b", "kind": "k"}]},
    {"object": "kind", "externalId": "name", "records": [{"name": "k"}]},
]
BODILESS = {"name": "guard", "object": "item", "events": ["beforeInsert"], "handler": "guard"}


def app(*hooks, version="1.0.0", data=()):
    return an_artifact(P, version, objects=OBJECTS, hooks=list(hooks), data=list(data))


def attempt(client, artifact, **keys):
    return client.post("/marketplace/install-local", {"manifest": artifact, **keys})


def test_seed_rows_pass_before_hooks_and_start_nothing_else(stack, operator):
    source = """
        const items = ctx.api.object('item'), aggregations = [{function: 'max', field: 'rank', alias: 'top'}];
        ctx.input.rank = (await items.aggregate({aggregations}))[0].top + 1;
        const last = await items.findOne({orderBy: [{field: 'name', order: 'desc'}]});
        ctx.input.note = [await ctx.title('kind'), await items.count({where: {name: 'a'}}), last?.name].join();
        const trace = await ctx.api.object('trace').insert({});
        await ctx.api.object('trace').update({id: trace.id, name: String(ctx.session.isSystem)})"""
    hooks = [
        a_hook("rank", "item", "beforeInsert", source, API),
        a_hook("after", "item", "afterInsert", "throw 'No'"),
        a_hook("later", "item", "afterInsert", "", **{"async": True}),
    ]
    install(operator, app(*hooks, data=SEEDS))
    assert [(row["rank"], row["note"]) for row in rows(operator, "item")] == [(1, "k,0,"), (2, "k,1,a")]
    assert (column(operator, "trace"), waiting(stack)) == (["true", "true"], [])


def test_a_hook_that_refuses_a_seed_row_refuses_the_install(stack, operator):
    veto = a_hook("veto", "*", "beforeInsert", "throw 'No'", condition="record.name == 'b'")
    [issue] = refused(attempt(operator, app(veto, data=SEEDS)), 422, "INVALID_METADATA")["issues"]
    assert issue["path"].endswith("records[1]")
    assert "veto" in issue["message"]
    refused(operator.get("/data/item"), 404, "OBJECT_NOT_FOUND")


def test_imported_rows_pass_hooks(stack, operator):
    source = "if (ctx.input.name == 'bad') throw 'No'; ctx.input.rank = 1"
    install(operator, app(a_hook("rank", "item", "beforeInsert", source)))
    job = start_import(operator, "item", [{"name": "a"}, {"name": "bad"}, {"name": "c"}])
    until(lambda: progress(operator, job)[1:] == (2, 1))
    assert column(operator, "item", "rank") == [1, 1]


def test_a_hook_without_a_body_is_installed_only_switched_off_until_it_gets_one(stack, operator):
    assert refused(attempt(operator, app(BODILESS)), 422, "INVALID_METADATA")["hooks"] == ["guard"]
    refused(attempt(operator, app(BODILESS), disableHooks=["gaurd"]), 400, "INVALID_REQUEST")
    ok(attempt(operator, app(BODILESS, data=SEEDS), disableHooks=["guard"]))
    ok(attempt(operator, app(BODILESS | {"label": "Guard"}, version="1.1.0")))
    add_row(operator, "item")
    refused(operator.post("/meta/hook/guard/toggle", {"enabled": True}), 422, "INVALID_METADATA")

    install(operator, app(a_hook("guard", "item", "beforeInsert", "throw 'No'"), version="1.2.0"))
    refused(operator.post("/data/item", {}), 400, "VALIDATION_ERROR")


def test_a_start_installs_a_hook_without_a_body_if_it_is_listed(start_stack):
    add_row(start_stack(artifacts=[app(BODILESS)], OS_DISABLE_HOOKS="guard").operator, "item")


def test_the_hooks_of_a_disabled_package_stop(stack, operator):
    install(operator, an_artifact(P, hooks=[a_hook("veto", "*", "beforeInsert", "throw 'No'")]))
    ok(operator.put("/meta/object/own", an_object("own")))
    refused(operator.post("/data/own", {}), 400, "VALIDATION_ERROR")
    ok(operator.patch(f"/packages/{P}/disable", {}))
    add_row(operator, "own")


def test_a_stored_hook_that_cannot_run_closes_what_it_could_forbid(stack, operator):
    harmless = BODILESS | {"name": "harmless", "object": "kind", "onError": "log"}
    with earlier_rules(stack):
        install(operator, app(BODILESS, harmless))
    assert refused(operator.post("/data/item", {}), 422, "SCRIPT_FAILED")["hook"] == "guard"
    add_row(operator, "kind")
    assert "guard" in str(findings(stack))
    ok(operator.post("/meta/hook/guard/toggle", {"enabled": False}))
    add_row(operator, "item")
