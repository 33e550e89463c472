"""The sentence splitter as a component."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import Scorer
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..models.windows import token_bounds
from ..text.conventions import Conventions, conventions_for
from ..text.sections import Stretch, lists_of, sections_of
from ..text.sentences import sentence_bounds
from .retokenizing import Stored, follow_tokens

SECTIONS, LISTS = "sections", "lists"


def sentence_starts(doc: Doc, conventions: Conventions | None = None, text: str | None = None) -> list[int]:
    """The index of each sentence's first token. White space stays with the sentence before it."""
    bounds = sentence_bounds(text or doc.text, conventions or conventions_for(doc.lang_))
    return _first_tokens(doc, [start for start, _ in bounds])


def _first_tokens(doc: Doc, starts: Sequence[int]) -> list[int]:
    offsets = doc.to_array("IDX").tolist()
    return sorted({0, *(bisect_left(offsets, start) for start in starts[1:])} - {len(doc)})


def _set_starts(doc: Doc, starts: list[int]) -> None:
    flags = numpy.full(len(doc), -1)
    flags[starts] = 1
    doc.from_array("SENT_START", flags.astype("uint64"))  # type: ignore[arg-type]


def read_stretch(nlp: Language, text: str, stretch: Stretch) -> Doc:
    """A doc for the pipeline, with the sentences, sections and lists that its splitter finds in the whole text."""
    doc = nlp.make_doc(text[stretch.start : stretch.end])
    places = [n for n, (_, pipe) in enumerate(nlp.pipeline) if isinstance(pipe, ClinicalSentencizer)]
    if places and stretch.starts:
        mark_stretches(doc, [stretch])
        if places[0] == 0 and not nlp.pipeline[0][1].overwrite:  # type: ignore[attr-defined]
            _set_starts(doc, _first_tokens(doc, [start - stretch.start for start in stretch.starts]))
    return doc


def mark_stretches(doc: Doc, stretches: Sequence[Stretch]) -> None:
    """Set the sections and lists of a doc whose text is these stretches."""
    offset, offsets = stretches[0].start, [token.idx for token in doc]
    for key in (SECTIONS, LISTS):
        extents = dict.fromkeys(extent for stretch in stretches for extent in getattr(stretch, key))
        doc.spans[key] = [
            Span(doc, bisect_left(offsets, start - offset), bisect_left(offsets, end - offset), kind)
            for kind, start, end in extents
        ]


def mark_sections(doc: Doc, conventions: Conventions | None = None, text: str | None = None) -> None:
    """Fill the span groups of sections and lists from the doc's sentences, unless it has them."""
    follow_tokens(doc)
    if SECTIONS in doc.spans and LISTS in doc.spans:
        return
    text, conventions = text or doc.text, conventions or conventions_for(doc.lang_)
    blank, (starts, ends) = doc.to_array("IS_SPACE").tolist(), token_bounds(doc).T.tolist()
    sentences = [tokens for own in doc.sents if (tokens := [i for i in range(own.start, own.end) if not blank[i]])]
    bounds = [(starts[tokens[0]], ends[tokens[-1]]) for tokens in sentences]
    for key, find in ((SECTIONS, sections_of), (LISTS, lists_of)):
        if key not in doc.spans:
            parts = find(text, bounds, conventions)
            doc.spans[key] = [Span(doc, sentences[p.first][0], sentences[p.after - 1][-1] + 1, p.kind) for p in parts]


def kinds_by_token(doc: Doc, key: str) -> list[str]:
    """For each token, the kind of its section or its list, or "". Of two lists, the inner one holds."""
    kinds = [""] * len(doc)
    for span in Stored(doc, key):
        kinds[span.start : span.end] = [span.label_] * len(span)
    return kinds


class ClinicalSentencizer(Pipe):
    """Splits at full stops, headings, list items and line ends, but not inside hard-wrapped sentences.

    It also marks the sections, and the lists that a denial or a condition introduces.
    """

    def __init__(self, name: str, overwrite: bool, conventions: Conventions | None = None) -> None:
        self.name = name
        self.overwrite = overwrite
        self.conventions = conventions

    def __call__(self, doc: Doc) -> Doc:
        text = None  # spaCy puts `doc.text` together anew each time
        if len(doc) and (self.overwrite or not doc.has_annotation("SENT_START")):
            for key in (SECTIONS, LISTS) if doc.has_annotation("SENT_START") else ():
                doc.spans.pop(key, None)
            _set_starts(doc, sentence_starts(doc, self.conventions, text := doc.text))
        mark_sections(doc, self.conventions, text)
        return doc

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        scores = Scorer.score_spans(examples, "sents", has_annotation=lambda doc: doc.has_annotation("SENT_START"))
        return {name: scores[name] for name in ("sents_p", "sents_r", "sents_f")}


def conventions_of(nlp: Language) -> Conventions:
    """Those of the pipeline's splitter, or else of its language."""
    own = (pipe.conventions for _, pipe in nlp.components if isinstance(pipe, ClinicalSentencizer))
    return next(own, None) or conventions_for(nlp.lang)


def count_sentences(nlp: Language, text: str) -> int:
    return len(sentence_bounds(text, conventions_of(nlp)))


@Language.factory(
    "domainlm_sentencizer",
    assigns=["token.is_sent_start", "doc.sents", "doc.spans"],
    default_config={"overwrite": False, "abbreviations": [], "headings": {}},
)
def make_sentencizer(
    nlp: Language,
    name: str,
    overwrite: bool,
    abbreviations: Sequence[str] = (),
    headings: dict[str, list[str]] | None = None,
) -> ClinicalSentencizer:
    """`headings` adds to those of the language, by kind of section: {"history": ["Story so far"]}."""
    conventions = conventions_for(nlp.lang).with_abbreviations(abbreviations).with_sections(headings or {})
    return ClinicalSentencizer(name, overwrite, conventions)
