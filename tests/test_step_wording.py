"""`step.verb`, `step.object` and `step.description`, on gold frames and entities."""

import json
from pathlib import Path

import pytest
import spacy
from helpers import TERMS
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

from spacy_domainlm.domains.surgical.steps import Step, set_steps
from spacy_domainlm.formats.labels import parse_labels
from spacy_domainlm.pipeline import Frame, set_frames
from spacy_domainlm.pipeline.records import doc_to_record, record_to_doc


@pytest.fixture(scope="module")
def rules():
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": {"@tokenizers": "domainlm.ClinicalTokenizer.v1"}}})
    nlp.add_pipe("domainlm_sentencizer")
    nlp.add_pipe("domainlm_linker").initialize(terms=TERMS)
    nlp.add_pipe("domainlm_steps")
    return nlp


def read(nlp, labelled, **settings):
    """A slash starts a line of the labels, and A, I and D are short for the labels of entities."""
    for short, label in {
        "(A)": "(ANATOMY)",
        "(I)": "(INSTRUMENT)",
        "(D)": "(DRUG)",
        " / + ": "\n+ ",
        " / ": "\n ",
    }.items():
        labelled = labelled.replace(short, label)
    (document,) = parse_labels(f"+ {labelled}", Path("case.labels"))
    return nlp(Doc.from_docs([record_to_doc(nlp, record) for record in document.sentences]), **settings)


CLIPS = "Two [Hem-o-lok clips](I) were placed on the [cystic duct](A)."
CLIPS += " / placed place.01 | ARG1 Two ... clips | ARG2 on ... duct"
# The labels, and the last step's verb, object and description.
CASES = [
    ("The bands were taken down. / taken take.90 | ARG1 The bands | DIR down", "take down|bands|take down bands"),
    ("We took the packs out. / took take.90 | ARG1 the packs | DIR out", "take out|packs|take out packs"),
    (
        "The [lobe](A) was taken off the [aorta](A). / taken take.90 | ARG1 The lobe | DIR off the aorta",
        "take off|lobe|take lobe off aorta",
    ),
    ("A swab was put in the wound. / put put.01 | ARG1 A swab | ARG2 in the wound", "put|swab|put swab in wound"),
    ("The scar was re-excised. / re-excised re-excise.90 | ARG1 The scar", "reexcise|scar|reexcise scar"),
    ("An incision was made. / made make.01 | ARG1 An incision", "incise|None|incise"),
    ("A midline incision was made. / made make.01 | ARG1 A midline incision", "incise|None|incise (midline)"),
    ("A 2 cm fascial incision was made. / made make.01 | ARG1 A ... incision", "incise|fascia|incise fascia"),
    (
        "A nick was made in the [dura mater](A). / made make.01 | ARG1 A nick | LOC in ... mater",
        "incise|dura|incise dura",
    ),
    (
        "An incision was made in the [palm](A). / made make.01 | ARG1 An incision | LOC in the palm",
        "incise|skin|incise skin in palm",
    ),
    (
        "An incision was made over the [fibula](A). / made make.01 | ARG1 An incision | LOC over the fibula",
        "incise|None|incise over fibula",
    ),
    (
        "Mobilisation of the [left colon](A) was carried out. / carried carry_out.03 | ARG1 Mobilisation ... colon",
        "mobilize|colon|mobilize left colon",
    ),
    (
        "Pneumoperitoneum was obtained. / obtained obtain.01 | ARG1 Pneumoperitoneum",
        "insufflate|abdomen|insufflate abdomen",
    ),
    ("An angiogram was done. / done do.02 | ARG1 An angiogram", "do|angiogram|do angiogram"),
    ("Traction was maintained. / maintained maintain.01 | ARG1 Traction", "maintain|traction|maintain traction"),
    (CLIPS, "clip|cystic duct|clip cystic duct with Hem-o-lok"),
    (
        "A [clamp](I) was put across the [aorta](A). / put put.01 | ARG1 A clamp | ARG2 across the aorta",
        "clamp|aorta|clamp aorta",
    ),
    (
        "A [clamp](I) was put on the drape. / put put.01 | ARG1 A clamp | ARG2 on the drape",
        "put|clamp|put clamp on drape",
    ),
    (
        "We placed the patient supine. / placed place.01 | ARG1 the patient | ARG2 supine",
        "place|patient|place patient supine",
    ),
    (
        "She was put in the left lateral position. / put put.01 | ARG1 She | ARG2 in ... position",
        "put|patient|put patient in left lateral position",
    ),
    (
        "The wound was injected with 5 mL of [0.5% Marcaine](D)."
        " / injected inject.01 | ARG2 The wound | ARG1 with ... Marcaine",
        "inject|wound|inject wound with bupivacaine",
    ),
    ("We gave 2 g of [Ancef](D). / gave give.01 | ARG1 2 ... Ancef", "give|cefazolin|give cefazolin"),
    (
        "The [renal artery](A) and [vein](A) were tied. / tied tie.01 | ARG1 The ... vein",
        "tie|renal artery and renal vein|tie renal artery and renal vein",
    ),
    (
        "The [radial and ulnar nerves](A) were seen. / seen see.01 | ARG1 The ... nerves",
        "see|radial nerves and ulnar nerves|see radial nerves and ulnar nerves",
    ),
    (
        "The [deep fascia](A) and [skin](A) were closed. / closed close.01 | ARG1 The ... skin",
        "close|fascia and skin|close fascia and skin",
    ),
    (
        "The base of the [appendix](A), which was soft, was cut. / cut cut.01 | ARG1 The ... soft",
        "cut|appendix|cut base of appendix",
    ),
    (
        "The wounds were closed with subcuticular [4-0 Monocryl](I)."
        " / closed close.01 | ARG1 The wounds | MNR with ... Monocryl",
        "close|skin|close skin with Monocryl",
    ),
    ("THE FLAP WAS RAISED. / RAISED raise.01 | ARG1 THE FLAP", "raise|flap|raise flap"),
    (
        "[Scissors](I) were used for dissection. / used use.01 | ARG1 Scissors | ARG2 for dissection",
        "dissect|None|dissect with scissors",
    ),
    ("[Sedation](PROCEDURE) was induced. / induced induce.01 | ARG2 Sedation", "induce|sedation|induce sedation"),
    ("It was cut. / cut cut.01 | ARG1 It", "cut|None|cut"),
    (
        "The [ureter](A) was freed. / freed free.01 | ARG1 The ureter / + It was cut. / cut cut.01 | ARG1 It",
        "cut|ureter|cut ureter",
    ),
    (
        "We saw the [ulnar nerve](A). / + The [nerve](A) was freed. / freed free.01 | ARG1 The nerve",
        "free|ulnar nerve|free ulnar nerve",
    ),
    (
        "We saw the [cystic duct](A) and the [bile duct](A). / + The [duct](A) was cut. / cut cut.01 | ARG1 The duct",
        "cut|duct|cut duct",
    ),
    ("No [drain](I) was left. / left leave.12 | ARG1 No drain", "leave|drain|leave drain (not done)"),
]


