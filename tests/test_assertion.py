"""Assertions: from labels, through the component, to the outputs."""

import csv
from collections import Counter

import pyarrow.parquet
import pytest
import spacy
from helpers import domainlm, load_config, read_jsonl, train_config, write_notes
from spacy.tokens import DocBin
from tiny import DATA

from spacy_domainlm.batch.entities import write_entities
from spacy_domainlm.formats.records import LabelError
from spacy_domainlm.pipeline import Assertion
from spacy_domainlm.pipeline.labels import count_labels, read_labelled
from spacy_domainlm.project.convert import convert_labels
from spacy_domainlm.project.kit.new import heads_for
from spacy_domainlm.text.tokenizer import blank

NOTE = "FINDINGS:\nThere was no leak. She had an appendectomy and takes aspirin."
DUTCH = "Pt mobiliseert niet. Vroeger wandelde hij uren."


def answers(records):
    return [str(Assertion(**e["assertion"])) if e.get("assertion") else None for r in records for e in r["entities"]]


def read(folder, **files):
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_text(content, encoding="utf-8")
    return [record for document in read_labelled([folder]) for record in document.sentences]


def test_a_labels_file_marks_all_that_is_not_affirmed_or_nothing(tmp_path):
    records = read(tmp_path, a_labels="- No [gout](X Absent past) but [pain](X).", b_labels="- No [gout](X).")
    assert answers(records) == ["absent past", "affirmed", None]
    for wrong in ("gone", "past hypothetical"):
        with pytest.raises(LabelError, match="a.labels:1: an assertion has at most one word"):
            read(tmp_path, a_labels=f"- [gout](X {wrong})")


def test_brat_attributes(tmp_path):
    spans = "T1\tSign 0 4\tgout\nT2\tSign 5 9\tpain\nT3\tSign 10 14\trash\nT4\tSite 15 18\tarm\n"
    marks = "A1\tNegated T1\nA2\tExperiencer T1 Family\nA3\tAssertion T2 possible\nA4\tSeverity T3 High\n"
    records = read(tmp_path, a_txt="gout pain rash arm", a_ann=spans + marks)
    assert answers(records) == ["absent other", "possible", "affirmed", None]
    counts = count_labels(read_labelled([tmp_path], not_learnt=(lost := Counter())), not_learnt=lost)
    assert counts["not_learnt"] == {"attributes": 1} and counts["assertions"]["possible"] == 1
    assert list(heads_for(records, blank("en"))) == ["ner", "assertion"]


def test_entities_of_any_source_are_judged_and_stored(nlp):
    assert [(e.text, str(e._.assertion)) for e in nlp(NOTE).ents][-3:] == [
        ("leak", "absent"),
        ("appendectomy", "past"),
        ("aspirin", "affirmed"),
    ]
    doc = nlp.make_doc("There was no leak.")
    doc.ents = [doc.char_span(13, 17, "MINE")]
    (doc,) = DocBin(docs=nlp.pipe([doc], disable=["ner"])).get_docs(nlp.vocab)
    assert doc.ents[0]._.assertion == Assertion("absent", "current", "patient") and doc[:2]._.assertion is None


def test_the_same_words_are_judged_by_their_section_and_list(encoder, tmp_path):
    parts = {"PAST MEDICAL HISTORY:": "past", "She denies:": "absent", "DIAGNOSES:": "affirmed"}
    lines = (f"= a\n- {head}\n- [Gout](CONDITION {word}).\n- [Pain](CONDITION {word})." for head, word in parts.items())
    (tmp_path / "a.labels").write_text("\n".join(lines))
    convert_labels([tmp_path / "a.labels"], tmp_path / "out", dev=0)
    config = load_config(encoder, tmp_path / "out/train.spacy", steps=50)
    config["nlp"]["pipeline"] = ["sentencizer", "transformer", "ner", "assertion"]
    config["components"] = {name: config["components"][name] for name in config["nlp"]["pipeline"]}
    config["training"]["optimizer"]["learn_rate"] |= {"initial_rate": 0.02, "warmup_steps": 2}
    nlp = train_config(config)
    for head, word in parts.items():
        assert [str(entity._.assertion) for entity in nlp(f"{head}\nGout.\nPain.").ents] == [word, word]


