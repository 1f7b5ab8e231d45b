import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_sandbox import (
    Limit,
    LimitExceeded,
    Limits,
    Sandbox,
    Script,
    ScriptError,
    ScriptSyntaxError,
    ScriptThrew,
    check,
)

BOX = Sandbox("(body, input, host) => body({input, ask: host.call, tell: host.send})")
SMALL = Limits(cpu_ms=20, memory_mb=8, message_mb=1, calls=100)


def run(source, value=None, host=lambda request: request, limits=SMALL):
    result = BOX.run(Script(source), json.dumps(value, ensure_ascii=False), host, limits)
    return None if result is None else json.loads(result)


@pytest.mark.parametrize("value", [1.5, "é😀\u2028\n\x00", "\ud800", {"a": [None, True]}, "x" * 200_000], ids=type)
def test_a_value_crosses_both_ways_unchanged(value):
    assert run("return await ctx.ask(ctx.input)", value) == value


def test_undefined_is_not_null():
    assert [BOX.run(Script(source), "0", str) for source in ("", "return null")] == [None, "null"]


def test_an_expression_gives_its_value():
    assert BOX.run(Script("ctx.input + 1 // one more", expression=True), "2", str) == "3"


def test_requests_reach_the_host_in_order_on_the_calling_thread_awaited_or_not():
    seen = []

    def host(request):
        seen.append((request, threading.get_ident()))
        return request

    source = "ctx.tell(1); const r = await Promise.all([ctx.ask(2), ctx.ask(3)]); ctx.ask(4).then(() => ctx.tell(5));"
    assert run(source + "return r", host=host) == [2, 3]
    assert seen == [(str(number), threading.get_ident()) for number in range(1, 6)]


def test_what_the_host_raises_ends_the_run_and_cannot_be_caught():
    with pytest.raises(ZeroDivisionError):
        run("try { await ctx.ask(1) } catch { return 1 }", host=lambda _: 1 / 0)


def test_a_run_sees_nothing_of_the_one_before():
    run("globalThis.left = 1; Object.prototype.left = 2; JSON.stringify = null; Array.prototype.map = null")
    assert run("return [typeof left, JSON.stringify([1].map(String))]") == ["undefined", '["1"]']


def test_a_script_has_no_way_out():
    names = ["require", "process", "fetch", "std", "os", "console", "setTimeout", "WebAssembly", "prelude", "host"]
    assert run(f"return [{','.join('typeof ' + name for name in names)}]") == ["undefined"] * len(names)
    with pytest.raises(ScriptThrew):
        run("await import('os')")


def test_the_clock_runs_and_random_numbers_differ():
    before = time.time() * 1000
    assert before - 1 <= run("return Date.now()") <= time.time() * 1000
    numbers = [number for _ in range(3) for number in run("return Array.from({length: 100}, Math.random)")]
    assert len(set(numbers)) == 300
    assert 0 <= min(numbers) < 0.2 < 0.8 < max(numbers) < 1


def test_runs_nest():
    def host(request):
        depth = int(request)
        return json.dumps(run("return ctx.input + await ctx.ask(ctx.input - 1)", depth, host) if depth else 0)

    assert host("16") == "136"


def test_threads_do_not_see_each_other():
    def count(number):
        return run("globalThis.mine = ctx.input; await ctx.ask(0); return mine", number)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(count, range(200))) == list(range(200))


@pytest.mark.parametrize(
    ("source", "name", "message", "line", "properties"),
    [
        ("\r\n\r\nnull.x", "TypeError", "cannot read property 'x' of null", 3, {}),
        ("await ctx.ask(1)\nthrow Object.assign(new Error('No'), {status: 409})", "Error", "No", 2, {"status": 409}),
        ("throw 'No'", "", "No", None, {}),
        ("throw {message: 'No', code: 'X'}", "", "No", None, {"message": "No", "code": "X"}),
        ("throw null", "", "null", None, {}),
        ("throw new Proxy({}, {get() { throw 1 }, ownKeys() { throw 1 }})", "", "", None, {}),
        ("const a = {}; a.a = a; return a", "TypeError", "circular reference", None, {}),
    ],
)
def test_a_throw_is_described(source, name, message, line, properties):
    with pytest.raises(ScriptThrew) as caught:
        run(source)
    thrown = caught.value
    assert (thrown.name, thrown.message, thrown.line) == (name, message, line)
    assert json.loads(thrown.properties) == properties


