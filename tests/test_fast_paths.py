"""The short cuts that make a CPU fast give what Transformers and torch give."""

import multiprocessing
import shutil

import pytest
import spacy
import torch
from helpers import SENTENCE, labels_of
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.vocab import Vocab
from test_pretraining import recipe

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models import encoder as encoder_module
from spacy_domainlm.models.checkpoints import fingerprint, load_encoder, load_tokenizer
from spacy_domainlm.models.encoder import FeatureCache, build_sentence_encoder, words_as_read
from spacy_domainlm.models.fast import int8, onednn, unpadded
from spacy_domainlm.models.fast.onednn import fast_products
from spacy_domainlm.models.masked_scoring import MaskedScorer
from spacy_domainlm.pretraining import run

WINDOWS = st.lists(st.lists(st.integers(0, 900), min_size=1, max_size=12), min_size=1, max_size=6)
needs_onednn = pytest.mark.usefixtures("avx512")


@pytest.fixture
def avx512(monkeypatch):
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        pytest.skip("this torch has no oneDNN beside MKL")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")


@pytest.mark.parametrize("kind", ["roberta", "bert", "xlm-roberta", "distilbert"])
def test_packed_windows_give_what_each_gives_alone(tiny_model, kind):
    encoder = load_encoder(tiny_model(kind))

    @given(WINDOWS, st.integers(1, 3))
    def check(windows, count):
        with torch.no_grad():
            alone = [encoder(torch.tensor([w]), output_hidden_states=True).hidden_states[1:] for w in windows]
            layers = torch.cat([torch.cat(states) for states in alone], 1)
            wanted = torch.arange(layers.shape[1]).flip(0)[::2]
            mean = unpadded.mean_of_top_layers(encoder, windows, count)
            torch.testing.assert_close(mean, layers[-count:].mean(0), atol=1e-4, rtol=0)
            both = unpadded.mean_of_top_layers(encoder, windows, count, and_last=True)
            torch.testing.assert_close(both, torch.cat([mean, layers[-1]], 1), atol=1e-4, rtol=0)
            torch.testing.assert_close(
                unpadded.last_layer_at(encoder, windows, wanted), layers[-1][wanted], atol=1e-4, rtol=0
            )

    check()


def test_bfloat16_attention_is_near_float32(encoder):
    model, windows = load_encoder(encoder), [[0, 5, 6, 7, 2], [0, 9, 2]]
    exact = unpadded.mean_of_top_layers(model, windows, 2)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(unpadded.mean_of_top_layers(model, windows, 2), exact, atol=0.06, rtol=0)


@needs_onednn
@pytest.mark.parametrize(("shape", "bias"), [((7, 300), True), ((2, 5, 300), True), ((1, 300), False)])
def test_fast_products_give_the_same_values_and_gradients(shape, bias):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(300, 260, bias), torch.randn(shape, requires_grad=True)
    with fast_products():
        fast = layer(inputs)
    assert type(fast.grad_fn).__name__ == "_LinearBackward"
    results = [
        (out, *torch.autograd.grad(out.sin().sum(), [inputs, *layer.parameters()])) for out in (fast, layer(inputs))
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@needs_onednn
def test_onednn_gets_no_slice_and_nothing_without_avx512(monkeypatch):
    given, product = [], onednn.onednn_linear
    monkeypatch.setattr(onednn, "onednn_linear", lambda *arguments: given.append(arguments[1]) or product(*arguments))
    for capability in ("AVX512", "AVX2"):
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda own=capability: own)
        with fast_products():
            torch.nn.Linear(300, 260)(torch.randn(7, 600)[:, :300]).sum().backward()
    assert len(given) == 2 and all(matrix.is_contiguous() or matrix.T.is_contiguous() for matrix in given)


