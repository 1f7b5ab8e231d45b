"""Loads packages' seed rows, inside the caller's transaction."""
