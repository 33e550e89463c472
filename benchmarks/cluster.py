"""Run `domainlm annotate` on Spark executors of their own, kill one, and compare the output with a local run's.

python benchmarks/cluster.py PIPELINE FOLDER
"""

import os
import sys
import time
from pathlib import Path

import psutil
import typer
from soak import check, finish, note, start

from spacy_domainlm.batch.journal import journal_path
from spacy_domainlm.formats.jsonl import write_jsonl


def main(pipeline: str, folder: Path, notes: int = 12_000) -> None:
    folder.mkdir(parents=True)
    os.environ["OMP_NUM_THREADS"] = "1"  # as on the executors, so that rounding is the same
    source, local, cluster = (folder / f"{name}.jsonl" for name in ("notes", "local", "cluster"))
    write_jsonl(source, map(note, range(notes)))
    finish(start(pipeline, source, local))
    process, journal = (
        start(pipeline, source, cluster, "--spark-master", "local-cluster[2,1,1024]"),
        journal_path(cluster),
    )
    while not (journal.exists() and journal.stat().st_size > 100_000):  # the first round is in
        if process.poll() is not None:
            sys.exit("The run ended before an executor could be killed: see its log.")
        time.sleep(0.1)
    time.sleep(1)
    own = psutil.Process(process.pid).children(recursive=True)
    executors = [child for child in own if any("ExecutorBackend" in part for part in child.cmdline())]
    executors[0].kill()
    finish(process)
    print(f"One of {len(executors)} executors was killed: {check(cluster, notes)}.")
    print("Spark reported the loss:", "Lost executor" in cluster.with_suffix(".log").read_text())
    print("The same bytes as the local run:", cluster.read_bytes() == local.read_bytes())


if __name__ == "__main__":
    typer.run(main)
