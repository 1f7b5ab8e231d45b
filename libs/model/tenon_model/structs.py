"""`replace` for a `msgspec.Struct`. mypy checks the fields only of the standard library's, so it is shown that one."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import replace
else:
    from msgspec.structs import replace

__all__ = ["replace"]
