"""Labels in DocBins. Those that we write say which of their docs were one text, so that it can be scored whole."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..._compat import remember_msgpack_hooks
from ...errors import DomainLMError
from ...formats.records import LabelledDocument, TextRecord
from ..callbacks import CONTEXT, PLACE
from ..records import gold_record, record_to_doc


def training_doc(nlp: Language, record: TextRecord) -> Doc:
    doc = record_to_doc(nlp, record)
    if record.get("context"):
        doc.user_data[CONTEXT] = record["context"]
    return doc


def write_training_docs(nlp: Language, documents: Iterable[Iterable[TextRecord]], path: Path) -> int:
    """Returns the number of docs."""
    remember_msgpack_hooks()
    docs = DocBin(store_user_data=True)
    for number, records in enumerate(documents):
        for record in records:
            doc = training_doc(nlp, record)
            doc.user_data[PLACE] = (number, record.get("gap"))
            docs.add(doc)
    docs.to_disk(path)
    return len(docs)


def read_docbin(path: Path, counts: Counter) -> list[LabelledDocument]:
    remember_msgpack_hooks()
    try:
        docs: list[Doc] = list(DocBin().from_disk(path).get_docs(Vocab()))
    except (ValueError, KeyError, TypeError):
        raise DomainLMError(f"{path} is not a whole DocBin: save or copy it again.") from None
    documents: dict[object, LabelledDocument] = {}
    for number, doc in enumerate(docs, 1):
        record = gold_record(doc)
        counts["spans_for_spancat"] += len(doc.spans.get("sc", ()))
        record["id"] = f"{path}:{number}"
        owner, gap = doc.user_data.get(PLACE, (record["id"], None))
        if gap is not None and owner in documents:
            record["gap"] = gap
        documents.setdefault(owner, LabelledDocument(record["id"])).paragraphs[0].append(record)
    return list(documents.values())
