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
