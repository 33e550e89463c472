"""Score steps on passages for order, pronouns, negation and conditions. A passage counts only if all of it is right.

python benchmarks/steps.py PIPELINE assets/evaluation/steps/test
"""

import re
from pathlib import Path

import spacy
import typer
from spacy.tokens import Doc

from spacy_domainlm.formats.jsonl import read_objects


def found_in(doc: Doc, passage: dict) -> object:
    """What the doc says in the terms of the passage's label. Verbs that the label does not list do not count."""
    steps = doc._.steps
    if "order" in passage:
        return [step.action.text for step in steps if step.action.text in passage["order"]]
    if "status" in passage:
        return {s.action.text: s.status for s in steps if s.action.text in passage["status"] or not passage["status"]}
    words = [token.i for token in doc if token.text == passage["action"]]
    meant = words[passage["occurrence"] - 1 :][:1] if "occurrence" in passage else words
    step = next((step for step in steps if step.action.start in meant), None)
    if step is None or step.referent is None:
        return None if step else "no step"
    is_right = passage["referent"] and re.search(rf"\b{re.escape(passage['referent'])}\b", step.referent.text)
    return passage["referent"] if is_right else step.referent.text


def label_of(passage: dict) -> object:
    return next(passage[key] for key in ("order", "status", "referent") if key in passage)


def main(pipeline: str, folder: Path, errors: bool = False) -> None:
    nlp = spacy.load(pipeline)
    for path in sorted(folder.glob("*.jsonl")):
        passages = [passage for _, passage in read_objects(path)]
        results = zip(passages, nlp.pipe(passage["text"] for passage in passages), strict=True)
        wrong = [(passage, found) for passage, doc in results if (found := found_in(doc, passage)) != label_of(passage)]
        print(f"{path.stem}: {1 - len(wrong) / len(passages):.3f} of {len(passages)}")
        if "referent" in passages[0]:
            right = sum(bool(passage["referent"]) for passage in passages) - sum(bool(p["referent"]) for p, _ in wrong)
            answers = right + sum(found not in (None, "no step") for _, found in wrong)
            print(f"  {answers} get a referent, and {right} of those are right: precision {right / answers:.3f}")
        for passage, found in wrong if errors else ():
            print(f"  {passage['text']}\n    {found}, not {label_of(passage)}")


if __name__ == "__main__":
    typer.run(main)
