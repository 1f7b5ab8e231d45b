"""How many worker processes a command runs."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

from tenon_model.errors import BootError
from tenon_server import connections
from tenon_server.settings import Settings

_MOST_BY_DEFAULT = 4
"""Each takes about 100 MB, and has a part of the connections to PostgreSQL."""


def worker_count(option: int | None, settings: Settings, only: str | None) -> int:
    """A service on its own ignores OS_WORKERS, since one file of settings may be for all of them."""
    if only:
        if option not in (None, 1):
            raise BootError("--workers is for `tenon serve` with all its services. Run replicas of one instead.")
        return 1
    most = connections.most_workers(settings.database_connections) if settings.database_url else _MOST_BY_DEFAULT
    return option or settings.workers or min(usable_cores(), most, _MOST_BY_DEFAULT)


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Those that the process may run on, within a container's limit."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # there is no such file, or its quota is `max`
        quota, period = map(int, quota_file.read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores
