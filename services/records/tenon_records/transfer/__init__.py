"""Moves records in and out in bulk, as streams and jobs."""
