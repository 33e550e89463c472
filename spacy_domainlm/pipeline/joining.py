"""One doc from the docs of a long text's stretches, with all that `Doc.from_docs` would lose."""

import warnings
from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from .annotations import registered
from .textcat import SentenceCategorizer


def join_docs(nlp: Language, docs: Sequence[Doc]) -> Doc:
    """An annotation may change `docs` in place."""
    if len(docs) == 1:
        return docs[0]
    for annotation in registered():
        annotation.prepare_to_join(docs)
    with warnings.catch_warnings(action="ignore"):  # of the docs' own user data, which is copied below
        joined = Doc.from_docs(list(docs), ensure_whitespace=False, exclude=["tensor"])  # type: ignore[call-arg]
    joined.user_data.update({key: value for key, value in docs[0].user_data.items() if key[2:] == (None, None)})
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
