"""Load a pipeline for a command."""

from pathlib import Path

import spacy
from spacy.language import Language

from ..errors import DomainLMError


def is_pipeline(name: str | Path) -> bool:
    return (Path(name) / "config.cfg").is_file() or spacy.util.is_package(str(name))


def load_pipeline(pipeline: str | Path | Language) -> Language:
    """`spacy.load`, with a plain message if there is no such pipeline."""
    if isinstance(pipeline, Language):
        return pipeline
    if not is_pipeline(pipeline):
        raise DomainLMError(f"'{pipeline}' is neither an installed pipeline nor a pipeline's folder.")
    return spacy.load(pipeline)
