"""The contents of words.toml."""

import re
import tomllib
from pathlib import Path

from ....text.conventions import word_set

_FILE = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
WORDS = {name: word_set(words) for name, words in _FILE.items() if isinstance(words, str)}
TABLES: dict[str, dict[str, str]] = {name: table for name, table in _FILE.items() if isinstance(table, dict)}


def singular(word: str) -> str:
    """Good enough to look a word up by, and never shown."""
    word = re.sub(r"(?<=..)ies$", "y", word.lower())
    return re.sub(r"(?<=ch|sh|ss|.x)es$|(?<=.[^sui'])s$", "", re.sub("oses$", "osis", word))
