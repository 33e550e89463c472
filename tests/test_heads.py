"""The trained components, on a pipeline that knows its training sentences by heart."""

import pickle
import unicodedata

import numpy
import pytest
import spacy
from helpers import SENTENCE, labels_of, python, texts_of
from hypothesis import given
from hypothesis import strategies as st
from spacy import displacy
from spacy.cli.evaluate import evaluate
from spacy.tokens import Doc, DocBin
from spacy.training import Corpus

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.pipeline import evaluate_pipeline

NOTE = f"No complications. {SENTENCE} Clip and divide the artery."
RUN_ON = " ".join(["the duct was clipped and then"] * 334)


def test_the_pipeline_overfits_and_reloads(nlp, labels):
    scores = nlp.evaluate(list(Corpus(labels)(nlp)))
    names = ["cats_macro_f", "ents_f", "srl_predicate_f", "srl_sense_acc", "srl_argument_f", "steps_f"]
    assert {name: scores[name] for name in names} == dict.fromkeys(names, 1.0)


def test_evaluate_counts_each_class(nlp, labels, tmp_path):
    docs = list(DocBin().from_disk(labels).get_docs(nlp.vocab))
    next(doc for doc in docs if doc.text == SENTENCE).cats = {"PROCEDURAL": 0.0, "NON_PROCEDURAL": 1.0}
    DocBin(docs=docs).to_disk(tmp_path / "one-wrong.spacy")
    results = evaluate_pipeline(nlp, tmp_path / "one-wrong.spacy")
    classes = results["sentence_classes"]
    assert (classes["PROCEDURAL"]["precision"], classes["NON_PROCEDURAL"]["recall"]) == (8 / 9, 5 / 6)
    assert results["scores"]["cats_macro_f"] == pytest.approx(classes["macro avg"]["f1-score"], abs=1e-4)


def test_the_public_interface(nlp):
    doc = nlp(NOTE)
    first, second, _ = doc.sents
    assert first._.cats["PROCEDURAL"] < 0.5 < second._.cats["PROCEDURAL"]
    assert sum(first._.cats.values()) == pytest.approx(1)
    assert doc.cats["PROCEDURAL"] == max(sentence._.cats["PROCEDURAL"] for sentence in doc.sents)
    assert sum(doc.cats.values()) == pytest.approx(1)
    assert texts_of(second) == (
        [("duct", "ANATOMY"), ("Hem-o-lok", "INSTRUMENT")],
        [("clipped", "clip.90", [("The duct", "ARG1"), ("with a Hem-o-lok", "ARG2")])],
        [("clipped", "The duct", "Hem-o-lok", "performed")],
    )
    assert 0.5 <= second._.frames[0].score <= 1
    assert [step.order for step in doc._.steps] == [1, 2, 3]


def test_the_bias_shifts_the_odds_of_the_positive_label(nlp, monkeypatch):
    def log_odds(bias):
        monkeypatch.setitem(nlp.get_pipe("textcat").cfg, "positive_bias", bias)
        cats = nlp("Stable.").cats
        return numpy.log(cats["PROCEDURAL"] / cats["NON_PROCEDURAL"])

    assert log_odds(2.0) - log_odds(0.0) == pytest.approx(2.0, abs=1e-4)


def test_frames_share_a_span_each_with_its_own_role(nlp):
    clip, divide = nlp("Clip and divide the artery.")._.frames
    assert [(a.text, a.label_) for a in (*clip.arguments, *divide.arguments)] == [("the artery", "ARG1")] * 2
    clean, divide = nlp("Scissors were cleaned and used to divide the band.")._.frames
    assert [(f.arguments[0].text, f.arguments[0].label_) for f in (clean, divide)] == [
        ("Scissors", "ARG1"),
        ("Scissors", "ARGM-MNR"),
    ]


@pytest.mark.parametrize(("text", "count"), [("Staple the bowel.", 1), ("No complications.", 0), ("Stable.", 0)])
def test_short_sentences(nlp, text, count):
    assert len(nlp(text)._.frames) == count


def test_every_frame_has_a_sense_of_its_own_verb(nlp, monkeypatch):
    monkeypatch.setitem(nlp.get_pipe("srl").cfg, "threshold", 0.0)
    rolesets = [frame.roleset for frame in nlp("marsupialized fulgurating Stapling dividing")._.frames]
    assert rolesets == ["marsupialize.90", "fulgurate.90", "staple.01", "divide.02"]


