import pickle
import re
import socket
import subprocess
import sys
from itertools import islice
from pathlib import Path

import grpc
import pytest

from tenon.identity.v1.audit_pb2 import ListAuditEntriesRequest
from tenon.identity.v1.audit_pb2_grpc import AuditServiceStub
from tenon_client import Client, Options, TenonError, errors, history
from tenon_model import limits
from tenon_model.errors import Reason
from tests.support.certificates import issue
from tests.support.stack import OPERATOR, PASSWORD, example

THING = {"sharingModel": "public_read_write", "fields": {"name": {"type": "text"}, "size": {"type": "number"}}}


def test_the_manuals_example_runs(start_stack, capsys):
    stack = start_stack(artifacts=[example("library")])
    manual = (Path(__file__).parents[2] / "docs" / "python-client.md").read_text()
    exec(
        re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1],
        {"server": stack.grpc_address, "api_key": stack.operator.token},
    )
    assert capsys.readouterr().out.splitlines() == ["Emma", "Frankenstein", "Pride and Prejudice"]
    assert stack.operator.get("/meta/object/shelf").is_success


def test_documents_and_records_are_plain_dicts_that_keep_order_and_digits(tenon):
    receipt = tenon.items.save("object", "thing", THING, Options(message="Made"))
    assert tenon.history.commit(receipt.plan.revision).message == "Made"
    read = tenon.items.get("object", "thing")
    assert list(read.item["fields"])[:2] == ["name", "size"]
    assert tenon.items.save("object", "thing", read.item, if_match=read.version).commit_id == ""
    made = tenon.records.create("thing", {"size": 363228830310334464})
    tenon.records.update("thing", made["id"], {"name": "x"})
    assert [tenon.records.get("thing", made["id"])[key] for key in ("name", "size")] == ["x", 363228830310334464]
    tenon.records.delete("thing", made["id"])
    with pytest.raises(errors.RecordNotFoundError):
        tenon.records.get("thing", made["id"])
    tenon.items.delete("object", "thing")
    assert tenon.items.all("object") == []


@pytest.fixture
def gauge(tenon):
    fields = {"name": {"type": "text"}, "level": {"type": "number"}}
    tenon.items.save("object", "gauge", {"sharingModel": "private", "fields": fields})
    return tenon.records.create("gauge", {"name": "a", "level": 1})


@pytest.mark.parametrize("number", ["nan", "inf", "-inf"])
def test_a_float_that_json_lacks_is_refused_and_clears_nothing(tenon, gauge, number):
    with pytest.raises(errors.InvalidRequestError, match="level"):
        tenon.records.update("gauge", gauge["id"], {"level": float(number)})
    assert tenon.records.get("gauge", gauge["id"])["level"] == 1


def test_a_query_takes_names_as_text_and_refuses_pages_that_hold_nothing(tenon, gauge):
    other = tenon.records.create("gauge", {"name": "b", "level": 1})
    found = tenon.records.query("gauge", fields="name", sort="level, -name")
    assert list(found) == [{"id": other["id"], "name": "b"}, {"id": gauge["id"], "name": "a"}]
    with pytest.raises(errors.InvalidRequestError, match="page_size"):
        tenon.records.query("gauge", page_size=0)


def test_only_an_unanswered_write_warns_that_it_may_have_landed():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{deaf.getsockname()[1]}") as tenon:
            for call, warns in (
                (lambda: tenon.sign_in(OPERATOR, PASSWORD), False),
                (lambda: list(tenon.records.query("gauge")), False),
                (lambda: tenon.records.create("gauge", {}), True),
            ):
                with pytest.raises(errors.ServiceUnavailableError) as refusal:
                    call()
                assert ("landed" in refusal.value.message) is warns


def test_a_commit_of_no_package_can_be_reverted(tenon):
    revision = tenon.items.save("page", "home", {"label": "Home"}).plan.revision
    tenon.history.revert(tenon.history.commit(revision))
    assert tenon.items.all("page") == []


def test_an_error_can_pass_to_another_process():
    error = pickle.loads(pickle.dumps(errors.error_for(Reason.NO_DRAFT, "None.", name="home")))
    assert type(error) is errors.NoDraftError
    assert (error.reason, str(error), error.details) == (Reason.NO_DRAFT, "None.", {"name": "home"})


def test_every_reason_has_a_class_of_its_own():
    classes = {type(errors.error_for(reason, "")) for reason in Reason}
    assert len(classes) == len(Reason)
    assert all(issubclass(kind, TenonError) and getattr(errors, kind.__name__) is kind for kind in classes)
    assert {errors.ValidationError, errors.InternalError, errors.NoDraftError} < classes
    written = re.findall(r"^class ([A-Z]\w+)", Path(errors.__file__).read_text(), re.MULTILINE)
    assert sorted(written) == sorted(kind.__name__ for kind in classes)  # which is what a type checker sees


