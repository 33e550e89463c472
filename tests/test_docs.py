"""The manual's examples, run on the tiny pipeline. A comment after a `print` is what it prints."""

import json
import re
import shlex
import shutil
from dataclasses import fields

import pytest
import spacy
from helpers import SENTENCE, blocks, domainlm
from tiny import ROOT

from spacy_domainlm.domains.icf.labels import convert_icf
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pretraining.recipe import Recipe


def test_python_examples(pipeline_dir, dutch_dir, monkeypatch):
    load, printed = spacy.load, []
    folders = {"en_surgical_pipeline": pipeline_dir, "nl_medical_pipeline": dutch_dir}
    monkeypatch.setattr(spacy, "load", lambda name: load(folders[name]))
    code = "".join(
        block
        for page in ("README.md", "docs/pipeline.md", "docs/notes.md", "docs/assertions.md", "docs/dutch.md")
        for block in blocks(page, "python")
    )
    exec(code, {"print": lambda value: printed.append(str(value))})
    assert printed == re.findall(r"^# (.*)", code, re.MULTILINE) and printed


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/running.md",
        "docs/speed.md",
        "docs/steps.md",
        "docs/typical-steps.md",
        "docs/assertions.md",
        "docs/dutch.md",
    ],
)
def test_commands_that_run_a_pipeline(pipeline_dir, dutch_dir, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(pipeline_dir, "en_surgical_pipeline")
    shutil.copytree(dutch_dir, "nl_medical_pipeline")
    files = dict.fromkeys(("report.txt", "book.md", "books/a.txt", "my-reports/a.txt"), SENTENCE)
    files["operations.csv"] = f"operation,text\nA,{SENTENCE}"
    for name, text in {**files, "notes.csv": f"pat_id,datum,report,text\n1,2-3-2024,{SENTENCE},Stemming goed."}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    commands = re.findall(r"^domainlm (.*)", "".join(blocks(page, "bash")).replace("\\\n", ""), re.MULTILINE)
    assert commands and [domainlm(*shlex.split(command)) for command in commands] == [None] * len(commands)


@pytest.mark.parametrize(("language", "name", "frames"), [("text", "a.labels", 3), ("json", "a.jsonl", 1)])
def test_label_examples(tmp_path, language, name, frames):
    (example,) = blocks("docs/labels.md", language)
    (tmp_path / name).write_text(json.dumps(json.loads(example)) if language == "json" else example, encoding="utf-8")
    assert sum(len(sentence["frames"]) for sentence in read_labelled([tmp_path])[0].sentences) == frames


def test_the_icf_table_example(tmp_path):
    (tmp_path / "a.csv").write_text(*blocks("docs/dutch.md", "csv"), encoding="utf-8")
    assert (
        convert_icf([tmp_path / "a.csv"], tmp_path / "out", ROOT / "configs/dutch.cfg", dev=0)["train"]["sentences"]
        == 3
    )


def test_every_recipe_setting_is_explained():
    page = (ROOT / "docs/pretraining.md").read_text(encoding="utf-8")
    assert not [field.name for field in fields(Recipe) if f"`{field.name}`" not in page]
