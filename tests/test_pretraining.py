import json
import math
import shutil
from dataclasses import replace

import numpy
import pytest
import torch
from helpers import domainlm
from hypothesis import given
from hypothesis import strategies as st
from tiny import ROOT
from transformers import AutoModelForMaskedLM

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models.checkpoints import fingerprint, load_masked_lm
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.models.random_masks import IGNORED, Block, Masker, guess, masked_losses, pack
from spacy_domainlm.pretraining import run, trainer
from spacy_domainlm.pretraining.blocks import MaskedBlocks, shuffled
from spacy_domainlm.pretraining.corpus import build_corpus
from spacy_domainlm.pretraining.recipe import Recipe
from spacy_domainlm.pretraining.run import pretrain


@pytest.fixture(scope="module")
def scorer(encoder):
    return MaskedScorer.load(encoder)


def recipe(base, **settings):
    return Recipe(**{"base": str(base), "max_steps": 6, "learn_rate": 0.003, "precision": "fp32", **settings})


def weights(folder):
    return torch.nn.utils.parameters_to_vector(load_masked_lm(folder).parameters())


def test_masking_is_the_papers(scorer):
    block, masker = Block([700] * 40_000, [True] * 40_000), Masker(scorer.windower)
    inputs, labels = map(numpy.array, masker(block, (0, 0)))
    picked = inputs[labels != IGNORED]
    assert len(picked) / len(block.ids) == pytest.approx(0.15, abs=0.01)
    assert [(picked == scorer.mask_id).mean(), (picked == 700).mean()] == pytest.approx([0.8, 0.1], abs=0.02)
    assert set(inputs[labels == IGNORED][1:-1]) == {700}
    assert masker(block, (0, 0)) == masker(block, (0, 0)) != masker(block, (0, 1))
    all_picked, _ = Masker(scorer.windower, rate=1)(block, (0, 0))
    assert set(all_picked[1:-1]) & set(scorer.tokenizer.all_special_ids) == {scorer.mask_id}


@given(st.lists(st.integers(1, 4), min_size=1, max_size=20), st.integers(0, 99))
def test_whole_words_are_masked_whole_and_something_always_is(scorer, lengths, seed):
    starts = [i == 0 for length in lengths for i in range(length)]
    _, labels = Masker(scorer.windower, whole_words=True)(Block([700] * len(starts), starts), (seed,))
    words = numpy.split(labels[1:-1], numpy.cumsum(lengths)[:-1])
    assert 700 in labels and all(len(set(word)) == 1 for word in words)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=8))
def test_packing_loses_nothing_and_cuts_only_what_cannot_fit(scorer, lengths):
    sentences = [" ".join(["the"] * length) + "." for length in lengths]
    texts = [scorer.tokenizer.decode(block.ids) for block in pack(sentences, scorer.windower)]
    assert " ".join(texts).split() == " ".join(sentences).split()
    assert all(len(block.ids) <= scorer.windower.capacity for block in pack(sentences, scorer.windower))
    assert all(text.endswith(".") for text in texts) or max(lengths) > scorer.windower.capacity - 3


def test_packing_fills_the_blocks(scorer):
    assert [len(block.ids) for block in pack(["and and"] * 40, scorer.windower)] == [62, 18]
    assert [len(block.ids) for block in pack(["and and"] * 40, scorer.windower, together=False)] == [2] * 40


def test_each_epoch_has_its_own_order_and_masks(scorer):
    blocks = [vars(Block([piece] * 60, [True] * 60)) for piece in range(700, 720)]
    data = MaskedBlocks(blocks, Masker(scorer.windower), 0, range(40))
    first, second = ({max(data[n][1]): data[n][1] for n in range(start, start + 20)} for start in (0, 20))
    assert len({tuple(first), tuple(second), tuple(sorted(first))}) == 3
    assert all(first[piece] != second[piece] for piece in range(700, 720))


@given(st.integers(1, 200), st.text(max_size=3))
def test_an_epoch_has_every_block_once(size, key):
    assert sorted(shuffled(index, size, ascii(key)) for index in range(size)) == list(range(size))


def test_the_loss_is_the_stock_models(scorer, encoder):
    (block,) = pack(["The duct was clipped and divided.", "The skin was closed."], scorer.windower)
    inputs, labels = (torch.tensor([row]) for row in Masker(scorer.windower)(block, (0, 0)))
    stock = AutoModelForMaskedLM.from_pretrained(encoder).eval()(inputs, labels=labels).loss.item()
    loss, _, count = masked_losses(scorer, [block])[0]
    assert loss / count == pytest.approx(stock, abs=1e-4)


