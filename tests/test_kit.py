"""Projects for the user's own language and labels. Their steps run in this process; test_tutorial.py has weasel."""

import json
import os
import shlex
from itertools import product

import pyarrow.parquet
import pytest
import spacy
import weasel.util.commands
from helpers import domainlm, python, read_jsonl, write_notes
from own import write_brat
from spacy.language import Language
from tiny import ROOT
from transformers import AutoModel, AutoTokenizer
from weasel.util import load_project_config

from spacy_domainlm.formats.records import LabelledSpan
from spacy_domainlm.pipeline import Annotation, register
from spacy_domainlm.pipeline.annotations import base
from spacy_domainlm.pipeline.head import listener_config
from spacy_domainlm.pipeline.ner import EntityTagger
from spacy_domainlm.project.kit.workflow import steps_for
from spacy_domainlm.project.variables import read_variables


@pytest.fixture
def build(tmp_path, monkeypatch, encoder):
    """Writes a project for some labels, and runs it up to its scores."""

    def run(name, content, base=encoder, steps=80):
        (tmp_path / name).write_text(content, encoding="utf-8")
        own = ["--lang", "de", "--name", "x", "--labels", tmp_path / name, "--base", base]
        assert domainlm("init", tmp_path / "project", *own) is None
        monkeypatch.chdir(tmp_path / "project")
        config = (tmp_path / "project/config.cfg").read_text(encoding="utf-8")
        small = config.replace("= 256", "= 32").replace("= 128", "= 32").replace("= 0.003", "= 0.02")
        (tmp_path / "project/config.cfg").write_text(small.replace("warmup_steps = 50", "warmup_steps = 5"), "utf-8")
        monkeypatch.setenv("WEASEL_CONFIG_OVERRIDES", f"--vars.train_steps {steps} --vars.dev 0.3")
        for step in ("settings", "labels", "corpus", "pretrain", "train", "evaluate"):
            assert domainlm("step", "own", step) is None
        scores = json.loads((tmp_path / "project/metrics/scores.json").read_text(encoding="utf-8"))
        return spacy.load("training/pipeline/model-best"), scores

    return run


def test_classes_and_a_score_of_whole_texts_on_an_encoder_with_no_head(build, encoder, tmp_path):
    for part in (AutoModel, AutoTokenizer):
        part.from_pretrained(encoder).save_pretrained(tmp_path / "O'Neil $x\\new")
    kinds = [("Starke Schmerzen", "Akut 100%", 8), ("Keine Beschwerden", "$ruhig", 1.3333333)]
    rows = [f"Tag {n} ist um. {text} heute.;{label};{pain}" for n, (text, label, pain) in product(range(20), kinds)]
    nlp, results = build("a.csv", "\n".join(["text;label;Schmerz (NRS) score", *rows]), tmp_path / "O'Neil $x\\new")
    assert nlp.pipe_names == ["sentencizer", "transformer", "textcat", "scales", "doc_cleaner"]
    doc = nlp("Tag 30 ist um. Starke Schmerzen heute.")
    assert doc.cats["Akut 100%"] > 0.9 and sum(doc.cats.values()) == pytest.approx(1)
    assert doc._.levels == pytest.approx({"Schmerz (NRS)": 8}, abs=1)
    assert results["scores"]["cats_macro_f"] == 1 and results["intervals"]["levels_mae"][1] < 1

    notes, model = write_notes(tmp_path / "in.jsonl", [doc.text, ""]), "training/pipeline/model-best"
    assert domainlm("annotate", model, notes, "a.parquet") is None
    table = pyarrow.parquet.read_table("a.parquet")
    assert table.column_names == ["id", "text", "cats", "sentences", "levels", "level_evidence"]
    assert dict(table["levels"][0].as_py()) == pytest.approx(doc._.levels, abs=0.01)
    assert domainlm("optimize", model, "int8", "--sample", notes) is None
    report = json.loads((tmp_path / "project/int8/optimization.json").read_text())
    assert report["agreement"]["categories_f1"] == 1 and report["agreement"]["level_mean_difference"] < 0.5
    assert spacy.load("int8").meta["name"] == "x_int8"
    assert "cannot be pre-trained" in run_with("--vars.text", notes, step="settings")


def run_with(*overrides, step):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEASEL_CONFIG_OVERRIDES", shlex.join(map(str, overrides)))
        return domainlm("step", "own", step)


def test_a_mix_of_entities_classes_and_levels_of_those_classes(build):
    def record(n, text, levels):
        entities = [{"start": 0, "end": 3, "label": "Wer"}]
        return json.dumps({"text": f"Pat {text} {n}x", "entities": entities, "labels": list(levels), "levels": levels})

    kinds = [("geht gut", {"Gehen": 4}), ("geht kaum und weint", {"Gehen": 1, "Stimmung": 0}), ("schläft", {})]
    nlp, results = build("a.jsonl", "\n".join(record(n, *kind) for n, kind in product(range(9), kinds)))
    assert nlp.pipe_names[2:] == ["textcat", "ner", "scales", "doc_cleaner", "masked_lm"]
    doc = nlp("Pat geht gut 3x. Pat schläft 3x.")
    assert [(span.label_, span.text) for span in doc._.level_evidence] == [("Gehen", "Pat geht gut 3x.")]
    assert doc._.level_evidence[0]._.level > 3 and results["scores"].keys() == {"cats_macro_f", "ents_f", "levels_mae"}
    assert doc._.pseudo_perplexity > 1


