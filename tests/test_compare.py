"""The evaluations, and the report that compares models on them."""

import json
import math
from html.parser import HTMLParser

import numpy
import openpyxl
import pytest
import thinc
import torch
from helpers import domainlm, write_notes
from test_pretraining import recipe
from thinc.api import NumpyOps, get_current_ops
from tiny import DATA, PROSE
from transformers import AutoModel, AutoTokenizer

from spacy_domainlm.errors import warn_once
from spacy_domainlm.evaluation import learner
from spacy_domainlm.evaluation.compare import compare
from spacy_domainlm.evaluation.datasets import read_docs
from spacy_domainlm.evaluation.downstream import ClassEvaluation, CrossValidation, EntityEvaluation, RoleEvaluation
from spacy_domainlm.evaluation.learner import Learner, Training
from spacy_domainlm.evaluation.perplexity import TextEvaluation, perplexity
from spacy_domainlm.evaluation.probes import ProbeEvaluation
from spacy_domainlm.evaluation.triples import least_similar, odd_one_out
from spacy_domainlm.formats.conll import read_conll
from spacy_domainlm.models.checkpoints import fingerprint
from spacy_domainlm.models.embedding import embed
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.pretraining.run import pretrain

MARKUP = '<img src=x onerror="alert(1)"> $a_$'
ORGANS = "skin duct artery bowel liver kidney colon vein".split()
CLASSES = [(f"The {organ} was divided.", "PROCEDURAL") for organ in ORGANS]
CLASSES += [(f"No pain in her {organ}", "NON-PROCEDURAL") for organ in ORGANS]


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(learner, "_FEWEST_STEPS", 12)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    workbook = openpyxl.Workbook()
    for row in [["Surgical sentences"], [], ["Sentence", "Label"], *CLASSES]:
        workbook.active.append(row)
    workbook.save(folder / "spks.xlsx")
    rows = [{"text": text, "label": "none" if "No" in text else "cut"} for text, _ in CLASSES]
    probes = [{"text": f"{MARKUP} The {organ} was <mask>.", "answer": "cholecystectomy"} for organ in ORGANS * 2]
    for name, records in (("classes", rows), ("probes", probes)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "entities.conll").write_text("".join(f"The O\n{organ} B-ORGAN\nbled O\n\n" for organ in ORGANS))
    triples = [f"The {organ} [MASK].;No pain;The {organ} <mask>.;2;a-v1" for organ in ORGANS] + ["a b;a b;c;1;a-v2"]
    (folder / "triples.csv").write_text("\n".join(["Sen1;Sen2;Sen3;Annotation;IDs", *triples]))
    text = sorted(PROSE.glob("*.md"))[0].read_text(encoding="utf-8")
    (folder / "text.md").write_text("\n\n".join(text.split("\n\n")[:24]), encoding="utf-8")
    return folder


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_model_is_never_better_than_itself_and_the_page_stands_alone(encoder, files, tmp_path):
    flags = ["--text", files / "text.md", "--sample", 12, "--probes", files / "probes.jsonl", "--folds", 2]
    flags += ["--triples", files / "triples.csv", "--sentences", files / "spks.xlsx", "--seeds", 2, "--keep-none", 0.5]
    flags += ["--roles", *[DATA / "small.labels"] * 2, "--classes", *[files / "classes.jsonl"] * 2]
    flags += ["--entities", *[files / "entities.conll"] * 2]
    assert domainlm("compare", encoder, encoder, *flags, "--output", tmp_path / "report.html") is None
    results = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    cells = [row["models"][1] for evaluation in results["evaluations"] for row in evaluation["rows"]]
    assert len(results["evaluations"]) == 7 and {cell["difference"] for cell in cells} == {0}
    assert {cell["p"] for cell in cells} == {1, None}

    page = Page(tmp_path / "report.html")
    sources = [attributes.get("src") or attributes.get("href") for _, attributes in page.tags]
    assert [source[:10] for source in filter(None, sources)] == ["data:image"] * 7
    assert MARKUP in page.text and "no significant difference" in page.text and str(encoder.parent) not in page.text


