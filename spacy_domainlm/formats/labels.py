"""The `.labels` format: labelled sentences that a person can read and edit.

    = Laparoscopic cholecystectomy
    - The [gallbladder](ANATOMY) was inflamed.
    + The [duct](ANATOMY) was clipped with a [Hem-o-lok](INSTRUMENT).
        clipped clip.90 | ARG1 The duct | ARG2 with a Hem-o-lok | instrument Hem-o-lok

Reading computes the offsets and gives records in the JSON Lines format. See docs/labels.md.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from ..errors import DomainLMError
from .columns import named
from .records import Bounds, LabelError, LabelledDocument, assertion_from, edges, gap_before, is_repeat

ENTITY_LABELS = ("ANATOMY", "CONDITION", "DRUG", "INSTRUMENT", "PROCEDURE")
MODIFIERS = ("ADV", "CAU", "COM", "DIR", "DIS", "EXT", "GOL", "LOC", "MNR", "MOD", "NEG", "PRD", "PRP", "TMP")
ROLES = (*(f"ARG{n}" for n in range(6)), *(f"ARGM-{name}" for name in MODIFIERS))
STATUSES = ("performed", "negated", "conditional")

_ENTITY = re.compile(r"\[([^\[\]]+)\]\(([^()\s]*)((?: +[^\W\d]+)*)\)")
_BROKEN_ENTITY = re.compile(r"\]\s*\([A-Z]|\]\(")
_PREDICATE = re.compile(r"(.+?)\s+(\S+)")
_SENSE = re.compile(r"[^\W\d][\w-]*\.\d{2,3}")
_WORD = re.compile(r"\w")
_OCCURRENCE = re.compile(r"(.+)@(\d+)")

_Fields = dict[str, Any]


def parse_labels(content: str, path: Path, entity_labels: Collection[str] | None = None) -> list[LabelledDocument]:
    """Parse a `.labels` file's content. With `entity_labels`, any other entity label is a mistake."""
    documents = [LabelledDocument(path.stem)]
    sentence: Any = None
    mistakes = []
    skipping = False
    for number, raw in enumerate(content.split("\n"), 1):
        line = raw.strip()
        try:
            if line.startswith("#"):
                continue
            if not line:
                documents[-1].paragraphs.append([])
            elif line.startswith("="):
                documents.append(LabelledDocument(line.lstrip("= ")))
                sentence = None
            elif line[0] in "+-":
                skipping = True  # if the sentence is wrong, its frames would only repeat the mistake
                sentence = {"id": f"{path}:{number}", **_sentence(line, entity_labels)}
                if any(documents[-1].paragraphs):
                    before = documents[-1].paragraphs[-1]
                    sentence["gap"] = gap_before(sentence["text"], before[-1]["text"]) if before else "\n\n"
                documents[-1].paragraphs[-1].append(sentence)
                skipping = False
            elif not raw[0].isspace():
                raise DomainLMError("a line starts with '+', '-', '=' or '#', or is indented to give a frame")
            elif not skipping:
                _add_frame(line, sentence)
        except DomainLMError as error:
            mistakes.append(f"{path}:{number}: {error}")
    if mistakes:
        raise LabelError(mistakes)
    entities: list[Any] = [e for document in documents for record in document.sentences for e in record["entities"]]
    if any("assertion" in entity for entity in entities):  # then the file marks all that is not affirmed
        for entity in entities:
            entity.setdefault("assertion", assertion_from(()))
    return [document for document in documents if document.sentences]


def known_spelling(label: str) -> str:
    """A label of the bundled scheme is that label in any case."""
    return label.upper() if label.upper() in ENTITY_LABELS else label


def _sentence(line: str, entity_labels: Collection[str] | None) -> _Fields:
    text, position = "", 0
    entities: list[_Fields] = []
    marked = line[1:].strip()
    for match in _ENTITY.finditer(marked):
        words, label, answers = match.groups()
        if not label:
            raise DomainLMError("an entity has no label; write [words](LABEL)")
        if entity_labels is not None and label.casefold() not in map(str.casefold, entity_labels):
            shown = named(label, _ENTITY.sub(r"\1", marked))
            raise DomainLMError(f"unknown entity label {shown}; use one of {', '.join(entity_labels)}")
        if words != words.strip():
            raise DomainLMError("an entity starts or ends with a space")
        text += marked[position : match.start()]
        entities.append({"start": len(text), "end": len(text) + len(words), "label": known_spelling(label)})
        if answers:
            entities[-1]["assertion"] = assertion_from(answers.split())
        text += words
        position = match.end()
    text += marked[position:]
    if not text:
        raise DomainLMError("the sentence is empty")
    if _BROKEN_ENTITY.search(text):
        raise DomainLMError("an entity is nested or malformed; write [words](LABEL)")
    return {"text": text, "procedural": line[0] == "+", "entities": entities, "frames": []}


