"""Checks and runs scripts, each in a clean context."""

import hashlib
import json
import threading
import time
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING

from cachetools import LRUCache

from tenon_sandbox.errors import Limit, LimitExceeded, ScriptError, ScriptSyntaxError, ScriptThrew
from tenon_sandbox.limits import MEGABYTE, Limits
from tenon_sandbox.scripts import Script

if TYPE_CHECKING:
    from tenon_sandbox.guest import Image, Instance

Host = Callable[[str], str | None]
"""Answers a script's request, JSON for JSON, on the thread that called `run`. What it raises ends the run."""

_IDLE_INSTANCES = 8
_MESSAGE_CHARACTERS = 2000
_DEFAULT_LIMITS = Limits()
_under_way: ContextVar[tuple["Instance", ...]] = ContextVar("runs under way", default=())


class Sandbox:
    """Runs scripts under one prelude. It is thread-safe, and a host may start another run.

    The prelude is a JavaScript expression, evaluated once: a function `(body, input, host)` that calls `body`, the
    script's function, and gives the run's result. `await host.call(request)` asks the host, and `host.send(request)`
    only tells it. Requests reach the host in order, awaited or not.
    """

    def __init__(self, prelude: str) -> None:
        self._prelude = prelude
        self._image: Image | None = None
        self._idle: list[Instance] = []
        self._lock = threading.Lock()
        weakref.finalize(self, _close_all, self._idle, self._lock)  # at exit too, while wasmtime is still loaded

    def run(self, script: Script, input_json: str, host: Host, limits: Limits = _DEFAULT_LIMITS) -> str | None:
        """The result as JSON, or None for `undefined`. A failure of the script's own is a `ScriptError`."""
        check(script)
        return self._evaluate(script, script.function(), input_json, host, limits)

    def _evaluate(self, script: Script, code: str, input_json: str, host: Host, limits: Limits) -> str | None:
        image, instance = self._borrow()
        outer = _under_way.set((*_under_way.get(), instance))
        try:
            instance.reset(image, limits)
            return _converse(instance, script, f"[{json.dumps(code)},{input_json}]", host, limits)
        except ScriptThrew as thrown:
            if _is_out_of_memory(thrown, instance.has_grown(image)):
                raise limits.exceeded(Limit.MEMORY) from None
            raise
        finally:
            _under_way.reset(outer)
            if instance.is_reusable(image) and len(self._idle) < _IDLE_INSTANCES:
                self._idle.append(instance)
            else:
                instance.close()

    def _borrow(self) -> tuple["Image", "Instance"]:
        with self._lock:
            if self._image is not None and self._idle:
                return self._image, self._idle.pop()
        from tenon_sandbox.guest import Instance

        instance = Instance()
        with self._lock:
            if self._image is None:
                self._image = instance.build_image(self._prelude)
            return self._image, instance


def waiting_megabytes() -> int:
    """The memory of the runs that wait for this thread to answer them. None of them grows meanwhile."""
    waiting = _under_way.get()
    return -(-sum(instance.size for instance in waiting) // MEGABYTE) if waiting else 0


def _close_all(instances: list["Instance"], lock: threading.Lock) -> None:
    with lock:
        while instances:
            instances.pop().close()


def _converse(instance: "Instance", script: Script, message: str, host: Host, limits: Limits) -> str | None:
    """Enters the guest until the script has ended and has no request left. The tags are those of driver.js."""
    deadline = time.monotonic() + limits.wall_ms / 1000
    calls = 0
    result: str | None = None
    while True:
        answers, room = [], limits.message_mb * MEGABYTE
        outbox = instance.enter(message.encode(errors="backslashreplace")).decode(errors="replace")
        for line in outbox.split("\n")[:-1]:
            tag, value = line[:1], line[1:]
            if tag == "x":
                raise _thrown(script, value)
            if tag == "=":
                result = value
                continue
            if (calls := calls + 1) > limits.calls:
                raise limits.exceeded(Limit.CALLS)
            if time.monotonic() > deadline:
                raise limits.exceeded(Limit.WALL_TIME)
            answer = host(value)
            if tag == "?":
                answers.append(answer := answer or "null")
                if (room := room - len(answer)) < 0:
                    raise limits.exceeded(Limit.MESSAGE_SIZE)
        if not answers:
            if result is None:
                raise ScriptError("it waits for a promise that nothing will settle")
            return result or None
        message = f"[{','.join(answers)}]"


def _thrown(script: Script, description: str) -> ScriptThrew:
    message, name, stack, properties = json.loads(description)
    message, name = (part[:_MESSAGE_CHARACTERS].encode(errors="replace").decode() for part in (message, name))
    return ScriptThrew(message, script.line_in(stack), name, properties if properties.startswith("{") else "{}")


def _is_out_of_memory(thrown: ScriptThrew, has_grown: bool) -> bool:
    """QuickJS throws null when it has no room even for the error."""
    if thrown.name == "InternalError":
        return thrown.message.startswith("out of memory")
    return has_grown and (thrown.name, thrown.message) == ("", "null")


_compiler = Sandbox("() => {}")
_compiled: LRUCache[bytes, bool] = LRUCache(10_000)
_compiled_lock = threading.Lock()
_COMPILED = "compiled"


def check(script: Script) -> None:
    """Compiles the script and runs none of it. Raises `ScriptSyntaxError`."""
    key = hashlib.blake2b(f"{script.expression:d}{script.function()}".encode(errors="surrogatepass")).digest()
    with _compiled_lock:
        if _compiled.get(key):
            return
    for program in script.proofs():
        try:
            # A program is compiled whole before its first statement runs.
            _compiler._evaluate(script, f"throw '{_COMPILED}';{program}", "null", lambda _: None, _DEFAULT_LIMITS)
        except ScriptThrew as thrown:
            if (thrown.name, thrown.message) != ("", _COMPILED):
                raise ScriptSyntaxError(thrown.message, thrown.line) from None
        except LimitExceeded:
            raise ScriptSyntaxError("it is too large, or nested too deeply, to compile") from None
    with _compiled_lock:
        _compiled[key] = True
