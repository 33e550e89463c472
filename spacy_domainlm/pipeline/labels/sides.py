"""Which files of labels the user has set aside for training, development and testing."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import DomainLMError

_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "testb"), "test"),
}


def sides_of(files: Sequence[Path], root: Path) -> list[str | None]:
    """By a folder such as `dev`, or by a name such as `ner_dev.conll` where there is also a `ner_train`."""
    places = [file.relative_to(root) if root.is_dir() else Path() for file in files]
    names = [(place.parent if place.suffix == ".ann" else place).parts for place in places]
    trained = {rest for parts in names for sides, rest in map(_split, parts) if sides == {"train"}}
    found = []
    for file, place, parts in zip(files, places, names, strict=True):
        named = [{_SIDES[part.lower()]} for part in place.parent.parts if part.lower() in _SIDES]
        named += [sides for sides, rest in map(_split, parts) if sides and rest in trained]
        if named and len(named[0]) > 1:
            raise DomainLMError(f"{file} is named for both {' and '.join(sorted(named[0]))}: move it elsewhere.")
        found.append(min(named[0]) if named else None)
    return found


def _split(name: str) -> tuple[set[str], tuple[str, ...]]:
    """The sides that a name mentions, and its other words."""
    words = re.findall(r"[^\W\d_]+", name.lower())
    return {_SIDES[word] for word in words if word in _SIDES}, tuple(word for word in words if word not in _SIDES)
