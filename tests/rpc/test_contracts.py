import itertools

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tenon.api.v1 import options_pb2
from tenon_model.errors import BootError
from tenon_rpc import contracts, server
from tenon_rpc.host import Host, Service

_numbers = itertools.count()


def an_rpc(**access):
    package = f"tenon.trial{next(_numbers)}.v1"
    file = descriptor_pb2.FileDescriptorProto(
        name=f"{package}.proto", package=package, dependency=["tenon/api/v1/json.proto"]
    )
    method = file.service.add(name="Trial").method.add(
        name="Try", input_type=".tenon.api.v1.Json", output_type=".tenon.api.v1.Json"
    )
    if access:
        method.options.Extensions[options_pb2.access].CopyFrom(options_pb2.Access(**access))
    return descriptor_pool.Default().AddSerializedFile(file.SerializeToString()).services_by_name["Trial"].methods[0]


@pytest.mark.parametrize(
    ("access", "cause"),
    [
        ({}, "does not declare its access"),
        ({"capability": ["manage_metadata"], "refusal": "FORBIDDEN"}, "does not declare its access"),
        ({"who": "WHO_ANYONE", "writes_environment": "metadata", "refusal": "FORBIDDEN"}, "needs a caller"),
        ({"who": "WHO_SIGNED_IN", "capability": ["manage_metadata"]}, "reason of its refusals"),
    ],
)
def test_an_rpc_with_missing_or_senseless_access_stops_the_boot(access, cause):
    with pytest.raises(BootError, match=cause):
        contracts.describe(an_rpc(**access))


def test_an_rpc_without_a_handler_stops_the_boot():
    with pytest.raises(BootError, match="has no handler"):
        Host().install(None, [Service("registry", {"RegistryService": object()})])


def test_reflection_describes_every_service_and_its_messages(start_stack):
    with grpc.insecure_channel(start_stack().grpc_address) as channel:
        reflected = ProtoReflectionDescriptorDatabase(channel)
        declared = {method.descriptor.containing_service.full_name for method in contracts.methods().values()}
        assert declared < set(reflected.get_services())
        method = (
            descriptor_pool.DescriptorPool(reflected)
            .FindServiceByName("tenon.metadata.v1.ItemService")
            .methods_by_name["SaveItem"]
        )
        assert reflected.FindFileContainingSymbol(method.full_name).name == "tenon/metadata/v1/items.proto"
        assert "package_id" in method.input_type.fields_by_name


def test_health_follows_the_database(start_stack, postgres):
    stack = start_stack(database_url=postgres.create_database())
    with grpc.insecure_channel(stack.grpc_address) as channel:

        def serving():
            names = ("", *contracts.SERVICES, "tenon.metadata.v1.ItemService")
            return {HealthStub(channel).Check(HealthCheckRequest(service=name)).status for name in names}

        assert serving() == {HealthCheckResponse.SERVING}
        postgres.stop()
        try:
            assert serving() == {HealthCheckResponse.NOT_SERVING}
            assert [stack.client().get(path).status_code for path in ("/health", "/ready")] == [200, 503]
        finally:
            postgres.start()
        assert serving() == {HealthCheckResponse.SERVING}


def test_a_second_server_does_not_share_the_port(start_stack):
    with pytest.raises(BootError, match="in use"):
        server.listen(Host(), start_stack().grpc_address)
