"""What large amounts of data cost: `make bench-data`."""
