"""Moves a whole organization between environments, as one file."""
