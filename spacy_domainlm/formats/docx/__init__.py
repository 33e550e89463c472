"""Word documents, as they show on the page with all changes accepted."""

import zipfile
import zlib
from pathlib import Path

from ...errors import DomainLMError
from ...extras import require
from .body import document_text


def read_docx(path: Path) -> str:
    """Headings get a `#`, as in Markdown, and footnotes come last. Headers, footers and comments are left out."""
    require("docx", "docx", f"Reading {path.name}")
    try:
        return document_text(path, path)
    except DomainLMError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError):
        raise DomainLMError(f"{path} is not a .docx document, or it has a password: save it again.") from None
