"""New vocabularies, recipes, and training on several processes."""

import json
import os
import shutil
import sys

import pytest
import torch
from helpers import SENTENCE, load_config, python, read_jsonl, train_config, write_notes
from hypothesis import given
from hypothesis import strategies as st
from test_pretraining import recipe, weights
from tiny import PROSE, ROOT
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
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


def words_of(folder):
    return {piece.removeprefix("Ġ") for piece in load_tokenizer(folder).get_vocab()}


@pytest.mark.parametrize(("strategy", "others"), [("extend", 6), ("scratch", 20)])
def test_a_name_in_one_patients_note_is_no_piece(encoder, tmp_path, strategy, others):
    """Among few documents the note is cut into its sections, and among many too once it is as long as a book."""
    days = (f"# Day {n}\n\n" + f"On day {n} Zorblat walked with Zorblat's son. " * 20 for n in range(40))
    notes = ["\n\n".join(days), *(f"Case {n}: the anastomosis held." for n in range(others))]
    build_corpus([write_notes(tmp_path / "a.jsonl", notes)], tmp_path / "corpus", heldout=0)
    assert sum("Zorblat" in record["text"] for record in read_jsonl(tmp_path / "corpus/train.jsonl")) > 5
    plan = {"strategy": strategy, "max_steps": 1, "layers": 1, "width": 16, "max_length": 32}
    report = pretrain(tmp_path / "corpus", tmp_path / "lm", recipe(encoder, **plan))
    words = words_of(tmp_path / "lm")
    assert "anastomosis" in words and not {word for word in words if len(word) > 1 and word in "Zorblat"}
    assert report["vocabulary"] == {"min_documents": 5}
    further = pretrain(tmp_path / "corpus", tmp_path / "further", recipe(tmp_path / "lm", max_steps=1))
    assert further["vocabulary"] == report["vocabulary"]


def test_a_single_document_teaches_no_piece_unless_it_is_allowed(tmp_path, caplog):
    text = ["Zorblat slept. " * 9]
    assert len(train_vocabulary(text, Recipe(), 1, tmp_path / "a.json")) == 261 and "single document" in caplog.text
    assert "ĠZorblat" in train_vocabulary(text, Recipe(min_documents=1), 1, tmp_path / "b.json").get_vocab()


def test_a_corpus_of_the_first_release_trains_and_promises_nothing(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "corpus")
    records = [{"id": record["id"], "text": record["text"]} for record in read_jsonl(corpus / "train.jsonl")]
    (tmp_path / "corpus/train.jsonl").write_text("\n".join(map(json.dumps, records)))
    plan = recipe("unused", strategy="scratch", max_steps=1, layers=1, width=16)
    assert pretrain(tmp_path / "corpus", tmp_path / "lm", plan)["vocabulary"] == {"min_documents": None}
    assert "patient" in words_of(tmp_path / "lm")


def test_with_no_minimum_the_vocabulary_is_plain_byte_level_bpe(tmp_path):
    texts = [" ".join(path.read_text(encoding="utf-8").split()) for path in sorted(PROSE.glob("*.md"))[:2]]
    texts.append("½ µg's... " * 10_001)
    plain, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=895, min_frequency=2, initial_alphabet=alphabet))
    ours = train_vocabulary(texts, Recipe(vocab_size=900, min_documents=1), 1, tmp_path / "a.json")
    assert ours.tokenize(texts[0]) == plain.encode(texts[0]).tokens


def test_every_piece_is_in_enough_documents(tmp_path_factory):
    @given(st.lists(st.text("ab é.", min_size=1, max_size=30), min_size=3, max_size=6))
    def check(texts):
        cache = tmp_path_factory.mktemp("pieces") / "a.json"
        tokenizer = train_vocabulary(texts, Recipe(vocab_size=300, min_documents=3), 1, cache)
        spelt = ["".join(tokenizer.tokenize(text)) for text in texts]
        for piece in tokenizer.convert_ids_to_tokens(list(range(261, len(tokenizer)))):
            assert sum(piece in text for text in spelt) >= 3

    check()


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
import datetime, os, sys, time, torch.distributed
from spacy_domainlm.cli import main
from spacy_domainlm.pretraining import run

def wait_at_most(seconds):
    torch.distributed.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=seconds))

def after(action, function):
    return lambda *arguments: (action(), function(*arguments))[1]

other = os.fork()
os.environ.update(dict.fromkeys(("RANK", "LOCAL_RANK"), "0" if other else "1"))
torch.distributed.init_process_group("gloo", "file://" + sys.argv.pop(1), world_size=2, rank=int(os.environ["RANK"]))
torch.distributed.barrier()
wait_at_most(0.3)  # preparing takes longer than the processes would wait for each other
run.load_blocks = after(lambda: time.sleep(1), run.load_blocks)
run.training_arguments = after(lambda: wait_at_most(180), run.training_arguments)
try:
    main()
finally:
    assert not (other and os.wait()[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_wait_for_the_blocks_and_reach_the_weights_of_one(encoder, corpus, tmp_path):
    pretrain(corpus, tmp_path / "one", recipe(encoder, strategy="extend", vocab_size=600, dropout=0.0))
    flags = ["--base", encoder, "--strategy", "extend", "--max-steps", 6, "--learn-rate", 0.003, "--save-steps", 4]
    flags += [part for setting in ("vocab_size=600", "dropout=0", "precision=fp32") for part in ("--set", setting)]
    command = ["-c", RANK, tmp_path / "meet", "pretrain", corpus, tmp_path / "two", *flags]
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"MASTER_ADDR": "127.0.0.1"}
    python(*command, env={**os.environ, **shared})
    assert torch.allclose(weights(tmp_path / "two"), weights(tmp_path / "one"), atol=1e-4)
