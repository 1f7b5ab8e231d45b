"""Tenon beside PocketBase: the same records, the same tenant rule and the same requests, driven by wrk."""
