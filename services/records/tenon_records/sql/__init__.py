"""Building and running the statements on record tables."""
