"""The thread that collects files. While nothing is due, it makes one indexed read a minute."""

import logging
import threading

from tenon_model.admission import context, requesters
from tenon_model.errors import TenonError
from tenon_rpc import deadlines
from tenon_store.files import collection
from tenon_store.files.contents import FileContents

log = logging.getLogger(__name__)

_POLL_SECONDS = 60.0
_PAUSE_SECONDS = 0.01
_STEP_SECONDS = 30.0


class FileCollector:
    """The collector of one process. Organizations take turns, each at its own share of the database."""

    def __init__(self, contents: FileContents) -> None:
        self._contents = contents
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="files", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join(1)  # it may be waiting for a database or a bucket that is away

    def collect(self) -> None:
        """All that is due. An organization that meets an outage is left for the next time."""
        with deadlines.within(_STEP_SECONDS):
            waiting = collection.organizations_due(self._contents)
        while waiting and not self._stopping.wait(_PAUSE_SECONDS):
            waiting = [organization_id for organization_id in waiting if self._step(organization_id)]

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

    def _run(self) -> None:
        while True:
            self._woken.wait(_POLL_SECONDS)
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                self.collect()
            except TenonError:
                pass  # an outage, which the database has logged
            except Exception:
                log.exception("Collecting files failed")
