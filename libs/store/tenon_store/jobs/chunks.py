"""A job's input and output. They may hold passwords and secrets, so each chunk is stored encrypted."""

from enum import StrEnum, auto

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.cipher import Cipher
from tenon_store.jobs.job import Job
from tenon_store.jobs.tables import chunks
from tenon_store.usage import counts
from tenon_store.usage.counts import NO_TABLE, Usage


class Stream(StrEnum):
    """Which of a job's data a chunk is part of."""

    UPLOAD = auto()
    PARSED = auto()
    """These two exist only while the job is receiving."""
    INPUT = auto()
    STATE = auto()
    """These two are deleted when the job finishes."""
    PLAN = auto()
    RESULTS = auto()
    OUTPUT = auto()


class ChunkStore:
    """One stream of one job. A chunk's position is the checkpoint at which it begins.

    Each `tx` must admit the job's organization.
    """

    def __init__(self, cipher: Cipher, job: Job, stream: Stream) -> None:
        self._cipher, self._key = cipher, {"job_id": job.id, "organization_id": job.organization_id, "stream": stream}
        self._own = (chunks.c.job_id == job.id) & (chunks.c.stream == stream)

    def add(self, tx: Connection, position: int, data: bytes) -> None:
        sealed = self._cipher.seal(data.decode("latin-1"))
        tx.execute(chunks.insert().values(**self._key, position=position, size=len(data), sealed=sealed))
        counts.add(tx, self._key["organization_id"], NO_TABLE, Usage(jobs=len(data)))

    def clear(self, tx: Connection) -> None:
        sizes = tx.scalars(chunks.delete().where(self._own).returning(chunks.c.size))
        counts.add(tx, self._key["organization_id"], NO_TABLE, Usage(jobs=-sum(sizes)))

    def move_to(self, tx: Connection, stream: Stream) -> None:
        tx.execute(chunks.update().where(self._own).values(stream=stream))

    def at(self, tx: Connection, position: int) -> tuple[int, bytes] | None:
        """The last chunk that begins at or before `position`, and where it begins."""
        begun = sa.select(chunks.c.position, chunks.c.sealed).where(self._own, chunks.c.position <= position)
        row = tx.execute(begun.order_by(chunks.c.position.desc()).limit(1)).one_or_none()
        return (row.position, self._cipher.unseal(row.sealed).encode("latin-1")) if row else None

    def sizes(self, tx: Connection) -> dict[int, int]:
        """In bytes, by position, in order."""
        rows = tx.execute(sa.select(chunks.c.position, chunks.c.size).where(self._own).order_by(chunks.c.position))
        return {row.position: row.size for row in rows}
