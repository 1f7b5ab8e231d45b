"""Metadata: the ledger, and the only writer of the environment."""
