"""Levels: scores on a scale, of sentences and of whole texts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc

from ...formats.records import LevelRecord, SentenceRecord, TextRecord, assertion_from, edges, trimmed
from ..assertions import remark
from ..level_spans import LEVELS
from ..sentencizer import count_sentences
from .base import Annotation, Components, Tally, head_block, labelled, span_at
from .classes import is_typed

Means = dict[str, float | None]


class Levels(Annotation[TextRecord]):
    """A subclass can keep its levels elsewhere, under other `fields`: those of the whole text, and the evidence."""

    fields: Mapping[str, Any] = {"levels": Means, "level_evidence": list[LevelRecord]}
    figures: Mapping[str, str | None] = {"levels_mae": "Level MAE"}
    stored = LEVELS

    def write(self, doc: Doc, record: TextRecord) -> None:
        if self.stored.key in doc.spans:
            evidence = [
                {**labelled(span), "probability": self.stored.probability_of(span), "level": self.stored.level_of(span)}
                for span in self.stored.evidence(doc)
            ]
            cast(dict, record).update(zip(self.fields, (self.stored.means(doc), evidence), strict=True))

    def read(self, record: TextRecord, doc: Doc) -> None:
        if self.is_in(record):
            self.stored.set(doc, [(span_at(doc, e), e["label"], None, e["level"]) for e in self.evidence(record)])

    def evidence(self, record: TextRecord) -> list[LevelRecord]:
        """Where a record names none, each level's evidence is the whole text."""
        means, evidence = self._parts(record)
        whole = trimmed(record["text"], 0, len(record["text"]))
        judged: Any = {"assertion": record["assertion"]} if "assertion" in record else {}
        return [{**whole, "label": n, "level": v, **judged} for n, v in means.items()] if evidence is None else evidence

    def judged(self, record: TextRecord) -> Sequence[LevelRecord]:
        return self.evidence(record) if self.is_in(record) else ()

    @property
    def judged_spans(self) -> str:  # type: ignore[override]
        return self.stored.key

    def tidy(self, record: TextRecord) -> None:
        """`annotate` gives a level three times over. Whichever a person has changed holds."""
        means, evidence = self._parts(record)
        sentences = [sentence for sentence in record.get("sentences", ()) if sentence.get("cats")]
        if evidence is None and means and sentences:
            evidence = [
                {"start": s["start"], "end": s["end"], "label": name, "level": level}
                for s in sentences
                for name, level in means.items()
                if s["cats"].get(name, 1) >= 0.5
            ]
        if evidence is None:
            return
        for name, level in means.items():
            usual = (None, assertion_from(()))
            own = [item for item in evidence if item["label"] == name and item.get("assertion") in usual]
            if is_typed(level) and all(_decimals(level) < _decimals(item["level"]) for item in own):
                for item in own:
                    item["level"] = level
        dropped: set[int] = set()
        for sentence, numbers in _touching(sentences, evidence):
            cats, names = sentence["cats"], {evidence[n]["label"] for n in numbers - dropped}
            if gated := cats.keys() & {*means, *names}:
                cats |= {name: float(name in names) for name in gated if not is_typed(cats[name])}
                cats |= {name: float(value >= 0.5) for name, value in cats.items()}
                dropped |= {n for n in numbers if not cats.get(evidence[n]["label"], 1)}
        cast(dict, record)[list(self.fields)[1]] = [item for n, item in enumerate(evidence) if n not in dropped]

    def numbers(self, record: TextRecord) -> Mapping[str, float]:
        levels: dict[str, list[float]] = {}
        for item in self.evidence(record):
            if item["level"] is not None:
                levels.setdefault(item["label"], []).append(item["level"])
        return {name: fmean(values) for name, values in levels.items()}

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        return self.errors("levels_mae", gold, found)

    def errors(self, figure: str, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        given = self.numbers(found)
        return (
            Tally(figure, abs(given[name] - level), 1) for name, level in self.numbers(gold).items() if name in given
        )

    def describe(self, doc: Doc) -> Iterable[str]:
        for span in self.stored.evidence(doc) if self.stored.key in doc.spans else ():
            yield f"{span.label_} level {self.stored.level_of(span):.1f}: {span.text}{remark(span)}"

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        if not (scales := self.scales(records)):
            return
        classes = {name for record in records for name in record.get("cats", ())} if "textcat" in components else set()
        if classes & scales.keys():
            components["textcat"] |= {"exclusive": False, "pooling": "max"}
        texts = [record["text"][item["start"] : item["end"]] for record in records for item in self.evidence(record)]
        components["scales"] = head_block(
            "domainlm_scales",
            "domainlm.NgramClassifier.v1",
            {"width": 128, "depth": 1, "dropout": 0.2},
            always=sorted(scales.keys() - classes),
            whole_text=median(count_sentences(nlp, text) for text in texts[:1000]) > 1,
            scales=[[name, *ends] for name, ends in scales.items()],
        )

    def scales(self, records: Sequence[TextRecord]) -> dict[str, list[float]]:
        """Each scale reaches from its lowest level in the records to its highest."""
        seen: dict[str, list[float]] = {}
        for item in (item for record in records for item in self.evidence(record)):
            if item["level"] is not None:
                seen.setdefault(item["label"], []).append(round(item["level"], 3))  # as a doc stores it
        return {name: [min(own), max(own) + (min(own) == max(own))] for name, own in sorted(seen.items())}

    def _parts(self, record: TextRecord) -> tuple[Means, list[LevelRecord] | None]:
        means, evidence = (cast(dict, record).get(name) for name in self.fields)
        return means or {}, evidence


def _decimals(level: float | None) -> int:
    """The fewer, the likelier that a person wrote it."""
    return 0 if level is None else len(f"{level:.3f}".rstrip("0").partition(".")[2])


def _touching(
    sentences: Sequence[SentenceRecord], evidence: Sequence[LevelRecord]
) -> list[tuple[SentenceRecord, set[int]]]:
    """Each sentence, with the numbers of the evidence that overlaps it."""
    found: list[tuple[SentenceRecord, set[int]]] = [(sentence, set()) for sentence in sorted(sentences, key=edges)]
    starts, ends = [own["start"] for own, _ in found], [own["end"] for own, _ in found]
    for number, item in enumerate(evidence):
        for _, numbers in found[bisect_right(ends, item["start"]) : bisect_left(starts, item["end"])]:
            numbers.add(number)
    return found
