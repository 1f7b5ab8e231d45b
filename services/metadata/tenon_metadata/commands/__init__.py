"""The ways to change an environment. A door only fills in an `Edit`: it checks no owner and writes no row."""
