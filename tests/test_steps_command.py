"""`domainlm steps`: its tables and its page."""

import csv
import re

import pytest
import spacy
from helpers import SENTENCE, domainlm, read_jsonl
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.domains.surgical.table import write_steps
from spacy_domainlm.text import sections

MARKUP = "<script>document.title='x'</script>"
REPORT = (
    f"FINDINGS: No complications.\n\nPROCEDURE: {SENTENCE} Clip and divide the artery.\n\n{MARKUP}\n\n"
    "CLOSURE\n\nStaple the bowel.\n"
)


@pytest.fixture(scope="module")
def nlp(pipeline_dir):
    """The tiny model may make anything of a line that it has not learnt, so such lines are marked non-procedural."""

    @spacy.Language.component("known_sentences_only")
    def known_sentences_only(doc):
        for sentence in doc.sents:
            if "the" not in sentence.text.lower():
                sentence._.cats["PROCEDURAL"] = 0.0
        return doc

    nlp = spacy.load(pipeline_dir)
    nlp.add_pipe("known_sentences_only", before="steps")
    return nlp


@pytest.fixture
def report(tmp_path):
    (tmp_path / "a.txt").write_text(REPORT)
    return tmp_path / "a.txt"


def test_steps_are_numbered_by_section_with_offsets_into_the_file(nlp, report, tmp_path):
    assert write_steps(nlp, [report], tmp_path / "a.jsonl") == {"records": 1, "steps": 4}
    rows = read_jsonl(tmp_path / "a.jsonl")
    assert [(row["heading"], row["step"], row["action"]) for row in rows] == [
        ("PROCEDURE", 1, "clipped"),
        ("PROCEDURE", 2, "Clip"),
        ("PROCEDURE", 3, "divide"),
        ("CLOSURE", 1, "Staple"),
    ]
    assert (rows[0]["file"], rows[0]["instrument"], rows[0]["referent"]) == (str(report), "Hem-o-lok", None)
    assert [rows[0][name] for name in ("verb", "object", "description")] == ["clip", "duct", "clip duct with Hem-o-lok"]
    for row, name in ((row, name) for row in rows for name in ("action", "target", "sentence")):
        assert REPORT[row[f"{name}_start"] : row[f"{name}_end"]] == row[name]


def test_a_book_is_read_in_stretches_with_the_same_result(nlp, tmp_path, monkeypatch):
    (tmp_path / "a.md").write_text("# One\n\n" + f"{SENTENCE} " * 12 + "\n\n## Two\n\n- Staple the bowel.")
    write_steps(nlp, [tmp_path / "a.md"], tmp_path / "whole.jsonl")
    monkeypatch.setattr(sections, "_LONGEST_STRETCH", 100)
    monkeypatch.setattr(nlp, "max_length", 150)
    write_steps(nlp, [tmp_path / "a.md"], tmp_path / "cut.jsonl")
    write_steps(nlp, [tmp_path / "a.md"], tmp_path / "cut.csv")
    rows = read_jsonl(tmp_path / "cut.jsonl")
    assert rows == read_jsonl(tmp_path / "whole.jsonl")
    assert [row["step"] for row in rows if row["heading"] == "One"] == list(range(1, 13))
    with (tmp_path / "cut.csv").open(newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["action"] for row in table] == [row["action"] for row in rows]
    assert not [row for row in table if row["sentence"].startswith("-")]


@given(st.lists(st.sampled_from(["# A\n", "PLAN:", " ", "\n\n", "Cut it.", "NOTE", "é", ":"])).map("".join))
def test_stretches_cover_the_text(text):
    assert "".join(text[stretch.start : stretch.end] for stretch in sections.stretches(text)) == text


def test_a_step_on_the_page_leads_to_its_sentence(nlp, report, tmp_path, browser):
    write_steps(nlp, [report], tmp_path / "a.html")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert " ".join(page.locator(".text").all_inner_texts()).split() == REPORT.split()
    assert (
        not page.locator("script").count() and page.locator("mark[title=INSTRUMENT]").first.inner_text() == "Hem-o-lok"
    )
    page.get_by_role("link", name="divide").click()
    assert page.locator(":target").inner_text().strip() == "Clip and divide the artery."
    assert page.locator("li", has_text="Staple").get_attribute("value") == "1"
    assert page.locator("li").first.inner_text().strip() == "clip duct with Hem-o-lok"
    assert page.locator(".text .argument", has_text="duct").get_attribute("title") == "clipped: what"
    assert not re.search("ARG|MNR", page.content())


@pytest.mark.parametrize("key", ["frames", "steps"])
def test_displacy_renders_a_doc(nlp, key):
    assert "Hem-o-lok" in spacy.displacy.render(nlp(SENTENCE), style="span", options={"spans_key": key})


def test_mistakes_get_one_line(pipeline_dir, dutch_dir, report, tmp_path):
    assert domainlm("steps", pipeline_dir, report, tmp_path / "a.xlsx") is None
    assert "--overwrite" in domainlm("steps", pipeline_dir, report, tmp_path / "a.xlsx")
    assert "must end in .csv or" in domainlm("steps", pipeline_dir, report, tmp_path / "a.pdf")
    assert "finds no steps" in domainlm("steps", dutch_dir, report, tmp_path / "a.csv")
    report.write_text("word " * 1_000_001)
    assert "at most 5,000,000 characters" in domainlm("steps", "unloaded", report, tmp_path / "a.html")
