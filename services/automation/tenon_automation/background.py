"""What work outside a call has in place of one."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenon_model.admission import context, requesters
from tenon_rpc import deadlines, restore_fence

_SECONDS = 120.0


@contextmanager
def as_a_call(organization_id: str = "") -> Iterator[None]:
    """The block has a deadline, stays on one side of a restore, and uses the organization's share of each pool."""
    requester = requesters.Requester(requesters.RequesterType.ORGANIZATION, (organization_id,))
    with (
        context.setting(restore_fence.current, {}),
        context.setting(context.requester, requester if organization_id else requesters.SYSTEM),
        deadlines.within(_SECONDS),
    ):
        yield


def backoff(attempts: int) -> int:
    """In milliseconds."""
    return min(125 << min(attempts, 10), 30_000)
