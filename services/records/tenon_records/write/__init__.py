"""Creating, updating and deleting records."""
