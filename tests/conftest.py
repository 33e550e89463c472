import functools
import gc
import shutil

import pytest
import spacy
from filelock import FileLock
from helpers import load_config, train_config
from hypothesis import settings
from tiny import DATA, PROSE, ROOT, build_model

from spacy_domainlm.domains.icf.labels import convert_icf
from spacy_domainlm.pretraining.corpus import build_corpus
from spacy_domainlm.project.convert import convert_labels

LONGEST = ["workflow", "runner", "built", "spark", "training", "strategies", "tutorial", "versions"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the workers end together. The workflow needs no trained pipeline."""
    ranks = {f"test_{name}": rank for rank, name in enumerate(LONGEST)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


@pytest.fixture(autouse=True, scope="module")
def frozen_objects():
    """Each full garbage collection would otherwise walk through all that has been imported and loaded so far."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Gives a folder that `fill` has filled, in whichever worker asked first."""
    home = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent

    def folder(name, fill):
        with FileLock(home / f"{name}.lock"):
            if not (home / f"{name}.done").exists():
                (home / name).mkdir(exist_ok=True)
                fill(home / name)
                (home / f"{name}.done").touch()
        return home / name

    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Gives the folder of a tiny model; `build_model` has the options."""
    return functools.cache(lambda *args, **kwargs: build_model(tmp_path_factory.mktemp("lm"), *args, **kwargs))


@pytest.fixture(scope="session")
def encoder(once):
    return once("encoder", build_model)


@pytest.fixture(scope="session")
def labels(once):
    return once("small-labels", lambda folder: convert_labels([DATA / "small.labels"], folder, dev=0)) / "train.spacy"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    build_corpus(sorted(PROSE.glob("*.md"))[:2], folder, heldout=0.1)
    return folder


@pytest.fixture(scope="session")
def pipeline_dir(once, encoder, labels):
    """The default config on the tiny encoder, trained until it knows small.labels by heart."""
    config = load_config(encoder, labels, steps=200, **{"training.optimizer.learn_rate.initial_rate": 0.02})
    return once("surgical", lambda output: train_config(config, output)) / "model-last"


@pytest.fixture(scope="session")
def nlp(pipeline_dir):
    """Shared: a test that changes its pipeline loads its own."""
    return spacy.load(pipeline_dir)


@pytest.fixture(scope="session")
def dutch_dir(once, encoder):
    """The Dutch config on the tiny encoder, trained until it knows small-icf.tsv by heart."""

    def fill(output):
        convert_icf([DATA / "small-icf.tsv"], output / "labels", ROOT / "configs/dutch.cfg", dev=0)
        rate = {"training.optimizer.learn_rate.initial_rate": 0.01}
        train_config(load_config(encoder, output / "labels/train.spacy", "dutch.cfg", steps=200, **rate), output)

    return once("dutch", fill) / "model-last"


@pytest.fixture(scope="session")
def dutch(dutch_dir):
    return spacy.load(dutch_dir)


@pytest.fixture
def quick_runs(monkeypatch):
    """For tests of many small runs, none of which resumes: these two would take most of their time."""
    monkeypatch.setattr("spacy_domainlm.batch.runner.release_memory", lambda: None)
    monkeypatch.setattr("spacy_domainlm.batch.runner.pipeline_digest", lambda *_, **__: "")


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_context(offline=True)
