"""The JavaScript bodies of hooks, actions, jobs and `script` nodes: their schema, where they stand, and their check."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Final, Literal, NamedTuple

from pydantic import Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue
from tenon_model.items.actions import kind_of
from tenon_model.items.reference_sites.walk import Steps, path_of
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS
from tenon_model.shapes import Shape, read
from tenon_sandbox import Limits, Script, ScriptSyntaxError, check

HOOK_PARAMETERS: Final = ("ctx",)
PARAMETERS: Final = ("input", "ctx")
"""Of every body but a hook's."""

Capability = Literal["api.read", "api.write", "api.transaction", "log", "crypto.uuid"]

_FUNCTION = re.compile(
    r"(?:\s|//[^\n]*|/\*.*?\*/)*+(?:async\b\s*+)?(?:function\b.*\}|(?:[\w$]++|\([^()]*+\))\s*+=>.*)", re.DOTALL
)
_ONLY_A_FUNCTION = "is a function that nothing calls. Keep only the statements inside it"


class Body(Shape):
    """A script, with what it may call and use."""

    language: Literal["js", "expression"] = "js"
    source: Annotated[str, Field(max_length=limits.SCRIPT_LENGTH)]
    capabilities: list[Capability] = Field(default_factory=list)
    timeout_ms: Annotated[int, Field(gt=0, le=limits.SCRIPT_CPU_MS)] | None = None
    memory_mb: Annotated[int, Field(gt=0, le=limits.SCRIPT_MEMORY_MB)] = 32

    def script(self, parameters: tuple[str, ...]) -> Script:
        return Script(self.source, parameters, expression=self.language == "expression")

    def limits(self, default_cpu_ms: int) -> Limits:
        return Limits(cpu_ms=self.timeout_ms or default_cpu_ms, memory_mb=self.memory_mb)


class BodySite(NamedTuple):
    """A place in an item where a body may stand."""

    steps: Steps
    name: str
    """Of the node or the action inside the item. Empty for the item's own body."""
    body: Any
    """None if it has none."""


def load_body(document: Any) -> Body:
    """A stored body may be older than these rules. It then fails as one that does not compile."""
    body, findings = read(Body, document)
    if body is None:
        raise ScriptSyntaxError(str(findings.errors[0].under("body")))
    if _is_only_a_function(body.source):
        raise ScriptSyntaxError(f"its source {_ONLY_A_FUNCTION}")
    return body


def has_capability(document: Any, capability: Capability) -> bool:
    """For any body, valid or not."""
    capabilities = document.get("capabilities") if isinstance(document, dict) else None
    return isinstance(capabilities, list) and capability in capabilities


def body_sites(type_name: str, item: Document) -> Iterator[BodySite]:
    """For any document, valid or not."""
    if type_name in ("hook", "job") or (type_name == "action" and kind_of(item) == "script"):
        yield BodySite(("body",), "", item.get("body"))
    elif type_name == "flow":
        yield from _sites_in_region(item, ())
    elif type_name in OBJECT_PARTS:
        for index, action in _documents(item.get("actions")):
            if kind_of(action) == "script":
                yield BodySite(("actions", index, "body"), str(action.get("name")), action.get("body"))


def inspect_bodies(type_name: str, item: Document) -> Findings:
    """Compiles each body, and runs none."""
    findings, parameters = Findings(), HOOK_PARAMETERS if type_name == "hook" else PARAMETERS

    for site in body_sites(type_name, item):
        if site.body is None:
            continue
        body, found = read(Body, site.body)
        errors = _syntax_issues(body.script(parameters)) if body else found.errors
        at = path_of(site.steps)
        findings.errors += (ToleratedIssue(each.path, each.message, each.code).under(at) for each in errors)
        findings.advisories += (each.under(at) for each in found.advisories)
        if len(findings.errors) >= limits.DESCRIBED_ISSUES:
            break
    return findings


def _syntax_issues(script: Script) -> list[Issue]:
    try:
        check(script)
    except ScriptSyntaxError as error:
        where = f" (line {error.line})" if error.line else ""
        return [Issue("source", f"is not valid JavaScript{where}: {error.message}. Correct it", "script_syntax")]
    return [Issue("source", _ONLY_A_FUNCTION, "script_syntax")] if _is_only_a_function(script.source) else []


def _is_only_a_function(source: str) -> bool:
    """Such a body would succeed and do nothing, so a hook would forbid nothing."""
    if not _FUNCTION.fullmatch(whole := source.rstrip().removesuffix(";")):
        return False
    try:
        check(Script(whole, expression=True))
    except ScriptSyntaxError:
        return False
    return True


def _sites_in_region(region: Any, at: Steps) -> Iterator[BodySite]:
    for index, node in _documents(region.get("nodes") if isinstance(region, dict) else None):
        config, steps = node.get("config", {}), (*at, "nodes", index, "config")
        if not isinstance(config, dict):
            continue
        if node.get("type") == "script":
            yield BodySite((*steps, "body"), str(node.get("id")), config.get("body"))
        elif node.get("type") in ("loop", "try_catch", "parallel"):
            for key in ("body", "try", "catch"):
                yield from _sites_in_region(config.get(key), (*steps, key))
            for position, branch in _documents(config.get("branches")):
                yield from _sites_in_region(branch, (*steps, "branches", position))


def _documents(value: Any) -> Iterator[tuple[int, Document]]:
    return ((index, each) for index, each in enumerate(value if type(value) is list else ()) if isinstance(each, dict))