def _add_frame(line: str, sentence: _Fields | None) -> None:
    if sentence is None or not sentence["procedural"]:
        raise DomainLMError("a frame must follow a procedural ('+') sentence")
    head, *parts = (part.strip() for part in line.split("|"))
    predicate = _PREDICATE.fullmatch(head)
    if not predicate:
        raise DomainLMError("a frame starts with its verb and roleset, as in 'divided divide.02'")
    text = sentence["text"]
    propbank = bool(_SENSE.fullmatch(predicate[2]))  # any other type of frame has roles of its own
    frame: _Fields = {**_locate(predicate[1], text, "the verb")}
    frame["roleset"] = predicate[2].lower() if propbank else predicate[2]
    frame |= {"status": "performed", "instrument": None, "arguments": []}
    for part in filter(None, parts):
        key, phrase = (*part.split(maxsplit=1), "")[:2]
        role = f"ARGM-{key.upper()}" if key.upper() in MODIFIERS else key.upper()
        if part.lower() in STATUSES:
            frame["status"] = part.lower()
        elif propbank and role == "INSTRUMENT":
            frame["instrument"] = _locate(phrase, text, "the instrument")
            if edges(frame["instrument"]) not in (edges(e) for e in sentence["entities"] if e["label"] == role):
                raise DomainLMError("the instrument must be exactly one of the sentence's INSTRUMENT entities")
        elif propbank and role in ROLES:
            frame["arguments"].append({**_locate(phrase, text, role), "label": role})
        elif not (propbank and re.match(r"ARG(\d|M-)", role)):
            frame["arguments"].append({**_locate(phrase, text, "a role"), "label": key})
        else:
            raise DomainLMError(
                f"unknown role {named(key, text)}; use ARG0 to ARG5, {', '.join(MODIFIERS)}, "
                "instrument, negated or conditional"
            )
    frame["arguments"].sort(key=lambda argument: argument["start"])
    spans = sorted([*frame["arguments"], {**frame, "label": "the verb"}], key=lambda span: span["start"])
    for first, second in pairwise(spans):
        if first["end"] > second["start"]:
            names = (span["label"] if span["label"] in (*ROLES, "the verb") else "a role" for span in (first, second))
            raise DomainLMError(" overlaps ".join(names))
    if any(other["start"] == frame["start"] and not is_repeat(cast(Any, frame), other) for other in sentence["frames"]):
        raise DomainLMError("this verb already has a frame; a second one needs the same roleset and its own arguments")
    sentence["frames"].append(frame)
    sentence["frames"].sort(key=lambda other: other["start"])


def _occurrences(words: str, text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """As whole words. Compiling a pattern for each phrase would be most of the time that reading takes."""
    while (start := text.find(words, start)) >= 0:
        if not (_WORD.match(text, start + len(words)) or (start and _WORD.match(text, start - 1))):
            yield start, start + len(words)
        start += 1


def _locate(phrase: str, text: str, what: str) -> Bounds:
    """Offsets of `phrase`, in which ' ... ' skips words and a final '@2' picks the second occurrence."""
    numbered = _OCCURRENCE.fullmatch(phrase)
    words = numbered[1].strip() if numbered else phrase
    if not words:
        raise DomainLMError(f"{what} has no words")
    first, *rest = (part.strip() for part in re.split(r" (?:\.\.\.|…) ", words))
    found = list(_occurrences(first, text))
    for part in rest:
        ends = ((start, next(_occurrences(part, text, end), None)) for start, end in found)
        found = [(start, following[1]) for start, following in ends if following]
    if not found:
        raise DomainLMError(f"the words of {what} are not in the sentence (whole words, same case)")
    if len(found) > 1 and not numbered:
        raise DomainLMError(f"the words of {what} occur {len(found)} times; add @1 to @{len(found)} to say which")
    index = int(numbered[2]) if numbered else 1
    if not 1 <= index <= len(found):
        raise DomainLMError(f"{what} asks for occurrence {index} of {len(found)}")
    start, end = found[index - 1]
    return {"start": start, "end": end}
