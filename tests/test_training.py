"""Training with spaCy's own loop and the provided configs."""

import math
from threading import get_ident

import pytest
import spacy
import torch
from helpers import SENTENCE, load_config, python, train_config
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.training.initialize import init_nlp
from tiny import ROOT

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models.checkpoints import fingerprint, load_encoder
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.models.side_by_side import Lane, side_by_side
from spacy_domainlm.pipeline.records import doc_to_record, record_to_doc
from spacy_domainlm.project.training import run_training


def weights_of(nlp):
    return fingerprint(nlp.get_pipe("transformer").model.transformer)


TRAIN = """
import sys, spacy.cli
for config, output in zip(sys.argv[1:3], sys.argv[3:5]):
    spacy.cli.app(["train", config, "-o", output, *sys.argv[5:]], standalone_mode=False)
"""


def test_spacy_train_warns_of_nothing(tmp_path, encoder, labels):
    configs = [ROOT / "configs" / name for name in ("surgical.cfg", "surgical-finetune.cfg")]
    paths = ["--paths.encoder", encoder, "--paths.train", labels, "--paths.dev", labels]
    folders = [tmp_path / "frozen", tmp_path / "tuned"]
    output = python("-c", TRAIN, *configs, *folders, *paths, "--training.max_steps", 3, cwd=ROOT).stdout
    output = output.replace(str(tmp_path), "").lower()
    assert not [sign for sign in ("warn", "⚠", "[w", "missing", "unexpected") if sign in output]
    scorer = MaskedScorer.load(encoder)
    expected = sum(scorer.piece_scores(scorer.windower.split([SENTENCE]))[0])
    for name in ("frozen", "tuned"):  # either way, masked_lm has the encoder that its head belongs to
        nlp = spacy.load(tmp_path / name / "model-last")
        assert (weights_of(nlp) == fingerprint(load_encoder(encoder))) == (name == "frozen")
        assert nlp(SENTENCE)._.pseudo_log_likelihood == pytest.approx(expected, abs=1e-3)


def test_heads_that_learn_side_by_side_reach_the_same_weights(encoder, labels, monkeypatch):
    backward, threads, results = torch.autograd.backward, set(), []
    monkeypatch.setattr(torch.autograd, "backward", lambda *given: threads.add(get_ident()) or backward(*given))
    before = torch.get_num_threads()
    try:
        for count in (1, 2):
            torch.set_num_threads(1)
            nlp = init_nlp(load_config(encoder, labels, steps=6))
            torch.set_num_threads(count)
            run_training(nlp, None, -1)
            assert torch.get_num_threads() == count and len(threads) == (1 if count == 1 else 5)
            results.append([nlp.get_pipe(name).model.to_bytes() for name in ("textcat", "srl", "ner", "assertion")])
    finally:
        torch.set_num_threads(before)
    assert results[0] == results[1]


def test_an_error_in_a_heads_thread_is_raised():
    with pytest.raises(ZeroDivisionError), side_by_side([lane := Lane()]):
        lane.do(lambda: 1 / 0)
    assert lane.thread is None


def test_a_heads_thread_hands_back_its_own_memory_now_and_then(monkeypatch):
    workers, trimmers = set(), []
    monkeypatch.setattr("spacy_domainlm.models.side_by_side.trim_memory", lambda: trimmers.append(get_ident()))
    with side_by_side([lane := Lane()]):
        for _ in range(1000):
            lane.do(lambda: workers.add(get_ident()))
    assert 1 < len(trimmers) < 20 and set(trimmers) == workers


def test_a_head_reads_its_examples_once_and_refuses_what_spacy_refuses(encoder, labels):
    nlp, calls = init_nlp(load_config(encoder, labels)), []
    head, docs = nlp.get_pipe("ner"), list(DocBin().from_disk(labels).get_docs(nlp.vocab))
    examples = [Example(nlp(doc.text), doc) for doc in docs[:5]]
    head.initialize(lambda: calls.append(1) or iter(examples))
    assert len(calls) == 1
    for wrong, code in [
        (None, "E930"),
        (examples, "E930"),
        (lambda: None, "E930"),
        (list, "E930"),
        (lambda: docs, "E978"),
    ]:
        with pytest.raises(TypeError, match=code):
            head.initialize(wrong)


