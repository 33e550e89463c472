"""Time this library against its peers, on the same text, threads and model. They take turns, each in its own process.

pip install -r benchmarks/requirements.txt
python benchmarks/speed.py REPORTS.jsonl training/surgical/model-last training/surgical-lm --int8 DIR --small DIR
"""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import groupby, islice
from pathlib import Path

import torch
import typer
from memory import peak_megabytes, reset_peak
from scipy.stats import spearmanr

from spacy_domainlm.formats.documents import read_documents, read_rows
from spacy_domainlm.models.runtime import has_fast_bf16
from spacy_domainlm.text.sentences import split_sentences

ASSETS = Path(__file__).parents[1] / "assets"
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
_work = []


def _load(is_peer: bool, function: str, *arguments: object) -> None:
    import contestants

    if is_peer:  # importing this library lowers them
        os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="1024", LRU_CACHE_CAPACITY="1024")
    _work.append(getattr(contestants, function)(*arguments))
    reset_peak()


def _run() -> tuple[object, float, float]:
    start = time.perf_counter()
    result, seconds = _work[0]()
    return result, seconds or time.perf_counter() - start, peak_megabytes() / 2**10


def race(title: str, amounts: list[int], unit: str, entries: dict[str, tuple]) -> None:
    """`amounts` has each round's work. The first entry is the peer. A ratio is the median of the rounds' own."""
    with ExitStack() as stack:
        pools = {}
        for name, entry in entries.items():
            pools[name] = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            pools[name].submit(_load, len(pools) == 1, *entry).result()
        runs = [{name: pool.submit(_run).result() for name, pool in pools.items()} for _ in amounts]
    print(f"\n{title}")
    peer = next(iter(entries))
    for name in entries:
        ratios = [run[peer][1] / run[name][1] for run in runs]
        rate = statistics.median(amount / run[name][1] for amount, run in zip(amounts, runs, strict=True))
        line = f"  {name:<26}{rate:8.4g} {unit}/s  {statistics.median(ratios):.2f} times"
        line += f" ({min(ratios):.2f} to {max(ratios):.2f})  {runs[-1][name][2]:.1f} GB"
        ours, theirs = runs[0][name][0], runs[0][peer][0]
        if name != peer and isinstance(ours, list):
            line += f"  largest difference {max(abs(a - b) for a, b in zip(ours, theirs, strict=True)):.2g}"
            line += f", Spearman {spearmanr(ours, theirs).statistic:.4f}" if len(ours) > 2 else ""
        print(line, flush=True)


def main(
    reports: Path,
    pipeline: str,
    model: str,
    int8: str = "",
    small: str = "",
    dutch: str = "",
    documents: int = 12,
    rounds: int = 3,
    threads: int = 2,
    avx2: bool = False,
    only: str = "pipeline,pll,training,icf",
) -> None:
    """`model` is the language model inside `pipeline`, and `int8` the output of `domainlm optimize`.

    `small` is that of `distil` and then `optimize`. With `avx2`, torch, MKL and oneDNN use no later instruction set.
    ONNX Runtime has no such switch, so the int8 figures still need a processor that has none.
    """
    os.environ["OMP_NUM_THREADS"] = str(threads)
    os.environ.update(AVX2 if avx2 else {})
    source = (document.text for document in read_documents([reports]))
    turns = [own for _ in range(rounds) if (own := list(islice(source, documents)))]
    if "pipeline" in only:
        entries = {
            "spacy-transformers": ("stock_transformer", model, turns),
            "fp32": ("pipeline", pipeline, turns),
            **({"int8": ("pipeline", int8, turns)} if int8 else {}),
            **({"small, int8": ("pipeline", small, turns)} if small else {}),
        }
        race("The whole pipeline", [len(" ".join(texts).split()) for texts in turns], "words", entries)
    if "pll" in only:
        found = [sentence for text in turns[0] for sentence in split_sentences(text) if len(sentence.split()) > 4]
        sentences = sorted(found[:: max(1, len(found) // 50)][:50], key=len)  # so that the peer pads little
        entries = {
            "minicons": ("minicons", model, sentences),
            "fp32": ("pseudo_log_likelihood", pipeline, sentences),
            **({"int8": ("pseudo_log_likelihood", int8, sentences)} if int8 else {}),
        }
        race("Pseudo-log-likelihood", [len(sentences)] * rounds, "sentences", entries)
    if "training" in only:
        from contestants import STEPS

        prose = [document.text for document in read_documents([ASSETS / "surgical/prose"])]
        for precision in ("fp32", "bf16")[: 1 + has_fast_bf16(torch.device("cpu"))]:
            entries = {
                name: ("training_step", model, prose, precision, name == "Trainer") for name in ("Trainer", "ours")
            }
            race(f"A pre-training step in {precision}, of 8 blocks of up to 128", [STEPS] * rounds, "steps", entries)
    if "icf" in only and dutch:
        rows = (row for _, row in read_rows(ASSETS / "dutch/labelled", ["note", "sentence"]))
        notes = [" ".join(row["sentence"] for row in note) for _, note in groupby(rows, lambda row: row["note"])][::4]
        entries = {
            "a pass for each domain": ("pass_for_each_domain", dutch, notes),
            "fp32": ("pipeline", dutch, [notes] * rounds),
        }
        race("ICF domains and levels", [len(notes)] * rounds, "notes", entries)


if __name__ == "__main__":
    typer.run(main)
