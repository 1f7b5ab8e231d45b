"""The keys of nodes' configs. A misspelt one is refused: left out, a `filter` would match every record."""

import difflib
from collections.abc import Iterator
from typing import Any

from tenon_model import limits
from tenon_model.errors import Issue, ToleratedIssue, quoted
from tenon_model.items.approvals import approval_issues
from tenon_model.jsontext import Document

_NAME, _FLAG, _COUNT = (str, "text"), (bool, "true or false"), (int, "a whole number")
_OBJECT, _LIST, _ANY = (dict, "an object"), (list, "a list"), (object, "")
_OUT = {"outputVariable": _NAME}
_EACH = {"collection": _ANY, "iteratorVariable": _NAME, "indexVariable": _NAME}
_KEYS: dict[str, dict[str, tuple[type, str]]] = {
    "decision": {"conditions": _LIST, "condition": _ANY},
    "loop": _EACH | {"maxIterations": _COUNT, "body": _OBJECT},
    "map": _EACH | _OUT | {"flowName": _NAME, "itemObject": _NAME, "input": _ANY},
    "subflow": _OUT | {"flowName": _NAME, "input": _ANY},
    "parallel": {"branches": _LIST},
    "try_catch": {"try": _OBJECT, "catch": _OBJECT, "errorVariable": _NAME, "retry": _OBJECT},
    "get_record": _OUT | {"objectName": _NAME, "filter": _ANY, "fields": _ANY, "limit": _COUNT},
    "create_record": _OUT | {"objectName": _NAME, "fields": _ANY},
    "update_record": {"objectName": _NAME, "filter": _ANY, "fields": _ANY, "multi": _FLAG},
    "delete_record": {"objectName": _NAME, "filter": _ANY, "multi": _FLAG},
    "http": dict.fromkeys(("url", "method", "signingSecret"), _NAME)
    | dict.fromkeys(("headers", "body", "timeoutMs", "durable"), _ANY),
    "notify": dict.fromkeys(("title", "message", "template", "topic", "severity", "actionUrl", "actorId"), _NAME)
    | dict.fromkeys(("recipients", "channels", "sourceObject", "sourceId"), _ANY)
    | {"templateData": _OBJECT, "payload": _OBJECT},
    "screen": dict.fromkeys(("title", "description", "objectName", "idVariable", "mode", "recordId"), _NAME)
    | {"fields": _LIST, "waitForInput": _FLAG, "defaults": _ANY},
}
_RESTRICTING = "objectName", "condition", "secret"
"""Keys of a start node. Without one, a flow starts for every object, for every change, or for anyone."""
_NEEDED = {
    **dict.fromkeys(("get_record", "create_record", "update_record", "delete_record"), ("objectName",)),
    "subflow": ("flowName",),
    "map": ("flowName", "collection"),
    "loop": ("collection",),
    "parallel": ("branches",),
    "try_catch": ("try",),
    "http": ("url",),
    "notify": ("recipients",),
}


def node_issues(node: Document) -> Iterator[Issue]:
    config, known = node.get("config") or {}, _KEYS.get(node["type"])
    if not _is_amount(node.get("timeoutMs") or 0):
        yield ToleratedIssue("timeoutMs", "must be a number of milliseconds. Mend it.")
    if not isinstance(node.get("waitEventConfig") or {}, dict):
        yield ToleratedIssue("waitEventConfig", "must be an object. Mend it.")
    for key, value in config.items() if known else ():
        if known and key not in known:
            message = f"{quoted(key)} is no key of a {node['type']} node. Use one of: {', '.join(known)}."
            yield ToleratedIssue(f"config.{key[:80]}", message, "unknown_key")
        elif known and value is not None and not isinstance(value, known[key][0]):
            yield ToleratedIssue(f"config.{key}", f"must be {known[key][1]}. Mend it.")
    if node["type"] == "start":
        yield from _misspelt_restrictions(config)
    if node["type"] == "approval":
        yield from approval_issues(config)
    if node["type"] == "try_catch":
        yield from retry_issues(config.get("retry"), "config.retry")
    if node["type"] == "screen" and isinstance(fields := config.get("fields"), list):
        for index, field in enumerate(fields):
            if not (isinstance(field, dict) and isinstance(field.get("name"), str) and field["name"]):
                yield ToleratedIssue(f"config.fields[{index}]", "has no `name`. Give it one.")


def node_advisories(node: Document) -> Iterator[Issue]:
    """What fails each run that reaches the node. An unfinished flow may be saved."""
    config, event = node.get("config") or {}, node.get("waitEventConfig") or {}
    for key in _NEEDED.get(node["type"], ()):
        if config.get(key) is None:
            yield Issue("config", f"has no `{key}`, so a run fails here. Give it one", "incomplete_node")
    is_timer = node["type"] == "wait" and isinstance(event, dict) and event.get("eventType", "timer") == "timer"
    if is_timer and event.get("timerDuration") is None:
        message = "has no `timerDuration`, so a run fails here. It stands beside `config`, not inside it"
        yield Issue("waitEventConfig", message, "incomplete_node")


def _misspelt_restrictions(config: Document) -> Iterator[Issue]:
    absent = {key.lower(): key for key in _RESTRICTING if key not in config}
    for key in (key for key in config if len(key) <= 40 and key not in _RESTRICTING):
        for meant in difflib.get_close_matches(key.lower(), absent, n=1, cutoff=0.75):
            message = f"{quoted(key)} is no key of a start node. Did you mean {quoted(absent[meant])}?"
            yield ToleratedIssue(f"config.{key}", message, "unknown_key")


def retry_issues(policy: Any, path: str) -> Iterator[Issue]:
    for key in ("maxRetries", "backoffMs", "backoffMultiplier", "maxRetryDelayMs") if isinstance(policy, dict) else ():
        if not _is_amount(value := policy.get(key, 0)):
            yield ToleratedIssue(f"{path}.{key}", "must be a number, and not below 0. Mend it.")
        elif key == "maxRetries" and value > limits.FLOW_RETRIES:
            yield ToleratedIssue(f"{path}.{key}", f"is over {limits.FLOW_RETRIES}, which is the limit. Lower it.")


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**53
