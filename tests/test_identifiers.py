"""The pipe `domainlm_identifiers`, and the two commands that replace what it finds."""

import json
import pickle
import unicodedata

import pytest
import spacy
from helpers import domainlm, read_jsonl
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline.identifiers import identifiers_of
from spacy_domainlm.pretraining.pseudonyms import Pseudonymiser


def finding(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("domainlm_identifiers", config={"finder": "patterns", **config})
    nlp.initialize()
    return nlp


@pytest.fixture(scope="module")
def patterns():
    return finding(titles=False)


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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PATIENT NAME: Zorblat Quux\nMRN: 483921\nPHONE: 555-0147", "PATIENT NAME: PERSON\nMRN: ID\nPHONE: PHONE"),
        ("Patient: QUUX, ZORBLAT   ACCOUNT #: 77-1203", "Patient: PERSON   ACCOUNT #: ID"),
        ("DICTATED BY:\nzorblat quux\nMRN:\n483921", "DICTATED BY:\nPERSON\nMRN:\nID"),
        ("Name:\tZorblat Quux\tDOB:\t19480203", "Name:\tPERSON\tDOB:\tDATE"),
        ("Yours sincerely,\n\nIda van der Voss\nRegistrar", "Yours sincerely,\n\nPERSON\nRegistrar"),
        ("It was done by Dr. A.B. Madeupson.", "It was done by Dr. PERSON."),
        ("Door dr. J.Th. Verzonnen en mw. Chr. van Verzonnen.", "Door dr. PERSON en mw. PERSON."),
        ("Seen by Dr.\nMadeupson on March\n3, 2020.", "Seen by Dr.\nPERSON on DATE."),
        ("Sent from St. Blorp's Hospital to 12 Elm Road, Blorpton, OH 43004.", "Sent from GPE to GPE."),
        ("Woont op de Verzonnenstraat 3a, 1234 AB Nergens.", "Woont op de GPE."),
        ("Op di 7/2, twaalf maart, de 22ste, 23-10, zomer 2021.", "Op DATE, DATE, DATE, DATE, DATE."),
        ("Dochter (06-12345678) belt.", "Dochter (PHONE) belt."),
        ("See https://portal.example.org/p?id=7, or 10.12.0.7.", "See ID, or ID."),
        ("93-year-old, aged 101, 90-jarige; 89-year-old", "AGE-year-old, aged AGE, AGE-jarige; 89-year-old"),
        ("Mrs. Quux, MRN AB-48392. QUUX is ab48392.", "Mrs. PERSON, MRN ID. PERSON is ID."),
    ],
)
def test_fields_signatures_addresses_and_ages_need_no_model(patterns, text, expected):
    assert patterns(text)._.pseudonymised == expected


@pytest.mark.parametrize(
    "text",
    [
        "Patient: alert and oriented\nASSISTANT: None\nHOSPITAL COURSE: The Pain Clinic and the Urology Clinic.",
        "Heparin 5000 IE, platelets 250000, pH 7.314, MMSE 24/30, GCS 14/15, pain 7/10, 500-1000 mg, 1:200000.",
        "A #15 blade, C5-C6, HbA1c 48, COVID-19, CA-125, CHA2DS2-VASc 3, pT3N1M0, 90 years ago is too long, 100 mg.",
    ],
)
def test_headings_scores_and_values_stay(patterns, text):
    assert patterns(text)._.pseudonymised == text


def test_the_spans_cover_what_is_replaced_and_a_title_goes_only_in_english():
    doc = finding()("By Dr. Blorp, MRN:483921.")
    assert doc._.pseudonymised == "By PERSON, MRN:ID."
    assert [(s.text, s.label_) for s in doc.spans["identifiers"]] == [
        ("Dr. Blorp", "PERSON"),
        ("MRN:483921", "ID"),
    ]
    assert finding("nl")("Mw. Blorp slaapt.")._.pseudonymised == "Mw. PERSON slaapt."


def test_a_bare_day_and_month_is_a_date_in_dutch_unless_it_is_a_score():
    text = "5/8 echo, 9-9 punctie. Pijnscore 3/10. Apgar 9-9. Eet 1/2 boterham, 2-3 keer, 4-5 lepels."
    assert finding("nl")(text)._.pseudonymised == text.replace("5/8", "DATE").replace("9-9", "DATE", 1)


def test_a_name_that_is_wrapped_goes_whole(patterns):
    text = "Well.\nShe walked to the end of the corridor and back again with Dr. Ida\nBlorp at her side\nNo pain"
    assert patterns(text)._.pseudonymised == text.replace("Ida\nBlorp", "PERSON")


def test_listed_people_and_places_go_and_their_eponyms_stay(tmp_path):
    nlp = finding(people=["Foley, Will", "José Blorp"], places=["Ward Quux"])
    nlp.to_disk(tmp_path)
    text = "Will need a Foley catheter. Ask Foley or Jose on ward quux, when the Foley is out."
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert (
            copy(text)._.pseudonymised
            == "Will need a Foley catheter. Ask PERSON or PERSON on GPE, when the Foley is out."
        )


_PARTS = [
    "Dr.",
    "Okafor",
    "Foley",
    "1/2/2020",
    "a@b.c",
    "MRN",
    "12345",
    "é",
    "\u0301",
    "\xad",
    ",",
    "\n",
    "Name:",
    "St.",
]


