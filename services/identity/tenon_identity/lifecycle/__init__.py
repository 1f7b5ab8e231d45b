"""What the operator does to a whole organization: suspend, erase, export and import it."""