@pytest.mark.parametrize("separator", [" ", ". ", "\n\n"])
@pytest.mark.parametrize("long", ["x" * 3000, "µ½" * 1500, RUN_ON], ids=["token", "bytes", "run-on"])
def test_long_input_is_not_cut(nlp, long, separator):
    doc = nlp(long + separator + SENTENCE, disable=["doc_cleaner"])
    last, alone = list(doc.sents)[-1], nlp(SENTENCE)[:]
    assert (last.text, texts_of(last)) == (SENTENCE, texts_of(alone))
    assert last._.cats == pytest.approx(alone._.cats, abs=1e-4)
    pieces = doc._.trf_data.wordpieces.input_ids[0]
    spelt = nlp.get_pipe("transformer").model.tokenizer.decode(pieces, skip_special_tokens=True)
    assert "".join(spelt.lower().split()) == "".join(doc.text.lower().split())


@pytest.mark.parametrize("texts", [["", "\n\n", SENTENCE], [""], [" ", "\xad"], [SENTENCE, ""]])
def test_empty_texts(nlp, texts):
    docs = list(nlp.pipe(texts))
    assert [doc.text for doc in docs] == texts
    for doc in docs:
        if doc.text == SENTENCE:
            assert texts_of(doc) == texts_of(nlp(SENTENCE))
        else:
            assert texts_of(doc) == ([], [], [])
            assert (doc._.pseudo_log_likelihood, doc._.pseudo_perplexity, doc.cats) == (None, None, {})
            assert all(sentence._.cats["PROCEDURAL"] == 0 for sentence in doc.sents)


def test_neighbours_in_a_batch_do_not_matter(nlp):
    texts = ["", RUN_ON[:900], NOTE, "Stable.", "\n", "We passed the clip and the drain."]
    for text, together in zip(texts, nlp.pipe(texts), strict=True):
        alone = nlp(text)
        assert labels_of(together) == labels_of(alone)
        assert together.cats == pytest.approx(alone.cats, abs=1e-4)


def test_other_spellings_give_the_plain_labels(nlp):
    wrapped = nlp("The  duct was\xa0clip\xadped with a\nHem-o-lok.")
    assert wrapped.cats == pytest.approx(nlp(SENTENCE).cats)
    assert [frame.roleset for frame in wrapped._.frames] == ["clip.90"]
    assert nlp("Me\u0301nie\u0300re disease.").cats == nlp("Ménière disease.").cats


@given(
    st.lists(
        st.sampled_from(["😀", "µg", "½", "é", "e\u0301", "👩‍⚕️", "duct", " ", "\n", ").", "<mask>", "中"]), min_size=1
    )
)
def test_every_token_is_aligned_to_its_pieces(nlp, parts):
    doc = nlp("".join(parts), disable=["doc_cleaner"])
    data, tokenizer = doc._.trf_data, nlp.get_pipe("transformer").model.tokenizer
    for token in doc:
        if not token.is_space:
            spelt = tokenizer.decode(data.wordpieces.input_ids[0][data.align[token.i].data.ravel()])
            assert unicodedata.normalize("NFC", token.text).lower() in spelt.lower()


@given(st.text(st.characters(codec="utf-8"), max_size=80))
def test_any_text_gives_valid_offsets(nlp, text):
    record = labels_of(nlp(text))
    spans = [*record["entities"], *record["frames"], *(a for f in record["frames"] for a in f["arguments"])]
    assert record["text"] == text
    assert all(0 <= span["start"] < span["end"] <= len(text) for span in spans)


@pytest.mark.parametrize(
    "restore",
    [
        lambda doc: next(
            DocBin().from_bytes(DocBin(store_user_data=True, docs=[doc]).to_bytes()).get_docs(spacy.blank("en").vocab)
        ),
        lambda doc: pickle.loads(pickle.dumps(doc)),
        lambda doc: Doc(spacy.blank("en").vocab).from_bytes(doc.to_bytes()),
        lambda doc: doc.copy(),
    ],
    ids=["docbin", "pickle", "bytes", "copy"],
)
def test_stored_docs_keep_their_annotations(nlp, restore):
    doc = nlp(NOTE)
    restored = restore(doc)
    assert labels_of(restored) == labels_of(doc)
    assert [frame.score for frame in restored._.frames] == [frame.score for frame in doc._.frames]
    assert restored._.pseudo_perplexity == pytest.approx(doc._.pseudo_perplexity)


def test_a_pickled_pipeline_works(nlp):
    copy = pickle.loads(pickle.dumps(nlp))
    assert labels_of(copy(NOTE)) == labels_of(nlp(NOTE))
    assert copy(NOTE)._.pseudo_perplexity == pytest.approx(nlp(NOTE)._.pseudo_perplexity)