@given(st.lists(st.sampled_from([*_PARTS, " ", " "])))
def test_spans_are_in_order_and_apart(patterns, parts):
    doc = patterns(text := "".join(parts) + " a@b.c")
    edges = [edge for start, end, _ in identifiers_of(doc) for edge in (start, end)]
    assert edges == sorted(edges) and edges[0] >= 0 and edges[-1] == len(text)
    assert len(doc.spans["identifiers"]) == len(edges) / 2 and not doc._.pseudonymised.endswith("a@b.c")


@given(
    st.sampled_from([" ", "  ", "\xa0", " \u200b"]), st.sampled_from(["NFC", "NFD"]), st.sampled_from(["\n", "\r\n"])
)
def test_spacing_and_encoding_hide_nothing(patterns, space, form, newline):
    text = "Naam: Zoë Müller\nGezien op 3 mei 2021 door dr. Él Blorp.\nMüller belt +31 20 555 0102."
    left = patterns(unicodedata.normalize(form, text).replace(" ", space).replace("\n", newline))._.pseudonymised
    assert (
        left.replace("\u200b", "").split() == "Naam: PERSON Gezien op DATE door dr. PERSON. PERSON belt PHONE.".split()
    )


def test_the_command_writes_only_the_text_and_the_columns_that_are_named(tmp_path, capsys):
    (notes := tmp_path / "notes.csv").write_text(
        "id,Name,MRN,ward,note\n"
        'Z-1,"Quux, Zorblat",48392,A,Told zorblat of 048 392. Blorp agrees.\n'
        "Z-2,Ann Long,7,B,Quux saw 7 of a long vein with Long.\n"
    )
    (staff := tmp_path / "staff.txt").write_text("Ida Blorp\n")
    flags = ["--lang", "en", "--finder", "patterns", "--text-col", "note", "--people", staff, "--json"]
    named = ["--keep-col", "ward", "--value-col", "name", "--value-col", "mrn"]
    assert domainlm("pseudonymise", notes, tmp_path / "out.jsonl", *flags, *named) is None
    assert read_jsonl(tmp_path / "out.jsonl") == [
        {"record": 1, "ward": "A", "text": "Told PERSON of ID. PERSON agrees."},
        {"record": 2, "ward": "B", "text": "Quux saw 7 of a long vein with PERSON."},
    ]
    assert json.loads(capsys.readouterr().out)["replaced"]["PERSON"] == 3
    assert "cannot name the text" in domainlm("pseudonymise", notes, tmp_path / "a.csv", *flags, "--keep-col", "Note")


@pytest.mark.parametrize("command", ["corpus", "pseudonymise"])
def test_a_name_goes_to_the_end_of_a_book_and_a_reject_has_no_id(command, tmp_path):
    filler = "".join(f"CHAPTER {n}\n\n" + f"The wound of day {n} was dry. " * 50 + "\n\n" for n in range(15))
    rows = [{"text": f"Mrs. Quux came.\nMRN: 483921\n\n{filler * 5}Quux left."}, {"id": "Zorblat-483921", "text": 5}]
    (notes := tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    if command == "corpus":
        assert domainlm(command, notes, tmp_path / "out", "--pseudonymise", "patterns", "--skip-rejects") is None
    else:
        assert domainlm(command, notes, tmp_path / "out/a.csv", "--lang", "en", "--finder", "patterns") == 3
    stored = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert "PERSON left." in stored and "notes.jsonl:2" in stored
    assert not any(word in stored for word in ("Quux", "Zorblat", "483921"))


def test_the_corpus_holds_no_planted_identifier_nor_excluded_sentence(ruler, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("Ada Okafor came on 1/2/2020. Zwirbel was used.\n\nOkafor went home. Okafor sang.")
    (tmp_path / "keep.txt").write_text("Zwirbel\n")
    (tmp_path / "test.txt").write_text("Okafor sang.")
    flags = ["--pseudonymise", ruler, "--keep-names", tmp_path / "keep.txt", "--exclude", tmp_path / "test.txt"]
    assert domainlm("corpus", tmp_path / "a.txt", tmp_path / "corpus", *flags, "--json") is None
    summary = json.loads(capsys.readouterr().out)
    assert (summary["pseudonymised"]["PERSON"], summary["excluded_sentences"]) == (3, 1)
    stored = "".join(path.read_text() for path in (tmp_path / "corpus").iterdir())
    assert "Zwirbel" in stored and not any(word in stored for word in ("Okafor", "2020", "sang"))


def test_a_model_that_is_missing_or_finds_no_names_is_refused(encoder, tmp_path):
    (note := tmp_path / "a.txt").write_text("Stable.")
    assert "no label for people or places" in domainlm("corpus", note, tmp_path / "corpus", "--pseudonymise", encoder)
    flags = ["--lang", "nl", "--finder", f"auto:{tmp_path}"]
    assert "Without the finder's model" in domainlm("pseudonymise", note, tmp_path / "out.csv", *flags)
    with pytest.raises(DomainLMError, match="Without the finder's model"):
        finding(finder=str(tmp_path))
    assert list(tmp_path.iterdir()) == [note]


def test_a_real_model_reads_to_the_end_of_a_long_sentence():
    text = "the wound was dry and " * 110 + "Margaret Oyelaran of Denver had a Foley catheter in Hartmann's pouch."
    (found,) = Pseudonymiser("dslim/bert-base-NER")([text])
    assert found.endswith("dry and PERSON of GPE had a Foley catheter in Hartmann's pouch.")


def test_the_own_finder_tells_names_from_brands_and_eponyms():
    doc = finding(finder="auto")("Oyelaran moved from Tulsa, and takes Xarelto. A Deschamps needle was used.")
    assert doc._.pseudonymised == "PERSON moved from GPE, and takes Xarelto. A Deschamps needle was used."
