"""Backups: one file for all databases, which restores into SQLite and PostgreSQL alike."""
