"""Every format of labels comes in by one way, and what cannot be learnt is counted."""

import json
import re
from collections import Counter

import pytest
import spacy
from helpers import SENTENCE, domainlm, read_jsonl, write_notes
from hypothesis import given
from hypothesis import strategies as st
from own import write_brat
from spacy.tokens import DocBin
from tiny import ROOT

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.pipeline import evaluate_pipeline
from spacy_domainlm.pipeline.labels import count_labels, read_labelled
from spacy_domainlm.pipeline.labels.passages import learnable, whole_texts
from spacy_domainlm.pipeline.records import record_to_doc
from spacy_domainlm.project.convert import convert_labels
from spacy_domainlm.text.tokenizer import blank

DUCT = {"start": 4, "end": 8, "label": "Duct"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (folder / name).write_bytes(text.encode())
    return folder


def converted(folder, command="convert", *flags):
    assert domainlm(command, folder, folder.with_name(f"{folder.name}-out"), "--dev", 0, *flags) is None
    return list(DocBin().from_disk(folder.with_name(f"{folder.name}-out") / "train.spacy").get_docs(blank("en").vocab))


def counted(folder):
    lost = Counter()
    return count_labels(read_labelled([folder], not_learnt=lost), not_learnt=lost)


def entities(docs):
    return [(entity.text, entity.label_) for doc in docs for entity in doc.ents]


def frames(doc):
    return [(f.predicate.text, f.roleset, [(a.label_, a.text) for a in f.arguments]) for f in doc._.frames]


def classes(docs):
    return {doc.text: {name for name, value in doc.cats.items() if value} for doc in docs}


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "The duct bled", "a.ann": "T1\tDuct 4 8\tduct\n#1\tAnnotatorNotes T1\tsure"},
        {"a.txt": "\ufeffThe duct bled", "a.ann": "\ufeffT1\tDuct 5 9\tduct\r\n"},
        {"a.txt": "\ufeff\r\n\r\nThe duct bled", "a.ann": "T1\tDuct 9 13\tduct"},
        {"a.conll": "# sent_id = 1\n# text = vitamin B\n1\tThe\tO\n2\tduct\tB-Duct\n3\tbled\tO\n"},
        {"a.txt": "-DOCSTART- -X- O\n\nThe DT O\nduct NN S-Duct\nbled VBD O"},
        {"a.conll": "The O\n\xa0 O\nduct B-Duct\nbled O", "index.csv": "file,ward\na,3"},
        {"a.jsonl": [{"text": "The duct bled", "spans": [DUCT, {**DUCT, "start": 0, "end": 3, "answer": "reject"}]}]},
        {"a.tsv": "The\tO\nduct\tI-Duct\nbled\tO"},
        {"a.jsonl": [{"text": "The duct bled", "spans": [DUCT]}, {"text": "No", "spans": [DUCT], "answer": "ignore"}]},
        {"a.jsonl": [{"text": "The duct\xa0bled", "entities": [{**DUCT, "end": 9}], "frames": None}]},
        {"a.labels": "- The [duct](Duct) bled"},
    ],
)
def test_one_entity_in_every_format(tmp_path, files):
    docs = converted(write(tmp_path / "a", files))
    assert [doc.text.split() for doc in docs] == [["The", "duct", "bled"]] and entities(docs) == [("duct", "Duct")]
    assert entities(converted(tmp_path / "a-out")) == [("duct", "Duct")]  # and from the DocBin
    assert counted(tmp_path / "a")["entities"] == 1


EVENTS = """T1\tAction 0 9\tSpin down
T2\tReagent 14 19\tcells
T3\tDevice 25 30\trotor
T4\tDevice 35 39\ttube
T5\tAction 41 45\tWash
T6\tReagent 10 19\tthe cells
T7\tAmount 46 47\t5
T8\tReagent 10 13;25 30\tthe rotor
T9\tReagent 0 3\tsalt
E1\tAction:T1 Acts-on:T2 Using:T3 Using2:T4 ARG2:T4
E2\tAction:T5 After:E1
R1\tOr Arg1:T3 Arg2:T4
A1\tUrgent E2"""


