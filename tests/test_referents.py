"""What a step's pronoun stands for, given right frames and entities."""

from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from spacy_domainlm.formats.labels import parse_labels
from spacy_domainlm.pipeline.records import record_to_doc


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
        ("- The excision left a defect.", "a defect"),
        ("- At the hilum we found a vein.", "a vein"),
        ("- There was no leak.", None),
        ("+ The ducts were freed.\n freed free.01 | ARG1 The ducts", None),
        ("+ Free the duct and lift the vein.\n Free free.01 | ARG1 the duct\n lift lift.01 | ARG1 the vein", None),
    ],
)
def test_a_pronoun_gets_its_antecedent_if_that_is_clear(rules, first, referent):
    step = steps_of(rules, first + "\n+ It was tied.\n tied tie.01 | ARG1 It")[-1]
    assert (step.target.text, step.referent and step.referent.text) == ("It", referent)
