"""Sections and lists. In a case, each stands in braces after its kind."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.batch.processing import Work
from spacy_domainlm.text import sections
from spacy_domainlm.text.sentences import sentence_bounds
from spacy_domainlm.text.tokenizer import blank

MARKED = re.compile(r"(\w+)\{(.*?)\}", re.DOTALL)


def splitter(lang="en", **config):
    nlp = blank(lang)
    nlp.add_pipe("domainlm_sentencizer", config=config)
    return nlp


@pytest.fixture(scope="module")
def english():
    return splitter()


def check(nlp, key, case):
    doc = nlp(MARKED.sub(r"\2", case))
    assert [(span.label_, span.text) for span in doc.spans[key]] == MARKED.findall(case)


@pytest.mark.parametrize(
    "case",
    [
        "past_history{PAST MEDICAL HISTORY:\nAsthma.\nGout.}\n\nfamily_history{Family history: Mother had gout.}",
        "indications{REASON FOR SURGERY: Pain.}\n\nprocedure{FINDINGS AND PROCEDURE:\nIt was cut.\n\nIt was sewn.}",
        "procedure{## Technique\nIt was cut.}\nimplants{Drains: none}\nprocedure{It was sewn.}",
        "history{Hx: gallstones}\nGA. Ports placed.\nConsent signed: yes\nSkin closed.",
        "consent{CONSENT:\nShe agreed.} procedure{She was taken to the operating room. It was cut.}",
        "history{HISTORY:\n\nPain.}\n\nThe skin was cut with a knife.",
        "history{HISTORY:\nPain.\n\nIt was dilated.}\n\nprocedure{PROCEDURE:\nIt was cut.}",
        "past_history{PAST MEDICAL HISTORY: Asthma.\nGout.}",
        "past_history{1. PMH:\nHTN\nAsthma\nCOPD}\nother{Chest:\nClear.}",
        "past_history{**Past medical history:**\nAsthma}",
        "history{Hx: Pain.\nIt was dilated.}\nprocedure{Procedure:\nAfter informed consent was obtained:\nIt was cut.}",
        "other{LEFT VENTRICULOGRAM:\nNormal.}",
        "indications{INDICATION: PAIN}\nSKIN INCISED\nCYST REMOVED",
    ],
)
def test_sections(english, case):
    check(english, "sections", case)


@pytest.mark.parametrize(
    "case",
    [
        "If the anatomy is unclear:\ncondition{- Take a picture. Look at it.\n- Convert}\nClose the skin.",
        "4. Do not:\n   denial{a) pull\n   b) twist}\n5. Close",
        "4. If needed:\n5. Close",
        "She denies:\ndenial{fever\nchills}\n\nShe has a cough.",
        "Differential:\npossibility{• Colic\n\n• Ulcer}\nPlan:\n• Scan",
        "If no bile is seen:\ncondition{1. Close}",
        "If unclear\ncondition{- Look}",
        "Complications include but are not limited to:\ncondition{- bleeding}",
        "As there was no bleeding, we did the following:\n- Closed",
        "Do not forget to:\n- Count",
        "Drains (if any):\n- Blake",
        "Equipment:\n- Scalpel",
    ],
)
def test_lists(english, case):
    check(english, "lists", case)


def test_headings_are_data():
    check(splitter(headings={"history": ["Story so far"]}), "sections", "history{Story so far:\nPain.}")
    check(splitter("nl"), "sections", "goals{Doelen:\n- traplopen}\n\ncourse{Beloop:\nGoed.}")
    check(splitter("nl"), "sections", "goals{Doel: traplopen.} Pt ligt op bed.")
    check(splitter("nl"), "sections", "goals{Doelen:\n- traplopen}\nother{Mobiliteit: ligt op bed}")
    check(splitter("es"), "sections", "Plan: alta")


@given(st.lists(st.sampled_from(["PLAN:", "If so:", "Hx: pain", "- a", "1.", "\n", "\n\n", " ", "Cut.", "NO", ":"])))
def test_sections_never_overlap_and_hold_whole_sentences(english, parts):
    doc = english("".join(parts))
    sections = list(doc.spans["sections"])
    assert all(before.end <= own.start for before, own in zip(sections, sections[1:], strict=False))
    assert all(not doc[span.sent.start : span.start].text.strip() for span in (*sections, *doc.spans["lists"]))


def outline(doc):
    spans = (*doc.sents, *doc.spans["sections"], *doc.spans["lists"]) if len(doc) else ()
    return [(span.label_, span.start_char, span.text.strip()) for span in spans]


LINES = ["HISTORY:", "Procedure: cut", "She reports:", "If so:", "- a", "  - b", "Drains: none", "", "It was cut. Yes."]


@given(st.lists(st.sampled_from(LINES)).map("\n".join), st.sampled_from([15, 20_000]))
def test_stretches_have_the_sentences_sections_and_lists_of_the_whole(english, text, longest):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sections, "_LONGEST_STRETCH", longest)
        (outcome,) = Work(lambda reading: outline(reading.doc), by_section=True)(english, [(1, text)])
    assert outcome["result"] == outline(english(text))


def test_a_title_within_the_history_does_not_end_it():
    text = (
        "HISTORY:\nPain.\nThis happened at another hospital:\nIt was cut.\nProcedure: It was sewn.\n\nClosure:\nGlue."
    )
    found = [(own.heading, [kind for kind, *_ in own.sections]) for own in sections.stretches(text)]
    assert found == [("HISTORY", ["history"]), ("Procedure", ["procedure"]), ("Closure", ["other"])]


def test_lists_that_never_close_stay_short():
    text = "    If so:\n- Cut.\n" * 200
    lists = list(sections.lists_of(text, sentence_bounds(text)))
    assert len(lists) == 200 and sum(after - first > 50 for _, first, after in lists) == 8
