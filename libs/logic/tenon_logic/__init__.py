"""Runs apps' scripts on records: their `ctx`, their errors, and hooks. Requests and seeds both pass through it."""
