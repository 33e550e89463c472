"""Digests that tell whether a run's input and pipeline are still those that it started with."""

import hashlib
from pathlib import Path

from spacy.language import Language

from ..files import files_digest
from ..formats.documents import visible_files


def pipeline_digest(nlp: Language, as_stored: bool) -> str:
    """A pipeline that the caller loaded may have been changed since, so its folder says nothing."""
    if as_stored and nlp.path:
        return files_digest(visible_files(Path(nlp.path)), Path(nlp.path))
    return hashlib.sha256(nlp.to_bytes(exclude=["vocab"])).hexdigest()
