"""The parts of an item that only those who may write the environment are served: rows, URLs, headers and scripts.

All organizations share the items. A seed holds the rows of one, and a token can be anywhere in a URL or a script.
"""

from collections.abc import Iterator
from typing import Any, Final

from tenon_model.errors import Issue
from tenon_model.items.reference_sites.walk import Steps
from tenon_model.items.rewrites import without_parts
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE

WITHHELD: Final = Issue("", "has a problem, which is shown to those who may write the environment", "withheld")
"""Stands for the issues of an item with confidential parts, since they may quote those."""

_ON_SCREEN = frozenset({"action", "app", "dashboard", "object", "object_extension", "page", "report", "view"})
_ON_THE_SERVER = frozenset(
    {PACKAGE, "agent", "api", "datasource", "external_catalog", "flow", "hook", "job", "mapping", "skill", "tool"}
)
_WHOLE_KEYS = {
    "seed": ("records",),
    "datasource": ("config", "external", "ssl"),
    PACKAGE: ("data", "functions"),
}
_PRIVATE_KEYS = frozenset(
    {"authentication", "body", "code", "connectorConfig", "env", "execute", "handler", "providerConfig", "script"}
)
_PRIVATE_ENDINGS = ("url", "uri", "endpoint", "headers")
_PRIVATE_NODES = ("http", "script", "webhook", "connector")
_FOR_PEOPLE = frozenset({"label", "description", "homepage", "icon", "protection", "_lockDocsUrl"})


def public_form(type_name: str, document: Document) -> Document:
    """The very same object if nothing in it is confidential. PACKAGE stands for a manifest, settings or extras."""
    parts: list[Steps] = [(key,) for key in _WHOLE_KEYS.get(type_name, ()) if document.get(key)]
    if type_name in _ON_THE_SERVER:
        parts += _on_the_server(document, ())
    elif type_name in _ON_SCREEN:
        skipped = ("fields", "validations") if type_name.startswith("object") else ()
        parts += _on_screen({key: value for key, value in document.items() if key not in skipped}, ())
    return without_parts(document, parts) if parts else document


def _on_the_server(value: Any, at: Steps) -> Iterator[Steps]:
    """No screen needs these items' addresses, so any text that holds one goes."""
    if isinstance(value, str):
        if "://" in value:
            yield at
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from _on_the_server(inner, (*at, position))
    elif isinstance(value, dict):
        calls_out = at[-2:-1] == ("nodes",) and str(value.get("type")).startswith(_PRIVATE_NODES)
        for key, inner in value.items():
            is_region = isinstance(inner, dict) and "nodes" in inner
            private = key in _PRIVATE_KEYS or key.lower().endswith(_PRIVATE_ENDINGS) or (calls_out and key == "config")
            if key in _FOR_PEOPLE and (isinstance(inner, str) or not at):
                continue
            if private and not is_region:
                yield (*at, key)
            else:
                yield from _on_the_server(inner, (*at, key))


def _on_screen(value: Any, at: Steps) -> Iterator[Steps]:
    """Links stay, and so do calls to this server's own paths."""
    if isinstance(value, dict):
        yield from ((*at, key) for key in _private_keys(value, at[-1] if at else "") if value.get(key))
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, dict | list):
                yield from _on_screen(inner, (*at, step))


def _private_keys(part: Document, under: int | str) -> Iterator[str]:
    is_request = under in ("read", "write", "optionsSource") or part.get("type") == "api"
    if is_request or (
        isinstance(part.get("headers"), dict) and not part.keys().isdisjoint(("url", "target", "method"))
    ):
        yield "headers"
        if outside := [key for key in ("url", "target", "endpoint") if not _is_own_path(part.get(key, "/"))]:
            yield from (*outside, "body", "bodyExtra", *(["params"] if isinstance(part.get("params"), dict) else []))
    if (under == "" and "body" in part) or (isinstance(part.get("body"), dict) and "source" in part["body"]):
        yield "body"
    if isinstance(part.get("execute"), str):
        yield "execute"


def _is_own_path(url: Any) -> bool:
    return isinstance(url, str) and "//" not in url
