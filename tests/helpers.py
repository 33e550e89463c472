"""Shortcuts that several test modules use."""

import contextlib
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from tiny import ROOT

from spacy_domainlm.cli import main
from spacy_domainlm.pipeline.records import doc_to_record
from spacy_domainlm.project.variables import read_project

SENTENCE = "The duct was clipped with a Hem-o-lok."
TERMS = ROOT / "assets/terms/surgical.tsv"


def load_config(encoder, labels, name="surgical.cfg", steps=1, **overrides):
    paths = {"paths.encoder": str(encoder), "paths.train": str(labels), "paths.dev": str(labels)}
    paths |= {} if name == "dutch.cfg" else {"paths.terms": str(TERMS)}
    heads = ("textcat", "levels") if name == "dutch.cfg" else ("textcat", "srl", "ner")
    small = {f"components.{head}.model.width": 48 for head in heads} | {"components.assertion.model.width": 16}
    settings = {**paths, **small, "training.max_steps": steps, **overrides}
    return spacy.util.load_config(ROOT / "configs" / name, overrides=settings)


def train_config(config, output=None):
    nlp = init_nlp(config)
    train(nlp, output, stdout=io.StringIO(), stderr=io.StringIO())
    return nlp


def labels_of(doc):
    """A doc's annotations without their probabilities, for comparing docs."""
    record = doc_to_record(doc)
    for frame in record.get("frames", ()):
        del frame["score"]
    for sentence in record.get("sentences", ()):
        sentence["cats"] = max(sentence["cats"], key=sentence["cats"].get, default=None)
    return record


def texts_of(span):
    """What was found in a doc or a span, by text rather than by offset."""
    return (
        [(entity.text, entity.label_) for entity in span.ents],
        [(f.predicate.text, f.roleset, [(a.text, a.label_) for a in f.arguments]) for f in span._.frames],
        [(s.action.text, str(s.target), str(s.instrument), s.status) for s in span._.steps],
    )


def domainlm(*arguments):
    """Run the command in this process. Returns its error message, or None if it succeeds."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["domainlm", *map(str, arguments)])
        main()
    return stop.value.code or None


def steps_of(project, workflow):
    """Each one's name, and its arguments to `domainlm`."""
    declared = read_project(project)
    scripts = {command["name"]: " ".join(command["script"]) for command in declared["commands"]}
    names = declared["workflows"].get(workflow, [workflow])
    return [(name, scripts[name].removeprefix("python -m spacy_domainlm")) for name in names]


def run_here(project, workflow):
    """A workflow's output. Its steps run in this process, since importing torch is most of a step's time."""
    with contextlib.chdir(project), contextlib.redirect_stdout(output := io.StringIO()):
        for step, arguments in steps_of(Path(), workflow):
            print(f"= {step} =")
            assert domainlm(*arguments.split()) is None
    return output.getvalue()


def python(*arguments, check=True, timeout=400, **settings):
    """Run a new interpreter. The result's `stdout` has its error output too."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
        **settings,
    )
    assert not check or result.returncode == 0, result.stdout
    return result


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def write_notes(path, texts):
    path.write_text("".join(json.dumps({"id": f"{n:03}", "text": text}) + "\n" for n, text in enumerate(texts)))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class _Near(float):
    def __eq__(self, other):
        return abs(self - other) < 2e-3


def rounded(value):
    """JSON whose numbers are equal to those that differ only by rounding."""
    return json.loads(json.dumps(value), parse_float=_Near)
