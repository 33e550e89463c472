"""Tuned top layers, and self-training."""

import pickle
import shlex
import shutil
from pathlib import Path

import numpy
import pytest
import spacy
import srsly
import torch
from helpers import SENTENCE, domainlm, load_config, train_config, write_notes
from hypothesis import given
from hypothesis import strategies as st
from own import write_brat
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.files import read_json
from spacy_domainlm.models.bio import label_share
from spacy_domainlm.models.checkpoints import load_encoder
from spacy_domainlm.models.fast.unpadded import mean_of_top_layers
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.models.tuning import TunedTop, check_tunable
from spacy_domainlm.pipeline.records import doc_to_record, gold_record, record_to_doc
from spacy_domainlm.project import self_training
from spacy_domainlm.project.optimize import optimize_pipeline
from spacy_domainlm.project.self_training import check_labels, guess_labels, sample_sentences
from spacy_domainlm.project.training import tune_top_layers


def tuned_config(encoder, labels, name="surgical.cfg", steps=1):
    config = load_config(encoder, labels, name, steps, **{"training.optimizer.learn_rate.warmup_steps": 1})
    tune_top_layers(config, 1)
    return config


def changed(nlp, encoder):
    ours, base = nlp.get_pipe("transformer").model.transformer.state_dict(), load_encoder(encoder).state_dict()
    return {name for name in base if not name.startswith("pooler") and not torch.equal(ours[name], base[name])}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, encoder, labels):
    train_config(tuned_config(encoder, labels, steps=8), output := tmp_path_factory.mktemp("tuned"))
    return output / "model-last"


@pytest.fixture(scope="module")
def module(encoder):
    return load_encoder(encoder).eval()


@given(
    st.lists(st.lists(st.integers(5, 50), min_size=1, max_size=9), min_size=1, max_size=4),
    st.integers(1, 2),
    st.integers(1, 4),
    st.booleans(),
)
def test_the_two_parts_give_what_the_whole_encoder_gives(module, rows, count, read, and_last):
    top = TunedTop(module, count, read)
    found = top.above(top.below(rows), list(map(len, rows)), False, and_last)
    torch.testing.assert_close(found, mean_of_top_layers(module, rows, read, and_last), atol=1e-5, rtol=1e-4)


def test_only_the_top_layer_learns_and_the_language_model_keeps_its_own(tuned, encoder, module):
    nlp, top = spacy.load(tuned), f"encoder.layer.{len(module.encoder.layer) - 1}."
    assert changed(nlp, encoder) >= {f"{top}output.dense.weight", f"{top}attention.self.query.weight"}
    assert all(name.startswith(top) for name in changed(nlp, encoder))
    scorer = MaskedScorer.load(encoder)
    expected = sum(scorer.piece_scores(scorer.windower.split([SENTENCE]))[0])
    before = doc_to_record(nlp(SENTENCE))
    for own in (nlp, pickle.loads(pickle.dumps(nlp))):
        assert own(SENTENCE)._.pseudo_log_likelihood == pytest.approx(expected, abs=1e-4)
    assert doc_to_record(nlp(SENTENCE)) == before  # scoring has left the tuned layer alone


def test_shared_layers_are_saved_once(tuned, pipeline_dir, module):
    extra = (tuned / "masked_lm/model").stat().st_size - (pipeline_dir / "masked_lm/model").stat().st_size
    assert 0 < extra - sum(4 * weights.numel() for weights in module.encoder.layer[-1].parameters()) < 3000


def test_the_lower_layers_run_once_for_all_epochs(encoder, labels):
    nlp, calls = init_nlp(tuned_config(encoder, labels)), []
    module = nlp.get_pipe("transformer").model.transformer
    for name, part in (("lower", module.embeddings.LayerNorm), ("top", module.encoder.layer[-1].output.dense)):
        part.register_forward_hook(lambda *_, name=name: calls.append(name))
    nlp.update(list(spacy.training.Corpus(labels)(nlp)), sgd=False, annotates=["sentencizer"])
    assert set(calls) == {"top"}


def test_a_tuned_pipeline_can_be_optimized(tuned, tmp_path):
    report = optimize_pipeline(tuned, tmp_path / "int8", sample=write_notes(tmp_path / "a.jsonl", [SENTENCE]))
    rounded, exact = (spacy.load(path)(SENTENCE)._.pseudo_log_likelihood for path in (tmp_path / "int8", tuned))
    assert report["sentences"] == 1 and rounded != exact and rounded == pytest.approx(exact, rel=0.02)


