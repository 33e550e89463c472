"""The Dutch pipeline: its labels, levels, evidence and vectors."""

import pickle
import warnings

import numpy
import pytest
import spacy
from helpers import domainlm, load_config, train_config
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.training.initialize import init_nlp
from tiny import DATA, PROSE, ROOT
from transformers import AutoModel, AutoTokenizer

from spacy_domainlm.domains.icf.labels import convert_icf, read_icf_labels
from spacy_domainlm.domains.icf.workflow import prepare_dutch_encoder
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.pipeline import evaluate_pipeline
from spacy_domainlm.evaluation.triples import odd_one_out
from spacy_domainlm.formats.documents import read_documents
from spacy_domainlm.models.embedding import embed
from spacy_domainlm.pipeline.callbacks import CONTEXT
from spacy_domainlm.pipeline.records import doc_to_record, record_to_doc

BUILT = ROOT / "training/dutch/model-last"
CONFIG = ROOT / "configs/dutch.cfg"
SCALES = spacy.util.load_config(CONFIG)["components"]["levels"]["scales"]
NOTE = "Pt mobiliseert niet. Infuus loopt goed.\nLoopt zelfstandig trap. Is erg somber en werkt niet."


def test_a_notes_level_is_the_mean_over_its_evidence(dutch):
    doc = dutch(NOTE)
    first, none, second, _ = doc.sents
    assert list(first._.cats) == sorted(SCALES) and none._.icf_levels == {} and doc.cats["FAC"] > 0.9
    assert first._.icf_levels["FAC"] < 1 and second._.icf_levels["FAC"] > 4
    assert doc._.icf_levels["FAC"] == pytest.approx((first._.icf_levels["FAC"] + second._.icf_levels["FAC"]) / 2)
    assert doc._.icf_levels == pytest.approx({"BER": 0, "FAC": 2.5, "STM": 1}, abs=0.4)
    assert [span.label_ for span in doc._.icf_evidence] == ["FAC", "FAC", "BER", "STM"]
    for span in doc._.icf_evidence:
        assert span.text == span.sent.text.strip() and span._.icf_probability == span.sent._.cats[span.label_]
        assert span._.icf_level == span.sent._.icf_levels[span.label_]
    assert doc[1:2]._.icf_levels == first._.icf_levels


def test_a_note_gets_the_same_levels_alone_and_in_any_batch(dutch):
    docs = list(dutch.pipe(["", NOTE, "\n\n", "loopt " * 700, "😀"]))
    assert docs[1]._.icf_levels == pytest.approx(dutch(NOTE)._.icf_levels, abs=0.002)
    assert docs[0]._.icf_levels == docs[2]._.icf_levels == {} and "procedural" not in doc_to_record(docs[0])


@pytest.mark.parametrize(("bias", "end"), [(-1e4, 0), (1e4, 1)])
def test_levels_stay_within_their_scales(dutch_dir, bias, end):
    nlp = spacy.load(dutch_dir)
    nlp.get_pipe("levels").cfg["threshold"] = 0
    nlp.get_pipe("levels").model.shims[0]._model.output.bias.data.fill_(bias)
    assert nlp("Stemming goed.")._.icf_levels == {domain: ends[end] for domain, ends in SCALES.items()}


def test_levels_survive_storing_joining_and_processes(dutch):
    doc = dutch(NOTE)
    (stored,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("nl").vocab)
    for copy in (stored, pickle.loads(pickle.dumps(doc)), *dutch.pipe([NOTE] * 2, n_process=2)):
        assert copy._.icf_levels == pytest.approx(doc._.icf_levels, abs=0.002)
        assert copy._.icf_evidence[0]._.icf_probability > 0.5
    assert copy.vector == pytest.approx(doc.vector, abs=1e-4) and doc._.trf_data is None
    assert Doc.from_docs([doc, dutch("Wond is rustig.")], exclude=["user_data"])._.icf_levels == doc._.icf_levels


def test_an_unlabelled_level_is_missing_not_zero(dutch_dir):
    nlp = spacy.load(dutch_dir)

    def loss(level):
        record = {"id": 1, "text": "Stemming goed.", "cats": {"STM": 1.0}, "icf_levels": {"STM": level}}
        example = Example(nlp(record["text"], disable=["doc_cleaner"]), record_to_doc(nlp, record))
        return nlp.get_pipe("levels").update([example])["levels"]

    assert loss(None) == 0 and loss(0) > 0.5


