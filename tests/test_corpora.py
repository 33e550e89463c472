"""Public corpora: fetching, converting, and training in two stages."""

import functools
import http.server
import json
import re
import threading

import numpy
import pytest
import spacy
from helpers import domainlm, load_config, train_config
from public import ANN, ARCHIVES, CASE, CONLLU, FRAMES, SKELETON, write_archive, write_mirror
from spacy.tokens import DocBin, Span
from spacy.training import Example
from spacy.training.initialize import init_nlp
from tiny import ROOT

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.pipeline import evaluate_pipeline
from spacy_domainlm.models import bio
from spacy_domainlm.pipeline import Frame, set_frames
from spacy_domainlm.pipeline.srl_scorer import score_frames
from spacy_domainlm.project.corpora import convert_entities, convert_frames, convert_roles
from spacy_domainlm.project.sources import fetch_sources

MAP = {
    "Medication": "DRUG",
    "Sign_symptom": "CONDITION",
    "Biological_structure": "ANATOMY",
    "Diagnostic_procedure": "?",
}


def docs_of(path):
    return list(DocBin().from_disk(path).get_docs(spacy.blank("en").vocab))


def frames_of(doc):
    return [(f.predicate.text, f.roleset, [(a.label_, a.text) for a in f.arguments]) for f in doc._.frames]


@pytest.fixture
def project(tmp_path):
    write_mirror(tmp_path / "mirror", tmp_path / "project.yml")
    return tmp_path / "project.yml"


