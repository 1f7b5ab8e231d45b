"""NameService."""

from typing import Any

import msgspec
import sqlalchemy as sa

from tenon.identity.v1 import names_pb2 as pb
from tenon_identity.tables import members, organizations, units, users
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_store.database import Database
from tenon_store.queries import chunks

_IMAGE_BYTES = 8 * 1024 * 1024


class NameServicer(msgspec.Struct, frozen=True):
    """The handlers of NameService."""

    database: Database

    def list_names(self, request: pb.ListNamesRequest, _call: Call) -> pb.ListNamesResponse:
        if request.limit < 0:
            raise TenonError(Reason.INVALID_REQUEST, f"`limit` must be 0 or more, and not {request.limit}.")
        wanted, answer, room = _wanted(request), pb.ListNamesResponse(), _IMAGE_BYTES
        key = wanted.selected_columns.id
        parts = [wanted.where(key.in_(some)) for some in chunks(sorted(set(request.ids)))] or [wanted]
        with self.database.read() as tx:
            for part in parts:
                answer.total += tx.execute(sa.select(sa.func.count()).select_from(part.subquery())).scalar_one()
                if min(answer.total, request.limit or answer.total) > limits.DIRECTORY_ROWS:
                    message = "A query reads at most {:,} of them, which is the limit. Give their ids."
                    raise TenonError(Reason.INVALID_REQUEST, message.format(limits.DIRECTORY_ROWS))
                for row in tx.execute(part.order_by(key).limit(request.limit or None)).mappings():
                    name = answer.names.add(**row)
                    if (room := room - len(name.image)) < 0:
                        name.image = ""
        return answer


def _wanted(request: pb.ListNamesRequest) -> sa.Select[*tuple[Any, ...]]:
    inside = list(request.organization_ids)
    if request.kind == pb.NAME_KIND_ORGANIZATION:
        own = organizations.c
        return sa.select(own.id, own.name, own.slug.label("handle")).where(own.id.in_(inside))
    if request.kind == pb.NAME_KIND_UNIT:
        own = units.c
        return sa.select(own.id, own.name, own.code.label("handle"), own.parent_id).where(
            own.organization_id.in_(inside)
        )
    known = sa.select(members.c.user_id).where(members.c.organization_id.in_(inside), ~members.c.suspended)
    shown: sa.ColumnElement[bool]
    if request.ids:  # so that a few are found by their keys, and not among all members
        shown = known.where(members.c.user_id == users.c.id).exists() | (users.c.id == request.caller_id)
    else:
        shown = users.c.id.in_(known.union_all(sa.select(sa.literal(request.caller_id))))
    return sa.select(users.c.id, users.c.name, users.c.email.label("handle"), users.c.image).where(shown)
