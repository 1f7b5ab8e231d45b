"""Gives a new automation database the restore stamp of an environment that was restored before it had one."""

import grpc

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_automation.background import as_a_call
from tenon_automation.store import Store
from tenon_automation.triggers import cursors
from tenon_rpc import restore_fence
from tenon_rpc.headers import STAMP
from tenon_store.backends import backend_of
from tenon_store.backends.base.backups import NEVER_RESTORED

_NEVER_RESTORED = str(NEVER_RESTORED)


def adopt_stamp(store: Store, channel: grpc.Channel) -> None:
    """Only before the first start has stored its cursor. After that, another stamp means another history."""
    with as_a_call(), store.read(None) as tx:
        if restore_fence.seen()[STAMP] != _NEVER_RESTORED or cursors.stored(tx, cursors.ALL):
            return
    with as_a_call():
        stamp = ResolverServiceStub(channel).Resolve(ResolveRequest()).restore_stamp
    if stamp != _NEVER_RESTORED:
        with as_a_call():
            restore_fence.check(_NEVER_RESTORED)  # so that the stamp of a restore since then stays
            with store.write(None) as tx:
                backend_of(tx).backups.write_stamp(tx, int(stamp), needs_restart=False)
