"""Optional dependencies."""

import importlib
from typing import Any

from .errors import DomainLMError


class MissingExtra(DomainLMError):
    pass


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module that an extra installs, or say which extra that is."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtra(f"{purpose} needs {module}: pip install 'spacy_domainlm[{extra}]'") from None
