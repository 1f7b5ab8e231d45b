"""Who asks, as every rule of access knows them."""

from collections.abc import Callable

import msgspec

from tenon_records.schema.directory import SharingDirectory
from tenon_records.schema.objects import RecordObject
from tenon_records.schema.snapshots import EffectiveRights, Principal
from tenon_store.backends.base.dialect import Dialect


class AccessContext(msgspec.Struct, frozen=True):
    """The caller, with their rights."""

    principal: Principal
    rights: EffectiveRights
    dialect: Dialect
    find: Callable[[str], RecordObject | None]
    directory: SharingDirectory
    member_ids: list[str] | None = None
    """Of the caller's organization. They are fetched only for an `ObjectAccess` that `needs_members`."""
