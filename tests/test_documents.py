"""Word files, PDFs, archives, and tables in every format."""

import gzip
import json
import sys
import textwrap
import zipfile
from datetime import datetime
from decimal import Decimal

import docx
import matplotlib
import openpyxl
import pyarrow.parquet
import pytest
from helpers import domainlm
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats import archives, xlsx
from spacy_domainlm.formats.documents import read_documents, read_records, read_table
from spacy_domainlm.formats.tables import write_table

NOTES = st.text(st.characters(codec="utf-8", exclude_characters="\r")) | st.sampled_from(["NA", "null", "007", "=1+1"])


def only(path):
    (document,) = read_documents([path])
    return document


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.jsonl", "a.parquet", "a.CSV.gz", "a.jsonl.gz"])
@given(notes=st.lists(NOTES, min_size=1, max_size=4))
def test_any_table_reads_back_whole(tmp_path_factory, name, notes):
    path, rows = tmp_path_factory.getbasetemp() / name, [[f"0{n}", note] for n, note in enumerate(notes)]
    plain = path.with_name(name.removesuffix(".gz"))
    write_table(plain, ["id", "Text"], rows, verbatim=True)
    if plain != path:
        path.write_bytes(gzip.compress(plain.read_bytes()))
    assert [[document.id, document.text] for document in read_documents([path])] == rows


def test_a_carriage_return_does_not_end_a_row(tmp_path):
    write_table(tmp_path / "a.csv", ["id", "text"], [["1", "a\rb"]])
    assert only(tmp_path / "a.csv").text == "a\nb"


def test_the_first_accent_may_come_late(tmp_path):
    (tmp_path / "a.csv").write_bytes(("text\n" + "Stable.\n" * 200_000 + "Café’s µg\n").encode("cp1252"))
    assert list(read_documents([tmp_path / "a.csv"]))[-1].text == "Café’s µg"


def test_parquet_keeps_plain_types_and_makes_text_of_others(tmp_path):
    columns = {"id": [7], "text": ["a"], "day": [datetime(2024, 2, 3)], "dose": [Decimal("1.50")]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert only(tmp_path / "a.parquet").row.cells == [7, "a", "2024-02-03", "1.50"]
    write_table(tmp_path / "b.parquet", ["a", "b", "c"], iter([[1, 1, 1], [2, 0.5, "x"]]))
    assert pyarrow.parquet.read_table(tmp_path / "b.parquet").to_pydict() == {
        "a": [1, 2],
        "b": [1, 0.5],
        "c": ["1", "x"],
    }


def test_what_excel_cannot_hold_goes_on_beside_and_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "_MAX_ROWS", 3)
    rows = [[str(n), "ab\x01_x0041_" * 4000 + "é" * n] for n in range(5)]
    write_table(tmp_path / "a.xlsx", ["id", "text"], rows)
    found = list(read_table(tmp_path / "a.xlsx", ["text"]))
    assert found[0].names == ["id", "text", "text (2)", "text (3)"]
    assert [[row.cells[0], "".join(row.cells[1:])] for row in found] == rows
    assert [sheet.max_row for sheet in openpyxl.load_workbook(tmp_path / "a.xlsx")] == [3, 3, 2]


@pytest.mark.parametrize("name", ["a.txt.gz", "a.csv.gz", "a.docx", "a.xlsx", "a.parquet"])
def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 1000)
    path, filler = tmp_path / name, b"a" * 3_000_000
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(filler))
    elif name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.table({"text": [filler.decode()]}), path, compression="zstd")
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", filler)
    with pytest.raises(DomainLMError, match="more than 200 times its size"):
        only(path)


@pytest.mark.parametrize("name", ["a.txt.gz", "a.csv.gz", "a.docx", "a.xlsx", "a.parquet", "a.pdf"])
def test_a_damaged_file_is_named_but_not_quoted(tmp_path, name):
    (tmp_path / name).write_bytes(b"Secret words")
    with pytest.raises(DomainLMError, match=f"{name}.* again") as error:
        only(tmp_path / name)
    assert "Secret" not in str(error.value)


@pytest.mark.parametrize(("name", "module", "extra"), [("a.pdf", "pypdfium2", "pdf"), ("a.docx", "docx", "docx")])
def test_a_missing_extra_is_an_error_and_no_reject(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DomainLMError, match=rf"pip install 'spacy_domainlm\[{extra}\]'"):
        list(read_records([tmp_path]))


def test_a_word_document_has_its_tables_fields_and_accepted_changes(tmp_path):
    document = docx.Document()
    document.add_heading("Procedure")
    paragraph = document.add_paragraph("The duct was ")
    for xml in (
        "<w:del {}><w:r><w:delText>cut</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>clipped</w:t></w:r></w:ins>",
        "<w:sdt {}><w:sdtContent><w:r><w:br/><w:t>twice.</w:t></w:r></w:sdtContent></w:sdt>",
    ):
        paragraph._p.append(docx.oxml.parse_xml(xml.format(docx.oxml.ns.nsdecls("w"))))
    document.add_table(1, 2).cell(0, 1).text = "No drain."
    document.add_paragraph("Stable.")
    document.sections[0].header.add_paragraph("Ward 3")
    document.save(tmp_path / "a.docx")
    assert only(tmp_path / "a.docx").text == "# Procedure\n\nThe duct was clipped\ntwice.\n\nNo drain.\n\nStable."


