"""Open compressed files. One that unpacks to far more than real ones do is refused before any of it is in memory."""

import gzip
import re
import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from typing import IO, cast

from ..errors import DomainLMError

MAX_EXPANSION = 200  # times the file's size; real exports stay under 30
_ALWAYS_ALLOWED = 50 * 2**20
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def unpacked(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".gz":
        return path.open("rb")
    check_gzip(path)
    return cast(IO[bytes], gzip.open(path))


def office_file(source: Path | BytesIO, path: Path) -> str | BytesIO:
    """For python-docx and openpyxl, which know only the usual namespaces and not those of Strict Open XML.

    `source` is the file at `path`, or one inside it.
    """
    with zipfile.ZipFile(source) as archive:
        check_expansion(path, sum(member.file_size for member in archive.infolist()))
        if not _STRICT.search(archive.read("_rels/.rels")):
            return str(source) if isinstance(source, Path) else source
        with zipfile.ZipFile(usual := BytesIO(), "w") as copy:
            for name in archive.namelist():
                data = archive.read(name)
                is_xml = name.endswith((".xml", ".rels"))
                copy.writestr(
                    name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", data) if is_xml else data
                )
    return usual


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
