"""Picking sentences, and their way to a labelling tool and back."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest
import spacy
from helpers import SENTENCE, domainlm, write_notes
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewer import approve_in_brat, submit_in_label_studio
from tiny import DATA

from spacy_domainlm.batch.review import select, write_review
from spacy_domainlm.batch.review.selection import DOUBTS, choose, with_doubts
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats.records import ANSWERS
from spacy_domainlm.formats.review.to_brat import write_brat
from spacy_domainlm.formats.review.to_label_studio import write_config, write_tasks
from spacy_domainlm.formats.tasks import Scheme, Task
from spacy_domainlm.pipeline.head import Batch
from spacy_domainlm.pipeline.labels import count_labels, read_labelled
from spacy_domainlm.pipeline.labels.counting import training_passages

KNOWN = [record["text"] for document in read_labelled([DATA / "small.labels"]) for record in document.sentences]
NEW = "Vague pelvis stapler oozing divided clips."


def records_in(path, counts=None):
    return [record for document in read_labelled([path], not_learnt=counts) for record in document.sentences]


def approved(output):
    if output.suffix == ".json":
        return submit_in_label_studio(output, output.with_name("export.json"))
    approve_in_brat(output)
    return output


def test_a_doubt_counts_for_all_its_sentences_then_less_and_against_the_length():
    same, other = {"a": 0.9, "b": 0.9}, {"c": 0.7}
    long = {"d": 0.8, **{f"word{n}": 0.0 for n in range(40)}}
    assert choose([{"e": 0.01}, long, same, same, other], 9) == [2, 4, 3, 1, 0]
    assert choose([same, same, same, {"c": 1.0, "f": 1.0}], 2) == [0, 3]
    assert choose([same, other], 1) == [0] and choose([], 3) == []


def test_what_the_pipeline_has_not_learnt_comes_first(nlp):
    assert select(nlp, [*KNOWN, "", NEW], 1) == [len(KNOWN) + 1]
    (doc,) = with_doubts(nlp, [nlp.make_doc(NEW)])
    assert doc._.trf_data is None and doc.user_data[DOUBTS].min() >= 0


@pytest.mark.parametrize("name", ["textcat", "srl", "ner", "assertion"])
def test_every_head_doubts_new_words_more_than_those_it_knows(nlp, name):
    odd = [NEW, *(" ".join(reversed(text.split())) for text in KNOWN)]
    batches = (Batch(nlp.pipe(texts, disable=["doc_cleaner"])) for texts in (KNOWN, odd))
    known, new = (nlp.get_pipe(name).doubts(batch).mean() for batch in batches)
    assert 0 < known < new


@pytest.mark.parametrize("name", ["tasks.json", "brat"])
def test_the_pipelines_labels_go_out_and_come_back(nlp, tmp_path, name, quick_runs):
    texts = [f"{SENTENCE} There was no leak.", f"{SENTENCE.upper()}\n\n***", "FAMILY HISTORY:\nStaple the\r\nbowel 😀."]
    notes, output = write_notes(tmp_path / "notes.jsonl", texts), tmp_path / name
    summary = write_review(nlp, [notes], output, count=9)
    assert (summary["repeated"], summary["picked"]) == (1, 4)
    with pytest.raises(DomainLMError, match="no labelled sentences.*4 (unreviewed|tasks not accepted)"):
        read_labelled([output])

    lost = Counter()
    documents = read_labelled([approved(output)], not_learnt=lost)
    assert len(documents) == 2 and not +lost
    found = {p["text"].upper(): p for passages in training_passages(nlp, documents, lost) for p in passages}
    clipped, leak = found[SENTENCE.upper()], found["THERE WAS NO LEAK."]
    assert [(e["start"], e["label"]) for e in clipped["entities"]] == [(4, "ANATOMY"), (28, "INSTRUMENT")]
    assert [(f["roleset"], [a["label"] for a in f["arguments"]]) for f in clipped["frames"]] == [
        ("clip.90", ["ARG1", "ARG2"])
    ]
    assert clipped["cats"] == {"PROCEDURAL": 1, "NON_PROCEDURAL": 0} and leak["cats"]["NON_PROCEDURAL"] == 1
    assert leak["frames"] == [] and leak["entities"][0]["assertion"]["presence"] == "absent"
    assert found["STAPLE THE \nBOWEL 😀."]["context"] == ["sections:family_history"]


@pytest.mark.parametrize("name", ["tasks.json", "brat"])
def test_domains_and_levels_go_out_and_come_back(dutch, tmp_path, name, quick_runs):
    notes = write_notes(tmp_path / "notes.jsonl", ["Pt mobiliseert niet."])
    write_review(dutch, [notes], tmp_path / name, count=1)
    (record,) = records_in(approved(tmp_path / name))
    assert record["levels"] == pytest.approx(dutch(record["text"])._.icf_levels, abs=0.25) and record["levels"]
    assert {name for name, value in record["cats"].items() if value} == record["levels"].keys()
    assert len(record["cats"]) == 9 and not record.keys() & {"entities", "frames"}


NAMES = ["Qué", "Site2", "T3", "$a, b|c", "x<y>", "Class"]
WORDS = st.sampled_from(["a", "é", "😀", "<b>", "$x", "T1", "\\n", "a\nb"])
ASSERTIONS = st.fixed_dictionaries({name: st.sampled_from(answers) for name, answers in ANSWERS.items()})


@st.composite
def labelled_sentences(draw):
    text = " ".join(draw(st.lists(WORDS, min_size=2, max_size=6)))
    words = [{"start": m.start(), "end": m.end()} for m in re.finditer(r"[^ ]+", text)]
    name = st.sampled_from(NAMES)

    def some(spans):
        return [span for span in spans if draw(st.booleans())]

    def arguments(trigger):
        return [{**span, "label": draw(name)} for span in some(words) if span != trigger]

    return {
        "text": text,
        "entities": [{**span, "label": draw(name), "assertion": draw(ASSERTIONS)} for span in some(words)],
        "frames": [{**span, "roleset": draw(name), "arguments": arguments(span)} for span in some(words)],
        "classes": some(NAMES),
        "levels": {"pain (NRS)": draw(st.integers(0, 10))},
    }


@settings(max_examples=30)
@given(labelled_sentences())
def test_any_labels_come_back_as_they_went_out(tmp_path_factory, record):
    folder = tmp_path_factory.mktemp("review")
    shown = ["entities", "assertions", "frames", "classes", "levels"]
    scheme = Scheme(shown, NAMES, NAMES, NAMES, NAMES, False, {"pain (NRS)": [0, 10]})
    for write, output in ((write_tasks, folder / "tasks.json"), (write_brat, folder / "brat")):
        write(output, [Task(record, "note")], scheme)
        (back,) = records_in(approved(output))
        assert [back[name] for name in ("entities", "frames", "levels")] == [
            record[name] for name in ("entities", "frames", "levels")
        ]
        assert back["cats"] == {name: name in record["classes"] for name in NAMES}

    write_config(folder / "tasks.xml", scheme)
    controls = {element.get("name"): element for element in ElementTree.parse(folder / "tasks.xml").iter()}
    for result in json.loads((folder / "tasks.json").read_text(encoding="utf-8"))[0]["predictions"][0]["result"]:
        if result["type"] in ("labels", "choices"):
            assert set(result["value"][result["type"]]) <= {own.get("value") for own in controls[result["from_name"]]}
    declared = re.findall(r"^([^\s\[<]+)", (folder / "brat/annotation.conf").read_text(encoding="utf-8"), re.MULTILINE)
    used = re.findall(r"^[TEA]\d+\t([^ :\n]+)", (folder / "brat/1.ann").read_text(encoding="utf-8"), re.MULTILINE)
    assert set(used) <= set(declared) and re.fullmatch(r"[a-zA-Z0-9_-]+", "".join(declared))


def test_a_verb_that_is_understood_twice_keeps_both_frames(tmp_path):
    (tmp_path / "a.labels").write_text(
        "+ Close the fascia with PDS and the skin with staples.\n"
        "  Close close.01 | ARG1 the fascia | ARG2 with PDS\n  Close close.01 | ARG1 the skin | ARG2 with staples"
    )
    (record,) = records_in(tmp_path / "a.labels")
    scheme = Scheme(["frames"], rolesets=["close.01"], roles=["ARG1", "ARG2"])
    for write, output in ((write_tasks, tmp_path / "tasks.json"), (write_brat, tmp_path / "brat")):
        write(output, [Task(record, "note")], scheme)
        counts = count_labels(read_labelled([approved(output)]))
        assert (counts["frames"], counts["arguments"], counts["entities"]) == (2, 4, 0)
    assert "ARG1?:" in (tmp_path / "brat/annotation.conf").read_text()  # brat refuses ARG1*


def test_the_command_leaves_out_what_is_labelled_and_loses_no_work(nlp, tmp_path, monkeypatch, quick_runs):
    monkeypatch.setattr(
        "spacy_domainlm.batch.runner.load_pipeline", lambda name: spacy.blank("en") if name == "blank" else nlp
    )
    monkeypatch.chdir(tmp_path)
    write_notes(tmp_path / "notes.jsonl", [f"{NEW} Fever today. {SENTENCE.lower()}"])
    command = ["review", "x", "notes.jsonl", "--labels", DATA / "small.labels", "--count", 1]
    assert domainlm(*command, "first") is None
    assert "--overwrite" in domainlm(*command, "first") and domainlm(*command, "first", "--overwrite") is None
    approve_in_brat(tmp_path / "first")
    assert "would be lost" in domainlm(*command, "first", "--overwrite")
    assert "would be lost" in domainlm(
        *command, submit_in_label_studio(*[_tasks(command, tmp_path)] * 2), "--overwrite"
    )
    assert "must end in .json" in domainlm(*command, "tasks.csv")
    assert "nothing to review" in domainlm("review", "blank", "notes.jsonl", "other")

    (tmp_path / "project.yml").write_text("title: spacy_domainlm\nvars: {corrections: first, dev: 0.1}")
    assert domainlm(*command[:-1], 5, "second") is None
    texts = [path.read_text().strip() for name in ("first", "second") for path in (tmp_path / name).glob("*.txt")]
    assert sorted(texts) == ["Fever today.", NEW]


def _tasks(command, folder):
    assert domainlm(*command, "tasks.json") is None and (folder / "tasks.xml").is_file()
    return folder / "tasks.json"


def brat(folder, text, *lines):
    (folder / "a.txt").write_bytes(text.encode())
    (folder / "a.ann").write_text("\n".join(lines), encoding="utf-8")
    return folder


def test_a_sentence_that_is_still_unreviewed_is_not_learnt(tmp_path):
    lines = ["T1\tX 0 5\tFever", "T2\tUnreviewed 13 16\tCut", "T3\tX 21 25\tduct", "T4\tY 13 16\tCut", "E1\tY:T4 On:T3"]
    lost = Counter()
    documents = read_labelled([brat(tmp_path, "Fever today. Cut the duct. No pain.", *lines)], not_learnt=lost)
    counts = count_labels(documents, not_learnt=lost)
    assert (counts["sentences"], counts["words"], counts["entities"], counts["frames"]) == (2, 4, 1, 0)
    assert counts["not_learnt"] == {"unreviewed": 1}
    with pytest.raises(DomainLMError, match="no labelled sentences"):  # the mark may be of any sentence
        read_labelled([brat(tmp_path, "Fever today. Cut.", lines[0], "T2\tUnreviewed 13 16\tOld")])


@pytest.mark.parametrize(("text", "start"), [("😀😀 fever", 3), ("😀😀 fever", 5), ("😀\r\n😀 fever", 7)])
def test_brat_offsets_beside_emoji(tmp_path, text, start):
    (record,) = records_in(brat(tmp_path, text, f"T1\tX {start} {start + 5}\tfever"))
    assert [record["text"][e["start"] : e["end"]] for e in record["entities"]] == ["fever"]


def test_a_new_roleset_in_brat_is_a_note_and_a_trigger_needs_one(tmp_path):
    lines = ["T1\tFrame-trigger 0 3\tCut", "E1\tFrame-trigger:T1", "T2\tX 4 6\tit"]
    (record,) = records_in(brat(tmp_path, "Cut it.", *lines, "A1\tRoleset E1 a.01", "#1\tAnnotatorNotes E1\tcut.01"))
    assert [frame["roleset"] for frame in record["frames"]] == ["cut.01"] and len(record["entities"]) == 1
    (record,) = records_in(brat(tmp_path, "Cut it.", *lines, "#1\tAnnotatorNotes E1\tunsure"), lost := Counter())
    assert "frames" not in record and +lost == {"triggers_without_a_roleset": 1}


TEXT = "😀 Fever and pain."


def span(start, end, label="X", control="label", **value):
    place = {"start": start, "end": end, "text": TEXT[start:end], "labels": [label], **value}
    return {"id": f"{control}{start}", "type": "labels", "from_name": control, "to_name": "text", "value": place}


def choice(*names):
    return {"type": "choices", "from_name": "kind", "to_name": "text", "value": {"choices": list(names)}}


def by(person, *results, **more):
    return {"completed_by": person, "result": list(results), "was_cancelled": False, **more}


def export(folder, *tasks):
    records = [{"id": n, "data": {"text": TEXT}, "annotations": own} for n, own in enumerate(tasks)]
    for record in records:
        record |= {"predictions": [{"result": [span(8, 11)]}], "drafts": [{"result": [span(8, 11)]}]}
    (folder / "export.json").write_text(json.dumps(records))
    return folder / "export.json"


FEVER, PAIN = span(2, 7), span(12, 16)


@pytest.mark.parametrize(
    ("annotations", "entities", "unknown"),
    [
        ([by(1, FEVER), by(2, PAIN, was_cancelled=True)], ["Fever"], []),
        ([by(1, PAIN, updated_at="2025-02-01"), by(1, FEVER, updated_at="2025-01-01")], ["pain"], []),
        ([by(1, FEVER, PAIN), by({"id": 2}, FEVER)], ["Fever"], ["pain"]),
        ([by(1, FEVER, PAIN), by(2, PAIN), by(3, FEVER)], ["Fever", "pain"], []),
        ([by(1, FEVER), by(2, FEVER), by(3, PAIN, ground_truth=True)], ["pain"], []),
        ([by(1, span(3, 8, text="Fever"), span(13, 17, text="pain"))], ["Fever", "pain"], []),
        ([by(1, FEVER, span(12, 16, text="ache"))], ["Fever"], [TEXT]),
        ([by(1)], [], []),
    ],
)
def test_only_what_people_confirmed_in_label_studio_is_learnt(tmp_path, annotations, entities, unknown):
    path = export(tmp_path, annotations, [], [by(1, PAIN, was_cancelled=True)], [by(1, FEVER)])
    record, _ = records_in(path, lost := Counter())
    found = [[TEXT[s["start"] : s["end"]] for s in record.get(name, ())] for name in ("entities", "unknown")]
    assert found == [entities, unknown] and "entities" in record and lost["tasks_not_accepted"] == 2


def test_classes_need_a_majority(tmp_path):
    votes = [[by(n, choice(name)) for n, name in enumerate(names, 1)] for names in ("aab", "ab", "b")]
    records = records_in(export(tmp_path, *votes), lost := Counter())
    assert [record["cats"] for record in records] == [{"a": 1, "b": 0}, {"a": 0, "b": 1}]
    assert lost["tasks_with_disagreement"] == 2 and "entities" not in records[0]


def test_arguments_find_their_trigger(tmp_path):
    def trigger(start, end):
        mark = span(start, end, "Frame-trigger", "frame_triggers")
        return mark, {**mark, "type": "textarea", "from_name": "roleset", "value": {"start": start, "text": [" Has "]}}

    role, link = span(12, 16, "Of", "frame_roles"), {"type": "relation", "from_id": "frame_roles12"}
    one, two = trigger(2, 7), trigger(8, 11)
    tasks = [[*one, role], [*one, *two, role, {**link, "to_id": two[0]["id"]}], [*one, *two, role], [one[0], role]]
    records = records_in(export(tmp_path, *([by(1, *results)] for results in tasks)), lost := Counter())
    assert [[len(frame["arguments"]) for frame in record["frames"]] for record in records[:2]] == [[1], [0, 1]]
    assert records[0]["frames"][0]["roleset"] == "Has" and not any("frames" in record for record in records[2:])
    assert +lost == {"arguments_without_a_frame": 1, "triggers_without_a_roleset": 1}


def test_a_sentence_whose_text_was_changed_teaches_nothing_wrong(tmp_path):
    task = Task({"text": "Has fever.", "entities": [{"start": 4, "end": 9, "label": "X"}]}, "note", "Earlier.")
    write_brat(tmp_path / "brat", [task], scheme := Scheme(["entities"], ["X"]))
    (approved(tmp_path / "brat") / "1.txt").write_text("She has fever.")
    assert "1 offsets that miss their text" in domainlm("check-labels", tmp_path / "brat")
    write_tasks(tmp_path / "tasks.json", [task], scheme)
    path = approved(tmp_path / "tasks.json")
    path.write_text(path.read_text().replace('"Has fever."', "null"))
    assert "needs its text" in domainlm("check-labels", path)


def test_a_flat_or_damaged_export_is_named(tmp_path):
    flat = {"text": TEXT, "label": [FEVER["value"]], "annotator": 1, "annotation_id": 1}
    (tmp_path / "min.json").write_text(json.dumps([flat]))
    assert "export as JSON" in domainlm("check-labels", tmp_path / "min.json")
    message = domainlm("check-labels", export(tmp_path, [by(1, span(2, 7, labels="Fever"))]))
    assert "export.json:1: 'annotations.0.result.0.value.labels'" in message and "Fever" not in message
