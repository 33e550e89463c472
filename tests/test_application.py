"""The pipeline inside someone's program: other settings, other tokens, and docs that went through JSON."""

import json
import shutil

import pytest
import spacy
import srsly
from helpers import SENTENCE, labels_of, rounded, texts_of
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from spacy_domainlm.batch.processing import Work, annotations
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models.encoder import words_as_read
from spacy_domainlm.pipeline.records import doc_to_record
from spacy_domainlm.pipeline.retokenizing import follow_tokens
from spacy_domainlm.text.tokenizer import blank

NOTE = f"FINDINGS:\nThere was no leak.\n\nPROCEDURE:\n{SENTENCE} Clip and divide the artery."
DUTCH = "Pt mobiliseert niet. Vroeger wandelde hij uren. Stemming goed."


def load_head(folder, name, **changes):
    """One head, without the time that an encoder takes to load."""
    config = {f"components.{name}.{key}": value for key, value in changes.items()}
    others = [other for other in srsly.read_json(folder / "meta.json")["components"] if other != name]
    return spacy.load(folder, config=config, exclude=[*others, "vocab", "tokenizer"]).get_pipe(name)


def test_the_config_decides(pipeline_dir, nlp, tmp_path):
    changes = {"srl.threshold": 2.0, "textcat.positive_bias": -1000.0, "ner.whole_spans": False}
    changes["transformer.model.restore_case"] = False
    config = {f"components.{key}": value for key, value in changes.items()}
    changed = spacy.load(pipeline_dir, config={**config, "nlp.tokenizer.abbreviations": ["lig."]})
    changed.to_disk(tmp_path)
    for own in (changed, spacy.load(tmp_path)):
        doc = own(SENTENCE)
        assert (doc._.frames, doc.cats["PROCEDURAL"], own.get_pipe("ner").cfg["whole_spans"]) == ([], 0, False)
        assert (own.make_doc("lig. teres")[0].text, nlp.make_doc("lig. teres")[0].text) == ("lig.", "lig")
        assert own.get_pipe("srl").cfg["rolesets"] == nlp.get_pipe("srl").cfg["rolesets"] != []
        assert [words_as_read(one("CUT THE DUCT", disable=["doc_cleaner"]))[1] for one in (own, nlp)] == ["THE", "the"]


def test_the_config_decides_the_levels_but_cannot_change_what_was_learnt(dutch_dir, dutch):
    changes = {"threshold": 0.9, "scales.FAC": [0, 50], "names.FAC": "Gait", "model.tok2vec.grad_factor": 0.5}
    head = load_head(dutch_dir, "levels", **changes)
    assert (head.cfg["threshold"], head.cfg["scales"]["FAC"], head.cfg["names"]["FAC"]) == (0.9, [0, 50], "Gait")
    assert [node.attrs["grad_factor"] for node in head.model.walk() if "grad_factor" in node.attrs] == [0.5]
    with pytest.raises(DomainLMError, match="trained on the scales ADM"):
        load_head(dutch_dir, "levels", **{"scales.NEW": [0, 1]})
    with pytest.raises(DomainLMError, match="width or depth"):
        load_head(dutch_dir, "levels", **{"model.width": 64})
    config = {**dutch.get_pipe_config("levels"), "scales": {}, "threshold": 0.7}
    head = spacy.blank("nl").add_pipe(config.pop("factory"), config=config)
    head.from_bytes(dutch.get_pipe("levels").to_bytes(exclude=["vocab"]))
    assert (head.cfg["threshold"], head.cfg["scales"]) == (0.7, dutch.get_pipe("levels").cfg["scales"])


@pytest.mark.parametrize("by_release", [False, True])
def test_a_setting_that_was_changed_by_hand_and_saved_holds(pipeline_dir, tmp_path, caplog, by_release):
    folder = shutil.copytree(pipeline_dir, tmp_path / "copy")
    saved = {**srsly.read_json(folder / "srl/cfg"), "threshold": 0.25}
    if by_release:
        del saved["configured"]
    srsly.write_json(folder / "srl/cfg", saved)
    assert load_head(folder, "srl", threshold=0.7).cfg["threshold"] == 0.7 and not caplog.text
    assert load_head(folder, "srl").cfg["threshold"] == 0.25 and "saved with, 0.25" in caplog.text


def test_a_saved_tokenizer_keeps_its_own_rules():
    tokenizer = blank("en").tokenizer
    tokenizer.add_special_case("lig.", [{"ORTH": "lig."}])
    assert len(blank("en").tokenizer.from_bytes(tokenizer.to_bytes())("lig.")) == 1


def retokenize(doc, *changes):
    """Each change is a phrase to merge, or a word with a bar where it is to be split."""
    for change in changes:
        start = doc.text.index(whole := change.replace("|", ""))
        span, starts = doc.char_span(start, start + len(whole)), {sentence.start_char for sentence in doc.sents}
        with doc.retokenize() as retokenizer:
            if "|" in change:
                retokenizer.split(span[0], change.split("|"), [span[0]] * (change.count("|") + 1))
            else:
                retokenizer.merge(span)
        for token in doc:  # spaCy's `split` leaves those of other tokens on the new ones
            token.is_sent_start = token.idx in starts
    return doc


def run(nlp, text, before, change):
    doc = nlp.make_doc(text)
    for name, pipe in nlp.pipeline:
        doc = pipe(change(doc) if name == before else doc)
    return doc if before else change(doc)


CHANGES = [("There was",), ("FIND|INGS",), ("There was", "PRO|CEDURE")]  # the last leaves the number of tokens


