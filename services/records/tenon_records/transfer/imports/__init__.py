"""Imports: a file is read into rows, whose cells become the values of records."""
