"""The pipeline that `make all` has built, on sentences that it was not trained on."""

import pytest
import spacy
from test_masked_lm import reference_pll
from tiny import ROOT

from spacy_domainlm.project.optimize import optimize_pipeline

BUILT = ROOT / "training/surgical/model-last"

pytestmark = pytest.mark.skipif(not BUILT.exists(), reason="`make all` has not been run")


@pytest.fixture(scope="module")
def built():
    return spacy.load(BUILT)


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("Clip and divide the artery.", [("clip.90", ["the artery"]), ("divide.02", ["the artery"])]),
        ("Staple the bowel.", [("staple.01", ["the bowel"])]),
        ("No complications.", []),
        ("The stump was electrodesiccated.", [("electrodesiccate.90", ["The stump"])]),
    ],
)
def test_frames(built, text, frames):
    assert [(f.roleset, [a.text for a in f.arguments]) for f in built(text)._.frames] == frames


def test_general_verbs_give_no_steps(built):
    assert not built("She told us that she enjoys gardening and wants to travel.")._.steps


def test_the_int8_variant_is_small_and_agrees(tmp_path):
    report = optimize_pipeline(BUILT, tmp_path / "int8")
    assert report["share_of_size"] <= 0.4 and min(report["agreement"].values()) > 0.95


def test_scores_equal_plain_transformers(built):
    text = "The cystic duct was clipped and divided."
    expected, pieces = reference_pll(ROOT / "training/surgical-lm", text)
    assert built(text)._.pseudo_log_likelihood == pytest.approx(expected, abs=0.001 * pieces)


def test_a_textbook_step_in_the_present_passive(built):
    doc = built("The colon is reflected medially over the kidney along the white line of Toldt.")
    assert [(step.action.text, step.target.text) for step in doc._.steps] == [("reflected", "The colon")]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("THE FASCIA WAS CLOSED WITH 0 VICRYL.", [("THE FASCIA", "0 VICRYL", "performed")]),
        ("Cystic duct clipped x3, divided.", [("Cystic duct", "None", "performed")] * 2),
        ("The skin was closed.", [("The skin", "None", "performed")]),
        (
            "The fascia was closed with PDS and the skin with staples.",
            [("The fascia", "PDS", "performed"), ("the skin", "staples", "performed")],
        ),
        ("If it is unclear:\n- Perform a cholangiogram", [("a cholangiogram", "None", "conditional")]),
        ("2.No drain was placed.", [("No drain", "None", "negated")]),
        ("Foley catheter was inserted: no", [("Foley catheter", "None", "negated")]),
        ("The procedure was explained to the patient and consent was obtained.", []),
        ("The port sites were injected with 0.5% Marcaine.", [("The port sites", "None", "performed")]),
        ("It was taken off the liver with electrocautery.", [("It", "electrocautery", "performed")]),
    ],
)
def test_notes_as_they_are_written(built, text, steps):
    assert [(str(step.target), str(step.instrument), step.status) for step in built(text)._.steps] == steps


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("There was no bleeding or bile leak.", ["absent", "absent"]),
        ("We tested for leaks; none was found.", ["absent"]),
        ("Risks discussed included bleeding and infection.", ["hypothetical", "hypothetical"]),
        ("Return if fever develops.", ["hypothetical"]),
        ("PAST MEDICAL HISTORY:\nAsthma.\nGout.", ["past", "past"]),
        ("Bleeding was controlled, with no further injury.", ["affirmed", "absent"]),
    ],
)
def test_whose_and_when(built, text, answers):
    assert [str(entity._.assertion) for entity in built(text).ents] == answers
