"""Digests that tell whether a run's input and pipeline are still those that it started with."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language

from ..formats.documents import visible_files


def files_digest(files: Iterable[Path], root: Path | None = None) -> str:
    """Of the files' contents and their names, within `root` if there is one."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(
                bytes(path.relative_to(root) if root else path) + hashlib.file_digest(file, "sha256").digest()
            )
    return digest.hexdigest()


def pipeline_digest(nlp: Language, as_stored: bool) -> str:
    """A pipeline that the caller loaded may have been changed since, so its folder says nothing."""
    if as_stored and nlp.path:
        return files_digest(visible_files(Path(nlp.path)), Path(nlp.path))
    return hashlib.sha256(nlp.to_bytes(exclude=["vocab"])).hexdigest()
