"""What `tenon serve` prints once it is ready: how to sign in, and calls to try."""

import json
import shlex

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.registry.v1.registry_pb2 import ListItemsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_server.wiring import Node


def show_password(email: str, password: str) -> None:
    print(f"The operator is {email}, with this password, which is shown only now: {password}", flush=True)


def compose(node: Node, url: str, grpc_address: str) -> str:
    operator = node.settings.operators[0]
    credentials = shlex.quote(json.dumps({"email": operator, "password": "PASSWORD"}))
    lines = [
        f"Tenon is ready. REST is at {url}, and gRPC at {grpc_address}.",
        f"In a browser, open {node.settings.public_url or url.removesuffix('/api/v1')}/",
        "",
        f"# To sign in: curl {url}/auth/sign-in/email -d {credentials}",
    ]
    if node.settings.platform_owner_password is None and _sign_in_locally(node, operator):
        reachable = grpc_address.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")
        node.folder.write(node.folder.address_file.name, reachable)
        token_file = shlex.quote(str(node.folder.token_file.resolve()))
        lines += [
            "# On this machine the operator is already signed in. In another terminal, try:",
            f"TOKEN=$(cat {token_file})",
        ]
    else:
        node.folder.address_file.unlink(missing_ok=True)
        lines.append("# Put the token of its answer in TOKEN, then try:")

    grpcurl = "grpcurl" if node.settings.tls.certificate else "grpcurl -plaintext"
    header = '-H "Authorization: Bearer $TOKEN"'
    lines.append(f"curl {header} {url}/packages")
    objects = RegistryServiceStub(node.peers.for_stubs()).ListItems(ListItemsRequest(type="object"))
    for name in (item["name"] for item in jsontext.load(objects.items.text)[-1:]):
        lines += [
            f"curl {header} {url}/meta/object/{name}",
            f"curl {header} '{url}/data/{name}?top=2'",
            f"""{grpcurl} {header} -d '{{"object": "{name}"}}' {grpc_address} """
            "tenon.registry.v1.RegistryService/GetObjectOwner",
        ]
    lines.append(f"{grpcurl} {grpc_address} list")
    return "\n".join(["", *lines, ""])


def _sign_in_locally(node: Node, operator: str) -> bool:
    """Keeps a live session of the operator's in the data folder, unless the deployment did not make that account."""
    from tenon_identity.deployment import open_operator_session

    stored = ResolveRequest(credential=node.folder.file(node.folder.token_file.name).read_text())
    if ResolverServiceStub(node.peers.for_stubs()).Resolve(stored).rung == RUNG_PLATFORM_ADMIN:
        return True
    if token := open_operator_session(node.database("identity"), operator):
        node.folder.write(node.folder.token_file.name, token)
    return bool(token)
