"""Times `Resolve` through the in-process channel, on SQLite: `python -m tests.identity.benchmark_resolve`."""

import statistics
import tempfile
import timeit
from contextlib import closing
from pathlib import Path

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_identity.authentication import sessions, users
from tenon_identity.organizations import memberships
from tenon_identity.organizations.roles import Role
from tenon_identity.store import changing
from tests.support.people import grant, join, new_key, new_organization, new_user
from tests.support.stack import Stack, ok

OTHER_USERS = 10_000


def measure(stack):
    user = new_user(stack, "measured")
    for name in ("first", "second", "third"):
        organization_id = new_organization(stack.operator, name)
        join(stack, user, organization_id)
        for granted in ("viewer_readonly", "organization_admin"):
            ok(grant(stack.operator, user, granted, organization_id), 201)
    binding = {"position_id": "everyone", "permission_set_id": "viewer_readonly"}
    ok(stack.operator.post("/data/sys_position_permission_set", binding), 201)
    with changing(stack.node.database("identity")) as tx:
        for number in range(OTHER_USERS):
            other = users.create(tx, None, f"{number}@example.com", "Other", "no password", users.Origin.ADMINISTRATOR)
            memberships.add(tx, None, organization_id, other, Role.MEMBER)
            sessions.begin(tx, other.id)

    resolve = stack.peer(ResolverServiceStub).Resolve
    for kind, client in (("session", user), ("API key", new_key(stack, user))):
        request = ResolveRequest(credential=client.token)
        assert resolve(request).user_id == user.id
        seconds = timeit.repeat(lambda request=request: resolve(request), number=1, repeat=20_000)
        percentiles = statistics.quantiles(seconds, n=100)
        print(f"{kind}: median {percentiles[49] * 1000:.3f} ms, 99th percentile {percentiles[98] * 1000:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Stack(Path(folder), posture="isolated")) as stack:
        measure(stack)
