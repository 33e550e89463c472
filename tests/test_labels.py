import json

import pytest
from helpers import domainlm
from tiny import DATA, PROSE, ROOT

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.probes import read_probes
from spacy_domainlm.pipeline.labels import count_labels, read_labelled
from spacy_domainlm.project.convert import convert_labels

IT = {"start": 4, "end": 6}
GOOD = "= One\n- Stable.\n= Two\n+ The [duct](ANATOMY) was tied, then cut, then tied.\n"


def test_offsets_are_computed():
    record = read_labelled([DATA / "small.labels"])[0].sentences[0]
    assert record["text"] == "The duct was clipped with a Hem-o-lok."
    entities = [(entity["start"], entity["end"], entity["label"]) for entity in record["entities"]]
    assert entities == [(4, 8, "ANATOMY"), (28, 37, "INSTRUMENT")]
    assert record["frames"] == [
        {
            "start": 13,
            "end": 20,
            "roleset": "clip.90",
            "status": "performed",
            "instrument": {"start": 28, "end": 37},
            "arguments": [{"start": 0, "end": 8, "label": "ARG1"}, {"start": 21, "end": 37, "label": "ARG2"}],
        }
    ]


def test_occurrences_and_abbreviated_spans(tmp_path):
    (tmp_path / "a.labels").write_text(GOOD + "\ttied@2 tie.01 | TMP then@2 | adv The ... cut", encoding="utf-16")
    (frame,) = read_labelled([tmp_path])[1].sentences[0]["frames"]
    assert (frame["start"], [tuple(a.values()) for a in frame["arguments"]]) == (
        34,
        [(0, 27, "ARGM-ADV"), (29, 33, "ARGM-TMP")],
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("- A [duct](ORGAN).", "unknown entity label 'ORGAN'"),
        ("- A [duct]().", "no label"),
        ("- A [[bile](DRUG) duct](ANATOMY).", "nested"),
        ("- A [duct](ANATOMY.", "malformed"),
        ("A sentence.", "a line starts with"),
        ("  cut", "verb and roleset"),
        ("  cut cut.01 | ARG9 duct", "unknown role 'ARG9'"),
        ("  cut cut.01 | ARG1 the vein", "not in the sentence"),
        ("  cut cut.01 | TMP then", "occur 2 times"),
        ("  cut cut.01 | TMP then@3", "occurrence 3 of 2"),
        ("  cut cut.01 | ARG1 The duct | ARG2 duct", "overlaps"),
        ("  cut cut.01 | instrument duct", "INSTRUMENT entities"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_loses_nothing(tmp_path, line, cause):
    path, output = tmp_path / "mine.labels", tmp_path / "out"
    path.write_text(GOOD)
    assert domainlm("convert", path, output) is None
    before = {file: file.read_bytes() for file in output.iterdir()}
    path.write_text(GOOD + line)
    message = domainlm("convert", path, output, "--entity-labels", "ANATOMY,DRUG")
    assert f"{path}:5: " in message and cause in message and "\n" not in message
    assert {file: file.read_bytes() for file in output.iterdir()} == before


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"entities": [{"start": 0, "end": 3, "label": "ORGAN"}]}, "unknown label 'ORGAN'"),
        ({"entities": [{"start": 0, "end": 99, "label": "DRUG"}]}, "outside the text"),
        ({"frames": [{"start": 0, "end": 3}]}, "missing"),
        ({"frames": [{"start": 0, "end": 3, "roleset": "cut.01", "arguments": [], "status": "done"}]}, "status"),
        ({"frames": [{"start": 0, "end": 3, "roleset": "cut.01", "arguments": [{**IT, "label": "ARG9"}]}]}, "ARG9"),
        ({"procedural": "yes"}, "true or false"),
    ],
)
def test_mistakes_in_json_lines(tmp_path, fields, cause):
    (tmp_path / "a.jsonl").write_text('{"text": "Stable."}\n' + json.dumps({"text": "Cut it.", **fields}))
    message = domainlm("check-labels", tmp_path, "--entity-labels", "DRUG")
    assert "a.jsonl:2: " in message and cause in message


