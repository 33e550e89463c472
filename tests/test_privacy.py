"""Notes stay where the user put them: in files no more open than the input, and in no message."""

import errno
import json
import logging
import os
import shutil
import signal
import stat
import tempfile

import pytest
from helpers import domainlm
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm import files
from spacy_domainlm.files import replacing
from spacy_domainlm.permissions import made_from
from spacy_domainlm.pretraining import run
from spacy_domainlm.pretraining.recipe import Recipe

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes")


@pytest.fixture(autouse=True, scope="module")
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def written(path, rights, text="Stable."):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(rights)
    return path


def write(target, *inputs):
    with made_from(inputs), replacing(target) as new:
        assert mode(new.parent) == 0o700
        new.write_text("Stable.")
    return mode(target)


@given(st.lists(st.sampled_from([0o600, 0o640, 0o604, 0o644, 0o664, 0o666]), min_size=2, max_size=4))
def test_a_file_has_the_rights_that_all_inputs_and_the_old_file_share(tmp_path_factory, rights):
    folder, shared = tmp_path_factory.mktemp("modes"), 0o644
    old, *inputs = (written(folder / str(n), own) for n, own in enumerate(rights))
    for own in rights:
        shared &= own
    assert write(old, *inputs) == shared


def test_a_closed_folder_counts_unless_the_output_is_in_it_too(tmp_path):
    note = written(tmp_path / "closed" / "note.txt", 0o644)
    note.parent.chmod(0o700)
    (tmp_path / "link.txt").symlink_to(note)
    assert write(note.with_name("beside"), note) == 0o644
    assert [write(tmp_path / f"from-{path.name}", path) for path in (note, note.parent, tmp_path / "link.txt")] == [
        0o600
    ] * 3


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="Only root can give a file to any group")
def test_the_rights_of_one_group_do_not_pass_to_another(tmp_path):
    os.chown(note := written(tmp_path / "note.txt", 0o640), -1, os.getegid() + 1)
    assert write(tmp_path / "out", note) == 0o600


MARKER = "Zorblat"
NOTE = f"The duct of {MARKER} was clipped."
GOOD = json.dumps({"id": 1, "text": NOTE, "entities": [{"start": 4, "end": 8, "label": "ANATOMY"}]})
FAULTS = {
    "no-header.csv": f"{MARKER} Quux,MRN483921,HIV positive\n",
    "open-quote.csv": f'id,text\n1,"{NOTE}\n2,{NOTE}" x"\n',
    "broken.jsonl": f'{{"text": "{NOTE}\n',
    "no-text.jsonl": json.dumps({"text": [NOTE], "entities": [{"start": 12, "end": 900, "label": NOTE}]}),
    "damaged.xlsx": NOTE,
}


@pytest.fixture
def commands(nlp, dutch, encoder, tmp_path, monkeypatch, quick_runs):
    """Each command that reads notes, with {} for its input and OUT for the folder of its output."""
    monkeypatch.chdir(tmp_path)  # in a project, `review` would first read all its labels
    loaded = {"surgical": nlp, "dutch": dutch}
    for module in ("batch.runner", "evaluation.pipeline"):
        monkeypatch.setattr(f"spacy_domainlm.{module}.load_pipeline", lambda name: loaded.get(name, name))
    return [
        "annotate surgical {} OUT/a.jsonl",
        "entities surgical {} OUT/a.csv",
        "steps surgical {} OUT/a.html",
        "typical-steps surgical {} OUT/a.html",
        "review surgical {} OUT/a.json",
        "review surgical {} OUT/a.brat",
        "icf --in_csv {} --pipeline dutch --output OUT/a.csv",
        "pseudonymise {} OUT/a.xlsx --lang en --finder patterns",
        "corpus {} OUT/corpus",
        "convert {} OUT/labels --dev 0",
        "check-labels {}",
        "evaluate surgical {}",
        f"perplexity {encoder} {{}}",
        f"probe {encoder} {{}}",
        f"odd-one-out {encoder} {{}}",
    ]


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_no_command_shows_or_leaves_a_note_when_it_fails(commands, tmp_path, capfd, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    good = written(tmp_path / "in" / "good.jsonl", 0o600, GOOD)
    at_the_end = [
        raising(OSError(errno.ENOSPC, "No space left on device")),
        raising(ValueError(NOTE)),
        lambda *_: signal.raise_signal(signal.SIGTERM),
    ]
    ways = [(written(tmp_path / "in" / name, 0o600, text), files.restrict) for name, text in FAULTS.items()]
    for n, command in enumerate(commands):
        for m, (path, last_act) in enumerate(ways + [(good, act) for act in at_the_end if "OUT" in command]):
            (out := tmp_path / f"out-{n}-{m}").mkdir()
            with monkeypatch.context() as patch:
                patch.setattr(files, "restrict", last_act)
                message = domainlm(*command.replace("OUT", str(out)).format(path).split())
            assert message and "KeyError" not in str(message), (command, path.name)
            assert m != len(FAULTS) or "No space left" in message, command
            assert MARKER not in "".join([str(message), *capfd.readouterr(), caplog.text]), (command, path.name)
            for file in filter(os.path.isfile, (*out.rglob("*"), *scratch.rglob("*"))):
                assert MARKER.encode() not in file.read_bytes() or file.name.startswith("a."), (command, file.name)
                assert out not in file.parents or mode(file) == 0o600, (command, file.name)


def test_every_output_is_as_private_as_the_notes(commands, tmp_path):
    good = written(tmp_path / "in" / "good.jsonl", 0o600, GOOD)
    for n, command in enumerate(command for command in commands if "OUT" in command):
        (out := tmp_path / str(n)).mkdir()
        assert domainlm(*command.replace("OUT", str(out)).format(good).split()) is None
        assert {mode(path) & 0o077 for path in out.rglob("*")} == {0}, command


def test_checkpoints_are_as_private_as_their_corpus(corpus, encoder, tmp_path, monkeypatch):
    shutil.copytree(corpus, tmp_path / "corpus").chmod(0o700)
    seen = []
    monkeypatch.setattr(run, "_save", lambda *_: seen.extend(map(mode, tmp_path.glob("lm-runs/*"))))
    run.pretrain(tmp_path / "corpus", tmp_path / "lm", Recipe.load(None, base=str(encoder), max_steps=1))
    assert seen == [0o700] and mode(tmp_path / "lm") == 0o700
