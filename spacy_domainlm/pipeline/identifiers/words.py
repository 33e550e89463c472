"""The lists of `words.toml`, and the pieces of patterns that names are made of."""

import re
import tomllib
from importlib.resources import files

WORDS = {
    name: [entry.strip() for entry in entries.split(",")]
    for name, entries in tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8")).items()
}


def one_of(*names: str, any_case: bool = True) -> str:
    """A pattern for any entry of these lists."""
    entries = sorted((entry for name in names for entry in WORDS[name]), key=len, reverse=True)
    return f"(?{'i' if any_case else '-i'}:{'|'.join(map(re.escape, entries))})"


NO_NAMES = frozenset(word.casefold() for name in ("no_names", "particles", "titles") for word in WORDS[name])
CAPITAL = "[{}]".format("".join(filter(str.isupper, map(chr, (*range(0x530), *range(0x1E00, 0x1F00))))))
START = r"(?<![\w'-])"
# Every repeat is bounded, so that no pattern takes longer than in proportion to the text.
WORD = r"[^\W\d_]{1,40}+(?:(?:-|'(?![sS]\b))[^\W\d_]{1,40}+){0,3}"
PROPER = rf"(?={CAPITAL}){WORD}"
NUMBER_START, NUMBER_END = r"(?<![\w/])(?<!\d[.-])", r"(?![\w/]|[.-]\d)"
NO_UNIT = rf"(?! ?{one_of('units')}(?!\w))"
