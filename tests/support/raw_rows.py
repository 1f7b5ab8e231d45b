"""Puts rows into a record table behind the row writer's back."""

from tenon_model.objects.variables import Actor
from tenon_store.backends import backend_of
from tenon_store.tables import counters
from tenon_store.usage.counts import Quotas
from tenon_store.usage.meter import WriteMeter


def insert_unchecked(tx, table, values, now):
    """With its autonumbers, and with no rule and no event. Returns the record as it would be read."""
    record = dict.fromkeys(table.columns) | values
    counters.fill(tx, table.stored, [record], Actor(now, None, None))
    stored = table.encoded(tx, record)
    backend_of(tx).row_writes.insert(tx, table.layout.physical, [stored | table.keys.values(record)])
    meter = WriteMeter(tx, table, Quotas())
    meter.insert(record["organization_id"] if table.definition.walled else None, stored)
    meter.settle(enforce=False)
    return table.record(list(record), list(stored.values()))
