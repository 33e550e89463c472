"""Keep a run from storing every word that it reads, without harm to other threads.

A spaCy memory zone frees all that any thread has added to the vocabulary meanwhile. So one is opened only on a
vocabulary that the run has to itself.
"""

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from weakref import WeakSet

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.vocab import create_vocab

from ..text.tokenizer import PlainSpellingTokenizer

_TOKENIZER_PARTS = ("rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match")
_owned: WeakSet[Language] = WeakSet()


def adopt(nlp: Language) -> Language:
    """For a pipeline that nothing but this run can reach."""
    _owned.add(nlp)
    return nlp


def borrow(nlp: Language) -> Language:
    """The caller's pipes with a new vocabulary, or else the pipeline as it is: other libraries' pipes need theirs."""
    factories = (nlp.get_pipe_meta(name).factory for name in nlp.pipe_names)
    ours = all(factory == "transformer" or factory.startswith("domainlm_") for factory in factories)
    if not ours or type(nlp.tokenizer) not in (Tokenizer, PlainSpellingTokenizer) or nlp.vocab.vectors_length:
        return nlp
    view = copy.copy(nlp)
    view.vocab = create_vocab(nlp.lang, nlp.Defaults)
    view.vocab.lookups = nlp.vocab.lookups
    kind: Any = type(nlp.tokenizer)
    view.tokenizer = kind(view.vocab, *(getattr(nlp.tokenizer, part) for part in _TOKENIZER_PARTS))
    return adopt(view)


def forgetting(nlp: Language) -> AbstractContextManager:
    """No doc that is made within it may be used after it."""
    return nlp.memory_zone() if nlp in _owned else nullcontext()
