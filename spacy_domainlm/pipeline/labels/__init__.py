"""One way in for labels of every format. docs/labels.md describes the formats."""

from .counting import count_labels
from .reading import LABEL_FILES, read_labelled

__all__ = ["LABEL_FILES", "count_labels", "read_labelled"]
