"""Count a pipeline's errors on labelled sentences by kind, largest first.

python benchmarks/errors.py PIPELINE SENTENCES.jsonl
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import spacy
import typer

from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pipeline.records import doc_to_record


def span_errors(gold: list[dict], found: list[dict]) -> Iterator[str]:
    def overlapping(span: dict, others: list[dict]) -> list[dict]:
        return [other for other in others if other["start"] < span["end"] and span["start"] < other["end"]]

    for span in gold:
        near = overlapping(span, found)
        same = [other for other in near if (other["start"], other["end"]) == (span["start"], span["end"])]
        if not same:
            yield f"{'wrong edges' if near else 'missed'}: {span['label']}"
        elif same[0]["label"] != span["label"]:
            yield f"wrong label: {span['label']} as {same[0]['label']}"
    yield from (f"invented: {span['label']}" for span in found if not overlapping(span, gold))


def main(pipeline: str, sentences: Path) -> None:
    records = [record for document in read_labelled([sentences]) for record in document.sentences]
    errors = {"Entities": Counter(), "Arguments": Counter()}
    for gold, doc in zip(records, spacy.load(pipeline).pipe(record["text"] for record in records), strict=True):
        found = doc_to_record(doc)
        errors["Entities"].update(span_errors(gold["entities"], found["entities"]))
        frames = {frame["start"]: frame["arguments"] for frame in found["frames"]}
        for frame in gold["frames"]:
            given = frames.get(frame["start"])
            errors["Arguments"].update(span_errors(frame["arguments"], given) if given else ["missed: the verb"])
    for title, counts in errors.items():
        kinds = Counter(name.partition(":")[0] for name in counts.elements())
        print(f"{title}: {dict(kinds.most_common())}\n  {dict(counts.most_common(12))}")


if __name__ == "__main__":
    typer.run(main)