@needs_onednn
@pytest.mark.parametrize("job", ["encoding", "scoring", "pre-training"])
def test_every_job_takes_the_fast_products(encoder, corpus, tmp_path, monkeypatch, job):
    calls, product = [], onednn.onednn_linear
    monkeypatch.setattr(onednn, "_LEAST_WEIGHTS", 1)
    monkeypatch.setattr(onednn, "onednn_linear", lambda *arguments: calls.append(1) or product(*arguments))
    if job == "encoding":
        build_sentence_encoder(str(encoder)).initialize().encode([(0, 9, 2)], is_train=False)
    elif job == "scoring":
        MaskedScorer.load(encoder).mask_distribution("The <mask>.")
    else:
        monkeypatch.setattr(run, "_heldout_loss", lambda *_: None)
        run.pretrain(corpus, tmp_path / "lm", recipe(encoder, max_steps=1))
    assert len(calls) >= 2 * 6  # six in each layer


@pytest.mark.parametrize(("share", "encoded"), [(True, 2), (False, 4)])
def test_a_repeated_sentence_is_encoded_once(pipeline_dir, nlp, monkeypatch, share, encoded):
    own = spacy.load(pipeline_dir, config={"components.transformer.model.share_repeats": share})
    texts, seen = [SENTENCE, f"Stable. {SENTENCE}", "Stable."], []
    expected = [labels_of(nlp(text)) for text in texts]
    monkeypatch.setattr(
        "spacy_domainlm.models.encoder.mean_of_top_layers",
        lambda module, rows, **rest: seen.extend(rows) or unpadded.mean_of_top_layers(module, rows, **rest),
    )
    assert list(map(labels_of, own.pipe(texts))) == expected and len(seen) == encoded


@pytest.mark.parametrize("rounded", [True, False])
def test_much_training_text_is_encoded_in_int8_and_the_encoder_stays_as_it_was(tiny_model, nlp, monkeypatch, rounded):
    monkeypatch.setattr(int8, "has_fast_bf16", lambda _: False)
    monkeypatch.setattr(encoder_module, "has_fast_bf16", lambda _: False)
    monkeypatch.setattr(int8, "_LEAST_WIDTH", 1)
    monkeypatch.setattr(int8, "_LEAST_PIECES", 20 if rounded else 2000)
    model, cache = build_sentence_encoder(str(tiny_model(width=160))).initialize(), FeatureCache(2**20)
    before = fingerprint(model.transformer)
    model.fill_cache([nlp(f"{SENTENCE} Clip and divide the artery. No complications. Stable.")], cache)
    model.cache, windows = None, list(cache.features)
    error = (torch.cat(list(cache.features.values())) - torch.cat(model.encode(windows, False))).abs().mean()
    assert len(windows) == 4 and (0.002 < error < 0.1 if rounded else error < 0.001)
    assert fingerprint(model.transformer) == before and not int8.is_int8(model.transformer)


def test_a_doc_that_training_has_seen_is_read_as_any_other(encoder):
    def read(spaces=(True, True, True, False), starts=(True, False, False, False)):
        doc = Doc(Vocab(), ["THE", "DUCT", "WAS", "CLIPPED"], list(spaces), sent_starts=list(starts))
        (data,) = model.predict([doc]).doc_data
        return doc, (data.wordpieces.strings, data.align.dataXd.tolist(), words_as_read(doc))

    model = build_sentence_encoder(str(encoder), restore_case=True).initialize()
    kinds = [{}, {"spaces": (True, False, True, False)}, {"starts": (True, False, True, False)}]
    expected = [read(**kind)[1] for kind in kinds]
    model.fill_cache([read()[0]], FeatureCache(2**20))
    assert [read(**kind)[1] for kind in kinds] == expected
    assert len(model.cache.layouts) == 1 and expected[0] not in expected[1:] and expected[0][2][1] == "duct"


def test_a_checkpoint_with_relative_positions_is_refused(encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "model")
    config = tmp_path / "model/config.json"
    config.write_text(config.read_text().replace("{", '{"position_embedding_type": "relative_key",', 1))
    with pytest.raises(DomainLMError, match="relative positions"):
        load_tokenizer(tmp_path / "model")


def _report_threads(nlp, queue):
    nlp(SENTENCE)
    queue.put(torch.get_num_threads())


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_process_takes_one_core(nlp, monkeypatch, method):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    context, before = multiprocessing.get_context(method), torch.get_num_threads()
    queue = context.Queue()
    torch.set_num_threads(2)
    try:
        context.Process(target=_report_threads, args=(nlp, queue), daemon=True).start()
        assert queue.get(timeout=120) == 1
    finally:
        torch.set_num_threads(before)
