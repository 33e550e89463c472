"""The processor time of awkward inputs, at one size and at ten times that. It fails if a ratio is over twenty.

python benchmarks/growth.py [--pipeline PIPELINE] [--only WORD]

Frames and entities are ready-made, since a model would only add linear time. `--pipeline` adds rows for its own pipes.
"""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_domainlm.batch.annotate import annotate_files
from spacy_domainlm.batch.entities import write_entities
from spacy_domainlm.domains.surgical.table import write_steps
from spacy_domainlm.formats.markdown import markdown_to_text
from spacy_domainlm.pipeline import Assertion, Frame, set_frames
from spacy_domainlm.pipeline.assertions import set_assertions
from spacy_domainlm.pipeline.identifiers.finders import load_finder
from spacy_domainlm.pipeline.identifiers.search import Search
from spacy_domainlm.pipeline.linker.terms import Entry
from spacy_domainlm.pipeline.records import doc_to_record
from spacy_domainlm.text.case import in_ordinary_case
from spacy_domainlm.text.sections import stretches
from spacy_domainlm.text.sentences import sentence_bounds
from spacy_domainlm.text.tokenizer import blank

MOST = 20
DICTATION = "the duct was clipped with clips and then it was divided with scissors "
PROSE = "The duct was clipped with clips. Before that it was divided with scissors. "
MARKS = "\N{COMBINING ACUTE ACCENT}\N{COMBINING DOT BELOW}"
_LABELS = {"duct": "ANATOMY", "clips": "INSTRUMENT", "scissors": "INSTRUMENT"}

Row = tuple[str, str, int, Callable[[str], object]]  # its name, the text to repeat, the smaller size, and the work


@Language.component("ready_made", assigns=["doc.ents"])
def ready_made(doc: Doc) -> Doc:
    doc.ents = [Span(doc, t.i, t.i + 1, _LABELS[t.text]) for t in doc if t.text in _LABELS]
    set_assertions(doc, [(entity, Assertion()) for entity in doc.ents])
    verbs = (t.i for t in doc[2:-2] if t.text in ("clipped", "divided"))
    roles = ((i, (Span(doc, i - 2, i - 1, "ARG1"), Span(doc, i + 1, i + 3, "ARGM-MNR"))) for i in verbs)
    set_frames(doc, [Frame(doc[i : i + 1], "clip.90", arguments) for i, arguments in roles])
    return doc


def command(function: Callable, nlp: Language, ending: str, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.txt").write_text(text, encoding="utf-8")
        if "rejects" in function(nlp, [Path(folder, "in.txt")], Path(folder, f"out.{ending}")):
            raise RuntimeError("The text was rejected.")


def rows(pipeline: str | None) -> Iterator[Row]:
    rules = blank("en")
    for name in ("domainlm_sentencizer", "ready_made", "domainlm_steps"):
        rules.add_pipe(name)
    yield "steps in nlp(text), dictation", DICTATION, 6_000, lambda text: rules(text)._.steps
    yield "steps in nlp(text), prose", PROSE, 50_000, lambda text: rules(text)._.steps
    for ending in ("csv", "html"):
        yield f"steps to {ending}, dictation", DICTATION, 6_000, partial(command, write_steps, rules, ending)
    yield "entities to csv, dictation", DICTATION, 6_000, partial(command, write_entities, rules, "csv")
    yield "annotate, prose", PROSE, 50_000, partial(command, annotate_files, rules, "jsonl")
    linking = blank("en")
    linking.add_pipe("ready_made")
    linking.add_pipe("domainlm_linker").add_terms({word: Entry([word]) for word in _LABELS})
    yield "concepts in nlp(text), prose", PROSE, 10_000, lambda text: [e._.concepts for e in linking(text).ents]
    for opening in ("{{", "<!--", "![", "[^"):
        yield f"Markdown, unclosed {opening}", f"a {opening}", 10_000, markdown_to_text
    yield "splitter, combining marks", MARKS, 20_000, sentence_bounds
    yield "splitter, short lines", "a b\n", 10_000, sentence_bounds
    for name, unit in (
        ("headings", "PLAN:\nCut.\n"),
        ("open lists", "    If so:\n- Cut.\n"),
        ("one line", "NO X: 1. a. "),
    ):
        yield f"sections, {name}", unit, 10_000, lambda text: list(stretches(text))
    for lang in ("en", "de"):
        for name, unit in (("combining marks", MARKS), ("brackets", ")"), ("underscores", "_"), ("apostrophes", "'s")):
            yield f"tokenizer {lang}, {name}", unit, 5_000, partial(tokenize, blank(lang), count())
    search = Search(load_finder("patterns"))
    note = "Dr. Ann Blorp saw Blorp on 3 May 2020 at Quux Hospital, MRN 483921.\n"
    for unit in (note, "Aa ", "A. ", "1-", "1 ", "a.", "a", "Name: ", "van de ", "Dr. ", "www.", "St. Aa, "):
        yield f"identifiers, {unit[:20].strip()}", unit, 10_000, lambda text: search([f"Mr. Aa, MRN 1111. {text}"])
    yield "restoring case", "THE DUCT was CUT ", 50_000, lambda text: in_ordinary_case(text.split(), {})
    if pipeline:
        nlp = spacy.load(pipeline)
        for name, unit in (("prose", PROSE), ("dictation", DICTATION), ("masks", "the <mask> was ")):
            yield f"pipeline, {name}", unit, 3_000, lambda text: doc_to_record(nlp(text))
        yield "pipeline, scoring", PROSE, 3_000, lambda text: nlp.evaluate([Example(nlp.make_doc(text), rules(text))])


def tokenize(nlp: Language, calls: Iterator[int], text: str) -> None:
    nlp.make_doc(f"a{next(calls)}{text}")  # a new word each time, since spaCy remembers them


def seconds(work: Callable[[str], object], text: str) -> float:
    """The least of up to five tries."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.process_time()
        work(text)
        times.append(time.process_time() - start)
    return min(times)


def main(pipeline: str | None = None, only: str = "") -> None:
    chosen, worst = [row for row in rows(pipeline) if only in row[0]], 0.0
    gc.freeze()
    print("| Input | Characters | Seconds | At ten times the size | Ratio |\n| --- | --- | --- | --- | --- |")
    for name, unit, size, work in chosen:
        work(unit * 10)
        small, large = (seconds(work, unit * (times * size // len(unit))) for times in (1, 10))
        worst = max(worst, large / small)
        print(f"| {name} | {size:,} | {small:.3f} | {large:.3f} | {large / small:.1f} |", flush=True)
    raise typer.Exit(worst > MOST)


if __name__ == "__main__":
    typer.run(main)
