"""Corrections in the workflows, and the round of docs/review.md on a tiny encoder."""

import json
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import SENTENCE, blocks, domainlm, write_notes
from hypothesis import given
from hypothesis import strategies as st
from own import write_brat
from reviewer import approve_in_brat, submit_in_label_studio
from tiny import DATA, ROOT

from spacy_domainlm.batch.review import write_review
from spacy_domainlm.domains.icf.workflow import DutchBuild
from spacy_domainlm.domains.surgical.workflow import SurgicalBuild
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.score_lines import change_lines
from spacy_domainlm.files import read_json
from spacy_domainlm.formats.records import LabelledDocument
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.project.corrections import divide
from spacy_domainlm.project.variables import read_variables


def texts_in(documents):
    return [record["text"].strip() for document in documents for record in document.sentences]


def reviewed(note, text, **more):
    return LabelledDocument(note, [[{"text": text, "context": [], **more}]], patient=note)


@given(st.lists(st.integers(0, 30), unique=True), st.lists(st.integers(0, 30), unique=True))
def test_a_note_stays_on_its_side_in_every_round(first, later):
    one = [reviewed(str(note), f"First of {note}.") for note in first]
    two = [reviewed(str(note), f"Second of {note}.") for note in later]
    before, after = divide(one, 3, Counter()), divide(two + one, 3, Counter())
    assert len(after.learnt + after.held_out) == len(one + two)
    assert {d.patient for d in before.learnt + after.learnt}.isdisjoint(
        d.patient for d in before.held_out + after.held_out
    )


def test_a_quarter_is_held_out_unless_a_folder_says_otherwise_and_the_last_export_holds():
    documents = [reviewed(str(n), f"Day {n}.") for n in range(400)]
    assert 70 < len(divide(documents, 1, Counter()).held_out) < 130
    for n, document in enumerate(documents):
        document.side = "train" if n else "test"
    again = reviewed("1", "DAY 1.", entities=[])
    again.side = "train"
    found = divide([*documents, again], 1, Counter())
    assert texts_in(found.held_out) == ["Day 0."] and len(found.learnt) == 399 and found.learnt[-1] == again


def test_a_round_of_review(tmp_path, monkeypatch, encoder, capsys, quick_runs):
    monkeypatch.chdir(tmp_path)
    write_brat(tmp_path / "labels")
    Path("notes").mkdir()
    write_notes(Path("notes/a.jsonl"), [f"Sin fiebre. Día {n}: sigue con tos." for n in range(70)])
    own = ["--lang", "es", "--name", "procedures", "--labels", "labels", "--base", encoder, "--text", "notes"]
    assert domainlm("init", "project", *own) is None
    monkeypatch.chdir("project")
    config = Path("config.cfg").read_text(encoding="utf-8").replace("= 256", "= 16").replace("= 0.003", "= 0.04")
    Path("config.cfg").write_text(config.replace("warmup_steps = 50", "warmup_steps = 2").replace("= 700", "= 200"))
    monkeypatch.setattr("spacy_domainlm.project.kit.workflow._CHECKPOINTS", 1)

    def run_all(*flags):
        monkeypatch.setenv(
            "WEASEL_CONFIG_OVERRIDES", shlex.join([*flags, "--vars.max_steps=1", "--vars.train_steps=24"])
        )
        capsys.readouterr()
        for step in ("settings", "labels", "corpus", "pretrain", "train", "evaluate", "summary"):
            assert domainlm("step", "own", step) is None
        return capsys.readouterr().out

    def mark_the_cough(task):
        start = task["data"]["text"].index("tos")
        value = {"start": start, "end": start + 3, "labels": ["Síntoma"]}
        task["predictions"][0]["result"] = [{"type": "labels", "from_name": "entities", "value": value}]
        return task

    assert "orrections:\n" not in run_all() and not list(Path().glob("*/*/*before"))
    first = Path("training/pipeline/model-best/ner/model").read_bytes()
    for program, *arguments in map(shlex.split, "".join(blocks("docs/review.md", "bash")).splitlines()):
        if program == "weasel":
            output = run_all(*arguments[3:])
        elif program == "domainlm":
            assert domainlm(*arguments) is None
        if Path("round-1.json").exists() and not Path("corrections").exists():
            Path("corrections").mkdir()
            tasks = list(map(mark_the_cough, read_json(Path("round-1.json"))[:60]))
            Path("corrected.json").write_text(json.dumps(tasks))
            submit_in_label_studio(Path("corrected.json"), Path("corrections/export.json"))

    assert "Skipping 'pretrain'" in output and "Skipping 'train'" not in output
    assert Path("training/pipeline/model-before/ner/model").read_bytes() == first
    old, new, change, low, high = map(
        float,
        re.search(r"Held-out corrections.*\n.*\n  Entity F1 +(\S+) +(\S+) +(\S+) \((\S+) to (\S+)\)", output).groups(),
    )
    assert "Argument F1" not in output.partition("Held-out corrections")[2]  # they have no frames
    assert old == 0 and new > 0.8 and 0 < low <= change <= high
    learnt = Counter(texts_in(read_labelled([Path("corpus/labels/train.spacy")])))
    held_out = texts_in(read_labelled([Path("corpus/labels/corrections.spacy")]))
    assert sorted(learnt[task["data"]["text"]] for task in tasks) == [0] * len(held_out) + [3] * (60 - len(held_out))
    assert len(list(Path("corrections/round-2").glob("*.ann"))) == 10  # the others are labelled by now


