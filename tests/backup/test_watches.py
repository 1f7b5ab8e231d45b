import pytest

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon_model.errors import Reason, TenonError
from tests.support.people import new_key
from tests.support.stack import ok, refused


def test_a_restore_ends_a_watch_which_resumes_only_from_a_commit_that_the_backup_has(place, serve, file):
    stack = serve(place)
    key = new_key(stack, stack.operator)

    def commit(label):
        ok(key.put("/meta/position/clerk", {"label": label}))

    def watch(last):
        return key.stub(HistoryServiceStub).Watch(WatchRequest(after=last.revision, after_id=last.id))

    commit("kept")
    place.run("backup", file)
    commit("lost")
    # In process, a stream moves only when it is read.
    commits = HistoryServiceStub(stack.node.public).Watch(WatchRequest(), metadata=[("x-api-key", key.token)])
    kept, lost = next(commits), next(commits)
    place.run("restore", file, "--replace")
    with pytest.raises(TenonError, match="backup was restored"):
        next(commits)

    for label in ("first", "second", "third"):  # the head is behind the watcher, level with it, and past it
        with pytest.raises(TenonError) as failed:
            next(watch(lost))
        assert failed.value.reason is Reason.METADATA_CONFLICT
        refused(key.get("/changes", after=2, afterId=lost.id), 409, "METADATA_CONFLICT")
        commit(label)

    resumed = watch(kept)
    assert [next(resumed).revision for _ in range(3)] == [2, 3, 4]
    resumed.close()
    assert len(ok(key.get("/changes", after=1, afterId=kept.id))["commits"]) == 3
    for after in (0, -(2**63), 2**63 - 1):
        refused(key.get("/changes", after=after, afterId=kept.id), 409, "METADATA_CONFLICT")
