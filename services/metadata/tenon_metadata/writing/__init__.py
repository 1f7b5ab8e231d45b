"""The one write path, and what a command hands to it."""
