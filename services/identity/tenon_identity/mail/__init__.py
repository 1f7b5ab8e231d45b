"""The mail that identity sends: its outbox, its texts and its sender."""
