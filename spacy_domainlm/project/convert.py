"""Convert labels to the DocBins that `spacy train` reads."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import DocBin

from ..errors import DomainLMError
from ..files import check_replaceable, replacing, write_json
from ..formats.documents import find_files
from ..formats.icf import read_icf_labels
from ..formats.labelled import read_labelled
from ..formats.labels import ENTITY_LABELS, LabelledDocument
from ..pipeline.records import record_to_doc
from ..pipeline.tokenizer import blank

SUMMARY = "labels.json"


def convert_labels(
    inputs: Sequence[Path],
    output_dir: Path,
    *,
    dev: float = 0.08,
    entity_labels: Collection[str] = ENTITY_LABELS,
) -> dict[str, Any]:
    """Write `train.spacy` and `dev.spacy`, a doc for each sentence. Documents stay whole, unless there is one."""
    return _write_split(read_labelled(inputs, entity_labels), Path(output_dir), dev, "en")


def convert_icf(inputs: Sequence[Path], output_dir: Path, config: Path, *, dev: float = 0.08) -> dict[str, Any]:
    """The same for tables of sentences, domains and levels. The training `config` gives the domains and scales."""
    find_files([config], [".cfg"])
    settings = spacy.util.load_config(config)
    scales = [c["scales"] for c in settings["components"].values() if "scales" in c]
    if not scales:
        raise DomainLMError(f"{config} has no component with scales, as [components.levels.scales] in dutch.cfg.")
    return _write_split(read_icf_labels(inputs, scales[0]), Path(output_dir), dev, settings["nlp"]["lang"])


def _write_split(documents: list[LabelledDocument], output_dir: Path, dev: float, lang: str) -> dict[str, Any]:
    if not 0 <= dev <= 1:
        raise DomainLMError(f"The development share is {dev}; it must be from 0 to 1.")
    check_replaceable(output_dir, SUMMARY)
    if 0 < dev < 1 and len(documents) == 1:
        documents = [LabelledDocument(record["id"], [[record]]) for record in documents[0].sentences]
        if len(documents) == 1:
            raise DomainLMError("There is one labelled sentence, and both training and development need some.")
    documents.sort(key=_place_in_draw)
    cut = min(max(round(dev * len(documents)), 1), len(documents) - 1) if 0 < dev < 1 else round(dev * len(documents))
    nlp = blank(lang)
    summary: dict[str, Any] = {}
    with replacing(output_dir) as folder:
        folder.mkdir()
        for name, side in (("train", documents[cut:]), ("dev", documents[:cut])):
            records = [record for document in side for record in document.sentences]
            DocBin(docs=(record_to_doc(nlp, record) for record in records)).to_disk(folder / f"{name}.spacy")
            summary[name] = {"documents": len(side), "sentences": len(records)}
        write_json(folder / SUMMARY, summary)
    return summary


def _place_in_draw(document: LabelledDocument) -> bytes:
    """By its text alone, so that mending a label or adding a file moves few documents to the other side."""
    return hashlib.sha256(document.text.encode()).digest()
