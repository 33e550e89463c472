"""Link entities to the concepts of a terminology. See docs/terms.md."""

from .component import Linker, make_linker
from .concepts import Concept, concepts_of

__all__ = ["Concept", "Linker", "concepts_of", "make_linker"]
