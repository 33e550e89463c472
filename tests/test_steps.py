"""The step rules, on gold frames and entities."""

import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.training import Example
from tiny import ROOT

from spacy_domainlm.domains.surgical.rules import clauses
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats.labels import parse_labels
from spacy_domainlm.formats.records import shifted
from spacy_domainlm.pipeline import Frame, set_frames
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pipeline.labels.passages import whole_texts
from spacy_domainlm.pipeline.records import doc_to_record, record_to_doc
from spacy_domainlm.pipeline.repeats import frames_of
from spacy_domainlm.text.verbs import VerbLexicon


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
    ("labelled", "instrument"),
    [
        (
            "+ It was cut with [scissors](INSTRUMENT) and a [knife](INSTRUMENT).\n cut cut.01 | ARG3 with ... knife",
            "scissors",
        ),
        ("+ A [hook](INSTRUMENT) was then used to lift it.\n lift lift.01 | MNR A hook | ARG1 it", "hook"),
        ("+ The [drain](INSTRUMENT) was removed.\n removed remove.01 | ARG1 The drain", None),
        ("+ It was put through the [port](INSTRUMENT).\n put put.01 | ARG1 It | ARG2 through the port", None),
        ("+ It was removed in a [pouch](INSTRUMENT).\n removed remove.01 | ARG1 It | MNR in a pouch", "pouch"),
        ("+ It was encircled with [tape](INSTRUMENT).\n encircled encircle.01 | ARG2 It | ARG1 with tape", "tape"),
        ("+ It was freed under [loupes](INSTRUMENT).\n freed free.01 | ARG1 It | MNR under loupes", None),
        ("+ It was replaced with a [nail](INSTRUMENT).\n replaced replace.01 | ARG1 It | ARG2 with a nail", None),
    ],
)
def test_instrument(rules, labelled, instrument):
    (step,) = steps_of(rules, labelled)
    assert (step.instrument and step.instrument.text) == instrument


@pytest.mark.parametrize(
    ("labelled", "location"),
    [
        (
            "+ At the hilum it was tied to the stump.\n tied tie.01 | LOC At the hilum | ARG2 to the stump",
            "At the hilum",
        ),
        ("+ It was placed in the pelvis.\n placed place.01 | ARG2 in the pelvis", "in the pelvis"),
        ("+ She was placed in the prone position.\n placed place.01 | ARG2 in the prone position", None),
        ("+ It was clipped with care at once.\n clipped clip.90 | ARG2 with care at once", None),
    ],
)
def test_location(rules, labelled, location):
    (step,) = steps_of(rules, labelled)
    assert (step.location and step.location.text) == location


@pytest.mark.parametrize(
    ("labelled", "status"),
    [
        ("+ Take care not to injure it.\n injure injure.01 | NEG not | ARG1 it", "negated"),
        ("+ We didn't tie it.\n tie tie.01 | ARG1 it", "negated"),
        ("+ Never squeeze it; sling it.\n sling sling.90 | NEG Never", "performed"),
        ("+ No drain was left.\n left leave.12 | ARG1 No drain", "negated"),
        ("+ Go on without opening it.\n opening open.01 | ARG1 it", "negated"),
        (
            "+ We tried to pass it, without success.\n tried try.01 | ARG1 to pass it\n pass pass.08 | ARG1 it",
            "negated",
        ),
        ("+ We tried to pass it.\n tried try.01 | ARG1 to pass it\n pass pass.08 | ARG1 it", "performed"),
        ("+ We decided against tying it.\n tying tie.01 | ARG1 it", "negated"),
        ("+ On no account should it be tied.\n tied tie.01 | ARG1 it", "negated"),
        ("+ It was not only tied.\n tied tie.01 | ARG1 It | NEG not", "performed"),
        ("+ Alternatively, it is tied.\n tied tie.01 | ARG1 it", "conditional"),
        ("+ Consider tying it.\n tying tie.01 | ARG1 it", "conditional"),
        ("+ It could then be tied.\n tied tie.01 | ARG1 It | MOD could", "performed"),
        ("+ It may be tied.\n tied tie.01 | ARG1 It | MOD may", "conditional"),
        ("+ Tie it if needed.\n Tie tie.01 | ARG1 it | ADV if needed", "conditional"),
        ("+ It should be tied.\n tied tie.01 | ARG1 It | MOD should", "performed"),
        ("+ It was tied without tension.\n tied tie.01 | ARG1 It | MNR without tension", "performed"),
    ],
)
def test_status(rules, labelled, status):
    assert [step.status for step in steps_of(rules, labelled)] == [status]


