"""A stand-in for the ledger, so that storage can be tested without the services: documents in, real tables out."""

import pytest
import sqlalchemy as sa

from tenon_metadata.schema_changes import ObjectChange, change_tables, in_attempts, purge, retired, verify
from tenon_metadata.seeds.loading import load_seeds
from tenon_metadata.seeds.rows import Seed
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.effective import effective_object
from tenon_model.objects.going_live import inspect_effective
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.objects.schema import inspect_object
from tenon_model.objects.seeds import inspect_seed
from tenon_model.objects.variables import Actor
from tenon_model.tenancy import Posture
from tenon_store.cipher import Cipher
from tenon_store.events.log import Action, Cause
from tenon_store.tables import migrate_tables, row_security
from tenon_store.tables.row_changes import RowChange
from tenon_store.tables.row_writer import RowWriter
from tenon_store.tables.rows import RecordTable

CIPHER = Cipher("k" * 32)


def define(name, fields, *, owner="p", extensions=None, **keys):
    """A field may be given as its type alone. `extensions` maps a package to its fields."""

    def bodies(fields):
        return {name: {"type": field} if isinstance(field, str) else field for name, field in fields.items()}

    body = {"name": name, "fields": bodies(fields), **keys}
    assert inspect_object(body).errors == []
    parts = [(package, {"extend": name, "fields": bodies(more)}) for package, more in (extensions or {}).items()]
    effective = effective_object(body, owner, parts, lambda *_: None)
    assert inspect_effective(effective) == []
    return ObjectDefinition.of(effective)


def _differing_parts(before, after):
    """The extensions whose fields differ, with None for the object itself, which also stands for no difference."""
    return frozenset(
        field.extension
        for one, other in ((before.fields, after.fields), (after.fields, before.fields))
        for name, field in one.items()
        if name not in other or other[name].body != field.body
    ) or frozenset([None])


class AnyReferences:
    """Lets a row refer to anything."""

    sees_new_rows = ids_repeat = True

    def parents(self, changes):
        return [None] * len(changes)

    def usable(self, lookup, ids, organization):
        return ids

    def member_failures(self, values, known, organization):
        return ()


class Tables:
    def __init__(self, database):
        migrate_tables(database)
        self.database = database
        self.history = [{}]

    @property
    def live(self):
        return self.history[-1]

    @property
    def revision(self):
        return len(self.history) - 1

    def save(self, *definitions, **options):
        return self.apply({definition.name: definition for definition in definitions}, **options)

    def delete(self, *names, **options):
        return self.apply(dict.fromkeys(names), retiring=True, **options)

    def roll_back(self, revision, **options):
        past = self.history[revision]
        wanted = {name: past[name].definition if name in past else None for name in {*past, *self.live}}
        return self.apply(wanted, past=past, **options)

    def apply(self, wanted, *, past=None, dry_run=False, **options):
        """Returns the steps as (field, action, rows). The result always passes `verify`."""
        changes = []
        for name, after in wanted.items():
            now, then = self.live.get(name), (past or {}).get(name)
            before = now and now.definition
            parts = _differing_parts(before, after) if before and after else frozenset()
            changes.append(ObjectChange(name, before, after, now and now.layout, then and then.layout, parts))
        options = {"force": False, "retiring": False, "drop_storage": False, "arriving": frozenset()} | options

        def attempt(editor):
            tx = editor.tx
            outcome = change_tables(
                editor, changes, revision=self.revision + 1, restoring=past is not None, cipher=CIPHER, **options
            )
            live = {name: stored for name, stored in self.live.items() if name not in wanted}
            for change in changes:
                if layout := outcome.layouts.get(change.name, change.layout):
                    live[change.name] = StoredObject(change.after, Layout.load(layout.dump()))
            assert verify(tx, list(live.values())) == []
            if not dry_run:
                tx.commit()
                self.history.append(live)
            return [(step.field, step.action, step.rows) for step in outcome.steps]

        return in_attempts(self.database.write, attempt)

    def table(self, name):
        return RecordTable(self.live[name], CIPHER)

    def add(self, name, values, organization="t1"):
        actor = Actor(clock.now(), "u1", organization)
        change = RowChange(Action.CREATE, "", organization if self.live[name].definition.walled else None, values)
        with self.database.write() as tx:
            row_security.admit(tx, [organization])
            [result] = RowWriter(tx, self.table(name), actor, AnyReferences()).write([change], Cause.REQUEST)
            assert result.failures == []
            tx.commit()
        return result.id

    def fill(self, name, field, values):
        """One row for each value, in two organizations by turns."""
        return [self.add(name, {field: value}, f"t{place % 2 + 1}") for place, value in enumerate(values)]

    def edit(self, name, record_id, values):
        """With None for `values`, deletes the record."""
        table = self.table(name)
        where = table.columns["id"] == record_id
        with self.database.write() as tx:
            row_security.admit_all(tx)
            change = table.table.delete() if values is None else table.table.update().values(table.encoded(tx, values))
            assert tx.execute(change.where(where)).rowcount == 1
            tx.commit()

    def records(self, name, organization=None):
        table = self.table(name)
        with self.database.read() as tx:
            row_security.admit_all(tx)
            return table.select(tx, table.within(organization and [organization]))

    def values(self, name, field, organization=None):
        return [record[field] for record in self.records(name, organization)]

    def raw(self, name):
        """Every column of every row, retired ones included."""
        with self.database.read() as tx:
            row_security.admit_all(tx)
            return tx.execute(sa.text(f"SELECT * FROM {self.live[name].layout.physical} ORDER BY id")).mappings().all()

    def retired(self):
        with self.database.read() as tx:
            return retired(tx)

    def purge(self, ids=None):
        def attempt(editor):
            steps = purge(editor, revision=self.revision + 1, ids=ids)
            assert verify(editor.tx, list(self.live.values())) == []
            editor.tx.commit()
            return steps

        steps = in_attempts(self.database.write, attempt)
        self.history.append(self.live)
        return [(step.field, step.action, step.rows) for step in steps]

    def seed(self, *bodies, package="p", organization="t1", posture=Posture.GROUP, **options):
        """Returns (inserted, updated, skipped)."""
        assert [issue for body in bodies for issue in inspect_seed(body).errors] == []
        seeds = [Seed(package, body.get("name", body["object"]), body) for body in bodies]
        with self.database.write() as tx:
            report = load_seeds(
                tx,
                seeds,
                self.live.get,
                organization_id=organization,
                user_id="u1",
                cipher=CIPHER,
                posture=posture,
                **options,
            )
            tx.commit()
        return report.inserted, report.updated, report.skipped


def refused(action, *arguments, reason=Reason.DESTRUCTIVE_CHANGE, **options):
    """The issues of the refusal."""
    with pytest.raises(TenonError) as caught:
        action(*arguments, **options)
    assert caught.value.reason is reason
    return caught.value.details.get("issues")


def troubles(action, *arguments, **options):
    return [(issue["code"], issue["field"], issue["count"]) for issue in refused(action, *arguments, **options)]
