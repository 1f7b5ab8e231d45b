import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon_store.tracing import summary
from tests.support.collector import Collector
from tests.support.compose import SERVING, Compose
from tests.support.flows import NOTE, create, ended, flow, save, trigger, wait
from tests.support.items import P, an_object, create_package, put
from tests.support.processes import ACCOUNT, Deployment, clean_environment, eventually, tenon
from tests.support.stack import PASSWORD, ok, refused

SAVE, FAULT, CALLER = "5a" * 16, "fa" * 16, "c0" * 8
PRIVATE = "a_private_value"
SAVE_ITEM = "tenon.metadata.v1.ItemService/SaveItem"


@pytest.fixture
def collector():
    with closing(Collector()) as collector:
        yield collector


def within(trace):
    return {"traceparent": f"00-{trace}-{CALLER}-01"}


def use(operator):
    create_package(operator, P)
    ok(put(operator, "object", an_object("gadget") | {"label": PRIVATE}, P, headers=within(SAVE)))
    refused(operator.get(f"/meta/page/{PRIVATE}", headers={"traceparent": "nonsense"}), 404, "RESOURCE_NOT_FOUND")
    ok(operator.get("/data/gadget", filter=json.dumps({"name": PRIVATE})))
    with closing(operator.stub(HistoryServiceStub).Watch(WatchRequest())) as commits:
        assert next(commits).revision == 1


def ancestry(span, spans):
    """The names from the root of the trace down to this span. A client's span has the name of the server's."""
    parent = next((each for each in spans if each.id == span.parent), None)
    assert parent or span.parent == CALLER
    above, name = ancestry(parent, spans) if parent else (), span.name.rpartition("Service/")[2]
    return above if above[-1:] == (name,) else (*above, name)


def check_the_save(collector):
    spans = [span for span in collector.spans() if span.trace == SAVE]
    request = ("PUT /api/v1/meta/{type}/{name}", "SaveItem")
    paths = {ancestry(span, spans) for span in spans}
    assert {path[:2] for path in paths} == {request[:1], request}
    assert {(*request, "Check"), (*request, "COMMIT")} < paths
    resolving = [path[3] for path in paths if len(path) == 4 and path[2] == "Resolve"]
    assert any("identity_sessions" in statement or statement.startswith("PRAGMA") for statement in resolving)
    assert any(path[2].startswith("CREATE gadget") for path in paths if len(path) == 3)
    return spans


def check_the_rest(collector, secrets):
    spans = collector.spans()
    [missing] = [span for span in spans if span.attributes.get("http.response.status_code") == 404]
    assert (missing.name, missing.parent, missing.failed) == ("GET /api/v1/meta/{type}/{name}", "", False)
    assert any(span.name.endswith("/Watch") for span in spans)
    assert not any("ready" in span.name for span in spans)

    served = {
        tuple(sorted(point.attributes.values())): point.value for point in collector.points("rpc.server.call.duration")
    }
    assert served["OK", "grpc", SAVE_ITEM] == 1
    assert served["NOT_FOUND", "RESOURCE_NOT_FOUND", "grpc", "tenon.metadata.v1.ItemService/GetItem"] == 1
    statuses = {
        point.attributes["http.response.status_code"] for point in collector.points("http.server.request.duration")
    }
    assert {200, 201, 404} <= statuses

    sent = b"".join(data for signal in collector.received.values() for data in signal)
    assert not [secret for secret in (PRIVATE, *secrets) if secret.encode() in sent]


def test_one_process_exports_one_trace_for_a_request_and_the_registrys_lag(tmp_path, collector):
    settings = ACCOUNT | collector.settings("grpc") | {"OTEL_METRIC_EXPORT_INTERVAL": "100"}
    with Deployment(tmp_path, **settings) as deployment:
        operator = deployment.sign_in()
        use(operator)

        def lag():
            return [point.value for point in collector.points("tenon.registry.lag")[-1:]]

        def stored(name):
            return {point.attributes["tenon.organization.id"]: point.value for point in collector.points(name)}

        ok(operator.put("/quotas/org_default", {"quotaBytes": 10**6}))
        eventually(lambda: stored("tenon.storage.quota") == {"org_default": 10**6})
        ok(operator.post("/data/gadget", {"name": "stored"}), 201)
        eventually(lambda: stored("tenon.storage.used").get("org_default") == ok(operator.get("/usage"))["usedBytes"])

        create_package(operator, "com.example.unread")
        eventually(lambda: lag() == [1])
        ok(operator.get("/meta/object/gadget"))
        eventually(lambda: lag() == [0])
        assert deployment.processes["all"].stop() == 0

    assert {span.service for span in check_the_save(collector)} == {"tenon"}
    check_the_rest(collector, [operator.token, PASSWORD])
    assert not any(span.name.endswith("/Head") and not span.parent for span in collector.spans()[-20:])


