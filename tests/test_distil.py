"""Small pipelines."""

import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
import spacy
from helpers import SENTENCE, domainlm, texts_of, write_notes
from hypothesis import given
from hypothesis import strategies as st
from tiny import DATA, ROOT

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.files import read_json
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.project.distil import command, course, distil_pipeline, lessons, student
from spacy_domainlm.project.optimize import optimize_pipeline
from spacy_domainlm.text.tokenizer import blank

ENGLISH = blank("en")


def notes_from(labels, folder):
    """The labelled sentences without their labels. The first sentence is the one that is held out."""
    texts = [record["text"] for document in read_labelled([DATA / labels]) for record in document.sentences]
    return write_notes(folder / "notes.jsonl", ["\n\n".join(["Zubizarreta left.", "Zubizarreta fell.", *texts])])


def hurry(patch, steps):
    for name, value in {"_LEAST_STEPS": steps, "_MOST_PASSES": 1, "_RATE": 0.02, "_WARM_UP": 3}.items():
        patch.setattr(course, name, value)
    patch.setattr(student, "_ENCODER_RATE", 0.02)


@pytest.fixture(scope="module")
def small(tmp_path_factory, pipeline_dir, encoder):
    folder = tmp_path_factory.mktemp("small")
    (notes := notes_from("small.labels", folder)).chmod(0o600)
    with pytest.MonkeyPatch.context() as patch:
        hurry(patch, 60)
        assert domainlm("distil", pipeline_dir, notes, folder / "out", "--base", encoder, "--layers", 1) is None
    return folder / "out"


def test_it_learns_the_teachers_annotations_from_text_alone(small, nlp):
    own = spacy.load(small)
    assert own.pipe_names == [name for name in nlp.pipe_names if name != "masked_lm"]
    assert len(own.get_pipe("transformer").model.transformer.encoder.layer) == 1
    ours, theirs = own(SENTENCE), nlp(SENTENCE)
    assert texts_of(ours) == texts_of(theirs) and ours._.steps and ours.cats == pytest.approx(theirs.cats, abs=0.1)
    assert [(e.kb_id_, e._.assertion) for e in ours.ents] == [(e.kb_id_, e._.assertion) for e in theirs.ents]
    with pytest.raises(DomainLMError, match="small pipeline has no language model"):
        _ = ours._.pseudo_perplexity
    assert read_json(small / "distillation.json")["agreement"]


def test_it_leaves_no_word_of_the_text_behind(small):
    assert sorted(path.name for path in small.parent.iterdir()) == ["notes.jsonl", "out"]
    assert not any(b"Zubizarreta" in path.read_bytes() for path in small.rglob("*") if path.is_file())
    assert not small.stat().st_mode & 0o077


def test_it_can_be_optimized(small, tmp_path):
    optimize_pipeline(small, tmp_path / "int8", sample=write_notes(tmp_path / "a.jsonl", [SENTENCE]))
    rounded = spacy.load(tmp_path / "int8")
    assert rounded.meta["name"] == "surgical_pipeline_small_int8"
    assert texts_of(rounded(SENTENCE)) == texts_of(spacy.load(small)(SENTENCE))