def test_what_cannot_be_tuned_is_refused(module):
    with pytest.raises(DomainLMError, match="but the encoder has"):
        check_tunable(module.config, 40)
    with pytest.raises(DomainLMError, match="must be a domainlm.SentenceEncoder"):
        tune_top_layers({"components": {}}, 1)


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(1, 9))
def test_the_sample_is_of_different_unlabelled_sentences_in_any_order(tmp_path_factory, days, count):
    folder, found = tmp_path_factory.getbasetemp(), []
    for order in (days, days[::-1]):
        srsly.write_jsonl(folder / "train.jsonl", [{"text": f"Day {n}.\nLabelled.\n\n{'x' * 2000}"} for n in order])
        found.append(sample_sentences(folder, count, ["LABELLED ."]))
    assert found[0] == found[1] and set(found[0]) <= {f"Day {n}." for n in days}
    assert len(set(found[0])) == min(count, len(set(days)))


def test_guesses_are_labels_of_every_kind(nlp, dutch):
    (english,), (icf,) = guess_labels(nlp, [SENTENCE]), guess_labels(dutch, ["Pt mobiliseert niet."])
    english, icf = gold_record(record_to_doc(nlp, english)), gold_record(record_to_doc(dutch, icf))
    assert english["cats"] == {"PROCEDURAL": 1, "NON_PROCEDURAL": 0} and english["frames"][0]["roleset"] == "clip.90"
    assert [entity["label"] for entity in english["entities"]] == ["ANATOMY", "INSTRUMENT"]
    assert [name for name, value in icf["cats"].items() if value] == list(icf["icf_levels"]) == ["FAC"]


def test_an_entity_whose_label_is_in_doubt_is_not_learnt(nlp, monkeypatch):
    assert label_share(numpy.log([[0.5, 0.1, 0.3, 0.05, 0.05], [0.2, 0.0001, 0.4, 0.2, 0.2]]), 0) == pytest.approx(
        0.5, abs=1e-3
    )
    (sure,) = guess_labels(nlp, [SENTENCE])
    monkeypatch.setattr(self_training, "_SURE", 1.1)
    (unsure,) = guess_labels(nlp, [SENTENCE])
    assert unsure["unknown"] == sure["entities"] != [] and unsure["entities"] == sure["unknown"] == []
    assert {token.ent_iob_ for token in record_to_doc(nlp, unsure)} == {"", "O"}


def test_labels_of_whole_notes_are_not_self_trained(tmp_path):
    DocBin(docs=[spacy.blank("en")("He fell. He rose.")]).to_disk(tmp_path / "train.spacy")
    with pytest.raises(DomainLMError, match="longer texts"):
        check_labels(tmp_path, "en")


def test_a_workflow_tunes_and_self_trains(tmp_path, monkeypatch, encoder, capsys):
    def run(steps, *overrides):
        monkeypatch.setenv("WEASEL_CONFIG_OVERRIDES", shlex.join(f"--vars.{own}" for own in (*variables, *overrides)))
        return [message for step in steps.split() if (message := domainlm("step", "own", step))]

    variables = ("train_steps=30", "max_steps=1", "tuned_layers=1", "self_train=12", "dev=0.3")
    monkeypatch.chdir(tmp_path)
    write_brat(tmp_path / "labels")
    write_notes(Path("notes.jsonl"), [f"Se solicita biopsia del colon de Zubizarreta {n}." for n in range(30)]).chmod(
        0o600
    )
    own = ["--lang", "es", "--name", "x", "--labels", "labels", "--base", encoder, "--text", "notes.jsonl"]
    assert domainlm("init", "project", *own) is None
    monkeypatch.chdir("project")
    config = Path("config.cfg").read_text(encoding="utf-8").replace("= 256", "= 16").replace("= 0.003", "= 0.04")
    Path("config.cfg").write_text(config.replace("warmup_steps = 50", "warmup_steps = 2").replace("= 700", "= 100"))
    assert (
        "needs unlabelled notes" in run("settings", "text=")[0]
        and "has 2 layers" in run("settings", "tuned_layers=3")[0]
    )
    assert "0 or more" in run("settings", "self_train=-1")[0]
    shutil.copytree(encoder, "training/lm")
    assert not run("settings labels corpus train") and not Path("training/pipeline").exists()
    assert not run("self-train evaluate") and "guessed: 12" in capsys.readouterr().out

    guesses = Path("training/pipeline-first/guesses.spacy")
    nlp = spacy.load("training/pipeline/model-best")
    assert all("biopsia" in map(str, doc.ents) for doc in DocBin().from_disk(guesses).get_docs(spacy.blank("es").vocab))
    assert "Zubizarreta" in nlp.vocab.strings and not guesses.stat().st_mode & 0o077  # it has trained on the notes
    assert changed(nlp, encoder) and nlp("Sin fiebre.")._.pseudo_perplexity > 1 and nlp.meta["name"] == "x"
    assert read_json(Path("metrics/scores.json"))["scores"]["ents_f"] > 0.8
    assert not run("train self-train") and capsys.readouterr().out.count("Skipping") == 2

    project = Path("project.yml").read_text(encoding="utf-8")
    Path("project.yml").write_text(project.replace("train, self-train,", "train,"), encoding="utf-8")
    assert "lacks the step 'self-train'" in run("settings", "self_train=5")[0]
