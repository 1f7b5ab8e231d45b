"""gRPC's reflection service. It is outside the gate, and tells only what the protos say."""

from collections.abc import Sequence
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest

from tenon_rpc import contracts, receiving
from tenon_rpc.classification import source_requester
from tenon_rpc.handlers import refusing
from tenon_rpc.receiving import Context, Reads


def handler(services: Sequence[str]) -> grpc.GenericRpcHandler:
    symbols: Any = _Symbols()
    servicer: Any = reflection.ReflectionServicer([*services, reflection.SERVICE_NAME], symbols)
    reads = Reads(8, patience=1)

    async def reflect(context: Context) -> None:
        requester = source_requester(receiving.headers_of(context))
        while True:
            async with reads.next(context, requester) as data:
                if data is None:
                    return
                request = receiving.small_message(ServerReflectionRequest, data)
            for response in servicer.ServerReflectionInfo([request], context):
                await context.write(response.SerializeToString())

    handlers: dict[str, Any] = {"ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(refusing(reflect))}
    return grpc.method_handlers_generic_handler(reflection.SERVICE_NAME, handlers)


class _Symbols:
    """The descriptor pool, for reflection. The pool's own search by symbol finds no RPC, only its service."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> FileDescriptor:  # noqa: N802
        rpc = contracts.methods().get("/{0}/{2}".format(*symbol.rpartition(".")))
        found: FileDescriptor = descriptor_pool.Default().FindFileContainingSymbol(
            rpc.descriptor.containing_service.full_name if rpc else symbol
        )
        return found
