"""The results of an unfinished run: a hidden and private SQLite file beside its output, and also the output's lock."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .. import files
from ..errors import DomainLMError

FORMAT_VERSION = 1
Entry = dict[str, Any]


class Journal:
    """Chunks of entries, numbered from 0. Each is stored whole or not at all."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.finished = False
        database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
            CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, entries BLOB);
            COMMIT;
            """
        )
        self.chunks: int = database.execute("SELECT count(*) FROM chunks").fetchone()[0]
        self.facts: dict[str, str] = dict(database.execute("SELECT name, value FROM facts"))

    def restart(self, facts: dict[str, str]) -> None:
        with self._database:
            self._database.execute("DELETE FROM chunks")
            self._database.execute("DELETE FROM facts")
            self._database.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())
        self.chunks, self.facts = 0, dict(facts)

    def note(self, name: str, value: str) -> None:
        with self._database:
            self._database.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def append(self, entries: list[Entry]) -> None:
        packed = zlib.compress(json.dumps(entries).encode(), 1)
        with self._database:
            self._database.execute("INSERT INTO chunks VALUES (?, ?)", (self.chunks, packed))
        self.chunks += 1

    def __iter__(self) -> Iterator[Entry]:
        for number in range(self.chunks):
            (packed,) = self._database.execute("SELECT entries FROM chunks WHERE number = ?", (number,)).fetchone()
            yield from json.loads(zlib.decompress(packed))


def journal_path(output: Path) -> Path:
    output = output.resolve()
    return output.with_name(f".{output.name}.unfinished")


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """The file is removed at the end if the journal is `finished`, or has no results."""
    path, journal = journal_path(output), None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():  # to close a file would drop this process's locks on it
            path.touch(0o600)
        elif path.stat().st_mode & 0o077:
            path.chmod(0o600)
    except OSError as error:
        raise cannot_write(output, error) from None
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            journal = Journal(database)
            yield journal
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise DomainLMError(f"Another run is writing {output}: wait for it, or name another file.") from None
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise DomainLMError(f"{path} is damaged: remove it, and the run starts anew.") from None
        raise cannot_write(path, error) from None
    finally:
        if journal and (journal.finished or not journal.chunks):
            path.unlink(missing_ok=True)


def cannot_write(path: Path, cause: object) -> DomainLMError:
    return files.cannot_write(path, cause, "the same command goes on from here")
