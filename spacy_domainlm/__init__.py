"""Domain language models for clinical text, shipped as spaCy pipelines."""

from . import _moved

__version__ = "0.1.0"

_moved.install()
