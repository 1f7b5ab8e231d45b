"""Inside the wall, a record is named by its id with its organization: in its table, live or retired, and in the log."""

import json

import sqlalchemy as sa
from alembic import op

from tenon_store.backends import backend_of

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name, where in (("storage_events_by_record", None), ("storage_events_deletes", sa.text("action = 'delete'"))):
        op.drop_index(name)
        columns = ["table_id", "record_id", "organization_id", "serial"]
        op.create_index(name, "storage_events", columns, sqlite_where=where, postgresql_where=where)
    tx = op.get_bind()
    schema = backend_of(tx).schema
    for layout in map(json.loads, tx.scalars(sa.text("SELECT layout FROM storage_tables ORDER BY id")).all()):
        # A restore has already made its tables with this key.
        if layout["walled"] and schema.primary_key(tx, layout["physical"]) == ["id"]:
            schema.set_primary_key(tx, layout["physical"], ["id", layout["columns"]["organization_id"]["physical"]])
