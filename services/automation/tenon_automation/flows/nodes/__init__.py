"""The executors of nodes. Each module gives a table of them, by type."""
