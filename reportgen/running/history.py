"""Each build's main figures, kept in SQLite beside the report."""

import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..analysis.key_figures import Entry, KeyFigure
from ..errors import ReportError

VERSION = 1
_TABLES = (
    "CREATE TABLE builds (id INTEGER PRIMARY KEY, member TEXT, built REAL, data_hash TEXT, config_hash TEXT, "
    "status TEXT)",
    "CREATE TABLE figures (build INTEGER REFERENCES builds, name TEXT, value REAL, se REAL, lower REAL, "
    "upper REAL, unit TEXT, bounds TEXT)",
    "CREATE INDEX builds_by_member ON builds (member)",
    "CREATE INDEX figures_by_build ON figures (build)",
    f"PRAGMA user_version = {VERSION}",
)


class History:
    def __init__(self, directory: Path, name: str) -> None:
        self.path = directory / f"{name}.history.sqlite"

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as store:
                store.execute(begin)
                yield store
                store.execute("COMMIT")
        except (sqlite3.Error, ValueError, TypeError) as error:
            advice = (
                "Free some space or check the folder's permissions"
                if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR
                else "Restore it, or move it away to start a new one"
            )
            raise ReportError(
                f"The history cannot be used ({error}), and is left as it is. {advice}.", file=str(self.path)
            ) from None

    def _is_new(self, store: sqlite3.Connection) -> bool:
        (version,), tables = (
            store.execute("PRAGMA user_version").fetchone(),
            store.execute("SELECT 1 FROM sqlite_master").fetchone(),
        )
        if version != VERSION and (version or tables):
            raise ValueError("a later reportgen wrote it" if version > VERSION else "it is some other database")
        return not version

    def past(self, member: str) -> list[Entry]:
        if not self.path.exists():
            return []
        with self._transaction("BEGIN") as store:
            if self._is_new(store):
                return []
            builds = store.execute(
                "SELECT id, built, data_hash, config_hash, status FROM builds WHERE member = ? ORDER BY id", [member]
            )
            entries = {
                key: Entry(float(built), data, config, status, []) for key, built, data, config, status in builds
            }
            query = "SELECT figures.* FROM figures JOIN builds ON build = id WHERE member = ? ORDER BY figures.rowid"
            for build, name, *numbers, unit, bounds in store.execute(query, [member]):
                value, se, lower, upper = (math.nan if each is None else float(each) for each in numbers)
                entries[build].figures.append(KeyFigure(name, value, se, lower, upper, unit, json.loads(bounds)))
            return list(entries.values())

    def record(self, member: str, entry: Entry) -> None:
        """Unless it repeats the last one, which may have come from a run that overlaps this."""
        with self._transaction("BEGIN IMMEDIATE") as store:
            for statement in _TABLES * self._is_new(store):
                store.execute(statement)
            last = store.execute(
                "SELECT data_hash, config_hash FROM builds WHERE member = ? ORDER BY id DESC LIMIT 1", [member]
            )
            if last.fetchone() != (entry.data_hash, entry.config_hash):
                row = [member, entry.built, entry.data_hash, entry.config_hash, entry.status]
                build = store.execute("INSERT INTO builds VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                rows = [
                    (build, each.name, each.value, each.se, each.lower, each.upper, each.unit, json.dumps(each.bounds))
                    for each in entry.figures
                ]
                store.executemany("INSERT INTO figures VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
