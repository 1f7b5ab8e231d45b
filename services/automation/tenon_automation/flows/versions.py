"""The versions of flows that runs are pinned to. Each is stored once, under the digest of its document."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation.flows.graph import Flow
from tenon_automation.tables import flow_versions
from tenon_model import jsontext
from tenon_model.caching import MEGABYTE, SizedCache
from tenon_store.database import Database
from tenon_store.queries import Query, parameter

_NAMED = flow_versions.c.digest == parameter("digest")
_HAS = Query(sa.select(flow_versions.c.digest).where(_NAMED))
_GET = Query(sa.select(flow_versions.c.document).where(_NAMED))
_ADD = Query(
    sa.text(
        "INSERT INTO flow_versions (digest, document) VALUES (:digest, :document) ON CONFLICT DO NOTHING"
    ).bindparams(parameter("digest"), parameter("document"))
)


def pin(tx: Connection, flow: Flow) -> None:
    if not _HAS.run(tx, digest=flow.digest):
        _ADD.run(tx, digest=flow.digest, document=flow.text)


class FlowVersions:
    """A cache of pinned versions."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: SizedCache[str, Flow] = SizedCache(32 * MEGABYTE, lambda _, flow: 20 * len(flow.text))

    def get(self, digest: str, tx: Connection | None = None) -> Flow:
        def load() -> Flow:
            [(text,)] = _GET.run(tx, digest=digest) if tx else self._database.fetch(_GET, digest=digest)
            return Flow(jsontext.load(text))

        return self._cache.get(digest, load)
