"""`domainlm icf`: its table, its evidence and its timeline."""

import csv
from datetime import date

import openpyxl
import pytest
from helpers import domainlm
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.domains.icf.table import classify_notes
from spacy_domainlm.formats.dates import parse_date
from spacy_domainlm.formats.tables import write_table

MARKUP = "<script>document.title='x'</script>"
ROWS = [
    ["pat_id", "datum", "text", "extra"],
    ["007", "3-2-2024", 'Pt mobiliseert niet.\nStemming goed.\t"ja"; één', "NA"],
    ["007", "2024-01-20", "", "=1+1"],
    ["0012", "gisteren", "Stemming goed.", ""],
    ["007", "15 maart 2024", "Loopt zelfstandig trap.", "1.50"],
    [MARKUP, "01/04/2024", f"- Pt mobiliseert niet {MARKUP}", ""],
]
LEVELS = [f"{code}_lvl" for code in "ADM ATT BER ENR ETN FAC INS MBW STM".split()]


def write(path, rows=ROWS, separator=";", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def read(path, separator="\t"):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


def test_the_output_is_the_input_with_levels(dutch_dir, dutch, tmp_path):
    flags = ["--in_csv", write(tmp_path / "notes.csv"), "--text_col", "text", "--sep", ";", "--pipeline", dutch_dir]
    assert domainlm("icf", *flags, "--encoding", "utf-8") is None
    header, *rows = output = read(tmp_path / "notes_output.csv")
    assert [row[:4] for row in output] == ROWS and header[4:] == LEVELS and rows[1][4:] == [""] * 9
    for row in rows:
        levels = {name[:3]: float(cell) for name, cell in zip(LEVELS, row[4:], strict=True) if cell}
        assert levels == pytest.approx(dutch(row[2])._.icf_levels, abs=0.002)
    assert rows[0][9] and "pass --overwrite" in domainlm("icf", *flags)


@pytest.mark.parametrize(("separator", "encoding"), [(",", "cp1252"), ("\t", "utf-16"), (";", "utf-8-sig")])
def test_other_ways_of_saving_give_the_same_output(dutch, tmp_path, separator, encoding):
    classify_notes(write(tmp_path / "a.csv"), pipeline=dutch)
    classify_notes(write(tmp_path / "b.csv", [["Export"], [], *ROWS, []], separator, encoding), pipeline=dutch)
    write_table(tmp_path / "c.xlsx", ROWS[0], ROWS[1:])
    classify_notes(tmp_path / "c.xlsx", text_col="Text", pipeline=dutch)
    assert read(tmp_path / "a_output.csv") == read(tmp_path / "b_output.csv") == read(tmp_path / "c_output.csv")


def test_the_other_forms_of_aproof(dutch, dutch_dir, tmp_path):
    notes = write(tmp_path / "a.csv", [*ROWS, ["9", "", " ", ""]])
    classify_notes(notes, pipeline=dutch, output=tmp_path / "plain.csv")
    flags = ["--sep", ";", "--output-sep", ";", "--drop-empty", "--evidence", tmp_path / "evidence.csv"]
    assert domainlm("icf", "--in_csv", notes, "--pipeline", dutch_dir, *flags) is None
    plain = read(tmp_path / "plain.csv")
    assert len(plain) == 7 and read(tmp_path / "a_output.csv", ";") == [plain[n] for n in (0, 1, 3, 4, 5)]
    assert {row[3] for row in read(tmp_path / "evidence.csv", ";")} == {"row", "1", "3", "4", "5"}
    assert classify_notes(notes, pipeline=dutch, drop_empty=True, overwrite=True)["dropped_empty"] == 2


def test_an_empty_note_in_a_single_column_keeps_its_row(dutch, tmp_path):
    assert classify_notes(write(tmp_path / "a.csv", [["text"], [""], ["Stemming goed."]]), pipeline=dutch)["notes"] == 2


def test_evidence_has_offsets_and_no_formulas(dutch, tmp_path):
    outputs = {"output": tmp_path / "out.xlsx", "evidence": tmp_path / "evidence.csv"}
    classify_notes(write(tmp_path / "a.csv"), pipeline=dutch, **outputs)
    header, *rows = read(tmp_path / "evidence.csv")
    assert header == "pat_id datum extra row domain probability level start end sentence assertion".split()
    for _, _, _, number, _, probability, _, start, end, sentence, _ in rows:
        assert ROWS[int(number)][2][int(start) : int(end)] == sentence.removeprefix("'") and float(probability) >= 0.5
    assert rows[0][:5] == ["007", "3-2-2024", "NA", "1", "FAC"] and rows[-1][-2].startswith("'- Pt")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_point_of_the_timeline_shows_its_sentences(dutch, tmp_path, browser, caplog):
    columns = {"patient_col": "pat_id", "date_col": "datum"}
    classify_notes(write(tmp_path / "a.csv"), pipeline=dutch, timeline=tmp_path / "a.html", **columns)
    assert "a.csv:5 (row 3 of the notes): its date cannot be read" in caplog.text and "Stemming" not in caplog.text
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "a.html").as_uri())
    early, late = (page.get_by_label(f"FAC on {day}") for day in ("2024-02-03", "2024-03-15"))
    assert early.bounding_box()["x"] < late.bounding_box()["x"] and early.bounding_box()["y"] > late.bounding_box()["y"]
    sentence = page.get_by_text("Loopt zelfstandig trap.")
    assert not sentence.is_visible()
    late.click()
    assert sentence.is_visible() and not page.get_by_text("Pt mobiliseert niet.").is_visible()
    assert page.get_by_role("heading", name=MARKUP).is_visible() and page.get_by_text("row 3 of").is_visible()
    assert not page.locator("script").count() and len(requests) == 1


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (ROWS, ["--text_col", "tekst"], "no column 'tekst'; it has: pat_id, datum, text, extra"),
        (ROWS, ["--timeline", "a.html"], "give all three"),
        (ROWS, ["--timeline", "a.html", "--patient-col", "pat_id", "--date-col", "dag"], "no column 'dag'; it has"),
        (ROWS, ["--timeline", "a.html", "--patient-col", "pat_id", "--date-col", "extra"], "No note can go on"),
        (
            [["p", "d", "text"], ["1", "03/04/2024", "a"], ["1", "03/14/2024", "b"]],
            ["--timeline", "a.html", "--patient-col", "p", "--date-col", "d"],
            "a.csv:3: the date has its month first",
        ),
        (ROWS, ["--evidence", "a.csv", "--overwrite"], "is one of the inputs"),
        ([["text", "FAC_lvl"], ["a", "1"]], [], "already has a column FAC_lvl"),
        (ROWS, ["--output-sep", ";;"], "must be one character"),
        (ROWS, ["--output-sep", ";", "--output", "b.tsv"], "ends in .csv"),
        (ROWS, ["--drop-empty", "--output", "b.spacy"], "is for tables"),
        (ROWS[:1], [], "empty of notes"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(dutch_dir, tmp_path, monkeypatch, rows, flags, cause):
    monkeypatch.chdir(tmp_path)
    message = domainlm("icf", "--in_csv", write(tmp_path / "a.csv", rows), "--pipeline", dutch_dir, *flags)
    assert cause in message and "\n" not in message and [path.name for path in tmp_path.iterdir()] == ["a.csv"]


FORMS = [
    "%d-%m-%Y",
    "%d/%m/%y",
    "%d.%m.%Y %H:%M",
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S+01:00",
    "%Y%m%d",
    "%a %d %b %Y",
    "%B %d, %Y",
]


@given(st.dates(date(1990, 1, 1), date(2025, 1, 1)), st.sampled_from(FORMS))
def test_dates(day, form):
    assert parse_date(day.strftime(form)) == day


@pytest.mark.parametrize("text", ["", "31-02-2024", "5-5", "2024", "45321", "3 foo 2024", "1-2-2024 of later"])
def test_what_is_no_date(text):
    assert parse_date(text) is None
