"""The starter terminology, and its place in the surgical pipeline."""

import pytest
import srsly
from helpers import SENTENCE
from tiny import ROOT

from spacy_domainlm.formats.documents import read_documents


def test_the_default_text_holds_nothing_but_text():
    """A table of terms among it would stop the workflow at its first step."""
    folder = ROOT / srsly.read_yaml(ROOT / "project.yml")["vars"]["text"]
    assert len(list(read_documents([folder]))) > 500


def test_the_pipeline_links_its_entities(nlp):
    assert nlp(SENTENCE).ents[-1].kb_id_ == "instrument:hem-o-lok"


@pytest.mark.parametrize(
    ("words", "label", "name"),
    [
        ("Bovie electrocautery", "INSTRUMENT", "electrocautery"),
        ("5-mm trocars", "INSTRUMENT", "port"),
        ("left ureter", "ANATOMY", "ureter"),
        ("0.25% Marcaine", "DRUG", "bupivacaine"),
        ("transect", "ACTION", "divide"),
        ("take out", "ACTION", "remove"),
    ],
)
def test_synonyms(nlp, words, label, name):
    assert nlp.get_pipe("linker").find(words, label)[0].name == name
