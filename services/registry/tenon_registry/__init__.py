"""Registry: an in-memory index of the ledger, and the judge of proposed changes."""
