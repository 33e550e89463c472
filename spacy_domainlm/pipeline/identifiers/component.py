"""The pipe `domainlm_identifiers`."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from .found import Found, replaced

if TYPE_CHECKING:
    from .search import Search

KEY = "identifiers"
_EXACT = "domainlm_identifiers"  # in a doc's user data: the characters, where the spans have whole tokens
_LOADING = threading.Lock()

log = logging.getLogger(__name__)


@Language.factory(
    "domainlm_identifiers",
    assigns=["doc.spans"],
    default_config={"finder": "auto", "people": [], "places": [], "keep": [], "titles": None},
)
def make_identifiers(
    nlp: Language, name: str, finder: str, people: list[str], places: list[str], keep: list[str], titles: bool | None
) -> "Identifiers":
    """Dutch notes call the patient "mw." or "dhr." throughout, so by default a title goes only in English."""
    if nlp.lang not in ("en", "nl"):
        log.warning("The patterns for identifiers are English and Dutch, and will miss more in '%s'.", nlp.lang)
    titles = nlp.lang == "en" if titles is None else titles
    return Identifiers(name, finder, lang=nlp.lang, people=people, places=places, keep=keep, titles=titles)


class Identifiers:
    """Sets `doc.spans["identifiers"]`. It stores no model: that is loaded by `initialize`, or for the first text."""

    def __init__(self, name: str, finder: str, **settings: Any) -> None:
        self.name, self.finder, self.settings = name, finder, settings
        self._search: Search | None = None

    @property
    def search(self) -> "Search":
        from .finders import load_finder
        from .search import Search  # its patterns are slow to compile

        with _LOADING:
            self._search = self._search or Search(load_finder(self.finder, self.settings["lang"]), **self.settings)
        return self._search

    def initialize(self, get_examples: object = None, *, nlp: Language | None = None) -> None:
        self.search([])

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 64) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            for doc, found in zip(batch, self.search([doc.text for doc in batch]), strict=True):
                doc.user_data[_EXACT] = [list(span) for span in found]
                doc.spans[KEY] = [doc.char_span(*span, alignment_mode="expand") for span in found]
                yield doc

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_search": None}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Only a digest, by which an unfinished run knows its settings. They are saved in the config."""
        return hashlib.sha256(json.dumps([self.finder, self.settings]).encode()).digest()


def identifiers_of(doc: Doc) -> list[Found]:
    return [Found(*span) for span in doc.user_data.get(_EXACT, ())]


def _pseudonymised(doc: Doc) -> str | None:
    return replaced(doc.text, identifiers_of(doc)) if _EXACT in doc.user_data else None


Doc.set_extension("pseudonymised", getter=_pseudonymised, force=True)
