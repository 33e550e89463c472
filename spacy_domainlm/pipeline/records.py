"""Between annotated docs and the JSON Lines records of docs/labels.md."""

from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import get_words_and_spaces

from ..errors import DomainLMError
from . import evidence, frames, steps
from .frames import Frame
from .ner import MARKED
from .rules.parts import target_of
from .steps import Step

Record = dict[str, Any]


def record_to_doc(nlp: Language, record: Record) -> Doc:
    """A training doc. What the record leaves out stays unlabelled. Tokens are split where a span needs it."""
    if "words" in record:
        doc = Doc(nlp.vocab, *get_words_and_spaces(record["words"], record["text"]))
    else:
        doc = nlp.make_doc(record["text"])
    marked = [*record.get("entities", ()), *record.get("unknown", ())]
    for frame in record.get("frames", ()):
        marked += [frame, *frame["arguments"], *filter(None, [frame.get("instrument")])]
    doc = _split_at(doc, {span[edge] for span in marked for edge in ("start", "end")})

    def span_of(item: Record) -> Span:
        span = doc.char_span(item["start"], item["end"], item.get("label", ""))
        if span is None:
            raise DomainLMError(
                f"{record['id']}: the span {item['start']}-{item['end']} is not whole words of the text"
            )
        return span

    if "procedural" in record:
        doc.cats = {"PROCEDURAL": float(record["procedural"]), "NON_PROCEDURAL": float(not record["procedural"])}
    if "icf_levels" in record:
        doc.cats = dict(record["cats"])
        evidence.set_evidence(doc, [(doc[:], domain, None, level) for domain, level in record["icf_levels"].items()])
    if "entities" in record:
        doc.set_ents(list(map(span_of, record["entities"])), missing=list(map(span_of, record.get("unknown", ()))))
    if "marked" in record:
        doc.spans[MARKED] = [Span(doc, 0, len(doc), label) for label in record["marked"]]
    if "frames" in record:
        found = [Frame(span_of(f), f["roleset"], tuple(map(span_of, f["arguments"]))) for f in record["frames"]]
        frames.set_frames(doc, found)
    if "frames" in record and not record.get("general"):  # the verbs of general text are no steps
        gold = []
        for order, (frame, item) in enumerate(zip(found, record["frames"], strict=True), 1):
            tool = span_of(item["instrument"]) if item.get("instrument") else None
            gold.append(
                Step(frame.predicate, target_of(frame), None, tool, None, item.get("status") or "performed", order)
            )
        steps.set_steps(doc, gold)
    return doc


def _split_at(doc: Doc, offsets: set[int]) -> Doc:
    words, spaces = [], []
    for token in doc:
        cuts = [0, *(n for n in range(1, len(token)) if token.idx + n in offsets), len(token)]
        words += [token.text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    return Doc(doc.vocab, words=words, spaces=spaces)


def doc_to_record(doc: Doc) -> Record:
    """What the pipeline found, with character offsets. A part that it has no component for is left out."""
    record: Record = {"text": doc.text}
    if "PROCEDURAL" in doc.cats or not (doc.text.strip() or evidence.KEY in doc.spans):
        record["procedural"] = doc.cats.get("PROCEDURAL", 0.0) >= 0.5
    if doc.has_annotation("SENT_START"):
        record["sentences"] = [{**_bounds(s), "cats": s._.cats or {}} for s in doc.sents]
    if doc.has_annotation("ENT_IOB"):
        record["entities"] = [_labelled(entity) for entity in doc.ents]
    if frames.KEY in doc.spans:
        by_action = {s.action.start: s for s in steps.get_steps(doc)} if steps.KEY in doc.spans else {}
        record["frames"] = [_frame(f, by_action.get(f.predicate.start)) for f in frames.get_frames(doc)]
    if evidence.KEY in doc.spans:
        record["icf_levels"] = evidence.get_levels(doc)
        record["icf_evidence"] = [
            {**_labelled(span), "probability": evidence.probability_of(span), "level": evidence.level_of(span)}
            for span in evidence.get_evidence(doc)
        ]
    return record


def _frame(frame: Frame, step: Step | None) -> Record:
    record = {**_bounds(frame.predicate), "roleset": frame.roleset, "score": frame.score}
    record |= {name: getattr(step, name, None) for name in ("status", "order")}
    for name in ("instrument", "location", "referent"):
        record[name] = _bounds(span) if (span := getattr(step, name, None)) else None
    return {**record, "arguments": [_labelled(argument) for argument in frame.arguments]}


def _bounds(span: Span) -> Record:
    return {"start": span.start_char, "end": span.end_char}


def _labelled(span: Span) -> Record:
    return {**_bounds(span), "label": span.label_}
