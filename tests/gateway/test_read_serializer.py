import threading
from concurrent.futures import ThreadPoolExecutor

from tenon_gateway import read_serializer
from tenon_gateway.app import create_app
from tests.support.stack import ok


def serve_in_turns(stack, before):
    app = create_app(stack.node.public)

    def watched(environ, start_response):
        before(environ)
        return app(environ, start_response)

    stack.http._transport.app = read_serializer.SqliteReadSerializer(watched)


def test_a_read_waits_for_the_one_before_and_a_write_does_not(start_stack, monkeypatch):
    monkeypatch.setattr(read_serializer, "_TURN_SECONDS", 60)
    stack, begun, go_on, order = start_stack(), threading.Event(), threading.Event(), []

    def before(environ):
        order.append(environ["PATH_INFO"].rpartition("/")[2])
        if order == ["page"]:
            begun.set()
            go_on.wait(60)

    serve_in_turns(stack, before)
    with ThreadPoolExecutor(2) as pool:
        reads = [pool.submit(stack.operator.get, "/meta/page")]
        assert begun.wait(60)
        reads.append(pool.submit(stack.operator.get, "/meta/view"))
        ok(stack.operator.put("/meta/page/home", {"name": "home"}))
        meanwhile = list(order)
        go_on.set()
        assert [read.result().status_code for read in reads] == [200, 200]
    assert (meanwhile, order) == (["page", "home"], ["page", "home", "view"])


def test_slow_reads_hold_up_no_other(start_stack):
    stack, all_inside = start_stack(), threading.Barrier(4, timeout=60)
    serve_in_turns(stack, lambda _: all_inside.wait())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: stack.operator.get("/meta/page").status_code, range(4))) == [200] * 4
