"""`domainlm bundle`, with pip reading a folder of stand-in wheels instead of an index."""

import importlib.metadata
import shutil

import pytest
import srsly
from helpers import domainlm, python
from own import write_brat
from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

from spacy_domainlm.models.checkpoints import fingerprint, load_masked_lm, load_tokenizer
from spacy_domainlm.pipeline.identifiers.finders import load_finder, model_of


def stand_in(folder, name, version):
    stem = f"{name.replace('-', '_')}-{version}"
    with WheelFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    folder.mkdir()
    for name in {Requirement(line).name for line in importlib.metadata.requires("spacy_domainlm")} - {"spacy_domainlm"}:
        stand_in(folder, name, importlib.metadata.version(name))
    stand_in(folder, "tqdm", "999")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


def test_a_bundle_installs_from_itself_and_names_its_own_models(index, encoder, tmp_path, monkeypatch):
    bundle = tmp_path / "bundle"
    assert domainlm("bundle", bundle, "--model", f"base={encoder}", "--finder", f"auto:{encoder}") is None
    assert "--finder auto:models/finder" in (bundle / "INSTALL.txt").read_text()
    assert fingerprint(load_masked_lm(bundle / "models/finder")) == fingerprint(load_masked_lm(encoder))
    model = bundle / srsly.read_yaml(bundle / "project.yml")["vars"]["base"]
    assert model.is_relative_to(bundle) and len(load_tokenizer(model)) == len(load_tokenizer(encoder))
    assert fingerprint(load_masked_lm(model)) == fingerprint(load_masked_lm(encoder))
    monkeypatch.setenv("PIP_FIND_LINKS", str(bundle / "wheels"))
    plan = python("-m", "pip", "install", "--dry-run", "--ignore-installed", "spacy_domainlm[all]").stdout
    assert "onnxruntime-" in plan and f"tqdm-{importlib.metadata.version('tqdm')}" in plan


def test_a_project_for_own_labels_is_bundled_without_them(index, encoder, tmp_path, monkeypatch):
    own = ["--lang", "es", "--name", "x", "--labels", write_brat(tmp_path / "labels"), "--base", encoder]
    assert domainlm("init", tmp_path / "project", *own) is None
    monkeypatch.chdir(tmp_path / "project")
    assert domainlm("bundle", "bundle") is None
    monkeypatch.chdir("bundle")
    assert (
        srsly.read_yaml("project.yml")["vars"]["base"] == "models/base" and domainlm("step", "own", "settings") is None
    )
    assert not [path for path in tmp_path.glob("project/bundle/**/*") if path.suffix == ".ann" or path.name == "assets"]


def test_mistakes_get_one_line_and_write_nothing(index, encoder, tmp_path):
    assert "no extra 'gpu'" in domainlm("bundle", tmp_path / "a", "--extras", "gpu")
    assert "no variable 'bass'" in domainlm("bundle", tmp_path / "a", "--model", f"bass={encoder}")
    assert "name a new folder" in domainlm("bundle", index)
    next(index.glob("spacy-*")).unlink()
    assert "pip could not collect" in domainlm("bundle", tmp_path / "a") and list(tmp_path.iterdir()) == [index]


def test_a_finder_is_taken_from_the_bundle_before_the_hub(encoder, tmp_path, monkeypatch):
    shutil.copytree(encoder, tmp_path / "models" / model_of("auto", "nl"))
    monkeypatch.chdir(tmp_path)
    assert load_finder("auto", "nl").encoder.config.hidden_size == load_masked_lm(encoder).config.hidden_size
