"""The sentences behind each ICF level, stored in `doc.spans["icf"]`, and how they reach records and scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span

from ...formats.records import LevelRecord, TextRecord
from ...pipeline.annotations import Product, Tally, register
from ...pipeline.annotations.base import Components, has_factory, head_block, macro_f
from ...pipeline.annotations.levels import Levels, Means
from ...pipeline.extensions import offer
from ...pipeline.level_spans import LevelSpans

KEY = "icf"
ICF = LevelSpans(KEY, "The doc has no ICF levels: it has not been through a 'levels' component.")
set_evidence, get_evidence, get_levels = ICF.set, ICF.evidence, ICF.means
level_of, probability_of = ICF.level_of, ICF.probability_of

offer("icf_levels", Doc, Span, getter=get_levels)
offer("icf_evidence", Doc, Span, getter=get_evidence)
offer("icf_level", Span, getter=level_of)
offer("icf_probability", Span, getter=probability_of)

_STARTER = ("assets/dutch/labelled", "sentence")


class IcfLevels(Levels):
    fields = {"icf_levels": Means, "icf_evidence": list[LevelRecord]}
    figures = {
        "cats_macro_f": None,  # the classes are the domains
        "icf_macro_f": "Domain macro F1",
        "icf_level_mae": "Level MAE",
        "icf_domains_per_doc": "Domains per sentence",
        "icf_false_alarms": "False alarms",
    }
    stored = ICF
    product = Product(
        "nl",
        "medical_pipeline",
        "Pt loopt o.l.v. fysio met rollator over de gang. Infuus loopt goed. Is erg somber.",
        _STARTER,
        _STARTER,
    )

    def write(self, doc: Doc, record: TextRecord) -> None:
        super().write(doc, record)
        if KEY in doc.spans:
            record.pop("cats", None)

    def write_gold(self, doc: Doc, record: TextRecord) -> None:
        super().write(doc, record)

    def is_given_by(self, nlp: Language) -> bool:
        return has_factory(nlp, "domainlm_levels")

    def is_scored_in(self, record: TextRecord) -> bool:
        return self.is_in(as_icf(record))

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        wanted, given = self._domains(gold), self._domains(found, as_found=True)
        yield from macro_f("icf_macro_f", wanted, given)
        yield from self.errors("icf_level_mae", as_icf(gold), found)
        yield Tally("icf_domains_per_doc", len(given), 1)
        if not wanted:
            yield Tally("icf_false_alarms", bool(given), 1)

    def details(self, pairs: Sequence[tuple[TextRecord, TextRecord]]) -> dict[str, Any]:
        scores: dict[str, PRFScore] = defaultdict(PRFScore)
        for gold, found in pairs:
            wanted, given = self._domains(gold), self._domains(found, as_found=True)
            for domain in wanted | given:
                scores[domain].score_set({domain} & given, {domain} & wanted)
        return {"sentence_classes": {name: s.to_dict() for name, s in sorted(scores.items()) if s.tp + s.fn}}

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        if (scales := self.scales(records)) and "textcat" in components:
            components["textcat"] |= {"exclusive": False, "pooling": "max"}
            sizes = {"width": 128, "depth": 1, "dropout": 0.2}
            components["levels"] = head_block("domainlm_levels", "domainlm.Classifier.v1", sizes, scales=scales)

    def _domains(self, record: TextRecord, as_found: bool = False) -> set[str]:
        """A person may have given a sentence a domain and no level."""
        classes = set() if as_found else {name for name, p in record.get("cats", {}).items() if p >= 0.5}
        return classes | {item["label"] for item in self.evidence(as_icf(record))}


def as_icf(record: TextRecord) -> TextRecord:
    """The record, with the levels that a table gave it as ICF levels."""
    names = dict(zip(Levels.fields, IcfLevels.fields, strict=True))
    return cast(TextRecord, {names.get(name, name): value for name, value in record.items()})


register(IcfLevels())
