"""`domainlm review`: the sentences most worth correcting, for a labelling tool. See docs/review.md."""

from .command import write_review
from .selection import select

__all__ = ["select", "write_review"]
