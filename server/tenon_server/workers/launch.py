"""How the command starts a worker, over a socket between the two.

1. The command sends a `Launch`. The worker loads its code, unless it is a fork.
2. The command sends `OPEN` once the databases have today's format. The worker builds its services.
3. The worker sends `READY`.
4. The command sends `SERVE`, with the listening socket.
"""

import pickle
import socket
from pathlib import Path
from typing import Final

import msgspec

from tenon_server.settings import Settings

OPEN: Final = b"o"
READY: Final = b"r"
SERVE: Final = b"s"


class Launch(msgspec.Struct, frozen=True):
    """What a worker is told. It reads no setting itself, so it has the secrets that the command read or generated."""

    settings: Settings
    data: Path
    listening_url: str
    shared: tuple[int, ...]
    """The descriptors of `Workers`."""
    group: tuple[int, ...]
    """Those of `WorkerGroup`, with SQLite."""
    index: int = 0

    def send(self, control: socket.socket) -> None:
        data = pickle.dumps(self)
        control.sendall(len(data).to_bytes(4) + data)

    @staticmethod
    def receive(control: socket.socket) -> "Launch":
        size = int.from_bytes(control.recv(4, socket.MSG_WAITALL))
        launch: Launch = pickle.loads(control.recv(size, socket.MSG_WAITALL))
        return launch
