"""The surgical labelling scheme in records: whether a text is procedural, and the rolesets that PropBank lacks."""

from collections.abc import Sequence
from typing import TypeVar

from spacy.language import Language
from spacy.tokens import Doc

from ...formats.labels import known_spelling
from ...formats.records import TextRecord
from ...pipeline.annotations.base import Annotation, Components
from ...pipeline.annotations.classes import is_typed
from ...pipeline.frames import DESCRIPTIONS
from ...text.conventions import word_set
from ...text.verbs import GENERIC_SENSE

YES, NO = "PROCEDURAL", "NON_PROCEDURAL"
PREPOSITIONS = word_set(
    "about above across after along around at before below between by down for from in into of off on onto out over"
    " through to under up upon using via with within without against behind beneath inside near toward"
    " towards underneath"
)
Argument = TypeVar("Argument")

DESCRIPTIONS[GENERIC_SENSE] = {
    "name": "surgical action",
    "roles": {"ARG0": "operator", "ARG1": "thing acted on", "ARG2": "instrument"},
}
DESCRIPTIONS["reflect.03"] = {
    "name": "bend or fold back",
    "roles": {"ARG0": "operator", "ARG1": "thing reflected", "ARG2": "location", "ARG3": "further spatial indication"},
}


def pick_target(arguments: Sequence[tuple[str, str, Argument]]) -> Argument | None:
    """From each argument's role and words. It is ARG1, unless that is the drug of "injected the site with a drug"."""
    words = [(role, text.lower().split(), own) for role, text, own in arguments]
    found = [(role, text[0], own) for role, text, own in words if not set(text) <= PREPOSITIONS]
    first, target = next(((word, own) for role, word, own in found if role == "ARG1"), (None, None))
    plain = (own for role, word, own in found if role == "ARG2" and word not in PREPOSITIONS)
    return next(plain, target) if first in ("with", "w/", "w") else target


class SurgicalRecord(TextRecord, total=False):
    procedural: bool


class Procedural(Annotation[SurgicalRecord]):
    """`procedural` is short for the two classes."""

    fields = {"procedural": bool}
    figures = {"cats_macro_f": "Procedural macro F1"}

    def write(self, doc: Doc, record: SurgicalRecord) -> None:
        if YES in doc.cats or ("steps" in doc.spans and not doc.text.strip()):
            record["procedural"] = doc.cats.get(YES, 0.0) >= 0.5
        if doc.cats.keys() == {YES, NO}:
            del record["cats"]

    def write_gold(self, doc: Doc, record: SurgicalRecord) -> None:
        """The classes say it all."""

    def read(self, record: SurgicalRecord, doc: Doc) -> None:
        if "procedural" in record and YES not in doc.cats:
            doc.cats |= _cats(record)

    def tidy(self, record: SurgicalRecord) -> None:
        """The sentences' classes hold, unless a person has changed `procedural` alone."""
        if "procedural" not in record:
            return
        for entity in record.get("entities", ()):
            entity["label"] = known_spelling(entity["label"])
        sentences = [s["cats"] for s in record.get("sentences", ()) if YES in s.get("cats", ())]
        untouched = not any(is_typed(value) for cats in sentences for value in cats.values())
        if not sentences or (untouched and any(cats[YES] >= 0.5 for cats in sentences) != record["procedural"]):
            own = record.get("cats", {})
            record["cats"] = {**own, **_cats(record)} if not (YES in own and is_typed(own[YES])) else own

    def configure(self, records: Sequence[SurgicalRecord], nlp: Language, components: Components) -> None:
        if "textcat" in components and any(NO in record.get("cats", ()) for record in records):
            components["textcat"] |= {"negative_label": NO, "pooling": "max"}

    def is_given_by(self, nlp: Language) -> bool:
        return any(YES in getattr(pipe, "labels", ()) for _, pipe in nlp.pipeline)


def _cats(record: SurgicalRecord) -> dict[str, float]:
    return {YES: float(record["procedural"]), NO: float(not record["procedural"])}
