"""Build a corpus folder: `train.jsonl` and `heldout.jsonl`, with a sentence a line in each `text`."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import DomainLMError
from ..files import check_replaceable, only_writer, read_json, replacing, write_json, writing
from ..formats.columns import Reject, strictly
from ..formats.documents import Document, find_files, read_documents, read_records
from ..formats.jsonl import write_jsonl
from ..permissions import made_from
from .cleaning import Section, sections
from .deduplication import Store, digest
from .exclusions import Exclusions

SUMMARY = "corpus.json"
FORMAT_VERSION = 1
_HOW_TO_SKIP = " To go on without it, give --skip-rejects, or in the workflow --vars.rejects skip."
_FEW_DOCUMENTS = 10
_BOOK_WORDS = 5000
_MOST_REPEATS = 10  # of the mix; more would only be learnt by heart


def build_corpus(
    inputs: Sequence[Path],
    corpus_dir: Path,
    *,
    text_col: str = "text",
    encoding: str | None = None,
    lang: str = "en",
    heldout: float = 0.05,
    exclude: Sequence[Path] = (),
    mix: Sequence[Path] = (),
    mix_share: float = 0.3,
    pseudonymise: str | None = None,
    keep_names: Path | None = None,
    seed: int = 0,
    separator: str | None = None,
    skip_rejects: bool = False,
    value_cols: Sequence[str] = (),
    people: Path | None = None,
    places: Path | None = None,
) -> dict[str, Any]:
    """Clean, deduplicate and split the text. Returns the counts, which `corpus.json` keeps too.

    `mix` is public prose, which joins the training side, repeated until it is about `mix_share` of it.
    `pseudonymise` names what finds people and places: "auto", a spaCy pipeline, a Hugging Face model, or "patterns".
    With it, `value_cols`, `people`, `places` and `keep_names` are as in `pseudonymise_files`.
    A record that cannot be read is an error or, with `skip_rejects`, a line of `rejects.jsonl`.
    """
    corpus_dir = Path(corpus_dir)
    if not 0 <= heldout < 1:
        raise DomainLMError(f"The held-out share is {heldout}; it must be from 0 to below 1.")
    if not 0 < mix_share < 1:
        raise DomainLMError(f"The mix's share is {mix_share}; it must be between 0 and 1.")
    if any(corpus_dir.resolve().is_relative_to(Path(path).resolve()) for path in (*inputs, *mix)):
        raise DomainLMError(f"{corpus_dir} lies inside the input, where it would be read as text: put it elsewhere.")
    check_replaceable(corpus_dir, SUMMARY)
    counts = Counter(documents=0, duplicate_paragraphs=0, near_duplicates=0)
    excluded = Exclusions(exclude, lang)
    if not pseudonymise and (keep_names or people or places or value_cols):
        raise DomainLMError("--keep-names, --people, --places and --value-col have no effect without --pseudonymise.")
    find_files([*inputs, *mix])
    replacer = None
    if pseudonymise:
        from .without_identifiers import Replacer  # only this needs torch

        replacer = Replacer(pseudonymise, lang, value_cols, people=people, places=places, keep=keep_names)
    with made_from(inputs), only_writer(corpus_dir), writing(corpus_dir), replacing(corpus_dir) as folder:
        folder.mkdir()
        with closing(Store(folder / "store.db", seed)) as store:
            records = read_records(inputs, text_col, encoding, separator, value_cols)
            if skip_rejects:
                readable = _set_aside(records, folder / "rejects.jsonl", counts, with_ids=not replacer)
            else:
                readable = strictly(records, _HOW_TO_SKIP)
            texts = replacer(readable, excluded) if replacer else (document.text for document in readable)
            for unit in _units(tqdm(texts, "Preparing", unit=" documents", delay=2, mininterval=2), lang, counts):
                unit = excluded.remove_from(unit)
                kept = _new_paragraphs(unit, store)
                counts["duplicate_paragraphs"] += len(unit) - len(kept)
                if kept:
                    original = " ".join(chain.from_iterable(unit))
                    counts["near_duplicates"] += store.add(kept, original, counts["documents"])
            store.hold_out(heldout)
            prose = (s for document in read_documents(mix) for s in sections(document.text, lang))
            mixed = [kept for section in prose if (kept := _new_paragraphs(excluded.remove_from(section), store))]
            repeats = _repeats(mixed, store.side(heldout=False), mix_share)
            extra = (("mix", unit) for _ in range(repeats) for unit in mixed)
            sides = {
                "train": _write(chain(store.side(heldout=False), extra), folder / "train.jsonl", store),
                "heldout": _write(store.side(heldout=True), folder / "heldout.jsonl", store),
            }
        (folder / "store.db").unlink()
        if sides["train"]["words"] == repeats * sum(map(_words, mixed)):
            raise DomainLMError(f"The corpus is empty: there is no text in {', '.join(map(str, inputs))}.")
        summary = {"format_version": FORMAT_VERSION, **counts, "excluded_sentences": excluded.count, **sides}
        if mixed:
            summary["mix"] = {"words": sum(map(_words, mixed)), "repeats": repeats}
        if replacer:
            summary["pseudonymised"] = dict(replacer.counts)
        write_json(folder / SUMMARY, summary)
    return summary


def _set_aside(records: Iterable[Document | Reject], path: Path, counts: Counter, with_ids: bool) -> Iterator[Document]:
    counts["rejects"] = 0
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            if isinstance(record, Reject):
                counts["rejects"] += 1
                print(json.dumps(record.shown(with_ids)), file=file)
            else:
                yield record


def read_summary(corpus_dir: Path) -> dict[str, Any]:
    """A corpus's counts, with a digest of its training text as it is now."""
    if not all((corpus_dir / name).is_file() for name in (SUMMARY, "train.jsonl", "heldout.jsonl")):
        raise DomainLMError(f"{corpus_dir} is not a corpus folder: make one with `domainlm corpus`.")
    with (corpus_dir / "train.jsonl").open("rb") as file:
        return {**read_json(corpus_dir / SUMMARY), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _new_paragraphs(unit: Section, store: Store) -> Section:
    return [paragraph for paragraph in unit if store.is_new(digest(" ".join(paragraph)))]


def _words(unit: Section) -> int:
    return sum(sentence.count(" ") + 1 for paragraph in unit for sentence in paragraph)


def _repeats(mixed: list[Section], own: Iterable[tuple[object, Section]], share: float) -> int:
    if not mixed:
        return 0
    wanted = sum(_words(unit) for _, unit in own) * share / (1 - share)
    return min(max(1, round(wanted / sum(map(_words, mixed)))), _MOST_REPEATS)


def _units(texts: Iterable[str], lang: str, counts: Counter) -> Iterator[Section]:
    """What is split: whole documents, but the sections of a book, or of any document if there are only a few."""
    documents = filter(None, (sections(text, lang) for text in texts))
    first = list(islice(documents, _FEW_DOCUMENTS))
    for document in chain(first, documents):
        counts["documents"] += 1
        whole = [paragraph for section in document for paragraph in section]
        yield from document if len(first) < _FEW_DOCUMENTS or _words(whole) > _BOOK_WORDS else [whole]


def _write(units: Iterable[tuple[object, Section]], path: Path, store: Store) -> dict[str, int]:
    counts = Counter(texts=0, sentences=0, words=0)

    def records() -> Iterator[dict[str, Any]]:
        for number, unit in units:
            text = "\n\n".join("\n".join(paragraph) for paragraph in unit)
            counts.update(texts=1, sentences=sum(map(len, unit)), words=len(text.split()))
            yield {"id": number, "document": store.document_of(number), "text": text}

    write_jsonl(path, records())
    return dict(counts)
