"""Why a user may or may not do a thing. It evaluates the parts of `ObjectAccess.scope`, and has no rule of its own."""

from collections.abc import Iterator, Sequence

import msgspec

from tenon.records.v1 import explain_pb2 as pb
from tenon_model import rights
from tenon_model.errors import TenonError, quoted
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Layer, Purpose
from tenon_records.access.sharing import GroundKind, require_shareable
from tenon_records.access.statements import Statements
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, bound, joined, sql

_OPERATIONS = {
    pb.ACCESS_OPERATION_READ: ("get", Purpose.READ),
    pb.ACCESS_OPERATION_CREATE: ("create", Purpose.INSERTED),
    pb.ACCESS_OPERATION_UPDATE: ("update", Purpose.UPDATE),
    pb.ACCESS_OPERATION_DELETE: ("delete", Purpose.DELETE),
    pb.ACCESS_OPERATION_TRANSFER: ("update", Purpose.UPDATE),
    pb.ACCESS_OPERATION_EXPORT: ("list", Purpose.READ),
    pb.ACCESS_OPERATION_SHARE: ("get", Purpose.SHARE),
}
_LAYERS = {
    Layer.WALL: pb.ACCESS_LAYER_TENANT_ISOLATION,
    Layer.ROLE: pb.ACCESS_LAYER_PRINCIPAL,
    Layer.PERMISSION: pb.ACCESS_LAYER_OBJECT_CRUD,
    Layer.SHARING: pb.ACCESS_LAYER_SHARING,
    Layer.POLICIES: pb.ACCESS_LAYER_RLS,
}
_KINDS = {
    GroundKind.OWNERSHIP: pb.RULE_KIND_OWNERSHIP,
    GroundKind.DEPTH: pb.RULE_KIND_OWNERSHIP,
    GroundKind.SHARING_RULE: pb.RULE_KIND_SHARING_RULE,
    GroundKind.RECORD_SHARE: pb.RULE_KIND_RECORD_SHARE,
}
_RULES = 200
"""Of one layer, the most that are evaluated apart. The verdict counts them all."""


class _Step(msgspec.Struct):
    message: pb.ExplainedLayer
    rows: Sql
    rules: list[tuple[pb.MatchedRule, Sql]] = msgspec.field(default_factory=list)


