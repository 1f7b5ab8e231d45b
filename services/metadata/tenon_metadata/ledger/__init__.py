"""The ledger: live entries, their history, the commits, and the drafts that wait beside them."""
