"""The linker, on entities that the tests set themselves."""

import pickle
import string

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline.linker.abbreviations import definitions
from spacy_domainlm.pipeline.linker.terms import Entry

NAMES = """gallbladder; cystic duct; cystic artery; common bile duct; kidney; right lung; left lung; trocar; Hem-o-lok
liver hemorrhage; type 2 diabetes; essential pulmonary hypertension; vertebra; fifth metatarsal; ureter; ileum
small cell lung cancer; partial colectomy; prednisone; left to right shunt; stage T1 N2; vitamin B12; bundle of His
migraine with aura; right hepatic artery; 10 mm clip; obesity"""


def pipeline(terms, lang="en", examples=(), **config):
    """`terms` has each id's names. A text names concepts that are their own ids."""
    if isinstance(terms, str):
        terms = {name.strip(): [name.strip()] for name in terms.replace("\n", ";").split(";")}
    nlp = spacy.blank(lang)
    linker = nlp.add_pipe("domainlm_linker", "linker", config=config)
    linker.add_terms({key: own if isinstance(own, Entry) else Entry(own) for key, own in terms.items()}, examples)
    return nlp


def annotated(nlp, text, *mentions, label="X"):
    doc, spans, at = nlp.make_doc(text), [], 0
    for mention in mentions:
        start = text.index(mention, at)
        spans.append(doc.char_span(start, at := start + len(mention), label, alignment_mode="expand"))
    doc.ents = spans
    return nlp(doc)


def links(nlp, text, *mentions, label="X"):
    return [entity.kb_id_ for entity in annotated(nlp, text, *(mentions or [text]), label=label).ents]


@pytest.fixture(scope="module")
def linked():
    return pipeline(NAMES)


@pytest.mark.parametrize(
    ("mention", "concept"),
    [
        ("GALL BLADDER", "gallbladder"),
        ("gallblader", "gallbladder"),
        ("cystic\nar\xadteries", "cystic artery"),
        ("haemorrhages of the liver", "liver hemorrhage"),
        ("diabetes, type II", "type 2 diabetes"),
        ("vertebrae", "vertebra"),
        ("hemolok", "Hem-o-lok"),
        ("her left kidney", "kidney"),
        ("two 12-mm trocars", "trocar"),
        ("lung, left", "left lung"),
        ("5th metatarsal", "fifth metatarsal"),
        ("vitamin B-12", "vitamin B12"),
        ("obese", "obesity"),
    ],
)
def test_other_wordings_are_linked(linked, mention, concept):
    assert links(linked, mention) == [concept]


@pytest.mark.parametrize(
    "mention",
    """coffee table; ?; left; 5 mm; pancreatic duct; left hepatic artery; type 1 diabetes; urethra; ilium; prednisolone
    essential pulmonary hypotension; non-small cell lung cancer; partial colostomy; right to left shunt; stage T2 N1
    vitamin B6; migraine without aura; 5 mm clip""".replace("\n", ";").split(";"),
)
def test_what_only_looks_alike_is_not(linked, mention):
    (entity,) = annotated(linked, mention.strip(), mention.strip()).ents
    assert (entity.kb_id_, entity._.concepts) == ("", [])


@pytest.mark.parametrize(
    ("lang", "names", "mention"),
    [
        ("nl", "heupfractuur; polsfractuur", "fractuur van de linker heup"),
        ("nl", "fractuur van de heup; heup", "heupfracturen"),
        ("nl", "nier; lier", "linkernier"),
        ("de", "Entzündung der Lunge; Lunge", "Lungenentzuendung"),
        ("es", "biopsia de riñón; biopsia", "biopsias del rinon izquierdo"),
        ("fr", "ablation de l'utérus; ablation", "ablations utérus"),
        ("it", "frattura del femore; femore", "fratture del femore destro"),
        ("sv", "fraktur; frakt", "frakturer"),
        ("xx", "перелом бедра; перелом", "переломы бедра"),
        ("xx", "胆囊切除术; 阑尾切除术", "胆囊切除"),
    ],
)
def test_other_languages(lang, names, mention):
    assert links(pipeline(names, lang), mention) == [names.split(";")[0]]


def test_a_list_gives_each_of_its_concepts(linked):
    found = linked.get_pipe("linker").find("cystic duct and artery")
    assert {concept.id for concept in found} == {"cystic duct", "cystic artery"}


def test_abbreviations_hold_within_their_text():
    nlp = pipeline({"duct": ["common bile duct"], "oil": ["cannabidiol", "CBD"], "stone": ["common bile duct stone"]})
    for text in ("The common bile duct (CBD) was wide.", "The CBD (common bile duct) was wide."):
        assert links(nlp, f"{text} CBD stones lay in the CBD.", "CBD stones", "CBD") == ["stone", "duct"]
    assert links(nlp, "CBD") == ["oil"]
    assert links(nlp, "Chronic beryllium disease (CBD).", "CBD") == [""]


def test_a_remark_in_brackets_defines_nothing():
    assert definitions("The liver (normal) and the spleen (CT) were seen (2019).", []) == {}


def test_a_shared_name_goes_to_the_concept_that_the_text_names():
    nlp = pipeline({"heart": ["mitral stenosis", "MS"], "brain": ["multiple sclerosis", "MS"]})
    for key, name in (("heart", "mitral stenosis"), ("brain", "multiple sclerosis")):
        assert links(nlp, f"Her MS is stable. She has {name}.", "MS", name) == [key, key]


def test_labels_keep_concepts_apart():
    nlp = pipeline({"thing": Entry(["drain"], ["INSTRUMENT"]), "act": Entry(["drain"], ["ACTION"]), "any": ["clip"]})
    assert [links(nlp, "drain", label=label) for label in ("instrument", "ACTION", "X")] == [["thing"], ["act"], [""]]
    assert links(nlp, "clip") == ["any"]


