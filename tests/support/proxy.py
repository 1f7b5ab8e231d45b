"""A TCP proxy on loopback that delays, cuts and swallows what passes through it."""

import socket
import threading
import time
from contextlib import contextmanager, suppress


class _Link:
    def __init__(self, client, server, silent):
        self.client, self.server = client, server
        self.silent = silent
        """Nothing passes any more, not even that one end has closed."""

    def cut(self):
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class LossyProxy:
    """`delay` gives the seconds by which to hold up each piece of data. `lost` counts the chosen losses."""

    def __init__(self, address):
        host, _, port = address.rpartition(":")
        self._target, self._listener = (host, int(port)), socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.lost, self._marker, self._wanted, self._then = 0, b"", 0, None
        self._of_answers, self._swallows, self._split, self._links = True, False, False, set()
        self.delay = lambda: 0
        threading.Thread(target=self._accept, daemon=True).start()

    def lose(self, marker, times=1, then=lambda: None):
        """Cuts the connection in place of passing on an answer that holds this text."""
        self._of_answers, self._swallows = True, False
        self.lost, self._marker, self._wanted, self._then = 0, marker.encode(), times, then

    def swallow(self, marker, answer=False):
        """From the next request or answer that holds this text, its connection stays open and passes nothing."""
        self._of_answers, self._swallows = answer, True
        self.lost, self._marker, self._wanted = 0, marker.encode(), 1

    def cut(self):
        for link in list(self._links):
            link.cut()

    @contextmanager
    def split(self):
        """Nothing passes during the block, nor ever again on a connection that was open in it."""
        self._split = True
        for link in list(self._links):
            link.silent = True
        try:
            yield
        finally:
            self._split = False

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._links.add(link := _Link(client, server, self._split))
            (requests := threading.Thread(target=self._pump, args=(link, False), daemon=True)).start()
            self._pump(link, True)
            requests.join()
            self._links.discard(link)

    def _pump(self, link, answers):
        source, sink = (link.server, link.client) if answers else (link.client, link.server)
        with suppress(OSError):
            while data := source.recv(65536):
                if answers == self._of_answers and self.lost < self._wanted and self._marker in data:
                    self.lost += 1
                    if not self._swallows:
                        self._then()
                        break
                    link.silent = True
                if not link.silent:
                    time.sleep(self.delay())
                    sink.sendall(data)
        if not link.silent:
            link.cut()
