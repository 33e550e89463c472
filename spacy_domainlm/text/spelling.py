"""The spelling that models see."""

import re
import unicodedata

MASK = "<mask>"
UNSPACED = r"\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f"  # Chinese, Japanese and Thai
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u2060\ufeff"))
_MANY_MARKS = re.compile(r"([^\w\x00-\x7f]{30})")  # Python takes quadratic time to order a run of combining marks


def plain(text: str) -> str:
    """Accents composed, soft hyphens and zero-width spaces gone."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in _MANY_MARKS.split(text.translate(_INVISIBLE)))
