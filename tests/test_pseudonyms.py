import json

import pytest
import spacy
from helpers import domainlm
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.pretraining.pseudonyms import Pseudonymiser


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    """A pipeline that, like a model trained on news, takes every name for a person's or a place's."""
    nlp = spacy.blank("en")
    names = ["Foley", "Hartmann", "Douglas", "Jones", "Okafor", "Ada Okafor", "Zwirbel", "Mary Foley"]
    patterns = [{"label": "PER", "pattern": name} for name in names]
    nlp.add_pipe("entity_ruler").add_patterns([*patterns, {"label": "LOC", "pattern": "Glasgow"}])
    nlp.to_disk(folder := tmp_path_factory.mktemp("ruler"))
    return str(folder)


@pytest.fixture(scope="module")
def pseudonymise(ruler):
    return Pseudonymiser(ruler)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada Okafor, from Glasgow, was seen by OKAFOR.", "PERSON, from GPE, was seen by PERSON."),
        ("Dr. Foley placed a Foley catheter for Mary Foley.", "Dr. PERSON placed a Foley catheter for PERSON."),
        ("Okafor's catheter was removed, and Douglas left.", "PERSON's catheter was removed, and PERSON left."),
        ("Jones had a fracture.", "PERSON had a fracture."),
        ("Gezien door dr. J. van der Berg op 3 mei 2021.", "Gezien door dr. PERSON op DATE."),
        ("SURGEON: Ida Voss, M.D.", "SURGEON: PERSON, M.D."),
        ("On 03/14/2019, 2019-03-14, 14-Mar-19 and March 14th, 2019.", "On DATE, DATE, DATE and DATE."),
        ("Call (555) 010-2233, +31 20 555 0102 or 06-12345678.", "Call PHONE, PHONE or PHONE."),
        ("Write to a.b+c@ward.example.org.", "Write to EMAIL."),
        ("MRN: 48-1123, BSN 123456782, specimen S19-44821.", "MRN: ID, BSN ID, specimen ID."),
    ],
)
def test_identifiers_go(pseudonymise, text, expected):
    assert pseudonymise([text]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "A Foley catheter drained Hartmann's pouch and the pouch of Douglas, and the Foley was removed.",
        "A Zwirbel retractor showed a Jones fracture; Glasgow Coma Scale 15.",
        "BP 120/80, power 4/5, 3-0 Vicryl, 1:100000 epinephrine, 5000 units, L4-L5, 10/20/40 mg.",
        "MR Angiography may 2 times show MS Plaques. Dhr. Heeft geen pijn.",
    ],
)
def test_medical_terms_stay(pseudonymise, text):
    assert pseudonymise([text]) == [text]


def test_a_name_with_a_title_goes_throughout_its_document(pseudonymise):
    assert pseudonymise(["Foley slept well.", "Mrs. Foley is 80."]) == ["PERSON slept well.", "Mrs. PERSON is 80."]


@given(st.lists(st.sampled_from(["Dr.", "Okafor", "Foley", "1/2/2020", "a@b.c", "MRN", "12345", "é", ",", "\n"])))
def test_spans_are_in_order_and_apart(pseudonymise, words):
    (spans,) = pseudonymise.find([text := " ".join(words)])
    edges = [edge for start, end, _ in spans for edge in (start, end)]
    assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
    assert "@" not in pseudonymise([text])[0]


def test_the_corpus_holds_no_planted_identifier(ruler, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Ada Okafor came on 1/2/2020. Zwirbel was used.\n\nOkafor went home.")
    (tmp_path / "keep.txt").write_text("Zwirbel\n")
    flags = ["--pseudonymise", ruler, "--keep-names", tmp_path / "keep.txt", "--json"]
    assert domainlm("corpus", tmp_path / "a.txt", tmp_path / "corpus", *flags) is None
    assert json.loads(capsys.readouterr().out)["pseudonymised"]["PERSON"] == 2
    stored = "".join(path.read_text() for path in (tmp_path / "corpus").iterdir())
    assert "Okafor" not in stored and "2020" not in stored and "Zwirbel" in stored


def test_a_model_that_finds_no_names_is_refused(encoder, tmp_path):
    (tmp_path / "a.txt").write_text("Stable.")
    message = domainlm("corpus", tmp_path / "a.txt", tmp_path / "corpus", "--pseudonymise", encoder)
    assert "no label for people or places" in message


def test_a_real_model_reads_to_the_end_of_a_long_sentence():
    text = "the wound was dry and " * 110 + "Margaret Oyelaran of Denver had a Foley catheter in Hartmann's pouch."
    (found,) = Pseudonymiser("dslim/bert-base-NER")([text])
    assert found.endswith("dry and PERSON of GPE had a Foley catheter in Hartmann's pouch.")
