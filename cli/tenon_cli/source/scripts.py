"""Bodies as `.js` files beside their items.

An item's own body is `STEM.js`. That of a flow's node, or of an action inside an object, is `STEM.NAME.js`.
"""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final

from tenon_cli.source.problems import Problem
from tenon_model import jsontext, limits
from tenon_model.errors import TenonError
from tenon_model.items.bodies import BodySite, body_sites
from tenon_model.jsontext import Document

SUFFIX: Final = ".js"

_NAME = re.compile(r"[\w-]{0,48}", re.ASCII)
_LARGEST_BYTES = 4 * limits.SCRIPT_LENGTH


class UnreadableScriptError(Exception):
    """A script's file that cannot be a body's source."""

    def __init__(self, path: Path, message: str) -> None:
        self.problem = Problem(str(path), 1, message)


def sites_with_files(type_name: str, item: Document, path: Path) -> Iterator[tuple[BodySite, Path]]:
    """Each site whose name can be part of a file's, also where case does not count, with that file."""
    sites = list(body_sites(type_name, item))
    counts = Counter(site.name.lower() for site in sites)
    for site in sites:
        if _NAME.fullmatch(site.name) and counts[site.name.lower()] == 1 and isinstance(site.body, dict | None):
            yield site, path.with_suffix(f".{site.name}{SUFFIX}" if site.name else SUFFIX)


def read_script(path: Path) -> str:
    """Lines end in LF, so that a package is the same whatever system it was checked out on."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
        if len(data) > _LARGEST_BYTES:
            raise UnreadableScriptError(path, f"a script has at most {limits.SCRIPT_LENGTH:,} characters")
        if not (source := jsontext.decode(data, "the file")).strip():
            raise UnreadableScriptError(path, "the file is empty. Write the script, or `return;` to do nothing.")
        return re.sub("\r\n?", "\n", source)
    except OSError as error:
        raise UnreadableScriptError(path, f"the file cannot be read: {error.strerror}") from None
    except TenonError as error:
        raise UnreadableScriptError(path, error.message) from None


def with_source(item: Document, site: BodySite, source: str) -> Document:
    """A copy. YAML's aliases may share a part between two sites."""
    body = dict(site.body or {})
    changed: Document = _replaced(item, site.steps, {"language": "js"} | body | {"source": source})
    return changed


def without_sources(
    type_name: str, item: Document, path: Path, wanted: Callable[[Path, str], bool]
) -> tuple[Document, dict[Path, str]]:
    """The item and the files that together read back as it. `wanted` chooses among the sources that can be files."""
    scripts = {}
    for site, file in sites_with_files(type_name, item, path):
        source = site.body.get("source") if site.body and "language" in site.body else None
        if isinstance(source, str) and _reads_back(source) and wanted(file, source):
            scripts[file] = source
            item = _replaced(item, site.steps, {key: value for key, value in site.body.items() if key != "source"})
    return item, scripts


def _reads_back(source: str) -> bool:
    return bool(source.strip()) and "\r" not in source and not source.startswith("\ufeff")


def _replaced(holder: Any, steps: tuple[str | int, ...], value: Any) -> Any:
    if not steps:
        return value
    holder, step = copy.copy(holder), steps[0]
    holder[step] = _replaced(holder.get(step, {}) if isinstance(holder, dict) else holder[step], steps[1:], value)
    return holder
