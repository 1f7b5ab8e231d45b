import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from sqlalchemy.engine import Connection

from tenon_gateway.app import create_app
from tenon_rpc.gate import Gate
from tenon_rpc.services import SERVICES
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.wiring import Node
from tenon_store.backends.postgres.connector import _Connection
from tenon_store.backup import restoring, takeover
from tests.support.items import add_row, an_object, names
from tests.support.people import new_key, new_user
from tests.support.records import column, define
from tests.support.stack import OPERATOR, PASSWORD, Client, example, ok, refused

RENEWED = ("ledger_head", "identity_audit")


@pytest.fixture
def stack(place, serve, file):
    """It has moved on since the backup in `file`. Its `key` is the operator's, and is in the backup."""
    stack = serve(place, OS_SERVICE_TOKEN="t" * 32)
    define(stack, "note", {"name": "text"})
    add_row(stack.operator, "note", name="kept")
    stack.key = new_key(stack, stack.operator)
    place.run("backup", file)
    add_row(stack.operator, "note", name="lost")
    define(stack, "note", {"name": "text", "lost": "text"})
    return stack


def assert_as_saved(place, new_place, file):
    (copy := new_place("postgres" if place.url else "sqlite")).run("restore", file)
    found, saved = ({k: v for k, v in each.contents().items() if k not in RENEWED} for each in (place, copy))
    assert found == saved


def restore_at_the_gate(monkeypatch, place, file, *, admitted, rpc=""):
    """Restores once, just before or just after a gate admits a caller."""
    admit, done = Gate.admit, []

    def admit_and_restore(gate, method, *arguments):
        if method.internal or done or rpc not in method.path:
            return admit(gate, method, *arguments)
        call = admit(gate, method, *arguments) if admitted else None
        done.append(place.run("restore", file, "--replace"))
        return call or admit(gate, method, *arguments)

    monkeypatch.setattr(Gate, "admit", admit_and_restore)
    return done


def test_the_services_go_on_with_the_backup_and_with_nothing_of_before(stack, place, file):
    new_user(stack, "late")
    assert column(stack.key, "note") == ["kept", "lost"]
    for _ in range(2):
        place.run("restore", file, "--replace")
        refused(stack.operator.get("/packages"), 401, "UNAUTHENTICATED")
        late = {"email": "late@example.com", "password": PASSWORD}
        refused(stack.client().post("/auth/sign-in/email", late), 401, "INVALID_EMAIL_OR_PASSWORD")
        stack.operator = stack.sign_in()
        define(stack, "other", {"name": "text"})  # so that the revision is the one that was cached
        assert "lost" not in ok(stack.key.get("/meta/object/note"))["item"]["fields"]
        assert "lost" not in add_row(stack.key, "note", name="new")
        assert column(stack.key, "note") == ["kept", "new"]
        assert place.run("check") == {"revision": 2, "problems": []}


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("verb", "path", "body"),
    [
        ("GET", "/data/note", None),
        ("GET", "/meta/object/note", None),
        ("GET", "/auth/me/permissions", None),
        ("POST", "/data/note", {"name": "late"}),
        ("PUT", "/meta/object/late", an_object("late")),
        ("POST", "/marketplace/releases", {"artifact": example("library")}),
        ("POST", "/auth/organization/invite-member", {"email": "late@example.com"}),
    ],
)
def test_a_call_admitted_before_a_restore_does_nothing_after_it(
    stack, place, new_place, file, monkeypatch, verb, path, body
):
    restore_at_the_gate(monkeypatch, place, file, admitted=True)
    answer = stack.key.request(verb, path, body)
    assert (answer.status_code, "was restored" in answer.text) == (503, True)
    assert_as_saved(place, new_place, file)
    assert stack.key.request(verb, path, body).is_success


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize(("rpc", "admitted"), [("InstallerService", True), (".InstallService", False)])
def test_nor_does_one_that_passes_through_other_processes(stack, place, new_place, file, monkeypatch, rpc, admitted):
    peers = {f"OS_{name.upper()}_ADDRESS": stack.grpc_address for name in SERVICES}
    with closing(Node(Settings.read(stack.environment | peers), DataFolder(place.folder), "marketplace")) as apart:
        apart.open()
        http = httpx.Client(transport=httpx.WSGITransport(create_app(apart.public)), base_url="http://tenon/api/v1")
        key, body = Client(SimpleNamespace(http=http), stack.key.token), {"manifest": example("library")}
        done = restore_at_the_gate(monkeypatch, place, file, admitted=admitted, rpc=rpc)
        refused(key.post("/marketplace/install-local", body), 503, "SERVICE_UNAVAILABLE")
        assert done
        assert_as_saved(place, new_place, file)
        ok(key.post("/marketplace/install-local", body))


