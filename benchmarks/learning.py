"""What review and unlabelled text buy, with a corpus's own labels in the place of a reviewer. See docs/results.md.

python benchmarks/learning.py curves en wlp FacebookAI/roberta-base scratch
python benchmarks/learning.py tenth en wlp FacebookAI/roberta-base scratch    # and again with the adapted model
python benchmarks/learning.py report scratch
"""

import random
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy
import srsly
import typer
from bench import Bench
from matplotlib.figure import Figure

from spacy_domainlm.batch.review import select
from spacy_domainlm.evaluation.measures import Measure
from spacy_domainlm.evaluation.plots import colour
from spacy_domainlm.evaluation.significance import compare_measures
from spacy_domainlm.project.self_training import STEPS_FACTOR, guess_labels, repeats_of_labels

START, ROUNDS, POOL = 100, (100, 200), 4000  # sentences
CURVE_STEPS, TENTH_STEPS = 200, 300
RESULTS = "learning.jsonl"
app = typer.Typer()


def words(records):
    return sum(len(record["text"].split()) for record in records)


def record_score(bench, scratch, **facts):
    measure = bench.score()
    print(facts, f"{measure.value:.4f}", flush=True)
    srsly.write_jsonl(scratch / RESULTS, [{**facts, "counts": measure.counts[:, :2].tolist()}], append=True)


@app.command()
def curves(lang: str, corpus: Path, encoder: str, scratch: Path, seeds: str = "0,1,2") -> None:
    """Each round adds the sentences that `review` picks, or as many words of random ones, and trains anew."""
    bench = Bench(lang, corpus, encoder, scratch)
    sentences = [passage for passages in bench.documents for passage in passages]

    def measure(records, seed, way, round):
        bench.train(bench.examples(records), CURVE_STEPS, seed)
        record_score(bench, scratch, corpus=corpus.name, way=way, round=round, seed=seed, words=words(records))

    for seed in map(int, seeds.split(",")):
        drawn = random.Random(seed).sample(sentences, min(START + POOL, len(sentences)))
        labelled, pool, sizes = drawn[:START], drawn[START:], []
        measure(labelled, seed, "start", 0)
        for number, count in enumerate(ROUNDS, 1):
            picked = set(select(bench.nlp, [record["text"] for record in pool], count))
            labelled = labelled + [pool[n] for n in sorted(picked)]
            pool = [record for n, record in enumerate(pool) if n not in picked]
            sizes.append(words(labelled))
            measure(labelled, seed, "review", number)
        totals = list(accumulate(words([record]) for record in drawn))
        for number, size in enumerate(sizes, 1):
            measure(drawn[: numpy.searchsorted(totals, size) + 1], seed, "random", number)


@app.command()
def tenth(lang: str, corpus: Path, encoder: str, scratch: Path, seeds: str = "0,1,2") -> None:
    """Each seed keeps the labels of another tenth of the documents. An encoder that is a folder counts as adapted."""
    bench, adapted = Bench(lang, corpus, encoder, scratch), Path(encoder).is_dir()
    for seed in map(int, seeds.split(",")):
        labelled = bench.examples([passage for passages in bench.documents[seed::10] for passage in passages])
        text = [passage["text"] for n, own in enumerate(bench.documents) if n % 10 != seed for passage in own]
        bench.train(labelled, TENTH_STEPS, seed)
        record_score(bench, scratch, corpus=corpus.name, way="adapted" if adapted else "base", seed=seed)
        guessed = bench.examples(list(guess_labels(bench.nlp, text)))
        repeated = labelled * repeats_of_labels(len(labelled), len(guessed))
        bench.train(repeated + guessed, STEPS_FACTOR * TENTH_STEPS, seed)
        record_score(bench, scratch, corpus=corpus.name, way="both" if adapted else "self-trained", seed=seed)


def compare(runs):
    """Each way against the first, by a paired bootstrap over the test documents, whose counts are summed over seeds."""
    by_seed = {way: [Measure(way, numpy.array(r["counts"]), "documents") for r in own] for way, own in runs.items()}
    pooled = [replace(own[0], counts=sum(measure.counts for measure in own)) for own in by_seed.values()]
    for (way, own), cell in zip(by_seed.items(), compare_measures(pooled), strict=True):
        line = f"  {way:<13}{100 * cell['value']:.1f}  seeds " + " ".join(f"{100 * m.value:.1f}" for m in own)
        if "difference" in cell:
            low, high = (100 * end for end in cell["difference_interval"])
            line += f"  {100 * cell['difference']:+.1f} ({low:+.1f} to {high:+.1f}), p = {cell['p']:.4f}"
        print(line)


@app.command()
def report(scratch: Path) -> None:
    """Print the comparisons, and draw the curves in learning.png."""
    runs = defaultdict(lambda: defaultdict(list))
    for row in srsly.read_jsonl(scratch / RESULTS):
        runs[row["corpus"]][row["way"], row.get("round")].append(row)
    figure = Figure((4.2 * len(runs), 3.2), layout="constrained")
    for (corpus, own), axes in zip(runs.items(), figure.subplots(1, len(runs), squeeze=False)[0], strict=True):
        if ways := [way for way in ("base", "adapted", "self-trained", "both") if (way, None) in own]:
            print(f"{corpus}, a tenth of the labels")
            compare({way: own[way, None] for way in ways})
        rounds = [number for number in range(1, len(ROUNDS) + 1) if ("random", number) in own]
        for number in rounds:
            print(f"{corpus}, round {number}: {numpy.mean([r['words'] for r in own['review', number]]):.0f} words")
            compare({way: own[way, number] for way in ("random", "review")})
        for shade, (way, title) in enumerate(
            {"random": "At random", "review": "Picked by review"}.items() if rounds else ()
        ):
            points = [own["start", 0], *(own[way, number] for number in rounds)]
            sizes = [numpy.mean([row["words"] for row in rows]) for rows in points]
            scores = numpy.array(
                [[100 * Measure("", numpy.array(r["counts"]), "").value for r in rows] for rows in points]
            )
            axes.plot(sizes, scores.mean(1), "o-", color=colour(shade), label=title)
            axes.fill_between(sizes, scores.min(1), scores.max(1), color=colour(shade), alpha=0.15, linewidth=0)
            axes.set(title=corpus, xlabel="Labelled words", ylabel="Entity F1")
            axes.legend(loc="lower right")
    figure.savefig(scratch / "learning.png", dpi=110)


if __name__ == "__main__":
    app()
