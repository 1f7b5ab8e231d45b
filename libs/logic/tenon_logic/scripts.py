"""Runs one body in the sandbox, and answers its calls within its capabilities."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import cache
from importlib import resources
from typing import Any

from tenon_logic import api
from tenon_logic.api import Records
from tenon_logic.errors import ScriptOwner, ends_request, is_limit, printable
from tenon_model import jsontext, limits
from tenon_model.admission import memory
from tenon_model.caching import cached
from tenon_model.errors import Reason, TenonError
from tenon_model.items.bodies import Body, load_body
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_sandbox import Limit, LimitExceeded, Limits, Sandbox, Script, ScriptError, ScriptThrew, waiting_megabytes
from tenon_store.deadlines import check_deadline

log = logging.getLogger(__name__)

_SANDBOX = Sandbox(resources.files(__package__).joinpath("context.js").read_text())
_FAULTS = frozenset({"TypeError", "ReferenceError", "SyntaxError", "RangeError", "URIError", "InternalError"})
_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}
_CAPABILITIES = {
    "log": "log",
    "randomUUID": "crypto.uuid",
    **dict.fromkeys(("begin", "commit", "rollback"), "api.transaction"),
    **{method: capability for method, (capability, _, _) in api.METHODS.items()},
}
_LOG_LENGTH = 2_000
_LEAST_MEMORY_MB = 4
_CALL = "tenonCall"
"""The property by which an error of `ctx.api` is known again when the script lets it pass."""

_until: ContextVar[float] = ContextVar("script deadline", default=math.inf)
_cpu_until: ContextVar[float] = ContextVar("script CPU deadline", default=math.inf)
"""On the thread's CPU clock, while every other write waits. It covers a script's calls and their hooks."""


def is_nested() -> bool:
    """Whether a script is waiting for what this thread does."""
    return _until.get() < math.inf


def identity(actor: Actor, definition: ObjectDefinition | None = None) -> Document:
    """`ctx.user` and `ctx.session`. Outside the wall, which `definition` tells, an unproved address is withheld."""
    user = actor.variables(definition)["user"]
    session = {"userId": actor.user_id, "organizationId": actor.organization_id, "positions": user.pop("positions")}
    return {"user": user if actor.user_id else None, "session": session | ({"isSystem": True} if actor.system else {})}


def run_body(
    document: Document,
    owner: ScriptOwner,
    values: Document,
    records: Records,
    *,
    parameters: tuple[str, ...],
    cpu_ms: int,
    wall_ms: float,
    record: tuple[str, Document] | None = None,
    hook: Document | None = None,
) -> Any:
    """What the body returns, with `values` on its `ctx`. After a refusal, what it wrote must be rolled back.

    `cpu_ms` holds unless the body sets its own. `record` is the object and the record that `ctx.title` is about.
    """
    try:
        body = _loaded(jsontext.dump(document))
    except ScriptError as error:
        raise owner.fault(error.message, error.line) from None
    if body.language == "expression":
        parameters = ("__input",)
    script, allowed = body.script(parameters), body.limits(cpu_ms)
    wall_ms = math.ceil(min(allowed.wall_ms, wall_ms))
    cpu_ms, waiting_mb = min(allowed.cpu_ms, wall_ms, records.most_cpu_ms), waiting_megabytes()
    memory_mb = min(allowed.memory_mb, limits.NESTED_SCRIPTS_MEMORY_MB - waiting_mb)
    allowed = replace(allowed, wall_ms=wall_ms, cpu_ms=cpu_ms, memory_mb=memory_mb)
    memory.require_for_scripts((waiting_mb + memory_mb) * 2**20)
    _start_engine()
    message = jsontext.dump({"values": values, "parameters": script.parameters, "hook": hook})
    outer = _until.set(min(_until.get(), time.monotonic() + allowed.wall_ms / 1000))
    holds_writer = records.most_cpu_ms < limits.SCRIPT_CPU_MS
    cpu_until = time.thread_time() + limits.SOLE_WRITER_TOTAL_MS / 1000 if holds_writer else math.inf
    outer_cpu = _cpu_until.set(min(_cpu_until.get(), cpu_until))
    host = _Host(owner, body.capabilities, records, record, allowed)
    try:
        with host.transaction:
            try:
                host.check_time()
                if waiting_mb > limits.NESTED_SCRIPTS_MEMORY_MB - _LEAST_MEMORY_MB:
                    held = f"it and the scripts that led to it needed more than {limits.NESTED_SCRIPTS_MEMORY_MB} MB"
                    raise LimitExceeded(Limit.MEMORY, f"{held} of memory")
                result = _SANDBOX.run(script, message, host.answer, allowed)
            except LimitExceeded as error:
                log.warning("The %s was stopped: %s.", owner, error.message)
                raise owner.failure(
                    f"was stopped: {error.message}. Its author can mend it.", limit=error.limit
                ) from None
            except ScriptError as error:
                raise host.explained(error) from None
            if host.unawaited is not None:
                raise owner.fault(f"a call that it did not await was refused: {host.unawaited}", None)
            if host.in_transaction:
                raise owner.fault("it ended before its transaction did. Await `ctx.api.transaction`", None)
    finally:
        _until.reset(outer)
        _cpu_until.reset(outer_cpu)
    try:
        return None if result is None else jsontext.parse(result, "Its result")
    except TenonError as error:
        raise owner.fault(error.message, None) from None


@cached(4, per_character=4)
def _loaded(text: str) -> Body:
    return load_body(jsontext.load(text))


@cache
def _start_engine() -> None:
    """Before any script's time begins to count."""
    _SANDBOX.run(Script(""), jsontext.dump({"values": {}, "parameters": []}), lambda _: None)


