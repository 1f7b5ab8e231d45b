"""Turns a package's files, or a saved plan, into a write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Final

import msgspec

from tenon_cli.plans.proposals import PlannedWrite, Write
from tenon_cli.source.files import write_file
from tenon_cli.source.reading import Source
from tenon_client import Client
from tenon_model.errors import Issue, Reason, TenonError, counted
from tenon_model.jsontext import Document

_MARK: Final = b'{"tenonPlan":'


class SavedPlan(msgspec.Struct, tag_field="tenonPlan", tag=1):
    """A plan in a file, to be applied later exactly as it was shown."""

    server: str
    package_id: str
    artifact: Document
    proposal: PlannedWrite

    def save(self, path: Path) -> None:
        """For its owner alone, since the artifact has its secrets."""
        write_file(path, msgspec.json.encode(self).decode(), private=True)

    @classmethod
    def is_in(cls, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MARK)) == _MARK

    @classmethod
    def load(cls, path: Path, server: str) -> "SavedPlan":
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=cls)
        except msgspec.DecodeError:
            raise TenonError(Reason.INVALID_REQUEST, f"The plan in {path} is damaged. Plan again.") from None
        if saved.server != server:
            raise TenonError(
                Reason.METADATA_CONFLICT, f"The plan was made for {saved.server}, not {server}. Plan again."
            )
        return saved


def sole_package(source: Source) -> str:
    if len(source.bundles) > 1:
        raise TenonError(Reason.INVALID_REQUEST, f"{source.path} holds several packages. Use `tenon install`.")
    return str(source.bundles[0].manifest["id"])


def applying(tenon: Client, package_id: str, artifact: Document) -> Write:
    """A package stays what it is: an installed one is upgraded, and any other is authored."""
    managed = package_id in tenon.packages.installed()
    return partial(tenon.packages.install, artifact) if managed else partial(tenon.packages.apply, package_id, artifact)


@contextmanager
def locating_issues(source: Source | None) -> Iterator[None]:
    """Gives the issues of the server's refusal their files and lines."""
    try:
        yield
    except TenonError as error:
        if source and "issues" in error.details:
            issues = [_placed(source, each, error.details.get("item")) for each in error.details["issues"]]
            error.details["issues"] = issues
            if all("file" in issue for issue in issues):
                error.message = f"The server refused the package, for {counted(len(issues), 'problem')}."
        raise


def _placed(source: Source, issue: Document, item: Document | None) -> Document:
    path = issue.get("path")
    if item and path is not None:
        type_name, name = item["type"], item["name"]
    elif path and "/" in path:
        type_name, name, path = [*path.split("/", 2), ""][:3]
    else:
        return issue
    problem = source.locate_in_item(type_name, name, Issue(path, issue["message"]))
    return issue | asdict(problem) if problem else issue
