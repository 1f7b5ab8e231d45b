"""The rules for one item: its type, its schema, its version and what it refers to."""