def test_a_head_that_starts_from_another_keeps_what_that_knew(dutch, dutch_dir, encoder):
    config = load_config(encoder, dutch_dir.parent / "labels/train.spacy", "dutch.cfg")
    config["initialize"]["components"] = {
        name: {"start_from": str(dutch_dir)} for name in ("textcat", "levels", "assertion")
    }
    config["initialize"]["components"]["textcat"]["labels"] = ["AAA", *SCALES]
    assert init_nlp(config)(NOTE)._.icf_levels == pytest.approx(dutch(NOTE)._.icf_levels, abs=0.02)


def test_scores(dutch_dir):
    scores = evaluate_pipeline(dutch_dir, dutch_dir.parent / "labels/train.spacy")["scores"]
    assert scores.pop("icf_level_mae") < 0.4
    assert scores == {"icf_macro_f": 1, "icf_domains_per_doc": 0.8889, "icf_false_alarms": 0, "assertion_f": 1}


def test_another_category_takes_a_config_change_only(encoder, tmp_path):
    (tmp_path / "a.csv").write_text(
        "sentence,domains,levels\nSlaapt slecht.,SLP,2\nSlaapt als een roos.,SLP,9\nWond droog."
    )
    (tmp_path / "a.cfg").write_text(CONFIG.read_text().replace("STM = [0,4]", "STM = [0,4]\nSLP = [1,10]"))
    assert "a.csv:2: a domain is repeated, or is not one of ADM" in domainlm(
        "convert-icf", tmp_path / "a.csv", tmp_path / "out", "--config", CONFIG
    )
    convert_icf([tmp_path / "a.csv"], tmp_path / "out", tmp_path / "a.cfg", dev=0)
    config = load_config(encoder, tmp_path / "out/train.spacy", "dutch.cfg", steps=90)
    config["components"]["levels"]["scales"]["SLP"] = [1, 10]
    assert train_config(config)("Slaapt als een roos.")._.icf_levels == pytest.approx({"SLP": 9}, abs=1)


@pytest.mark.parametrize(
    ("domains", "levels", "expected"),
    [
        ("fac, stm", "3,2", {"FAC": 3, "STM": 2}),
        ("['FAC', 'STM']", "[3.5, None]", {"FAC": 3.5, "STM": None}),
        ("FAC STM", "2,5 ?", {"FAC": 2.5, "STM": None}),
        ("FAC STM", "", {"FAC": None, "STM": None}),
        ("none", "", {}),
        ("STM", "5", "a.tsv:2: the level of STM must be a number from 0 to 4"),
        ("FAC STM", "3", "a.tsv:2: 1 levels for 2 domains"),
        ("", "3", "a.tsv:2: 1 levels for 0 domains"),
    ],
)
def test_label_tables(tmp_path, domains, levels, expected):
    (tmp_path / "a.tsv").write_text(f"Text\tDomain\tLevel\nLoopt.\t{domains}\t{levels}\n")
    if isinstance(expected, str):
        with pytest.raises(DomainLMError, match=expected):
            read_icf_labels([tmp_path], SCALES)
    else:
        assert read_icf_labels([tmp_path], SCALES)[0].sentences[0]["icf_levels"] == expected


def test_the_starter_data_covers_every_level_and_shares_nothing_with_the_evaluation_set():
    rows, held_out = (
        [row for note in read_icf_labels([ROOT / "assets/dutch" / name], SCALES) for row in note.sentences]
        for name in ("labelled", "evaluation")
    )
    levels = {item for row in rows for item in row["icf_levels"].items()}
    assert levels > {(domain, level) for domain, (low, high) in SCALES.items() for level in range(low, high + 1)}
    assert len(rows) >= 1500 and sum(not row["icf_levels"] for row in rows) >= 0.25 * len(rows)
    assert len(held_out) == 200 and not {r["text"].lower() for r in rows} & {r["text"].lower() for r in held_out}


def test_vectors_are_the_encoders(dutch_dir, encoder, tmp_path):
    nlp = spacy.load(dutch_dir)
    texts = ["Pt mobiliseert 3,5 m½ niet.", "Stemming goed.", "Loopt" + " goed" * 80]
    doc = nlp("  " + "\n\n".join(texts))
    assert numpy.allclose([sentence.vector for sentence in doc.sents], embed(encoder, texts), atol=1e-4)
    first, second, _ = doc.sents
    with warnings.catch_warnings(action="error"):
        assert second.similarity(nlp(texts[1])) == pytest.approx(1) and nlp("").similarity(doc) == 0
        assert first.similarity(second) < 1 and doc[2].similarity(doc[3]) < 1 and nlp(" ").similarity(doc) < 1
    (tmp_path / "a.csv").write_text("Sen1,Sen2,Sen3,Annotation\nPt loopt.,Wond droog.,Pt loopt.,2")
    assert odd_one_out(dutch_dir, tmp_path / "a.csv")["accuracy"] == 1


