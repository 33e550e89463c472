"""The sentence splitter as a component."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from ..models.conventions import conventions_for
from ..models.sentences import sentence_bounds


def sentence_starts(doc: Doc) -> list[int]:
    """The index of each sentence's first token. White space stays with the sentence before it."""
    offsets = [token.idx for token in doc]
    starts = {bisect_left(offsets, start) for start, _ in sentence_bounds(doc.text, conventions_for(doc.lang_))[1:]}
    return sorted({0, *starts} - {len(doc)})


class ClinicalSentencizer(Pipe):
    """Splits at full stops, headings, list items and line ends, but not inside hard-wrapped sentences."""

    def __init__(self, name: str, overwrite: bool) -> None:
        self.name = name
        self.overwrite = overwrite

    def __call__(self, doc: Doc) -> Doc:
        if len(doc) and (self.overwrite or not doc.has_annotation("SENT_START")):
            flags = numpy.full(len(doc), -1)
            flags[sentence_starts(doc)] = 1
            doc.from_array("SENT_START", flags.astype("uint64"))  # type: ignore[arg-type]
        return doc

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        scores = Scorer.score_spans(examples, "sents", has_annotation=lambda doc: doc.has_annotation("SENT_START"))
        return {name: scores[name] for name in ("sents_p", "sents_r", "sents_f")}


@Language.factory(
    "domainlm_sentencizer", assigns=["token.is_sent_start", "doc.sents"], default_config={"overwrite": False}
)
def make_sentencizer(nlp: Language, name: str, overwrite: bool) -> ClinicalSentencizer:
    return ClinicalSentencizer(name, overwrite)