def test_a_refusal_with_many_issues_arrives_whole(tenon):
    with pytest.raises(errors.InvalidMetadataError) as refusal:
        tenon.items.save("object", "thing", {"fields": {f"f{n}": {"type": "nope"} for n in range(250)}})
    assert len(refusal.value.details["issues"]) == limits.LISTED_ISSUES
    assert len(str(refusal.value.details)) > 64 * 1024


def test_paging_by_id_misses_no_record_when_earlier_ones_go(tenon):
    tenon.items.save("object", "thing", THING)
    for size in range(8):
        tenon.records.create("thing", {"size": size})
    assert [each["size"] for each in tenon.records.query("thing", sort=["-size"], page_size=3)] == [*range(7, -1, -1)]
    seen = []
    for record in tenon.records.query("thing", {"size": {"$gt": 0}}, fields=["size"], page_size=3):
        seen.append(record["size"])
        tenon.records.delete("thing", record["id"])
    assert sorted(seen) == [*range(1, 8)]


def test_paging_passes_an_id_that_looks_like_a_filter_token(tenon):
    tenon.items.save("object", "thing", THING)
    ids = [tenon.records.create("thing", {"id": name})["id"] for name in ("{a}", "{today}", "{z}")]
    assert [each["id"] for each in tenon.records.query("thing", page_size=1)] == ids


def test_the_log_pages_newest_first(tenon, monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 2)
    for number in range(7):
        manifest = {"id": f"com.example.p{number % 2}", "name": "P", "version": f"1.0.{number}", "type": "app"}
        tenon.packages.apply(manifest["id"], {"manifest": manifest})
    assert [commit.revision for commit in tenon.history.log()] == [7, 6, 5, 4, 3, 2, 1]
    assert [commit.revision for commit in islice(tenon.history.log("com.example.p1"), 9)] == [6, 4, 2]


def test_a_generated_stub_gets_the_credential_and_the_exceptions(start_stack):
    address = start_stack().grpc_address
    with Client(f"identity={address}") as tenon:
        audit = AuditServiceStub(tenon.channel)
        with pytest.raises(errors.UnauthenticatedError):
            audit.ListAuditEntries(ListAuditEntriesRequest())
        tenon.sign_in(OPERATOR, PASSWORD)
        assert audit.ListAuditEntries(ListAuditEntriesRequest()).entries[0].action == "signed_in"
        with pytest.raises(errors.InvalidRequestError, match="metadata=HOST:PORT"):
            tenon.packages.all()


def test_a_call_to_a_silent_server_ends_at_its_deadline():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Client(address, timeout=0.1) as tenon, pytest.raises(errors.ServiceUnavailableError, match="in time"):
            tenon.whoami()


@pytest.mark.parametrize(
    ("server", "tls", "in_the_clear"),
    [
        ("localhost:1", None, True),
        ("[::1]:1", None, True),
        ("127.0.0.1:1", True, False),
        ("127.0.0.1.invalid:1", None, False),
        ("192.0.2.1:1", None, False),
        ("192.0.2.1:1", False, True),
    ],
)
def test_only_loopback_is_called_in_the_clear_unless_the_caller_says_so(monkeypatch, server, tls, in_the_clear):
    opened = []
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: opened.append(True))
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: opened.append(False))
    Client(server, tls=tls)
    assert opened == [in_the_clear]


def test_tls_trusts_the_given_authority_or_the_systems(start_stack, tmp_path, monkeypatch):
    tls, other = issue(tmp_path / "tls"), issue(tmp_path / "other")
    files = {"OS_TLS_CERT_FILE": str(tls.certificate), "OS_TLS_KEY_FILE": str(tls.key)}
    stack = start_stack(**files)

    def whoami(**options):
        with Client(stack.grpc_address, stack.operator.token, **options) as tenon:
            return tenon.whoami().user.email

    assert whoami(ca_file=tls.authority) == OPERATOR
    for distrusting in ({"ca_file": other.authority}, {"tls": True}, {}):
        with pytest.raises(errors.ServiceUnavailableError):
            whoami(**distrusting)
    with pytest.raises(errors.InvalidRequestError, match="PEM"):
        whoami(ca_file=tls.key)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.authority))
    assert whoami(tls=True) == OPERATOR


@pytest.mark.parametrize("server", ["", "localhost", "http://127.0.0.1:3000", "nothing=localhost:1"])
def test_an_address_of_another_form_is_refused(server):
    with pytest.raises(errors.InvalidRequestError, match="HOST:PORT"):
        Client(server)


def test_importing_the_client_loads_no_server_code():
    script = "import sys, tenon_client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    ours = {name.partition(".")[0] for name in loaded if name.startswith("tenon")}
    assert ours == {"tenon", "tenon_client", "tenon_model", "tenon_rpc"}
    assert {"sqlalchemy", "pydantic", "typer", "tenon_rpc.host"}.isdisjoint(loaded)