SECRET = {"start": 0, "end": 6}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Secret Name,MRN483921,HIV positive"),
        ("a.csv", "text,Secret\nStable.,x"),
        ("a.csv", "text,label\nurgent,Secret was seen on the ward"),
        ("a.csv", "text,score\nStable.,Secret"),
        ("a.csv", "text,Secret 483921 score\nStable.,x"),
        ("a.labels", "- [Dr.](Secret) Secret came."),
        ("a.labels", "+ Secret cut it.\n  cut Cut | Secret cut"),
        ("a.conll", "Secret\nwas O"),
        ("a.spacy", "Secret"),
        ("a.jsonl", {"entities": [{**SECRET, "label": "Secret"}]}),
        ("a.jsonl", {"entities": [{**SECRET, "label": "Mr Secret of ward 3"}]}),
        ("a.jsonl", {"entities": [{"start": "Secret", "end": 6, "label": "DRUG"}]}),
        ("a.jsonl", {"cats": {"Secret": "Secret"}}),
        ("a.jsonl", {"sentences": [{**SECRET, "cats": {"Secret": "x"}}]}),
        ("a.json", {"levels": {"Secret": "x"}}),
    ],
)
def test_no_mistake_quotes_what_may_be_data(tmp_path, caplog, name, content):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps({"text": "Secret", **content}))
    with pytest.raises(DomainLMError) as error:
        read_labelled([tmp_path / name], ["DRUG"])
    assert name in str(error.value) and "Secret" not in f"{error.value} {vars(error.value)} {caplog.text}"


def test_a_labelled_cell_loses_its_markup_unless_offsets_count_it(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n<p>No drain.</p>,routine")
    entities = [{"start": 6, "end": 11, "label": "DEVICE"}]
    (tmp_path / "b.json").write_text(json.dumps([{"text": "<p>No drain.</p>", "entities": entities}]))
    (tmp_path / "settings.json").write_text('{"ward": 3}')
    assert [document.text for document in read_labelled([tmp_path])] == ["No drain.", "<p>No drain.</p>"]


def test_labels_as_spreadsheets_and_pandas_save_them(tmp_path):
    rows = ["1,One.,caf\u00e9,1", "1.0,Two.,caf\u00e9,2", "1,Three.,cafe\u0301.,3", ",Total,,6"]
    (tmp_path / "a.csv").write_text("\n".join(["patient,text,label,score", *rows]), encoding="utf-8")
    task = {"text": "Cut it.", "answer": "Accept", "spans": [{"start": 4.0, "end": 6.0, "label": "X"}]}
    (tmp_path / "b.jsonl").write_text(json.dumps(task))
    (tmp_path / "c.ANN").write_text("T1\tX 4 6\tit")
    (tmp_path / "c.TXT").write_text("Cut it.")
    table, prodigy, brat = (document.sentences for document in read_labelled([tmp_path]))
    assert [record["cats"] for record in table] == [{"caf\u00e9": 1}] * 3
    assert prodigy[0]["entities"] == brat[0]["entities"] == [{"start": 4, "end": 6, "label": "X"}]


def test_a_single_document_is_split_by_sentence(tmp_path):
    (tmp_path / "a.labels").write_text("".join(f"- Day {n} was quiet.\n" for n in range(10)))
    summary = convert_labels([tmp_path / "a.labels"], tmp_path / "out", dev=0.2)
    assert [summary[side]["sentences"] for side in ("train", "dev")] == [8, 2]


def test_the_starter_data_is_whole():
    documents = read_labelled([ROOT / "assets/surgical/labelled"])
    counts = count_labels(documents)
    assert counts["sentences"] >= 1500 and counts["rolesets"] >= 200
    assert 0.28 < counts["non_procedural"] / counts["sentences"] < 0.55
    prose = " ".join(path.read_text(encoding="utf-8") for path in PROSE.glob("*.md"))
    assert len(prose.split()) >= 25_000
    training_text = prose + " ".join(document.text for document in documents)
    for name in ("anatomy", "terminology"):
        probes = read_probes(ROOT / "assets/probes" / f"{name}.jsonl")
        assert len(probes) == 60
        assert not [probe for probe in probes if probe.text.replace("<mask>", probe.answer) in training_text]
