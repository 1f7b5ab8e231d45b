"""A server process: its settings, its data folder and the wiring of its services."""
