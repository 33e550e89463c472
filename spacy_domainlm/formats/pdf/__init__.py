"""Text PDFs, as running prose: columns in order, without running headers and reference lists."""

from pathlib import Path

from ...errors import DomainLMError, warn_once
from .furniture import without_references, without_running_lines
from .layout import reading_order
from .prose import join_lines
from .reader import read_pages


def read_pdf(path: Path) -> tuple[str, list[int]]:
    """The text, and the offset at which each page starts."""
    pages = without_running_lines(read_pages(path))
    lines = [line for page in pages for line in reading_order(page)]
    if not lines:
        raise DomainLMError(f"{path}: the PDF has no text. If it is a scan, run OCR on it first.")
    if empty := [str(number) for number, page in enumerate(pages, 1) if not page]:
        warn_once(f"{path}: {len(empty)} pages have no text, and are blank or scanned: {', '.join(empty[:20])}.")
    return join_lines(without_references(lines), len(pages))
