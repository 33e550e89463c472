"""Digests that tell whether a run's input and pipeline are still those that it started with."""

import hashlib
import threading
from pathlib import Path

from spacy.language import Language

from ..files import files_digest
from ..formats.documents import visible_files

_SAVING = threading.Lock()  # saving an encoder points its tokenizer at a temporary file


def pipeline_digest(nlp: Language, as_stored: bool) -> str:
    """A pipeline that the caller loaded may have been changed since, so its folder says nothing."""
    if as_stored and nlp.path:
        return files_digest(visible_files(Path(nlp.path)), Path(nlp.path))
    with _SAVING:
        return hashlib.sha256(nlp.to_bytes(exclude=["vocab"])).hexdigest()
