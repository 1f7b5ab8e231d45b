"""A TCP proxy on loopback that loses chosen answers."""

import socket
import threading
from contextlib import suppress


class LossyProxy:
    def __init__(self, address):
        host, _, port = address.rpartition(":")
        self._target, self._listener = (host, int(port)), socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.lost, self._marker, self._wanted, self._then = 0, b"", 0, None
        threading.Thread(target=self._accept, daemon=True).start()

    def lose(self, marker, times=1, then=lambda: None):
        """Cuts the connection in place of passing on an answer that holds this text."""
        self.lost, self._marker, self._wanted, self._then = 0, marker.encode(), times, then

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            threading.Thread(target=self._pump, args=(client, server, False), daemon=True).start()
            self._pump(server, client, True)

    def _pump(self, source, sink, answers):
        with suppress(OSError):
            while data := source.recv(65536):
                if answers and self.lost < self._wanted and self._marker in data:
                    self.lost += 1
                    self._then()
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
