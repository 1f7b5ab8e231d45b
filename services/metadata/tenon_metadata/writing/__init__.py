"""The one write path, and what a door hands to it."""
