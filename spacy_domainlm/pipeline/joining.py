"""One doc from the docs of a long text's stretches, with all that `Doc.from_docs` would lose."""

import copy
from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from .annotations import registered
from .retokenizing import follow_tokens
from .textcat import SentenceCategorizer


def join_docs(nlp: Language, docs: Sequence[Doc]) -> Doc:
    """An annotation may change `docs` in place."""
    if len(docs) == 1:
        return docs[0]
    docs = list(map(follow_tokens, docs))
    for annotation in registered():
        annotation.prepare_to_join(docs)
    joined = Doc.from_docs(docs, ensure_whitespace=False, exclude=["tensor", "user_data"])  # type: ignore[call-arg]
    offset = 0
    for doc in docs:  # spaCy would copy the extensions of spans and tokens, but warn of the doc's own
        for key, value in doc.user_data.items():
            if isinstance(key, tuple) and len(key) == 4 and key[0] == "._.":
                edges = (edge if edge is None else edge + offset for edge in key[2:])
                joined.user_data.setdefault((*key[:2], *edges), copy.copy(value))
        offset += len(doc.text)
    for key, group in joined.spans.items():
        parts = [doc.spans[key].attrs for doc in docs if key in doc.spans]
        group.attrs.update({name: value for attrs in parts for name, value in attrs.items()})
        if any("scores" in attrs for attrs in parts):
            group.attrs["scores"] = [score for attrs in parts for score in attrs.get("scores", ())]
        if rolesets := {name: entry for attrs in parts for name, entry in attrs.get("rolesets", {}).items()}:
            group.attrs["rolesets"] = rolesets
    pipes = {label: p for _, p in nlp.pipeline if isinstance(p, SentenceCategorizer) for label in p.labels}
    for label in dict.fromkeys(label for doc in docs for label in doc.cats):
        values = [doc.cats[label] for doc in docs if label in doc.cats]
        joined.cats[label] = pipes[label].combine(label, values) if label in pipes else max(values)
    return joined