def test_a_trained_model_is_better_and_its_snapshots_give_curves(encoder, corpus, files, tmp_path):
    pretrain(corpus, tmp_path / "$a_$", recipe(encoder, max_steps=30, learn_rate=0.01, snapshot_steps=10))
    results = compare([encoder, tmp_path / "$a_$"], tmp_path / "a.html", text=files / "text.md", sample=3, curves=True)
    (evaluation,) = results["evaluations"]
    base, trained = evaluation["rows"][0]["models"]
    assert trained["verdict"] == "significantly better" and evaluation["rows"][0]["items"] == "paragraphs"
    assert base["value"] == perplexity(encoder, files / "text.md", sample=1)["loss"]
    none, points = evaluation["curves"]
    assert not none and [point["step"] for point in points] == [10, 20, 30]
    assert base["value"] > points[0]["values"]["Loss per piece"] > trained["value"]


def test_other_vocabularies_are_compared_on_the_same_words(tiny_model, files):
    models = [tiny_model(kind) for kind in ("roberta", "bert", "xlm-roberta")]
    (evaluation,) = compare(models, text=files / "text.md", sample=2)["evaluations"]
    assert all(row["name"].endswith("per word") for row in evaluation["rows"])
    assert len({details["masked"] for details in evaluation["details"]}) == 1
    assert len({details["pieces_per_word"] for details in evaluation["details"]}) == 3


def test_a_words_loss_is_the_sum_over_its_pieces(encoder, tmp_path):
    (tmp_path / "a.txt").write_text("Pfannenstiel")
    scorer = MaskedScorer.load(encoder)
    (pieces,) = scorer.windower.split(["Pfannenstiel"])
    size = len(pieces.ids)
    log_probs = scorer.log_probs([scorer.windower.wrap([scorer.mask_id] * size)], [0] * size, range(1, size + 1))
    outcome = TextEvaluation(tmp_path / "a.txt", per_word=True).run(str(encoder))
    assert size > 2 and outcome["Loss per word"].value == pytest.approx(-log_probs[range(size), pieces.ids].sum())
    assert math.log(outcome["Pseudo-perplexity per word"].value) == pytest.approx(
        -sum(scorer.piece_scores([pieces], word_l2r=True)[0])
    )


def test_embeddings_are_the_mean_of_the_last_layer(tiny_model):
    folder, texts = tiny_model("bert"), ["The [MASK] was closed.", "No pain"]
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        expected = [model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).numpy() for text in texts]
    found = embed(folder, ["The <mask> was closed.", "No pain", "the skin " * 200, ""])
    assert numpy.allclose(found[:2], expected, atol=1e-5) and numpy.isfinite(found).all()


def test_odd_one_out(encoder, files):
    assert least_similar(numpy.array([[[9, 0], [0, 1], [0.1, 0.01]], [[0, 1], [1, 0], [1, 0.2]]])).tolist() == [1, 0]
    assert odd_one_out(encoder, files / "triples.csv") == {
        "accuracy": 8 / 9,
        "triples": 9,
        "by_type": {"T1": 1, "T2": 0},
    }


@pytest.mark.parametrize("fine_tune", [False, True])
def test_cross_validation_learns_and_never_sees_the_test_fold(encoder, files, monkeypatch, fine_tune):
    predict, starts, ends = Learner.predict, set(), set()

    def watched(self, factory, train, test, seed):
        assert not {doc.text for doc in train} & {doc.text for doc in test}
        docs = predict(self, factory, train, test, seed)
        ends.add(fingerprint(self.transformer.model.transformer))
        return docs

    def fit(self, *arguments, original=Learner._fit):
        starts.add(fingerprint(self.transformer.model.transformer))
        original(self, *arguments)

    monkeypatch.setattr(Learner, "predict", watched)
    monkeypatch.setattr(Learner, "_fit", fit)
    outcome = CrossValidation(files / "spks.xlsx", Training(fine_tune), folds=2).run(str(encoder))
    assert outcome["NON_PROCEDURAL F1"].value > 0.9 and outcome["Accuracy"].deviation is not None
    assert len(starts) == 1 and len(ends - starts) == (2 if fine_tune else 0)


