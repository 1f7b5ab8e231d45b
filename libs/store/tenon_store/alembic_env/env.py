"""Alembic's entry point: runs the revisions inside the transaction that `upgrade` is given."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