def test_a_pipeline_without_vectors_is_refused(pipeline_dir, tmp_path):
    (tmp_path / "a.csv").write_text("Sen1,Sen2,Sen3,Annotation\na,b,c,2")
    assert "gives no vectors" in domainlm("odd-one-out", pipeline_dir, tmp_path / "a.csv")


def build(tmp_path, **settings):
    defaults = {
        "nl_text": "none",
        "nl_text_col": "text",
        "nl_max_steps": "2",
        "nl_config": CONFIG,
        "nl_encoder": "",
        "nl_layers": "auto",
    }
    prepare_dutch_encoder({**defaults, **settings}, tmp_path / "corpus", tmp_path / "lm", tmp_path / "dutch.cfg")
    convert_icf([DATA / "small-icf.tsv"], tmp_path / "labels", CONFIG, dev=0)
    data = str(tmp_path / "labels/train.spacy")
    overrides = {"paths.train": data, "paths.dev": data, "training.max_steps": 1}
    return train_config(spacy.util.load_config(tmp_path / "dutch.cfg", overrides))


@pytest.mark.parametrize(("recipe", "kind"), [("quick", "xlm-roberta"), ("extend", "bert"), ("scratch", "roberta")])
def test_with_a_text_the_encoder_is_pretrained_and_scores_masks(tiny_model, tmp_path, recipe, kind):
    settings = {"nl_base": str(tiny_model(kind)), "nl_recipe": ROOT / f"configs/pretrain-{recipe}.cfg"}
    nlp = build(tmp_path, nl_text=sorted(PROSE.glob("*.md"))[0], **settings)
    assert nlp.config["paths"]["encoder"] == str(tmp_path / "lm") and nlp("Pt <mask>.")._.mask_rank("loopt") >= 1


def test_the_text_is_read_as_the_workflows_variables_say(encoder, tmp_path):
    table = tmp_path / "notes.csv"
    table.write_text("id#text\n1#Patiënt loopt zelfstandig.\n2#te#veel\n", encoding="cp850")
    settings = {"nl_text": table, "nl_base": str(encoder), "nl_recipe": ROOT / "configs/pretrain-quick.cfg"}
    with pytest.raises(DomainLMError, match="--vars.rejects skip"):
        build(tmp_path, encoding="cp850", sep="#", rejects="refuse", **settings)
    build(tmp_path, encoding="cp850", sep="#", rejects="skip", **settings)
    assert [d.text for d in read_documents([tmp_path / "corpus/train.jsonl"])] == ["Patiënt loopt zelfstandig."]
    assert "notes.csv:3" in (tmp_path / "corpus/rejects.jsonl").read_text()


def test_an_encoder_of_medrobertas_kind_brings_masked_lm_and_one_without_a_head_does_not(encoder, tmp_path):
    assert build(tmp_path, nl_encoder=str(encoder))("Pt loopt.")._.pseudo_perplexity > 1
    for part in (AutoModel, AutoTokenizer):
        part.from_pretrained(encoder).save_pretrained(tmp_path / "bare")
    assert "masked_lm" not in build(tmp_path, nl_encoder=str(tmp_path / "bare")).pipe_names


def test_the_rows_after_a_heading_are_learnt_with_its_section(tmp_path):
    rows = ["1,Loopt niet.,FAC,affirmed", "1,Doelen:,,", "1,- traplopen,FAC,hypothetical", "2,- fietsen,INS,affirmed"]
    (tmp_path / "a.csv").write_text("\n".join(["note,sentence,domains,assertion", *rows]))
    convert_icf([tmp_path / "a.csv"], tmp_path / "out", CONFIG, dev=0)
    docs = DocBin().from_disk(tmp_path / "out/train.spacy").get_docs(spacy.blank("nl").vocab)
    under_goals = {doc.text for doc in docs if "sections:goals" in doc.user_data.get(CONTEXT, ())}
    assert under_goals - {"Doelen:"} == {"- traplopen"}


@pytest.mark.skipif(not BUILT.exists(), reason="`make all` has not been run")
def test_the_built_pipeline_counts_only_the_patients_present():
    text = "Pt kan niet lopen, ligt op bed. Voor opname liep pt zelfstandig. Doel: zelfstandig lopen."
    for doc in spacy.load(BUILT).pipe([text, text.upper()]):
        walking = [str(span._.assertion) for span in doc._.icf_evidence if span.label_ == "FAC"]
        assert walking == ["affirmed", "past", "hypothetical"] and doc._.icf_levels["FAC"] < 1
