"""One YAML or JSON file, and the line on which each part of its document stands."""

import json
import os
import re
import secrets
from bisect import bisect
from collections.abc import Callable, Container, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

from ruamel.yaml.nodes import MappingNode, SequenceNode

from tenon_cli.source import scripts, yamltext
from tenon_cli.source.problems import Problem
from tenon_model import jsontext, limits
from tenon_model.errors import Issue, TenonError
from tenon_model.items.reference_sites.walk import path_of
from tenon_model.jsontext import Document

SUFFIXES: Final = (".yaml", ".yml", ".json")
TOO_LARGE: Final = f"larger than {limits.BODY_BYTES >> 20} MB, which is the limit"

_JSON_MISTAKES = {
    ("//", "/*", "#"): "JSON has no comments. Remove this one, or write YAML.",
    ("}", "]"): "a bracket cannot close here. Is there a comma after the last entry?",
    ("`",): "remove the Markdown fence around it",
    ("'", "\u201c", "\u201d"): 'JSON has only straight double quotes (")',
    ("\xa0",): "this is a no-break space. Use a plain one.",
}
_BETWEEN = re.compile(r"[\s,:]*")
_SCRIPT_LINE = re.compile(r"(?<=^is not valid JavaScript) \(line (\d+)\)")
_STEP_END = re.compile(r"[.\[]|\Z")


class _Location(NamedTuple):
    step: str
    """As in a path: `.total` or `[2]`."""
    line: int
    node: Any


class SourceFile:
    """A parsed YAML or JSON file that can give the line of any path in it."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, 0
        self.document: Document = {}
        self.problems: list[Problem] = []
        """With any, the document is not to be used."""
        self.scripts: dict[str, Path] = {}
        """The files that `read_scripts` took sources from, by the source's path in the document."""
        self._root = _Location("", 1, None)
        self._inside: Callable[[Any], Iterator[_Location]] = _inside_yaml
        self._steps = cache(lambda node: {location.step: location for location in self._inside(node)})
        value = self._read()
        if not self.problems and isinstance(value, dict):
            self.document = value
        elif not self.problems:
            found = "nothing" if value is None else "a list" if isinstance(value, list) else "a single value"
            self._flaw(self._root.line, f"the file holds {found}, where keys and their values are expected")

    def read_scripts(self, type_name: str, present: Container[Path]) -> None:
        """Gives each body that has no source that of its file, if that is among `present`."""
        for site, path in scripts.sites_with_files(type_name, self.document, self.path):
            if path in present and "source" not in (site.body or ()):
                self.scripts[path_of((*site.steps, "source"))] = path
                try:
                    source = scripts.read_script(path)
                except scripts.UnreadableScriptError as error:
                    self.problems.append(error.problem)
                else:
                    self.document, self.size = scripts.with_source(self.document, site, source), self.size + len(source)

    def problem(self, issue: Issue) -> Problem:
        """On the line of the deepest part of the issue's path that the file has."""
        if script := self.scripts.get(issue.path):
            line = _SCRIPT_LINE.search(issue.message)
            return Problem(str(script), int(line[1]) if line else 1, f"this {_SCRIPT_LINE.sub('', issue.message)}")
        location, value = self._root, self.document
        for step in self._follow(issue.path):
            location = step
            value = _step_into(value, step.step)
        message = issue.message
        if isinstance(value, int | float) and message == "must be text":
            message += ". Put it in quotes."
        return Problem(str(self.path), location.line, message, issue.path)

    def _follow(self, path: str) -> Iterator[_Location]:
        location, rest = self._root, path if path.startswith("[") else f".{path}"
        while rest:
            steps = self._steps(location.node)
            ends = [end.start() for end in _STEP_END.finditer(rest, 1)]  # a key may have dots of its own
            found = next((steps[rest[:end]] for end in reversed(ends) if rest[:end] in steps), None)
            if found is None:
                return
            location, rest = found, rest[len(found.step) :]
            yield location

    def _read(self) -> Any:
        try:
            with self.path.open("rb") as file:
                data = file.read(limits.BODY_BYTES + 1)
            if len(data) > limits.BODY_BYTES:
                return self._flaw(1, f"the file is {TOO_LARGE}")
            text = jsontext.decode(data, "the file")
        except OSError as error:
            return self._flaw(1, f"the file cannot be read: {error.strerror}")
        except TenonError as error:
            return self._flaw(1, error.message)
        return self._read_json(text) if self.path.suffix.lower() == ".json" else self._read_yaml(text)

    def _read_yaml(self, text: str) -> Any:
        parsed = yamltext.parse(text)
        self.size = parsed.size
        self._root = _Location("", yamltext.line_of(parsed.root) if parsed.root else 1, parsed.root)
        for line, message in parsed.flaws:
            self._flaw(line, message)
        return parsed.value

    def _read_json(self, text: str) -> Any:
        self.size, self._inside = len(text), _JsonPlaces(text).inside
        self._root = _Location("", 1, len(text) - len(text.lstrip()))
        try:
            return jsontext.parse(text, "the file")
        except TenonError as error:
            issue = Issue(**error.details["issues"][0])
        if position := re.fullmatch(r"line (\d+), column (\d+)", issue.path):
            line, column = map(int, position.groups())
            cause = _json_mistake(text.split("\n", line - 1)[-1][column - 1 :]) or issue.message
            return self._flaw(line, f"this is not valid JSON (column {column}): {cause}")
        if not issue.path and "twice" not in issue.message:  # too deep or too long for the decoder to find places in
            return self._flaw(1, issue.message)
        location = [self._root, *self._follow(issue.path)][-1]
        last = self._steps(location.node)
        repeated = (last[each.step] for each in self._inside(location.node) if each != last[each.step])
        return self._flaw(next(repeated, location).line, issue.message)

    def _flaw(self, line: int, message: str) -> None:
        self.problems.append(Problem(str(self.path), line, message))


