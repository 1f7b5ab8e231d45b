"""The organizations, people and rows that the loads need."""

import statistics
from dataclasses import dataclass, field

import msgspec

from bench import apps
from bench.servers import OPERATOR, Server
from bench.wire import Request

LARGE, SHARED, PAGE, NOTE = "fair_large", "fair_shared", "fair_page", "fair_note"
"""A's many rows are in the first, which B reads too. Both write to the second. Notes point to pages."""


@dataclass(frozen=True, slots=True)
class Sizes:
    """How many rows A has, and how many it writes in one batch."""

    rows: int
    batch: int


@dataclass(slots=True)
class Tenants:
    """A furnished server, with the session tokens of its people."""

    server: Server
    owner_of_a: str
    member_of_a: str
    member_of_b: str
    founder: str
    paths_of_b: list[str]
    batch: bytes
    batch_seconds: float
    """The median time of one of A's batches, on the idle server."""
    large: apps.Document = field(default_factory=lambda: apps.an_object(LARGE))
    """That object's definition, which a load changes."""


def account(name: str) -> dict[str, str]:
    return {"email": f"{name}@example.com", "password": OPERATOR["password"]}


def furnish(server: Server, sizes: Sizes) -> Tenants:
    with server.connect() as operator:
        page = {"body": {"type": "textarea"}}
        note = {"page": {"type": "lookup", "reference": PAGE}}
        small = [
            apps.an_object(name) | {"fields": fields, "indexes": []} for name, fields in ((PAGE, page), (NOTE, note))
        ]
        for each in (apps.an_object(LARGE), apps.an_object(SHARED), *small):
            operator.call(Request("PUT", f"/meta/object/{each['name']}", each))
        rights = dict.fromkeys(("allowRead", "allowCreate", "allowEdit"), True)
        staff = {"name": "staff", "label": "Staff", "objects": dict.fromkeys((LARGE, SHARED, PAGE, NOTE), rights)}
        operator.call(Request("PUT", "/meta/permission/staff", staff))
        a, b = (  # made by the operator, so without a quota
            operator.call(Request("POST", "/auth/organization/create", {"name": name, "slug": name}))["id"]
            for name in ("tenant-a", "tenant-b")
        )
    owner, founder = _new_user(server, "owner", a, "owner"), _new_user(server, "founder")
    member_of_a, member_of_b = _new_user(server, "a", a), _new_user(server, "b", b)

    with server.connect(member_of_b) as connection:
        paths = [
            f"/data/{name}/{connection.call(Request('POST', f'/data/{name}', apps.a_record(number)))['id']}"
            for number in range(5)
            for name in (SHARED, LARGE)
        ]
    batch = msgspec.json.encode([apps.a_record(number) for number in range(sizes.batch)])
    with server.connect(member_of_a) as connection:
        filling = Request("POST", f"/data/{LARGE}/createMany", batch, lambda answer: answer["count"] == sizes.batch)
        seconds = [connection.time(filling) for _ in range(max(1, sizes.rows // sizes.batch))]
        connection.call(Request("POST", f"/data/{PAGE}", {"id": "read", "body": "x" * 2_000_000}))
        connection.call(Request("POST", f"/data/{PAGE}", {"id": "written"}))
        connection.call(Request("POST", f"/data/{NOTE}/createMany", [{"page": "read"}] * 1000))
    return Tenants(server, owner, member_of_a, member_of_b, founder, paths, batch, statistics.median(seconds))


def _new_user(server: Server, name: str, organization: str = "", role: str = "member") -> str:
    with server.connect() as operator:
        made = operator.call(Request("POST", "/auth/admin/create-user", account(name) | {"mustChangePassword": False}))
        if organization:
            member = {"userId": made["user"]["id"], "organizationId": organization, "role": role}
            operator.call(Request("POST", "/auth/organization/add-member", member))
            grant = {"user_id": member["userId"], "permission_set_id": "staff", "organization_id": organization}
            operator.call(Request("POST", "/data/sys_user_permission_set", grant))
        token: str = operator.call(Request("POST", "/auth/sign-in/email", account(name)))["token"]
    if organization:
        with server.connect(token) as user:
            user.call(Request("POST", "/auth/organization/set-active", {"organizationId": organization}))
    return token
