"""Teach a small pipeline to give a large one's annotations."""

from .command import distil_pipeline

__all__ = ["distil_pipeline"]
