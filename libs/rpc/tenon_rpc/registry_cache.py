"""Saves the hop to a registry in another process, when it has already answered the same request.

Such a request names the ledger's position and the reader's grants, so after any commit it is another request.
"""

import threading
from collections.abc import Callable
from typing import Any, Final

from google.protobuf.message import Message

from tenon_rpc.contracts import Method

CACHED_METHODS: Final = ("/tenon.registry.v1.RegistryService/GetItem", "/tenon.registry.v1.RegistryService/ListItems")
_KEPT_BYTES = 16 * 1024 * 1024
_ENTRY_BYTES = 200


class RegistryResponseCache:
    def __init__(self, method: Method, send: Callable[..., Message]) -> None:
        self._parse, self._send = method.response_type.FromString, send
        self._answers: dict[bytes, bytes] = {}
        self._size, self._at = 0, b""
        self._keeping = threading.Lock()

    def __call__(self, request: Any, timeout: float | None = None) -> Message:
        if not request.at.epoch or request.assuming:  # without a position, it asks about the present
            return self._send(request, timeout)
        key, at = request.SerializeToString(), request.at.SerializeToString()
        if (known := self._answers.get(key)) is not None:
            return self._parse(known)
        answer = self._send(request, timeout)
        if (size := len(key) + answer.ByteSize() + _ENTRY_BYTES) <= _KEPT_BYTES:
            with self._keeping:
                # An answer may be from a later position than it names, and a database may be set back to that one.
                if at != self._at or self._size + size > _KEPT_BYTES:
                    self._answers, self._size, self._at = {}, 0, at
                self._answers[key] = answer.SerializeToString()
                self._size += size
        return answer
