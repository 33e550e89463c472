"""Annotate users' files."""

from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import find_files, read_documents
from ..formats.jsonl import write_jsonl
from ..pipeline.loading import load_pipeline
from ..pipeline.records import doc_to_record
from .outputs import check_outputs


def annotate(
    pipeline: str | Path | Language,
    inputs: Sequence[Path],
    output: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write one line of JSON for each record, in order. Returns their number."""
    output, files = Path(output), find_files(inputs)
    check_outputs([(output, [".jsonl"])], files, overwrite)
    nlp = load_pipeline(pipeline)
    for document in read_documents(files, text_col, encoding):  # a bad last row should not cost a night's work
        if len(document.text) > nlp.max_length:
            raise DomainLMError(f"The record {document.id} has more than {nlp.max_length:,} characters: split it.")
    texts = ((document.text, document.id) for document in read_documents(files, text_col, encoding))
    docs = tqdm(nlp.pipe(texts, as_tuples=True), "Annotating", unit=" records", delay=2, mininterval=2)
    return write_jsonl(output, ({"id": name, **doc_to_record(doc)} for doc, name in docs))
