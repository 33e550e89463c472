"""Domain language models for clinical text, shipped as spaCy pipelines."""

__version__ = "0.1.0"
