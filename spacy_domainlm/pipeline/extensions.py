"""Register extensions without harm to programs that merely have this library installed."""

from typing import Any


def offer(name: str, *kinds: Any, **definition: Any) -> None:
    """spaCy imports this package for every pipeline, so a name that the program has taken is left to it."""
    for kind in kinds:
        if not kind.has_extension(name):
            kind.set_extension(name, **definition)
