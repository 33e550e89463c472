"""New vocabularies, recipes, and training on several processes."""

import os
import subprocess
import sys

import pytest
import torch
from helpers import SENTENCE, load_config, train_config
from test_pretraining import recipe, weights
from tiny import ROOT
from transformers import AutoModelForMaskedLM, AutoTokenizer

from spacy_domainlm.models.checkpoints import load_masked_lm, load_tokenizer
from spacy_domainlm.pretraining.corpus import build_corpus
from spacy_domainlm.pretraining.optimizer import rate_share
from spacy_domainlm.pretraining.recipe import Recipe
from spacy_domainlm.pretraining.run import pretrain
from spacy_domainlm.pretraining.vocabulary import spell, train_vocabulary

KINDS = ["roberta", "bert", "distilbert", "xlm-roberta"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_piece_starts_as_the_mean_of_the_old_pieces_that_spell_it(tiny_model, corpus, tmp_path, kind):
    base = tiny_model(kind)
    pretrain(corpus, tmp_path, recipe(base, strategy="extend", vocab_size=2500, max_steps=1, learn_rate=0))
    old, new = (AutoTokenizer.from_pretrained(folder) for folder in (base, tmp_path))
    before, after = (AutoModelForMaskedLM.from_pretrained(f).get_input_embeddings().weight for f in (base, tmp_path))
    words = [piece[1:] for piece in new.get_vocab() if piece.startswith("Ġ") and piece.isalpha() and len(piece) > 9]
    for word in (*words, "the"):
        (piece,) = new(" " + word, add_special_tokens=False)["input_ids"]
        assert torch.allclose(after[piece], before[old(" " + word, add_special_tokens=False)["input_ids"]].mean(0))
    assert len(words) > 20 and after[new.mask_token_id].equal(before[old.mask_token_id])
    assert new.decode(new("½ µg Vicryl")["input_ids"], skip_special_tokens=True) == "½ µg Vicryl"
    assert new("a <mask>.")["input_ids"] == [new.cls_token_id, *new.convert_tokens_to_ids(["a", "<mask>", ".", "</s>"])]


@pytest.mark.parametrize(("kind", "expected"), [("bert", ["##ectomy"]), ("xlm-roberta", ["ectomy"])])
def test_the_inside_of_a_word_is_spelt_with_inside_pieces(tiny_model, tmp_path, kind, expected):
    old = load_tokenizer(tiny_model(kind))
    new = train_vocabulary(["ectomy"] * 2, Recipe(), 1, tmp_path / "tokenizer.json")
    assert old.convert_ids_to_tokens(spell("ectomy", old, new)) == expected


def test_the_first_phase_trains_the_vocabulary_alone(encoder, corpus, tmp_path):
    settings = {"strategy": "extend", "vocab_size": 1200, "start_from_pieces": False}
    base = dict(load_masked_lm(encoder).named_parameters())

    def changed(first):
        pretrain(corpus, tmp_path, recipe(encoder, embeddings_first=first, **settings))
        return {name for name, weights in load_masked_lm(tmp_path).named_parameters() if not weights.equal(base[name])}

    assert changed(1.0) == {"roberta.embeddings.word_embeddings.weight", "lm_head.bias"}
    assert changed(0.5) == set(base)


def test_the_schedule():
    plan = Recipe(strategy="extend", warmup=0.25, lower_rate_after=3, lower_rate_scale=0.5)
    phase = [0, 1, 2 / 3, 1 / 6]
    assert [rate_share(step, plan, 8, per_piece=True) for step in range(8)] == pytest.approx(phase * 2)
    assert [rate_share(step, plan, 8, per_piece=False) for step in range(8)] == pytest.approx([0] * 4 + phase)


@pytest.mark.parametrize(("strategy", "kind"), [("scratch", "roberta"), ("extend", "bert")])
def test_the_pipeline_trains_on_the_result(tiny_model, corpus, labels, tmp_path, strategy, kind):
    shape = {"vocab_size": 600, "layers": 1, "width": 32, "heads": 2, "max_length": 32}
    plan = recipe(tiny_model(kind), strategy=strategy, max_steps=30, learn_rate=0.01, **shape)
    report = pretrain(corpus, tmp_path, plan)
    assert report["heldout_loss"] < report["heldout_loss_before"] - 0.1
    doc = train_config(load_config(tmp_path, labels))(f"{SENTENCE} {'and the skin ' * 40}was <mask>.")
    assert doc._.pseudo_perplexity > 1 and doc._.mask_rank("closed") >= 1


def test_a_full_block_from_scratch_gives_a_finite_loss(tmp_path):
    plan = recipe("unused", strategy="scratch", layers=1, width=16, max_length=512, pack_sentences=True, max_steps=2)
    text = tmp_path / "a.txt"
    text.write_text("the " * 2000)
    build_corpus([text], tmp_path / "corpus")
    pretrain(tmp_path / "corpus", tmp_path / "lm", plan)
    assert weights(tmp_path / "lm").isfinite().all() and load_tokenizer(tmp_path / "lm").model_max_length == 512


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("pretrain-*.cfg")), ids=lambda path: path.stem)
def test_every_recipe_runs(encoder, corpus, tmp_path, path):
    small = {"max_steps": 2, "batch_size": 2, "layers": 1, "width": 24}
    assert pretrain(corpus, tmp_path, Recipe.load(path, base=str(encoder), **small))["steps"] == 2


RANK = """
import os, sys, torch.distributed
from spacy_domainlm.cli import main
torch.distributed.init_process_group("gloo", "file://" + sys.argv.pop(1), world_size=2, rank=int(os.environ["RANK"]))
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_reach_the_weights_of_one(encoder, corpus, tmp_path):
    pretrain(corpus, tmp_path / "one", recipe(encoder, strategy="extend", vocab_size=600, dropout=0.0))
    flags = ["--base", encoder, "--strategy", "extend", "--max-steps", 6, "--learn-rate", 0.003, "--save-steps", 4]
    flags += [part for setting in ("vocab_size=600", "dropout=0", "precision=fp32") for part in ("--set", setting)]
    command = [sys.executable, "-c", RANK, tmp_path / "meet", "pretrain", corpus, tmp_path / "two", *flags]
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"MASTER_ADDR": "127.0.0.1"}
    ranks = [
        subprocess.Popen(list(map(str, command)), env={**os.environ, **shared, "RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    try:
        assert [rank.wait(180) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    assert torch.allclose(weights(tmp_path / "two"), weights(tmp_path / "one"), atol=1e-4)
