"""LedgerService."""

import itertools
from collections.abc import Iterator

from tenon.metadata.v1 import ledger_pb2 as pb
from tenon_metadata.environment import Environment
from tenon_metadata.ledger import credentials
from tenon_metadata.ledger.entries import to_message
from tenon_metadata.ledger.head import current_position, position_in
from tenon_metadata.writing.path import Latest
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import PACKAGE
from tenon_rpc.call import Call
from tenon_store.cipher import Cipher
from tenon_store.tables import purges

_PAGE_BYTES = 1024 * 1024
_PAGE_COMMITS = 64


class LedgerServicer:
    """The handlers of LedgerService."""

    def __init__(self, environment: Environment, cipher: Cipher) -> None:
        self._environment = environment
        self._cipher = cipher

    def head(self, request: pb.HeadRequest, call: Call) -> pb.Position:
        return current_position(self._environment.database)

    def check_key(self, request: pb.CheckKeyRequest, call: Call) -> pb.CheckKeyResponse:
        return pb.CheckKeyResponse(matches=request.fingerprint in self._cipher.key_fingerprints)

    def list_purges(self, request: pb.ListPurgesRequest, call: Call) -> pb.ListPurgesResponse:
        with self._environment.database.read() as tx:
            found = purges.after(tx, request.after, _PAGE_COMMITS)
        return pb.ListPurgesResponse(
            purges=[pb.PurgedValues(serial=serial, table_id=table, fields=fields) for serial, table, fields in found]
        )

    def snapshot(self, request: pb.SnapshotRequest, call: Call) -> Iterator[pb.SnapshotResponse]:
        with self._environment.ledger() as ledger:
            position = position_in(ledger.tx)
            page, size = pb.SnapshotResponse(position=position), 0
            for entry in ledger.everything():
                if size >= _PAGE_BYTES:
                    yield page
                    page, size = pb.SnapshotResponse(position=position), 0
                page.entries.append(to_message(entry.key, entry))
                size += len(entry.base.text) + len(entry.live.text)
        yield page

    def read_past(self, request: pb.ReadPastRequest, call: Call) -> pb.ReadPastResponse:
        answer = pb.ReadPastResponse()
        with self._environment.ledger() as ledger:
            history = ledger.history
            for key, _ in history.last_revisions(request.type, request.name):
                entry = history.at_revision(key, request.revision)
                packages = [
                    package
                    for each, _ in history.last_revisions(PACKAGE, key.package_id)
                    if (package := history.at_revision(each, request.revision))
                ]
                if entry and not any(each.disabled for each in (entry, *packages)):
                    answer.items.add(text=entry.live.text)
                    for each in (entry, *packages):
                        if each.revision > answer.changed_revision:
                            answer.changed_revision, answer.changed_at = each.revision, each.updated_at
        return answer

    def read_feed(self, request: pb.ReadFeedRequest, call: Call) -> pb.ReadFeedResponse:
        if request.after < 0:
            raise TenonError(Reason.INVALID_REQUEST, f"`after` is a revision, from 0, and not {request.after}.")
        path = self._environment.path
        latest = path.latest
        if latest and _asks_only_for(latest, request):
            path.latest = None
            self._environment.database.await_disk()
            entries = list(itertools.starmap(to_message, latest.entries.items()))
            commit = pb.FeedCommit(revision=request.through, id=latest.position.commit_id, entries=entries)
            return pb.ReadFeedResponse(head=latest.position, commits=[commit])
        with self._environment.ledger() as ledger:
            head = position_in(ledger.tx)
            through = max(min(request.through, head.revision, request.after + _PAGE_COMMITS), request.after)
            from_its_own = ledger.history.commits_after(request.after - 1, through - request.after + 1)
            ids = {each.revision: each.id for each in from_its_own}
            if request.after_id and ids.get(request.after) != request.after_id:
                return pb.ReadFeedResponse(head=head, diverged=True)
            states = ledger.history.states_between(request.after, through)
        by_revision = {
            revision: list(group) for revision, group in itertools.groupby(states, lambda state: state.revision)
        }
        response, size = pb.ReadFeedResponse(head=head), 0
        for revision in range(request.after + 1, through + 1):
            if size >= _PAGE_BYTES:
                break
            entries = [to_message(state.key, state.entry) for state in by_revision.get(revision, ())]
            size += response.commits.add(revision=revision, id=ids[revision], entries=entries).ByteSize()
        return response

    def list_webhook_packages(
        self, request: pb.ListWebhookPackagesRequest, call: Call
    ) -> pb.ListWebhookPackagesResponse:
        with self._environment.ledger() as ledger:
            return pb.ListWebhookPackagesResponse(packages=list(credentials.webhook_packages(ledger.tx)))

    def get_flow_credentials(self, request: pb.GetFlowCredentialsRequest, call: Call) -> pb.SealedDocument:
        with self._environment.ledger() as ledger:
            return credentials.flow_credentials(ledger.tx, request)


def _asks_only_for(latest: Latest, request: pb.ReadFeedRequest) -> bool:
    asked = request.after, request.after_id, request.through, request.through_id
    return asked == (
        latest.previous.revision,
        latest.previous.commit_id,
        latest.position.revision,
        latest.position.commit_id,
    )