class Explanation:
    """One user's access to one object for one operation, as an asker may know it."""

    def __init__(
        self, asker: RequestScope, user: RequestScope, name: str, operation: "pb.AccessOperation.ValueType"
    ) -> None:
        """`user` is `asker` itself, or else a scope at the same snapshot that is confined to one organization."""
        self._asker, self._user, self._operation = asker, user, operation
        self._seen = asker.enter(name)
        self._access = access = user.enter(name).access
        method, self._purpose = _OPERATIONS[operation]
        self._refusal = self._refused(method)
        self._may_look = _passes(asker, name, "get") or _passes(asker, name, "list")
        on_object = all_of([FALSE if self._refusal else TRUE, self._where_permitted()])
        self._rows = all_of([on_object, access.scope(self._purpose)])
        parts: dict[Layer, list[Sql]] = {layer: [] for layer in _LAYERS} | {Layer.PERMISSION: [on_object]}
        for layer, rows in access.layers(self._purpose):
            parts[layer].append(rows)
        self._steps = [self._step(layer, all_of(rows)) for layer, rows in parts.items()]

    def answer(self, statements: Statements, record_id: str, record_ids: Sequence[str]) -> pb.ExplainResponse:
        principal, held = self._user.principal, self._access.reader.rights
        answer = pb.ExplainResponse(
            allowed=self._rows is not FALSE,
            object=self._access.name,
            operation=self._operation,
            principal=pb.ExplainedUser(
                user_id=principal.user_id,
                organization_id=principal.organization_id,
                positions=held.positions,
                permission_sets=[each.name for each in held.sets],
            ),
            layers=[*(step.message for step in self._steps), self._fields()],
        )
        rules = [rows for step in self._steps for _, rows in step.rules] if record_id else []
        tests = [self._rows, *(step.rows for step in self._steps), *rules]
        found = self._evaluate(statements, tests, [record_id] if record_id else record_ids)
        answer.records.extend(self._verdict(each, found.get(each)) for each in record_ids)
        if record_id:
            answer.record.CopyFrom(self._verdict(record_id, results := found.get(record_id)))
            if results:
                self._attribute(answer, results[1:])
        return answer

    def _evaluate(self, statements: Statements, tests: list[Sql], ids: Sequence[str]) -> dict[str, Sequence[int]]:
        """Only for the records that the asker can read."""
        if not (ids and self._may_look):
            return {}
        where = statements.among(ids)
        if self._user is not self._asker:
            where = all_of([where, _of_organization(self._seen, self._user.principal.organization_id)])
        columns = joined(", ", [Sql(ID), *(sql("CASE WHEN {} THEN 1 ELSE 0 END", test) for test in tests)])
        with statements.within_deadline():
            found = {row[0]: row[1:] for row in statements.select(self._seen, Purpose.READ, columns, where)}
        if found and (hooks := self._asker.find_hooks):
            return {each: found[each] for each in hooks.passing_ids(self._seen, list(found))}
        return found

    def _verdict(self, record_id: str, results: Sequence[int] | None) -> pb.RecordVerdict:
        if results is None:
            return pb.RecordVerdict(record_id=record_id, visible=False if self._user is self._asker else None)
        excluding = (step for step, passed in zip(self._steps, results[1:], strict=False) if not passed)
        admitting = (step for step in self._steps[:1:-1] if step.rows is not TRUE)
        decided = next(excluding, None) or next(admitting, self._steps[2])
        return pb.RecordVerdict(record_id=record_id, visible=bool(results[0]), decided_by=decided.message.layer)

    def _attribute(self, answer: pb.ExplainResponse, results: Sequence[int]) -> None:
        of_rules = iter(results[len(self._steps) :])
        for layer, step, passed in zip(answer.layers, self._steps, results, strict=False):
            layer.record.outcome = pb.RECORD_OUTCOME_ADMITTED if passed else pb.RECORD_OUTCOME_EXCLUDED
            for rule, _ in step.rules:
                rule.effect = pb.RULE_EFFECT_ADMITS if next(of_rules) else pb.RULE_EFFECT_NEUTRAL
                layer.record.rules.append(rule)

    def _refused(self, method: str) -> str:
        """What the call would be told before it looks at any record."""
        access = self._access
        try:
            self._user.enter(access.name, method)
            if self._operation == pb.ACCESS_OPERATION_SHARE:
                require_shareable(access.object, self._user.principal)
        except TenonError as error:
            return error.message
        if self._operation == pb.ACCESS_OPERATION_EXPORT and not access.may_export(None):
            return f"You may not export {quoted(access.name)} records. That needs `allowExport` or modify-all."
        if self._operation == pb.ACCESS_OPERATION_TRANSFER:
            if OWNER not in access.object.fields or OWNER in access.locked:
                return f"The owner of a {quoted(access.name)} record is not yours to write."
            if not access.permission.allow_transfer:
                return f"You may not transfer {quoted(access.name)} records. That needs `allowTransfer` or modify-all."
        return ""

    def _where_permitted(self) -> Sql:
        """Under `group`, a lower role may lack what the active one has."""
        access, wall = self._access, self._user.principal.wall
        needed = {pb.ACCESS_OPERATION_TRANSFER: access.may_transfer, pb.ACCESS_OPERATION_EXPORT: access.may_export}
        if (holds := needed.get(self._operation)) is None or all(map(holds, wall)):
            return TRUE
        among = [each for each in wall if holds(each)]
        return access.reader.dialect.among(access.object.columns[ORGANIZATION], among) if among else FALSE

    def _step(self, layer: Layer, rows: Sql) -> _Step:
        passes = pb.LAYER_VERDICT_GRANTS if layer in (Layer.PERMISSION, Layer.SHARING) else pb.LAYER_VERDICT_NEUTRAL
        verdict = pb.LAYER_VERDICT_DENIES if rows is FALSE else passes if rows is TRUE else pb.LAYER_VERDICT_NARROWS
        step = _Step(pb.ExplainedLayer(layer=_LAYERS[layer], verdict=verdict), rows)
        held, message = self._access.reader.rights, step.message
        if layer is Layer.WALL:
            reached = ", ".join(self._user.principal.wall) or "no organization"
            message.detail = f"Reaches the records of {reached}." if rows is not TRUE else "It is outside the wall."
        elif layer is Layer.ROLE:
            message.detail = f"Holds {', '.join(each.name for each in held.sets) or 'no permission set'}."
            message.detail += "" if rows is TRUE else " Where their role is lower, it must allow this too."
            message.contributors.extend(
                pb.Contributor(kind=pb.CONTRIBUTOR_KIND_POSITION, name=name) for name in held.positions
            )
        elif layer is Layer.PERMISSION:
            names = list(self._granting())
            told = "They are told: " if self._refusal and self._user is not self._asker else ""
            message.detail = told + self._refusal or f"Allowed by {', '.join(names) or 'the platform'}."
            message.contributors.extend(
                pb.Contributor(kind=pb.CONTRIBUTOR_KIND_PERMISSION_SET, name=name) for name in names
            )
        else:
            step.rules = list(self._grounds() if layer is Layer.SHARING else self._policies())[:_RULES]
            names = list(dict.fromkeys(rule.name for rule, _ in step.rules))
            message.detail = self._on_sharing(rows, names) if layer is Layer.SHARING else _on_policies(names)
        return step

    def _granting(self) -> Iterator[str]:
        method, private = _OPERATIONS[self._operation][0], self._access.object.definition.private_access
        key = {"get": "allow_read", "list": "allow_read", "update": "allow_edit"}.get(method, f"allow_{method}")
        for each in self._access.reader.rights.sets:
            if getattr(rights.on_object([each], self._access.name, private=private), key):
                yield each.name

    def _purposes(self) -> list[Purpose]:
        return [] if self._purpose is Purpose.INSERTED else list(dict.fromkeys([Purpose.READ, self._purpose]))

    def _grounds(self) -> Iterator[tuple[pb.MatchedRule, Sql]]:
        for purpose in self._purposes():
            for ground in self._access.grounds(purpose) or ():
                rule = pb.MatchedRule(kind=_KINDS[ground.kind], name=ground.name, for_reading=purpose is Purpose.READ)
                yield rule, ground.rows

    def _policies(self) -> Iterator[tuple[pb.MatchedRule, Sql]]:
        for purpose in self._purposes() or [Purpose.INSERTED]:
            for name, rows in self._access.policies_on(purpose):
                yield pb.MatchedRule(kind=pb.RULE_KIND_RLS_POLICY, name=name, for_reading=purpose is Purpose.READ), rows

    def _on_sharing(self, rows: Sql, names: list[str]) -> str:
        definition, permission = self._access.object.definition, self._access.permission
        model = f"The sharing model is `{definition.sharing_model}`"
        if rows is TRUE:
            wide = permission.read_scope == "org" and definition.sharing_model != "public_read_write"
            return f"{model}. Every record is open for this{', by a scope of `org` or view-all' if wide else ''}."
        if definition.sharing_model == "controlled_by_parent" and definition.master:
            return f"{model}. Access follows the record in {quoted(definition.master.name)}, so explain that one."
        return f"{model}. A record is opened by: {', '.join(names) or 'having made it, or owning it'}."

    def _fields(self) -> pb.ExplainedLayer:
        """It names only the fields that the asker can read."""
        access, reads = self._access, self._purpose not in (Purpose.INSERTED, Purpose.UPDATE)
        closed = sorted((access.hidden | access.withheld if reads else access.locked) - self._seen.access.hidden)
        verb = "read" if reads else "write"
        return pb.ExplainedLayer(
            layer=pb.ACCESS_LAYER_FLS,
            verdict=pb.LAYER_VERDICT_NARROWS if closed else pb.LAYER_VERDICT_NEUTRAL,
            detail=f"May not {verb} {', '.join(closed)}." if closed else f"May {verb} the fields that you can see.",
        )


def _on_policies(names: list[str]) -> str:
    return f"Row policies apply: {', '.join(names)}." if names else "No row policy applies."


def _passes(scope: RequestScope, name: str, method: str) -> bool:
    try:
        scope.enter(name, method)
    except TenonError:
        return False
    return True


def _of_organization(accessor: ObjectAccessor, organization: str | None) -> Sql:
    if not accessor.object.definition.walled:
        return TRUE
    return sql("{} = {}", accessor.object.columns[ORGANIZATION], bound(organization))
