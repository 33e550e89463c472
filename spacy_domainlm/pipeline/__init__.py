"""The spaCy components. Importing this package registers their factories and extensions."""

from ..models import encoder as _encoder  # noqa: F401
from ..models.masked import Candidate
from . import callbacks, cleaner, levels, masked_lm, ner, sentencizer, srl, steps, textcat, tokenizer, vectors
from .frames import Frame, set_frames
from .steps import Step

__all__ = [
    "Candidate",
    "Frame",
    "Step",
    "callbacks",
    "cleaner",
    "levels",
    "masked_lm",
    "ner",
    "sentencizer",
    "set_frames",
    "srl",
    "steps",
    "textcat",
    "tokenizer",
    "vectors",
]
