"""How the writers of a SQLite file take turns, in one process or several."""
