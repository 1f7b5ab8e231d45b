"""What sharing needs to know of people and of shared tables, cached by version and never by time."""

from collections.abc import Iterable
from typing import Final

from tenon.identity.v1 import sharing_pb2 as pb
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon_model.admission import context, requesters
from tenon_model.caching import MEGABYTE, SizedCache, characters
from tenon_records.schema import hierarchy_copies
from tenon_store.database import Database
from tenon_store.tables.shares import SHARING_ORGANIZATIONS

MOST_LISTED = 250
"""The members whose ids a statement lists. A scope that covers more reads the copy of the hierarchy."""
HIERARCHY_SCOPES: Final = ("own_and_reports", "unit", "unit_and_below")


class SharingDirectory:
    """Members' groups, and the organizations that share a table's records, for one schema snapshot."""

    def __init__(self, database: Database, identity: SharingDirectoryServiceStub, *, has_shares: bool) -> None:
        self._has_shares = has_shares
        self._database, self.identity = database, identity
        self._groups: SizedCache[tuple[str, str, str], pb.MemberGroups] = SizedCache(
            32 * MEGABYTE, lambda _, groups: 1_000 + 2 * groups.ByteSize()
        )
        self._positions: SizedCache[tuple[str, ...], tuple[str, ...]] = SizedCache(
            4 * MEGABYTE, lambda names, keys: 3 * characters((names, keys))
        )
        self._sharing: SizedCache[int, frozenset[str]] = SizedCache(16 * MEGABYTE, lambda _, found: 150 * len(found))
        self._copied: SizedCache[tuple[str, str], None] = SizedCache(4 * MEGABYTE, lambda *_: 0)

    def groups(self, organization: str, version: str, user_id: str) -> pb.MemberGroups:
        """As of the hierarchy's `version`, or later."""

        def fetch() -> pb.MemberGroups:
            request = pb.GetMemberGroupsRequest(organization_id=organization, user_id=user_id, most_listed=MOST_LISTED)
            groups: pb.MemberGroups = self.identity.GetMemberGroups(request)
            return groups

        return self._groups.get((organization, version, user_id), fetch)

    def position_keys(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """As shares name these positions. Only a commit to the ledger changes that."""

        def fetch() -> tuple[str, ...]:
            wanted = [pb.Recipient(type=pb.RECIPIENT_TYPE_POSITION, name=name) for name in names]
            found = self.identity.FindRecipients(pb.FindRecipientsRequest(recipients=wanted)).found
            return tuple(each.key for each in found if each.key)

        return self._positions.get(names, fetch)

    def sharing(self, table_id: int) -> frozenset[str]:
        """The organizations that have ever shared one of the table's records."""

        def fetch() -> frozenset[str]:
            with context.setting(context.requester, requesters.SYSTEM):  # the caller may hold its share of connections
                return frozenset(each for (each,) in self._database.fetch(SHARING_ORGANIZATIONS, table=table_id))

        return self._sharing.get(table_id, fetch) if self._has_shares else frozenset()

    def copy_hierarchies(self, user_id: str, versions: Iterable[tuple[str, str]]) -> None:
        """Those in which the user is above too many members to list. It may write, so no transaction may be open."""
        for organization, version in versions:
            groups = self.groups(organization, version, user_id)
            if groups.own_and_reports.too_many or groups.unit_and_below.too_many:
                self._copy(organization, version)

    def _copy(self, organization: str, version: str) -> None:
        self._copied.get(
            (organization, version),
            lambda: hierarchy_copies.refresh(self._database, self.identity, organization, version),
        )
