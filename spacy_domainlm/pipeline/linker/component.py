"""The component that links entities, whoever set them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc

from ...errors import DomainLMError
from ..retokenizing import follow_tokens
from .abbreviations import definitions, expanded
from .concepts import Concept, set_concepts
from .terms import Linked, Terms, add_examples, beside, read_examples, read_terms
from .wording import rules_for

if TYPE_CHECKING:
    from .index import Index
    from .matching import Match

_FILE = "terms.msgpack"


class Linker(Pipe):
    """Sets `ent.kb_id_` and `ent._.concepts`: at most `max_concepts`, each with a score of `threshold` or more."""

    def __init__(self, lang: str | None, name: str, threshold: float, max_concepts: int) -> None:
        self.lang, self.name, self.threshold, self.max_concepts = lang, name, threshold, max_concepts
        self.index: Index | None = None

    def __call__(self, doc: Doc) -> Doc:
        entities = follow_tokens(doc).ents
        defined = definitions(doc.text, [(e.start_char, e.end_char) for e in entities]) if entities else {}
        found = [self._fitting(expanded(entity.text, defined), entity.label_) for entity in entities]
        named = {own[0].concept for own in found if own and (len(own) == 1 or own[0].score > own[1].score)}
        for own in found:  # of two that fit equally, the one that the text names elsewhere
            own.sort(key=lambda match: (match.score, match.recency, match.concept in named), reverse=True)
        set_concepts(doc, zip(entities, map(self._concepts, found), strict=True))
        return doc

    def find(self, text: str, label: str | None = None) -> list[Concept]:
        """The concepts that fit these words, best first. With a `label`, only those that have it or have none."""
        return self._concepts(self._fitting(text, label))

    def _fitting(self, text: str, label: str | None) -> list["Match"]:
        if not self.index:
            raise DomainLMError(f"'{self.name}' has no terms: initialize it with `terms`, or use `domainlm add-terms`.")
        return [match for match in self._matches(" ".join(text.split()), label) if match.score >= self.threshold]

    def _concepts(self, found: list["Match"]) -> list[Concept]:
        data = self.index.data if self.index else {}
        return [Concept(data["ids"][m.concept], data["preferred"][m.concept], m.score) for m in found][
            : self.max_concepts
        ]

    def initialize(
        self,
        get_examples: Callable | None = None,
        *,
        nlp: Language | None = None,
        terms: str | Path | None = None,
        examples: str | Path | None = None,
        wording: str | Path | None = None,
    ) -> None:
        """From the paths of `[initialize.components.linker]`. Without `terms`, it keeps those that it has."""
        if terms:
            linked = read_examples(Path(examples)) if examples else []
            self.add_terms(read_terms(Path(terms)), linked, replace=True, wording=Path(wording) if wording else None)

    def add_terms(
        self, terms: Terms, examples: Sequence[Linked] = (), *, replace: bool = False, wording: Path | None = None
    ) -> Counter[str]:
        """Learn these, beside those that it has or in their place. Returns the counts."""
        from .index import build  # scikit-learn is slow to import

        old = None if replace else self.index
        rules = old.wording.rules if old and not wording else rules_for(self.lang, wording)
        terms = beside(terms, old.terms() if old else {})
        counts = Counter(concepts=len(terms), names=sum(len(entry.names) for entry in terms.values()))
        counts.update(add_examples(terms, examples))
        self._use(build(terms, rules))
        return counts

    def _use(self, data: dict | None) -> None:
        if data:
            from .index import Index
            from .matching import matches

            self.index = Index(data)
            self._matches = lru_cache(5_000)(partial(matches, self.index))

    def __reduce__(self) -> tuple:
        """The caches cannot be pickled."""
        return type(self), (self.lang, self.name, self.threshold, self.max_concepts), self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self.index and self.index.data)

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self._use(srsly.msgpack_loads(data))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, _FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, _FILE).read_bytes())


@Language.factory(
    "domainlm_linker",
    assigns=["token.ent_kb_id", "doc.spans", "span._.concepts"],
    default_config={"threshold": 0.6, "max_concepts": 5},
)
def make_linker(nlp: Language, name: str, threshold: float, max_concepts: int) -> Linker:
    if not 0 <= threshold <= 1 or max_concepts < 1:
        raise DomainLMError(f"'{name}' needs a threshold from 0 to 1, and a max_concepts of 1 or more.")
    return Linker(nlp.lang, name, threshold, max_concepts)
