"""The `domainlm` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import logging
import sys

from ..errors import DomainLMError
from . import batch, corpora, evaluation, labels, language_model, pipeline, project  # noqa: F401
from .common import app


def main() -> None:
    # torch and spaCy are a million objects, which Python would search for garbage often, and once more at the end.
    gc.set_threshold(20_000, 20, 20)
    atexit.register(gc.freeze)
    logger = logging.getLogger("spacy_domainlm")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app(prog_name="domainlm")
    except (DomainLMError, OSError) as error:
        sys.exit(f"Error: {error}")
