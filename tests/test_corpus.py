import json
import random

import pytest
from helpers import domainlm
from tiny import PROSE

from spacy_domainlm.pretraining.cleaning import clean
from spacy_domainlm.pretraining.corpus import build_corpus
from spacy_domainlm.pretraining.deduplication import Store

WORDS = sorted(set(next(iter(sorted(PROSE.glob("*.md")))).read_text(encoding="utf-8").lower().split()))


def note(seed, words=60):
    return " ".join(word for word in random.Random(seed).choices(WORDS, k=words) if word.isalpha()) + "."


def build(tmp_path, notes, **settings):
    (tmp_path / "notes.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in notes))
    summary = build_corpus([tmp_path / "notes.jsonl"], tmp_path / "corpus", **settings)
    sides = ((tmp_path / "corpus" / f"{name}.jsonl").read_text().splitlines() for name in ("train", "heldout"))
    return summary, *([json.loads(line)["text"] for line in side] for side in sides)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("See https://a.org/b?c=1, or (www.b.org).", "See, or."),
        ("It leaks [12] or not [3, 4-6].", "It leaks or not."),
        ("It leaks (Smith et al., 2004; Li and Wu 2010a).", "It leaks."),
        ("It leaks.¹²,¹³ It is 4 cm².", "It leaks. It is 4 cm²."),
        ("A 3-0 [sic] suture (March, 2004) at (2 cm).", "A 3-0 [sic] suture (March, 2004) at (2 cm)."),
    ],
)
def test_urls_and_citations_go(text, cleaned):
    assert clean(text) == cleaned


def test_documents_stay_whole_and_duplicates_go(tmp_path):
    notes = [f"{note(n)}\n\n{note(-n - 100)}" for n in range(40)]
    summary, train, heldout = build(tmp_path, [*notes, notes[3].upper(), "", notes[4]], heldout=0.2)
    assert sorted(train + heldout) == sorted(notes)
    assert 6 <= len(heldout) <= 10 and summary["duplicate_paragraphs"] == 4


@pytest.mark.parametrize("seed", range(3))
def test_near_duplicates_stay_on_one_side(tmp_path, seed):
    notes = [note(n, 120) for n in range(30)]
    summary, train, heldout = build(tmp_path, notes + [text[:-1] + " again." for text in notes], heldout=0.4, seed=seed)
    assert summary["near_duplicates"] == 30 and train and heldout
    assert not {text[:100] for text in train} & {text[:100] for text in heldout}


@pytest.mark.parametrize("heading", ["# Part {}\n\n", "CHAPTER {}\n\n", ""])
def test_a_book_is_split_by_section(tmp_path, heading):
    book = "\n\n".join(heading.format(n) + note(n, 400) + "\n\n" + note(n + 100) for n in range(30))
    _, train, heldout = build(tmp_path, [book], heldout=0.2)
    assert len(train) > len(heldout) > 0
    assert all(text.count("\n\n") == 2 for text in heldout) or not heading


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.txt", None, "no file or folder"),
        ("a.txt", " \n", "corpus is empty"),
        ("a.csv", "id,text\n1,", "corpus is empty"),
    ],
)
def test_bad_input_leaves_the_earlier_corpus(tmp_path, name, content, cause):
    build(tmp_path, [note(n) for n in range(20)])
    before = {path: path.read_bytes() for path in (tmp_path / "corpus").iterdir()}
    if content is not None:
        (tmp_path / name).write_text(content)
    assert cause in domainlm("corpus", tmp_path / name, tmp_path / "corpus")
    assert {path: path.read_bytes() for path in (tmp_path / "corpus").iterdir()} == before


def test_a_second_run_for_the_folder_stops_and_leaves_the_first_whole(tmp_path, monkeypatch):
    hold_out, messages = Store.hold_out, []

    def meanwhile(store, share):
        monkeypatch.undo()
        messages.append(domainlm("corpus", PROSE, tmp_path / "corpus"))
        hold_out(store, share)

    monkeypatch.setattr(Store, "hold_out", meanwhile)
    notes = [note(n) for n in range(20)]
    _, train, heldout = build(tmp_path, notes)
    assert "Another run is writing" in messages[0] and sorted(train + heldout) == sorted(notes)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "notes.jsonl"]


def test_a_folder_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "not written by this command" in domainlm("corpus", PROSE, tmp_path)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_evaluation_sentences_are_kept_out(tmp_path):
    (tmp_path / "probes.csv").write_text("text,answer\nThe <mask> was closed.,skin\n")
    (tmp_path / "dev.txt").write_text("A drain was left [3]. Nothing else.")
    notes = ["We began. The SKIN was\nclosed. We ended.", "A drain was left.\n\nShe woke."]
    summary, train, _ = build(tmp_path, notes, heldout=0, exclude=[tmp_path / "probes.csv", tmp_path / "dev.txt"])
    assert (summary["excluded_sentences"], train) == (2, ["We began.\nWe ended.", "She woke."])


def test_a_mix_joins_the_training_side_up_to_its_share_and_gives_no_probe_away(tmp_path):
    (tmp_path / "own.txt").write_text("\n\n".join(f"The wound number {n} was closed in layers." for n in range(70)))
    prose = ["A glossectomy takes away the tongue.", "A glossectomy is rare.", *(f"Fact {n} stays." for n in range(20))]
    (tmp_path / "mix.txt").write_text(" ".join(prose))
    (tmp_path / "probes.csv").write_text("text,answer\nGlossectomy: the <mask> is removed.,tongue")
    mix, exclude = [tmp_path / "mix.txt"], [tmp_path / "probes.csv"]
    summary = build_corpus([tmp_path / "own.txt"], tmp_path / "corpus", mix=mix, exclude=exclude, heldout=0)
    train = (tmp_path / "corpus/train.jsonl").read_text()
    assert summary["mix"] == {"words": 64, "repeats": 4} and train.count("is rare") == 4 and "tongue" not in train
