"""`domainlm typical-steps`, on reports whose frames and entities are given."""

import csv
import json
import re
from pathlib import Path

import pytest
import spacy
from helpers import SENTENCE, TERMS, domainlm, read_jsonl
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Span

from spacy_domainlm.domains.surgical.table import write_steps
from spacy_domainlm.domains.surgical.typical import tally
from spacy_domainlm.domains.surgical.typical.command import write_typical_steps
from spacy_domainlm.domains.surgical.typical.order import usual_order
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline import Frame, set_frames
from spacy_domainlm.text.verbs import VerbLexicon

MARKUP = "<script>document.title='x'</script>"


@spacy.Language.component("telegrams")
def telegrams(doc):
    """Reads "We VERBed THINGS [with TOOL]." A thing is anatomy, unless it is a wound, a drug or a port."""
    frames, entities = [], []
    for sentence in (sentence for sentence in doc.sents if sentence[0].text == "We"):
        verb = sentence.start + 1 + (sentence[1].text == "never")
        end = next(token.i for token in sentence if token.text in ("with", "."))
        arguments = [Span(doc, verb + 1, end, "ARG1")][: end > verb + 1]
        start = verb + 1
        for stop in [*(token.i for token in doc[start:end] if token.text == "and"), end]:
            words = doc[start:stop].text.lower()
            label = "DRUG" if "caine" in words else "INSTRUMENT" if "port" in words or "trocar" in words else "ANATOMY"
            entities += [Span(doc, start, stop, label)][: words not in ("", "wound", "it")]
            start = stop + 1
        if doc[end].text == "with":
            last = next(token.i for token in doc[end:] if token.text == ".")
            arguments.append(Span(doc, end, last, "ARGM-MNR"))
            entities.append(Span(doc, end + 1, last, "DRUG" if "caine" in doc[last - 1].text else "INSTRUMENT"))
        frames.append(Frame(doc[verb : verb + 1], VerbLexicon((), {}).lemma(doc[verb].text) + ".90", tuple(arguments)))
    doc.ents = entities
    set_frames(doc, frames)
    return doc


@pytest.fixture(scope="module")
def rules():
    nlp = spacy.blank("en")
    nlp.add_pipe("domainlm_sentencizer")
    nlp.add_pipe("telegrams")
    nlp.add_pipe("domainlm_linker").initialize(terms=TERMS)
    nlp.add_pipe("domainlm_steps")
    return nlp


def report(steps):
    return " ".join(f"We {step.strip()}." for step in steps.split(",")) if steps else "Nothing was done."


def write(path: Path, records):
    path.write_text("".join(json.dumps({"id": f"r{n}", **record}) + "\n" for n, record in enumerate(records, 1)))
    return path


@pytest.fixture
def typical(rules, tmp_path):
    def rows(*reports, **settings):
        source = write(tmp_path / "in.jsonl", [{"text": report(steps)} for steps in reports])
        write_typical_steps(rules, [source], tmp_path / "out.jsonl", overwrite=True, **settings)
        return read_jsonl(tmp_path / "out.jsonl")

    return rows


def test_performed_steps_count_once_a_report_and_for_each_object(typical):
    rows = typical(
        "inserted trocars, placed ports, divided renal artery and vein with Bovie, closed skin",
        "placed ports, transected renal artery with diathermy, never divided renal vein, approximated skin",
        "placed ports, divided renal artery with scissors, closed skin",
        "",
    )
    assert [(row["position"], row["verb"], row["object"], row["share"]) for row in rows] == [
        (1, "place", "port", 0.75),
        (2, "divide", "renal artery", 0.75),
        (3, "divide", "renal vein", 0.25),
        (4, "close", "skin", 0.75),
    ]
    assert (rows[1]["group"], rows[1]["instruments"], rows[1]["reports"]) == ("all", "electrocautery; scissors", 3)
    assert rows[2]["sentences"] == "[r1] We divided renal artery and vein with Bovie."