def build(kind, **variables):
    return kind({**read_variables(ROOT), **{name: str(value) for name, value in variables.items()}}, lambda _: None)


def test_the_bundled_workflows_take_corrections(nlp, dutch, tmp_path, monkeypatch, quick_runs):
    monkeypatch.chdir(tmp_path)
    own = {
        "labels": DATA / "small.labels",
        "nl_labels": DATA / "small-icf.tsv",
        "nl_config": ROOT / "configs/dutch.cfg",
    }
    loaded = {"surgical": nlp, "dutch": dutch}
    for module in ("change", "pipeline"):
        monkeypatch.setattr(f"spacy_domainlm.evaluation.{module}.load_pipeline", lambda path: loaded[path.parent.name])
    cases = [
        (SurgicalBuild, "corrections", ["Staple the bowel.", SENTENCE], "ents_f"),
        (DutchBuild, "nl_corrections", ["Stemming goed.", "Pt mobiliseert niet."], "icf_level_mae"),
    ]
    for kind, variable, texts, figure in cases:
        for side, text in zip(("train", "dev"), texts, strict=True):
            pipeline = loaded[kind.pipeline_dir.parent.name]
            write_review(pipeline, [write_notes(Path("notes.jsonl"), [text])], Path(variable, side))
            approve_in_brat(Path(variable, side))
        steps = build(kind, **own, **{variable: variable}, corrections_weight=4)
        steps.labels()
        learnt = Counter(texts_in(read_labelled([kind.labels_dir / "train.spacy"])))
        assert [learnt[text] for text in texts] == [4, 0]
        steps.evaluate()
        change = read_json(kind.metrics_file)["corrections"]
        assert change["sentences"] == 1 and change["figures"][figure]["old"] is None
        assert "too few notes" in list(change_lines(change))[-1]


def test_what_an_interrupted_training_left_is_not_the_old_pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(DutchBuild, "_training_config", lambda _: None)
    monkeypatch.setattr("spacy_domainlm.project.training.initialized", lambda *_: None)

    def train(content, fails=False):
        def write(nlp, output, gpu_id):
            (output / "model-last").mkdir(exist_ok=True)
            (output / "model-last/weights").write_text(content)
            assert not fails

        monkeypatch.setattr("spacy_domainlm.project.training.run_training", write)
        build(DutchBuild, nl_corrections="any").run("train", force=True)

    train("first")
    assert not Path("training/dutch/model-before").exists()
    with pytest.raises(AssertionError):
        train("half", fails=True)
    train("second")
    assert Path("training/dutch/model-before/weights").read_text() == "first"


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"corrections": "gone"}, "no file or folder gone"),
        ({"corrections": "notes/a.labels", "text": "notes"}, "read as text too"),
        ({"corrections": "notes", "labels": "notes/a.labels"}, "read as labels too"),
        ({"corrections": "notes", "corrections_weight": 0}, "1 or more"),
    ],
)
def test_a_wrong_setting_stops_the_first_step(tmp_path, monkeypatch, variables, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(SurgicalBuild, "check", lambda self: None)
    Path("notes").mkdir()
    shutil.copy(DATA / "small.labels", "notes/a.labels")
    with pytest.raises(DomainLMError, match=cause):
        build(SurgicalBuild, **variables).settings()
