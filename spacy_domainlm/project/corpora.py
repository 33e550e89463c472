"""Convert public and users' corpora for `spacy train`. Each converter counts what it could not align."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..files import replacing, write_json
from ..formats.brat import read_brat
from ..formats.conll import CONLL_FILES, read_conll
from ..formats.documents import find_files
from ..formats.framesets import read_framesets
from ..formats.propbank_columns import ROLE_FILES, document_name, read_roles
from ..formats.records import TextRecord
from ..formats.text import read_text
from ..pipeline.labels.docbins import write_training_docs
from ..pipeline.labels.passages import cut_at
from ..text.conventions import conventions_for
from ..text.sentences import sentence_bounds
from ..text.tokenizer import blank

UNKNOWN = "?"

log = logging.getLogger(__name__)


def convert_roles(
    inputs: Sequence[Path], output: Path, *, words: Path | None = None, documents: Path | None = None
) -> dict[str, int]:
    """CoNLL-2012 or skeleton files, with a folder of CoNLL-U for their `words`, and maybe a list of `documents`."""
    files, counts = find_files(inputs, ROLE_FILES), Counter[str]()
    if documents:
        listed = set(map(document_name, read_text(Path(documents)).split()))
        files = [file for file in files if document_name(file) in listed]
        counts["listed_documents_without_labels"] = len(listed - set(map(document_name, files)))
    conllu = {document_name(file): file for file in find_files([words], [".conllu"])} if words else {}
    sentences = [[record] for file in files for record in read_roles(file, conllu, counts)]
    return _write(sentences, Path(output), counts, "Skeleton files need --words.")


def convert_frames(inputs: Sequence[Path], output: Path) -> dict[str, int]:
    """PropBank frame files. Those of a later input take the place of an earlier one's."""
    if Path(output).suffix != ".json":
        raise DomainLMError(f"The output {output} must end in .json.")
    counts, malformed = Counter[str](), list[str]()
    rolesets = read_framesets(find_files(inputs, [".xml"]), counts, malformed)
    if malformed:
        log.warning("Not well-formed XML, and left out: %s.", ", ".join(malformed))
    if not rolesets:
        raise DomainLMError(f"There are no rolesets in {', '.join(map(str, inputs))}.")
    write_json(Path(output), rolesets)
    return {"rolesets": len(rolesets), "malformed_files": len(malformed), **counts}


def convert_entities(
    inputs: Sequence[Path], output: Path, *, labels: Mapping[str, str] | None = None, lang: str = "en"
) -> dict[str, int]:
    """Brat or CoNLL BIO. `labels` maps the types to keep onto ours, or onto "?" where they may or may not be ours.

    With it, a label that a corpus (a folder of brat, or a CoNLL file) never marks is unknown there, not absent.
    """
    counts = Counter[str]()

    def documents() -> Iterator[list[TextRecord]]:
        files = find_files(inputs, [".ann", *CONLL_FILES, ".tsv"])
        for _, group in groupby(files, lambda file: file.parent if file.suffix == ".ann" else file):
            corpus = [
                _relabel(record, labels, counts)
                for file in group
                for record in ([read_brat(file, counts)] if file.suffix == ".ann" else read_conll(file))
            ]
            marked = sorted({entity["label"] for record in corpus for entity in record["entities"]})
            for record in corpus:
                counts["entities"] += len(record["entities"])
                record.pop("gap", None)
                yield _sentences({**record, "marked": marked} if labels else record, lang)

    if labels and not any(label != UNKNOWN for label in labels.values()):
        raise DomainLMError("--map names no label to keep.")
    return _write(list(documents()), Path(output), counts, "Check the types that --map names.", lang)


def parse_map(mapping: str) -> dict[str, str] | None:
    pairs = [pair.partition("=") for pair in mapping.replace(",", " ").split()]
    if not all(theirs and ours for theirs, _, ours in pairs):
        raise DomainLMError("--map takes pairs such as Medication=DRUG, with commas between.")
    return {theirs: ours for theirs, _, ours in pairs} or None


def _relabel(record: TextRecord, labels: Mapping[str, str] | None, counts: Counter) -> TextRecord:
    """Flat spans: of two that overlap, the longer stays. An entity may have several types, with commas between."""
    spans: list[Any] = []
    for entity in record["entities"]:
        kinds = entity["label"].split(",")
        if label := next((labels[k] for k in kinds if k in labels), None) if labels else entity["label"]:
            spans.append({**entity, "label": UNKNOWN if entity.get("broken") else label})
    kept, taken = [], set[int]()
    for span in sorted(spans, key=lambda span: (span["label"] == UNKNOWN, span["start"] - span["end"])):
        if taken.isdisjoint(characters := range(span["start"], span["end"])):
            kept.append(span)
            taken.update(characters)
        else:
            counts["overlapping"] += span["label"] != UNKNOWN
    known, unknown = ([span for span in kept if (span["label"] == UNKNOWN) == side] for side in (False, True))
    return {**record, "entities": known, "unknown": unknown}


def _sentences(record: TextRecord, lang: str) -> list[TextRecord]:
    """Cut a document into sentences, but not inside an entity."""
    if "words" in record:
        return [record]
    spans = [*record["entities"], *record["unknown"]]
    bounds = sentence_bounds(record["text"], conventions_for(lang))
    ends = (end for _, end in bounds if not any(s["start"] < end < s["end"] for s in spans))
    return [sentence for _, sentence in cut_at(record, ends)]


def _write(
    documents: list[list[TextRecord]], output: Path, counts: Counter, hint: str, lang: str = "en"
) -> dict[str, Any]:
    if output.suffix != ".spacy":
        raise DomainLMError(f"The output {output} must end in .spacy.")
    if not (counts["predicates"] or counts["entities"]):
        raise DomainLMError(f"Nothing labelled was found. {hint}")
    with replacing(output) as new:
        return {"sentences": write_training_docs(blank(lang), documents, new), **counts}
