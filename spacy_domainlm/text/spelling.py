"""The spelling that models see."""

import unicodedata

MASK = "<mask>"
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u2060\ufeff"))


def plain(text: str) -> str:
    """Accents composed, soft hyphens and zero-width spaces gone."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE))
