"""HistoryService."""

from collections.abc import Iterator, Sequence

from tenon.metadata.v1 import history_pb2 as pb
from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.reverts import unknown_version
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.head import current_position, position_in
from tenon_metadata.ledger.history import Commit, EntryVersion, History
from tenon_metadata.ledger.monitor import HeadMonitor
from tenon_metadata.servicers.parameters import page_size
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.confidential import public_form
from tenon_model.items.diffs import diff
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE, Key, unknown_item
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json, to_timestamp
from tenon_rpc.streams import Wait
from tenon_rpc.workers import Workers

_COMMITS_PER_PAGE = 100
_OPS = {"apply": "publish", "rollback": "revert", "revert": "revert"}


class HistoryServicer:
    """The handlers of HistoryService."""

    def __init__(self, environment: Environment, workers: Workers) -> None:
        self._environment = environment
        self._monitor = HeadMonitor(environment.database, workers)
        environment.path.after_commit = self._monitor.after_commit

    def list_versions(self, request: pb.ListVersionsRequest, call: Call) -> pb.ListVersionsResponse:
        address, limit = (
            Address.of(request.type, request.name, request.package_id),
            page_size(request, limits.PAGE_SIZE),
        )
        with self._environment.ledger() as ledger:
            found = ledger.history.events_of(address.past_key(ledger), after=request.since_seq, limit=limit + 1)
        versions = [
            pb.Version(
                seq=event.revision,
                op=_op(event, commit),
                ref=pb.ItemRef(type=event.key.type, name=event.key.name, package_id=event.key.package_id or None),
                hash=event.checksum,
                parent_hash=event.previous_checksum,
                version=event.version,
                actor=commit.actor,
                ts=to_timestamp(commit.created_at),
                source=commit.operation,
                message=commit.message,
            )
            for event, commit in found[:limit]
        ]
        return pb.ListVersionsResponse(events=versions, has_more=len(found) > limit)

    def diff_item(self, request: pb.DiffItemRequest, call: Call) -> pb.DiffItemResponse:
        address = Address.of(request.type, request.name, request.package_id)
        with self._environment.ledger() as ledger:
            key = address.past_key(ledger)
            latest = ledger.history.last_version(key)
            if not latest:
                raise unknown_item(key.type, key.name)
            newer = request.to_version if request.HasField("to_version") else latest
            older = request.from_version if request.HasField("from_version") else max(newer - 1, 0)
            sides = [_document(ledger.history, key, version) for version in (older, newer)]
        found = diff(*(side if call.may_write_environment else public_form(key.type, side) for side in sides))
        return pb.DiffItemResponse(
            type=key.type,
            name=key.name,
            from_version=older,
            to_version=newer,
            added=to_json(found.added),
            removed=to_json(found.removed),
            changed=to_json(found.changed),
        )

    def audit_item(self, request: pb.AuditItemRequest, call: Call) -> pb.AuditItemResponse:
        address, limit = (
            Address.of(request.type, request.name, request.package_id),
            page_size(request, limits.PAGE_SIZE),
        )
        with self._environment.ledger() as ledger:
            found = ledger.history.events_of(address.past_key(ledger), limit=limit, newest_first=True)
        events = [
            pb.AuditEvent(
                id=commit.id,
                occurred_at=to_timestamp(commit.created_at),
                actor=commit.actor,
                source=commit.operation,
                operation=_op(event, commit),
                outcome="allowed",
                note=commit.message or None,
            )
            for event, commit in found
        ]
        return pb.AuditItemResponse(events=events)

    def list_changes(self, request: pb.ListChangesRequest, call: Call) -> pb.ListChangesResponse:
        limit = page_size(request, _COMMITS_PER_PAGE)
        with self._environment.ledger() as ledger:
            head = position_in(ledger.tx).revision
            if request.after_id:
                _require_commit(ledger.history, request.after, request.after_id)
            if not 0 <= request.after <= head:
                raise TenonError(Reason.INVALID_REQUEST, f"`after` must be from 0 to {head}, the latest revision.")
            commits = commit_messages(ledger.history, ledger.history.commits_after(request.after, limit))
        return pb.ListChangesResponse(commits=commits, revision=head, has_more=request.after + limit < head)

    def watch(self, request: pb.WatchRequest, call: Call) -> Iterator[pb.Commit | Wait]:
        unseen = pb.ListChangesRequest(after=request.after, after_id=request.after_id)
        with self._monitor.subscription() as moved:
            while True:  # a restore ends it, as it does any call, and so does the loss of the commit that it reached
                moved.clear()
                for commit in self.list_changes(unseen, call).commits:
                    yield commit
                    unseen.after, unseen.after_id = commit.revision, commit.id
                head = current_position(self._environment.database)
                if head.revision == unseen.after:
                    unseen.after_id = unseen.after_id or head.commit_id
                    if head.commit_id == unseen.after_id:
                        yield Wait(moved)


def commit_messages(history: History, commits: Sequence[Commit]) -> list[pb.Commit]:
    events = history.events_in([commit.revision for commit in commits])
    return [
        pb.Commit(
            id=commit.id,
            revision=commit.revision,
            operation=commit.operation,
            message=commit.message,
            actor=commit.actor,
            parent_commit_id=commit.parent_id,
            item_count=len(events[commit.revision]),
            items=[_commit_item(history, event) for event in events[commit.revision]],
            created_at=to_timestamp(commit.created_at),
        )
        for commit in commits
    ]


def _require_commit(history: History, revision: int, commit_id: str) -> None:
    if revision < 1 or [commit.id for commit in history.commits_after(revision - 1, 1)] != [commit_id]:
        message = (
            f"This environment has no commit {quoted(commit_id)} at revision {revision}, as after a restore from a "
            "backup. Read it afresh, and follow it from its latest commit."
        )
        raise TenonError(Reason.METADATA_CONFLICT, message)


def _commit_item(history: History, event: EntryVersion) -> pb.CommitItem:
    existed = event.previous_checksum is not None
    return pb.CommitItem(
        type=event.key.type,
        name=event.key.name,
        package_id=event.key.package_id or None,
        action=event.action,
        version=event.version,
        existed_before=existed,
        prev_version=event.version - 1 if existed else None,
        from_package_version=_package_version(history, event.key, event.version - 1),
        to_package_version=_package_version(history, event.key, event.version),
    )


def _package_version(history: History, key: Key, version: int) -> str:
    state = history.at_version(key, version) if key.type == PACKAGE and version else None
    return state.entry.record().version if state and state.entry else ""


def _op(event: EntryVersion, commit: Commit) -> str:
    return event.action if event.action == "delete" else _OPS.get(commit.operation, event.action)


def _document(history: History, key: Key, version: int) -> Document:
    if version == 0:
        return {}
    state = history.at_version(key, version)
    if state is None:
        raise unknown_version(key, version)
    return state.entry.live.document() if state.entry else {}