@pytest.mark.parametrize(
    ("reports", "steps"),
    [
        (["divided A1 pulley"] * 2 + ["released A1 pulley"], {"divide A1 pulley": 3}),
        (["incised aorta, divided aorta"] * 2 + ["divided aorta"], {"incise aorta": 2, "divide aorta": 3}),
        (["tied splenic vein"] * 2 + ["tied vein"], {"ligate splenic vein": 3}),
        (
            ["tied splenic vein", "tied renal vein", "tied vein"],
            dict.fromkeys(["ligate splenic vein", "ligate renal vein", "ligate vein"], 1),
        ),
        (["closed fascia"] * 2 + ["closed Scarpa's fascia"], {"close fascia": 2, "close Scarpa's fascia": 1}),
        (["closed skin", "closed wound", "closed"], {"close skin": 3}),
        (["prepped abdomen", "prepped abdomen", "prepped leg"], {"prep/drape abdomen": 3}),
        (["injected lidocaine", "infiltrated wound with Marcaine"], {"inject local anesthetic": 2}),
        (["clamped aorta", "clamped aorta", "clamped"], {"clamp aorta": 2}),
        (["clipped aorta", "ligated aorta with clips", "ligated aorta"], {"clip aorta": 2, "ligate aorta": 1}),
        (
            ["performed splenectomy", "removed spleen", "performed partial splenectomy"],
            {"remove spleen": 2, "perform splenectomy": 1},
        ),
        (["began angioplasty", "accomplished balloon angioplasty"], {"perform angioplasty": 2}),
        (["filled bursa with lidocaine", "injected lidocaine"], {"inject local anesthetic": 2}),
        (["placed ports", "placed ancillary trocars"], {"place port": 2}),
    ],
)
def test_which_steps_count_as_one(typical, reports, steps):
    assert {f"{row['verb']} {row['object']}": row["reports"] for row in typical(*reports)} == steps


def test_rare_steps_are_left_out(typical):
    reports = ["closed skin"] * 3 + ["closed skin, removed spleen"]
    assert [len(typical(*reports, min_share=share)) for share in (0.25, 0.26)] == [2, 1]


@given(st.lists(st.sets(st.integers(0, 7), min_size=1), max_size=6), st.permutations(range(8)), st.integers(0, 7))
def test_reports_that_agree_give_their_order(subsets, order, common):
    """Whatever each leaves out, and so however far into it a step comes."""
    reports = [[step for step in order if step in subset] for subset in (*subsets, order)]
    places = [{n: [own.index(step)] for n, own in enumerate(reports) if step in own} for step in range(8)]
    assert usual_order(places, dict(enumerate(map(len, reports))), common) == order


def test_groups(rules, tmp_path):
    values = ["Hip", " hip", "=1+1", None, 7.0, 7]
    records = [{"text": report("closed skin"), "Op": value} for value in values] + [{"text": " ", "Op": "Hip"}]
    counts = write_typical_steps(rules, [write(tmp_path / "in.jsonl", records)], tmp_path / "a.csv", group_col="op")
    assert counts == {"records": 7, "reports": 6, "reports_without_steps": 0, "groups": 4, "steps": 4}
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = [(row["group"], row["position"], row["share"], row["reports"]) for row in csv.DictReader(file)]
    assert rows == [
        (name, "1", "1.0", n) for name, n in (("Hip", "2"), ("'=1+1", "1"), ("(no group)", "1"), ("7", "2"))
    ]


def test_a_pipeline_without_terms_says_what_it_lacks(rules, typical, caplog):
    assert len(typical("divided aorta", "transected aorta")) == 1 and not caplog.text
    with rules.select_pipes(disable="domainlm_linker"):
        assert [row["verb"] for row in typical("divided aorta", "transected aorta")] == ["divide", "transect"]
    assert "add-terms" in caplog.text


