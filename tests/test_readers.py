import csv
import io
import json

import pytest
from helpers import SENTENCE, domainlm
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats import text as text_format
from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.formats.markdown import markdown_to_text

NOTES = st.text(st.sampled_from("ab ,;\t|\"'\né½µ–’"), min_size=1).filter(str.strip) | st.sampled_from(["NA", "007"])


def texts(path, **settings):
    return [document.text for document in read_documents([path], **settings)]


@given(
    notes=st.lists(NOTES, min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    header=st.sampled_from(["text", " Text ", "TEXT"]),
    above=st.sampled_from([[], [["Export of notes"], []], [["Ward 3, text of notes", ""]]]),
)
def test_a_table_reads_back_however_it_was_saved(tmp_path_factory, notes, separator, encoding, newline, header, above):
    table = io.StringIO()
    rows = [[f"0{n}", note] for n, note in enumerate(notes)]
    csv.writer(table, delimiter=separator, lineterminator=newline).writerows(
        [*above, ["id", header], *rows, ["", ""], []]
    )
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    path.write_bytes(table.getvalue().encode(encoding))
    assert [[document.id, document.text] for document in read_documents([path])] == rows


def test_one_column_and_very_long_notes(tmp_path):
    (tmp_path / "a.csv").write_text(f'text\nCut, then tied; done\n"{"x" * 200_000}"\n')
    assert texts(tmp_path) == ["Cut, then tied; done", "x" * 200_000]


def test_a_folder_is_read_in_order_without_hidden_or_foreign_files(tmp_path):
    (tmp_path / "deep").mkdir()
    files = {"a.TXT": "One", "b.jsonl": '{"Text": "Two"}\n\n{"text": null}', "deep/c.md": "*Three*"}
    for name, content in {**files, ".d.txt": "no", "e.png": "no"}.items():
        (tmp_path / name).write_text(content)
    assert texts(tmp_path) == ["One", "Two", "", "Three"]


def test_markdown_is_reduced_to_prose():
    source = (
        "---\ntitle: x\n---\n# Repair\nThe **sac** is [freed](http://a.b/c) if <5 mm or >2 cm<sup>1,2</sup>.[^1]\n\n"
        "![figure](a.png)\n\n| a | b |\n|---|---|\n\n```\ncode\n```\n\n> Use 2*3 mm_x &amp; go.\n\n[^1]: A source.\n"
    )
    assert markdown_to_text(source) == "# Repair\n\nThe sac is freed if <5 mm or >2 cm.\n\nUse 2*3 mm_x & go."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"id,note\n1,Secret words", "no column 'text'; it has: id, note"),
        ("a.csv", b"1,Secret words of a patient\n", "no column 'text'"),
        ("a.csv", b"123456789;Secret;03-04-1951", "looks like data"),
        ("a.csv", b"id,text\n1,Secret, words", "a.csv:2: 3 cells under 2 columns"),
        ("a.csv", b'id,text\n1,ok\n2,"Secret\n3,ok', "a.csv:3: the row cannot be read"),
        ("a.csv", b"Text,TEXT\n1,Secret", "2 columns called"),
        ("a.jsonl", b'{"text": "ok"}\n{"text": "Secret', "a.jsonl:2: not valid JSON"),
        ("a.jsonl", b'{"text": ["Secret"]}', "not text"),
        ("a.txt", b"Secret \x81\x8d\xff", "--encoding"),
        ("a.doc", b"Secret", "not a kind of file"),
    ],
)
def test_bad_files_name_the_cause_but_not_the_text(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DomainLMError) as error:
        texts(tmp_path / name)
    assert cause in str(error.value) and "Secret" not in str(error.value)


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_format, "MAX_CHARACTERS", 50)
    (tmp_path / name).write_text(json.dumps({"text": "x" * 60}))
    with pytest.raises(DomainLMError, match="more than 50"):
        texts(tmp_path)


def test_annotate_writes_a_record_for_each_row_that_converts_again(tmp_path, pipeline_dir):
    (tmp_path / "in.csv").write_text(f"ID;Note\n007;{SENTENCE}\n008;\n009;Stable.\n")
    command = ["annotate", pipeline_dir, tmp_path / "in.csv", tmp_path / "out.jsonl", "--text-col", "note"]
    assert domainlm(*command) is None
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(r["id"], r["procedural"], len(r["frames"])) for r in records] == [
        ("007", True, 1),
        ("008", False, 0),
        ("009", False, 0),
    ]
    assert records[0]["frames"][0]["instrument"] == {"start": 28, "end": 37}
    assert "--overwrite" in domainlm(*command)
    (tmp_path / "labels.jsonl").write_text("\n".join(json.dumps(record) for record in records[::2]))
    assert domainlm("convert", tmp_path / "labels.jsonl", tmp_path / "converted") is None
