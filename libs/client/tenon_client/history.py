"""Commits: listing, following, comparing and undoing them."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime

import grpc

from tenon.metadata.v1 import history_pb2 as pb
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.metadata.v1.packages_pb2 import ListCommitsRequest, RevertCommitRequest
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon_client import errors
from tenon_client.answers import Answer, read, read_all
from tenon_client.errors import Reason, TenonError, error_for
from tenon_client.writes import Options, Receipt, write, write_options
from tenon_model.jsontext import Document
from tenon_model.keys import NO_PACKAGE, package_parameter

_PAGE = 100
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


class CommitItem(Answer, frozen=True):
    """What a commit did to one item."""

    type: str
    name: str
    package_id: str | None
    action: str
    version: int
    from_package_version: str = ""
    to_package_version: str = ""
    """Of a package's own record: its manifest's version before and after."""


class Commit(Answer, frozen=True):
    """One write to the environment."""

    id: str
    revision: int
    operation: str
    message: str
    actor: str
    items: list[CommitItem]
    created_at: datetime


class ItemDiff(Answer, frozen=True):
    """The differences between two versions of an item."""

    type: str
    name: str
    from_version: int
    to_version: int
    added: list[Document]
    removed: list[Document]
    """Both hold `{path, value}`."""
    changed: list[Document]
    """It holds `{path, from, to}`."""


class History:
    """The calls on the environment's commits."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub, self._packages = HistoryServiceStub(channel), PackageServiceStub(channel)

    def revision(self) -> int:
        """The environment's latest."""
        return self._stub.ListChanges(pb.ListChangesRequest(limit=1)).revision

    def commit(self, revision: int) -> Commit:
        if not 0 < revision <= (latest := self.revision()):
            raise error_for(Reason.COMMIT_NOT_FOUND, f"There is no revision {revision}. The latest is {latest}.")
        return read(Commit, self._stub.ListChanges(pb.ListChangesRequest(after=revision - 1, limit=1)).commits[0])

    def log(self, package_id: str = "") -> Iterator[Commit]:
        """Newest first: all commits, or those that touched a package."""
        before = self.revision() + 1
        while before > 1:
            if package_id:
                page = self._packages.ListCommits(ListCommitsRequest(package_id=package_id, before=before, limit=_PAGE))
                commits, before = list(page.commits), page.commits[-1].revision if page.has_more else 0
            else:
                after = max(before - 1 - _PAGE, 0)
                oldest_first = self._stub.ListChanges(pb.ListChangesRequest(after=after, limit=before - 1 - after))
                commits, before = oldest_first.commits[::-1], after + 1
            yield from read_all(Commit, commits)

    def watch(
        self, after: int | None = None, on_outage: Callable[[TenonError], None] | None = None, *, after_id: str = ""
    ) -> Iterator[Commit]:
        """Every commit that follows a revision, by default the latest: in order, without gaps or repeats.

        It waits out any outage, and calls `on_outage` before each new attempt. MetadataConflictError if the server
        comes back with another history, as after a restore. `after_id`, the id of the commit at `after`, extends that
        to a restore before this call.
        """
        seen = self.revision() if after is None else after
        start = pb.WatchRequest(after=seen, after_id=after_id or (self.commit(seen).id if seen else ""))
        return self._follow(start, on_outage)

    def diff(
        self, type_name: str, name: str, *, package: str = "", older: int | None = None, newer: int | None = None
    ) -> ItemDiff:
        """Between two versions of an item, by default its last two. Version 0 is the empty item."""
        request = pb.DiffItemRequest(
            type=type_name, name=name, package_id=package, from_version=older, to_version=newer
        )
        return read(ItemDiff, self._stub.DiffItem(request))

    def revert(self, commit: Commit, options: Options | None = None) -> Receipt:
        """Undoes all of a commit, as a new one."""
        package_id = package_parameter(next((item.package_id for item in commit.items if item.package_id), NO_PACKAGE))
        request = RevertCommitRequest(package_id=package_id, commit_id=commit.id, options=write_options(options))
        return write(self._packages.RevertCommit, request, options)

    def _follow(self, unseen: pb.WatchRequest, on_outage: Callable[[TenonError], None] | None) -> Iterator[Commit]:
        pause = _FIRST_PAUSE
        while True:
            try:
                for commit in self._stub.Watch(unseen):
                    unseen, pause = pb.WatchRequest(after=commit.revision, after_id=commit.id), _FIRST_PAUSE
                    yield read(Commit, commit)
            except (errors.ServiceUnavailableError, errors.TooManyRequestsError) as error:
                if on_outage:
                    on_outage(error)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
