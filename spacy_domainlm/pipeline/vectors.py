"""The encoder's output as `doc.tensor`, so that `vector` and `similarity` work on docs, spans and tokens."""

from itertools import pairwise
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import to_numpy

from ..errors import DomainLMError
from .retokenizing import follow_tokens


def similarity(first: Any, second: Any) -> float:
    """The cosine, and 0 for an empty text. spaCy's own warns that the pipeline has no word vectors."""
    norms = first.vector_norm * second.vector_norm
    return float(numpy.clip(first.vector @ second.vector / norms, -1, 1)) if norms else 0.0


@Language.component("domainlm_vectors", requires=["doc.sents"], assigns=["doc.tensor"])
def set_vectors(doc: Doc) -> Doc:
    """Give the tokens rows whose mean, over a sentence, is that of all its pieces, the special ones included."""
    for hooks in (doc.user_hooks, doc.user_span_hooks, doc.user_token_hooks):
        hooks["similarity"] = similarity
    if not len(doc):
        return doc
    if (data := follow_tokens(doc)._.trf_data) is None:
        raise DomainLMError("'domainlm_vectors' needs a 'transformer' before it, and any 'doc_cleaner' after it.")
    if len(data.align) != len(doc):
        raise DomainLMError("Tokens were merged or split after this encoder read them: do that before it.")
    pieces = to_numpy(data.tensors[-1]).reshape(-1, data.width)  # the last layer, if the encoder keeps it
    rows, owners = to_numpy(data.align.dataXd), numpy.repeat(numpy.arange(len(doc)), to_numpy(data.align.lengths))
    sharers = numpy.bincount(rows, minlength=len(pieces))
    tensor = numpy.zeros((len(doc), data.width), dtype="f")
    numpy.add.at(tensor, owners, pieces[rows] / sharers[rows, None])
    edges = [(sentence, *numpy.searchsorted(owners, [sentence.start, sentence.end])) for sentence in doc.sents]
    starts = {sentence: rows[first] - rows[0] for sentence, first, last in edges if first < last}
    for sentence, (start, end) in zip(starts, pairwise([*starts.values(), len(pieces)]), strict=True):
        special = pieces[start:end][sharers[start:end] == 0].sum(0)
        own = tensor[sentence.start : sentence.end]
        own[:] = (own * len(own) + special) / max(end - start, 1)
    doc.tensor = tensor
    return doc
