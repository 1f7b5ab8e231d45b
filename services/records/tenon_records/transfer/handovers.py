"""Handovers: a job gives a former member's records to another member, with system rights in their organization."""

from collections.abc import Callable
from typing import Final

import msgspec
import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import Caller, FindNonMembersRequest, OrganizationUsers, ResolveJobStarterRequest
from tenon.records.v1.handovers_pb2 import StartHandoverRequest
from tenon.registry.v1.registry_pb2 import ListItemsRequest
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, counted, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID, OWNER
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import scoped
from tenon_records.schema.snapshots import SchemaSource
from tenon_records.write.batches import reported
from tenon_records.write.operations import Operation, make_ready
from tenon_records.write.outcomes import Unwritten
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc import restore_fence
from tenon_store.database import Database
from tenon_store.events.log import Cause
from tenon_store.jobs import queue
from tenon_store.jobs.job import Job
from tenon_store.jobs.tables import jobs
from tenon_store.sql.fragments import Sql, all_of, bound, sql
from tenon_store.tables import row_security

KIND: Final = "handover"
STEP_RECORDS: Final = 200


class Handovers(msgspec.Struct, frozen=True):
    """Queues handovers and runs their steps. They take the objects in order of name, and the records in order of id.

    A job's parameters hold its place: the objects that are left, and the last id that it passed in the first.
    """

    database: Database
    schemas: SchemaSource
    units: UnitRunner

    def queue(self, request: StartHandoverRequest) -> None:
        parameters = {"from": request.former_owner_id, "to": request.new_owner_id, "shared": request.shared_rows}
        with self.database.write() as tx:
            row_security.admit_all(tx)  # a job's id is unique among all organizations
            holder = tx.scalar(sa.select(jobs.c.organization_id).filter_by(id=request.id))
            if holder == request.organization_id:
                return
            if holder is not None:
                message = f"Another job has the id {quoted(request.id)}. Give a new one."
                raise TenonError(Reason.RESOURCE_CONFLICT, message)
            job = queue.create(
                tx,
                KIND,
                parameters | {"after": ""},
                organization_id=request.organization_id,
                user_id=request.started_by,
                api_key_id="",
                table_id=None,
            )
            queue.submit(tx, job, 0, (), parameters | {"after": ""})
            tx.execute(jobs.update().filter_by(id=job.id).values(id=request.id))
            tx.commit()

    def step(self, job: Job) -> None:
        place = jsontext.load(job.parameters)
        self._require_members(job, place)
        caller: Caller = self.schemas.resolver.ResolveJobStarter(
            ResolveJobStarterRequest(organization_id=job.organization_id)
        )
        restore_fence.check(caller.restore_stamp)
        if "left" not in place:
            listed = self.schemas.registry.ListItems(ListItemsRequest(type="object")).items.text
            place["left"] = sorted(each["name"] for each in jsontext.load(listed) if OWNER in each.get("fields", ()))
        self.units.run(caller, lambda scope: _plan(scope, job, place))

    def _require_members(self, job: Job, place: Document) -> None:
        asked = OrganizationUsers(organization_id=job.organization_id, user_ids=[place["from"], place["to"]])
        found = self.schemas.resolver.FindNonMembers(FindNonMembersRequest(candidates=[asked])).non_members
        if [user_id for each in found for user_id in each.user_ids] != [place["from"]]:
            message = "The former owner has joined again, or the new owner has left. Hand over what is left again."
            raise TenonError(Reason.PERMISSION_DENIED, message)


def _plan(scope: RequestScope, job: Job, place: Document) -> Callable[[UnitOfWork], None]:
    accessor = scope.open(place["left"][0]) if place["left"] else None
    if accessor and not _is_handed_over(scope, accessor, place):
        accessor = None
    if accessor:
        make_ready(scope, [Operation(accessor, "update")] * 2)
    size = max(STEP_RECORDS >> (job.attempts - 1), 1)

    def work(unit: UnitOfWork) -> None:
        queue.hold(unit.tx, job)
        ids, refused = [], {}
        if accessor and (ids := _owned(unit, accessor, place, size)):
            operations = [Operation(accessor, "update", each, {OWNER: place["to"]}) for each in ids]
            outcomes = reported(unit, operations, atomic=False, persevere=True, cause=Cause.CASCADE)
            refused = {key: each for key, each in zip(ids, outcomes, strict=True) if isinstance(each, Unwritten)}
            moved = [each for each in ids if each not in refused]
            kept = all_of([unit.statements.among(moved), _owner_is(accessor, place["from"])])
            for [record_id] in unit.statements.select(accessor, Purpose.UPKEEP, Sql(ID), kept) if moved else ():
                refused[record_id] = Unwritten(Reason.VALIDATION_FAILED.name, "A hook or a rule kept its owner.")
        moved_on = {"after": ids[-1]} if len(ids) == size else {"after": "", "left": place["left"][1:]}
        reached = place | moved_on
        if accessor and refused and "refusal" not in place:
            record_id, why = next(iter(refused.items()))  # its message may quote values that readers may not see
            reached["refusal"] = f"the {quoted(accessor.name)} record {quoted(record_id)}, with {why.code}"
        queue.advance(unit.tx, job, job.checkpoint + 1, reached, succeeded=len(ids) - len(refused), failed=len(refused))
        unit.tx.execute(jobs.update().filter_by(id=job.id).values(total=job.total + len(ids)))
        if not reached["left"]:
            queue.finish(unit.tx, job, _failure(job.failed + len(refused), reached))

    return work


def _is_handed_over(scope: RequestScope, accessor: ObjectAccessor, place: Document) -> bool:
    is_shared = scope.principal.posture.walled and not accessor.object.definition.walled
    return accessor.object.is_system(OWNER) and (place["shared"] or not is_shared)


def _owner_is(accessor: ObjectAccessor, user_id: str) -> Sql:
    return sql("{} = {}", accessor.object.columns[OWNER], bound(user_id))


def _owned(unit: UnitOfWork, accessor: ObjectAccessor, place: Document, size: int) -> list[str]:
    where = all_of([_owner_is(accessor, place["from"]), sql("id > {}", bound(place["after"]))])
    statement = sql("{} ORDER BY id LIMIT {}", scoped(accessor, Purpose.UPKEEP, Sql(ID), where), Sql(str(size)))
    return [row[0] for row in unit.statements.rows(statement)]


def _failure(failed: int, place: Document) -> TenonError | None:
    if not failed:
        return None
    message = f"{counted(failed, 'record')} kept the former owner. The first was {place['refusal']}."
    return TenonError(Reason.VALIDATION_FAILED, f"{message} Mend or unlock them, and hand the records over again.")
