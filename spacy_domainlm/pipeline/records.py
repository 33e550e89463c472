"""Between annotated docs and the JSON Lines records of docs/labels.md."""

from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from ..errors import DomainLMError
from ..formats.records import TextRecord, edges, spans_in
from .annotations import registered


def record_to_doc(nlp: Language, record: TextRecord) -> Doc:
    """A training doc. What the record leaves out stays unlabelled. Tokens are split where a span needs it."""
    if "words" in record:
        doc = Doc(nlp.vocab, *get_words_and_spaces(record["words"], record["text"]))
    else:
        doc = nlp.make_doc(record["text"])
    doc = _split_at(doc, {edge for span in spans_in(record) for edge in edges(span)})
    try:
        for annotation in registered():
            annotation.read(record, doc)
    except DomainLMError as error:
        raise DomainLMError(f"{record.get('id')}: {error}") from None
    return doc


def _split_at(doc: Doc, offsets: set[int]) -> Doc:
    words, spaces = [], []
    for token in doc:
        cuts = [0, *(n for n in range(1, len(token)) if token.idx + n in offsets), len(token)]
        words += [token.text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    return Doc(doc.vocab, words=words, spaces=spaces)


def doc_to_record(doc: Doc) -> TextRecord:
    """What the pipeline found, with character offsets. A part that it has no component for is left out."""
    record: TextRecord = {"text": doc.text}
    for annotation in registered():
        annotation.write(doc, record)
    return record


def gold_record(doc: Doc) -> TextRecord:
    """A training doc's labels and tokens."""
    record: TextRecord = {"text": doc.text, "words": [token.text for token in doc]}
    for annotation in registered():
        annotation.write_gold(doc, record)
    return record


def label_fields(record: TextRecord) -> dict[str, Any]:
    """The record's fields that belong to an annotation."""
    return {name: cast(dict, record)[name] for a in registered() for name in a.fields if name in record}
