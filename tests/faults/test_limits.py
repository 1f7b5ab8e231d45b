"""A real `tenon serve`, which the kernel would deny memory past a cap, is sent input at each limit and past it."""

import re
import resource
import socket
from pathlib import Path

import pytest

from tenon.records.v1.batches_pb2 import RunTransactionRequest
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support.items import an_object, put, save
from tests.support.processes import ACCOUNT, PATIENCE_SECONDS, Deployment
from tests.support.stack import ok

HEADROOM = 768 * 1024**2


def many(value, count):
    return f"[{','.join([value] * count)}]"


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def padded(size, start='{"x":"'):
    return start.ljust(size - 2, "a") + '"}'


def fields(count):
    return an_object("wide", **{f"f{number}": "text" for number in range(count - 1)})


def states(answer, limit):
    assert answer.status_code in (400, 413, 422), answer.text[:300]
    assert limit in answer.text.replace(",", ""), answer.text[:300]


def test_each_limit_admits_what_is_at_it_and_refuses_what_is_past_it(tmp_path):
    with Deployment(tmp_path, **ACCOUNT) as server:
        operator, pid = server.sign_in(), server.processes["all"].process.pid
        save(operator, "object", an_object("gadget"))
        cap = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 + HEADROOM
        resource.prlimit(pid, resource.RLIMIT_DATA, (cap, cap))

        sizes(server, operator)
        tiny_values(server, operator)
        counts(operator)
        assert server.processes["all"].process.poll() is None


def sizes(server, operator):
    ok(operator.put("/meta/page/big", content=padded(limits.BODY_BYTES), dryRun=True))
    signing_in = '{"email":"a@example.com","password":"a"}'.ljust(limits.ANONYMOUS_BODY_BYTES)
    assert server.client().post("/auth/sign-in/email", content=signing_in).status_code == 401
    for line, size, limit in (
        ("PUT /api/v1/meta/page/big", limits.BODY_BYTES + 1, b"32 MB"),
        ("PUT /api/v1/meta/page/big", 10**15, b"32 MB"),
        ("POST /api/v1/auth/sign-in/email", limits.ANONYMOUS_BODY_BYTES + 1, b"64 kB"),
    ):
        # The body is never sent, so the refusal cannot have waited for it.
        answer = raw(server, operator, line, f"Content-Length: {size}")
        assert (answer[9:12], limit in answer) == (b"413", True), answer
    size = limits.BODY_BYTES + 65536
    endless = raw(server, operator, "PUT /api/v1/meta/page/big", "Transfer-Encoding: chunked", b"%x\r\n" % 2**40, size)
    assert endless[9:12] == b"413", endless


def raw(server, operator, line, header, start=b"", padding=0):
    head = f"{line} HTTP/1.1\r\nHost: tenon\r\nConnection: close\r\nAuthorization: Bearer {operator.token}\r\n{header}"
    with socket.create_connection(("127.0.0.1", server.http_port), PATIENCE_SECONDS) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode() + start + bytes(padding))
        answer = b""
        while not answer.endswith(b"}") and (more := connection.recv(65536)):
            answer += more
        return answer


def tiny_values(server, operator):
    """Parsed, 32 MB of these would be past the cap."""
    flood, limit = many("{}", limits.BODY_BYTES // 3 - 10), str(limits.JSON_VALUES)
    states(operator.put("/meta/page/tiny", content=f'{{"x":{flood}}}'), limit)
    states(operator.post("/batch", content=f'{{"operations":{flood}}}'), limit)
    nearly = f'{{"x":{many("{}", limits.JSON_VALUES - 2)}}}'
    ok(operator.put("/meta/translation/tiny", content=nearly, dryRun=True))
    states(operator.put("/meta/page/tiny", content=nearly), str(limits.ITEM_VALUES))
    bad_nodes = operator.put("/meta/flow/tiny", content=f'{{"nodes":{many("{}", limits.DESCRIBED_ISSUES)}}}')
    states(bad_nodes, "too many to list")

    halves = RunTransactionRequest(operations=[{"data": to_json({"x": [0] * (limits.JSON_VALUES // 2)})}] * 2)
    empty = RunTransactionRequest.FromString(b"\n\0" * (limits.JSON_VALUES + 1))
    for request in (halves, empty):
        with pytest.raises(TenonError, match=f"{limits.JSON_VALUES:,}") as refusal:
            operator.stub(BatchServiceStub).RunTransaction(request)
        assert refusal.value.reason is Reason.PAYLOAD_TOO_LARGE


def counts(operator):
    def filtered(depth):
        return operator.post(
            "/data/gadget/query", content='{"where":' + '{"$not":' * (depth - 2) + "{}" + "}" * (depth - 1)
        )

    for limit, send in (
        (limits.NESTING, lambda depth: operator.put("/meta/page/deep", content=nested(depth))),
        (limits.NESTING, filtered),
        (limits.NAME_LENGTH, lambda length: put(operator, "object", an_object("a" * length))),
        (limits.NAME_LENGTH, lambda length: put(operator, "object", an_object("long", **{"a" * length: "text"}))),
        (limits.FIELDS_PER_OBJECT, lambda count: put(operator, "object", fields(count))),
        (limits.PAGE_SIZE, lambda count: operator.get("/data/gadget", top=count)),
        (limits.BATCH_SIZE, lambda count: operator.post("/data/gadget/createMany", [{}] * count)),
    ):
        assert (answer := send(limit)).is_success, answer.text[:300]
        states(send(limit + 1), str(limit))
    states(operator.put("/meta/page/deep", content=nested(500_000)), str(limits.NESTING))
    states(put(operator, "object", fields(100_000)), str(limits.FIELDS_PER_OBJECT))
