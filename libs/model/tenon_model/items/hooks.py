"""Hooks: scripts that run before or after an object's records are written or read."""

from collections.abc import Iterable
from typing import Annotated, Any, Final, Literal, get_args

import msgspec
from pydantic import Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue, quoted
from tenon_model.expressions import ExpressionError, compiled, source_of
from tenon_model.jsontext import Document
from tenon_model.shapes import Shape, read

HookEvent = Literal[
    "beforeInsert",
    "afterInsert",
    "beforeUpdate",
    "afterUpdate",
    "beforeDelete",
    "afterDelete",
    "beforeFind",
    "afterFind",
]
EVENTS: Final[tuple[str, ...]] = get_args(HookEvent)
EVERY_OBJECT: Final = "*"
NO_BODY: Final = "Tenon runs only a hook's `body`, and no `handler` of a runtime module"

_IMPURE = ("api.read", "api.write", "api.transaction", "log")
_VARIABLES = frozenset({"record", "previous", "user", "current_user", "ctx", "os"})


class _RetryPolicy(Shape):
    max_retries: Annotated[int, Field(ge=0, le=limits.HOOK_RETRIES)] = 3
    backoff_ms: Annotated[float, Field(ge=0, le=86_400_000)] = 1_000


class _Settings(Shape):
    events: list[HookEvent] = Field(default_factory=list)
    priority: float = 100
    is_async: Annotated[bool, Field(alias="async")] = False
    on_error: Literal["abort", "log"] = "abort"
    retry_policy: _RetryPolicy | None = None
    timeout_ms: Annotated[float, Field(gt=0)] | None = None
    run_as: Literal["inherit", "user", "system"] = "inherit"


class Hook(msgspec.Struct, frozen=True):
    """A hook, as it is run."""

    name: str
    package_id: str
    events: frozenset[str]
    body: Document | None
    condition: str
    priority: float
    is_async: bool
    aborts: bool
    """Whether its failure refuses the write or the read."""
    retries: int
    backoff_ms: float
    timeout_ms: float | None
    run_as: str
    fault: str
    """Why it cannot run. Only a hook that an earlier version stored can have one."""

    @classmethod
    def of(cls, document: Document, package_id: str) -> "Hook":
        """Never raises."""
        named, body = document.get("events"), document.get("body")
        events = [event for event in (named if isinstance(named, list) else [named]) if event in EVENTS]
        settings, findings = read(_Settings, document | {"events": events})
        findings.errors += _condition_issues(document)
        fault = str(findings.errors[0]) if findings.errors else "" if isinstance(body, dict) else NO_BODY
        if settings is None:
            on_error: Any = "log" if document.get("onError") == "log" else "abort"
            settings = _Settings.model_validate({"async": document.get("async") is True, "onError": on_error})
        retry = settings.retry_policy
        return cls(
            document["name"],
            package_id,
            frozenset(events),
            body if isinstance(body, dict) else None,
            source_of(document.get("condition")) or "",
            settings.priority,
            settings.is_async,
            settings.on_error == "abort",
            retry.max_retries if retry else 0,
            retry.backoff_ms if retry else 0,
            settings.timeout_ms,
            settings.run_as,
            fault,
        )

    def may(self, capability: str) -> bool:
        capabilities = (self.body or {}).get("capabilities")
        return isinstance(capabilities, list) and capability in capabilities

    def is_deferred(self, event: str) -> bool:
        return self.is_async and event.startswith("after")


class ObjectHooks:
    """The hooks of one object, by event and in the order in which they run."""

    __slots__ = ("before_insert_is_pure", "by_event", "on_find", "on_write", "reach_records")

    def __init__(self, hooks: Iterable[Hook] = ()) -> None:
        self.by_event: dict[str, list[Hook]] = {}
        for hook in sorted(hooks, key=lambda hook: (hook.priority, hook.name, hook.package_id)):
            for event in hook.events:
                if not hook.fault or (hook.aborts and not hook.is_deferred(event)):  # else it could forbid nothing
                    self.by_event.setdefault(event, []).append(hook)
        writing = [(event, hook) for event, some in self.by_event.items() if "Find" not in event for hook in some]
        self.on_find = any("Find" in event for event in self.by_event)
        self.on_write = bool(writing)
        self.reach_records = any(
            (hook.may("api.read") or hook.may("api.write")) and not hook.is_deferred(event) for event, hook in writing
        )
        """Whether one may read or write other records in the course of a write."""
        self.before_insert_is_pure = not any(
            hook.may(capability) for hook in self.by_event.get("beforeInsert", ()) for capability in _IMPURE
        )
        """Whether those hooks can do nothing but change the new record's values, or refuse it."""


def objects_of(document: Document) -> list[Any]:
    """The names in a hook's `object`, of which one may be EVERY_OBJECT."""
    named = document.get("object")
    return named if isinstance(named, list) else [named]


def lacks_body(document: Document) -> bool:
    return document.get("body") is None


def inspect_hook(document: Document) -> Findings:
    """For the keys that say when and how it runs."""
    _, findings = read(_Settings, document)
    errors: list[Issue] = [
        ToleratedIssue(issue.path, f"{issue.message}. Correct the hook", issue.code)
        for issue in (*findings.errors, *_condition_issues(document), *_unevaluable(document))
    ]
    return Findings(errors, findings.advisories)


def _condition_issues(document: Document) -> list[Issue]:
    if (condition := document.get("condition")) is None or source_of(condition) is not None:
        return []
    return [Issue("condition", 'must be CEL: text, or {"dialect": "cel", "source": ...}', "expression")]


def _unevaluable(document: Document) -> list[Issue]:
    """Such a condition would refuse every write."""
    try:
        unknown = compiled(source).variables - _VARIABLES if (source := source_of(document.get("condition"))) else ()
    except ExpressionError as error:
        return [Issue("condition", f"is not valid CEL: {error}", "expression")]
    message = "reads {}, which is no variable. A field is `record.NAME`"
    return [Issue("condition", message.format(quoted(min(unknown))), "expression")] if unknown else []


def unrunnable(document: Document) -> list[Issue]:
    """What keeps a hook from being switched on."""
    if lacks_body(document):
        message = f"is missing. {NO_BODY}. Give it one, or switch the hook off"
        return [ToleratedIssue("body", message, "hook_without_body")]
    if not document.get("events"):
        return [ToleratedIssue("events", f"must list at least one of: {', '.join(EVENTS)}. Add one", "schema")]
    return []
