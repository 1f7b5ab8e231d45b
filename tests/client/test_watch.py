import shutil

import pytest

from tenon_client import Client, errors
from tests.support.stack import ok


def commit(stack, label):
    ok(stack.operator.put("/meta/position/clerk", {"label": label}))


def come_back(stack, *labels):
    """On the same port, having made commits that the watcher could not hear of."""
    address = stack.grpc_address
    stack.restart()
    for label in labels:
        commit(stack, label)
    stack.node.listen(address)
    stack.grpc_address = address


def test_a_watch_resumes_after_each_outage_without_gaps_or_repeats(stack, tenon):
    commit(stack, "before")

    def on_outage(error):
        if stack.node is None:
            come_back(stack, "a", "b")

    commits = tenon.history.watch(on_outage=on_outage)
    commit(stack, "first")
    seen = [next(commits).revision]
    for _ in range(2):
        stack.close()
        seen += [next(commits).revision, next(commits).revision]
    assert seen == [2, 3, 4, 5, 6]
    commits.close()


@pytest.mark.parametrize("since", [(), ("other", "more")])
def test_a_watch_does_not_resume_on_another_history(start_stack, tmp_path, since):
    stack = start_stack()
    assert stack.grpc_address  # opens the port that it comes back on
    stack.close()
    shutil.copytree(stack.folder, tmp_path / "backup")
    come_back(stack, "lost")
    with Client(stack.grpc_address, stack.operator.token) as tenon:
        commits = tenon.history.watch(0)
        last = next(commits)
        stack.close()
        shutil.rmtree(stack.folder)
        shutil.copytree(tmp_path / "backup", stack.folder)
        come_back(stack, *since)
        with pytest.raises(errors.MetadataConflictError):
            next(commits)
        with pytest.raises(errors.MetadataConflictError):
            next(tenon.history.watch(last.revision, after_id=last.id))


def test_a_watch_ends_when_its_caller_loses_access(start_stack):
    stack = start_stack()
    with Client(stack.grpc_address, stack.operator.token) as tenon:
        commits = tenon.history.watch()
        tenon.sign_out()
        with pytest.raises(errors.UnauthenticatedError):
            next(commits)
