"""Sentences, and the classes of sentences and of whole texts."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ...errors import DomainLMError
from ...formats.records import SentenceRecord, TextRecord
from .base import Annotation, Components, Tally, bounds_of, head_block, macro_f

MAX_CLASSES = 500


def sum_to_one(cats: Mapping[str, float]) -> bool:
    return len(cats) > 1 and abs(sum(cats.values()) - 1) < 1e-3


def chosen(cats: Mapping[str, float]) -> set[str]:
    """The classes that hold: the likeliest if they exclude each other, or else all that are likely."""
    return {max(cats, key=cats.__getitem__)} if sum_to_one(cats) else {name for name, p in cats.items() if p >= 0.5}


def is_typed(value: float | None) -> bool:
    """Whether a person wrote this number. A pipeline's own have many digits."""
    return value is None or round(value, 2) == value


class Classes(Annotation[TextRecord]):
    fields = {"cats": dict[str, float], "sentences": list[SentenceRecord]}
    figures = {"cats_macro_f": "Class macro F1"}

    def write(self, doc: Doc, record: TextRecord) -> None:
        if doc.cats:
            record["cats"] = dict(doc.cats)
        if doc.has_annotation("SENT_START"):
            record["sentences"] = [{**bounds_of(s), "cats": s._.cats or {}} for s in doc.sents]

    def read(self, record: TextRecord, doc: Doc) -> None:
        doc.cats = dict(record.get("cats", {}))

    def items(self, record: TextRecord) -> Mapping[str, Set[Hashable]]:
        return {"categories": chosen(record.get("cats", {}))}

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        """A class that the gold record leaves out is unknown there, unless another excludes it."""
        wanted, given = gold.get("cats", {}), found.get("cats", {})
        if wanted.keys() & given.keys():
            known = given.keys() if sum_to_one(given) and chosen(wanted) else wanted.keys()
            yield from macro_f("cats_macro_f", chosen(wanted), chosen(given) & known)

    def details(self, pairs: Sequence[tuple[TextRecord, TextRecord]]) -> dict[str, Any]:
        """Precision, recall and F1 for each class, and their means; with one class a text, accuracy too."""
        from sklearn.metrics import classification_report  # slow to import

        sets = [[chosen(record["cats"]) for record in pair] for pair in pairs if all(r.get("cats") for r in pair)]
        names = sorted({name for pair in sets for side in pair for name in side})
        if sets and all(len(side) == 1 for pair in sets for side in pair):
            sides, titles = [[min(side) for side in column] for column in zip(*sets, strict=True)], None
        elif len(names) > 1:
            sides = [[[name in side for name in names] for side in column] for column in zip(*sets, strict=True)]
            titles = names
        else:
            return {}
        table = classification_report(*sides, target_names=titles, output_dict=True, zero_division=0)
        return {"sentence_classes": table}

    def describe(self, doc: Doc) -> Iterable[str]:
        return (f"{label} {doc.cats[label]:.2f}" for label in doc.cats if label in chosen(doc.cats))

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        cats = [record["cats"] for record in records if record.get("cats")]
        if len({name for own in cats for name in own}) > MAX_CLASSES:
            raise DomainLMError(f"The labels have more than {MAX_CLASSES} classes: check the column that holds them.")
        if len({frozenset(chosen(own)) for own in cats}) > 1:  # or there is nothing to tell apart
            exclusive = all(len(chosen(own)) == 1 for own in cats)
            components["textcat"] = head_block(
                "domainlm_textcat",
                "domainlm.NgramClassifier.v1",
                {"width": 128, "depth": 1, "dropout": 0.2},
                exclusive=exclusive,
                pooling="mean" if exclusive else "max",
                negative_label=None,
            )