@pytest.mark.parametrize(
    ("labelled", "order"),
    [
        (
            "+ Before dividing the duct, it was clipped.\n dividing divide.02 | ARG1 the duct\n"
            " clipped clip.90 | TMP Before ... duct | ARG1 it",
            ["clipped", "dividing"],
        ),
        (
            "+ It was cut after it had been tied.\n cut cut.01 | TMP after ... tied\n tied tie.01",
            ["tied", "cut"],
        ),
        ("+ Do not cut until it is tied.\n cut cut.01 | NEG not | TMP until ... tied\n tied tie.01", ["tied", "cut"]),
        ("+ Pull until it is freed.\n Pull pull.01 | TMP until ... freed\n freed free.01", ["Pull", "freed"]),
        (
            "+ It was cut.\n cut cut.01\n+ It was tied as previously described.\n tied tie.01 | MNR as ... described",
            ["cut", "tied"],
        ),
        ("+ It was cut, having been tied.\n cut cut.01\n tied tie.01", ["tied", "cut"]),
        ("+ It was cut.\n cut cut.01\n+ Prior to this, it was tied.\n tied tie.01", ["tied", "cut"]),
        ("+ It was cut.\n cut cut.01\n+ After this, it was tied.\n tied tie.01", ["cut", "tied"]),
        (
            "+ Before closure it was washed and drained.\n washed wash.01 | TMP Before closure\n"
            " drained drain.01 | TMP Before closure",
            ["washed", "drained"],
        ),
    ],
)
def test_steps_are_in_the_order_of_doing(rules, labelled, order):
    assert [(step.order, step.action.text) for step in steps_of(rules, labelled)] == list(enumerate(order, 1))


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Three years ago the colon was resected.", 0),
        ("We discussed the risks, and that the colon might be resected.", 0),
        ("After the risks were explained, the colon was resected.", 1),
        ("Given her history of polyps, the colon was resected.", 1),
    ],
)
def test_history_and_consent_give_no_step_even_if_taken_for_procedural(rules, text, steps):
    assert len(steps_of(rules, f"+ {text}\n resected resect.01 | ARG1 the colon")) == steps


@pytest.mark.parametrize(
    ("score", "in_an_entity", "steps"), [(0.2, False, 0), (0.6, False, 1), (0.6, True, 0), (0.95, True, 1)]
)
def test_a_doubtful_verb_gives_no_step(rules, score, in_an_entity, steps):
    doc = rules.make_doc("Descending aorta")
    doc.set_ents([Span(doc, 0, 2, "ANATOMY")] * in_an_entity)
    set_frames(doc, [Frame(doc[:1], "descend.01", (), score)])
    assert len(rules(doc)._.steps) == steps


def test_a_verb_that_only_opens_another_gives_no_step(rules):
    labelled = "+ We started by draining it.\n started start.01 | ARG0 We\n draining drain.01 | ARG0 We | ARG1 it"
    assert [step.action.text for step in steps_of(rules, labelled)] == ["draining"]


def test_a_verb_that_is_understood_again_gives_a_second_frame_and_step(rules):
    doc = rules.make_doc("The fascia was closed with PDS and the skin with staples")
    roles = [(0, 2, "ARG1"), (4, 6, "ARGM-MNR"), (7, 9, "ARG1"), (9, 11, "ARGM-MNR")]
    frame = Frame(doc[3:4], "close.01", tuple(Span(doc, *role) for role in roles))
    doc.ents = [Span(doc, 5, 6, "INSTRUMENT"), Span(doc, 10, 11, "INSTRUMENT")]
    set_frames(doc, frames_of(frame, [1] * 4))
    steps = [(step.order, step.target.text, step.instrument.text) for step in rules(doc)._.steps]
    assert steps == [(1, "The fascia", "PDS"), (2, "the skin", "staples")]
    assert [(f["order"], f["instrument"]["start"]) for f in doc_to_record(doc)["frames"]] == [(1, 27), (2, 49)]
    (once,) = frames_of(replace(frame, arguments=frame.arguments[:3]), [2, 1, 1])
    assert [argument.text for argument in once.arguments] == ["The fascia", "with PDS"]


def steps_in_note(nlp, labelled):
    """With the note's own line breaks, sentences and sections."""
    ((text, placed),) = whole_texts(parse_labels(labelled, Path("case.labels"))[0].sentences)
    spans = {key: [shifted(span, at) for at, own in placed for span in own[key]] for key in ("entities", "frames")}
    return [
        (s.action.text, s.target and s.target.text, s.status)
        for s in nlp(record_to_doc(nlp, {"text": text, **spans}))._.steps
    ]