def test_a_stopped_run_resumes_in_dutch_with_labels(dutch_dir, dutch, encoder, tmp_path, monkeypatch):
    hurry(monkeypatch, 60)
    calls, notes = [], notes_from("small-icf.tsv", tmp_path)

    def counted(function):
        def call(*arguments):
            calls.append(function.__name__)
            if len(calls) == 50:
                raise KeyboardInterrupt
            function(*arguments)

        return call

    for function in (lessons.write_lesson, lessons.learn_lesson, lessons.learn_labels):
        monkeypatch.setattr(command, function.__name__, counted(function))
    settings = {"base": encoder, "labels": DATA / "small-icf.tsv"}
    with pytest.raises(KeyboardInterrupt):
        distil_pipeline(dutch_dir, notes, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists() and not (tmp_path / ".out.work").stat().st_mode & 0o077
    report = distil_pipeline(dutch_dir, notes, tmp_path / "out", **settings)
    assert calls.count("write_lesson") == 1 and len(calls) == 1 + 60 + 1 and calls.count("learn_labels") >= 30
    assert report["labelled_sentences"]
    ours, theirs = (own("Pt mobiliseert niet.") for own in (spacy.load(tmp_path / "out"), dutch))
    assert (
        ours._.icf_levels == pytest.approx(theirs._.icf_levels, abs=0.6) and theirs._.icf_levels and ours.vector.any()
    )


def test_a_workflow_distils_within_its_time_and_packages(pipeline_dir, labels, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "project.yml", tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    shutil.copytree(pipeline_dir, "training/surgical/model-last")
    shutil.copytree(labels.parent, "corpus/surgical-labels")
    shutil.copy(labels, "corpus/surgical-labels/dev.spacy")
    Path("corpus/surgical-text").mkdir()
    notes_from("small.labels", tmp_path).rename("corpus/surgical-text/train.jsonl")
    overrides = [f"--vars.small_base={encoder}", "--vars.small_minutes=0.0001"]
    monkeypatch.setenv("WEASEL_CONFIG_OVERRIDES", shlex.join(overrides))
    assert [domainlm("step", "surgical", step) for step in ("distil", "small-package", "publish")] == [None] * 3
    assert read_json(Path("training/small/distillation.json"))["passes"] <= 1
    with zipfile.ZipFile(next(Path("packages").glob("en_surgical_pipeline_small-*.whl"))) as wheel:
        card = next(wheel.read(name).decode() for name in wheel.namelist() if name.endswith("METADATA"))
    assert "It has no masked scoring" in card and "Entity F1" in card and str(encoder) not in card


def test_what_cannot_be_distilled_is_refused(pipeline_dir, encoder, small, tmp_path):
    notes, out = notes_from("small.labels", tmp_path), tmp_path / "out"
    ENGLISH.to_disk(tmp_path / "blank")
    (tmp_path / "a.jsonl").write_text('{"text": "A cat.", "entities": [{"start": 2, "end": 5, "label": "PET"}]}')
    for arguments, message in {
        (tmp_path / "blank", notes, out): "nothing to distil",
        (pipeline_dir, write_notes(tmp_path / "few.jsonl", [SENTENCE] * 50), out): "has 1 different sentences",
        (pipeline_dir, notes, out, "--labels", tmp_path / "a.jsonl"): "has no label 'PET'",
        (pipeline_dir, notes, out, "--max-minutes", 0): "more than 0",
        (pipeline_dir, notes, tmp_path): "not written by this command",
        (small, notes, small): "would be replaced",
    }.items():
        assert message in domainlm("distil", *arguments, "--base", encoder)
    assert not out.exists()


@given(st.lists(st.lists(st.integers(0, 200), max_size=50), max_size=4))
def test_each_sentence_is_learnt_or_held_out_once_in_any_order(notes):
    texts = [" ".join(f"He slept on day {n}." for n in note) for note in [*notes, range(10)]]
    taught, held_out = drawn = lessons.draw_sentences(ENGLISH, texts)
    expected = {f"He slept on day {n}." for note in [*notes, range(10)] for n in note}
    assert sorted([*held_out, *(text for own in taught for text in own)]) == sorted(expected) and held_out
    assert lessons.draw_sentences(ENGLISH, texts[::-1]) == drawn


def test_of_much_text_the_same_sample_is_read_in_any_order(monkeypatch):
    monkeypatch.setattr(lessons, "_MOST_CHARACTERS", 400)
    texts = [f"He slept on day {n}." for n in range(100, 400)]
    (taught,), held_out = drawn = lessons.draw_sentences(ENGLISH, texts)
    assert len(taught + held_out) == 20 and lessons.draw_sentences(ENGLISH, texts[::-1]) == drawn
