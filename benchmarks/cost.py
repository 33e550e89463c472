"""A pipeline's time to load, its latency, how its cost grows, and how far a note's result depends on its batch.

python benchmarks/cost.py PIPELINE REPORTS.jsonl
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import spacy
import typer
from memory import peak_megabytes, reset_peak

from spacy_domainlm.evaluation.agreement import agreement, observe
from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.text.sentences import split_sentences


def timed(function: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def start_up(call: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    script = f"import spacy; spacy.{call}('The duct was clipped.'); import memory; print(memory.peak_megabytes())"
    start, environment = time.perf_counter(), {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    megabytes = float(subprocess.check_output([sys.executable, "-c", script], env=environment))
    return time.perf_counter() - start, megabytes


def scores(doc) -> list[float]:
    return [value for sentence in doc.sents for value in sentence._.cats.values()]


def main(pipeline: str, reports: Path, words: int = 600) -> None:
    rounds = [[start_up(call) for call in ("blank('en')", f"load({pipeline!r})")] for _ in range(5)]
    seconds, ratio = (statistics.median(own) for own in zip(*((b[0], b[0] / a[0]) for a, b in rounds), strict=True))
    print(f"A new program, to its first sentence: {seconds:.1f} s, {ratio:.2f} times that with spacy.blank,")
    print(f"  and {max(ours[1] for _, ours in rounds):.0f} MB at its peak")
    nlp = spacy.load(pipeline, config={"components.transformer.model.share_repeats": False})
    nlp("Stable.")
    texts = [document.text for document in read_documents([reports])]
    sentences = [sentence for text in texts for sentence in split_sentences(text) if len(sentence.split()) > 4]
    print(f"One sentence: median {1000 * statistics.median(timed(nlp, s) for s in sentences[:40]):.0f} ms")

    nlp.select_pipes(disable=[name for name in nlp.pipe_names if name == "masked_lm"])
    reset_peak()
    for count in (128, 1280):
        done = sum(1 for _ in nlp.pipe(islice(sentences, count)))
        print(f"Peak memory over {done} docs of a sentence: {peak_megabytes():.0f} MB")

    short = " ".join(" ".join(sentences).split()[:words]) + ".\n\n"
    once = statistics.median(timed(nlp, short) for _ in range(3))
    print(f"A document ten times as long: {timed(nlp, short * 10) / once:.1f} times the time")

    sample = sentences[:100]
    pairs = [
        pair
        for s, doc in zip(sample, nlp.pipe(sample), strict=True)
        for pair in zip(scores(nlp(s)), scores(doc), strict=True)
    ]
    together = observe(nlp, sample)
    nlp.batch_size = 1
    print(f"Alone against in a batch: probabilities differ by up to {max(abs(a - b) for a, b in pairs):.1g};")
    print(" ", agreement(together, observe(nlp, sample)))


if __name__ == "__main__":
    typer.run(main)
