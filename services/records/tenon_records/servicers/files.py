"""FileService."""

from collections.abc import Callable, Iterator
from itertools import chain, count

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1 import files_pb2 as pb
from tenon_model import limits
from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError
from tenon_records.access.files import FILE_PATH, readable_file
from tenon_records.access.transactions import Transactions
from tenon_records.files import serving
from tenon_records.files.links import SignedLinks
from tenon_records.files.uploads import Uploads
from tenon_rpc.call import Call
from tenon_rpc.classification import requester_of
from tenon_rpc.messages import to_timestamp
from tenon_rpc.uploads import CHUNK_BYTES, Upload
from tenon_store.files.contents import FileContents
from tenon_store.files.entries import File, State

_LEAST_PART_BYTES = 5 * 1024 * 1024
_RECHECKED_BYTES = 8 * 1024 * 1024
"""After so many, a download asks again whether its reader may still have the file."""


class FileServicer:
    """The handlers of FileService."""

    def __init__(
        self, transactions: Transactions, contents: FileContents, uploads: Uploads, links: SignedLinks
    ) -> None:
        self._transactions, self._contents, self._uploads, self._links = transactions, contents, uploads, links

    def upload_file(self, upload: Upload[pb.UploadFileRequest], call: Call) -> pb.File:
        request = upload.request
        size = request.size if request.HasField("size") else None
        stated = "" if request.mime_type == "application/x-www-form-urlencoded" else request.mime_type  # curl's default
        return _described(self._uploads.receive(call.caller, request.filename, stated, size, upload.chunks()))

    def begin_upload(self, request: pb.BeginUploadRequest, call: Call) -> pb.BeginUploadResponse:
        size = request.size if request.HasField("size") else None
        file = self._uploads.begin(call.caller, request.filename, request.mime_type, size)
        token = self._links.token("file upload", call.caller, file, limits.UPLOAD_SECONDS)
        return pb.BeginUploadResponse(
            file_id=file.id,
            upload_url=f"/api/v1/storage/upload/content/{token}",
            method="PUT",
            headers={"Content-Type": file.content_type},
            expires_in=limits.UPLOAD_SECONDS,
            download_url=f"{FILE_PATH}/{file.id}/url",
        )

    def put_content(self, upload: Upload[pb.PutContentRequest], _call: Call) -> pb.PutContentResponse:
        caller, file_id = self._links.holder("file upload", upload.request.token)

        def chunks() -> Iterator[bytes]:
            for chunk in upload.chunks():
                context.requester.set(requester_of(caller))  # the gate knows only the sender's address
                yield chunk
            self._links.holder("file upload", upload.request.token, under_way=True)

        self._uploads.put(caller, file_id, 0, chunks())
        return pb.PutContentResponse(key=file_id)

    def complete_upload(self, request: pb.CompleteUploadRequest, call: Call) -> pb.File:
        return _described(self._uploads.complete(call.caller, request.file_id))

    def begin_chunked_upload(self, request: pb.BeginChunkedUploadRequest, call: Call) -> pb.BeginChunkedUploadResponse:
        size = request.total_size if request.HasField("total_size") else None
        part_size = max(request.chunk_size, _LEAST_PART_BYTES)
        file = self._uploads.begin(call.caller, request.filename, request.mime_type, size, part_size)
        return pb.BeginChunkedUploadResponse(
            upload_id=file.id,
            resume_token=file.id,
            file_id=file.id,
            total_chunks=file.part_count,
            chunk_size=part_size,
            expires_at=to_timestamp(file.due_at or 0),
        )

    def upload_part(self, upload: Upload[pb.UploadPartRequest], call: Call) -> pb.UploadPartResponse:
        blob = self._uploads.put(call.caller, upload.request.upload_id, upload.request.chunk_index, upload.chunks())
        return pb.UploadPartResponse(chunk_index=blob.part, e_tag=blob.id, bytes_received=blob.size)

    def get_upload_progress(self, request: pb.GetUploadProgressRequest, call: Call) -> pb.UploadProgress:
        file, parts = self._uploads.progress(call.caller, request.upload_id)
        sent, numbers = sum(blob.size for blob in parts), {blob.part for blob in parts}
        return pb.UploadProgress(
            upload_id=file.id,
            file_id=file.id,
            filename=file.name,
            total_size=file.size,
            uploaded_size=sent,
            total_chunks=file.part_count,
            uploaded_chunks=next(number for number in count() if number not in numbers),
            percent_complete=100 * sent // max(file.size, 1),
            status=pb.UPLOAD_STATUS_IN_PROGRESS if file.state == State.RECEIVING else pb.UPLOAD_STATUS_COMPLETED,
            started_at=to_timestamp(file.created_at),
            expires_at=to_timestamp(file.due_at) if file.due_at else None,
        )

    def complete_chunked_upload(self, request: pb.CompleteChunkedUploadRequest, call: Call) -> pb.File:
        if request.repeated_upload_id not in ("", request.upload_id):
            raise TenonError(Reason.INVALID_REQUEST, "`uploadId` differs from the one in the path. Leave it out.")
        expected = {part.chunk_index: part.e_tag for part in request.parts}
        return _described(self._uploads.complete(call.caller, request.upload_id, expected))

    def get_file(self, request: pb.GetFileRequest, call: Call) -> pb.File:
        return _described(readable_file(self._transactions, call.caller, request.file_id))

    def download_file(self, request: pb.DownloadFileRequest, call: Call) -> Iterator[pb.FileContent]:
        return self._download(call.caller, request.file_id, request.range, lambda: call.caller)

    def get_download_link(self, request: pb.GetDownloadLinkRequest, call: Call) -> pb.DownloadLink:
        file = readable_file(self._transactions, call.caller, request.file_id)
        token = self._links.token("file download", call.caller, file, limits.DOWNLOAD_LINK_SECONDS)
        return pb.DownloadLink(url=f"/api/v1/storage/download/{token}")

    def download_by_link(self, request: pb.DownloadByLinkRequest, _call: Call) -> Iterator[pb.FileContent]:
        def reader() -> Caller:
            return self._links.holder("file download", request.token, under_way=True)[0]

        return self._download(*self._links.holder("file download", request.token), request.range, reader)

    def delete_file(self, request: pb.DeleteFileRequest, call: Call) -> pb.DeleteFileResponse:
        self._uploads.delete(call.caller, request.file_id)
        return pb.DeleteFileResponse()

    def _download(
        self, caller: Caller, file_id: str, asked: str, reader: Callable[[], Caller]
    ) -> Iterator[pb.FileContent]:
        """`reader` gives the caller as they stand later on."""
        file = readable_file(self._transactions, caller, file_id)
        part = serving.byte_range(asked, file.size)
        wanted = part or range(file.size)
        pieces = self._contents.read(file, wanted.start, wanted.stop)
        first = next(pieces, b"")  # so that storage which is away gets a status
        yield pb.FileContent(
            content_type=serving.served_type(file.content_type),
            size=len(wanted),
            content_range=f"bytes {part.start}-{part.stop - 1}/{file.size}" if part else "",
            accept_ranges="bytes",
            content_disposition=serving.disposition(file.name, file.content_type),
            etag=file.id,
        )
        unchecked = 0
        for piece in chain([first], pieces):
            if (unchecked := unchecked + len(piece)) > _RECHECKED_BYTES:
                readable_file(self._transactions, reader(), file_id)
                unchecked = 0
            for start in range(0, len(piece), CHUNK_BYTES):
                yield pb.FileContent(chunk=piece[start : start + CHUNK_BYTES])


def _described(file: File) -> pb.File:
    return pb.File(
        file_id=file.id,
        name=file.name,
        mime_type=file.content_type,
        size=file.size,
        created=to_timestamp(file.created_at),
        url=f"{FILE_PATH}/{file.id}",
        path=file.id,
        key=file.id,
        last_modified=to_timestamp(file.created_at),
    )
