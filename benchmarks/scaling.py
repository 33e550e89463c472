"""Time and peak private memory of preparing, and of training on, a corpus and one ten times its size. Linux only.

python benchmarks/scaling.py TEXT
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.formats.jsonl import write_jsonl

TINY = "layers=1 width=64 vocab_size=3000".split()


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and megabytes that are not mapped from a file."""
    start, peak = time.monotonic(), 0
    process = subprocess.Popen(
        [sys.executable, "-m", "spacy_domainlm", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        if anonymous := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = max(peak, int(anonymous[1]))
        time.sleep(0.02)
    if process.returncode:
        raise typer.Exit(process.returncode)
    return time.monotonic() - start, peak / 1024


def main(text: Path, copies: int = 2) -> None:
    """The small corpus is `copies` of the text. Each line's words are shuffled, so that none is a duplicate."""
    documents, generator = [document.text for document in read_documents([text])], random.Random(0)

    def shuffled(document: str) -> str:
        return "\n".join(" ".join(generator.sample(w := line.split(), len(w))) for line in document.split("\n"))

    with tempfile.TemporaryDirectory() as name:
        for size in (copies, 10 * copies):
            source, corpus, model = (Path(name, f"{size}{part}") for part in (".jsonl", "-corpus", "-model"))
            write_jsonl(source, ({"text": shuffled(document)} for _ in range(size) for document in documents))
            words = size * sum(len(document.split()) for document in documents)
            settings = [part for setting in TINY for part in ("--set", setting)]
            for command in (
                ["corpus", source, corpus],
                ["pretrain", corpus, model, "--strategy", "scratch", "--max-steps", 50, *settings],
            ):
                print("{:,} words, {}: {:.1f} s, {:.0f} MB".format(words, command[0], *measure(*command)), flush=True)


if __name__ == "__main__":
    typer.run(main)
