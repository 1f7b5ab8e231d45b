"""Fills in an `email_template`'s `{{placeholders}}`. A value is always text, never markup."""

import html
import re
from collections.abc import Callable
from html.parser import HTMLParser
from typing import Any, NamedTuple

from tenon_automation.definitions import Definitions
from tenon_automation.flows.failures import NodeError
from tenon_automation.flows.values import as_text
from tenon_model import limits
from tenon_model.errors import quoted
from tenon_model.jsontext import Document

_PLACEHOLDER = re.compile(r"\{\{(\{)?\s*+([\w.$]++)\s*+(?:\|[^{}]*+)?(?(1)\})\}\}")
_BLOCKS = {"br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}


class Wording(NamedTuple):
    """What a notification says."""

    title: str
    body: str
    html: str | None = None
    reply_to: str | None = None


def too_long() -> NodeError:
    return NodeError(f"The notification is over {limits.NOTIFICATION_BYTES // 1024} KB long, which is the limit.")


def render(definitions: Definitions, name: str, package_id: str, data: Document) -> Wording:
    holders = definitions.derived(_templates).get(name, [])
    holders = [each for each in holders if each.get("_packageId") == package_id] or holders
    if not holders or holders[0].get("active") is False:
        raise NodeError(f"There is no active email template {quoted(name)}.")
    template = holders[0]
    for each in template["variables"] if isinstance(template.get("variables"), list) else ():
        if isinstance(each, dict) and each.get("required") and _value(data, str(each.get("name"))) is None:
            raise NodeError(f"The template {quoted(name)} needs {quoted(str(each.get('name')))} in `templateData`.")
    subject, text, markup = (as_text(template.get(key)) for key in ("subject", "bodyText", "bodyHtml"))
    markup = _fill(markup, data, html.escape)
    body = _fill(text, data, str) if text else _TextOfHtml.of(markup)
    return Wording(_fill(subject, data, str), body, markup or None, as_text(template.get("replyTo")) or None)


def _fill(text: str, data: Document, escape: Callable[[str], str]) -> str:
    size = 0

    def replacement(placeholder: re.Match[str]) -> str:
        nonlocal size
        size += len(part := escape(as_text(_value(data, placeholder[2]))))
        if size > limits.NOTIFICATION_BYTES:
            raise too_long()
        return part

    return _PLACEHOLDER.sub(replacement, text)


def _value(data: Any, path: str) -> Any:
    for step in path.split("."):
        data = data.get(step) if isinstance(data, dict) else None
    return data


def _templates(definitions: Definitions) -> dict[str, list[Document]]:
    found: dict[str, list[Document]] = {}
    for template in definitions.items("email_template"):
        found.setdefault(template["name"], []).append(template)
    return found


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._is_hidden = False

    @classmethod
    def of(cls, markup: str) -> str:
        parser = cls()
        parser.feed(markup)
        parser.close()
        return "\n".join(filter(None, (line.strip() for line in "".join(parser._parts).split("\n"))))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_hidden = tag in ("style", "script", "title")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self._parts.append("\n" if tag in _BLOCKS else "")

    def handle_data(self, data: str) -> None:
        self._parts.append("" if self._is_hidden else re.sub(r"\s+", " ", data))
