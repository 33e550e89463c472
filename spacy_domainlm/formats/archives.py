"""Refuse compressed files that unpack to far more than real ones do, before any of it is in memory."""

import gzip
import zipfile
import zlib
from pathlib import Path

from ..errors import DomainLMError

MAX_EXPANSION = 200  # times the file's size; real exports stay under 30
_ALWAYS_ALLOWED = 50 * 2**20


def check_expansion(path: Path, size: int) -> None:
    if size > max(_ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size):
        raise DomainLMError(
            f"{path} unpacks to more than {MAX_EXPANSION} times its size: save it as plain text or CSV."
        )


def check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))


def check_gzip(path: Path) -> None:
    """Unpack it once, since the size that it states wraps around at 4 GB."""
    try:
        with gzip.open(path) as file:
            while file.read(2**20):
                check_expansion(path, file.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DomainLMError(f"{path} is not a whole gzip file: compress or copy it again.") from None