@pytest.mark.parametrize("before", ["transformer", "textcat", "srl", "ner", "assertion", "steps", "doc_cleaner", None])
@pytest.mark.parametrize("changes", CHANGES)
def test_other_tokens_shift_nothing(nlp, before, changes):
    doc, whole = run(nlp, NOTE, before, lambda doc: retokenize(doc, *changes)), nlp(NOTE)
    assert [texts_of(s) for s in list(doc.sents)[-2:]] == [texts_of(s) for s in list(whole.sents)[-2:]]
    assert [str(entity._.assertion) for entity in doc.ents[-3:]] == ["affirmed"] * 3
    (stored,) = DocBin(docs=[doc if before else follow_tokens(doc)]).get_docs(nlp.vocab)
    assert [span.text for span in stored.spans["sections"]] == [span.text for span in whole.spans["sections"]]


@pytest.mark.parametrize(
    "changes", [("The duct", "Hem-o-lok."), ("Hem|-|o|-|lok", "Clip and"), ("leak.\n\nPROCEDURE",)]
)
def test_tokens_that_change_after_the_encoder_get_their_own_pieces(nlp, changes):
    late = retokenize(nlp(NOTE, disable=nlp.pipe_names[2:]), *changes)
    data = nlp.get_pipe("textcat")(late)._.trf_data
    decode = nlp.get_pipe("transformer").model.tokenizer.decode
    for token in late:
        spelt = decode(data.wordpieces.input_ids[0][data.align[token.i].data.ravel()])
        assert "".join(spelt.lower().split()) == "".join(token.lower_.split())


def test_a_merged_entity_keeps_its_assertion_and_its_place_in_a_step(nlp):
    doc = retokenize(nlp(NOTE), "leak.", "duct was")
    assert {e.text: str(e._.assertion) for e in doc.ents}["leak."] == "absent"
    assert ("clipped", "The duct was", "Hem-o-lok", "performed") in texts_of(doc)[2]
    assert all(entity["assertion"] for entity in doc_to_record(doc)["entities"])


def test_merged_sentences_keep_their_classes_and_levels(dutch):
    whole = dutch(DUTCH)
    for before in ("levels", "assertion", "vectors", None):
        doc = run(dutch, DUTCH, before, lambda doc: retokenize(doc, "hij uren", "Stem|ming"))
        assert doc._.icf_levels == pytest.approx(whole._.icf_levels, abs=0.5) and doc.tensor.shape[0] >= len(doc)
        assert [(s.text, s._.assertion) for s in doc._.icf_evidence] == [
            (s.text, s._.assertion) for s in whole._.icf_evidence
        ]
    doc = run(dutch, DUTCH, "levels", lambda doc: retokenize(doc, ". Vroeger"))
    assert [s._.cats for s in doc.sents] == [s._.cats for s in whole.sents][1:]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(2, 5)), max_size=3), st.sampled_from(["srl", "steps", None]))
def test_any_merges_leave_labels_on_their_words(nlp, merges, before):
    def merge(doc):
        with doc.retokenize() as retokenizer:
            for span in spacy.util.filter_spans(doc[start : start + size] for start, size in merges):
                retokenizer.merge(span)
        return doc

    doc = run(nlp, f"{NOTE} Stable. Staple the bowel.", before, merge)
    assert texts_of(list(doc.sents)[-1]) == texts_of(nlp("Staple the bowel."))
    assert doc_to_record(doc)["text"] == doc.text


def test_a_long_record_is_joined_after_a_last_pipe_that_merges(pipeline_dir, monkeypatch):
    nlp = spacy.load(pipeline_dir)
    spacy.Language.component("merge_openings", func=lambda doc: retokenize(doc, *["There was"] * ("There" in doc.text)))
    nlp.add_pipe("merge_openings")
    monkeypatch.setattr("spacy_domainlm.batch.processing.LONGEST_WHOLE", 10)
    assert Work(annotations)(nlp, [(1, NOTE)])[0]["result"] == rounded(doc_to_record(nlp(NOTE)))


def through_json(doc, change=lambda data: data):
    return Doc(spacy.blank(doc.lang_).vocab).from_json(change(json.loads(json.dumps(doc.to_json(["cats"])))))


def test_docs_survive_json(nlp, dutch):
    doc = nlp(NOTE)
    restored = through_json(doc)
    for entity in restored.ents:  # spaCy's JSON has no place for an entity's id
        for token in entity:
            token.ent_kb_id_ = "".join(concept.id for concept in entity._.concepts[:1])
    assert labels_of(restored) == labels_of(doc) and restored._.frames[0].score is None
    assert [(s.label_, s.text) for s in restored.spans["sections"]] == [
        (s.label_, s.text) for s in doc.spans["sections"]
    ]
    doc = dutch(DUTCH)
    restored = through_json(doc)
    assert restored._.icf_levels == doc._.icf_levels != {}
    assert [(s.text, s._.icf_level, s._.assertion, s._.icf_probability) for s in restored._.icf_evidence] == [
        (s.text, s._.icf_level, s._.assertion, None) for s in doc._.icf_evidence
    ]


def test_levels_that_the_releases_json_lost_are_named(dutch):
    def as_released(data):
        return {**data, "spans": {"icf": [{**span, "kb_id": ""} for span in data["spans"]["icf"]]}}

    with pytest.raises(DomainLMError, match="to_json"):
        _ = through_json(dutch(DUTCH), as_released)._.icf_levels
