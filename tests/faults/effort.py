"""How hard the fault tests try. `make faults` sets both variables."""

import os

LONG = bool(os.environ.get("TENON_LONG_RUN"))
SEED = int(os.environ.get("TENON_SEED") or 1)
