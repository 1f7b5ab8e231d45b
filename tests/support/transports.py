"""An httpx transport that threads can share."""

import threading

import httpx


class PerThreadTransport(httpx.BaseTransport):
    """Each thread has its own connections. In httpx's pool, one thread may close what another was just given."""

    def __init__(self, verify=False):
        self._verify, self._own, self._all = verify, threading.local(), []

    def handle_request(self, request):
        if not hasattr(self._own, "transport"):
            self._own.transport = httpx.HTTPTransport(verify=self._verify, trust_env=False)
            self._all.append(self._own.transport)
        return self._own.transport.handle_request(request)

    def close(self):
        for transport in self._all:
            transport.close()
