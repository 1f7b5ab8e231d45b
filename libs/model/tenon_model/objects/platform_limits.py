"""The limits of the platform's objects."""

from typing import Final

COMMENT_LENGTH: Final = 100_000
COMMENT_MENTIONS: Final = 200
COMMENT_REACTIONS: Final = 50
"""Different signs on one comment."""
PREFERENCES: Final = 100
"""Of one user in one organization."""
PREFERENCE_LENGTH: Final = 64 * 1024
VIEW_ROWS: Final = 200
"""How many of the newest events, notifications or approval requests one of the platform's views holds."""
DIRECTORY_ROWS: Final = 100_000
"""The users or units that one query may filter or sort."""
