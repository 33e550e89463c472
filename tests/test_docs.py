"""The manual's examples, run on the tiny pipeline. A comment after a `print` is what it prints."""

import json
import re
from dataclasses import fields

import pytest
import spacy
from tiny import ROOT

from spacy_domainlm.formats.labelled import read_labelled
from spacy_domainlm.pretraining.recipe import Recipe
from spacy_domainlm.project.convert import convert_icf


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_python_examples(pipeline_dir, dutch_dir, monkeypatch):
    load, printed = spacy.load, []
    folders = {"en_surgical_pipeline": pipeline_dir, "nl_medical_pipeline": dutch_dir}
    monkeypatch.setattr(spacy, "load", lambda name: load(folders[name]))
    code = "".join(
        block for page in ("README.md", "docs/pipeline.md", "docs/dutch.md") for block in blocks(page, "python")
    )
    exec(code, {"print": lambda value: printed.append(str(value))})
    assert printed == re.findall(r"^# (.*)", code, re.MULTILINE) and printed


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
