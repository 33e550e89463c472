"""Entities in brat's standoff format: a `.ann` file beside its `.txt`."""

import re
from bisect import bisect_left
from collections import Counter
from pathlib import Path

from ..errors import DomainLMError
from .labels import Record
from .text import read_lines, read_text

_ENTITY = re.compile(r"T\S*\t(\S+) (\d+ \d+(?:;\d+ \d+)*)\t(.*)")


def read_brat(path: Path, counts: Counter) -> Record:
    """The whole document, with every type of entity. The parts of a discontinuous one are `broken`."""
    if not (source := path.with_suffix(".txt")).is_file():
        raise DomainLMError(f"{path} has no {source.name} beside it.")
    text, entities = read_text(source), []
    # Offsets may count the carriage returns that reading drops.
    with_returns = [n + match.start() for n, match in enumerate(re.finditer("\n", text))]
    for number, line in enumerate(read_lines(path), 1):
        if not line.startswith("T"):
            continue
        if not (match := _ENTITY.match(line)):
            raise DomainLMError(f"{path}:{number}: an entity needs its id, its type and offsets, and its text.")
        offsets = [int(offset) for offset in re.findall(r"\d+", match[2])]
        readings = (offsets, [offset - bisect_left(with_returns, offset) for offset in offsets])
        for parts in (list(zip(edges[::2], edges[1::2], strict=True)) for edges in readings):
            if " ".join(text[start:end] for start, end in parts).split() == match[3].split() != []:
                counts["discontinuous"] += len(parts) > 1
                entities += [{**_trim(text, *part), "label": match[1], "broken": len(parts) > 1} for part in parts]
                break
        else:
            counts["offsets_that_miss_their_text"] += 1
    return {"id": str(path), "text": text, "entities": entities}


def _trim(text: str, start: int, end: int) -> Record:
    words = text[start:end]
    return {"start": end - len(words.lstrip()), "end": start + len(words.rstrip())}
