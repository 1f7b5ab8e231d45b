"""Small documents for tests, and the calls that nearly every test makes with them."""

import itertools

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.integrity import check_integrity
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events
from tests.support.stack import ok

P, Q, R = "com.example.p", "com.example.q", "com.example.r"


def an_object(name, **fields):
    """Each field is a type's name, or a whole definition."""
    fields = {
        key: {"type": field} if isinstance(field, str) else field for key, field in {"name": "text", **fields}.items()
    }
    return {"name": name, "label": name.title(), "sharingModel": "public_read_write", "fields": fields}


def lookup(target, **keys):
    return {"type": "lookup", "reference": target, **keys}


def a_view(name, *columns, label="All"):
    """Named OBJECT.KEY."""
    config = {"type": "grid", "columns": [{"field": column} for column in columns or ["name"]]}
    return {"name": name, "object": name.partition(".")[0], "viewKind": "list", "label": label, "config": config}


def a_flow(name, *steps, label="A flow"):
    nodes = [{"id": "start", "type": "start"}, *steps, {"id": "end", "type": "end"}]
    edges = [{"id": f"to_{b['id']}", "source": a["id"], "target": b["id"]} for a, b in itertools.pairwise(nodes)]
    return {
        "name": name,
        "label": label,
        "type": "autolaunched",
        "nodes": [node | {"label": node["id"]} for node in nodes],
        "edges": edges,
    }


def an_artifact(package_id, version="1.0.0", needs=(), **collections):
    manifest = {"id": package_id, "name": package_id, "version": version, "type": "app"}
    return {"manifest": manifest | ({"dependencies": dict.fromkeys(needs, "*")} if needs else {}), **collections}


def create_package(client, package_id, needs=(), **manifest):
    manifest = {"id": package_id, "version": "1.0.0", "dependencies": dict.fromkeys(needs, "*")} | manifest
    return ok(client.post("/packages", manifest), 201)


def put(client, kind, body, package=None, **options):
    """The raw answer of a save."""
    name = body["extend"] if kind.endswith("_extension") else body["name"]
    return client.put(f"/meta/{kind}/{name}", body, **({"package": package} if package else {}), **options)


def save(client, kind, body, package=None, **options):
    return ok(put(client, kind, body, package, **options))


def item(client, kind, name, **options):
    return ok(client.get(f"/meta/{kind}/{name}", **options))["item"]


def names(client, kind, **options):
    return [each["name"] for each in ok(client.get(f"/meta/{kind}", **options))["items"]]


def install(client, artifact, **options):
    return ok(client.post("/marketplace/install-local", {"manifest": artifact}, **options))


def rows(client, object_name, **options):
    return ok(client.get(f"/data/{object_name}", **options))["records"]


def add_row(client, object_name, **values):
    return ok(client.post(f"/data/{object_name}", values), 201)["record"]


def switched_on(client):
    return {each["name"]: each["enabled"] for each in ok(client.get("/automation/_status"))["flows"]}


def revision(client):
    return ok(client.get("/changes"))["revision"]


def stored(stack, database="environment", ignoring=("identity_", "schedule_cursor")):
    """Every column and row of every table, for showing that a call left no trace.

    On PostgreSQL the services share a database, and automation's cursor follows the ledger in the background.
    """
    with stack.node.database(database).read() as tx:
        inspector = sa.inspect(tx)
        tables = [name for name in inspector.get_table_names() if not name.startswith(ignoring)]
        row_security.admit_all(tx)
        # Events get their positions in the background.
        listed = {events.name: ", ".join(column.name for column in events.c if column is not events.c.position)}
        results = {name: tx.exec_driver_sql(f'SELECT {listed.get(name, "*")} FROM "{name}"') for name in tables}
        return {name: (list(result.keys()), sorted(map(repr, result))) for name, result in results.items()}


def findings(stack):
    stubs = stack.peer(RegistryServiceStub), stack.peer(ResolverServiceStub)
    return check_integrity(stack.node.database("environment"), *stubs)


def problems(stack):
    return findings(stack).problems
