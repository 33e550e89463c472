"""The spaCy components. Importing this package registers their factories, extensions and annotations."""

from importlib import import_module
from importlib.metadata import entry_points

from ..models import encoder as _encoder  # noqa: F401
from ..models.masked_scoring import Candidate
from ..text import tokenizer
from . import (
    annotations,
    assertion,
    augmenter,
    callbacks,
    cleaner,
    identifiers,
    linker,
    masked_lm,
    ner,
    scales,
    sentencizer,
    srl,
    textcat,
    vectors,
)
from .annotations import Annotation, register
from .assertions import Assertion
from .frames import Frame, set_frames
from .linker import Concept

__all__ = [
    "Annotation",
    "Assertion",
    "Candidate",
    "Concept",
    "Frame",
    "Step",
    "annotations",
    "assertion",
    "augmenter",
    "callbacks",
    "cleaner",
    "identifiers",
    "levels",
    "linker",
    "masked_lm",
    "ner",
    "register",
    "scales",
    "sentencizer",
    "set_frames",
    "srl",
    "steps",
    "textcat",
    "tokenizer",
    "vectors",
]

for _entry in entry_points(group="domainlm_annotations"):
    import_module(_entry.module)
