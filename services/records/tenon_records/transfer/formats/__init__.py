"""Reads the files that people import: their rows, and the notations of their numbers and dates."""