def write_pdf(path, pages, turned=False):
    """Each page is a list of (x, y, text, size) in points from its top left, and is drawn row by row."""
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for page in pages:
            figure = Figure((600 / 72, 600 / 72))
            for x, y, text, size in sorted(page, key=lambda item: (item[1], item[0])):
                place = (y / 600, x / 600) if turned else (x / 600, 1 - y / 600)
                style = {"size": size, "family": "monospace", "rotation": 90 * turned, "rotation_mode": "anchor"}
                figure.text(*place, text, **style)
            pdf.savefig(figure)
    return path


def column(x, y, lines, size=10):
    return [(x, y + 13 * n, line, size) for n, line in enumerate(lines)]


PROSE = " ".join(f"The vessel number {n} is clipped and then divided with care." for n in range(8))


@pytest.mark.parametrize("turned", [False, True])
def test_a_book_in_two_columns_reads_as_prose(tmp_path, turned):
    lines = textwrap.wrap(PROSE, 38)
    hyphens = ["Next the surgeon opens up the perito-", "neum, and in it makes a wide end-to-", "side anastomosis."]
    citations = ["1. Author A, Other B. On the clipping", "of vessels. J Surg. 2019;4:1-9.", "2. Third C et al. Knots."]
    pages = [
        [
            (50, 110, "The division of vessels in the abdomen", 18),
            *column(50, 150, lines[:4]),
            *column(310, 150, lines[4:8]),
        ],
        [],
        [*column(50, 110, [*lines[8:], "", *hyphens]), *column(310, 110, ["References", *citations])],
        [(50, 110, "Closure", 18), *column(50, 150, ["The skin is stapled."])],
    ]
    for number in (0, 2, 3):
        pages[number] += [(50, 40, f"Atlas of Surgery, part {number}", 8), (295, 570, str(number + 1), 8)]
    document = only(write_pdf(tmp_path / "a.pdf", pages, turned))
    assert document.text.split("\n\n") == [
        "The division of vessels in the abdomen",
        PROSE,
        "Next the surgeon opens up the peritoneum, and in it makes a wide end-to-side anastomosis.",
        "Closure",
        "The skin is stapled.",
    ]
    starts = [0, *[document.text.index(lines[8] + " " + lines[9])] * 2, document.text.index("Closure")]
    assert document.pages == starts


def test_a_form_is_read_row_by_row_and_keeps_a_heading_that_recurs(tmp_path):
    page = [*column(50, 60, ["FINDINGS", "Surgeon:", "Blood loss:"]), *column(310, 73, ["Dr. X", "20 ml"])]
    text = only(write_pdf(tmp_path / "a.pdf", [page, page])).text
    assert text.split() == "FINDINGS Surgeon: Dr. X Blood loss: 20 ml".split() * 2


def test_hyphens_that_belong_and_chapter_titles_stay(tmp_path):
    lines = ["We look at the CT-", "scan of the pre-", "and postoperative duo-", "denum."]
    pages = [[(50, 50, f"Chapter {n}", 18), *column(50, 150, lines)] for n in (1, 2)]
    prose = "We look at the CT-scan of the pre- and postoperative duodenum."
    assert only(write_pdf(tmp_path / "a.pdf", pages)).text.split("\n\n") == ["Chapter 1", prose, "Chapter 2", prose]


def test_a_sheet_without_the_column_is_reported(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    for sheet, name in ((workbook.active, "text"), (workbook.create_sheet("2024"), "tekst")):
        sheet["A1"], sheet["A2"] = name, "Stable."
    workbook.save(tmp_path / "a.xlsx")
    assert only(tmp_path / "a.xlsx").text == "Stable." and "are not read: 2024" in caplog.text


def test_pages_are_in_the_output_and_a_scan_is_a_reject(pipeline_dir, tmp_path):
    (tmp_path / "in").mkdir()
    write_pdf(tmp_path / "in/a.pdf", [column(50, 110, ["No complications."]), column(50, 110, ["Staple the bowel."])])
    write_pdf(tmp_path / "in/scan.pdf", [[]])
    for command in ("annotate", "steps"):
        assert domainlm(command, pipeline_dir, tmp_path / "in", tmp_path / f"{command}.jsonl") == 3
        assert "no text" in json.loads((tmp_path / f"{command}.jsonl.rejects.jsonl").read_text())["reason"]
    assert json.loads((tmp_path / "steps.jsonl").read_text())["page"] == 2
    assert json.loads((tmp_path / "annotate.jsonl").read_text())["pages"][1] == {"page": 2, "start": 18, "end": 35}
    assert "scan.pdf: the PDF has no text" in domainlm("corpus", tmp_path / "in", tmp_path / "corpus")
    assert domainlm("corpus", tmp_path / "in", tmp_path / "corpus", "--skip-rejects") is None
    assert "scan.pdf" in json.loads((tmp_path / "corpus/rejects.jsonl").read_text())["place"]