@pytest.mark.parametrize(("fine_tune", "cupy"), [(True, True), (False, True), (True, False)])
def test_downstream_tasks_go_to_the_gpu(encoder, files, monkeypatch, caplog, fine_tune, cupy):
    """With a backend that Thinc takes for the GPU's, and a torch that notes what is sent there and keeps it here."""
    sent, backend = set(), type("Gpu", (NumpyOps,), {})

    def noting(move):
        def to(self, *arguments, **settings):
            if arguments and str(arguments[0]).startswith("cuda"):
                sent.add(type(self).__name__)
                return self
            return move(self, *arguments, **settings)

        return to

    for kind in (torch.Tensor, torch.nn.Module):
        monkeypatch.setattr(kind, "to", noting(kind.to))
    monkeypatch.setattr(learner, "best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(thinc.compat, "has_cupy_gpu", cupy)
    monkeypatch.setattr(thinc.backends.cupy_ops, "CupyOps", backend)
    monkeypatch.setattr(thinc.backends, "get_ops", lambda name: {"cupy": backend}[name]())
    warn_once.cache_clear()
    compare([encoder], classes=(files / "classes.jsonl",) * 2, seeds=1, fine_tune=fine_tune)
    assert {"RobertaModel", "Classifier", "Tensor"} <= sent if cupy else not sent
    assert ("needs the package cupy" in caplog.text) != cupy and not isinstance(get_current_ops(), backend)


GOLD = """+ The [duct](ANATOMY) was clipped with a [clip](INSTRUMENT).
    clipped clip.90 | ARG1 The duct | ARG2 with a clip
+ Clip and divide the [artery](ANATOMY).
    Clip clip.90 | ARG1 the artery
    divide divide.02 | ARG1 the artery
"""
FOUND = """+ The [duct](ANATOMY) was clipped with a [clip](ANATOMY).
    clipped clip.01 | ARG1 The duct | ARG0 with a clip
+ Clip and divide the artery.
    divide divide.02 | ARG1 the artery
"""


def figures(evaluation, model):
    return {measure.name: measure.value for measure in evaluation.run(str(model)).measures}


def test_the_figures_count_what_the_head_got_wrong(encoder, files, tmp_path, monkeypatch):
    gold, training = tmp_path / "gold.labels", Training()
    gold.write_text(GOLD)
    (tmp_path / "found.labels").write_text(FOUND)
    found = read_docs(tmp_path / "found.labels", "frames", bool)
    monkeypatch.setattr(Learner, "predict", lambda _, __, train, test, seed: test if seed else found)
    roles = {"Argument F1": 4 / 7, "Argument precision": 2 / 3, "Argument recall": 2 / 4}
    roles |= {"Sense accuracy": 1 / 2, "Predicate F1": 4 / 5}
    assert figures(RoleEvaluation(gold, gold, training), encoder) == pytest.approx(roles)
    entities = {"F1": 2 / 5, "Precision": 1 / 2, "Recall": 1 / 3, "ANATOMY F1": 2 / 4, "INSTRUMENT F1": 0}
    means = {name: (value + 1) / 2 for name, value in entities.items()}  # the second seed gets everything right
    assert figures(EntityEvaluation(gold, gold, training, range(2), 1), encoder) == pytest.approx(means)

    folds = CrossValidation(files / "spks.xlsx", training, folds=2)
    monkeypatch.setattr(Learner, "predict", lambda _, __, train, test, seed: folds.docs[:1] * len(test))
    one_class = {"Accuracy": 0.5, "PROCEDURAL recall": 1, "PROCEDURAL precision": 0.5, "NON_PROCEDURAL F1": 0}
    assert one_class.items() <= figures(folds, encoder).items()


def test_what_is_resampled_and_which_way_is_better(encoder, files, tmp_path):
    notes = write_notes(tmp_path / "a.jsonl", [f"Day {day}.\n\nStable." for day in range(10)])
    measures = TextEvaluation(notes, sample=0).run(str(encoder)).measures
    assert {(measure.items, len(measure.counts)) for measure in measures} == {("documents", 10)}
    measures += ProbeEvaluation(files / "probes.jsonl").run(str(encoder)).measures
    assert [m.name for m in measures if not m.lower_is_better] == ["Masked accuracy per piece", "Mean reciprocal rank"]


def test_a_word_is_right_only_if_all_its_pieces_are(encoder, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Pfannenstiel")
    for first in (0, 1):

        def guess(_, masked, first=first):
            return [numpy.array([[0.5, first], *[[0.5, 1]] * (len(inputs) - 3)]) for inputs, _ in masked]

        monkeypatch.setattr("spacy_domainlm.evaluation.perplexity.guess", guess)
        assert perplexity(encoder, tmp_path / "a.txt", per_word=True)["accuracy"] == first


def test_only_none_is_thinned_and_anew_for_each_seed(files):
    evaluation = ClassEvaluation(*[files / "classes.jsonl"] * 2, Training(), range(2), 0.25, "None")
    first, second = ([doc.text for doc in evaluation.thin(seed)] for seed in range(2))
    assert len(first) == len(second) == 8 + 2 and first[:8] == second[:8] and first != second


def test_conll_tags_of_every_scheme(tmp_path):
    lines = ["-DOCSTART- O", "", "a I-X", "b I-X", "c B-X", "d I-Y", "e O", "", "", "f\tNN\tS-X", "g B-X", "h E-X"]
    (tmp_path / "a.conll").write_text("\n".join(lines))
    found = [[r["text"][e["start"] : e["end"]] for e in r["entities"]] for r in read_conll(tmp_path / "a.conll")]
    assert found == [["a b", "c", "d"], ["f", "g h"]]


@pytest.mark.parametrize(
    ("flags", "content", "cause"),
    [
        (["--probes"], "text,answer\nThe skin.,skin", "bad.csv:2: a probe needs one <mask>, and this has no mask"),
        (["--sentences"], "sentence,label\n" + "a,x\n" * 10 + "b,y\n" * 9, "fewer examples than folds: 9 of Y"),
        (["--sentences"], "sentence,label\na,x\nb,", "bad.csv:3: the sentence has no label"),
        (["--sentences"], "sentence,label\na,x", "one class only"),
        (["--sentences"], "text,kind\na,x", "no column 'label'; it has: text, kind"),
        (["--triples"], "Sen1,Sen2,Sen3,Annotation\na,b,c,0", "bad.csv:2: Annotation must be 1, 2 or 3"),
        (["--roles", DATA / "small.labels"], "text,label\na,x", "no sentences that are labelled with frames"),
        (["--classes", DATA / "small.labels"], "text,label\na,x", "has the class X"),
        (["--curves", "--probes"], "text,answer\n<mask>,a", "No model has snapshots"),
        (["--output"], "", "ends in .html"),
        (["--text-col"], "", "nothing to compare on"),
    ],
)
def test_mistakes_get_one_line_before_any_model_runs(encoder, files, tmp_path, monkeypatch, flags, content, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TextEvaluation, "run", None)
    (tmp_path / "bad.csv").write_text(content)
    text = [] if flags == ["--text-col"] else ["--text", files / "text.md"]
    message = domainlm("compare", encoder, *text, *flags, tmp_path / "bad.csv")
    assert cause in message and "\n" not in message and [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_a_later_model_without_a_head_is_refused_before_the_first_runs(encoder, files, tmp_path, monkeypatch):
    AutoModel.from_pretrained(encoder).save_pretrained(tmp_path / "bare")
    AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path / "bare")
    monkeypatch.setattr(TextEvaluation, "run", None)
    flags = [encoder, tmp_path / "bare", "--output", tmp_path / "a.html"]
    assert "has no masked-LM head" in domainlm("compare", *flags, "--text", files / "text.md")
    assert domainlm("compare", *flags, "--triples", files / "triples.csv") is None


def test_a_users_own_json_is_not_overwritten(encoder, files, tmp_path):
    (tmp_path / "a.json").write_text("{}")
    message = domainlm("compare", encoder, "--triples", files / "triples.csv", "--output", tmp_path / "a.html")
    assert "a.json would be overwritten" in message and (tmp_path / "a.json").read_text() == "{}"
