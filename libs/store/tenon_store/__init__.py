"""Databases, transactions and record tables, alike on SQLite and PostgreSQL."""
