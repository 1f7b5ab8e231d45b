"""What the operator does to a whole organization: suspend, erase, export and import it."""

import os
import time
from functools import partial
from pathlib import Path

import grpc

from tenon.identity.v1 import lifecycle_pb2 as pb
from tenon.identity.v1.lifecycle_pb2_grpc import LifecycleServiceStub
from tenon.identity.v1.organizations_pb2 import ORGANIZATION_STATE_ERASED
from tenon.records.v1.organizations_pb2 import ExportOrganizationRequest, ImportOrganizationRequest
from tenon.records.v1.organizations_pb2_grpc import OrganizationTransferServiceStub
from tenon_client.answers import Answer, read
from tenon_client.errors import ResourceNotFoundError
from tenon_client.transfers import file_chunks, replacing, upload


class ErasureCounts(Answer, frozen=True):
    """What an erasure would destroy. `shared_records` are outside the wall, and stay."""

    members: int
    accounts: int
    records: int
    events: int
    files: int
    jobs: int
    runs: int
    approvals: int
    notifications: int
    deliveries: int
    shared_records: int


class TransferSummary(Answer, frozen=True):
    """What an organization's file holds."""

    records: int
    events: int
    files: int
    secrets: int


class ImportedOrganization(Answer, frozen=True):
    """The outcome of an import."""

    id: str
    slug: str
    members: int
    new_accounts: list[str]
    """They have no password yet."""
    awaiting_invitation: list[str]
    """Their membership gives nothing until they accept an invitation."""
    summary: TransferSummary
    changed_ids: int


def key_path(path: str | Path) -> Path:
    """Where the key of a file's secrets is kept."""
    return Path(f"{path}.key")


class OrganizationLifecycle:
    """The operator's calls on a whole organization."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._lifecycle, self._transfers = LifecycleServiceStub(channel), OrganizationTransferServiceStub(channel)

    def suspend(self, organization_id: str) -> None:
        self._set_suspended(organization_id, suspended=True)

    def resume(self, organization_id: str) -> None:
        self._set_suspended(organization_id, suspended=False)

    def count_erasure(self, organization_id: str) -> ErasureCounts:
        request = pb.DeleteOrganizationRequest(organization_id=organization_id, dry_run=True)
        return read(ErasureCounts, self._lifecycle.DeleteOrganization(request).counts)

    def erase(self, organization_id: str, *, wait: bool = True) -> bool:
        """Of a suspended one, for good. Returns whether the erasure has ended: it goes on by itself."""
        erase = partial(
            self._lifecycle.DeleteOrganization, pb.DeleteOrganizationRequest(organization_id=organization_id)
        )
        has_ended: bool = erase().state == ORGANIZATION_STATE_ERASED
        while wait and not has_ended:
            time.sleep(0.2)
            try:
                has_ended = erase().state == ORGANIZATION_STATE_ERASED
            except ResourceNotFoundError:  # an import that is undone leaves no trace
                return True
        return has_ended

    def export_to(self, organization_id: str, path: str | Path) -> TransferSummary:
        """`path` is written only once all has arrived. If it has secrets, their key goes to `PATH.key`."""
        with replacing(path) as whole:
            with open(whole, "wb", opener=_private) as output:
                request = ExportOrganizationRequest(organization_id=organization_id)
                for message in self._transfers.ExportOrganization(request):
                    output.write(message.chunk)
                output.flush()
                os.fsync(output.fileno())
            if message.key:
                with replacing(key_path(path)) as key, open(key, "w", opener=_private) as key_file:
                    print(message.key, file=key_file, flush=True)
                    os.fsync(key_file.fileno())
        return read(TransferSummary, message.summary)

    def import_from(
        self, path: str | Path, *, slug: str = "", key: str = "", without_secrets: bool = False
    ) -> ImportedOrganization:
        """By default the key is that in `PATH.key`."""
        if not key and key_path(path).exists():
            key = key_path(path).read_text(errors="replace").strip()
        first = ImportOrganizationRequest(slug=slug, key=key, without_secrets=without_secrets)
        answer = upload(self._transfers.ImportOrganization, first, file_chunks(path))
        people, summary = answer.people, read(TransferSummary, answer.summary)
        accounts = list(people.new_accounts), list(people.awaiting_invitation)
        return ImportedOrganization(
            people.organization_id, people.slug, people.members, *accounts, summary, answer.changed_ids
        )

    def _set_suspended(self, organization_id: str, *, suspended: bool) -> None:
        request = pb.SuspendOrganizationRequest(organization_id=organization_id, suspended=suspended)
        self._lifecycle.SuspendOrganization(request)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
