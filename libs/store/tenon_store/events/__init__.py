"""The event log: each change to a record, stored in the transaction that makes it."""
