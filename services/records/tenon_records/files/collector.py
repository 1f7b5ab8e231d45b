"""The thread that collects files. While nothing is due, it makes one indexed read a minute."""

import threading

from tenon_model.admission import context, requesters
from tenon_model.background import BackgroundWorker
from tenon_model.errors import TenonError
from tenon_rpc import deadlines
from tenon_store.files import collection
from tenon_store.files.contents import FileContents

_POLL_SECONDS = 60.0
_PAUSE_SECONDS = 0.01
_STEP_SECONDS = 30.0


class FileCollector(BackgroundWorker):
    """The collector of one process. Organizations take turns, each at its own share of the database."""

    def __init__(self, contents: FileContents, woken: threading.Event) -> None:
        # A stop waits only briefly, since the thread may be waiting for a database or a bucket that is away.
        super().__init__("files", retry_pause=_POLL_SECONDS, first_pause=_POLL_SECONDS, stop_patience=1, woken=woken)
        self._contents = contents

    def run_next(self) -> float:
        self.collect()
        return _POLL_SECONDS

    def collect(self) -> None:
        """All that is due. An organization that meets an outage is left for the next time."""
        with deadlines.within(_STEP_SECONDS):
            waiting = collection.organizations_due(self._contents)
        while waiting and not self.stopping:
            waiting = [organization_id for organization_id in waiting if self._step(organization_id)]
            self.sleep(_PAUSE_SECONDS)

    def _step(self, organization_id: str) -> bool:
        requester = requesters.of_member(organization_id, "")
        try:
            with deadlines.within(_STEP_SECONDS), context.setting(context.requester, requester):
                with self._contents.writing(organization_id) as tx:
                    count = collection.collect_files(tx, organization_id)
                    blob = collection.next_blob(self._contents, tx, organization_id)
                if blob:
                    self._contents.destroy(blob)
        except TenonError:
            return False
        return bool(count or blob)