def test_a_promise_that_never_settles_is_an_error():
    with pytest.raises(ScriptError, match="promise"):
        run("await new Promise(() => {})")


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("for (;;) {}", Limit.CPU),
        ("for (;;) try { for (;;) {} } catch {} finally { continue }", Limit.CPU),
        ("for (;;) await 0", Limit.CPU),
        ("const again = () => { Promise.resolve().then(again) }; again()", Limit.CPU),
        ("for (;;) { for (let i = 0; i < 1e5; i++); await ctx.ask(0) }", Limit.CPU),
        ("/(a+)+$/.test('a'.repeat(50) + 'b')", Limit.CPU),
        ("'a'.repeat(1e6).indexOf('a'.repeat(1e5) + 'b')", Limit.CPU),
        ("for (;;) 7n ** 200000n", Limit.CPU),
        ("const a = new Uint8Array(4e6); for (;;) a.copyWithin(1, 0)", Limit.CPU),
        ("const a = new Uint8Array(4e6); for (;;) a.fill(1)", Limit.CPU),
        ("new Array(2 ** 32 - 1).indexOf(1)", Limit.CPU),
        ("for (;;) Math.random() + Date.now()", Limit.CPU),
        ("return {toJSON() { for (;;); }}", Limit.CPU),
        ("throw {get message() { for (;;); }}", Limit.CPU),
        ("const a = []; for (;;) a.push(new Array(1e4).fill(0))", Limit.MEMORY),
        ("let a = null; for (;;) a = {a}", Limit.MEMORY),
        ("new Uint8Array(1e9)", Limit.MEMORY),
        ("'x'.repeat(5e8)", Limit.MEMORY),
        ("const f = () => f() + 1; f()", Limit.RECURSION),
        ("const f = () => { try { f() } catch { f() } }; f()", Limit.RECURSION),
        ("const f = async () => { await f() }; await f()", Limit.RECURSION),
        ("JSON.parse('['.repeat(1e5))", Limit.RECURSION),
        ("let a = []; for (let i = 0; i < 2e4; i++) a = [a]; return a", Limit.RECURSION),
        ("eval('('.repeat(1e5))", Limit.RECURSION),
        ("return 'x'.repeat(1.1e6)", Limit.MESSAGE_SIZE),
        ("await ctx.ask('x'.repeat(1.1e6))", Limit.MESSAGE_SIZE),
        ("for (;;) await ctx.ask(0)", Limit.CALLS),
    ],
)
def test_a_runaway_is_stopped_and_the_next_run_is_sound(source, limit):
    limits = SMALL if limit is Limit.CPU else Limits(cpu_ms=1000, memory_mb=8, message_mb=1, calls=100)
    with pytest.raises(LimitExceeded) as caught:
        run(source, limits=limits)
    assert caught.value.limit is limit
    assert run("return 1 + 1") == 2


def test_what_a_script_is_given_is_bounded():
    for source, value in (("", "x" * 1_100_000), ("await ctx.ask(0)", None)):
        with pytest.raises(LimitExceeded) as caught:
            run(source, value, lambda _: json.dumps("x" * 1_100_000))
        assert caught.value.limit is Limit.MESSAGE_SIZE


def test_answers_that_a_script_has_yet_to_get_are_bounded_together():
    asked = []
    with pytest.raises(LimitExceeded) as caught:
        run("for (let n = 0; n < 90; n++) ctx.ask(n)", host=lambda each: asked.append(each) or f'"{"x" * 400_000}"')
    assert (caught.value.limit, len(asked)) == (Limit.MESSAGE_SIZE, 3)


def test_the_hosts_time_counts_as_wall_time():
    with pytest.raises(LimitExceeded) as caught:
        run("for (;;) await ctx.ask(0)", host=lambda _: time.sleep(0.002), limits=Limits(wall_ms=1))
    assert caught.value.limit is Limit.WALL_TIME


def test_each_run_has_its_own_memory_limit():
    source = "return new Uint8Array(40e6).length"
    run("")
    assert run(source, limits=Limits(memory_mb=64)) == 40e6
    run("", limits=Limits(memory_mb=64))
    with pytest.raises(LimitExceeded):
        run(source, limits=Limits())


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("let = = 1", 1),
        ("1\n2\nconst a = ;\n4", 3),
        ("1\r\n)\r\n3", 2),
        ("if (a) {\n  b()\n", 2),
        ("(" * 100_000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_syntax_error_has_its_line(source, line):
    with pytest.raises(ScriptSyntaxError) as caught:
        check(Script(source))
    assert caught.value.line == line


def test_a_check_runs_nothing():
    assert check(Script("for (;;) {}")) is None


@pytest.mark.parametrize(
    "script",
    [
        Script("}); globalThis.out = 1; (async function () {"),
        Script("}, out: 1, async body() {"),
        Script("}}).body; ({async body() {"),
        Script("} async function other() {"),
        Script("} /*"),
        Script("1); out = 1; (2", expression=True),
        Script("1]; out = 1; [2", expression=True),
        Script("1)}, async body() { return (2", expression=True),
    ],
    ids=lambda script: script.source,
)
def test_a_source_cannot_leave_its_function(script):
    with pytest.raises(ScriptSyntaxError):
        BOX.run(script, "0", str)


def test_importing_loads_no_engine():
    code = "import sys, tenon_sandbox; tenon_sandbox.Sandbox('0'); print('wasmtime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
