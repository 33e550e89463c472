"""Build a corpus folder: `train.jsonl` and `heldout.jsonl`, with a sentence a line in each `text`."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import DomainLMError
from ..files import check_replaceable, read_json, replacing, write_json
from ..formats.documents import TABLES, find_files, read_documents, read_rows
from ..formats.jsonl import write_jsonl
from ..formats.text import read_text
from .cleaning import Section, sections
from .store import Store, digest

SUMMARY = "corpus.json"
FORMAT_VERSION = 1
_FEW_DOCUMENTS = 10
_BOOK_WORDS = 5000


def build_corpus(
    inputs: Sequence[Path],
    corpus_dir: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    lang: str = "en",
    heldout: float = 0.05,
    exclude: Sequence[Path] = (),
    pseudonymise: str | None = None,
    keep_names: Path | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Clean, deduplicate and split the text. Returns the counts, which `corpus.json` keeps too.

    `pseudonymise` names what finds people and places: a spaCy pipeline, a Hugging Face model, or "patterns".
    """
    corpus_dir = Path(corpus_dir)
    if not 0 <= heldout < 1:
        raise DomainLMError(f"The held-out share is {heldout}; it must be from 0 to below 1.")
    if any(corpus_dir.resolve().is_relative_to(Path(path).resolve()) for path in inputs):
        raise DomainLMError(f"{corpus_dir} lies inside the input, where it would be read as text: put it elsewhere.")
    check_replaceable(corpus_dir, SUMMARY)
    counts = Counter(documents=0, duplicate_paragraphs=0, near_duplicates=0, excluded_sentences=0)
    excluded = {digest(sentence) for path in exclude for sentence in _evaluation_sentences(path, lang)}
    if keep_names and not pseudonymise:
        raise DomainLMError("--keep-names has no effect without --pseudonymise.")
    find_files(inputs)
    pseudonymiser = _pseudonymiser(pseudonymise, keep_names) if pseudonymise else None
    with replacing(corpus_dir) as folder:
        folder.mkdir()
        with closing(Store(folder / "store.db", seed)) as store:
            texts = (document.text for document in read_documents(inputs, text_col, encoding))
            for unit in _units(tqdm(texts, "Preparing", unit=" documents", delay=2, mininterval=2), lang, counts):
                if excluded:
                    unit = _without(unit, excluded, counts)
                if pseudonymiser:
                    replaced = iter(pseudonymiser([sentence for paragraph in unit for sentence in paragraph]))
                    unit = [list(islice(replaced, len(paragraph))) for paragraph in unit]
                whole = [" ".join(paragraph) for paragraph in unit]
                kept = [paragraph for paragraph, text in zip(unit, whole, strict=True) if store.is_new(digest(text))]
                counts["duplicate_paragraphs"] += len(unit) - len(kept)
                if kept:
                    counts["near_duplicates"] += store.add(kept, " ".join(whole))
            store.hold_out(heldout)
            sides = {name: _write(store, name, folder) for name in ("train", "heldout")}
        (folder / "store.db").unlink()
        if not sides["train"]["words"]:
            raise DomainLMError(f"The corpus is empty: there is no text in {', '.join(map(str, inputs))}.")
        summary = {"format_version": FORMAT_VERSION, **counts, **sides}
        if pseudonymiser:
            summary["pseudonymised"] = dict(pseudonymiser.counts)
        write_json(folder / SUMMARY, summary)
    return summary


def _pseudonymiser(finder: str, keep_names: Path | None) -> Any:
    from .pseudonyms import Pseudonymiser  # only this needs torch

    return Pseudonymiser(finder, read_text(Path(keep_names)).split() if keep_names else ())


def read_summary(corpus_dir: Path) -> dict[str, Any]:
    """A corpus's counts, with a digest of its training text as it is now."""
    if not all((corpus_dir / name).is_file() for name in (SUMMARY, "train.jsonl", "heldout.jsonl")):
        raise DomainLMError(f"{corpus_dir} is not a corpus folder: make one with `domainlm corpus`.")
    with (corpus_dir / "train.jsonl").open("rb") as file:
        return {**read_json(corpus_dir / SUMMARY), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _evaluation_sentences(path: Path, lang: str) -> Iterator[str]:
    """The sentences of a file, cleaned as the corpus's are. A probe counts with its answer filled in."""
    for file in find_files([path]):
        if file.suffix.lower() in TABLES:
            rows = (row for _, row in read_rows(file, ["text"], ["answer"]))
            texts = (str(row["text"] or "").replace("<mask>", str(row.get("answer", ""))) for row in rows)
        else:
            texts = (document.text for document in read_documents([file]))
        yield from (sentence for text in texts for section in sections(text, lang) for p in section for sentence in p)


def _without(unit: Section, excluded: set[int], counts: Counter) -> Section:
    kept = [[sentence for sentence in paragraph if digest(sentence) not in excluded] for paragraph in unit]
    counts["excluded_sentences"] += sum(map(len, unit)) - sum(map(len, kept))
    return [paragraph for paragraph in kept if paragraph]


def _units(texts: Iterable[str], lang: str, counts: Counter) -> Iterator[Section]:
    """What is split: whole documents, but the sections of a book, or of any document if there are only a few."""
    documents = filter(None, (sections(text, lang) for text in texts))
    first = list(islice(documents, _FEW_DOCUMENTS))
    for document in chain(first, documents):
        counts["documents"] += 1
        whole = [paragraph for section in document for paragraph in section]
        words = sum(sentence.count(" ") + 1 for paragraph in whole for sentence in paragraph)
        yield from document if len(first) < _FEW_DOCUMENTS or words > _BOOK_WORDS else [whole]


def _write(store: Store, name: str, folder: Path) -> dict[str, int]:
    counts = Counter(texts=0, sentences=0, words=0)

    def records() -> Iterator[dict[str, Any]]:
        for number, unit in store.side(heldout=name == "heldout"):
            text = "\n\n".join("\n".join(paragraph) for paragraph in unit)
            counts.update(texts=1, sentences=sum(map(len, unit)), words=len(text.split()))
            yield {"id": number, "text": text}

    write_jsonl(folder / f"{name}.jsonl", records())
    return dict(counts)
