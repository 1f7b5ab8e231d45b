"""YAML 1.2 in and out, as far as JSON can hold it. No message repeats a value, which may be a secret."""

import io
import re
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from tenon_model import jsontext, limits
from tenon_model.errors import TenonError, quoted

_TAG = "tag:yaml.org,2002:"
_DECIMAL = re.compile(r"(-?)(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_OTHER_TYPE = re.compile(r"[-+]?_*[0-9.].*|:.*|~|=|<<|null|true|false|yes|no|on|off|y|n", re.IGNORECASE)
"""What some reader of YAML 1.1 or 1.2 takes for no text. Their numbers and times differ, but all begin alike."""
_TOO_DEEP = f"this is nested more than {limits.NESTING} levels deep, which is the limit"
_IN_QUOTES = "If this is text, put it in quotes."
_PASTED_SPACE = re.compile(r"^[ -]*(?:\w+:)?\xa0", re.MULTILINE)
_NO_BREAK_SPACE = "this line has a no-break space where YAML needs a plain one"
_HINTS = {
    "found character '`'": "no value can begin with a backtick. Remove the Markdown fence, or put the text in quotes.",
    "found character '\\t'": "YAML cannot be indented with tabs. Use spaces.",
    "mapping values are not allowed": "no key can begin here. Check the indentation, or put text with ': ' in quotes.",
    "found undefined alias": f"no anchor has the name of this alias. {_IN_QUOTES}",
    "found undefined tag": f"Tenon reads no YAML tags. {_IN_QUOTES}",
}


@dataclass(slots=True)
class Parsed:
    """A YAML document's value, its syntax tree and what is wrong with it."""

    value: Any
    root: Node | None
    size: int
    """About as many characters as it has once each alias is written out."""
    flaws: list[tuple[int, str]]
    """Lines and messages. With any, the value is not to be used."""


def parse(text: str) -> Parsed:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = limits.NESTING + 1
    yaml.composer.warn_double_anchors = False
    try:
        roots = [root for root in yaml.compose_all(text) if root.tag != f"{_TAG}null"]
    except MaxDepthExceededError as error:
        return _unreadable(error.problem_mark.line + 1, _TOO_DEEP)
    except MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        if pasted := _PASTED_SPACE.search("\n".join(text.split("\n", line)[:line])):
            return _unreadable(text.count("\n", 0, pasted.start()) + 1, _NO_BREAK_SPACE)
        return _unreadable(line, _syntax_message(error))
    except ReaderError as error:
        return _unreadable(text.count("\n", 0, error.position) + 1, "this line holds a control character. Remove it.")
    except (AssertionError, ValueError, OverflowError):  # how the library meets `%YAML 1.9` and "\UFFFFFFFF"
        return _unreadable(yaml.reader.line + 1, "this is not valid YAML 1.2")
    if len(roots) > 1:
        return _unreadable(line_of(roots[1]), "a second document begins here. Give each item a file of its own.")
    builder = _Builder()
    built = builder.build(roots[0]) if roots else _Built(None)
    return Parsed(built.value, roots[0] if roots else None, built.size, builder.flaws)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def dump(value: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.Representer = _Representer
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1 << 30
    yaml.dump(_styled(value), text)
    return text.getvalue()


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        return {_styled(key): _styled(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_styled(inner) for inner in value]
    if not isinstance(value, str):
        return value
    if "\n" in value and value.replace("\n", "").isprintable() and value[0] not in " \n" and not value.endswith("\n\n"):
        return LiteralScalarString(value)
    return DoubleQuotedScalarString(value) if _OTHER_TYPE.fullmatch(value) or not value.isprintable() else value


def _float(representer: Any, value: float) -> Any:
    """YAML 1.1 takes `1e-07` for text, and `1.0e-07` for a number."""
    return representer.represent_scalar(f"{_TAG}float", repr(value).replace("e", "e" if "." in repr(value) else ".0e"))


class _Representer(RoundTripRepresenter):
    pass


_Representer.add_representer(float, _float)


def _unreadable(line: int, message: str) -> Parsed:
    return Parsed(None, None, 0, [(line, message)])


def _syntax_message(error: MarkedYAMLError) -> str:
    if hint := next((hint for start, hint in _HINTS.items() if str(error.problem).startswith(start)), None):
        return hint
    context = (
        f" {error.context} from line {error.context_mark.line + 1}" if error.context and error.context_mark else ""
    )
    return f"this is not valid YAML: {error.problem}{context}"


@dataclass(frozen=True, slots=True)
class _Built:
    value: Any
    size: int = 1
    depth: int = 0


class _Builder:
    """Builds each node once, so that aliases cost nothing until they are known to be within the limits."""

    def __init__(self) -> None:
        self.flaws: list[tuple[int, str]] = []
        self._built: dict[int, _Built | None] = {}
        self._merged = 0

    def build(self, node: Node) -> _Built:
        if id(node) in self._built:
            return self._built[id(node)] or self._flaw(node, "this holds an alias of itself")
        self._built[id(node)] = None
        kind = str(node.tag).removeprefix(_TAG)
        if isinstance(node, ScalarNode):
            built = self._scalar(node, kind)
        elif isinstance(node, SequenceNode) and kind == "seq":
            parts = [self.build(inner) for inner in node.value]
            built = self._bounded(node, [part.value for part in parts], parts)
        elif isinstance(node, MappingNode) and kind == "map":
            built = self._mapping(node)
        else:
            built = self._flaw(node, "Tenon reads no YAML tags")
        self._built[id(node)] = built
        return built

    def _scalar(self, node: ScalarNode, kind: str) -> _Built:
        text = node.value
        if kind in ("str", "timestamp", "value", "merge"):
            return _Built(self._text(node), len(text) + 3)
        if kind == "null":
            return _Built(None)
        if kind == "bool":  # under a `%YAML 1.1` line there are more ways to say it
            return _Built(text.lower() in ("true", "yes", "y", "on"))
        if kind not in ("int", "float"):
            return self._flaw(node, f"Tenon reads no YAML tags. {_IN_QUOTES}")
        if not (number := _DECIMAL.fullmatch(text)):  # 007, +441234, 0x1F, 1_000
            return self._flaw(node, f"YAML would turn this into another number. Write it in plain digits. {_IN_QUOTES}")
        sign, whole, fraction, exponent = number.groups("")
        try:
            return _Built(jsontext.parse(f"{sign}{whole or 0}{fraction and fraction + '0'}{exponent}", ""), len(text))
        except TenonError:
            return self._flaw(node, f"this number cannot be stored exactly. {_IN_QUOTES}")

    def _text(self, node: ScalarNode) -> str:
        text: str = node.value
        try:
            return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            self._flaw(node, "this text holds half of a surrogate pair")
            return ""

    def _mapping(self, node: MappingNode) -> _Built:
        value: dict[str, Any] = {}
        lines: dict[str, int] = {}
        parts = []
        for key_node, inner in node.value:
            if not isinstance(key_node, ScalarNode):
                self._flaw(key_node, "a key must be text. If these brackets are part of text, put it in quotes.")
                continue
            key, part = self._text(key_node), self.build(inner)  # as written, so that `404:` is the key "404"
            if not key_node.style and _PASTED_SPACE.match(key):
                self._flaw(key_node, _NO_BREAK_SPACE)
            if key in lines:
                self._flaw(key_node, f"the key {quoted(key)} appears twice, first on line {lines[key]}")
            lines[key] = line_of(key_node)
            parts += [part, _Built(key, len(key) + 3)]
            if key_node.tag == f"{_TAG}merge":
                self._merge(key_node, part, value)
            else:
                value[key] = part.value
        return self._bounded(node, value, parts)

    def _merge(self, node: Node, part: _Built, value: dict[str, Any]) -> None:
        self._merged += part.size
        if self._merged > limits.BODY_BYTES:  # `_bounded` reports it
            return
        for source in part.value if type(part.value) is list else [part.value]:
            if not isinstance(source, dict):
                self._flaw(node, "'<<' takes a mapping, or a list of them")
                return
            value |= {key: inner for key, inner in source.items() if key not in value}

    def _bounded(self, node: Node, value: Any, parts: list[_Built]) -> _Built:
        built = _Built(value, 2 + sum(part.size for part in parts), 1 + max((part.depth for part in parts), default=0))
        if max(built.size, self._merged) > limits.BODY_BYTES and not self.flaws:
            return self._flaw(
                node, f"its aliases make this larger than {limits.BODY_BYTES >> 20} MB, which is the limit"
            )
        return self._flaw(node, _TOO_DEEP) if built.depth > limits.NESTING else built

    def _flaw(self, node: Node, message: str) -> _Built:
        self.flaws.append((line_of(node), message))
        return _Built(None)
