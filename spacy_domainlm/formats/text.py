"""Plain text, and the unpacking and decoding that all text formats share."""

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from ..errors import DomainLMError
from .archives import check_gzip

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_CHARACTERS = 50_000_000  # of one record: about twenty textbooks
_SAMPLE_BYTES = 2**20
# In a table, a bad byte spoils only its own record.
KEEP_BAD_BYTES, BAD_BYTE = "surrogateescape", re.compile(r"[\udc80-\udcff]")
UNDECODABLE = "the record is damaged, or in another encoding than the rest: give that with --encoding."


def too_long() -> str:
    return f"the record has more than {MAX_CHARACTERS:,} characters: split it."


def read_lines(path: Path, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The file's lines, each ending in a plain newline."""
    for number, line in enumerate(read_lines_that_fit(path, encoding, errors), 1):
        if line is None:
            raise DomainLMError(f"{path}:{number}: {too_long()}")
        yield line


def read_lines_that_fit(path: Path, encoding: str | None, errors: str) -> Iterator[str | None]:
    """As `read_lines`, but with None for a line that is past the limit."""
    with _decoded(path, encoding, errors) as file:
        while line := file.readline(MAX_CHARACTERS + 1):
            if len(line) <= MAX_CHARACTERS:
                yield line
                continue
            while line and not line.endswith("\n"):
                line = file.readline(_SAMPLE_BYTES)
            yield None


def read_text(path: Path, encoding: str | None = None) -> str:
    with _decoded(path, encoding) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise DomainLMError(f"{path}: {too_long()}")
    return text


@contextmanager
def _decoded(path: Path, encoding: str | None, errors: str = "strict") -> Iterator[IO[str]]:
    opener: Any = open
    if path.suffix.lower() == ".gz":
        check_gzip(path)
        opener = gzip.open
    if not encoding:
        with opener(path, "rb") as file:
            encoding = _encoding(file)
    try:
        with opener(path, "rt", encoding=codec_for(encoding), errors=errors) as file:
            yield file
    except UnicodeError:
        raise DomainLMError(f"{path} is not {encoding} text throughout: give its encoding with --encoding.") from None


def codec_for(encoding: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise DomainLMError(f"--encoding {encoding} is not an encoding; try utf-8, utf-16 or cp1252.") from None


def _encoding(file: IO[bytes]) -> str:
    """Plain ASCII says nothing about the encoding, so the sample is the first stretch that has more."""
    chunks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    if len(sample) == _SAMPLE_BYTES:  # do not end inside a character
        sample = sample.rstrip(bytes(range(128, 256)))
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10.0, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in possible), "utf_8")