def test_a_runs_turn_in_the_background_is_one_trace(tmp_path, collector):
    with Deployment(tmp_path, forked=True, **ACCOUNT | collector.settings("grpc")) as deployment:
        operator = deployment.sign_in()
        ok(operator.put("/meta/object/note", NOTE))
        save(operator, flow("later", wait("pause", "1"), create("add", "late")))
        ended(operator, "later", ok(trigger(operator, "later"))["runId"])
        assert deployment.processes["all"].stop() == 0

    spans = collector.spans()
    [turn] = [span for span in spans if span.name == "run later"]
    assert not turn.parent
    assert any(span.name.startswith("INSERT note") for span in spans if span.trace == turn.trace)


def test_each_worker_is_an_instance_of_its_own(tmp_path, collector):
    settings = ACCOUNT | collector.settings() | {"OTEL_RESOURCE_ATTRIBUTES": "service.instance.id=one"}
    with Deployment(tmp_path, ["--workers", 2], **settings) as deployment:
        ok((operator := deployment.sign_in()).put("/meta/object/note", NOTE))
        ok(operator.post("/data/note", {"name": "a"}), 201)
        assert deployment.processes["all"].stop() == 0
    assert collector.instances("traces", "spans") == {"one", "one/1"}


def test_services_apart_export_one_trace_and_log_a_fault_under_its_trace_id(tmp_path, program, collector):
    with Compose(tmp_path, program, shell=collector.settings()) as compose:
        operator = compose.sign_in_as_operator()
        use(operator)
        # PostgreSQL's refusal quotes the row.
        compose.postgres.admin("ALTER TABLE ledger_commits ADD CHECK (revision < 0) NOT VALID", "environment")
        failed = put(operator, "object", an_object("widget"), P, headers=within(FAULT), message=PRIVATE)
        refused(failed, 500, "INTERNAL_ERROR")
        assert {compose.replicas[name][0].stop() for name in reversed(SERVING)} == {0}
        secrets = [operator.token, *(secret for name in SERVING for secret in compose.secrets_of(name).values())]
        written = "".join(compose.replicas[name][0].log.read_text() for name in SERVING)

    services = {span.service for span in check_the_save(collector)}
    assert services == {"tenon-gateway", "tenon-identity", "tenon-metadata", "tenon-registry"}
    check_the_rest(collector, secrets)

    [line] = [line for line in map(json.loads, written.splitlines()) if line["level"] == "ERROR"]
    assert (line["service"], line["trace_id"], "CheckViolation" in line["exception"]) == ("tenon-metadata", FAULT, True)
    assert not [secret for secret in (PRIVATE, *secrets) if secret in written]
    assert [(log.service, log.message) for log in collector.logs() if log.trace == FAULT] == [
        ("tenon-metadata", line["message"])
    ]
    assert {span.service for span in collector.spans() if span.failed and span.trace == FAULT} == {
        "tenon-gateway",
        "tenon-metadata",
    }
    errors = [point for point in collector.points("rpc.server.call.duration") if "error.type" in point.attributes]
    assert (SAVE_ITEM, 1) in [(point.attributes["rpc.method"], point.value) for point in errors]


def test_without_an_endpoint_opentelemetry_is_never_imported(tmp_path):
    with Deployment(tmp_path, **ACCOUNT, PYTHONPROFILEIMPORTTIME="1", OS_LOG_FORMAT="Text") as deployment:
        use(deployment.sign_in())
        imported = deployment.processes["all"].log.read_text()
    assert "tenon_rpc.telemetry" in imported
    assert "opentelemetry" not in imported


def test_a_protocol_that_tenon_does_not_speak_stops_the_boot(tmp_path, collector):
    settings = collector.settings() | {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}
    failed = tenon("serve", "--data", tmp_path, "--http-port", 0, "--grpc-port", 0, **settings)
    assert (failed.returncode, "http/protobuf and grpc" in failed.stderr) == (1, True)


def test_a_terminal_gets_text():
    script = "import logging; from tenon_rpc.telemetry import logs; logs.write_to_stderr('t', None); logging.info('Hi')"
    reader, terminal = os.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=terminal, env=clean_environment(), check=True)
    assert os.read(reader, 1000).decode().rstrip().endswith(" INFO root: Hi")
    os.close(reader)
    os.close(terminal)


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("SELECT 'it''s FROM secret' FROM \"order_7\" WHERE a = 'b'", "SELECT order_7"),
        ("SELECT 'cut short FROM secret", "SELECT"),
        ("\nINSERT INTO t (a) VALUES (1)", "INSERT t"),
    ],
)
def test_a_statements_span_names_no_value(statement, name):
    assert summary(statement) == name