class CueTagger(EntityTagger):
    """A head that this library does not know. It keeps its spans in `doc.spans["cues"]`."""

    def read_labels(self, references):
        return (span.label_ for doc in references for span in doc.spans["cues"])

    def _gold(self, example):
        return [(s.start_char, s.end_char, self.label_index(s.label_)) for s in example.reference.spans["cues"]]

    def set_annotations(self, docs, scores):
        for doc, spans in zip(docs, scores, strict=True):
            doc.spans["cues"] = spans


@Language.factory("test_cues", default_config={"model": listener_config("domainlm.Tagger.v1")})
def make_cues(nlp, name, model):
    return CueTagger(nlp.vocab, model, name, None)


class Cues(Annotation):
    fields = {"cues": list[LabelledSpan]}
    figures = {"cues_f": "Cue F1"}

    def write(self, doc, record):
        if "cues" in doc.spans:
            record["cues"] = list(map(base.labelled, doc.spans["cues"]))

    def read(self, record, doc):
        doc.spans["cues"] = [base.span_at(doc, cue) for cue in record.get("cues", ())]

    def items(self, record):
        return {"cues": {tuple(cue.values()) for cue in record.get("cues", ())}}

    def configure(self, records, nlp, components):
        components["cues"] = base.head_block("test_cues", "domainlm.Tagger.v1", {"width": 32})


def test_a_new_head_is_one_pipe_and_one_registration(build, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "_registered", dict(base._registered))
    register(Cues())
    cue = {"start": 0, "end": 4, "label": "Verneinung"}
    records = [{"text": f"Kein Fieber an Tag {n}. Wunde trocken.", "cues": [cue]} for n in range(40)]
    nlp, results = build("a.jsonl", "\n".join(map(json.dumps, records)), steps=20)
    assert nlp.pipe_names[2] == "cues"
    assert (results["scores"], results["titles"]) == ({"cues_f": 1}, {"cues_f": "Cue F1"}) and results["intervals"]
    notes = write_notes(tmp_path / "in.jsonl", [records[0]["text"]])
    for output in ("a.jsonl", "a.parquet"):
        assert domainlm("annotate", "training/pipeline/model-best", notes, output) is None
    assert read_jsonl(tmp_path / "project/a.jsonl")[0]["cues"] == [cue]
    assert pyarrow.parquet.read_table("a.parquet")["cues"].to_pylist() == [[cue]]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("own")
    labels = write_brat(home / "O'Neil's $x \\n labels")
    assert domainlm("init", home / "project", "--lang", "es", "--name", "es_pruebas", "--labels", labels) is None
    return home / "project"


def test_the_project_is_short_and_holds_nothing_of_the_bundled_pipelines(project):
    texts = {path.name: path.read_text(encoding="utf-8") for path in project.iterdir()}
    assert texts.keys() == {"project.yml", "config.cfg", "card.yml", "pretrain.cfg", ".gitignore"}
    assert not [
        word for word in ("surg", "dutch", "icf", "procedural", "nl_") if word in "".join(texts.values()).lower()
    ]
    assert texts["project.yml"].count("\n") < 56 and texts["config.cfg"].count("\n") < 110
    variables = read_variables(project)
    assert variables["base"] == "FacebookAI/xlm-roberta-base" and variables["labels"].endswith("O'Neil's $x \\n labels")
    assert steps_for(100) < steps_for(10_000) < steps_for(1_000_000)


def test_commands_split_the_same_on_windows(project, monkeypatch):
    lines = [
        line for folder in (ROOT, project) for c in load_project_config(folder)["commands"] for line in c["script"]
    ]
    monkeypatch.setattr(weasel.util.commands, "is_windows", True)
    for line in lines:
        assert weasel.util.commands.split_command(line) == shlex.split(line) == line.split() and len(line) < 60


def test_values_arrive_unchanged_through_weasel(tmp_path):
    values = {"a": "O'Neil", "b": "$x", "c": "C:\\My notes\\new", "d": "1.10", "e": 'say "no"', "f": "50%"}
    (tmp_path / "show.py").write_text(
        "import json, pathlib; from spacy_domainlm.project import variables as v\n"
        "print(json.dumps(v.read_variables(pathlib.Path(), v.weasel_arguments())))"
    )
    declared = {**values, **{name * 2: "unset" for name in values}}
    (tmp_path / "project.yml").write_text(
        json.dumps({"vars": declared, "commands": [{"name": "x", "script": ["python show.py"]}]})
    )
    flags = [part for name, value in values.items() for part in (f"--vars.{name * 2}", value)]
    output = python("-m", "weasel", "run", "x", tmp_path, *flags, "--vars.misspelt=1", env=os.environ).stdout
    found = json.loads(next(line for line in output.splitlines() if line.startswith("{")))
    assert found == {**values, **{name * 2: value for name, value in values.items()}, "misspelt": "1"}
    assert "no variable 'misspelt'" in output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lang", "es"], "all of --lang, --name and --labels"),
        (["--lang", "spanish", "--name", "x", "--labels", "a"], "no language 'spanish'"),
        (["--lang", "es", "--name", "My Name", "--labels", "a"], "lower-case"),
        (["--lang", "es", "--name", "x", "--labels", "gone"], "no file or folder gone"),
        (["--lang", "es", "--name", "x", "--labels", "a", "--text", "gone"], "no file or folder gone"),
        (["--lang", "es", "--name", "x", "--labels", "."], "would lie inside"),
        (["--lang", "es", "--name", "x", "--labels", "same.csv"], "the same class"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    write_brat(tmp_path / "a")
    (tmp_path / "same.csv").write_text("text,label\na,x\nb,x")
    assert cause in domainlm("init", "project", *flags) and not (tmp_path / "project").exists()