def test_labels_without_assertions_still_train(encoder, tmp_path, caplog):
    text = (DATA / "small.labels").read_text().replace(" past)", ")").replace(" absent)", ")")
    (tmp_path / "a.labels").write_text(text)
    convert_labels([tmp_path / "a.labels"], tmp_path / "out", dev=0)
    nlp = train_config(load_config(encoder, tmp_path / "out/train.spacy"))
    doc = nlp.make_doc("no leak")
    doc.ents = [doc.char_span(3, 7, "CONDITION")]
    assert nlp(doc).ents[-1]._.assertion is None and "no assertions" in caplog.text


def test_the_outputs_carry_it_and_can_be_learnt_again(pipeline_dir, tmp_path):
    notes = write_notes(tmp_path / "in.jsonl", [NOTE, ""])
    for command, name in (
        ("annotate", "a.jsonl"),
        ("annotate", "a.parquet"),
        ("entities", "e.csv"),
        ("steps", "s.html"),
    ):
        assert domainlm(command, pipeline_dir, notes, tmp_path / name) is None
    wanted = ["absent", "past", "affirmed"]
    assert answers(read_jsonl(tmp_path / "a.jsonl"))[-3:] == wanted
    assert answers(pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist())[-3:] == wanted
    assert answers(read_labelled([tmp_path / "a.jsonl"])[0].sentences)[-3:] == wanted
    row = list(csv.DictReader((tmp_path / "e.csv").read_text(encoding="utf-8-sig").splitlines()))[-3]
    shown = [row[name] for name in ("record", "section", "text", "label", "assertion", "sentence")]
    assert shown == ["000", "findings", "leak", "CONDITION", "absent", "There was no leak."]
    assert NOTE[int(row["start"]) : int(row["end"])] == "leak"
    assert 'data-assertion="past">appendectomy' in (tmp_path / "s.html").read_text(encoding="utf-8")


def test_a_row_has_only_part_of_an_endless_sentence(nlp, tmp_path):
    write_entities(nlp, [write_notes(tmp_path / "in.jsonl", ["the duct was clipped " * 90])], tmp_path / "a.jsonl")
    rows = read_jsonl(tmp_path / "a.jsonl")
    assert all(row["text"] in row["sentence"] and "…" in row["sentence"] for row in rows)
    assert 100 < max(len(row["sentence"].split()) for row in rows) < 120


def test_only_the_present_counts_in_icf_levels(dutch, dutch_dir):
    doc = dutch(DUTCH)
    assert doc._.icf_levels["FAC"] < 1 and [str(s._.assertion) for s in doc._.icf_evidence] == ["affirmed", "past"]
    for settings in ({"config": {"components.assertion.count_all": True}}, {"exclude": ["assertion"]}):
        assert spacy.load(dutch_dir, **settings)(DUTCH)._.icf_levels["FAC"] == pytest.approx(2.5, abs=0.5)


def test_the_rest_stays_as_marked_evidence(dutch_dir, tmp_path):
    (tmp_path / "a.csv").write_text(f"p;d;text\n1;1-2-2024;{DUTCH}\n1;2-2-2024;Vroeger wandelde hij uren.")
    own = ["--evidence", tmp_path / "e.tsv", "--timeline", tmp_path / "t.html", "--patient-col", "p", "--date-col", "d"]
    assert domainlm("icf", "--in_csv", tmp_path / "a.csv", "--pipeline", dutch_dir, *own) is None

    def column(file, name):
        return [
            row[name] for row in csv.DictReader((tmp_path / file).read_text("utf-8-sig").splitlines(), delimiter="\t")
        ]

    assert column("e.tsv", "assertion") == ["affirmed", "past", "past"] and column("a_output.csv", "FAC_lvl")[1] == ""
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert page.count('name="point"') == 1 and page.count('"remark">past') == 2
    assert (
        domainlm("icf", "--in_csv", tmp_path / "a.csv", "--pipeline", dutch_dir, "--count-all", "--overwrite") is None
    )
    assert float(column("a_output.csv", "FAC_lvl")[1]) > 4
