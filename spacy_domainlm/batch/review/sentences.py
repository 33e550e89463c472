"""A pipeline's labels as a person is shown them: those that it can give, and those of each sentence."""

import re
from typing import Any, cast

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ...formats.records import TextRecord, edges, excerpts, spans_in, trimmed
from ...formats.tasks import Kind, Scheme
from ...pipeline.annotations import registered
from ...pipeline.annotations.classes import chosen
from ...pipeline.annotations.levels import Levels
from ...pipeline.assertion import AssertionClassifier, context_names
from ...pipeline.records import doc_to_record
from ...pipeline.scales import ScaleRegressor
from ...pipeline.sentencizer import LISTS, SECTIONS, kinds_by_token
from ...pipeline.srl import SemanticRoleLabeller
from ...pipeline.textcat import SentenceCategorizer
from ..processing import Reading
from .selection import doubts_of

_BEFORE = 200  # characters
# The tools and their browsers drop these or end a line at them, which would shift every later offset.
_UNSHOWN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]")


def scheme_of(nlp: Language) -> Scheme:
    scheme, shown = Scheme(), list[Kind]()
    for name, pipe in nlp.pipeline:
        if isinstance(pipe, SentenceCategorizer):
            scheme.exclusive = pipe.cfg["exclusive"] and not scheme.classes
            scheme.classes += pipe.labels
            shown.append("classes")
        elif isinstance(pipe, SemanticRoleLabeller):
            scheme.roles, scheme.rolesets = list(pipe.labels), sorted(pipe.cfg["rolesets"])
            shown.append("frames")
        elif isinstance(pipe, ScaleRegressor):
            scheme.scales |= pipe.cfg["scales"]
            shown.append("levels")
        elif "doc.ents" in nlp.get_pipe_meta(name).assigns and (labels := getattr(pipe, "labels", ())):
            scheme.entities += [label for label in labels if label not in scheme.entities]
            shown.append("entities")
    for pipe in (pipe for _, pipe in nlp.pipeline if isinstance(pipe, AssertionClassifier) and pipe.labels):
        shown += ["assertions"] if scheme.entities else []
        shown += ["level_assertions"] if scheme.scales and pipe.spans_keys else []
    scheme.shown = list(dict.fromkeys(shown))
    return scheme


def candidates(reading: Reading) -> list[dict[str, Any]]:
    """The view of `review`: each sentence's `record`, its `doubts`, its `offset`, and the text `before` it."""
    return [candidate for stretch, doc in reading.passages for candidate in _of_doc(doc, stretch.start)]


def _of_doc(doc: Doc, offset: int) -> list[dict[str, Any]]:
    if not doc.has_annotation("SENT_START"):
        doc = Sentencizer()(doc)
    whole = doc_to_record(doc)
    text = whole["text"] = _UNSHOWN.sub(" ", whole["text"])
    evidence = (a.evidence(whole) for a in registered() if isinstance(a, Levels) and a.is_in(whole))
    levels = [item for own in evidence for item in own]
    sentences = [s for s in doc.sents if any(map(str.isalnum, text[s.start_char : s.end_char]))]
    bounds = [edges(trimmed(text, s.start_char, s.end_char)) for s in sentences]
    sections, lists = kinds_by_token(doc, SECTIONS), kinds_by_token(doc, LISTS)
    found = []
    for sentence, (start, end), part in zip(sentences, bounds, excerpts(whole, bounds), strict=True):
        record, cats = _spans_alone(part), sentence._.cats or {}
        own = [item for item in levels if item["start"] < end and start < item["end"]]
        record["levels"] = {item["label"]: item["level"] for item in own}
        record["classes"] = [name for name in cats if name in chosen(cats) or name in record["levels"]]
        if own and (assertion := own[0].get("assertion")):
            record["assertion"] = assertion
        first = next(token.i for token in sentence if not token.is_space)
        record["context"] = context_names(sections[first], lists[first])
        before = text[max(0, start - _BEFORE) : start].split()[start > _BEFORE :]
        found.append(
            {"record": record, "doubts": doubts_of(sentence), "offset": offset + start, "before": " ".join(before)}
        )
    return found


def _spans_alone(part: TextRecord) -> TextRecord:
    """Its entities and frames, without what rules derive from them, and without any that reach out of it."""
    record: dict[str, Any] = {"text": part["text"]}
    keys = ("start", "end", "label", "assertion", "roleset", "arguments")
    for name in ("entities", "frames"):
        spans = ({key: span[key] for key in keys if key in span} for span in cast(Any, part).get(name, ()))
        record[name] = [span for span in spans if all(_is_within(s["start"], s["end"], part) for s in spans_in(span))]
    return cast(TextRecord, record)


def _is_within(start: int, end: int, part: TextRecord) -> bool:
    return 0 <= start < end <= len(part["text"]) and bool(part["text"][start:end].strip())