def test_traffic_sees_one_state_or_the_other_or_an_outage(stack, place, file):
    stopping, serving = threading.Event(), threading.Barrier(4, timeout=60)

    def call(request):
        statuses = {request().status_code}
        serving.wait()
        while not stopping.is_set():
            statuses.add(request().status_code)
        return statuses

    requests = (
        lambda: stack.operator.post("/data/note", {"name": "lost"}),
        lambda: stack.operator.put("/meta/object/lost", an_object("lost")),
        lambda: stack.key.get("/data/note"),
    )
    with ThreadPoolExecutor(3) as pool:
        running = [pool.submit(call, request) for request in requests]
        try:
            serving.wait()
            place.run("restore", file, "--replace")
        finally:
            stopping.set()
    assert set().union(*(each.result() for each in running)) <= {200, 201, 401, 503}
    assert (column(stack.key, "note"), names(stack.key, "object")) == (["kept"], ["note"])


def test_a_restore_that_fails_leaves_the_services_as_they_were(stack, place, file):
    file.write_bytes(file.read_bytes()[:-10])
    assert "is damaged" in place.refusal("restore", file, "--replace")
    assert column(stack.operator, "note") == ["kept", "lost"]


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize(("cut", "notes"), [(0, ["kept"]), (10, ["kept", "lost"])])
def test_the_services_get_back_in_before_the_server_sees_the_restore_leave(stack, place, file, monkeypatch, cut, notes):
    file.write_bytes(file.read_bytes()[: -cut or None])
    left_open = []
    with monkeypatch.context() as patch:
        patch.setattr(_Connection, "close", lambda connection: left_open.append(connection))
        place.run("restore", file, "--replace", status=1 if cut else 0)
    try:
        assert column(stack.key, "note") == notes
    finally:
        for connection in left_open:
            connection.close()


@pytest.mark.parametrize("kind", ["sqlite"])
def test_databases_that_a_restore_left_apart_are_not_used_together(stack, place, file, monkeypatch):
    def cut_off(connections):
        Connection.commit(connections[0])
        raise OSError(5, "cut off")

    with monkeypatch.context() as patched:
        patched.setattr(restoring, "_commit", cut_off)
        assert "cut off" in place.refusal("restore", file, "--replace")
    assert "run it again" in stack.key.get("/data/note").text
    place.run("restore", file, "--replace")
    assert column(stack.key, "note") == ["kept"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"OS_SECRET_KEY": "k" * 32}, "another secret key"), ({"posture": "isolated"}, "posture `isolated`")],
)
def test_services_that_could_not_go_on_must_stop_first(place, new_place, serve, file, settings, cause):
    serve(source := new_place("sqlite"))
    source.run("backup", file)
    stack = serve(place, **settings)
    before = place.contents()
    assert cause in place.refusal("restore", file, "--replace")
    assert place.contents() == before
    ok(stack.operator.get("/packages"))
    stack.close()
    place.run("restore", file, "--replace")
    ok(serve(place).operator.get("/packages"))


@pytest.mark.parametrize("kind", ["postgres"])
def test_one_that_had_no_connection_open_serves_nothing_until_it_restarts(
    stack, place, new_place, serve, file, monkeypatch
):
    monkeypatch.setattr(takeover, "_require_alone", lambda *_: None)  # background work would soon open one again
    serve(source := new_place("sqlite"), "isolated")
    source.run("backup", file, "--replace")
    place.run("restore", file, "--replace")
    answer = stack.client().post("/auth/sign-in/email", {"email": OPERATOR, "password": PASSWORD})
    assert "must restart" in refused(answer, 503, "SERVICE_UNAVAILABLE")["message"]
    stack.restart(OS_TENANCY_POSTURE="isolated")
    ok(stack.sign_in().get("/packages"))


@pytest.mark.parametrize("kind", ["sqlite"])
def test_the_local_operator_is_signed_in_again(stack, place, file):
    folder = DataFolder(place.folder)
    folder.write(folder.address_file.name, stack.grpc_address)
    folder.write(folder.token_file.name, stack.operator.token)
    place.run("restore", file, "--replace", OS_PLATFORM_OWNER_EMAIL=OPERATOR)
    refused(stack.operator.get("/packages"), 401, "UNAUTHENTICATED")
    ok(stack.client(folder.token_file.read_text()).get("/packages"))
