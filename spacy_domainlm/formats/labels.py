"""The `.labels` format: labelled sentences that a person can read and edit.

    = Laparoscopic cholecystectomy
    - The [gallbladder](ANATOMY) was inflamed.
    + The [duct](ANATOMY) was clipped with a [Hem-o-lok](INSTRUMENT).
        clipped clip.90 | ARG1 The duct | ARG2 with a Hem-o-lok | instrument Hem-o-lok

Reading computes the offsets and gives records in the JSON Lines format. See docs/labels.md.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..errors import DomainLMError

ENTITY_LABELS = ("ANATOMY", "CONDITION", "DRUG", "INSTRUMENT", "PROCEDURE")
MODIFIERS = ("ADV", "CAU", "COM", "DIR", "DIS", "EXT", "GOL", "LOC", "MNR", "MOD", "NEG", "PRD", "PRP", "TMP")
ROLES = (*(f"ARG{n}" for n in range(6)), *(f"ARGM-{name}" for name in MODIFIERS))
STATUSES = ("performed", "negated", "conditional")

_ENTITY = re.compile(r"\[([^\[\]]+)\]\(([^()\s]*)\)")
_BROKEN_ENTITY = re.compile(r"\]\s*\([A-Z]|\]\(")
_PREDICATE = re.compile(r"(\S+)\s+([^\W\d][\w-]*\.\d{2,3})")
_OCCURRENCE = re.compile(r"(.+)@(\d+)")
_LIST_ITEM = re.compile(r"(\d+[.)]|[-*•])\s")

Record = dict[str, Any]


@dataclass
class LabelledDocument:
    """A document's title and its paragraphs, each a list of sentence records."""

    title: str
    paragraphs: list[list[Record]] = field(default_factory=lambda: [[]])

    @property
    def sentences(self) -> list[Record]:
        return [sentence for paragraph in self.paragraphs for sentence in paragraph]

    @property
    def text(self) -> str:
        """The running text, without labels. List items start a line."""
        return "\n\n".join(
            "".join(("\n" if _LIST_ITEM.match(s["text"]) else " ") + s["text"] for s in paragraph).strip()
            for paragraph in self.paragraphs
            if paragraph
        )


def parse_labels(
    content: str, path: Path, entity_labels: Collection[str] | None = ENTITY_LABELS
) -> list[LabelledDocument]:
    """Parse a `.labels` file's content. With `entity_labels=None`, any entity label is accepted."""
    documents = [LabelledDocument(path.stem)]
    sentence: Record | None = None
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
    return [document for document in documents if document.sentences]


class LabelError(DomainLMError):
    """The mistakes in a labels file. The message gives the first; `mistakes` has them all."""

    def __init__(self, mistakes: list[str]) -> None:
        more = f" (and {len(mistakes) - 1} more: `domainlm check-labels` lists them)" if mistakes[1:] else ""
        super().__init__(mistakes[0] + more)
        self.mistakes = mistakes


def _sentence(line: str, entity_labels: Collection[str] | None) -> Record:
    text, entities, position = "", [], 0
    marked = line[1:].strip()
    for match in _ENTITY.finditer(marked):
        words, label = match.groups()
        if entity_labels is not None and label.upper() not in entity_labels:
            raise DomainLMError(f"unknown entity label {label!r}; use one of {', '.join(entity_labels)}")
        if words != words.strip():
            raise DomainLMError(f"the {label} entity starts or ends with a space")
        text += marked[position : match.start()]
        entities.append({"start": len(text), "end": len(text) + len(words), "label": label.upper()})
        text += words
        position = match.end()
    text += marked[position:]
    if not text:
        raise DomainLMError("the sentence is empty")
    if _BROKEN_ENTITY.search(text):
        raise DomainLMError("an entity is nested or malformed; write [words](LABEL)")
    return {"text": text, "procedural": line[0] == "+", "entities": entities, "frames": []}


def _add_frame(line: str, sentence: Record | None) -> None:
    if sentence is None or not sentence["procedural"]:
        raise DomainLMError("a frame must follow a procedural ('+') sentence")
    head, *parts = (part.strip() for part in line.split("|"))
    predicate = _PREDICATE.fullmatch(head)
    if not predicate:
        raise DomainLMError("a frame starts with its verb and roleset, as in 'divided divide.02'")
    text = sentence["text"]
    frame: Record = {**_locate(predicate[1], text, "the verb"), "roleset": predicate[2].lower()}
    frame |= {"status": "performed", "instrument": None, "arguments": []}
    for part in filter(None, parts):
        key, phrase = (*part.split(maxsplit=1), "")[:2]
        role = f"ARGM-{key.upper()}" if key.upper() in MODIFIERS else key.upper()
        if part.lower() in STATUSES:
            frame["status"] = part.lower()
        elif role == "INSTRUMENT":
            frame["instrument"] = _locate(phrase, text, "the instrument")
            if {**frame["instrument"], "label": "INSTRUMENT"} not in sentence["entities"]:
                raise DomainLMError("the instrument must be exactly one of the sentence's INSTRUMENT entities")
        elif role in ROLES:
            frame["arguments"].append({**_locate(phrase, text, role), "label": role})
        else:
            raise DomainLMError(
                f"unknown role {key!r}; use ARG0 to ARG5, {', '.join(MODIFIERS)}, instrument, negated or conditional"
            )
    frame["arguments"].sort(key=lambda argument: argument["start"])
    spans = sorted([*frame["arguments"], {**frame, "label": "the verb"}], key=lambda span: span["start"])
    for first, second in pairwise(spans):
        if first["end"] > second["start"]:
            raise DomainLMError(f"{first['label']} overlaps {second['label']}")
    if any(other["start"] == frame["start"] for other in sentence["frames"]):
        raise DomainLMError("this verb already has a frame")
    sentence["frames"].append(frame)
    sentence["frames"].sort(key=lambda other: other["start"])


def _locate(phrase: str, text: str, what: str) -> Record:
    """Offsets of `phrase`, in which ' ... ' skips words and a final '@2' picks the second occurrence."""
    numbered = _OCCURRENCE.fullmatch(phrase)
    words = numbered[1].strip() if numbered else phrase
    if not words:
        raise DomainLMError(f"{what} has no words")
    pattern = r"(?!\w).*?(?<!\w)".join(re.escape(part.strip()) for part in re.split(r" (?:\.\.\.|…) ", words))
    found = [match.span(1) for match in re.finditer(rf"(?<!\w)(?=({pattern})(?!\w))", text)]
    if not found:
        raise DomainLMError(f"the words of {what} are not in the sentence (whole words, same case)")
    if len(found) > 1 and not numbered:
        raise DomainLMError(f"the words of {what} occur {len(found)} times; add @1 to @{len(found)} to say which")
    index = int(numbered[2]) if numbered else 1
    if not 1 <= index <= len(found):
        raise DomainLMError(f"{what} asks for occurrence {index} of {len(found)}")
    start, end = found[index - 1]
    return {"start": start, "end": end}