def test_only_the_sentences_of_the_first_reports_are_kept(typical, monkeypatch):
    monkeypatch.setattr(tally, "MOST_QUOTED", 2)
    (row,) = typical(*["closed skin"] * 5)
    assert (row["reports"], len(row["sentences"].splitlines())) == (5, 2)


def test_the_page(rules, tmp_path, browser):
    texts = [report("opened dura, closed skin"), report("opened dura, removed tumor, closed skin with staples")]
    texts.append(f"We closed skin with nylon. We opened dura with a {MARKUP} .".replace("dura", "skin"))
    source = write(tmp_path / "in.jsonl", [{"text": text, "kind": MARKUP} for text in texts])
    write_typical_steps(rules, [source], tmp_path / "a.html", group_col="kind")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert not page.locator("script, link, [src]").count() and page.locator("h2").inner_text() == f"{MARKUP}: 3 reports"
    assert [name.strip() for name in page.locator(".usual .name").all_inner_texts()] == ["open dura", "close skin"]
    widths = [bar.bounding_box()["width"] for bar in page.locator(".usual .bar span").all()]
    assert widths[0] / widths[1] == pytest.approx(2 / 3, abs=0.02)

    rare, sentence = page.locator(".rare .name", has_text="tumor"), page.get_by_text("We removed tumor.")
    assert not rare.is_visible()
    page.get_by_text("2 rarer steps").click()
    assert "after step 1" in rare.inner_text() and not sentence.is_visible()
    rare.click()
    assert sentence.is_visible()

    assert page.locator(".grid td").all_text_contents() == ["found"] * 2 + ["not found in the text"] + ["found"] * 3
    assert "omitted" not in page.content()
    page.locator(".grid a").nth(3).click()
    assert page.locator(":target").is_visible() and "closed skin with staples" in page.locator(":target").inner_text()
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_mistakes(rules, tmp_path):
    (tmp_path / "a.txt").write_text(report("closed skin"))
    table = write(tmp_path / "in.jsonl", [{"text": "Stable."}] * 201)
    for source, name, settings, cause in [
        (tmp_path / "a.txt", "a.csv", {"group_col": "operation"}, "is no table"),
        (table, "a.csv", {"group_col": "operation"}, "no column 'operation'"),
        (table, "a.html", {"group_col": "id"}, "201 groups"),
        (table, "a.csv", {"min_share": 40}, "at most 1"),
        (table, "a.spacy", {}, "must end in"),
    ]:
        with pytest.raises(DomainLMError, match=cause):
            write_typical_steps(rules, [source], tmp_path / name, **settings)
    with pytest.raises(DomainLMError, match="finds no steps"):
        write_typical_steps(spacy.blank("en"), [table], tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.html"])
def test_no_reports_give_an_empty_result(rules, tmp_path, name):
    assert write_typical_steps(rules, [write(tmp_path / "in.jsonl", [{"text": ""}])], tmp_path / name)["steps"] == 0
    assert (tmp_path / name).exists()


def test_the_command(pipeline_dir, tmp_path):
    source = write(tmp_path / "in.jsonl", [{"text": SENTENCE, "kind": "a"}])
    assert domainlm("typical-steps", pipeline_dir, source, tmp_path / "a.jsonl", "--group-col", "kind") is None
    (row,) = read_jsonl(tmp_path / "a.jsonl")
    assert [row[name] for name in ("group", "verb", "object", "instruments")] == ["a", "clip", "duct", "Hem-o-lok"]


def test_the_steps_page_shows_a_referent_as_inferred_and_what_was_not_done(rules, tmp_path):
    (tmp_path / "a.txt").write_text("We freed the ureter. We never divided it.")
    write_steps(rules, [tmp_path / "a.txt"], tmp_path / "a.html")
    items = re.findall(r"<li.*?>(.*?)</li>", (tmp_path / "a.html").read_text(encoding="utf-8"), re.DOTALL)
    shown = [" ".join(re.sub("<.*?>", "", item).split()) for item in items]
    assert shown == ["free ureter", "divide ureter not done inferred from “it”"]
