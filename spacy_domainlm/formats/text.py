"""Plain text, and the decoding that all text formats share."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import DomainLMError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_CHARACTERS = 50_000_000  # of one record: about twenty textbooks
_SAMPLE_BYTES = 2**20


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, each ending in a plain newline."""
    encoding = encoding or _encoding(path)
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with path.open(encoding=codec) as file:
            while line := file.readline(MAX_CHARACTERS + 1):
                if len(line) > MAX_CHARACTERS:
                    raise DomainLMError(f"{path} has a line of more than {MAX_CHARACTERS:,} characters.")
                yield line
    except LookupError:
        raise DomainLMError(f"--encoding {encoding} is not an encoding; try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise DomainLMError(f"{path} is not {encoding} text throughout: give its encoding with --encoding.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    if path.stat().st_size > MAX_CHARACTERS:
        raise DomainLMError(f"{path} is one document of more than {MAX_CHARACTERS:,} bytes: split it into files.")
    return "".join(read_lines(path, encoding))


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:  # do not end inside a character
        sample = sample.rstrip(bytes(range(128, 256)))
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10.0, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in possible), "utf_8")
