"""The forms that a name may have."""

import re
from typing import Final

PLAIN_NAME: Final = re.compile(r"[a-z][a-z0-9_]*")
"""Of an object, a field or a flow."""
DOTTED_NAME: Final = re.compile(rf"{PLAIN_NAME.pattern}(\.{PLAIN_NAME.pattern})*")
"""Of any other item."""