@pytest.mark.parametrize(
    ("labelled", "steps"),
    [
        (
            "- If unclear:\n+ - Convert\n Convert convert.01\n\n+ Close.\n Close close.01",
            [("Convert", None, "conditional"), ("Close", None, "performed")],
        ),
        ("- Do not:\n+ •Pull\n Pull pull.01", [("Pull", None, "negated")]),
        ("+ Was it drained? No.\n drained drain.01", [("drained", None, "negated")]),
        ("+ Foley inserted: no (voided)\n inserted insert.01", [("inserted", None, "negated")]),
        ("+ Foley inserted: yes\n inserted insert.01", [("inserted", None, "performed")]),
        ("- HISTORY:" + "\n+ We cut.\n cut cut.01" * 3, [("cut", None, "performed")] * 3),
        ("- HISTORY:\n+ Her duct was dilated.\n dilated dilate.01", []),
        (
            "- FINDINGS:\n+ It was excised.\n excised excise.01\n- PROCEDURE:\n+ We opened.\n opened open.01",
            [("opened", None, "performed"), ("excised", None, "performed")],
        ),
        (
            "+ The sites were injected with it.\n injected inject.01 | ARG2 The sites | ARG1 with it",
            [("injected", "The sites", "performed")],
        ),
        ("+ We went on with it.\n went go.01 | ARG1 with\n on go.01", [("went", None, "performed")]),
    ],
)
def test_steps_in_sections_lists_and_forms(rules, labelled, steps):
    assert steps_in_note(rules, labelled) == steps


@pytest.mark.parametrize(
    ("verb", "lemma"),
    [
        ("sited", "site"),
        ("back-bled", "back-bleed"),
        ("re-sited", "re-site"),
        ("anaesthetised", "anesthetize"),
        ("revised", "revise"),
        ("cauterising", "cauterize"),
        ("sitting", "sit"),
    ],
)
def test_a_verb_has_one_lemma_in_both_spellings(verb, lemma):
    assert VerbLexicon(["sit.01", "cauterize.90"], {}).lemma(verb) == lemma


WORDS = ["prior to", *"it they this the duct before after until once had been not or , ; . we was cut tied".split()]


@given(st.lists(st.sampled_from(WORDS), max_size=30), st.sampled_from([3, 150]), st.randoms(use_true_random=False))
def test_any_frames_give_each_step_one_place(rules, words, longest, random):
    words.insert(random.randint(0, len(words)), "cut")
    doc = Doc(rules.vocab, words, ents=["O"] * len(words))

    def argument():
        start = random.randrange(len(doc))
        return Span(doc, start, random.randint(start + 1, len(doc)), random.choice(["ARG1", "ARGM-TMP", "ARGM-PRP"]))

    verbs = [token.i for token in doc if token.text in ("cut", "tied")]
    set_frames(doc, [Frame(doc[i : i + 1], "cut.01", (argument(), argument())) for i in verbs])
    with patch.multiple(clauses, _LONGEST_SENTENCE=longest, _SHORTEST_RUN=2):
        steps = rules(doc)._.steps
        assert [token.i for run in clauses.sentences_and_runs(doc) for token in run] == list(range(len(doc)))
    assert [step.order for step in steps] == list(range(1, len(verbs) + 1))
    assert sorted(step.action.start for step in steps) == verbs


def test_dictation_without_full_stops_is_read_a_few_clauses_at_a_time(rules):
    """Or the consent at its start would cost every step, and each verb would be weighed against all the others."""
    opening, clause = "the risks were explained" + " and so on" * 50, " the vein was cut after it was tied"
    doc = Doc(rules.vocab, words := (opening + clause * 40).split(), ents=["O"] * len(words))
    frames = []
    for i in range(len(opening.split()), len(doc), 8):
        cut = (Span(doc, i, i + 2, "ARG1"), Span(doc, i + 4, i + 8, "ARGM-TMP"))
        frames += [Frame(doc[i + 3 : i + 4], "cut.01", cut), Frame(doc[i + 7 : i + 8], "tie.01")]
    set_frames(doc, frames)
    assert [step.action.text for step in rules(doc)._.steps] == ["tied", "cut"] * 40
    assert len(list(doc.sents)) == 1 and max(map(len, list(clauses.sentences_and_runs(doc))[1:])) < 50


def through_json(doc):
    return Doc(spacy.blank("en").vocab).from_json(json.loads(json.dumps(doc.to_json())))


def test_steps_and_frames_come_back_from_json(rules):
    doc = steps_of(
        rules,
        "+ The duct was freed.\n freed free.01 | ARG1 The duct\n"
        "+ It was not cut before it was tied with [silk](INSTRUMENT).\n cut cut.01 | ARG1 It | NEG not\n"
        " tied tie.01 | ARG1 it | MNR with silk",
    )[0].action.doc
    back = through_json(doc)
    assert repr(list(back.sents)[1]._.steps) == repr(list(doc.sents)[1]._.steps)
    assert repr(back._.steps) == repr(doc._.steps) and len(back._.steps) == 3
    assert repr(back._.frames) == repr(doc._.frames)
    set_frames(doc, [Frame(doc[3:4], "Action", (Span(doc, 0, 2, "Site"),))])
    with pytest.raises(DomainLMError, match="DocBin"):
        _ = through_json(doc)._.frames


def test_the_rules_agree_with_the_starter_labels(rules):
    records = [r for document in read_labelled([ROOT / "assets/surgical/labelled"]) for r in document.sentences][::4]
    examples = [Example(rules(record_to_doc(rules, record)), record_to_doc(rules, record)) for record in records]
    assert rules.get_pipe("domainlm_steps").score(examples)["steps_f"] > 0.93
