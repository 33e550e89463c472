"""The spelling that models see."""

import unicodedata

MASK = "<mask>"
UNSPACED = r"\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f"  # Chinese, Japanese and Thai
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u2060\ufeff"))


def plain(text: str) -> str:
    """Accents composed, soft hyphens and zero-width spaces gone."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE))
