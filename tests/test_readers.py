import csv
import io
import json

import pytest
from helpers import SENTENCE, domainlm
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.batch.annotate import annotate_files
from spacy_domainlm.batch.outputs import check_outputs
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats import text as text_format
from spacy_domainlm.formats.documents import read_documents, read_records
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


def test_a_note_that_is_padded_with_nul_is_text(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Well." + bytes(20))
    assert texts(tmp_path)[0].startswith("Well.")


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


def test_markdown_joins_no_words_or_numbers():
    source = "<PERSON> had a 5*3*2 cm `4*4` *cyst*<br>and\n\n<div>no</div><div>drain</div>"
    assert markdown_to_text(source) == "<PERSON> had a 5*3*2 cm 4*4 cyst\nand\n\nno\ndrain"


def test_markdown_keeps_powers_and_what_is_never_closed():
    source = "10<sup>9</sup>/L on 2 cm<sup>2</sup>\n\n<!-- gone -->\n\n<!-- a {{ b ![ c [^ d [^[^"
    assert markdown_to_text(source) == "10⁹/L on 2 cm²\n\n<!-- a {{ b ![ c [^ d [^[^"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"id,note\n1,Secret words", "no column 'text'; it has: id, note"),
        ("a.csv", b"1,Secret words of a patient\n", "no column 'text'"),
        ("a.csv", b"123456789;Secret;03-04-1951", "looks like data"),
        ("a.csv", b"Secret Name,MRN483921,HIV positive\n", "looks like data"),
        ("a.csv", b"NoteID,Secret\n1,a", "it has: NoteID, and 1 more"),
        ("a.csv", "id,text\n1,Secret".encode("utf-16-le"), "--encoding utf-16-le"),
        ("a.txt", "Secret".encode("utf-16-be"), "UTF-16"),
        ("a.txt", "Привет Secret".encode("utf-16-le"), "UTF-16"),
        ("a.txt", b"PK\x03\x04\x14\0\x06\0Secret", "is no text"),
        ("a.json", b'{"text": {"status": "Secret", "div": "a"}}', "not text"),
        ("a.jsonl", b'{"Secret": "a"}', "no column 'text'"),
        ("a.json", b'{"Secret": {"text": "a"}, "b": 1}', "no column 'text'"),
        ("a.json", b'[{"text": "ok"},\n{"text": "Secret', "a.json:2: not valid JSON"),
        ("a.json", b'[{"text": "ok"}, "Secret"]', "a.json:2: a record must be"),
        ("a.jsonl", b'[\n{"text": "Secret"}\n]', "give it the ending .json"),
        ("a.csv", b"id,note\n1,Secret", "--text-col"),
        ("a.rtf", b"Secret", "not RTF"),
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


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.json", "a.html"])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_format, "MAX_CHARACTERS", 50)
    (tmp_path / name).write_text(json.dumps({"text": "x" * 60}))
    with pytest.raises(DomainLMError, match="more than 50"):
        texts(tmp_path)


@pytest.mark.parametrize("cell", ["x" * 200, '5" ' + "x" * 200, '"' + 'x,""y""\n' * 30 + '"', '"' + "x" * 200 + '\ny"'])
def test_a_cell_past_the_limit_costs_only_its_record(tmp_path, monkeypatch, cell):
    monkeypatch.setattr(text_format, "MAX_CHARACTERS", 50)
    (tmp_path / "a.csv").write_text(f"id,text\n1,One\n2,{cell}\n3,Three\n")
    one, two, three = read_records([tmp_path])
    assert (one.text, three.text) == ("One", "Three") and "more than 50" in two.reason
    assert two.place.endswith(":3") and three.place.endswith(f":{4 + cell.count(chr(10))}")


def test_tab_separated_text_needs_no_quoting(tmp_path):
    notes = ['"Frozen pelvis" was found.', '"Never closed', "Stable.", 'A 5" cut, "deep".', '"Open to the end', "Done."]
    (tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(f"{n}\t{note}\n" for n, note in enumerate(notes)))
    assert [(d.text, d.place[-2:]) for d in read_documents([tmp_path])] == [
        (note, f":{n}") for n, note in enumerate(notes, 2)
    ]


def test_a_note_may_start_with_a_quotation_but_an_odd_quote_is_a_reject(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"Frozen" pelvis\n2,"Frozen" pelvis"\n')
    quoted, odd = read_records([tmp_path])
    assert quoted.text == '"Frozen" pelvis' and "double quotes" in odd.reason


def test_rows_that_quotes_swallow_are_told(tmp_path, caplog):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Open\n2\tA cut of 5"\n')
    assert len(texts(tmp_path)) == 1 and "look like rows" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"id": 1, "text": "One"}, {"id": 2, "Text": "Two"}], indent=1),
        json.dumps({"count": 2, "notes": [{"text": "One"}, {"text": "Two"}]}),
        json.dumps({"id": {"0": 1, "1": 2}, "text": {"0": "One", "1": "Two"}}),
        '{"text": "One"}\n{"text": "Two"}',
    ],
)
def test_json_is_read_and_settings_beside_it_are_passed_over(tmp_path, caplog, content):
    for name, data in {"a.json": content, "b.json": '{"text": "Three"}', "settings.json": '{"ward": 3}'}.items():
        (tmp_path / name).write_text(data)
    assert texts(tmp_path) == ["One", "Two", "Three"] and "settings.json has no records" in caplog.text


def test_an_output_inside_an_input_folder_is_refused(tmp_path):
    for name in ("notes", "linked"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").touch()
    (tmp_path / "notes/more").symlink_to(tmp_path / "linked")
    for output in ("notes/out.jsonl", "notes/new/out.csv", "linked/out.jsonl"):
        with pytest.raises(DomainLMError, match="inside an input folder"):
            annotate_files("no_pipeline", [tmp_path / "notes"], tmp_path / output)
    check_outputs([(tmp_path / "out.csv", [".csv"])], [tmp_path / "notes", tmp_path / "notes/a.txt"])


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
