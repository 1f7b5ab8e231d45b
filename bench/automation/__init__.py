"""Measures flow runs: how many a second, and what waiting ones cost."""
