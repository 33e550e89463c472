"""Plain text, and the decoding that all text formats share."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from ..errors import DomainLMError
from .archives import unpacked

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_CHARACTERS = 50_000_000  # of one record: about twenty textbooks
# In a table, a bad byte spoils only its own record.
KEEP_BAD_BYTES, BAD_BYTE = "surrogateescape", re.compile(r"[\udc80-\udcff]")
UNDECODABLE = "the record is damaged, or in another encoding than the rest: give that with --encoding."
_NO_MARK = "is no text, or is UTF-16 without a byte-order mark: try --encoding utf-16-le or utf-16-be."


def too_long() -> str:
    return f"the record has more than {MAX_CHARACTERS:,} characters: split it."


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(unpacked(path), path, encoding)


def decode(data: bytes | IO[bytes], where: object, encoding: str | None = None) -> str:
    text = next(pieces(io.BytesIO(data) if isinstance(data, bytes) else data, where, encoding, lines=False), "")
    if len(text) > MAX_CHARACTERS:
        raise DomainLMError(f"{where}: {too_long()}")
    return text


def read_lines(path: Path, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The file's lines, each ending in a plain newline."""
    for number, line in enumerate(pieces(unpacked(path), path, encoding, errors), 1):
        if len(line) > MAX_CHARACTERS:
            raise DomainLMError(f"{path}:{number}: {too_long()}")
        yield line


def pieces(
    file: IO[bytes], where: object, encoding: str | None, errors: str = "strict", lines: bool = True
) -> Iterator[str]:
    """The lines, or the whole text. What is past the limit comes in pieces, each one character too long."""
    with file, io.TextIOWrapper(file, codec_for(encoding := encoding or _encoding(file)), errors) as text:
        try:
            for n, piece in enumerate(iter(partial(text.readline if lines else text.read, MAX_CHARACTERS + 1), "")):
                if not n and len(re.findall(r"[\0-\x08]", piece[:12].rstrip("\0"))) > 2:
                    raise DomainLMError(f"{where} {_NO_MARK}")
                yield piece
        except UnicodeError:
            raise DomainLMError(
                f"{where} is not {encoding} text throughout: give its encoding with --encoding."
            ) from None


def codec_for(encoding: str) -> str:
    try:
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise DomainLMError(f"--encoding {encoding} is not an encoding; try utf-8, utf-16 or cp1252.") from None


def _encoding(file: IO[bytes]) -> str:
    """Plain ASCII says nothing about the encoding, so the sample is the first stretch that has more."""
    sample = next((chunk for chunk in iter(partial(file.read, 2**20), b"") if not chunk.isascii()), b"")
    sample = sample.rstrip(bytes(range(128, 256))) if file.read(1) else sample  # do not end inside a character
    file.seek(0)
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10.0, preemptive_behaviour=False)
    return next((name for name in ENCODINGS if any(name in m.could_be_from_charset for m in matches)), "utf_8")
