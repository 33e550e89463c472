"""Bring labels as people write them into one form: one spelling for a name, tight spans, and classes of 0 or 1."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from ...errors import DomainLMError
from ...formats.columns import named
from ...formats.records import LabelledDocument, TextRecord, edges, spans_in, trimmed
from ...text.verbs import are_senses, is_sense
from ..annotations import registered
from ..annotations.classes import chosen, is_typed, sum_to_one
from ..records import label_fields
from .passages import cut_at

Cats = dict[str, float]
_LOOKS_LIKE_PROPBANK = re.compile(r"(?i)([CR]-)?ARG(\d+|M-.*)")
_PROPBANK = re.compile(
    r"([CR]-)?ARG([0-5]|M-(ADJ|ADV|CAU|COM|CXN|DIR|DIS|DSP|EXT|GOL|LOC|LVB|MNR|MOD|NEG|PNC|PRD|PRP|PRR|REC|TMP))"
)


def has_labels(record: TextRecord) -> bool:
    fields = label_fields(record)
    fields["sentences"] = [sentence for sentence in fields.get("sentences", ()) if sentence.get("cats")]
    return "classes" in record or any(value or not isinstance(value, list | dict) for value in fields.values())


def tidy(
    documents: Sequence[LabelledDocument], allowed: Collection[str] | None, names: Collection[str], counts: Counter
) -> list[str]:
    """In place. A record whose sentences have classes becomes a record for each. Returns the mistakes."""
    records = [record for document in documents for record in document.sentences if record["text"].strip()]
    counts["empty_texts"] += sum(len(document.sentences) for document in documents) - len(records)
    senses = are_senses([frame["roleset"] for record in records for frame in record.get("frames", ())])
    mistakes = []
    for record in records:
        try:
            _trim_spans(record)
            _check_names(record, allowed, senses)
            for annotation in registered():
                annotation.tidy(record)
        except DomainLMError as error:
            mistakes.append(f"{record['id']}: {error}")
    if mistakes:
        return mistakes
    _respell(records, [*names, *(name for name in allowed or () if not name.islower())])
    exclusive = _exclusive_sets(cats for record in records for cats in _cats_in(record))
    for document in documents:
        document.paragraphs = [
            [part for record in paragraph if record["text"].strip() for part in _by_sentence(record, exclusive)]
            for paragraph in document.paragraphs
        ]
    _fill_in_classes([record for document in documents for record in document.sentences])
    return []


def _trim_spans(record: TextRecord) -> None:
    text = record["text"]
    if "sentences" in record:  # white space alone is one too
        record["sentences"] = [s for s in record["sentences"] if text[s["start"] : s["end"]].strip()]
    for span in spans_in(record):
        if not (0 <= span["start"] < span["end"] <= len(text) and text[span["start"] : span["end"]].strip()):
            raise DomainLMError(f"the span {span['start']}-{span['end']} is empty, or outside the text")
        if span.get("label") == "":
            raise DomainLMError(f"the span {span['start']}-{span['end']} has no label")
        span.update(trimmed(text, *edges(span)))


def _check_names(record: TextRecord, allowed: Collection[str] | None, senses: bool) -> None:
    """PropBank's checks are for corpora of senses, and there for roles that look like its own."""
    text = record["text"]
    for entity in record.get("entities", ()) if allowed else ():
        if entity["label"].casefold() not in map(str.casefold, allowed or ()):
            raise DomainLMError(f"unknown label {named(entity['label'], text)}; use one of {', '.join(allowed or ())}")
    for frame in record.get("frames", ()) if senses else ():
        for argument in (a for a in frame["arguments"] if _LOOKS_LIKE_PROPBANK.fullmatch(a["label"])):
            argument["label"] = argument["label"].upper()
            if not is_sense(frame["roleset"]):
                raise DomainLMError(f"the roleset {named(frame['roleset'], text)} has no sense, as in divide.02")
            if not (_PROPBANK.fullmatch(argument["label"]) or "words" in record):  # a converted corpus has its own
                shown = named(argument["label"], text)
                raise DomainLMError(f"unknown label {shown}: PropBank has ARG0 to ARG5, and ARGM-TMP")


