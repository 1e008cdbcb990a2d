"""Files that last, in SQLite."""
