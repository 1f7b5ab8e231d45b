"""Erases one organization from a database, in steps that are short and may be repeated."""
