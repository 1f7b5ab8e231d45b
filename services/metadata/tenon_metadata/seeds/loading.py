"""Loads seed rows. Every row gets its id before any is written, so that lookups may form cycles."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.outside_lookups import outside_lookups
from tenon_metadata.seeds.matching import distinct_rows, existing_ids, recall, resolve
from tenon_metadata.seeds.rows import Seed, SeedReport, SeedRow, SeedTarget
from tenon_metadata.seeds.writing import SeedWriter
from tenon_model import clock, time_zones
from tenon_model.errors import Issue, Reason, quoted, refusal
from tenon_model.expressions import ExpressionError
from tenon_model.items.hooks import ObjectHooks
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.record_ids import new_record_id
from tenon_model.objects.seeds import evaluated
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import READERS, BadValueError, is_missing
from tenon_model.objects.variables import Actor
from tenon_model.tenancy import Posture
from tenon_rpc.members import MemberCheck
from tenon_store.cipher import Cipher
from tenon_store.tables import row_security


def load_seeds(
    tx: Connection,
    seeds: Sequence[Seed],
    objects: Callable[[str], StoredObject | None],
    *,
    organization_id: str | None,
    user_id: str | None,
    cipher: Cipher,
    posture: Posture,
    timezone: str = "",
    again: bool = False,
    upgraded: frozenset[str] = frozenset(),
    members: MemberCheck | None = None,
    hooks: Callable[[str], ObjectHooks] = lambda _: ObjectHooks(),
) -> SeedReport:
    """Raises INVALID_METADATA, after which the transaction must be rolled back.

    `again` brings deleted rows back. `upgraded` names the packages that are being upgraded: not even a seed that is
    new in them overwrites a record that a user made. Without `members`, any id of a user or an organization passes.
    """
    if not seeds:
        return SeedReport()
    row_security.admit_all(tx)
    load = _Load(
        tx,
        objects,
        Actor(clock.now(), user_id, organization_id, zone=time_zones.zone(timezone)),
        cipher,
        again,
        posture,
        hooks,
    )
    outcomes = load.run(seeds, upgraded, members)
    total = sum(len(seed.body["records"]) for seed in seeds)
    return SeedReport(outcomes["inserted"], outcomes["updated"], total - outcomes["inserted"] - outcomes["updated"])


class _Load:
    def __init__(
        self,
        tx: Connection,
        objects: Callable[[str], StoredObject | None],
        actor: Actor,
        cipher: Cipher,
        again: bool,
        posture: Posture,
        hooks: Callable[[str], ObjectHooks],
    ) -> None:
        self._hooks = hooks
        self._tx = tx
        self._objects = objects
        self._actor = actor
        self._cipher = cipher
        self._again = again
        self._isolated = posture is Posture.ISOLATED
        self._named_outside = outside_lookups(tx) if self._isolated else {}
        self._targets: dict[str, SeedTarget | None] = {}
        self._issues: list[Issue] = []

    def run(self, seeds: Sequence[Seed], upgraded: frozenset[str], members: MemberCheck | None) -> Counter[str]:
        batches: dict[str, list[list[SeedRow]]] = {}
        for seed in seeds:
            target = self._target(seed.body["object"])
            if (
                target
                and self._is_seeded(target)
                and "prod" in (seed.body.get("env") or ["prod"])
                and seed.body["records"]
            ):
                batches.setdefault(target.definition.name, []).append(self._read(target, seed))
        self._stop_at_issues()
        for target in self._in_order(batches, lambda target: {name for row in target.rows for name in row.seed.key}):
            for package_id in {row.seed.package_id for row in target.rows}:
                recall(target, package_id)
            for rows in batches[target.definition.name]:
                self._identify(target, rows, upgraded)
        targets = self._in_order(batches, _read_when_written)
        for target in targets:
            self._link(target, target.rows, target.definition.fields)
        self._leave_out_orphans(targets)
        writer = SeedWriter(self._tx, self._actor, self._target, members, self._issues)
        writer.check_passwords(targets)
        self._stop_at_issues()
        outcomes = Counter(outcome for target in targets for outcome in writer.write(target))
        self._stop_at_issues()
        for target in targets:
            target.remember()
        return outcomes

    def _target(self, name: str) -> SeedTarget | None:
        if name not in self._targets:
            stored, repeat = self._objects(name), self._isolated and name not in self._named_outside
            self._targets[name] = (
                SeedTarget(
                    self._tx,
                    stored,
                    self._actor.organization_id,
                    self._cipher,
                    ids_repeat=repeat,
                    hooks=self._hooks(name),
                )
                if stored
                else None
            )
        return self._targets[name]

    def _in_order(self, names: Iterable[str], needs: Callable[[SeedTarget], Iterable[str]]) -> list[SeedTarget]:
        """Each target after those that the fields in `needs` point to, as far as cycles allow."""
        left = {name: target for name in names if (target := self._targets[name])}
        first = {
            name: {target.definition.fields[one].reference for one in needs(target) if one in target.field_ids} - {name}
            for name, target in left.items()
        }
        ordered: list[SeedTarget] = []
        while left:
            ready = [name for name in left if left.keys().isdisjoint(first[name])] or [next(iter(left))]
            ordered += map(left.pop, ready)
        return ordered

    def _read(self, target: SeedTarget, seed: Seed) -> list[SeedRow]:
        rows, fields = distinct_rows(seed), target.definition.fields
        for name in seed.key:
            # ObjectStack's compiler writes the default, `name`, into seeds whose object has no such field.
            if name not in target.field_ids and seed.key != ("name",):
                message = f"{quoted(target.definition.name)} stores no field {quoted(name)}"
                self._issues.append(Issue(f"{seed.name}.externalId", message, "unknown_field"))
        for row in rows:
            for name, value in row.given.items():
                try:
                    row.values[name] = evaluated(value, fields.get(name), self._actor)
                    if name == ID and value is not None:
                        row.values[ID] = READERS[Kind.REFERENCE](row.values[ID])
                except (ExpressionError, BadValueError) as error:
                    self._issues.append(row.issue(name[:80], f"has no usable value: {error}", "invalid_type"))
        target.rows += rows
        return rows

    def _identify(self, target: SeedTarget, rows: list[SeedRow], upgraded: frozenset[str]) -> None:
        """Gives each row the id of the record that it updates or will make."""
        tx, seed = self._tx, rows[0].seed
        memory = target.memory[seed.package_id]
        present = target.table.pin(tx, {row.entry.record_id for row in rows if row.entry}, target.wall)
        fresh = []
        for row in rows:
            if row.entry and row.entry.record_id in present:
                row.record_id = row.entry.record_id
            elif row.entry is None or self._again:
                fresh.append(row)
        self._link(target, fresh, seed.key, final=False)
        matched = {} if seed.mode == "insert" else existing_ids(tx, target, seed, fresh)
        explicit = {row.values[ID] for row in fresh if row.values.get(ID)}
        ours = target.table.pin(tx, explicit, target.wall)
        held = ours if target.ids_repeat else target.table.pin(tx, explicit, target.table.within(None))
        taken = held | {row.record_id for row in target.rows}
        seeded_before = any(entry.seed == seed.name or seed.mode != "update" for entry in memory)
        asked: set[str] = set()
        for row in fresh:
            wanted = row.values.get(ID)
            row.record_id = matched.get(row) or (wanted if wanted in ours else None)
            row.overwrites = not (seeded_before or self._again or seed.package_id in upgraded)
            if row.record_id is None and seed.mode != "update":
                self._check_id(row, wanted, asked)
                # Where ids do not repeat, only the first organization to be seeded gets the one that was asked for.
                row.record_id, row.is_new = wanted if wanted and wanted not in taken else new_record_id(), True
                taken.add(row.record_id)

    def _check_id(self, row: SeedRow, wanted: str | None, asked: set[str]) -> None:
        if wanted in asked:
            self._issues.append(row.issue(ID, f"an earlier row has the id {quoted(wanted)}", "unique_violation"))
        elif wanted:
            asked.add(wanted)

    def _link(self, target: SeedTarget, rows: list[SeedRow], names: Iterable[str], *, final: bool = True) -> None:
        """Replaces the natural keys in lookups by ids. Only the `final` pass reports those that name no record."""
        for field in filter(None, map(target.definition.fields.get, names)):
            holders = [
                row for row in rows if not is_missing(row.given.get(field.name)) and (row.record_id or not final)
            ]
            if not holders or not field.reference or (other := self._target(field.reference)) is None:
                continue
            keys = {row: _listed(evaluated(row.given[field.name], field, self._actor), field) for row in holders}
            wanted = {key for some in keys.values() for key in some if type(key) in (str, int)}
            ids = resolve(self._tx, other, wanted) if self._is_seeded(other) else dict.fromkeys(wanted)
            for row, some in keys.items():
                known = [key for key in some if type(key) in (str, int) and key in ids]
                if final and len(known) < len(some) and (row.is_new or not target.said_before(row, field.name)):
                    key = next(key for key in some if key not in known)
                    message = f"no {quoted(field.reference)} record has the key {quoted(key)}"
                    self._issues.append(row.issue(field.name, message, "reference_not_found"))
                _point(row, field, [ids[key] for key in known if ids[key]])

    def _leave_out_orphans(self, targets: list[SeedTarget]) -> None:
        """Leaves out a new row that needs a seeded record which a user has deleted, and then the rows that need it."""
        self._stop_at_issues()
        links = [
            (row, field)
            for target in targets
            for field in target.definition.fields.values()
            if field.reference and self._target(field.reference)
            for row in target.rows
            if not is_missing(row.given.get(field.name))
        ]
        while orphans := {
            row
            for row, field in links
            if row.record_id and row.is_new and field.required and field.name not in row.values
        }:
            gone = {row.record_id for row in orphans}
            for row in orphans:
                row.record_id = None
            for row, field in links:
                if row.record_id:
                    _point(row, field, [one for one in _listed(row.values.get(field.name), field) if one not in gone])

    def _is_seeded(self, target: SeedTarget) -> bool:
        return self._actor.organization_id is not None or not target.definition.walled

    def _stop_at_issues(self) -> None:
        if self._issues:
            raise refusal(Reason.INVALID_METADATA, "A seed row cannot be stored", self._issues)


def _read_when_written(target: SeedTarget) -> list[str]:
    """The lookups whose records its rules or its hooks may read."""
    if target.hooks.reach_records:
        return [lookup.name for lookup in target.table.lookups]
    return [target.definition.master.name] if target.definition.master else []


def _listed(value: Any, field: Field) -> list[Any]:
    return [] if value is None else value if field.multiple and isinstance(value, list) else [value]


def _point(row: SeedRow, field: Field, ids: list[Any]) -> None:
    """A lookup whose records have all gone is left as if the seed had not named it."""
    if ids:
        row.values[field.name] = ids if field.multiple else ids[0]
    else:
        row.values.pop(field.name, None)
