"""What a step's pronoun stands for, given right frames and entities."""

import tomllib
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from spacy_domainlm.domains.surgical.rules.referents import WEIGHTS
from spacy_domainlm.formats.labels import parse_labels
from spacy_domainlm.pipeline.records import record_to_doc

RULES = WEIGHTS.parent


@pytest.fixture(scope="module")
def rules():
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "domainlm.ClinicalTokenizer.v1"}}})
    nlp.add_pipe("domainlm_sentencizer")
    nlp.add_pipe("domainlm_steps")
    return nlp


def steps_of(nlp, labelled):
    (document,) = parse_labels(labelled, Path("case.labels"))
    return nlp(Doc.from_docs([record_to_doc(nlp, record) for record in document.sentences]))._.steps


@pytest.mark.parametrize(
    ("first", "referent"),
    [
        ("+ The duct was freed.\n freed free.01 | ARG1 The duct", "The duct"),
        ("- The duct was very short.", "The duct"),
        ("- The ovary contained a cyst.", "a cyst"),
        ("- A polyp arose from the left wall.", "A polyp"),
        ("- The excision left a stump.", "a stump"),
        ("- At the hilum we found a vein.", "a vein"),
        ("- There was no leak.", None),
        ("+ The ducts were freed.\n freed free.01 | ARG1 The ducts", None),
        ("+ The duct and the vein were freed.\n freed free.01 | ARG1 The duct and the vein", None),
    ],
)
def test_a_pronoun_gets_its_antecedent_if_that_is_clear(rules, first, referent):
    step = steps_of(rules, first + "\n+ It was tied.\n tied tie.01 | ARG1 It")[-1]
    assert (step.target.text, step.referent and step.referent.text) == ("It", referent)


def passive(subject, verb, lemma):
    """A labelled sentence with one action."""
    return f"+ {subject} {verb}.\n {verb.split()[-1]} {lemma}.01 | ARG1 {subject}\n"


CLIPS = (
    "+ Two [clips](INSTRUMENT) were placed on the [cystic duct](ANATOMY).\n"
    " placed place.01 | ARG1 Two clips | ARG2 on the cystic duct\n"
)
LIFTED = passive("The gallbladder", "was retracted", "retract")
STITCH = "+ A stitch was placed around the artery.\n placed place.01 | ARG1 A stitch | ARG2 around the artery\n"
DRAIN = "+ A drain was placed through the incision.\n placed place.01 | ARG1 A drain | ARG2 through the incision\n"


@pytest.mark.parametrize(
    ("before", "verb", "lemma", "referent"),
    [
        (LIFTED + passive("The cystic duct", "was clipped", "clip"), "divided", "divide", "The cystic duct"),
        (LIFTED + CLIPS, "divided", "divide", "the cystic duct"),
        (STITCH, "divided", "divide", "the artery"),
        (DRAIN, "secured", "secure", "A drain"),
        (passive("A piece of mesh", "was trimmed", "trim"), "secured", "secure", "A piece of mesh"),
        (LIFTED, "repeated", "repeat", None),
    ],
)
def test_the_verb_chooses_among_the_things_named(rules, before, verb, lemma, referent):
    step = steps_of(rules, before + passive("This", f"was {verb}", lemma))[-1]
    assert (step.target.text, step.referent and step.referent.text) == ("This", referent)


def test_a_pronoun_takes_over_the_referent_of_the_one_before(rules):
    text = passive("The vein", "was exposed", "expose") + passive("It", "was clipped", "clip")
    steps = steps_of(rules, text + passive("It", "was divided", "divide"))
    assert [step.referent and step.referent.text for step in steps] == [None, "The vein", "The vein"]


def test_a_referent_is_not_sought_across_a_heading(rules):
    text = passive("The vein", "was exposed", "expose") + "- CLOSURE:\n" + passive("It", "was clipped", "clip")
    assert steps_of(rules, text)[-1].referent is None


def test_the_word_lists_agree():
    words, objects = (tomllib.loads((RULES / name).read_text("utf-8")) for name in ("words.toml", "objects.toml"))
    nouns = " ".join(words["nouns"].values()).split()
    verbs = " ".join(objects).split()
    assert len(nouns) == len(set(nouns)) and len(verbs) == len(set(verbs))
    assert set(" ".join(objects.values()).replace(";", "").split()) <= {*nouns, *words["nouns"], *words["classes"]}
