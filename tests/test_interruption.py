"""Pre-training that is really killed."""

import json
import re
import shutil
import signal
import sys
from dataclasses import asdict

import pytest
from helpers import python
from test_pretraining import recipe, weights

from spacy_domainlm.models.checkpoints import find_snapshots, load_tokenizer
from spacy_domainlm.pretraining.run import pretrain

# Forks a run for each moment, which is killed at the nth call of a function, and at last lets one finish.
KILLER = """
import gc, json, os, shutil, signal, sys, torch
from spacy_domainlm.pretraining import blocks
from spacy_domainlm.pretraining import recipe
from spacy_domainlm.pretraining import run, trainer

def doom(owner, name, nth):
    original, calls = getattr(owner, name), iter(range(1, 10**6))
    def doomed(*arguments, **settings):
        if next(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **settings)
    setattr(owner, name, doomed)

MOMENTS = [
    (blocks, "pack", 2),                       # writing the blocks
    (torch, "save", 2),                        # half-way through the first checkpoint
    (blocks.MaskedBlocks, "__getitem__", 28),  # between checkpoints
    (trainer, "mark_whole", 1),                # a checkpoint is written, but not yet marked
    (shutil, "rmtree", 1),                     # the older checkpoint is still there
    (run, "write_json", 1),                    # saving the result
    (run, "_remove_run", 1),                   # tidying up
    None,
]
import transformers.models.roberta.modeling_roberta
gc.freeze()
for moment in MOMENTS:
    if not (child := os.fork()):
        if moment:
            doom(*moment)
        run.pretrain(sys.argv[1], sys.argv[2], recipe.Recipe(**json.loads(sys.argv[3])))
        os._exit(0)
    print("ended", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_run_that_is_killed_again_and_again_reaches_the_same_weights(encoder, corpus, tmp_path):
    plan = recipe(encoder, strategy="extend", vocab_size=600, max_steps=9, save_steps=2, snapshot_steps=3)
    pretrain(corpus, tmp_path / "unbroken", plan)
    output = python("-c", KILLER, corpus, tmp_path / "lm", json.dumps(asdict(plan))).stdout
    assert re.findall(r"ended (\S+)", output) == [str(-signal.SIGKILL)] * 7 + ["0"], output
    for model in (".", "snapshots/step-3", "snapshots/step-6"):
        assert weights(tmp_path / "lm" / model).equal(weights(tmp_path / "unbroken" / model))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lm", "unbroken"]


def test_snapshots_are_whole_models_and_keep_their_share_of_the_base(encoder, corpus, tmp_path):
    for name, share in (("full", 0.0), ("half", 0.5)):
        pretrain(corpus, tmp_path / name, recipe(encoder, snapshot_steps=2, keep_base=share))
    full, half = (find_snapshots(tmp_path / name) for name in ("full", "half"))
    assert list(full) == [2, 4] and len(load_tokenizer(full[2])) == len(load_tokenizer(encoder))
    assert not weights(full[2]).equal(weights(full[4]))
    assert weights(half[4]).allclose((weights(full[4]) + weights(encoder)) / 2, atol=1e-6)


def test_a_changed_tokenizer_in_the_base_is_noticed(encoder, corpus, tmp_path):
    base = shutil.copytree(encoder, tmp_path / "base")
    first = pretrain(corpus, tmp_path / "lm", recipe(base, max_steps=1))
    state = json.loads((base / "tokenizer.json").read_text(encoding="utf-8"))
    del state["model"]["merges"][-50:]
    (base / "tokenizer.json").write_text(json.dumps(state), encoding="utf-8")
    assert pretrain(corpus, tmp_path / "lm", recipe(base, max_steps=1))["run"] != first["run"]
