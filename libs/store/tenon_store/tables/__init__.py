"""Record tables: their catalog, names, guards, rows and row-level security. They behave alike on both databases."""

from tenon_store.tables.catalog import migrate_tables

__all__ = ["migrate_tables"]