def write_file(path: Path, text: str, *, private: bool = False) -> None:
    """Whole or not at all, and never through a link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tenon-{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)) as file:
            file.write(text.encode())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def text_for(path: Path, document: Document) -> str:
    if path.suffix.lower() == ".json":
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return yamltext.dump(document)


def _json_mistake(rest: str) -> str | None:
    """`rest` begins where the decoder stopped."""
    if not rest.strip():
        return "the file is empty, or ends too early"
    return next((cause for starts, cause in _JSON_MISTAKES.items() if rest.startswith(starts)), None)


def _step_into(value: Any, step: str) -> Any:
    return value[int(step[1:-1])] if isinstance(value, list) else value.get(step[1:])


def _inside_yaml(node: Any) -> Iterator[_Location]:
    if isinstance(node, MappingNode):
        yield from (
            _Location(f".{key.value}", yamltext.line_of(key), inner) for key, inner in node.value if key.value != "<<"
        )
    elif isinstance(node, SequenceNode):
        yield from (_Location(f"[{index}]", yamltext.line_of(inner), inner) for index, inner in enumerate(node.value))


class _JsonPlaces:
    """A node is the offset at which a value begins. Only a file with a problem is ever searched."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._breaks = cache(lambda: [found.start() for found in re.finditer("\r\n?|\n", text)])

    def inside(self, start: int) -> Iterator[_Location]:
        text, index = self._text, 0
        if text[start] not in "{[":
            return
        at = self._skip(start + 1)
        while text[at] not in "}]":
            line, step = bisect(self._breaks(), at) + 1, f"[{index}]"
            if text[start] == "{":
                key, at = self._value(at)
                step = f".{key}"
            yield _Location(step, line, at)
            at, index = self._value(at)[1], index + 1

    def _value(self, at: int) -> tuple[Any, int]:
        value, end = json.JSONDecoder().raw_decode(self._text, at)
        return value, self._skip(end)

    def _skip(self, at: int) -> int:
        gap = _BETWEEN.match(self._text, at)
        return gap.end() if gap else at
