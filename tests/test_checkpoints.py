"""Checkpoints as users bring them: old, damaged, of other architectures, or from a hub that does not give them."""

import json
import shutil
import time

import httpx2
import huggingface_hub
import pytest
import spacy
import torch
from helpers import SENTENCE, domainlm
from huggingface_hub.utils._http import default_client_factory
from test_masked_lm import PROBE, reference_pll, standalone
from test_pretraining import recipe
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer

from spacy_domainlm._compat import objects_of
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.evaluation.compare import compare
from spacy_domainlm.evaluation.downstream import CrossValidation
from spacy_domainlm.models import trials
from spacy_domainlm.models.checkpoints import load_encoder, load_masked_lm, load_tokenizer
from spacy_domainlm.models.encoder import check_encoder, encoder_shim, load_hf_objects
from spacy_domainlm.models.fast import unpadded
from spacy_domainlm.models.hub import origin_of
from spacy_domainlm.pretraining import run

REVISION = "ab" * 20
_PARTS = {"encoder_layers": 1, "decoder_layers": 1, "decoder_attention_heads": 2}
_OWN_SETTINGS = {
    "longformer": {"attention_window": 8},
    "eurobert": {"num_key_value_heads": 2, "head_dim": 16, "mask_token_id": 4},
    "convbert": {"embedding_size": 32},
    "esm": {"mask_token_id": 4},
    "bart": {**_PARTS, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64},
}


