"""Divides one command's connections to PostgreSQL among its workers and their pools."""

from collections.abc import Collection
from typing import Final

from tenon_model.errors import BootError
from tenon_rpc.services import DATABASES, SERVICES

SMALLEST_POOL: Final = 4
"""Two are kept for peers, since a write to the environment holds one while its check needs another. Of the rest, one
requester may not have all."""
_STOCK_SERVER = 88
"""What defaults may come to. A stock server has 97 for ordinary roles, and backups and other tools need some."""


def pool_sizes(setting: int | None, services: Collection[str], workers: int = 1) -> dict[str, int]:
    """By the name of each database that `services` use, in each of `workers` processes."""
    usual: dict[str, int] = {}
    for spec in map(SERVICES.__getitem__, services):
        if spec.database:
            usual[spec.database.name] = max(usual.get(spec.database.name, 0), spec.connections)
    least, wanted = SMALLEST_POOL * len(usual), sum(usual.values())
    each = min(wanted, _STOCK_SERVER // workers) if setting is None else setting // workers
    if each < least:
        fewer = ", or run fewer workers" if workers > 1 else ""
        raise BootError(
            f"OS_DATABASE_CONNECTIONS: this command needs {least * workers} connections to PostgreSQL, which is "
            f"{SMALLEST_POOL} for each database in each process. Set it to that or more{fewer}."
        )
    return {
        name: SMALLEST_POOL + (each - least) * (size - SMALLEST_POOL) // (wanted - least)
        for name, size in usual.items()
    }


def most_workers(setting: int | None) -> int:
    """How many workers that run every service the connections are enough for."""
    return max((setting or _STOCK_SERVER) // (SMALLEST_POOL * len(DATABASES)), 1)