def test_a_guess_is_right_if_it_is_the_likeliest_piece(scorer):
    inputs = [0, 700, scorer.mask_id, 701, scorer.mask_id, 2]
    best = scorer.model(torch.tensor([inputs])).logits[0].argmax(1).tolist()
    labels = [IGNORED, best[1], best[2] + 1, IGNORED, best[4], IGNORED]
    assert guess(scorer, [(inputs, labels)])[0][:, 1].tolist() == [1, 0, 1]


def test_the_recipe_reaches_the_trainer(encoder, corpus, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(trainer.MaskedTrainer, "train", lambda self, **_: made.append(self))
    data = {"mask_rate": 0.4, "whole_words": True, "pack_sentences": False, "max_length": 40}
    rates = {"learn_rate": 0.5, "bias_rate_scale": 4, "weight_decay": 0.2, "beta1": 0.8, "beta2": 0.7}
    pretrain(corpus, tmp_path / "lm", recipe(encoder, dropout=0.3, **data, **rates))
    model, examples, groups = made[0].model, made[0].train_dataset, made[0].optimizer.param_groups
    assert (examples.masker.rate, examples.masker.whole_words) == (0.4, True)
    blocks = list(examples.blocks["ids"])
    assert max(map(len, blocks)) <= 38
    assert not [ids for ids in blocks if ". The " in examples.masker.windower.tokenizer.decode(ids)]
    assert {module.p for module in model.modules() if isinstance(module, torch.nn.Dropout)} == {0.3}
    found = {id(w): (group["initial_lr"], group["weight_decay"]) for group in groups for w in group["params"]}
    parts = (model.lm_head.bias, model.lm_head.layer_norm.weight, model.lm_head.dense.weight)
    assert [found[id(part)] for part in parts] == [(2, 0), (0.5, 0), (0.5, 0.2)]
    assert {group["betas"] for group in groups} == {(0.8, 0.7)}


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert", "xlm-roberta"])
def test_training_lowers_the_loss_and_writes_a_plain_folder(tiny_model, corpus, tmp_path, kind, capsys):
    flags = ["--max-steps", 15, "--learn-rate", 0.01, "--json"]
    base = tiny_model(kind)
    capsys.readouterr()
    assert domainlm("pretrain", corpus, tmp_path / "lm", "--base", base, "--set", "whole_words=true", *flags) is None
    report = json.loads(capsys.readouterr().out)
    assert report["heldout_loss"] < report["heldout_loss_before"] - 0.2
    assert [path.name for path in tmp_path.iterdir()] == ["lm"]
    assert not AutoModelForMaskedLM.from_pretrained(tmp_path / "lm", output_loading_info=True)[1]["missing_keys"]


def test_the_quick_recipe_freezes_the_bottom_and_keeps_part_of_the_base(encoder, corpus, tmp_path):
    quick = Recipe.load(ROOT / "configs/pretrain-quick.cfg", base=str(encoder), max_steps=3, snapshot_steps=2)
    pretrain(corpus, tmp_path / "kept", quick)
    pretrain(corpus, tmp_path / "full", replace(quick, keep_base=0.0))
    for part in (".", "snapshots/step-2"):
        kept, full = (weights(tmp_path / name / part) - weights(encoder) for name in ("kept", "full"))
        assert full.abs().max() > 1e-5 and torch.allclose(kept, (1 - quick.keep_base) * full, atol=1e-6)
    layers = zip(
        *(load_masked_lm(model).base_model.encoder.layer for model in (encoder, tmp_path / "full")), strict=True
    )
    assert [fingerprint(old) == fingerprint(new) for old, new in layers] == [True, False]


def test_accumulation_changes_nothing(encoder, corpus, tmp_path):
    for size in (8, 2):
        pretrain(corpus, tmp_path / str(size), recipe(encoder, dropout=0.0, device_batch_size=size))
    assert torch.allclose(weights(tmp_path / "8"), weights(tmp_path / "2"), atol=1e-4)


@pytest.mark.parametrize(("text", "positions"), [("Stable.", 66), ("the " * 510, 514)], ids=["one word", "full block"])
def test_extreme_blocks_give_a_finite_loss(tiny_model, tmp_path, text, positions):
    (tmp_path / "a.txt").write_text(text)
    build_corpus([tmp_path / "a.txt"], tmp_path / "corpus")
    base = tiny_model(positions=positions)
    pretrain(tmp_path / "corpus", tmp_path / "lm", recipe(base, batch_size=1, max_length=9999))
    assert weights(tmp_path / "lm").isfinite().all() and not weights(tmp_path / "lm").equal(weights(base))


def test_an_interrupted_run_resumes_and_a_changed_one_does_not(encoder, corpus, tmp_path, monkeypatch):
    pretrain(corpus, tmp_path / "unbroken", recipe(encoder))
    read, seen = MaskedBlocks.__getitem__, []

    def interrupt(data, index):
        if index >= 5 * 8:
            raise KeyboardInterrupt
        return read(data, index)

    monkeypatch.setattr(MaskedBlocks, "__getitem__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        pretrain(corpus, tmp_path / "lm", recipe(encoder, save_steps=3))
    assert not (tmp_path / "lm").exists()
    (next((tmp_path / "lm-runs").iterdir()) / "checkpoint-5").mkdir()  # as if it had been killed while saving

    monkeypatch.setattr(MaskedBlocks, "__getitem__", lambda data, index: seen.append(index) or read(data, index))
    pretrain(corpus, tmp_path / "lm", recipe(encoder, seed=1))
    assert min(seen) == 0
    seen.clear()
    pretrain(corpus, tmp_path / "lm", recipe(encoder))
    assert min(seen) == 3 * 8 and weights(tmp_path / "lm").equal(weights(tmp_path / "unbroken"))
    seen.clear()
    pretrain(corpus, tmp_path / "lm", recipe(encoder))
    assert not seen


@pytest.fixture(scope="module")
def interrupted(encoder, corpus, tmp_path_factory):
    """A folder with a run that has a checkpoint and two snapshots, and the recipe that goes on with it."""
    folder, plan = tmp_path_factory.mktemp("run"), recipe(encoder, max_steps=3, save_steps=2, snapshot_steps=1)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(run, "_average_with_base", None)
        pretrain(corpus, folder / "lm", plan)
    return folder, plan


@pytest.mark.parametrize("name", ["model.safetensors", "optimizer.pt", "trainer_state.json"])
@pytest.mark.parametrize(("harm", "old"), [("missing", False), ("damaged", False), ("missing", True)])
def test_a_checkpoint_that_lost_a_file_is_named(interrupted, corpus, tmp_path, name, harm, old):
    shutil.copytree(interrupted[0], tmp_path, dirs_exist_ok=True)
    (file,) = tmp_path.glob(f"lm-runs/*/checkpoint-2/{name}")
    file.unlink() if harm == "missing" else file.write_bytes(file.read_bytes()[:100])
    if old:
        file.with_name("complete").write_text("")
    with pytest.raises(DomainLMError, match=f"checkpoint-2: its .* is {harm}. Put it back, or delete"):
        pretrain(corpus, tmp_path / "lm", interrupted[1])


def test_a_first_release_run_resumes_and_lost_weights_count_as_not_made(interrupted, corpus, tmp_path, caplog):
    shutil.copytree(interrupted[0], tmp_path, dirs_exist_ok=True)
    next(tmp_path.glob("lm-runs/*/checkpoint-2/complete")).write_text("")
    next(tmp_path.glob("lm-runs/*/snapshots/step-1/model.safetensors")).unlink()
    with caplog.at_level("INFO", "spacy_domainlm"):
        pretrain(corpus, tmp_path / "lm", interrupted[1])
    assert "Resuming" in caplog.text and [path.name for path in tmp_path.glob("lm/snapshots/*")] == ["step-2"]
    resumed = weights(tmp_path / "lm")
    (tmp_path / "lm/model.safetensors").unlink()
    pretrain(corpus, tmp_path / "lm", interrupted[1])
    assert weights(tmp_path / "lm").equal(resumed)


@pytest.mark.parametrize("room", [0.5, 1.5], ids=["for the weights", "for the optimizer"])
def test_no_room_gets_one_line(encoder, corpus, tmp_path, room):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * (encoder / "model.safetensors").stat().st_size), limits[1]))
    try:
        with pytest.raises(DomainLMError, match="^The weights for .* cannot be written .*$"):
            pretrain(corpus, tmp_path / "lm", recipe(encoder, max_steps=2, save_steps=1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_second_run_for_the_folder_stops(encoder, corpus, tmp_path, monkeypatch):
    loss, messages = trainer._mean_loss, []

    def meanwhile(*arguments, **settings):
        monkeypatch.undo()
        messages.append(domainlm("pretrain", corpus, tmp_path / "lm", "--base", encoder, "--max-steps", 2))
        return loss(*arguments, **settings)

    monkeypatch.setattr(trainer, "_mean_loss", meanwhile)
    assert pretrain(corpus, tmp_path / "lm", recipe(encoder, max_steps=1))["steps"] == 1
    assert "Another run is writing" in messages[0]


def test_budgets(encoder, corpus, tmp_path):
    assert pretrain(corpus, tmp_path / "a", recipe(encoder, max_steps=10**6, max_minutes=1e-5))["steps"] == 1
    assert pretrain(corpus, tmp_path / "b", recipe(encoder, max_steps=0, epochs=0.5))["epochs"] == pytest.approx(
        0.5, abs=0.1
    )


def test_a_non_finite_loss_keeps_the_checkpoint_and_the_earlier_model(encoder, corpus, tmp_path, monkeypatch):
    pretrain(corpus, tmp_path / "lm", recipe(encoder, max_steps=1))
    earlier, factors, loss = weights(tmp_path / "lm"), iter([1, 1, 1, math.nan]), trainer._mean_loss
    monkeypatch.setattr(trainer, "_mean_loss", lambda *a, **k: loss(*a, **k) * next(factors))
    with pytest.raises(DomainLMError, match="Non-finite loss after step 3.*checkpoint-3"):
        pretrain(corpus, tmp_path / "lm", recipe(encoder, save_steps=1))
    (only,) = tmp_path.glob("lm-runs/*/checkpoint-*")
    assert weights(only).isfinite().all() and weights(tmp_path / "lm").equal(earlier)


def test_weights_that_the_last_step_ruined_are_not_saved(encoder, corpus, tmp_path, monkeypatch):
    loss = trainer._mean_loss  # the root of 0 is finite, and its gradient is not
    monkeypatch.setattr(trainer, "_mean_loss", lambda *a, **k: (0 * loss(*a, **k)).sqrt().clone())
    with pytest.raises(DomainLMError, match="Non-finite weights after step 1"):
        pretrain(corpus, tmp_path / "lm", recipe(encoder, max_steps=1))
    assert not (tmp_path / "lm").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set", "lern_rate=1"], "no setting 'lern_rate'"),
        (["--set", "mask_rate=15"], "from 0 to 1"),
        (["--set", "batch_size=many"], "of type int"),
        (["--max-steps", "0"], "both 0"),
        (["--recipe", ROOT / "configs/surgical.cfg"], "not a recipe"),
        (["--recipe", "gone.cfg"], "gone.cfg"),
        (["--base", ROOT / "gone"], "Cannot load the model"),
        (["--base", ROOT / "docs"], "Cannot load the model"),
    ],
)
def test_wrong_settings_get_one_line(corpus, tmp_path, flags, cause):
    message = domainlm("pretrain", corpus, tmp_path / "lm", *flags)
    assert cause in message and "\n" not in message
    assert not list(tmp_path.iterdir())


def test_perplexity_and_probe(encoder, scorer, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("The skin was closed.")
    assert domainlm("perplexity", encoder, tmp_path / "a.txt", "--json") is None
    figures = json.loads(capsys.readouterr().out)
    (scores,) = scorer.piece_scores(scorer.windower.split(["The skin was closed."]))
    assert figures["pseudo_perplexity"] == pytest.approx(math.exp(-numpy.mean(scores)))
    assert figures["perplexity"] == pytest.approx(math.exp(figures["loss"]))

    (tmp_path / "p.csv").write_text("text,answer\nThe <mask>.,skin\nThe <mask>.,cholecystectomy\n")
    assert domainlm("probe", encoder, tmp_path / "p.csv", "--json") is None
    ranks = [scorer.word_rank("The <mask>.", word) for word in ("skin", "cholecystectomy")]
    assert json.loads(capsys.readouterr().out)["mrr"] == pytest.approx((1 / ranks[0] + 1 / ranks[1]) / 2)
    (tmp_path / "p.csv").write_text("text,answer\nThe skin.,skin\n")
    assert "p.csv:2: a probe needs one <mask>" in domainlm("probe", encoder, tmp_path / "p.csv")
