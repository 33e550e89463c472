"""The error that the library raises for anything a user can mend, and its warnings about files."""

import functools
import logging


class DomainLMError(ValueError):
    """A problem with the user's input or setup. The message is one line and names the cause."""


@functools.lru_cache(maxsize=10_000)
def warn_once(message: str) -> None:
    """For readers, since a run reads its input twice."""
    logging.getLogger(__name__).warning(message)
