"""Files, and attachments."""

import io
import os
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

import grpc

from tenon.records.v1 import files_pb2 as pb
from tenon.records.v1.files_pb2_grpc import FileServiceStub
from tenon_client.answers import Answer, read
from tenon_client.records import Records
from tenon_client.transfers import replacing, upload
from tenon_model.jsontext import Document
from tenon_rpc import uploads

Source = str | Path | bytes | IO[bytes]
"""A path, the bytes themselves, or an open file that can seek."""


class File(Answer, frozen=True, rename={"id": "fileId", "mime_type": "mimeType"}):
    """A stored file's description."""

    id: str
    name: str
    mime_type: str
    size: int
    created: datetime


class Files:
    """The caller's uploads, and the files of the records that they may read."""

    def __init__(self, channel: grpc.Channel, records: Records) -> None:
        self._files, self._records = FileServiceStub(channel), records

    def upload(self, source: Source, name: str = "", *, mime_type: str = "") -> File:
        """Put its `id` in a record within a day. By default a path gives the name, and the name the type."""
        if isinstance(source, str | Path):
            with Path(source).open("rb") as opened:
                return self.upload(opened, name or Path(source).name, mime_type=mime_type)
        stream = io.BytesIO(source) if isinstance(source, bytes) else source
        start = stream.tell()
        first = pb.UploadFileRequest(filename=name, mime_type=mime_type, size=stream.seek(0, os.SEEK_END) - start)
        stream.seek(start)
        chunks = iter(partial(stream.read, uploads.CHUNK_BYTES), b"")
        return read(File, upload(self._files.UploadFile, first, chunks))

    def attach(self, object_name: str, record_id: str, source: Source | File, name: str = "") -> Document:
        """Uploads the file, unless it is stored already. Returns the `sys_attachment` record."""
        file = source if isinstance(source, File) else self.upload(source, name)
        values = {"parent_object": object_name, "parent_id": record_id, "file_id": file.id, "file_name": name or None}
        return self._records.create("sys_attachment", values)

    def attachments(self, object_name: str, record_id: str) -> Iterator[Document]:
        return self._records.query("sys_attachment", where={"parent_object": object_name, "parent_id": record_id})

    def get(self, file_id: str) -> File:
        return read(File, self._files.GetFile(pb.GetFileRequest(file_id=file_id)))

    def chunks(self, file_id: str, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """The bytes from `start` to before `end`. Raises, rather than ends, if the download breaks off."""
        if start < 0 or (end is not None and end <= start):
            raise ValueError("A range needs 0 <= start < end.")
        wanted = f"bytes={start}-{'' if end is None else end - 1}" if start or end else ""
        for message in self._files.DownloadFile(pb.DownloadFileRequest(file_id=file_id, range=wanted)):
            if message.chunk:
                yield message.chunk

    def download(self, file_id: str, path: str | Path) -> None:
        """`path` is written, or replaced, only once all has arrived."""
        with replacing(path) as unfinished, unfinished.open("wb") as output:
            output.writelines(self.chunks(file_id))

    def delete(self, file_id: str) -> None:
        """Of an upload that no record has held."""
        self._files.DeleteFile(pb.DeleteFileRequest(file_id=file_id))