@pytest.mark.parametrize(("labelled", "expected"), CASES, ids=[expected for _, expected in CASES])
def test_a_step_stands_alone(rules, labelled, expected):
    step = read(rules, labelled)._.steps[-1]
    assert f"{step.verb}|{step.object}|{step.description}" == expected


def test_without_a_linker_things_have_their_plain_words(rules):
    labelled = (
        "The [gall bladder](A) was cut with the [Bovie](I). / cut cut.01 | ARG1 The gall bladder | ARG3 with the Bovie"
    )
    assert read(rules, labelled)._.steps[0].description == "cut gallbladder with electrocautery"
    assert read(rules, labelled, disable=["domainlm_linker"])._.steps[0].description == "cut gall bladder with Bovie"
    assert (
        read(rules, CLIPS, disable=["domainlm_linker"])._.steps[0].description
        == "clip cystic duct with Hem-o-lok clips"
    )


def test_records_and_stored_docs_have_the_wording(rules):
    doc, vocab = read(rules, CLIPS), spacy.blank("en").vocab
    (frame,) = doc_to_record(doc)["frames"]
    expected = ["clip", "cystic duct", "clip cystic duct with Hem-o-lok"]
    assert [frame[name] for name in ("verb", "object", "description")] == expected
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(vocab)
    for back in (stored, Doc(vocab).from_json(json.loads(json.dumps(doc.to_json())))):
        assert back._.steps[0].description == expected[2]


def test_a_step_that_a_user_sets_needs_no_frame(rules):
    doc = rules.make_doc("We cauterised the stump")
    set_steps(doc, [Step(doc[1:2], doc[2:4])])
    assert doc._.steps[0].description == "cauterize stump"


WORDS = [
    *"the a of and , on with as well left 5 mm it incision clips duct fascial supine position down ( é".split(),
    "\n",
]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14), st.randoms(use_true_random=False))
def test_any_frame_has_a_description_that_starts_with_its_verb(rules, words, random):
    words.insert(at := random.randint(0, len(words)), "did")
    doc = Doc(rules.vocab, words)

    def span(labels):
        start = random.randrange(len(doc))
        return Span(doc, start, random.randint(start + 1, len(doc)), random.choice(labels))

    doc.ents = spacy.util.filter_spans(span(["ANATOMY", "INSTRUMENT", "DRUG"]) for _ in range(2))
    arguments = span(["ARG1"]), span(["ARG2", "ARGM-LOC", "ARGM-MNR"])
    set_frames(
        doc, [Frame(doc[at : at + 1], random.choice(["make.01", "place.01", "close.01", "inject.01"]), arguments)]
    )
    (step,) = rules(doc)._.steps
    assert step.description.split()[0] == step.verb.split()[0]
    assert all(name.strip() and name in step.description for name in step.objects)
