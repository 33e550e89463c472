"""ICF labels: a sentence, the domains that it mentions, and their levels. See docs/dutch.md."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

import spacy

from ...errors import DomainLMError
from ...formats.documents import find_files
from ...formats.records import LabelError, LabelledDocument, TextRecord
from ...pipeline.labels import read_labelled
from ...pipeline.scales import Scales
from ...project.convert import split, write_sides
from ...project.corrections import Corrections
from ...text.tokenizer import blank
from .evidence import IcfLevels, as_icf


def convert_icf(
    inputs: Sequence[Path], output_dir: Path, config: Path, *, dev: float = 0.08, corrections: Corrections | None = None
) -> dict[str, Any]:
    """As `convert_labels`. The training `config` gives the language, the domains and their scales."""
    scales, counts = scales_in(config), Counter[str]()
    nlp = blank(spacy.util.load_config(config)["nlp"]["lang"])
    sides = split(nlp, read_icf_labels(inputs, scales, counts), dev)
    return write_sides(nlp, sides, Path(output_dir), counts, corrections)


def scales_in(config: Path) -> Scales:
    find_files([config], [".cfg"])
    scales = [c["scales"] for c in spacy.util.load_config(config)["components"].values() if "scales" in c]
    if not scales:
        raise DomainLMError(f"{config} has no component with scales, as [components.levels.scales] in dutch.cfg.")
    return scales[0]


def read_icf_labels(
    inputs: Iterable[Path], scales: Scales, not_learnt: Counter | None = None
) -> list[LabelledDocument]:
    """A document for each note, or for each row that names none; or else a `LabelError` with all mistakes."""
    documents, mistakes = read_labelled(inputs, names=scales, not_learnt=not_learnt), []
    for paragraph in (paragraph for document in documents for paragraph in document.paragraphs):
        paragraph[:] = map(as_icf, paragraph)
        mistakes += [f"{record['id']}: {mistake}" for record in paragraph if (mistake := _complete(record, scales))]
        _join_under_heading(paragraph)
    if mistakes:
        raise LabelError(mistakes)
    return documents


def _join_under_heading(rows: Sequence[TextRecord]) -> None:
    """From a row that is a heading, a note's rows are the lines of one text, and so are learnt with its sections."""
    for row in list(dropwhile(lambda row: not row["text"].rstrip().endswith(":"), rows))[1:]:
        row.setdefault("gap", "\n")


def _complete(record: TextRecord, scales: Scales) -> str | None:
    """Deny the domains that the record does not name. Returns its mistake, if it has one."""
    if "cats" not in record and not IcfLevels().is_in(record):
        return None
    evidence = IcfLevels().evidence(record)
    named = {item["label"] for item in evidence} | {name for name, value in record.get("cats", {}).items() if value}
    if named - scales.keys():  # not shown: in a shifted row it would be patient text
        return f"a domain is repeated, or is not one of {', '.join(scales)}"
    for item in evidence:
        low, high = scales[item["label"]]
        if item["level"] is not None and not low <= item["level"] <= high:
            return f"the level of {item['label']} must be a number from {low:g} to {high:g}, or ?"
    record["cats"] = {domain: float(domain in named) for domain in scales}
    return None
