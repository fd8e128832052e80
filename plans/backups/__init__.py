"""Copying a whole installation: to a file, back from one, or from SQLite to PostgreSQL."""
