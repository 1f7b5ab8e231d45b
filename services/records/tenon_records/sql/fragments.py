"""Pieces of SQL, from the store."""

from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, joined, negated, sql

__all__ = ["FALSE", "TRUE", "Sql", "all_of", "any_of", "bound", "joined", "negated", "sql"]