def test_brat_events_and_what_is_not_learnt(tmp_path):
    folder = write(tmp_path / "a", {"a.txt": "Spin down the cells with rotor and tube. Wash 5ml.", "a.ann": EVENTS})
    first, second = converted(folder)
    assert frames(first) == [("Spin down", "Action", [("Acts-on", "cells"), ("Using", "rotor"), ("Using", "tube")])]
    assert frames(second) == [("Wash", "Action", [])] and "steps" not in first.spans
    counts = counted(folder)
    assert (counts["entities"], counts["frames"], counts["arguments"]) == (5, 2, 3)
    assert counts["not_learnt"] == {
        "across_sentences": 1,
        "attributes": 1,
        "discontinuous": 1,
        "misaligned": 1,
        "offsets_that_miss_their_text": 1,
        "overlapping": 2,
        "relations": 1,
    }


def test_own_roles_and_triggers_in_a_labels_file(tmp_path):
    content = "+ Spin down the [cells](drug) in a tube.\n  Spin down Centrifuge | Acts-on the cells | Loc in a tube"
    (doc,) = converted(write(tmp_path / "a", {"a.labels": content}))
    assert frames(doc) == [("Spin down", "Centrifuge", [("Acts-on", "the cells"), ("Loc", "in a tube")])]
    assert entities([doc]) == [("cells", "DRUG")]


def test_names_stay_as_written_and_a_known_one_is_found_in_any_case(tmp_path):
    names = ["Drug", "drug", "Drug", "pH"]
    folder = write(tmp_path / "a", {"a.jsonl": [{"text": "The duct", "spans": [{**DUCT, "label": n}]} for n in names]})
    assert Counter(label for _, label in entities(converted(folder))) == {"Drug": 3, "pH": 1}
    assert {label for _, label in entities(converted(folder, "convert", "--entity-labels", "DRUG,pH"))} == {
        "DRUG",
        "pH",
    }
    assert "a.jsonl:4: unknown label 'pH'" in domainlm("check-labels", folder, "--entity-labels", "Drug")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.csv": "Export\n\nText;Label\na;ENT / Neck\nb;none\nc;"}, {"a": {"ENT / Neck"}, "b": {"none"}, "c": set()}),
        (
            {"a.csv": 'text,label\na,"pain, fever"\nb,Fever\nc,none'},
            {"a": {"pain", "fever"}, "b": {"fever"}, "c": set()},
        ),
        ({"a.csv": 'text,label\na,"fracture, open"\nb,sprain'}, {"a": {"fracture, open"}, "b": {"sprain"}}),
        ({"a.tsv": "sentence\tlabels\na\t['x y', 'z']\nb\t[]"}, {"a": {"x y", "z"}, "b": set()}),
        ({"a.jsonl": [{"text": "a", "label": 1}, {"text": "b", "label": 0}]}, {"a": {"1"}, "b": {"0"}}),
        ({"a.csv": "sentence,text,domain,label\n1,a,Skin care,x\n2,b,Eyes,y"}, {"a": {"x"}, "b": {"y"}}),
        ({"a.jsonl": [{"text": "The duct", "spans": [DUCT], "accept": ["x"]}]}, {"The duct": {"x"}}),
        ({"a.csv": "text,words,label\na,1,x\nb,1,y"}, {"a": {"x"}, "b": {"y"}}),
        ({"a.jsonl": [{"text": "a", "cats": {"x": True, "y": False}, "category": "z"}]}, {"a": {"x"}}),
        (
            {"a.jsonl": [{"text": "a", "accept": ["x"], "answer": "accept"}, {"text": "b", "accept": []}]},
            {"a": {"x"}, "b": set()},
        ),
        (
            {"a.jsonl": [{"text": t, "label": "x", "answer": a} for t, a in (("a", "accept"), ("b", "reject"))]},
            {"a": {"x"}, "b": set()},
        ),
    ],
)
def test_classes(tmp_path, files, expected):
    assert classes(converted(write(tmp_path / "a", files))) == expected


