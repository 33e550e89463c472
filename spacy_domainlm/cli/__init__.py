"""The `domainlm` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import logging
import os
import signal
import sys
import traceback

from ..errors import DomainLMError
from . import batch, corpora, evaluation, labels, language_model, pipeline, project  # noqa: F401
from .common import app


def main() -> None:
    # torch and spaCy are a million objects, which Python would search for garbage often, and once more at the end.
    gc.set_threshold(20_000, 20, 20)
    atexit.register(gc.freeze)
    logger = logging.getLogger("spacy_domainlm")
    logger.addHandler(handler := logging.StreamHandler())
    logger.setLevel(logging.INFO)
    previous = signal.signal(signal.SIGTERM, _stop)
    try:
        app(prog_name="domainlm")
    except (DomainLMError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if os.environ.get("DOMAINLM_DEBUG"):
            raise
        traceback.print_tb(error.__traceback__)
        sys.exit(f"Error: {type(error).__name__}. Its message may quote a note: set DOMAINLM_DEBUG=1 to see it.")
    finally:
        signal.signal(signal.SIGTERM, previous)
        logger.removeHandler(handler)


def _stop(number: int, _: object) -> None:
    """Leave as after Ctrl-C, so that half-written notes are removed."""
    sys.exit(128 + number)
