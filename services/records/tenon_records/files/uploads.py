"""Uploads. A file is begun, sent in one part or several, and completed. No transaction waits for a client."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import clock, files, limits
from tenon_model.errors import Reason, TenonError
from tenon_records.files.collector import FileCollector
from tenon_records.schema.snapshots import Principal
from tenon_rpc import deadlines
from tenon_store.files import collection, entries
from tenon_store.files.contents import FileContents, gone
from tenon_store.files.entries import FILES, Blob, File, State
from tenon_store.files.tables import blobs
from tenon_store.tables import row_security
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage

_CLEANING_SECONDS = 10.0


class Uploads:
    """The steps of an upload. Each is its uploader's alone."""

    def __init__(self, contents: FileContents, collector: FileCollector) -> None:
        self._contents, self._collector = contents, collector

    def receive(self, caller: Caller, name: str, content_type: str, size: int | None, data: Iterable[bytes]) -> File:
        """All the steps at once."""
        file = self.begin(caller, name, content_type, size)
        try:
            self.put(caller, file.id, 0, data)
            return self.complete(caller, file.id)
        except Exception:
            with suppress(TenonError), deadlines.afresh(_CLEANING_SECONDS):  # failing that, it is collected
                self.delete(caller, file.id)
            raise

    def begin(
        self, caller: Caller, name: str, content_type: str, size: int | None, part_size: int = limits.FILE_BYTES
    ) -> File:
        """Refuses now a file for which the quota has no room. Only its parts take that room."""
        size, name, now = files.check_size(size), files.checked_name(name), clock.now()
        if not caller.tenant_id:
            raise TenonError(Reason.PERMISSION_DENIED, "A file belongs to one organization. Make one active first.")
        file = File(
            id=files.new_file_id(),
            organization_id=caller.tenant_id,
            uploader_id=caller.user_id,
            name=name,
            content_type=files.checked_type(content_type, name),
            size=size,
            part_size=part_size,
            state=State.RECEIVING,
            created_at=now,
            due_at=now + limits.UNHELD_FILE_HOURS * 3_600_000,
        )
        with self._contents.writing(file.organization_id) as tx:
            collection.collect_files(tx, file.organization_id)  # so that a delete just now has made room
            entries.add(tx, file)
            counts.add(tx, file.organization_id, FILES, Usage(records=size))
            Principal.of(caller).quotas.require_room(tx, file.organization_id)
            counts.add(tx, file.organization_id, FILES, Usage(records=-size))
        return file

    def put(self, caller: Caller, file_id: str, part: int, data: Iterable[bytes]) -> Blob:
        with self._contents.database.write() as tx:
            file = _receiving(_own(tx, caller, file_id, lock=True))
            if not 0 <= part < file.part_count:
                raise TenonError(Reason.INVALID_REQUEST, f"This upload's parts are 0 to {file.part_count - 1}.")
            blob = entries.begin_part(tx, file, part, in_bucket=self._contents.has_bucket)
            Principal.of(caller).quotas.require_room(tx, file.organization_id)
            tx.commit()
        try:
            self._contents.write(blob, data)
            with deadlines.afresh(_CLEANING_SECONDS), self._contents.database.write() as tx:
                _receiving(_own(tx, caller, file_id, lock=True))
                if not entries.end_part(tx, blob):
                    raise gone()
                tx.commit()
        except Exception:
            with suppress(TenonError), deadlines.afresh(_CLEANING_SECONDS):  # failing that, it is collected
                self._abandon(blob)
            raise
        return blob

    def progress(self, caller: Caller, file_id: str) -> tuple[File, list[Blob]]:
        with self._contents.database.read() as tx:
            return _own(tx, caller, file_id), entries.parts(tx, file_id)

    def complete(self, caller: Caller, file_id: str, expected: Mapping[int, str] | None = None) -> File:
        """`expected` are the ids of the blobs that the caller has sent, by part."""
        with self._contents.database.write() as tx:
            file = _own(tx, caller, file_id, lock=True)
            if file.state != State.RECEIVING:
                return file
            sent = {blob.part: blob.id for blob in entries.parts(tx, file_id)}
            for part in range(file.part_count):
                if part not in sent or ((expected or {}).get(part) or sent[part]) != sent[part]:
                    what = "The file's bytes have" if file.part_count == 1 else f"Part {part} has"
                    raise TenonError(Reason.INVALID_REQUEST, f"{what} not arrived. Send that, and complete it then.")
            file = entries.complete(tx, file)
            tx.commit()
        return file

    def delete(self, caller: Caller, file_id: str) -> None:
        with self._contents.database.write() as tx:
            file = _own(tx, caller, file_id, lock=True)
            if file.state == State.CLAIMED:
                message = "The file was given to a record, and goes once no record holds it. Take it out of them."
                raise TenonError(Reason.DELETE_RESTRICTED, message)
            entries.remove(tx, file)
            tx.commit()
        self._collector.wake()

    def _abandon(self, blob: Blob) -> None:
        """Unless it has become a part after all, by a commit whose answer was lost."""
        with self._contents.writing(blob.organization_id) as tx:
            entries.discard_blobs(tx, (blobs.c.id == blob.id) & blobs.c.due_at.is_not(None))
            if blob.file_id and any(part.id == blob.id for part in entries.parts(tx, blob.file_id)):
                return
        self._contents.destroy(blob)


def _own(tx: Connection, caller: Caller, file_id: str, *, lock: bool = False) -> File:
    row_security.admit(tx, wall := Principal.of(caller).wall)
    file = entries.find(tx, [file_id], lock=lock).get(file_id)
    if file is None or file.uploader_id != caller.user_id or file.organization_id not in wall:
        raise gone()
    return file


def _receiving(file: File) -> File:
    if file.state != State.RECEIVING:
        raise TenonError(Reason.RESOURCE_CONFLICT, "The upload is complete, and a file never changes. Upload another.")
    return file
