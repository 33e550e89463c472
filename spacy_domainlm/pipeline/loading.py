"""Load a pipeline for a command."""

from pathlib import Path

import spacy
from spacy.language import Language

from ..errors import DomainLMError


def is_pipeline(name: str | Path) -> bool:
    return (Path(name) / "config.cfg").is_file() or spacy.util.is_package(str(name))


def use_gpu(gpu_id: int) -> None:
    """For the pipelines that are loaded after this. -1 is the CPU."""
    if gpu_id >= 0 and not spacy.prefer_gpu(gpu_id):
        raise DomainLMError(f"There is no GPU {gpu_id} that spaCy can use. It needs CUDA's torch, and cupy.")


def load_pipeline(pipeline: str | Path | Language) -> Language:
    """`spacy.load`, with a plain message if there is no such pipeline."""
    if isinstance(pipeline, Language):
        return pipeline
    if not is_pipeline(pipeline):
        raise DomainLMError(f"'{pipeline}' is neither an installed pipeline nor a pipeline's folder.")
    return spacy.load(pipeline)