def test_sources_are_downloaded_once_and_a_failure_leaves_nothing(project, tmp_path, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local = rf"downloads/\1\n    url: http://127.0.0.1:{server.server_port}/\1"
        project.write_text(re.sub(r"downloads/(\S+)\n    url: \S+", local, project.read_text()))
        try:
            with pytest.raises(DomainLMError, match="ncbi-disease.tar.gz cannot be fetched .*404"):
                fetch_sources(project, tmp_path / "sources", opt_in=["ncbi"])
        finally:
            server.shutdown()
    assert not (tmp_path / "sources").exists()
    assert sorted(path.name for path in (tmp_path / "assets/downloads").iterdir()) == sorted(ARCHIVES)
    assert len(fetch_sources(project, tmp_path / "sources")) == 4
    assert [path.name for path in (tmp_path / "sources/medical/maccrobat").iterdir()] == ["dataset"]


def test_a_mirror_is_checked_by_the_files_inside(project, tmp_path):
    archive, files = tmp_path / "mirror/MedNer.tar.gz", ARCHIVES["MedNer.tar.gz"]
    command = ["fetch", project, tmp_path / "sources", "--mirror", tmp_path / "mirror"]
    write_archive(archive, {**files, "more.txt": "Not wanted either.", "dataset/../../../up.txt": "Nor this."})
    assert domainlm(*command) is None and not list(tmp_path.rglob("up.txt"))
    write_archive(archive, {**files, "dataset/1.txt": "Changed."})
    assert "MedNer.tar.gz has other contents" in domainlm(*command)
    archive.write_bytes(archive.read_bytes()[:80])
    assert "not a whole archive" in domainlm(*command)
    archive.unlink()
    assert "lacks MedNer.tar.gz" in domainlm(*command) and "no optional source" in domainlm(*command, "--opt-in", "x")
    assert (tmp_path / "sources/medical/maccrobat/dataset/1.txt").read_text() == CASE


def test_the_declared_digests_are_those_of_the_public_files(tmp_path):
    if not (mirror := ROOT.parent / "shared/data/upstream").is_dir():
        pytest.skip("there is no mirror of the public corpora")
    assert (
        len(fetch_sources(ROOT / "project.yml", tmp_path, mirror=mirror, opt_in=["ncbi", "medmentions", "textbook"]))
        == 7
    )


@pytest.fixture(scope="module")
def general(tmp_path_factory):
    folder = tmp_path_factory.mktemp("general")
    (folder / "doc.xml.gold_skel").write_text(SKELETON)
    (folder / "doc.xml.conllu").write_text(CONLLU)
    counts = convert_roles([folder], folder / "a.spacy", words=folder)
    return folder / "a.spacy", counts


EXPECTED = [
    ("pick", "pick_up.04", [("ARG0", "Ann"), ("ARGM-NEG", "n't"), ("ARG1", "baked pears")]),
    ("baked", "bake.01", [("ARG1", "pears")]),
]


def test_skeletons_get_their_words(general):
    (doc,), counts = docs_of(general[0]), general[1]
    assert doc.text == "Ann didn't pick up baked pears." and frames_of(doc) == EXPECTED and "steps" not in doc.spans
    assert counts["sentences_with_other_words"] == counts["sentences_without_words"] == 1
    assert "need --words" in domainlm("convert-roles", general[0].parent, general[0].with_name("b.spacy"))


def test_conll_2012(tmp_path):
    lines = ["#begin document (x); part 000"]
    for line, word in zip(SKELETON.splitlines(), "Ann did n't pick up baked pears .".split(), strict=False):
        cells = line.split()
        lemma, _, sense = cells[7].partition(".")
        lines.append(" ".join([*cells[:3], word, *cells[4:6], lemma, sense or "-", "-", "Bo", "*", *cells[8:], "-"]))
    (tmp_path / "a.v4_gold_conll").write_text("\n".join([*lines, "", "#end document"]))
    convert_roles([tmp_path], tmp_path / "a.spacy")
    assert frames_of(docs_of(tmp_path / "a.spacy")[0]) == EXPECTED


def test_frame_files_of_the_user_win_and_malformed_ones_are_counted(tmp_path):
    for name, content in (
        ("a", FRAMES.format("hew", "chop")),
        ("b", "<frameset>"),
        ("c", FRAMES.format("hew", "mine")),
    ):
        (tmp_path / f"{name}.xml").write_text(content)
    assert convert_frames([tmp_path], tmp_path / "a.json") == {"rolesets": 1, "malformed_files": 1, "repeated_ids": 1}
    expected = {"name": "mine", "roles": {"ARG0": "doer", "ARG1": "thing"}, "verb": True}
    assert json.loads((tmp_path / "a.json").read_text()) == {"hew.01": expected}


@pytest.mark.parametrize("title", ["", "Case\r\n\r\n"])
def test_brat(tmp_path, title):
    (tmp_path / "1.txt").write_bytes((title + CASE).encode())
    (tmp_path / "1.ann").write_text(re.sub(r"(?<=[ ;])\d+", lambda n: str(int(n[0]) + len(title)), ANN))
    counts = convert_entities([tmp_path], tmp_path / "a.spacy", labels=MAP)
    first, second = docs_of(tmp_path / "a.spacy")[-2:]
    assert [(e.text, e.label_) for e in first.ents] == [("aspirin", "DRUG"), ("knee pain", "CONDITION")]
    assert [token.text for token in second if not token.ent_iob] == ["Tests", "heart", "sounds"]
    assert [span.label_ for span in second.spans["marked_labels"]] == ["CONDITION", "DRUG"]
    assert counts["overlapping"] == counts["discontinuous"] == counts["offsets_that_miss_their_text"] == 1


def test_a_label_that_a_corpus_does_not_mark_is_not_pushed_down(pipeline_dir):
    scores, truths = numpy.zeros((2, 5)), numpy.array([0, 1])
    _, gradient = bio.cross_entropy(scores, truths, numpy.array([[False, True]] * 2))
    assert (gradient[0, [0, 3, 4]] < 0).all() and (gradient[0, 1:3] > 0).all() and (gradient[1, 2:] > 0).all()

    nlp = spacy.load(pipeline_dir)
    gold = nlp("The duct was clipped with a Hem-o-lok.")
    gold.set_ents(gold.ents[:1])

    def loss():
        return nlp.get_pipe("ner").update([Example(nlp(gold.text, disable=["ner", "steps", "doc_cleaner"]), gold)])[
            "ner"
        ]

    absent = loss()
    gold.spans["marked_labels"] = [Span(gold, 0, len(gold), "ANATOMY")]
    assert loss() < 0.2 * absent


def test_a_pipeline_from_the_entities_config_reads_a_note_by_its_sentences(encoder, labels):
    paths = {"paths.encoder": str(encoder), "paths.train": str(labels), "paths.dev": str(labels), "paths.more": None}
    nlp = init_nlp(spacy.util.load_config(ROOT / "configs/entities.cfg", paths))
    assert len(list(nlp("The duct was clipped. It was divided.").sents)) == 2


def test_a_continued_argument_counts_once_and_only_whole():
    def doc(*spans):
        made = spacy.blank("en")("a b c d")
        set_frames(made, [Frame(made[1:2], "b.01", tuple(Span(made, i, i + 1, role) for i, role in spans))])
        return made

    gold = doc((0, "ARG1"), (2, "C-ARG1"), (3, "ARG2"))
    scores = score_frames([Example(doc((0, "ARG1"), (3, "ARG2")), gold)])
    assert scores["srl_argument_p"] == scores["srl_argument_r"] == 0.5


def test_surgical_roles_start_from_general_ones(encoder, labels, general, tmp_path):
    paths = {"paths.encoder": str(encoder), "paths.train": str(general[0]), "paths.dev": str(general[0])}
    small = {
        "components.srl.model.width": 48,
        "training.max_steps": 90,
        "training.optimizer.learn_rate.initial_rate": 0.02,
    }
    first = train_config(spacy.util.load_config(ROOT / "configs/roles.cfg", {**paths, **small}), tmp_path)
    first.get_pipe("srl").cfg["threshold"] = 2
    assert evaluate_pipeline(first, general[0])["scores"]["srl_argument_f"] == 0
    DocBin(docs=[*docs_of(general[0]), first("Thanks")]).to_disk(tmp_path / "test.spacy")
    assert evaluate_pipeline(first, tmp_path / "test.spacy", gold_predicates=True)["scores"]["srl_argument_f"] == 1

    for verb in ("bake", "hew", "staple"):
        (tmp_path / f"{verb}.xml").write_text(FRAMES.format(verb, f"to {verb}"))
    convert_frames([tmp_path], tmp_path / "rolesets.json")
    more = {
        "initialize.components.srl.start_from": str(tmp_path / "model-last"),
        "initialize.components.srl.rolesets": str(tmp_path / "rolesets.json"),
    }
    nlp = init_nlp(load_config(encoder, labels, **more))
    old, new = (pipeline.get_pipe("srl") for pipeline in (first, nlp))
    rows = [pipe.model.shims[0]._model.roles[2].weight[1 + 2 * pipe.labels.index("ARG1")] for pipe in (old, new)]
    assert rows[0].equal(rows[1]) and old.labels != new.labels

    doc = nlp("They hewed baked staples")
    new.set_annotations([doc], new.predict([nlp(doc, disable=["doc_cleaner"])], [{1, 2}]))
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert [(f.roleset, f.meaning, f.roles["ARG1"]) for f in stored._.frames] == [
        ("hew.01", "to hew", "thing"),
        ("bake.01", "to bake", "thing"),
    ]
    with pytest.raises(DomainLMError, match="another architecture"):
        init_nlp(load_config(encoder, labels, **more, **{"components.srl.model.width": 32}))
