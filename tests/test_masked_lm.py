import gc
import math
import pickle

import pytest
import spacy
import torch
from helpers import SENTENCE
from spacy.tokens import Doc
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline import masked_lm_extensions

KINDS = ["roberta", "bert", "distilbert", "xlm-roberta"]
PROBE = "The <mask> was closed."


def standalone(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("domainlm_masked_lm", config={"model_name": str(model), **config})
    nlp.initialize()
    return nlp


def reference_pll(folder, text, word_l2r=False):
    """The definition, in plain Transformers."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForMaskedLM.from_pretrained(folder).eval()
    encoded = tokenizer(text, return_tensors="pt")
    ids, words, total = encoded["input_ids"], encoded.word_ids(), 0.0
    for i in range(1, ids.shape[1] - 1):
        hidden = ids.clone()
        hidden[0, [j for j in range(i, len(words)) if j == i or (word_l2r and words[j] == words[i])]] = (
            tokenizer.mask_token_id
        )
        total += model(hidden).logits[0, i].log_softmax(-1)[ids[0, i]].item()
    return total, ids.shape[1] - 2


@pytest.mark.parametrize("kind", KINDS)
def test_scores_equal_plain_transformers_also_after_saving(tiny_model, kind, tmp_path):
    folder = tiny_model(kind)
    standalone(folder).to_disk(tmp_path)
    doc = spacy.load(tmp_path)(SENTENCE)
    expected, pieces = reference_pll(folder, SENTENCE)
    assert doc._.pseudo_log_likelihood == pytest.approx(expected, abs=1e-3)
    assert doc._.pseudo_perplexity == pytest.approx(math.exp(-expected / pieces), rel=1e-4)
    assert doc._.pseudo_log_likelihood_word_l2r == pytest.approx(reference_pll(folder, SENTENCE, True)[0], abs=1e-3)
    assert sum(token._.surprisal for token in doc) == pytest.approx(-expected, abs=1e-3)


def test_a_shared_encoder_scores_the_same_and_is_saved_once(nlp, encoder, pipeline_dir):
    assert nlp(SENTENCE)._.pseudo_log_likelihood == pytest.approx(reference_pll(encoder, SENTENCE)[0], abs=1e-3)
    sizes = [(pipeline_dir / name / "model").stat().st_size for name in ("masked_lm", "transformer")]
    assert sizes[0] < sizes[1] / 10


@pytest.mark.parametrize("kind", KINDS)
def test_masks_work_for_every_model(tiny_model, kind):
    nlp = standalone(tiny_model(kind))
    doc = nlp("The <mask> was closed with <mask>. Then the <mask>.")
    assert [token.text for token in doc].count("<mask>") == 3
    assert [len(candidates) for candidates in doc._.mask_candidates(k=4)] == [4, 4, 4]
    assert doc[1]._.surprisal is None and doc[2]._.surprisal > 0

    tokenizer, model = (
        AutoTokenizer.from_pretrained(tiny_model(kind)),
        AutoModelForMaskedLM.from_pretrained(tiny_model(kind)),
    )
    ids = tokenizer(PROBE.replace("<mask>", tokenizer.mask_token), return_tensors="pt")["input_ids"]
    probabilities = model.eval()(ids).logits[ids == tokenizer.mask_token_id][0].softmax(-1)
    skin = probabilities[tokenizer("The skin")["input_ids"][-2]]
    assert nlp(PROBE)._.mask_candidates(k=1)[0][0].probability == pytest.approx(probabilities.max().item(), rel=1e-4)
    assert nlp(PROBE)._.rank_words(["skin"])[0].probability == pytest.approx(skin.item(), rel=1e-4)
    assert nlp(PROBE)._.mask_rank("skin") == (probabilities > skin).sum().item() + 1


@pytest.mark.parametrize("kind", KINDS)
def test_words_are_ranked_whole_and_without_their_spaces(tiny_model, kind):
    doc = standalone(tiny_model(kind))(PROBE)
    ranked = doc._.rank_words(["cholecystitis", "skin", " skin", "cholecystectomy", "bile duct"])
    scores = dict(ranked)
    assert scores["skin"] == pytest.approx(scores[" skin"], rel=1e-6)
    assert doc._.mask_rank("skin") == doc._.mask_rank(" skin ")
    assert abs(math.log(scores["cholecystectomy"] / scores["cholecystitis"])) > 1e-3
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_a_saved_pipeline_can_be_made_eager(pipeline_dir, nlp):
    eager = spacy.load(pipeline_dir, config={"components.masked_lm.eager": True})
    assert eager(SENTENCE)[:]._.masked_lm_scores and not nlp(SENTENCE)[:]._.masked_lm_scores


def test_a_docs_score_is_that_of_its_sentences(nlp):
    doc = nlp(f"{SENTENCE}\n\nNo complications.")
    alone = [nlp(text)._.pseudo_log_likelihood for text in (SENTENCE, "No complications.")]
    assert [sentence._.pseudo_log_likelihood for sentence in doc.sents] == pytest.approx(alone)
    assert doc._.pseudo_log_likelihood == pytest.approx(sum(alone))
    assert doc[1:3]._.pseudo_log_likelihood == pytest.approx(-doc[1]._.surprisal - doc[2]._.surprisal)
    assert doc[8].is_space and doc[8]._.surprisal is None


def test_a_doc_without_boundaries_is_split_once(encoder, monkeypatch):
    nlp, calls, split = standalone(encoder), [], masked_lm_extensions.sentence_starts
    monkeypatch.setattr(masked_lm_extensions, "sentence_starts", lambda doc: calls.append(1) or split(doc))
    sentences = ["The duct was cut.", "Stable.", "The skin was closed."]
    found = [token._.surprisal for token in nlp(" ".join(sentences))]
    assert len(calls) == 1
    assert found == pytest.approx([token._.surprisal for doc in nlp.pipe(sentences) for token in doc], abs=1e-4)


def test_nothing_is_computed_until_it_is_read_and_then_once(encoder):
    nlp, calls = standalone(encoder), []
    nlp.get_pipe("domainlm_masked_lm").scorer.model.get_input_embeddings().register_forward_hook(
        lambda *_: calls.append(1)
    )
    doc = nlp(SENTENCE)
    assert not calls
    assert doc._.pseudo_perplexity > 1 and (count := len(calls))
    assert doc[0]._.surprisal > 0 and len(calls) == count


def test_a_long_sentence_is_scored_in_bounded_batches(tiny_model):
    nlp, encoded, projected = standalone(tiny_model(positions=514)), [], []
    model = nlp.get_pipe("domainlm_masked_lm").scorer.model
    for module, sizes in ((model.get_input_embeddings(), encoded), (model.lm_head, projected)):
        module.register_forward_hook(lambda _, __, output, sizes=sizes: sizes.append(output.shape[:-1].numel()))
    assert math.isfinite(nlp(" ".join(["and"] * 200))._.pseudo_perplexity)
    assert sum(encoded) == 200 * 202 and 1000 < max(encoded) <= 2048
    assert sum(projected) == 200  # the masked piece of each copy, and no other


def test_text_beyond_the_models_length_counts(encoder):
    nlp = standalone(encoder)
    doc = nlp("the skin and " * 60 + "the <mask> " + "and the skin " * 60)
    assert all(token._.surprisal > 0 for token in doc if token.text != "<mask>")
    scorer = nlp.get_pipe("domainlm_masked_lm").scorer
    long, centre = (" and" * before + " <mask>" + " the" * (before + 1) for before in (100, 30))
    assert scorer.mask_distribution(long).allclose(scorer.mask_distribution(centre), atol=1e-5)


def test_a_word_of_several_pieces_is_filled_in_from_the_left(encoder):
    scorer, word = standalone(encoder).get_pipe("domainlm_masked_lm").scorer, "Pfannenstiel"
    (pieces,) = scorer.windower.split([PROBE.replace("<mask>", word)])
    own = [s for s, n in zip(scorer.piece_scores([pieces], word_l2r=True)[0], pieces.words, strict=True) if n == 1]
    assert len(own) > 2 and scorer.word_scores(PROBE, [word]) == pytest.approx([sum(own)], abs=1e-4)
    assert scorer.word_rank(PROBE, word) == (scorer.mask_distribution(PROBE) > sum(own)).sum() + 1


def test_each_doc_is_scored_by_its_own_model(tiny_model):
    folders = [tiny_model(), tiny_model(seed=1)]
    docs = [standalone(folder)(SENTENCE) for folder in folders]
    gc.collect()
    restored = [pickle.loads(pickle.dumps(doc)) for doc in docs]
    expected = [reference_pll(folder, SENTENCE)[0] for folder in folders]
    assert abs(expected[0] - expected[1]) > 0.01
    assert [doc._.pseudo_log_likelihood for doc in (*docs, *restored)] == pytest.approx(expected * 2, abs=1e-3)


@pytest.mark.parametrize("eager", [False, True])
def test_a_restored_doc_without_its_model(tiny_model, nlp, eager):
    stored = standalone(tiny_model(seed=7), eager=eager)(SENTENCE).to_bytes()
    gc.collect()
    gc.collect()  # the doc goes first, and then the model that it kept alive
    doc = Doc(nlp.vocab).from_bytes(stored)
    if eager:
        assert doc._.pseudo_log_likelihood == pytest.approx(reference_pll(tiny_model(seed=7), SENTENCE)[0], abs=1e-3)
    else:
        with pytest.raises(DomainLMError, match="load the pipeline that made it"):
            _ = doc._.pseudo_log_likelihood


@pytest.mark.parametrize("kind", KINDS)
def test_a_checkpoint_without_a_head_is_refused(tiny_model, kind, tmp_path):
    AutoModel.from_pretrained(tiny_model(kind)).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_model(kind)).save_pretrained(tmp_path)
    with pytest.raises(DomainLMError, match="no masked-LM head"):
        standalone(tmp_path)


def test_a_changed_encoder_is_not_shared(pipeline_dir):
    nlp = spacy.load(pipeline_dir)
    with torch.no_grad():
        next(nlp.get_pipe("transformer").model.transformer.parameters())[5, 0] += 1
    with pytest.raises(DomainLMError, match="other weights"):
        _ = nlp(SENTENCE)._.pseudo_perplexity


def test_a_missing_mask_or_word_is_named(nlp):
    assert nlp(SENTENCE)._.mask_candidates() == []
    with pytest.raises(DomainLMError, match="no <mask>"):
        nlp(SENTENCE)._.mask_rank("skin")
    with pytest.raises(DomainLMError, match="empty"):
        nlp(PROBE)._.rank_words([" "])


class TestKnownAnswers:
    """roberta-base, as reported by Bombieri et al. 2023 and as scored by minicons."""

    @pytest.fixture(scope="class")
    @classmethod
    def roberta(cls):
        return standalone("FacebookAI/roberta-base")

    def test_candidates(self, roberta):
        (found,) = roberta("The most commonly used surgical robot is <mask>.")._.mask_candidates(k=5)
        expected = [("Braun", 0.031), ("Juno", 0.027), ("Hawk", 0.017), ("Orion", 0.016), ("MRI", 0.016)]
        assert [(word, round(probability, 3)) for word, probability in found] == expected

    @pytest.mark.parametrize(
        ("text", "word", "rank", "probability"),
        [
            ("During cholecystectomy, it is important to achieve the critical view of <mask>.", "safety", 47, 0.0032),
            ("The Pfannenstiel is a type of surgical incision that allows access to the <mask>.", "abdomen", 5, 0.0478),
            ("a sacrocolpopexy is a surgical procedure used to treat <mask> organ prolapse.", "pelvic", 3, 0.043),
        ],
    )
    def test_ranks(self, roberta, text, word, rank, probability):
        assert roberta(text)._.mask_rank(word) == rank
        assert roberta(text)._.rank_words([word])[0].probability == pytest.approx(probability, rel=0.02)

    def test_pseudo_log_likelihood(self, roberta):
        doc = roberta("The cystic duct was clipped and divided.")
        assert doc._.pseudo_log_likelihood == pytest.approx(-22.293, abs=0.002)
        assert doc._.pseudo_log_likelihood_word_l2r == pytest.approx(-29.118, abs=0.002)
        assert doc._.pseudo_perplexity == pytest.approx(math.exp(22.293 / 9), rel=0.001)
