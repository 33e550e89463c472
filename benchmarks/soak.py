"""Kill `domainlm annotate` at random moments, and check that its output has every note once, in order.

python benchmarks/soak.py PIPELINE FOLDER --notes 100000 --kills 10
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import typer

from spacy_domainlm.formats.jsonl import read_objects, write_jsonl

BAD_EVERY = 1000
_SENTENCES = ["The duct {} was clipped.", "No complications, {}.", "Staple the bowel at {}.", "Stable {}."]


def note(number: int) -> dict:
    """Each has a word of its own, which a growing vocabulary would keep."""
    text = _SENTENCES[number % len(_SENTENCES)].format(f"w{number}")
    return {"id": number, "text": [text] if number % BAD_EVERY == BAD_EVERY - 1 else text}


def start(pipeline: str, source: Path, output: Path, *flags: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "spacy_domainlm", "annotate", pipeline, source, output, *flags]
    with output.with_suffix(".log").open("a") as log:
        return subprocess.Popen(command, stdout=log, stderr=log)


def finish(process: subprocess.Popen) -> float:
    """Its peak memory, in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != 3:
        sys.exit("The run did not end with the status for rejects: see its log.")
    return usage.ru_maxrss / 2**10


def check(output: Path, notes: int) -> str:
    written = [(record["id"], record["text"]) for _, record in read_objects(output)]
    rejected = [record["id"] for _, record in read_objects(Path(f"{output}.rejects.jsonl"))]
    good = [tuple(record.values()) for record in map(note, range(notes)) if isinstance(record["text"], str)]
    if written != good or rejected != list(range(BAD_EVERY - 1, notes, BAD_EVERY)):
        sys.exit(f"{output} has lost, repeated or reordered notes.")
    return f"{len(written):,} written and {len(rejected)} rejected, each once and in order"


def main(pipeline: str, folder: Path, notes: int = 100_000, kills: int = 10, seed: int = 0) -> None:
    folder.mkdir(parents=True)
    seconds = {}
    for count in (notes // 10, notes):
        write_jsonl(folder / f"{count}.jsonl", map(note, range(count)))
        began = time.monotonic()
        peak = finish(start(pipeline, folder / f"{count}.jsonl", output := folder / f"unbroken-{count}.jsonl"))
        seconds[count] = time.monotonic() - began
        print(f"Unbroken: {check(output, count)}; {seconds[count]:.0f} s, {peak:.0f} MB", flush=True)

    working = (seconds[notes] - seconds[notes // 10]) / 0.9
    start_up, killed, generator = seconds[notes] - working, folder / "killed.jsonl", random.Random(seed)
    for _ in range(kills):
        process = start(pipeline, folder / f"{notes}.jsonl", killed)
        time.sleep(generator.uniform(start_up / 2, start_up + 1.5 * working / kills))
        process.kill()
        if process.wait() >= 0 or killed.exists():
            sys.exit("The run ended before its last kill: give it more notes.")
    finish(start(pipeline, folder / f"{notes}.jsonl", killed))
    resumed = [line for line in killed.with_suffix(".log").read_text().splitlines() if "Resuming after" in line]
    print(f"After {kills} kills: {check(killed, notes)}. The same bytes: {killed.read_bytes() == output.read_bytes()}")
    print("It resumed after:", json.dumps([int(line.partition("Resuming after")[2].split()[0]) for line in resumed]))


if __name__ == "__main__":
    typer.run(main)
