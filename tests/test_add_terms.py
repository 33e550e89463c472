"""`domainlm add-terms`, its inputs, and the outputs that carry its links."""

import json
import re
import shlex
from collections import Counter

import pyarrow.parquet
import pytest
import spacy
from helpers import SENTENCE, blocks, domainlm, read_jsonl
from spacy.tokens import DocBin, Span

from spacy_domainlm.formats.documents import read_rows
from spacy_domainlm.formats.tables import write_table
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pipeline.linker.terms import Entry, read_examples, read_terms

TEXT = "A bile leak (BL). The BL stopped."


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a pipeline of rules and a table of terms."""
    monkeypatch.chdir(tmp_path)
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "CONDITION", "pattern": p} for p in ("leaks", "biloma")])
    nlp.to_disk("rules")
    (tmp_path / "terms.csv").write_text("id,name\n007,leak\n")
    return tmp_path


def links(pipeline, text="Two leaks and a biloma."):
    return [entity.kb_id_ for entity in spacy.load(pipeline)(text).ents]


def test_the_manual_and_the_outputs(pipeline_dir, folder):
    (folder / "en_surgical_pipeline").symlink_to(pipeline_dir)
    (folder / "terms.csv").write_text(*blocks("docs/terms.md", "csv"))
    (folder / "my-reports").mkdir()
    (folder / "my-reports/a.txt").write_text(SENTENCE)
    for command in "".join(blocks("docs/terms.md", "bash")).splitlines():
        assert domainlm(*shlex.split(command)[1:]) is None
    (code,), printed = blocks("docs/terms.md", "python"), []
    exec(code, names := {"spacy": spacy, "print": lambda value: printed.append(str(value))})
    assert printed == re.findall(r"^# (.*)", code, re.MULTILINE)
    order = names["nlp"].pipe_names
    assert order.index("ner") < order.index("linker") < order.index("steps")
    rows = [row for _, row in read_rows(folder / "entities.xlsx", ["text", "kb_id", "concept"])]
    assert rows[0] == {"text": "duct", "kb_id": "A7", "concept": "cystic duct"}
    for output in ("a.jsonl", "a.parquet"):
        assert domainlm("annotate", "my-pipeline", "my-reports", output) is None
    for (record,) in (read_jsonl(folder / "a.jsonl"), pyarrow.parquet.read_table("a.parquet").to_pylist()):
        assert record["entities"][0]["kb_id"] == "A7"
    assert read_examples(folder / "a.jsonl")[0] == ("A7", ["duct"])


def test_terms_stand_beside_others_or_replace_them(folder, capsys):
    (folder / "more.tsv").write_text("id\tname\nB\tbiloma\nB\tbile lake\n")
    assert domainlm("add-terms", "rules", "terms.csv", "out", "--threshold", 0.9) is None
    assert links("out") == ["007", ""]
    capsys.readouterr()
    assert domainlm("add-terms", "out", "more.tsv", "out", "--json") is None
    assert json.loads(capsys.readouterr().out) == {"concepts": 2, "names": 3}
    assert links("out") == ["007", "B"] and spacy.load("out").get_pipe("linker").threshold == 0.9
    assert domainlm("add-terms", "out", "more.tsv", "only", "--replace") is None
    assert links("only") == ["", "B"]


def test_a_label_that_no_entity_has_is_pointed_out(folder, caplog):
    assert domainlm("add-terms", "rules", "terms.csv", "out", "--label", "disease") is None
    assert links("out") == ["", ""] and "label DISEASE: the pipeline's labels are CONDITION" in caplog.text


def test_examples_and_wording_are_learnt(folder, capsys):
    entities = [
        {"start": 0, "end": 6, "label": "X", "kb_id": "007"},
        {"start": 7, "end": 9, "label": "X", "kb_id": "?"},
    ]
    (folder / "a.jsonl").write_text(json.dumps({"text": "Biloma or not", "entities": entities}))
    (folder / "own.toml").write_text('optional = "portside"')
    options = "--examples", "a.jsonl", "--wording", "own.toml", "--threshold", 0.9, "--json"
    assert domainlm("add-terms", "rules", "terms.csv", "out", *options) is None
    assert json.loads(capsys.readouterr().out).items() >= {"examples": 1, "examples_with_an_unknown_id": 1}.items()
    assert [concept.id for concept in spacy.load("out").get_pipe("linker").find("portside biloma")] == ["007"]


def test_a_training_config_names_its_terms(folder):
    (section,) = blocks("docs/terms.md", "ini")
    parents = "[components]\n[initialize]\n[initialize.components]\n"
    own = spacy.util.load_config_from_str(parents + section.replace("assets/terms.tsv", "terms.csv"))
    config = spacy.blank("en").config.merge(own).merge({"nlp": {"pipeline": ["linker"]}})
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.initialize()
    assert nlp.get_pipe("linker").find("leaks") == [("007", "leak", 1.0)]


def test_examples_in_every_format(tmp_path):
    (tmp_path / "pubtator.txt").write_text("1|t|A bile leak (BL).\n1|a|The BL stopped.\n1\t22\t24\tBL\tX\tM:L1\n")
    (tmp_path / "brat.txt").write_text(TEXT)
    (tmp_path / "brat.ann").write_text("T1\tX 22 24\tBL\nN1\tReference T1 M:L1\tbile leak\n")
    doc = spacy.blank("en")(TEXT)
    doc.ents = [Span(doc, 8, 9, "X", kb_id="M:L1")]
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    for name in ("pubtator.txt", "brat.ann", "a.spacy"):
        assert read_examples(tmp_path / name) == [("M:L1", ["BL", "bile leak"])]


def test_what_pubtator_holds_beside_entities_is_counted(tmp_path):
    lines = ["1|t|A leak.", "1|a|", "1\t2\t6\tleak\tX\t-1", "1\t0\t4\tleak\tX\tL1", "1\tCID\tL1\tL2", "", "2|t|None."]
    (tmp_path / "a.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    counts = Counter()
    first, second = (document.sentences[0] for document in read_labelled([tmp_path], not_learnt=counts))
    assert (first["entities"], second["entities"]) == ([{"start": 2, "end": 6, "label": "X"}], [])
    assert +counts == {"offsets_that_miss_their_text": 1, "relations": 1}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.parquet"])
def test_terms_in_every_table(tmp_path, name):
    rows = [["12", " Bile  leak", "condition"], ["13", "NA", None], ["12", "fuite, biliaire", None]]
    write_table(tmp_path / name, ["ID", "Name", "Label"], rows)
    assert read_terms(tmp_path / name) == {
        "12": Entry(["Bile leak", "fuite, biliaire"], ["CONDITION"]),
        "13": Entry(["NA"]),
    }


def test_labels_that_look_the_same_are_one(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,name,label\n1,a\0,lésion\n1,b,LE\u0301SION\n1,c,ＬÉＳＩＯＮ\n", encoding="utf-8"
    )
    assert read_terms(tmp_path / "a.csv") == {"1": Entry(["a", "b", "c"], ["LÉSION"])}


@pytest.mark.parametrize(
    ("name", "content", "option", "cause"),
    [
        ("terms.csv", "code,name\n1,leak\n", None, "'id'"),
        ("terms.csv", "id,name\n", None, "has no terms"),
        ("terms.csv", "id,name\n1,leak\n,biloma\n", None, "terms.csv:3: the row has no id"),
        ("terms.csv", "id,name\n1.23457E+14,leak\n", None, "Excel"),
        ("terms.csv", "id,name\n1,?\n", None, "no name has a word"),
        ("a.jsonl", '{"text": "A leak", "entities": [{"start": 2, "end": 6, "label": "X"}]}', "--examples", "kb_id"),
        ("own.toml", "sides = 'left'", "--wording", "'sides' is no field"),
        ("own.toml", "sizes = ['(']", "--wording", "cannot be read"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(folder, name, content, option, cause):
    assert domainlm("add-terms", "rules", "terms.csv", "out") is None
    (folder / name).write_text(content)
    assert cause in domainlm("add-terms", "rules", "terms.csv", "out", *([option, name] if option else []))
    assert links("out") == ["007", ""]


def test_other_files_are_not_replaced(folder):
    assert "name a new folder" in domainlm("add-terms", "rules", "terms.csv", "rules")
    assert domainlm("add-terms", "rules", "terms.csv", "out") is None
    (folder / "terms.csv").rename("out/terms.csv")
    assert "would be replaced" in domainlm("add-terms", "rules", "out/terms.csv", "out")
