"""Word documents: the paragraphs of the body, of its tables, text boxes and form fields, with changes accepted."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..extras import require
from .archives import check_zip

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# What is no longer in the text, and the second copy that a text box has for old programs.
_NOT_SHOWN = (
    f"{_WORD}del",
    f"{_WORD}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)


def read_docx(path: Path) -> str:
    """Headings get a `#`, as in Markdown. Page headers, footers, comments and footnotes are left out."""
    docx = require("docx", "docx", f"Reading {path.name}")
    try:
        check_zip(path)
        document = docx.Document(str(path))
    except DomainLMError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError):
        raise DomainLMError(f"{path} is not a .docx document, or it has a password: save it again.") from None
    headings = {s.style_id for s in document.styles if (s.name or "").lower().startswith(("heading", "title"))}
    paragraphs = []
    for paragraph in document.element.body.iter(f"{_WORD}p"):
        if text := "".join(run.text for run in paragraph.iter(f"{_WORD}r") if _shows_in(run, paragraph)).strip():
            paragraphs.append(f"# {text}" if paragraph.style in headings else text)
    return "\n\n".join(paragraphs)


def _shows_in(run: Any, paragraph: Any) -> bool:
    return next(run.iterancestors(f"{_WORD}p")) is paragraph and next(run.iterancestors(*_NOT_SHOWN), None) is None
