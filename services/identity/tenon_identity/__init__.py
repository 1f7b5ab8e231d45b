"""Identity: who is calling, and for which organization."""
