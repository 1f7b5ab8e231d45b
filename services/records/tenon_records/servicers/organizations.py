"""OrganizationTransferService. A file waits in a temporary file, so that no transaction waits for a client."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

import grpc

from tenon.api.v1.json_pb2 import Json
from tenon.identity.v1 import lifecycle_pb2 as people
from tenon.identity.v1.lifecycle_pb2_grpc import PeopleTransferServiceStub
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon.records.v1 import organizations_pb2 as pb
from tenon_model.admission import context
from tenon_model.admission.pools import Pool
from tenon_model.errors import Reason, TenonError
from tenon_records.schema.snapshots import SchemaSource
from tenon_records.transfer.organizations.archive import Archive, End
from tenon_records.transfer.organizations.exporting import Export
from tenon_records.transfer.organizations.loading import Loader
from tenon_records.transfer.organizations.matching import Match
from tenon_rpc import deadlines
from tenon_rpc.call import Call
from tenon_rpc.uploads import CHUNK_BYTES, Upload
from tenon_store.cipher import Cipher
from tenon_store.files.contents import FileContents

_STEP_SECONDS = 30.0
_RENEWAL_SECONDS = 5.0


class OrganizationTransferServicer:
    """The handlers of OrganizationTransferService."""

    def __init__(self, schemas: SchemaSource, contents: FileContents, cipher: Cipher, channel: grpc.Channel) -> None:
        self._schemas, self._contents, self._cipher = schemas, contents, cipher
        self._people, self._directory = PeopleTransferServiceStub(channel), SharingDirectoryServiceStub(channel)
        self._running = Pool("organization transfers", 2, queue=0)

    def export_organization(
        self, request: pb.ExportOrganizationRequest, call: Call
    ) -> Iterator[pb.ExportOrganizationResponse]:
        _require_session(call)
        export = Export(self._contents, self._directory, self._cipher, request.organization_id)
        asked = people.ExportPeopleRequest(organization_id=request.organization_id, actor_id=call.caller.user_id)
        with tempfile.TemporaryFile() as file:
            with self._running.take(), context.setting(context.deadline, math.inf):
                end = export.write(file, lambda: self._people.ExportPeople(asked).people.text)
            file.seek(0)
            while chunk := file.read(CHUNK_BYTES):
                yield pb.ExportOrganizationResponse(chunk=chunk)
        yield pb.ExportOrganizationResponse(summary=_summary(end), key=export.key if end.secrets else "")

    def import_organization(
        self, upload: Upload[pb.ImportOrganizationRequest], call: Call
    ) -> pb.ImportOrganizationResponse:
        _require_session(call)
        if not call.posture.walled:
            message = "Under the `single` tenancy posture there is one organization. For more, set OS_TENANCY_POSTURE."
            raise TenonError(Reason.FORBIDDEN, message)
        with tempfile.TemporaryFile() as file:
            file.writelines(upload.chunks(any_size=True))
            with self._running.take(), context.setting(context.deadline, math.inf):
                return self._import(Archive(file), upload.request, call)

    def _import(
        self, file: Archive, request: pb.ImportOrganizationRequest, call: Call
    ) -> pb.ImportOrganizationResponse:
        ciphers = _file_cipher(file.end, request), self._cipher
        match = Match(file, self._schemas.current(), self._contents.database, call.posture)
        document = Json(text=bytes(file.manifest.people).decode())
        begun = self._people.BeginPeopleImport(people.BeginPeopleImportRequest(people=document, slug=request.slug))
        organization_id, match.ids.people, renewed_at = begun.organization_id, dict(begun.ids), time.monotonic()

        def keep_alive() -> None:
            nonlocal renewed_at
            context.deadline.set((now := time.monotonic()) + _STEP_SECONDS)
            deadlines.remaining()
            if now - renewed_at >= _RENEWAL_SECONDS:
                self._people.RenewPeopleImport(people.RenewPeopleImportRequest(organization_id=organization_id))
                renewed_at = now

        loader = Loader(self._contents, self._directory, match, organization_id, ciphers)
        try:
            loader.load(file, keep_alive)
            imported = self._people.FinishPeopleImport(
                people.FinishPeopleImportRequest(people=document, ids=begun.ids, actor_id=call.caller.user_id)
            )
        except Exception:
            with suppress(TenonError), deadlines.afresh(_STEP_SECONDS):  # or it is undone when its lease ends
                self._people.AbandonPeopleImport(people.AbandonPeopleImportRequest(organization_id=organization_id))
            raise
        return pb.ImportOrganizationResponse(
            people=imported, summary=_summary(file.end), changed_ids=loader.changed_ids
        )


def _require_session(call: Call) -> None:
    if call.posture.walled and call.caller.api_key_id:
        message = "An API key acts in one organization, so it may not move any. Sign in, and send the session's token."
        raise TenonError(Reason.PERMISSION_DENIED, message)


def _file_cipher(end: End, request: pb.ImportOrganizationRequest) -> Cipher | None:
    if request.without_secrets or not end.secrets:
        return None
    if (cipher := Cipher(request.key)).key_fingerprint != end.key_fingerprint:
        problem = "the key is another export's" if request.key else "their key is missing"
        message = f"The file has secrets, and {problem}. Give the key that came with it, or import it without secrets."
        raise TenonError(Reason.INVALID_REQUEST, message)
    return cipher


def _summary(end: End) -> pb.TransferSummary:
    return pb.TransferSummary(records=end.records, events=end.events, files=end.files, secrets=end.secrets)
