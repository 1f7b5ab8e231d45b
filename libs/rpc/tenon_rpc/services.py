"""The table of Tenon's services and their databases. It imports nothing, so that `tenon --help` can read it."""

from collections.abc import Mapping
from typing import Final, NamedTuple


class DatabaseSpec(NamedTuple):
    """A database that one or more services keep their tables in."""

    name: str
    """Its SQLite file is `NAME.db`."""
    role: str
    """Its PostgreSQL role in a split deployment."""
    backup_part: str
    """The class that describes it to a backup, as `MODULE:CLASS`."""


class ServiceSpec(NamedTuple):
    """What a deployment must know of a service.

    The service NAME answers the RPCs of the proto package `tenon.NAME.v1`, is built by `tenon_server.builders.NAME`,
    and is found by its peers at `OS_NAME_ADDRESS`.
    """

    calls: tuple[str, ...]
    database: DatabaseSpec | None = None
    connections: int = 0
    """Its default number to PostgreSQL. Two replicas of every service must fit a stock server."""
    needs_secret_key: bool = False
    listens_while_starting: bool = False
    """It needs a peer's call to finish starting. Other services take no call until they are ready."""


ENVIRONMENT: Final = DatabaseSpec("environment", "environment", "tenon_metadata.backup:EnvironmentPart")
CATALOG: Final = DatabaseSpec("catalog", "marketplace", "tenon_marketplace.backup:CatalogPart")
IDENTITY: Final = DatabaseSpec("identity", "identity", "tenon_identity.backup:IdentityPart")
AUTOMATION: Final = DatabaseSpec("automation", "automation", "tenon_automation.backup:AutomationPart")

DATABASES: Final = (ENVIRONMENT, CATALOG, IDENTITY, AUTOMATION)
"""In the order of a backup's snapshots. Users and releases keep their rows, so whichever of them the environment names
is still there for the next two. Automation stands still meanwhile, and so does identity: no import or erasure of an
organization ends between two snapshots."""

SERVICES: Final[Mapping[str, ServiceSpec]] = {
    "identity": ServiceSpec(("registry", "records", "automation"), IDENTITY, connections=10, needs_secret_key=True),
    "metadata": ServiceSpec(
        ("identity", "registry"), ENVIRONMENT, connections=8, needs_secret_key=True, listens_while_starting=True
    ),
    "registry": ServiceSpec(("identity", "metadata")),
    "marketplace": ServiceSpec(("identity", "metadata", "registry"), CATALOG, connections=5),
    "records": ServiceSpec(
        ("identity", "metadata", "registry", "automation"), ENVIRONMENT, connections=12, needs_secret_key=True
    ),
    "automation": ServiceSpec(
        ("identity", "metadata", "registry", "records"), AUTOMATION, connections=9, needs_secret_key=True
    ),
}

GATEWAY: Final = "gateway"
"""It answers no RPC, calls every service and holds no secret."""


def address_variable(service: str) -> str:
    return f"OS_{service.upper()}_ADDRESS"