def test_a_frozen_encoder_runs_once_for_all_epochs(encoder, labels):
    nlp = init_nlp(load_config(encoder, labels))
    calls = []
    table = nlp.get_pipe("transformer").model.transformer.get_input_embeddings()
    table.register_forward_hook(lambda *_: calls.append(1))
    nlp(SENTENCE)
    assert not calls
    nlp("A sentence that is in no corpus.")
    assert calls


@pytest.mark.parametrize("config", ["surgical.cfg", "surgical-finetune.cfg"])
@pytest.mark.parametrize("text", ["Stable.", "x", "\n", "duct " * 600])
def test_one_odd_example_gives_a_finite_loss(encoder, labels, config, text):
    nlp = init_nlp(load_config(encoder, labels, config))
    gold = record_to_doc(nlp, {"text": text, "procedural": False, "entities": [], "frames": []})
    roles = {"exclude": nlp.config["training"]["frozen_components"]}
    roles["annotates"] = nlp.config["training"]["annotating_components"]
    for _ in range(2):
        losses = nlp.update([Example(nlp.make_doc(text), gold)], **roles)
    assert {"textcat", "srl", "ner"} <= losses.keys() and all(map(math.isfinite, losses.values()))
    assert math.isfinite(nlp(SENTENCE).cats["PROCEDURAL"])


def test_what_is_not_labelled_teaches_nothing(encoder, labels):
    nlp = init_nlp(load_config(encoder, labels))
    example = Example(nlp.make_doc(SENTENCE), record_to_doc(nlp, {"text": SENTENCE}))
    losses = nlp.update([example], exclude=["transformer"], annotates=["sentencizer", "transformer"])
    assert losses == {"textcat": 0, "srl": 0, "ner": 0, "assertion": 0}


def test_one_more_head_leaves_the_others_alone(tmp_path, encoder, nlp, pipeline_dir):
    docs = [
        nlp.make_doc(text) for text in ("Stable. The duct leaked.", "Stable. No complications.", "The duct leaked.")
    ]
    for doc in docs:
        doc.cats = {"LEAK": float("leaked" in doc.text)}
    DocBin(docs=docs).to_disk(tmp_path / "leaks.spacy")
    config = load_config(encoder, tmp_path / "leaks.spacy", steps=120)
    leak = {**config["components"]["textcat"], "exclusive": False, "positive_bias": 0.0}
    config["components"] = {name: {"source": str(pipeline_dir)} for name in nlp.pipe_names} | {"leak": leak}
    config["nlp"]["pipeline"] = [*nlp.pipe_names[:-1], "leak", "doc_cleaner"]
    config["training"]["frozen_components"] = list(nlp.pipe_names)
    train_config(config, tmp_path)
    doc = spacy.load(tmp_path / "model-last")(f"{SENTENCE} Stable. The duct leaked.")
    stable, leaked = (sentence._.cats.pop("LEAK") for sentence in list(doc.sents)[1:])
    assert stable < 0.5 < leaked  # learnt from labels on whole docs
    del next(doc.sents)._.cats["LEAK"]
    del doc.cats["LEAK"]
    assert doc_to_record(doc) == doc_to_record(nlp(doc.text))


def entities_alone(config):
    config["nlp"]["pipeline"] = ["sentencizer", "transformer", "ner"]
    del config["initialize"]["components"]["linker"], config["initialize"]["components"]["srl"]
    return config


def test_spacys_own_components_can_listen_to_the_encoder(encoder, labels):
    config = entities_alone(load_config(encoder, labels, steps=150))
    listener = config["components"]["ner"]["model"]["tok2vec"]
    parser = {"state_type": "ner", "extra_state_tokens": False, "hidden_width": 32, "maxout_pieces": 2}
    model = {"@architectures": "spacy.TransitionBasedParser.v2", **parser, "use_upper": False, "tok2vec": listener}
    config["components"]["ner"] = {"factory": "ner", "model": model}
    assert "duct" in [entity.text for entity in train_config(config)(SENTENCE).ents]


def test_a_head_trains_on_gold_tokens_that_differ_from_its_own(encoder, labels):
    config = load_config(encoder, labels, steps=200, **{"nlp.tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}})
    doc = train_config(entities_alone(config))(SENTENCE)
    assert len(doc) > 8 and (doc.ents[-1].text, doc.ents[-1].label_) == ("Hem-o-lok", "INSTRUMENT")


def test_an_untrained_head_says_so(nlp):
    blank = spacy.blank("en")
    blank.add_pipe("domainlm_sentencizer")
    blank.add_pipe("domainlm_srl")
    with pytest.raises(DomainLMError, match="no weights"):
        blank(SENTENCE)
