from tests.support.artifacts import artifact, package_id, send
from tests.support.flows import NOTE, create, flow, node, note_names
from tests.support.people import join, new_organization, new_user
from tests.support.stack import ok, refused

LIMIT = {"enabled": True, "maxRequests": 2, "windowMs": 3_600_000}


def endpoint(name, method, path, **keys):
    return {"name": name, "method": method, "path": f"/api/v1/apps/shop/{path}", "type": "flow", "target": "add"} | keys


def operation(name, method, path="notes/one", **keys):
    params = {"object": "note", "operation": name}
    return endpoint(name, method, path, type="object_operation", target="note", objectParams=params, **keys)


def shop(*apis):
    steps = create("add", "{title}"), node("set", "assignment", assignments={"made": "{add.id}"})
    add = flow("add", *steps, inputs=["title"], outputs=["made"], runAs="system")
    document = artifact("shop", objects=[NOTE], flows=[add], apis=list(apis))
    document["manifest"]["namespace"] = "shop"
    return document


def test_an_object_operation_answers_as_the_data_api_with_the_callers_rights(start_stack):
    operator = (stack := start_stack()).operator
    renamed = [{"source": "lines.0.title", "target": "name"}]
    apis = [operation("find", "GET", "notes", cacheTtlSeconds=30), operation("create", "POST", inputMapping=renamed)]
    apis += [operation("get", "GET"), operation("update", "PATCH"), operation("delete", "DELETE")]
    ok(
        send(
            operator, shop(*apis, operation("find", "GET", "open", authRequired=False, rateLimit=LIMIT) | {"name": "o"})
        )
    )

    body, once = {"lines": [{"title": "a"}], "score": 5}, {"Idempotency-Key": "k"}
    made = ok(operator.post("/apps/shop/notes/one", body, headers=once), 201)
    assert ok(operator.post("/apps/shop/notes/one", body, headers=once), 201) == made
    assert (made["record"]["name"], made["record"]["score"]) == ("a", None)
    ok(operator.post("/data/note", {"name": "b"}), 201)
    for query in ({"sort": "-name", "limit": "1", "select": "name,score"}, {"name": "a", "$count": "false"}):
        found = operator.get("/apps/shop/notes", **query)
        assert ok(found) == ok(operator.get("/data/note", **query))
    assert found.headers["Cache-Control"] == "private, max-age=30"
    assert ok(operator.get("/apps/shop/notes", filter='{"name": "b"}'))["total"] == 1
    refused(operator.get("/apps/shop/notes", limit="many"), 400, "INVALID_REQUEST")
    refused(operator.get("/apps/shop/notes/one", id=made["id"], object="other"), 400, "INVALID_REQUEST")

    ok(operator.patch("/apps/shop/notes/one", {"score": 2}, id=made["id"]))
    assert ok(operator.get("/apps/shop/notes/one", id=made["id"])) == ok(operator.get(f"/data/note/{made['id']}"))
    refused(operator.delete("/apps/shop/notes/one"), 400, "VALIDATION_FAILED")
    refused(new_user(stack, "member").delete("/apps/shop/notes/one", id=made["id"]), 403, "PERMISSION_DENIED")
    ok(operator.delete("/apps/shop/notes/one", id=made["id"]))
    assert note_names(operator) == ["b"]
    for path in ("notes", "open"):
        refused(stack.client().get(f"/apps/shop/{path}"), 401, "UNAUTHENTICATED")
    refused(operator.put("/apps/shop/notes", {}), 404, "ENDPOINT_NOT_FOUND")
    ok(operator.patch(f"/packages/{package_id('shop')}/disable"))
    refused(operator.get("/apps/shop/notes"), 404, "ENDPOINT_NOT_FOUND")


def test_a_stranger_starts_a_flow_only_where_it_is_open_and_as_often_as_its_limit_allows(start_stack):
    operator, stranger = (stack := start_stack()).operator, stack.client()
    shown = [{"source": "output.made", "target": "note.id"}]
    public = endpoint("open", "POST", "open", authRequired=False, rateLimit=LIMIT, outputMapping=shown)
    ok(send(operator, shop(public, endpoint("closed", "POST", "closed"))))
    refused(stranger.post("/apps/shop/closed", {"title": "no"}), 401, "UNAUTHENTICATED")
    answer = ok(stranger.post("/apps/shop/open", {"title": "a"}))
    assert answer == {"note": {"id": ok(operator.get("/data/note"))["records"][0]["id"]}}
    refused(stranger.post("/apps/shop/open", {}), 400, "FLOW_FAILED")
    limited = stranger.post("/apps/shop/open", {"title": "c"}, headers={"X-Forwarded-For": "192.0.2.1"})
    refused(limited, 429, "TOO_MANY_REQUESTS")
    assert int(limited.headers["Retry-After"]) > 1000
    ok(operator.post("/apps/shop/open", title="d"))
    assert note_names(operator) == ["a", "d"]


def test_under_a_wall_a_member_runs_a_flow_in_their_organization_and_a_stranger_in_none(start_stack):
    stack = start_stack(posture="isolated")
    ok(send(stack.operator, shop(endpoint("open", "POST", "open", authRequired=False, rateLimit=LIMIT))))
    admin, member = new_user(stack, "admin"), new_user(stack, "member")
    join(stack, member, new_organization(admin, "north"))
    assert ok(member.post("/apps/shop/open", {"params": {"title": "a"}}))["status"] == "completed"
    refused(stack.client().post("/apps/shop/open", {"title": "b"}), 401, "UNAUTHENTICATED")
    assert (note_names(admin), note_names(stack.operator)) == (["a"], [])


def test_an_endpoint_that_could_not_do_as_it_says_is_refused(start_stack):
    operator = start_stack().operator
    for keys, path in [
        ({"path": "/api/v1/apps/other/x"}, "path"),
        ({"path": "/api/v1/data/note"}, "path"),
        ({"path": "/api/v1/apps/shop/:id"}, "path"),
        ({"authRequired": False}, "rateLimit"),
        ({"rateLimit": {"enabled": True, "max": 1}}, "rateLimit.max"),
        ({"inputMapping": [{"source": "a", "target": "b", "transform": "up"}]}, "inputMapping[0].transform"),
        ({"outputMapping": [{"source": "a", "target": each} for each in ("b", "b.c")]}, "outputMapping[1].target"),
        (operation("delete", "GET"), "method"),
    ]:
        answer = send(operator, shop(endpoint("e", "POST", "x") | keys))
        [issue] = refused(answer, 422, "INVALID_METADATA")["details"]["issues"]
        assert issue["path"].endswith(path)


def test_a_duplicate_answers_in_its_own_namespace(start_stack):
    operator = start_stack().operator
    document = artifact(
        "shop", flows=[flow("shop_ping")], apis=[endpoint("shop_e", "POST", "ping", target="shop_ping")]
    )
    document["manifest"]["namespace"] = "shop"
    ok(operator.put(f"/packages/{package_id('shop')}", document))
    copy = {"targetPackageId": "com.example.store", "targetNamespace": "store"}
    assert ok(operator.post(f"/packages/{package_id('shop')}/duplicate", copy))["success"]
    for namespace in ("shop", "store"):
        run_id = ok(operator.post(f"/apps/{namespace}/ping"))["runId"]
        ok(operator.get(f"/automation/{namespace}_ping/runs/{run_id}"))