@pytest.fixture
def other(encoder, tmp_path):
    """Gives the folder of a tiny model of any architecture."""

    def build(kind):
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
        pieces = {"vocab_size": 1200, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
        settings = {**sizes, **pieces, "max_position_embeddings": 66, **_OWN_SETTINGS.get(kind, {})}
        shutil.copytree(encoder, tmp_path / kind)
        torch.manual_seed(0)
        config = AutoConfig.for_model(kind, initializer_range=0.1, **settings)
        AutoModelForMaskedLM.from_config(config).save_pretrained(tmp_path / kind)
        return tmp_path / kind

    return build


@pytest.fixture
def old_roberta(encoder, tmp_path):
    """As Transformers 3 and 4 saved one whose vocabulary came from the tokenizers library."""
    AutoTokenizer.from_pretrained(encoder).backend_tokenizer.model.save(str(tmp_path))
    weights = AutoModelForMaskedLM.from_pretrained(encoder).state_dict()
    weights["roberta.embeddings.position_ids"] = torch.arange(66)[None]
    del weights["lm_head.decoder.bias"]
    torch.save(weights, tmp_path / "pytorch_model.bin")
    shutil.copy(encoder / "config.json", tmp_path)
    return tmp_path


@pytest.mark.parametrize("mask", [None, "<mask>", {"content": "<mask>", "lstrip": False, "rstrip": True}])
def test_an_old_roberta_folder_scores_as_a_new_one(old_roberta, encoder, mask):
    if mask:
        (old_roberta / "special_tokens_map.json").write_text(json.dumps({"mask_token": mask}))
    assert "Ġ" in AutoTokenizer.from_pretrained(old_roberta).tokenize(PROBE)
    assert load_tokenizer(old_roberta).encode(PROBE) == AutoTokenizer.from_pretrained(encoder).encode(PROBE)
    old, new = standalone(old_roberta), standalone(encoder)
    for nlp in (old, old.from_bytes(old.to_bytes())):
        assert dict(*nlp(PROBE)._.mask_candidates(5)) == pytest.approx(dict(*new(PROBE)._.mask_candidates(5)), 1e-4)


def test_roberta_bases_own_old_files_give_its_pieces(tmp_path):
    name, text = "FacebookAI/roberta-base", "<mask> was closed with <mask>, and a (<mask>) of 5 µg."
    for file in ("config.json", "vocab.json", "merges.txt"):
        shutil.copy(huggingface_hub.hf_hub_download(name, file), tmp_path)
    assert load_tokenizer(tmp_path).encode(text) == AutoTokenizer.from_pretrained(name).encode(text)


def test_a_stored_tokenizer_loses_its_stray_piece(old_roberta):
    objects = load_hf_objects(old_roberta)
    objects.tokenizer = AutoTokenizer.from_pretrained(old_roberta)
    assert "Ġ" not in objects_of(encoder_shim().from_bytes(encoder_shim(objects).to_bytes())).tokenizer.tokenize(PROBE)


@pytest.mark.parametrize(("stored", "read"), [(1e-12, 1e-12), (1.25e-10, 1.25e-10), (0.0, 1e-12)])
def test_the_epsilon_survives_saving(tiny_model, stored, read):
    architecture = {"@architectures": "domainlm.SentenceEncoder.v1", "name": str(tiny_model("bert"))}
    model = spacy.registry.resolve({"model": architecture})["model"].initialize()
    model.transformer.config.layer_norm_eps = stored
    for _ in range(2):
        model.from_bytes(model.to_bytes())
    assert {module.eps for module in model.transformer.modules() if isinstance(module, torch.nn.LayerNorm)} == {read}


@pytest.mark.parametrize("kind", ["longformer", "eurobert", "fnet"])
def test_other_architectures_score_and_train_their_top_layers(other, corpus, tmp_path, kind):
    base = other(kind)
    assert standalone(base)(SENTENCE)._.pseudo_log_likelihood == pytest.approx(reference_pll(base, SENTENCE)[0], 1e-4)
    run.pretrain(corpus, tmp_path / "lm", recipe(base, max_steps=1, batch_size=2, frozen_layers=1))
    before, after = (dict(load_masked_lm(folder).base_model.named_parameters()) for folder in (base, tmp_path / "lm"))
    changed = [name for name in before if not before[name].equal(after[name])]
    assert [name for name in changed if ".1." in name] and not [n for n in changed if ".0." in n or "embed" in n]


@pytest.mark.parametrize("kind", ["convbert", "fnet", *unpadded._BLIND_TO_PADDING])
def test_a_windows_vectors_do_not_depend_on_its_batch(other, kind):
    encoder, windows = load_encoder(other(kind)), [[0, 9, 2], [0, 7, 2], [0, *range(5, 20), 2]]
    with torch.no_grad():
        alone = torch.cat([encoder(input_ids=torch.tensor([window]))[0][0] for window in windows])
        assert torch.allclose(unpadded.last_layer_at(encoder, windows, torch.arange(23)), alone, atol=1e-4)
        together, each = (unpadded.mean_of_top_layers(encoder, rows, 2) for rows in (windows, windows[:1]))
        assert torch.allclose(together[:3], each, atol=1e-4)


def test_what_cannot_run_is_refused_by_name_before_any_work(other, encoder, corpus, labels, tmp_path, monkeypatch):
    bart, esm = other("bart"), other("esm")
    monkeypatch.setattr(run, "train_vocabulary", None)
    monkeypatch.setattr(CrossValidation, "run", None)
    assert "has no masked-LM head" in domainlm("pretrain", corpus, tmp_path / "lm", "--base", bart)
    message = domainlm("pretrain", corpus, tmp_path / "lm", "--base", esm, "--strategy", "extend")
    assert "of the type esm, which cannot take a new vocabulary" in message and "\n" not in message
    with pytest.raises(DomainLMError, match="type bart, which cannot be a pipeline's encoder"):
        compare([encoder, bart], sentences=labels, folds=2)
    check_encoder(esm)


def test_a_head_that_would_score_wrongly_is_refused(tiny_model, monkeypatch):
    logits = trials.masked_logits
    monkeypatch.setattr(trials, "masked_logits", lambda *arguments: logits(*arguments).flip(0))
    with pytest.raises(DomainLMError, match="type distilbert, which cannot score"):
        load_masked_lm(tiny_model("distilbert"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", None),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1"),
        ("pytorch_model.bin", ""),
        ("tokenizer.json", "{}"),
        ("config.json", "{"),
    ],
)
def test_a_damaged_folder_gets_one_line(encoder, tmp_path, name, content):
    folder = shutil.copytree(encoder, tmp_path / "model")
    (folder / name.replace("pytorch_model.bin", "model.safetensors")).unlink()
    if content is not None:
        (folder / name).write_text(content)
    (tmp_path / "a.txt").write_text(SENTENCE)
    message = domainlm("perplexity", folder, tmp_path / "a.txt")
    assert f"Cannot load the model '{folder}'" in message and "\n" not in message


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Has a function answer the hub's requests, within this process and with an empty cache."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    yield lambda answer: huggingface_hub.set_client_factory(
        lambda: httpx2.Client(transport=httpx2.MockTransport(answer))
    )
    huggingface_hub.set_client_factory(default_client_factory)


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (401, "GatedRepo", "it is gated"),
        (404, "RepoNotFound", "has no such model"),
        (503, "", "answered with the status 503"),
        (None, "", r"cannot be reached \(no route\)"),
    ],
)
def test_a_hub_error_keeps_its_cause(hub, status, code, cause):
    def answer(request):
        if status is None:
            raise httpx2.ConnectError("no route")
        return httpx2.Response(status, headers={"X-Error-Code": code})

    hub(answer)
    with pytest.raises(DomainLMError, match=f"^Cannot load the model 'lab/model': .*{cause}.*$"):
        load_tokenizer("lab/model")
    with pytest.raises(DomainLMError, match="there is no such folder"):
        load_tokenizer("my/own/model")


def test_the_revision_goes_with_a_model_of_the_hub(hub, encoder, corpus, tmp_path, monkeypatch):
    hub(None)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DomainLMError, match="not in the cache, and HF_HUB_OFFLINE forbids"):
        load_tokenizer("lab/model")
    cached = tmp_path / "cache/models--lab--model"
    shutil.copytree(encoder, cached / "snapshots" / REVISION)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(REVISION)

    origin = {"name": "lab/model", "revision": REVISION}
    assert run.pretrain(corpus, tmp_path / "lm", recipe("lab/model", max_steps=1))["origin"] == origin
    for name in ("lab/model", tmp_path / "lm"):
        stored = encoder_shim(load_hf_objects(name)).to_bytes()
        assert origin_of(objects_of(encoder_shim().from_bytes(stored)).transformer.config) == origin
    assert origin_of(AutoModel.from_pretrained(encoder).config) is origin_of(load_encoder(encoder).config) is None
