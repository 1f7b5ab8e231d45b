"""Saves the hop to a registry in another process, when it has already answered the same request.

Such a request names the ledger's position and the reader's grants, so after any commit it is another request.
"""

from collections.abc import Callable
from typing import Any, Final

from google.protobuf.message import Message

from tenon_model.caching import MEGABYTE, SizedCache
from tenon_rpc.contracts import Method

CACHED_METHODS: Final = ("/tenon.registry.v1.RegistryService/GetItem", "/tenon.registry.v1.RegistryService/ListItems")
_MAX_BYTES = 16 * MEGABYTE


class RegistryResponseCache:
    """Wraps one remote method, and keeps its serialized answers for the latest position that was asked about."""

    def __init__(self, method: Method, send: Callable[..., Message]) -> None:
        self._parse, self._send = method.response_type.FromString, send
        self._latest = b"", _empty()

    def __call__(self, request: Any, timeout: float | None = None) -> Message:
        if not request.at.epoch or request.assuming:  # without a position, it asks about the present
            return self._send(request, timeout)
        at, answers = self._latest
        # An answer may be from a later position than it names, and a database may be set back to that one.
        if (asked := request.at.SerializeToString()) != at:
            self._latest = _, answers = asked, _empty()
        key = request.SerializeToString()
        return self._parse(answers.get(key, lambda: self._send(request, timeout).SerializeToString()))


def _empty() -> SizedCache[bytes, bytes]:
    return SizedCache(_MAX_BYTES, lambda request, answer: len(request) + len(answer))
