"""The ways to change an environment. A command fills in an `Edit` and returns an `Outcome`. It writes no row."""
