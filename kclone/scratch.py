"""Temporary databases, for what may not fit in memory. They hold only offsets and keyed hashes."""

import sqlite3

_SETTINGS = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA threads = 2"


def scratch_database(tables: str = "", cache_megabytes: int = 40) -> sqlite3.Connection:
    """Its file is in TMPDIR, has no name, and goes when the database is closed or the process dies."""
    database = sqlite3.connect("")
    database.executescript(f"{_SETTINGS}; PRAGMA cache_size = -{cache_megabytes * 1000:d}; {tables}")
    return database