def test_joined_docs_keep_their_frames(nlp):
    joined = Doc.from_docs([nlp("Stable."), nlp(NOTE)], exclude=["user_data"])
    assert texts_of(joined)[1] == texts_of(nlp(NOTE))[1]


def test_a_new_process_loads_lightly_and_forks_after_running(pipeline_dir):
    script = f"""
import sys, spacy, torch
torch.set_num_threads(2)
nlp = spacy.load({str(pipeline_dir)!r})
nlp("Stable.")
heavy = ["transformers.modeling_utils", "datasets", "matplotlib", "pyspark", "spacy_domainlm.pretraining"]
assert not [name for name in heavy if name in sys.modules]
texts = [{NOTE * 30!r}, "", "Stable.", {SENTENCE!r}]
def found(doc):
    return str([doc.ents, [(f.roleset, f.arguments) for f in doc._.frames], doc._.steps, doc[:9]._.pseudo_perplexity])
assert [found(doc) for doc in nlp.pipe(texts)] == [found(doc) for doc in nlp.pipe(texts, n_process=2, batch_size=2)]
"""
    assert python("-c", script, timeout=120).stdout == ""


def test_a_program_that_merely_has_us_installed_is_left_alone(pipeline_dir):
    script = f"""
import os, spacy
caches = ["ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"]
os.environ.pop(caches[0], None)
os.environ[caches[1]] = "5"
spacy.tokens.Doc.set_extension("steps", default=7)
print(spacy.blank("en")("a")._.steps, *map(os.getenv, caches))
spacy.load({str(pipeline_dir)!r}, exclude=["textcat", "srl", "ner", "assertion"])
print(*map(os.getenv, caches))
"""
    assert python("-c", script).stdout == "7 None 5\n96 5\n"


def test_spacy_evaluate(pipeline_dir, labels, tmp_path):
    scores = evaluate(str(pipeline_dir), labels, tmp_path / "scores.json", silent=False)
    assert [scores[name] for name in ("ents_f", "cats_macro_f", "srl_argument_f", "steps_f")] == [1, 1, 1, 1]


def test_tensors_are_dropped_unless_asked_for(nlp):
    assert nlp(SENTENCE)._.trf_data is None
    assert numpy.abs(nlp(SENTENCE, disable=["doc_cleaner"])._.trf_data.tensors[0]).sum() > 0


def test_displacy_shows_frames_and_entities(nlp):
    doc = nlp(SENTENCE)
    assert "clip.90" in displacy.render(doc, style="span", options={"spans_key": "frames"})
    assert "INSTRUMENT" in displacy.render(doc, style="ent")


def test_predict_changes_nothing(nlp):
    doc = nlp(NOTE, disable=["textcat", "srl", "ner", "steps", "doc_cleaner"])
    before = doc.to_bytes()
    for name in ("textcat", "srl", "ner"):
        nlp.get_pipe(name).predict([doc])
    assert doc.to_bytes() == before


def test_components_keep_a_host_pipelines_tokens_sentences_and_entities(pipeline_dir, tmp_path):
    source, host = spacy.load(pipeline_dir), spacy.blank("en")
    host.add_pipe("sentencizer", config={"punct_chars": [";"]})
    host.add_pipe("entity_ruler").add_patterns([{"label": "MINE", "pattern": "duct"}])
    text = f"Staple the bowel. Stable; {SENTENCE}"
    own = host(text)
    for name in ("transformer", "textcat", "srl", "ner", "steps", "masked_lm"):
        host.add_pipe(name, source=source)
    host.add_pipe("domainlm_sentencizer", before="transformer")
    host.to_disk(tmp_path)
    for doc in (host(text), spacy.load(tmp_path)(text)):
        assert [(t.text, t.is_sent_start) for t in doc] == [(t.text, t.is_sent_start) for t in own]
        assert ("duct", "MINE") in texts_of(doc)[0] and len(doc.ents) > 1
        assert "clip.90" in [frame.roleset for frame in doc._.frames]
        assert doc._.pseudo_perplexity > 1


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        (["transformer"], "sentence boundaries"),
        (["sentencizer", "textcat"], "'transformer'"),
        (["sentencizer", "srl"], "'transformer'"),
        (["sentencizer", "ner"], "'transformer'"),
        (["sentencizer", "transformer", "ner", "steps"], "'srl'"),
        (["sentencizer", "transformer", "srl", "steps"], "'ner'"),
        (["masked_lm"], "'transformer'"),
    ],
)
def test_a_missing_prerequisite_is_named(pipeline_dir, nlp, names, missing):
    partial = spacy.load(pipeline_dir, exclude=[name for name in nlp.pipe_names if name not in names])
    with pytest.raises(DomainLMError, match=missing):
        partial(SENTENCE)
