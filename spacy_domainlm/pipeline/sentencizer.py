"""The sentence splitter as a component."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from ..text.conventions import Conventions, conventions_for
from ..text.sentences import sentence_bounds


def sentence_starts(doc: Doc, conventions: Conventions | None = None) -> list[int]:
    """The index of each sentence's first token. White space stays with the sentence before it."""
    offsets = [token.idx for token in doc]
    bounds = sentence_bounds(doc.text, conventions or conventions_for(doc.lang_))
    starts = {bisect_left(offsets, start) for start, _ in bounds[1:]}
    return sorted({0, *starts} - {len(doc)})


class ClinicalSentencizer(Pipe):
    """Splits at full stops, headings, list items and line ends, but not inside hard-wrapped sentences."""

    def __init__(self, name: str, overwrite: bool, conventions: Conventions | None = None) -> None:
        self.name = name
        self.overwrite = overwrite
        self.conventions = conventions

    def __call__(self, doc: Doc) -> Doc:
        if len(doc) and (self.overwrite or not doc.has_annotation("SENT_START")):
            flags = numpy.full(len(doc), -1)
            flags[sentence_starts(doc, self.conventions)] = 1
            doc.from_array("SENT_START", flags.astype("uint64"))  # type: ignore[arg-type]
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
    assigns=["token.is_sent_start", "doc.sents"],
    default_config={"overwrite": False, "abbreviations": []},
)
def make_sentencizer(
    nlp: Language, name: str, overwrite: bool, abbreviations: Sequence[str] = ()
) -> ClinicalSentencizer:
    return ClinicalSentencizer(name, overwrite, conventions_for(nlp.lang).with_abbreviations(abbreviations))
