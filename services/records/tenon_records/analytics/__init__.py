"""Datasets, search across objects, and descriptions of objects."""
