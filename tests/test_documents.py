"""Word files, PDFs, archives, and tables in every format."""

import gzip
import json
import sys
import textwrap
import warnings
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
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from test_word import strict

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


def test_partition_folders_are_columns(tmp_path):
    columns = {"text": ["a", "b"], "year": [2023, 2024], "ward": ["007", None], "unit": ["a/b c", "x"]}
    pyarrow.parquet.write_to_dataset(pyarrow.table(columns), tmp_path, partition_cols=["year", "ward", "unit"])
    rows = [document.row for document in read_records([tmp_path], other_cols=["Year"])]
    assert rows[0].names == list(columns) and [row.cells for row in rows] == [
        ["a", 2023, "007", "a/b c"],
        ["b", 2024, None, "x"],
    ]


def test_sparks_own_folders_hold_no_notes(tmp_path, caplog):
    for folder in ("year=2024", "_temporary", "_delta_log"):
        (tmp_path / folder).mkdir()
        pyarrow.parquet.write_table(pyarrow.table({"text": [folder]}), tmp_path / folder / "a.parquet")
    assert only(tmp_path).text == "year=2024" and "deleted rows" in caplog.text


def test_parquet_with_text_as_bytes_loses_no_character(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"text": [b"50 \xb5g", b"ok"]}), tmp_path / "a.parquet")
    lost, kept = read_records([tmp_path])
    assert "--encoding" in lost.reason and kept.text == "ok"
    assert next(read_records([tmp_path], encoding="cp1252")).text == "50 µg"


def test_a_cell_that_is_struck_through_or_an_error_is_no_note(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    for cells in (["id", "text"], [1, "A drain."], [2, "#N/A"]):
        workbook.active.append(cells)
    workbook.active["B2"].font = openpyxl.styles.Font(strike=True)
    workbook.save(tmp_path / "a.xlsx")
    struck, error = read_records([tmp_path])
    assert struck.text == "" and "struck through" in caplog.text and "formula" in error.reason


def test_a_header_is_no_formula_and_excel_gets_no_more_columns_than_it_holds(tmp_path):
    write_table(tmp_path / "a.csv", ["=col", "b"], [["@x", -1]])
    assert (tmp_path / "a.csv").read_text() == "'=col,b\n'@x,-1\n"
    with pytest.raises(DomainLMError, match="16,384 columns"):
        write_table(tmp_path / "a.xlsx", list(map(str, range(17_000))), [])
    assert not (tmp_path / "a.xlsx").exists()


def test_a_formula_without_a_value_is_told(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    for cells in (["id", "text", "day"], [1, '=A2&"Secret"'], [2, "Stable.", "=A3"], [3, None], [4, "Seen.", 10**9]):
        workbook.active.append(cells)
    workbook.active["B4"].number_format = workbook.active["C5"].number_format = "yyyy-mm-dd"
    workbook.save(tmp_path / "a.xlsx")
    with warnings.catch_warnings(action="error"):  # openpyxl's would quote the number that is no date
        lost, *others = read_records([tmp_path])
    assert "formula with no stored value" in lost.reason and "Secret" not in lost.reason
    assert [document.text for document in others] == ["Stable.", "", "Seen."] and "read as empty" in caplog.text


def test_a_strict_workbook_with_symbols_in_a_cell(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text"])
    greek, raised = InlineFont(rFont="Symbol"), InlineFont(vertAlign="superscript")
    workbook.active["A2"] = CellRichText("50 ", TextBlock(greek, "m"), "g/m", TextBlock(raised, "2"))
    workbook.save(tmp_path / "a.xlsx")
    assert only(tmp_path / "a.xlsx").text == "50 µg/m²"
    (tmp_path / "a.xlsx").write_bytes(strict((tmp_path / "a.xlsx").read_bytes()))
    assert only(tmp_path / "a.xlsx").text == "50 µg/m²"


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


def write_form(path, content, widgets=(), catalog="/AcroForm<</Fields[{}]>>"):
    """A page with this content stream, and an annotation for each of `widgets`. PDFium finds the objects unaided."""
    listed = " ".join(f"{n} 0 R" for n in range(5, 5 + len(widgets)))
    fonts = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/S<</Type/Font/Subtype/Type1/BaseFont/Symbol>>>>"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog.format(listed)}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 600]/Contents 4 0 R/Resources<<{fonts}>>/Annots[{listed}]>>",
        f"<</Length {len(content)}>>stream\n{content}\nendstream",
        *(f"<</Type/Annot/T(f{n}){widget}>>" for n, widget in enumerate(widgets)),
    ]
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    path.write_text(f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    return path


@pytest.mark.parametrize("catalog", ["/AcroForm<</Fields[{}]>>", ""])
def test_a_filled_form_has_each_answer_after_its_question(tmp_path, catalog):
    box = "/Subtype/Widget/FT/Btn/V/{0}/AS/{0}/AP<</N<</Yes 4 0 R>>>>".format
    answers = {
        "What was found in the abdomen?": ("/Subtype/Widget/FT/Tx/V(Adhesions)", "Adhesions"),
        "On which side was the hernia?": ("/Subtype/Widget/FT/Ch/Ff 131072/Opt[(left)(right)]/V(right)", "right"),
        "Was the skin closed at the end?": (box("Yes"), "☒"),
        "Was a drain left in the wound?": (box("Off"), "☐"),
        "Is there anything else to say?": ("/Subtype/FreeText/Contents(No.)", "No."),
        "Signed by:": ("/Subtype/Widget/FT/Tx/F 2/V(Hidden)", ""),
    }
    content = " ".join(f"BT/F 12 Tf 50 {450 - 20 * n} Td({question})Tj ET" for n, question in enumerate(answers))
    widgets = [f"{w}/Rect[250 {446 - 20 * n} 450 {462 - 20 * n}]" for n, (w, _) in enumerate(answers.values())]
    text = only(write_form(tmp_path / "a.pdf", content, widgets, catalog)).text
    assert text.splitlines() == [f"{question} {answer}".strip() for question, (_, answer) in answers.items()]


def test_a_pdf_has_its_symbols_and_powers_and_an_xfa_form_is_a_reject(tmp_path):
    content = "BT/F 12 Tf 50 450 Td(10)Tj/F 8 Tf 4 Ts(9)Tj/F 12 Tf 0 Ts(/L, 5 )Tj/S 12 Tf(m)Tj/F 12 Tf(g)Tj ET"
    assert only(write_form(tmp_path / "a.pdf", content)).text in ("10⁹/L, 5 µg", "10⁹/L, 5 μg")
    with pytest.raises(DomainLMError, match="XFA form"):
        only(write_form(tmp_path / "a.pdf", content, catalog="/NeedsRendering true/AcroForm<</Fields[]/XFA 4 0 R>>"))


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
