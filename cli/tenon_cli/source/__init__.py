"""Packages as files: reading, checking and writing them, with no server."""
