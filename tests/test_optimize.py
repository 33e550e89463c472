"""`domainlm optimize`, and the int8 pipelines that it writes."""

import json
import pickle
import sys
import zipfile

import pytest
import spacy
import torch
from helpers import SENTENCE, domainlm, labels_of
from spacy.cli.package import package
from spacy.tokens import DocBin

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models.checkpoints import load_encoder
from spacy_domainlm.models.fast import unpadded
from spacy_domainlm.models.fast.int8 import quantize
from spacy_domainlm.project.optimize import optimize_pipeline
from spacy_domainlm.project.package import package_pipeline


@pytest.fixture(scope="module")
def int8_dir(pipeline_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    (folder / "sample.txt").write_text(f"{SENTENCE} Clip and divide the artery. No complications. Zyxwv is stable.")
    assert domainlm("optimize", pipeline_dir, folder / "pipeline", "--sample", folder / "sample.txt") is None
    return folder / "pipeline"


@pytest.fixture(scope="module")
def int8(int8_dir):
    return spacy.load(int8_dir)


@pytest.mark.parametrize(("kind", "vnni"), [("roberta", True), ("bert", True), ("xlm-roberta", False)])
def test_the_int8_encoder_is_near_the_original_whatever_its_batch(tiny_model, monkeypatch, kind, vnni):
    if not vnni:
        monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: False)
    encoder, windows = load_encoder(tiny_model(kind, width=160)), [[0, 9, 2], [0, *range(5, 30), 2], [0, 7, 8, 2]]
    wanted = torch.tensor([31, 1, 6])
    with torch.no_grad():
        exact = unpadded.mean_of_top_layers(encoder, windows, 2), unpadded.last_layer_at(encoder, windows, wanted)
        quantize(encoder, [[0, *range(n, n + 40), 2] for n in (100, 200, 300)])
        rounded = unpadded.mean_of_top_layers(encoder, windows, 2), unpadded.last_layer_at(encoder, windows, wanted)
        alone = torch.cat([unpadded.mean_of_top_layers(encoder, [window], 2) for window in windows])
    for ours, theirs in zip(rounded, exact, strict=True):
        assert 0 < (ours - theirs).norm() < 0.1 * theirs.norm()
    assert (alone - rounded[0]).norm() < 0.01 * alone.norm()


def test_it_has_the_same_interface_and_reports_its_agreement(int8, int8_dir, nlp):
    assert labels_of(int8(SENTENCE)) == labels_of(nlp(SENTENCE)) and int8.pipe_names == nlp.pipe_names
    assert [len(doc._.frames) for doc in int8.pipe(["", "\n\n", SENTENCE])] == [0, 0, 1]
    assert int8(SENTENCE)._.pseudo_log_likelihood == pytest.approx(nlp(SENTENCE)._.pseudo_log_likelihood, rel=0.005)
    assert len(int8("The <mask> was cut.")._.mask_candidates(3)[0]) == 3
    report = json.loads((int8_dir / "optimization.json").read_text())
    assert report["sentences"] == 4 and report["agreement"]["arguments_f1"] > 0.8
    assert "Zyxwv" not in (int8_dir / "vocab/strings.json").read_text()


def test_a_stored_doc_knows_the_two_apart(int8, nlp):
    assert int8.get_pipe("masked_lm").fingerprint != nlp.get_pipe("masked_lm").fingerprint
    (restored,) = DocBin(docs=[int8(SENTENCE)], store_user_data=True).get_docs(nlp.vocab)
    assert restored._.pseudo_perplexity == int8(SENTENCE)._.pseudo_perplexity != nlp(SENTENCE)._.pseudo_perplexity


def test_it_pickles_and_forks_after_use(int8):
    expected = labels_of(int8(SENTENCE))
    assert labels_of(pickle.loads(pickle.dumps(int8))(SENTENCE)) == expected
    assert list(map(labels_of, int8.pipe([SENTENCE] * 4, n_process=2, batch_size=1))) == [expected] * 4


def test_its_package_requires_the_extra(int8_dir, tmp_path):
    package(int8_dir, tmp_path, create_sdist=False)
    meta = json.loads(next(tmp_path.glob("*/meta.json")).read_text())
    assert any(requirement.startswith("spacy_domainlm[onnx]") for requirement in meta["requirements"])


def test_packaging_it_keeps_the_originals_credits_but_not_its_name_or_scores(pipeline_dir, tmp_path):
    nlp, facts = spacy.load(pipeline_dir), {"license": "CC BY-SA 4.0", "sources": [{"name": "PropBank"}]}
    nlp.meta.update(facts, name="mine", limits=["Unchecked."], performance={"ents_f": 0.9})
    nlp.to_disk(tmp_path / "original")
    (tmp_path / "sample.jsonl").write_text(f'{{"text": "cut off\n{json.dumps({"text": SENTENCE})}\n')
    assert (
        optimize_pipeline(tmp_path / "original", tmp_path / "int8", sample=tmp_path / "sample.jsonl")["sentences"] == 1
    )
    wheel, _ = package_pipeline(tmp_path / "int8", tmp_path / "packages")
    with zipfile.ZipFile(wheel) as files:
        meta = json.loads(files.read("en_mine_int8/meta.json"))
    assert facts.items() <= meta.items() and meta["limits"] == ["Unchecked."] and not meta["performance"]


def test_the_dutch_pipeline(dutch_dir, dutch, tmp_path):
    report = optimize_pipeline(dutch_dir, tmp_path / "int8")
    doc, original = (
        pipeline("Pt mobiliseert niet. Stemming goed.") for pipeline in (spacy.load(tmp_path / "int8"), dutch)
    )
    assert doc._.icf_levels == pytest.approx(original._.icf_levels, abs=0.1) and doc.similarity(original) > 0.99
    assert report["agreement"]["categories_f1"] > 0.9 and 0 < report["agreement"]["level_mean_difference"] < 0.1


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_a_language_model_with_its_own_encoder(tiny_model, tmp_path, kind):
    nlp = spacy.blank("en")
    nlp.add_pipe("domainlm_masked_lm", config={"model_name": str(tiny_model(kind))})
    nlp.initialize()
    nlp.to_disk(tmp_path / "a")
    if kind == "distilbert":
        assert "int8 is for bert" in domainlm("optimize", tmp_path / "a", tmp_path / "b")
        assert not (tmp_path / "b").exists()
    else:
        assert optimize_pipeline(tmp_path / "a", tmp_path / "b")["agreement"]["pseudo_perplexity_spearman"] > 0.97


def test_mistakes_get_one_line(int8_dir, pipeline_dir, tmp_path, monkeypatch):
    assert "already optimized" in domainlm("optimize", int8_dir, tmp_path / "a")
    assert "name a new folder" in domainlm("optimize", pipeline_dir, pipeline_dir)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install 'spacy_domainlm[onnx]'" in domainlm("optimize", pipeline_dir, tmp_path / "a")
    with pytest.raises(DomainLMError, match=r"spacy_domainlm\[onnx\]"):
        spacy.load(int8_dir)