class _Host:
    """The other side of one run's `ctx`. The script can send it anything."""

    def __init__(
        self,
        owner: ScriptOwner,
        capabilities: Sequence[str],
        records: Records,
        record: tuple[str, Document] | None,
        allowed: Limits,
    ) -> None:
        self._owner, self._capabilities, self._records, self._record = owner, capabilities, records, record
        self._allowed, self._lines = allowed, 0
        self._refusals: dict[int, TenonError] = {}
        self.transaction, self.in_transaction = ExitStack(), False
        self.unawaited: str | None = None
        """The first refusal that the script ended without waiting for."""

    def check_time(self) -> None:
        """A script that another waits for has no more time than that one."""
        check_deadline()
        if time.monotonic() > _until.get():
            raise LimitExceeded(Limit.WALL_TIME, "it, or the script that led to it, took too long")
        if time.thread_time() > _cpu_until.get():
            spent = f"used more than {limits.SOLE_WRITER_TOTAL_MS} ms of CPU with its calls, while other writes waited"
            raise LimitExceeded(Limit.CPU, f"it, or the script that led to it, {spent}")

    def answer(self, text: str) -> str:
        self.check_time()
        try:
            request = jsontext.parse_document(text, "A call of `ctx`")
            method, arguments = str(request.get("method")), request.get("args")
            self._require(_CAPABILITIES.get(method))
            value = self._perform(method, request.get("object"), arguments if isinstance(arguments, list) else [])
        except TenonError as error:
            if ends_request(error) or is_limit(error):
                raise
            return jsontext.dump({"error": self._described(error)})
        return jsontext.dump({"value": value})

    def explained(self, error: ScriptError) -> TenonError:
        if not isinstance(error, ScriptThrew):
            return self._owner.fault(error.message, error.line)
        try:
            thrown = jsontext.parse_document(error.properties, "An error")
        except TenonError:
            thrown = {}
        passed = self._refusals.get(number) if type(number := thrown.get(_CALL)) is int else None
        if passed and passed.message == error.message:
            return TenonError(passed.reason, passed.message, **{self._owner.kind: self._owner.name} | passed.details)
        if error.name in _FAULTS and thrown.keys().isdisjoint(("status", "code")):
            return self._owner.fault(f"{error.name}: {error.message}", error.line)
        return self._owner.refusal(error.message, thrown)

    def _require(self, capability: str | None) -> None:
        if capability and capability not in self._capabilities:
            trouble = f"needs the capability `{capability}`. Its author can add it to `body.capabilities`."
            raise self._owner.failure(trouble, limit="capability")

    def _perform(self, method: str, name: Any, arguments: list[Any]) -> Any:
        if method in api.METHODS:
            if not isinstance(name, str) or len(name) > limits.NAME_LENGTH:
                api.malformed("`ctx.api.object` takes the name of an object.")
            _, function, count = api.METHODS[method]
            return function(self._records, name, *arguments[:count])
        if method == "title":
            lookup = next(iter(arguments), None)
            self._require(None if lookup is None else "api.read")
            return api.title(self._records, *self._record, lookup) if self._record else None
        if method == "log":
            self._log(*[*arguments, None, None, None][:3])
        elif method == "unawaited" and self.unawaited is None:
            self.unawaited = next((str(each.get("message")) for each in arguments if isinstance(each, dict)), "")
        elif method in ("begin", "commit", "rollback"):
            self._transact(method)
        return None

    def _transact(self, method: str) -> None:
        if self.in_transaction == (method == "begin"):
            api.malformed("A script has one transaction at a time. Await it before you begin another.")
        self.in_transaction = method == "begin"
        if method == "begin":
            self.transaction.enter_context(self._records.savepoint())
            return
        with suppress(_RolledBackError), self.transaction:
            if method == "rollback":
                raise _RolledBackError(Reason.SCRIPT_FAILED, "")

    def _log(self, level: Any, message: Any, data: Any) -> None:
        self._lines += 1
        if self._lines <= limits.SCRIPT_LOG_LINES:
            said = [printable(str(message), _LOG_LENGTH), *([] if data is None else [data])]
            line = " ".join(map(jsontext.dump, said))[: 2 * _LOG_LENGTH]
            log.log(_LEVELS.get(str(level), logging.INFO), "The %s says: %s", self._owner, line)

    def _described(self, error: TenonError) -> Document:
        number = max(self._refusals, default=0) + 1
        self._refusals[number] = error.with_traceback(None)
        self._refusals.pop(number - limits.LISTED_ISSUES, None)
        described = {"message": error.message, "code": error.reason.name, "status": error.reason.http_status}
        return described | {"fields": error.details.get("fields"), _CALL: number}


class _RolledBackError(TenonError):
    """Undoes a script's own transaction."""