def _respell(records: Sequence[TextRecord], known: Sequence[str]) -> None:
    """Names that differ only in case, a final full stop or Unicode's form are one.

    It is spelt as it is known, or else as it is most often written.
    """

    def spellings(names: Iterable[str]) -> dict[str, str]:
        counts = Counter(names)
        best = {_plain(name): name for name in reversed([*known, *(name for name, _ in counts.most_common())])}
        return {name: name if name in known else best[_plain(name)] for name in counts}

    frames: list[Any] = [frame for record in records for frame in record.get("frames", ())]
    entities: list[Any] = [entity for record in records for entity in record.get("entities", ())]
    roles = [argument for frame in frames for argument in frame["arguments"]]
    for spans, key in ((entities, "label"), (roles, "label"), (frames, "roleset")):
        best = spellings(span[key] for span in spans)
        for span in spans:
            span[key] = best[span[key]]
    tables: list[Any] = [table for record in records for table in (*_cats_in(record), record.get("levels", {}))]
    best = spellings(name for names in (*tables, *(record.get("classes", ()) for record in records)) for name in names)
    for table in tables:
        table.update([(best[name], table.pop(name)) for name in list(table)])
    for record in (record for record in records if "classes" in record):
        record["classes"] = [best[name] for name in record["classes"]]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _cats_in(record: TextRecord) -> Iterator[Cats]:
    return filter(None, (record.get("cats"), *(sentence.get("cats") for sentence in record.get("sentences", ()))))


def _is_changed(cats: Cats) -> bool:
    return any(map(is_typed, cats.values()))


def _exclusive_sets(tables: Iterable[Cats]) -> set[frozenset[str]]:
    """The sets of classes whose probabilities, where nobody changed them, sum to 1. A pair needs no such proof."""
    sums: dict[frozenset[str], list[bool]] = {}
    for cats in tables:
        sums.setdefault(frozenset(cats), []).extend([] if _is_changed(cats) else [sum_to_one(cats)])
    return {names for names, ones in sums.items() if all(ones) and (ones or len(names) == 2)}


def _decided(cats: Cats, exclusive: set[frozenset[str]]) -> Cats:
    """A pipeline's probabilities become 0 or 1. Among exclusive classes, what a person typed beats them."""
    if frozenset(cats) in exclusive and not all(map(is_typed, cats.values())):
        holding = {max(cats, key=lambda name: (is_typed(cats[name]) * (cats[name] - 0.5), cats[name]))}
    else:
        holding = chosen(cats)
    return {name: float(name in holding) for name in cats}


def _by_sentence(record: TextRecord, exclusive: set[frozenset[str]]) -> list[TextRecord]:
    """The sentences' classes hold if a person changed one of them, or if the whole text has none."""
    sentences = [sentence for sentence in record.pop("sentences", ()) if sentence.get("cats")]
    if not sentences or (record.get("cats") and not any(_is_changed(sentence["cats"]) for sentence in sentences)):
        if record.get("cats"):
            record["cats"] = _decided(record["cats"], exclusive)
        return [record]
    parts = dict(cut_at(record, {edge for sentence in sentences for edge in edges(sentence)}))
    for sentence in sentences:
        parts[sentence["start"]]["cats"] = _decided(sentence["cats"], exclusive)
    return list(parts.values())


def _fill_in_classes(records: Sequence[TextRecord]) -> None:
    """A list of classes denies all others. So does leaving a class out of `cats`, if no record denies any."""
    listed = dict.fromkeys((name for record in records for name in record.get("classes", ())), 0.0)
    given = [record["cats"] for record in records if "cats" in record]
    denies = any(not value for cats in given for value in cats.values())
    left_out = {} if denies else {name: 0.0 for cats in given for name in cats}
    for record in records:
        if "classes" in record:
            record["cats"] = {**listed, **record.get("cats", {}), **dict.fromkeys(record.pop("classes"), 1.0)}
        elif "cats" in record:
            record["cats"] = {**left_out, **record["cats"]}