def test_other_scripts_and_encodings(tmp_path):
    (doc,) = converted(write(tmp_path / "a", {"a.conll": "行 O\n胆 B-X\n囊 I-X\n。 O"}), "convert", "--lang", "zh")
    assert (doc.text, entities([doc])) == ("行胆囊。", [("胆囊", "X")])
    (tmp_path / "b.csv").write_text("text,label\nБоль,да\nСон,нет", encoding="cp1251")
    docs = converted(tmp_path / "b.csv", "convert", "--lang", "ru", "--encoding", "cp1251")
    assert classes(docs) == {"Боль": {"да"}, "Сон": {"нет"}}


def test_scores(tmp_path):
    docs = converted(write(tmp_path / "a", {"a.csv": "text;Pain score;score\na;2,5;-1\nb;?;3"}))
    assert {doc.text: doc._.levels for doc in docs} == {"a": {"Pain": 2.5, "score": -1}, "b": {"score": 3}}
    assert "a.csv:2: 'score' must be a number" in domainlm(
        "check-labels", write(tmp_path, {"a.csv": "text,score\na,x"}) / "a.csv"
    )


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonl": [{"text": "Secret", "entities": []}]},
        {"a.jsonl": [{"text": "Secret", "annotations": [DUCT]}]},
        {"a.csv": "text,diagnosis\nSecret,Secret"},
        {"a.txt": "Secret"},
        {"a.txt": "Secret", "a.ann": "R1\tOr Arg1:T3 Arg2:T4"},
        {"a.txt": "Secret", "a.ann": "T1\tName 0 3\tSec"},
        {"a.conll": "Secret O"},
        {"a.csv": "text,label\na,x\nb,y", "b.csv": "text,etiqueta\nSecret,x"},
    ],
)
def test_a_file_with_no_usable_label_is_an_error(tmp_path, files):
    folder = write(tmp_path / "a", files)
    own = ["--lang", "en", "--name", "x", "--labels", folder]
    for command in (
        ["check-labels", folder],
        ["convert", folder, tmp_path / "b", "--dev", 0],
        ["init", tmp_path / "b", *own],
    ):
        message = domainlm(*command)
        assert re.search("no labelled|None of the labels|no column 'label'", message) and "Secret" not in message
    assert not (tmp_path / "b").exists()


def annotated(pipeline, folder, *texts):
    assert domainlm("annotate", pipeline, write_notes(folder / "in.jsonl", texts), folder / "out.jsonl") is None
    return read_jsonl(folder / "out.jsonl")


def test_corrections_to_what_annotate_wrote_are_learnt(pipeline_dir, tmp_path):
    one, whole, empty = annotated(pipeline_dir, tmp_path, f"{SENTENCE} Stable.", "Staple the bowel.", "")
    one["sentences"][1]["cats"]["PROCEDURAL"] = 1  # beside the probability of its opposite
    one["frames"][0]["status"] = None
    whole["procedural"] = False
    docs = {doc.text: doc for doc in converted(write(tmp_path / "a", {"a.jsonl": [one, whole, empty]}))}
    assert classes(docs.values()) == {
        SENTENCE: {"PROCEDURAL"},
        "Stable.": {"PROCEDURAL"},
        whole["text"]: {"NON_PROCEDURAL"},
    }
    assert len(docs[SENTENCE]._.frames) == 1 and docs[SENTENCE]._.steps == [] and len(docs[whole["text"]]._.steps) == 1


@pytest.mark.parametrize("command", [["convert"], ["convert-icf", "--config", ROOT / "configs/dutch.cfg"]])
def test_dutch_annotations_are_learnt(dutch_dir, tmp_path, command):
    (note,) = annotated(dutch_dir, tmp_path, "Pt mobiliseert niet. Infuus loopt goed. Stemming goed.")
    if command[1:]:
        note["icf_levels"]["FAC"], note["icf_evidence"][0]["level"] = 2, 0.13
    else:
        note["icf_evidence"][0]["level"] = 2
    del note["icf_evidence"][1]
    docs = converted(write(tmp_path / "a", {"a.jsonl": [note]}), *command)
    assert [doc._.icf_levels for doc in docs] == [{"FAC": 2}, {}, {}]
    assert list(classes(docs).values()) == [{"FAC"}, set(), set()]


