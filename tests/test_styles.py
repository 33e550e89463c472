"""Capitals, lower case, and the augmenter for brief notes."""

import random

import pytest
import spacy
from helpers import SENTENCE, labels_of
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin
from spacy.training import Example

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline.augmenter import brief_copy, create_brief_augmenter
from spacy_domainlm.text.case import in_ordinary_case, learn_capitals
from spacy_domainlm.text.tokenizer import blank

CAPITALS = learn_capitals(enumerate(text.split() for text in ["We saw Vicryl or PDS", "Then Vicryl , PDS or Blorp"]))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("- CLOSED AT L4 WITH 3-0 VICRYL OR PDS", "- Closed at L4 with 3-0 Vicryl or PDS"),
        ("closed with vicryl by blorp", "Closed with Vicryl by blorp"),
        ("She had a LAPAROSCOPIC REPAIR in the OR", "She had a laparoscopic repair in the OR"),
        ("An MRI and a TURP showed vicryl", "An MRI and a TURP showed vicryl"),
        ("GAVE 5 mg OF IT IN <mask>", "Gave 5 mg of it in <mask>"),
    ],
)
def test_ordinary_case(written, read):
    assert in_ordinary_case(written.split(), CAPITALS) == read.split()


@given(st.lists(st.text(min_size=1)))
def test_only_the_case_changes(tokens):
    restored = in_ordinary_case(tokens, CAPITALS)
    assert [word.isspace() for word in restored] == [word.isspace() for word in tokens]
    assert all(new.lower() == old.lower() for new, old in zip(restored, tokens, strict=True) if old.isascii())


@pytest.mark.parametrize("style", [str.upper, str.lower])
def test_a_pipeline_gives_the_labels_of_ordinary_case(nlp, dutch, style):
    text = "A drain was placed in the pelvis. The ureter was not divided."
    doc = nlp(style(text))
    assert doc.text == style(text) and len(doc._.steps) == 2
    assert {**labels_of(doc), "text": text} == labels_of(nlp(text))
    assert dutch(style("Stemming goed."))._.icf_levels == pytest.approx(dutch("Stemming goed.")._.icf_levels)
    assert "domainlm_respelled" not in doc.user_data


def test_masked_scores_are_of_the_text_as_written(nlp, encoder):
    alone = spacy.blank("en")
    alone.add_pipe("domainlm_masked_lm", config={"model_name": str(encoder)})
    alone.initialize()
    score = nlp(SENTENCE.upper())._.pseudo_log_likelihood
    assert score == pytest.approx(alone(SENTENCE.upper())._.pseudo_log_likelihood, abs=1e-3)
    assert score != pytest.approx(nlp(SENTENCE)._.pseudo_log_likelihood, abs=1)


@pytest.fixture(scope="module")
def gold(labels):
    nlp = blank("en")
    return nlp, list(DocBin().from_disk(labels).get_docs(nlp.vocab))


def test_a_brief_copy_keeps_its_labels(gold):
    nlp, docs = gold
    doc = next(doc for doc in docs if doc.text == SENTENCE)
    copies = [brief_copy(nlp, doc, {"the", "a", "was"}, random.Random(seed)) for seed in range(30)]
    assert {"Duct clipped with Hem-o-lok.", "Duct clipped with Hem-o-lok"} < {copy.text for copy in copies}
    for copy in copies:
        assert [argument.text for argument in copy._.frames[0].arguments] == ["Duct", "with Hem-o-lok"]
        assert copy.user_data["domainlm_place"] == doc.user_data["domainlm_place"]
        assert (copy._.steps[0].instrument.text, copy.cats) == ("Hem-o-lok", doc.cats)
        assert [(entity.text, entity._.assertion.affirmed) for entity in copy.ents][0] == ("Duct", True)
    assert brief_copy(nlp, doc, {"clipped"}, random.Random(0)) is None


def test_the_augmenter_adds_the_same_copies_each_time(gold):
    nlp, docs = gold

    def texts(nlp=nlp, **settings):
        augment = create_brief_augmenter(**settings)
        return [own.text for doc in docs for own in augment(nlp, Example(nlp.make_doc(doc.text), doc))]

    assert texts(share=0.5) == texts(share=0.5) and len(docs) < len(texts(share=0.5)) < len(texts(share=1))
    assert texts(share=0) == [doc.text for doc in docs]
    with pytest.raises(DomainLMError, match="fillers"):
        texts(blank("fi"))
