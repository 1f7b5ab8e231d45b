"""What one run may use."""

from typing import Final

import msgspec

from tenon_sandbox.errors import Limit, LimitExceeded

MEGABYTE: Final = 1024 * 1024
INSTRUCTIONS_PER_MS: Final = 8_000_000


class Limits(msgspec.Struct, frozen=True):
    """The limits of one run.

    `cpu_ms` is counted in instructions, so a script that passes on an idle machine passes on a busy one. `wall_ms`
    includes the host's work, and is looked at before each call of the host. `message_mb` bounds what crosses at once,
    in either direction.
    """

    cpu_ms: int = 250
    memory_mb: int = 32
    wall_ms: int = 30_000
    message_mb: int = 16
    calls: int = 100_000

    def exceeded(self, limit: Limit) -> LimitExceeded:
        messages = {
            Limit.CPU: f"it used more than {self.cpu_ms} ms of CPU",
            Limit.WALL_TIME: f"it took longer than {self.wall_ms} ms",
            Limit.MEMORY: f"it needed more than {self.memory_mb} MB of memory",
            Limit.RECURSION: "its calls or its values are nested too deeply",
            Limit.MESSAGE_SIZE: f"it sent or was given more than {self.message_mb} MB at once",
            Limit.CALLS: f"it made more than {self.calls} calls",
        }
        return LimitExceeded(limit, messages[limit])