def test_the_users_own_sides_are_kept(tmp_path):
    for side in ("train", "Dev", "test"):
        write_brat(tmp_path / "a" / side)
    assert {side["documents"] for side in convert_labels([tmp_path / "a"], tmp_path / "b", lang="es").values()} == {18}
    write(tmp_path / "c", dict.fromkeys(("ner_train.conll", "ner_valid.conll"), "a B-X\n"))
    write(tmp_path / "d", {"stress test.conll": "a B-X\n", "gait training.conll": "a B-X\n"})
    assert [d.side for folder in "cd" for d in read_labelled([tmp_path / folder])] == ["train", "dev", "train", None]
    assert "both dev and train" in domainlm("check-labels", write(tmp_path / "c", {"ner_train_dev.conll": "a B-X"}))


def test_rows_of_one_patient_stay_together(tmp_path):
    rows = "".join(f"\n{n % 4},note {n},{n % 3}" for n in range(20))
    summary = convert_labels(
        [write(tmp_path / "a", dict.fromkeys(("a.csv", "b.csv"), "Patient_ID,text,label" + rows))], tmp_path / "b"
    )
    assert summary["dev"] == {"documents": 1, "sentences": 10}


def test_scores_are_those_of_whole_texts_whatever_the_format(pipeline_dir, tmp_path):
    text = "Staple the bowel\n\n" + SENTENCE
    spans = [(11, 16, "anatomy"), (22, 26, "anatomy"), (46, 55, "INSTRUMENT"), (46, 49, "INSTRUMENT")]
    ann = "".join(f"T{n}\t{label} {a} {b}\t{text[a:b]}\n" for n, (a, b, label) in enumerate(spans))
    folder = write(
        tmp_path / "a", {f"{n}{end}": content for n in range(10) for end, content in ((".txt", text), (".ann", ann))}
    )
    nlp, seen = spacy.load(pipeline_dir), []
    make_doc = nlp.make_doc
    nlp.make_doc = lambda text: seen.append(text) or make_doc(text)
    results = evaluate_pipeline(nlp, folder)
    assert results["scores"] == {"ents_f": round(6 / 7, 4)}  # the nested one is missed
    assert results["intervals"] == {"ents_f": [round(6 / 7, 4)] * 2} and results["documents"] == 10
    assert len(converted(folder)) == 20
    assert evaluate_pipeline(nlp, tmp_path / "a-out/train.spacy")["scores"] == {"ents_f": 1}
    assert seen.count(text) == 20
    with pytest.raises(DomainLMError, match="nothing to score"):
        evaluate_pipeline(nlp, write(tmp_path / "b", {"a.csv": "text,score\na,1"}))


@pytest.fixture(scope="module")
def english():
    return blank("en")


@given(st.text("aB .\n-", min_size=1, max_size=40), st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9))))
def test_every_span_is_learnt_or_counted_and_the_text_comes_back(english, text, places):
    spans = {(a, a + n) for a, n in places if len(words := text[a : a + n]) == n and words == words.strip()}
    record = {"id": "", "text": text, "entities": [{"start": a, "end": b, "label": "X"} for a, b in spans]}
    passages = learnable(english, record, counts := Counter())
    assert sum(count for kind, count in counts.items() if ":" not in kind) == len(spans)
    ((whole, placed),) = whole_texts(passages)
    assert whole.strip() == text.strip()
    lead = text.index(whole)
    found = {
        (lead + at + e.start_char, lead + at + e.end_char) for at, p in placed for e in record_to_doc(english, p).ents
    }
    assert found <= spans and len(found) == len(spans) - counts["overlapping"]
