"""Which files of a folder make up its package."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from tenon_cli.source import scripts
from tenon_cli.source.files import SUFFIXES, SourceFile
from tenon_cli.source.problems import Problem, Report
from tenon_model.items.types import ALL_TYPES, ItemType

MANIFEST: Final = "manifest"
EXTRAS: Final = "extras"
"""The file for an artifact's top-level keys that are no item type."""

_FOLDERS = {
    spelling.lower(): kind
    for kind in ALL_TYPES.values()
    if kind.artifact_key
    for spelling in (kind.name, kind.plural, kind.artifact_key)
}
_MARKS_OF_AN_ITEM = frozenset({"fields", "label", "viewKind", "records", "nodes", "objects", "listViews"})


@dataclass(slots=True)
class PackageFiles:
    """The files of a package's folder, by what they hold."""

    own: dict[str, Path] = field(default_factory=dict)
    """The manifest and the extras."""
    items: list[tuple[ItemType, Path]] = field(default_factory=list)
    scripts: set[Path] = field(default_factory=set)
    report: Report = field(default_factory=Report)


def find_files(folder: Path) -> PackageFiles:
    """An item that went unread would be deleted by `apply`, so whatever may be a misplaced one is reported."""
    layout = PackageFiles()
    for entry in _entries(folder):
        stem = entry.stem.lower()
        if entry.is_dir() and (kind := _FOLDERS.get(entry.name.lower().replace("-", "_"))):
            layout.items += ((kind, path) for path in _item_files(entry, layout))
        elif entry.is_dir():
            layout.report.errors += _misplaced_in(entry)
        elif stem in (MANIFEST, EXTRAS) and _is_source(entry):
            if (first := layout.own.setdefault(stem, entry)) != entry:
                layout.report.errors.append(Problem(str(entry), 1, f"there is also {first.name}. Keep one."))
        elif _looks_like_an_item(entry):
            layout.report.errors.append(_misplaced(entry))
    return layout


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and (path.is_file() or not path.exists())  # reading reports a broken link


def _item_files(folder: Path, layout: PackageFiles) -> Iterator[Path]:
    report = layout.report
    for entry in _entries(folder):
        if entry.is_dir() and entry.is_symlink():
            report.errors.append(Problem(str(entry), 1, "a link to a folder is not followed. Link to its files."))
        elif entry.is_dir():
            yield from _item_files(entry, layout)
        elif _is_source(entry):
            yield entry
        elif entry.suffix == scripts.SUFFIX and (entry.is_file() or not entry.exists()):
            layout.scripts.add(entry)
        elif entry.suffix.lower() != ".md" and not entry.name.endswith("~"):
            report.warnings.append(
                Problem(str(entry), 1, f"this is not read: an item's file ends in {', '.join(SUFFIXES)}")
            )


def _misplaced_in(folder: Path) -> Iterator[Problem]:
    try:
        files = [entry for entry in _entries(folder) if _is_source(entry)]
    except PermissionError:
        return
    if files and (close := difflib.get_close_matches(folder.name.lower(), _FOLDERS, 1, 0.8)):
        message = f"{folder.name}/ is no item type's folder. Did you mean {_FOLDERS[close[0]].plural}/?"
        yield Problem(str(files[0]), 1, message)
    else:
        yield from (_misplaced(file) for file in files if _looks_like_an_item(file))


def _looks_like_an_item(path: Path) -> bool:
    keys = SourceFile(path).document.keys() if _is_source(path) else set()
    return not _MARKS_OF_AN_ITEM.isdisjoint(keys) and not {"manifest", "id", "packages"} & keys


def _misplaced(path: Path) -> Problem:
    advice = "Move it into its type's folder, such as objects/, or begin its name with a dot to leave it out."
    return Problem(str(path), 1, f"this looks like an item, but is not read here. {advice}")