def test_examples_add_names_and_decide_between_concepts():
    terms = {"D1|9": ["stroke", "CVA"], "D2": ["costovertebral angle", "CVA"]}
    for key, example in (("D1|9", "MESH:D1"), ("D2", "D2")):
        nlp = pipeline({k: list(names) for k, names in terms.items()}, examples=[(example, ["CVA", "the event"])])
        assert links(nlp, "CVA") == links(nlp, "events") == [key]
    with pytest.raises(DomainLMError, match="None of the examples' ids"):
        pipeline(terms, examples=[("other", ["CVA"])])


def test_words_that_synonyms_swap_are_learnt():
    terms = {organ: [f"{organ} neoplasm", f"{organ} tumor"] for organ in ("lung", "skin", "bone", "brain")}
    nlp = pipeline({**terms, "a": ["liver neoplasm"], "b": ["liver abscess"]}, threshold=0.8)
    assert links(nlp, "liver tumor") == ["a"]


def test_new_terms_beside_old_ones_win_and_take_over_their_synonyms():
    nlp = pipeline({"old": ["cautery", "Bovie", "diathermy"], "kept": ["trocar"]})
    linker = nlp.get_pipe("linker")
    linker.add_terms({"new": Entry(["Cautery"]), "own": Entry(["diathermy"]), "kept": Entry(["port"])})
    assert [concept.id for concept in linker.find("bovie")] == ["new", "old"]
    assert links(nlp, "diathermy") == ["own"] and linker.find("trocar") == [("kept", "port", 1.0)]
    linker.add_terms({"new": Entry(["cautery"])}, replace=True)
    assert links(nlp, "trocar") == links(nlp, "Bovie") == [""]


def test_the_config_decides_the_threshold_and_the_number_of_concepts(linked, tmp_path):
    linked.to_disk(tmp_path)
    assert links(spacy.load(tmp_path, config={"components.linker.threshold": 0.95}), "gallblader") == [""]
    loose = spacy.load(tmp_path, config={"components.linker.threshold": 0.0, "components.linker.max_concepts": 2})
    assert len(loose.get_pipe("linker").find("cystic duct")) == 2
    with pytest.raises(DomainLMError, match="threshold from 0 to 1"):
        spacy.load(tmp_path, config={"components.linker.threshold": 60})


def test_pipes_and_docs_can_be_stored(linked):
    copies = pickle.loads(pickle.dumps(linked)), pipeline("other").from_bytes(linked.to_bytes())
    assert [links(copy, "kidneys") for copy in copies] == [["kidney"]] * 2
    doc = annotated(linked, "A gallblader and a chair.", "gallblader", "chair")
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("en").vocab)
    for copy in (stored, Doc.from_docs([linked("First."), doc])):
        assert [(e.kb_id_, e._.concepts) for e in copy.ents] == [("gallbladder", doc.ents[0]._.concepts), ("", [])]


def test_concepts_follow_merged_tokens(linked):
    doc = annotated(linked, "The common bile duct and the cystic artery", "common bile duct", "cystic artery")
    merged = spacy.pipeline.merge_entities(doc)
    assert [(e.kb_id_, e._.concepts[0].id) for e in merged.ents] == [(e.text, e.text) for e in merged.ents]


def test_a_linker_without_terms_says_so():
    nlp = spacy.blank("en")
    nlp.add_pipe("domainlm_linker")
    with pytest.raises(DomainLMError, match="add-terms"):
        links(nlp, "kidney")


@pytest.fixture(scope="module")
def linker():
    return spacy.blank("en").add_pipe("domainlm_linker")


def test_concepts_follow_merged_entities(linked):
    doc = annotated(linked, "the cystic duct and the common bile duct", "cystic duct", "common bile duct")
    entities = spacy.pipeline.merge_entities(doc).ents
    assert [(len(e), e._.concepts[0].id) for e in entities] == [(1, "cystic duct"), (1, "common bile duct")]


WORDS = st.text(string.ascii_lowercase, min_size=4, max_size=9)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=12), max_size=4), WORDS, st.data())
def test_a_name_is_linked_to_its_own_concept(linker, others, word, data):
    names = list({name.casefold(): name for name in (" ".join(f"{o} {word}".split()) for o in ["", *others])}.values())
    name = data.draw(st.sampled_from(names))
    assert linker.add_terms({own: Entry([own]) for own in names}, replace=True)["names"] == len(names)
    assert linker.find(name)[0] == (name, name, 1.0)


@given(st.sampled_from(["common bile duct", "cystic artery", "liver hemorrhage"]), st.data())
def test_order_case_side_and_size_do_not_change_a_link(linked, name, data):
    extra = data.draw(st.sampled_from(["", "left", "the right", "small", "2.5 cm", "3x4 mm"]))
    words = data.draw(st.permutations([*name.split(), extra]))
    assert (
        linked.get_pipe("linker").find(data.draw(st.sampled_from([str.upper, str.title]))(" ".join(words)))[0].id
        == name
    )


@given(st.lists(st.sampled_from([*NAMES.split(), *"()[],/", "and", "CBD"]) | st.text(max_size=5), max_size=40))
def test_any_words_give_ranked_concepts(linked, words):
    text = " ".join(words)
    scores = [concept.score for concept in linked.get_pipe("linker").find(text)]
    assert scores == sorted(scores, reverse=True) and all(0.6 <= score <= 1 for score in scores)
    assert all(short in text and long in text for short, long in definitions(text, []).items())
