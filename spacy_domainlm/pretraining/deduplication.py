"""A corpus in the making. It lives in SQLite, so memory does not grow with it."""

import hashlib
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy

from .cleaning import Section

# MinHash over runs of three words. Texts that share 70% of them meet in a band 99 times in 100.
_BANDS, _BAND_SIZE, _NEAR = 24, 5, 0.5
_MULTIPLIERS = numpy.random.RandomState(0).randint(1, 2**63, _BANDS * _BAND_SIZE, dtype="u8") | numpy.uint64(1)


def digest(text: str) -> int:
    """Equal for texts that differ only in case, punctuation and white space."""
    return _hash(" ".join(re.findall(r"\w+", text.casefold())).encode())


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def _signature(text: str) -> numpy.ndarray:
    words = re.findall(r"\w+", text.casefold())
    runs = {zlib.crc32(" ".join(words[i : i + 3]).encode()) for i in range(max(1, len(words) - 2))}
    return (numpy.fromiter(runs, "u8")[:, None] * _MULTIPLIERS).min(0)


class Store:
    """Units of text, each in a family with its near-duplicates. A family goes whole to one side of the split."""

    def __init__(self, path: Path, seed: int) -> None:
        self.seed = seed
        self.db = sqlite3.connect(path)
        self.db.executescript(
            """
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
            CREATE TABLE seen (digest INTEGER PRIMARY KEY);
            CREATE TABLE units (id INTEGER PRIMARY KEY, family INTEGER, words INTEGER, signature BLOB, text TEXT);
            CREATE TABLE origins (unit INTEGER PRIMARY KEY, document INTEGER);
            CREATE INDEX by_family ON units (family);
            CREATE TABLE bands (digest INTEGER PRIMARY KEY, unit INTEGER);
            CREATE TABLE heldout (family INTEGER PRIMARY KEY);
            """
        )

    def is_new(self, key: int) -> bool:
        return self.db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount == 1

    def add(self, kept: Section, original: str, document: int = 0) -> bool:
        """Store a unit, and tell whether it is a near-duplicate. `original` has its repeated paragraphs too."""
        signature = _signature(original)
        bands = [_hash(bytes([n]) + band.tobytes()) for n, band in enumerate(signature.reshape(_BANDS, -1))]
        candidates = self.db.execute(
            "SELECT family, signature FROM units WHERE id IN "
            f"(SELECT unit FROM bands WHERE digest IN ({','.join('?' * _BANDS)}))",
            bands,
        )
        kin = sorted({f for f, other in candidates if (numpy.frombuffer(other, "u8") == signature).mean() >= _NEAR})
        family = kin[0] if kin else digest(f"{self.seed} {original}")  # which is also its place in the draw
        self.db.executemany("UPDATE units SET family = ? WHERE family = ?", [(family, other) for other in kin[1:]])
        words = sum(len(sentence.split()) for paragraph in kept for sentence in paragraph)
        unit = self.db.execute(
            "INSERT INTO units VALUES (NULL, ?, ?, ?, ?)", (family, words, signature.tobytes(), json.dumps(kept))
        ).lastrowid
        self.db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", [(band, unit) for band in bands])
        self.db.execute("INSERT INTO origins VALUES (?, ?)", (unit, document))
        return bool(kin)

    def document_of(self, unit: object) -> int:
        """The number of the document that a unit is, or was cut from. It is 0 for text that is not stored here."""
        return self.db.execute("SELECT IFNULL(MAX(document), 0) FROM origins WHERE unit = ?", (unit,)).fetchone()[0]

    def hold_out(self, share: float) -> None:
        """Draw families until they hold `share` of the words, passing over those that would go far beyond it."""
        (total,) = self.db.execute("SELECT TOTAL(words) FROM units").fetchone()
        families = "SELECT family, SUM(words) AS size FROM units GROUP BY family ORDER BY "
        held = 0
        for family, words in self.db.execute(families + "family"):
            if held >= share * total:
                break
            if held + words <= min(2 * share, (1 + share) / 2) * total:
                self.db.execute("INSERT INTO heldout VALUES (?)", (family,))
                held += words
        if share and not held and len(smallest := self.db.execute(families + "size LIMIT 2").fetchall()) == 2:
            self.db.execute("INSERT INTO heldout VALUES (?)", smallest[0][:1])

    def side(self, heldout: bool) -> Iterator[tuple[int, Section]]:
        query = "SELECT id, text FROM units WHERE (family IN (SELECT family FROM heldout)) = ? ORDER BY id"
        return ((number, json.loads(text)) for number, text in self.db.execute(query, (heldout,)))

    def close(self) -> None:
        self.db.close()
