"""Reading an encoder's file in place."""

import shutil
import tracemalloc

import pytest
import spacy
import torch
from spacy_transformers import TransformerModel
from transformers import PreTrainedModel

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.models.checkpoints import fingerprint
from spacy_domainlm.models.encoder import build_sentence_encoder, sentences_of


def test_it_gives_what_the_reader_of_spacy_transformers_gives(pipeline_dir):
    file = pipeline_dir / "transformer/model"
    theirs = TransformerModel("", sentences_of).from_disk(file)
    for ours in (build_sentence_encoder("").from_disk(file), build_sentence_encoder("").from_bytes(file.read_bytes())):
        assert fingerprint(ours.transformer) == fingerprint(theirs.transformer)
        assert ours.tokenizer.get_vocab() == theirs.tokenizer.get_vocab() and ours.get_dim("nO") == theirs.get_dim("nO")
    assert build_sentence_encoder("").from_bytes(build_sentence_encoder("").to_bytes()).transformer is None


@pytest.mark.parametrize("kind", ["roberta", "bert", "xlm-roberta"])
def test_a_loaded_encoder_reads_without_transformers_and_is_its_model_when_asked(tiny_model, kind):
    original, windows = build_sentence_encoder(str(tiny_model(kind))).initialize(), [(0, 9, 1, 30, 2), (0, 2)]
    loaded = build_sentence_encoder("").from_bytes(original.to_bytes())
    torch.testing.assert_close(loaded.encode(windows, False), original.encode(windows, False))
    saved_again, weights = loaded.to_bytes(), loaded.network.get_input_embeddings().weight
    assert not isinstance(loaded.network, PreTrainedModel)
    assert type(loaded.transformer) is type(original.transformer) and loaded.network is loaded.transformer
    assert loaded.transformer.get_input_embeddings().weight is weights
    for model in (loaded, TransformerModel("", sentences_of).from_bytes(saved_again)):
        ids = torch.tensor(windows[:1])
        torch.testing.assert_close(model.transformer.eval()(ids)[0], original.transformer(ids)[0])


def test_saving_and_loading_make_no_copy_of_the_weights(encoder, tmp_path):
    """tracemalloc sees Python's bytes, and not torch's memory."""
    nlp = spacy.blank("en")
    config = {"model": {"@architectures": "domainlm.SentenceEncoder.v1", "name": str(encoder)}}
    module = nlp.add_pipe("transformer", config=config).model.initialize().transformer
    table = module.resize_token_embeddings(2**23 // module.config.hidden_size, mean_resizing=False).weight
    nlp.to_disk(tmp_path)
    pipe = spacy.load(tmp_path, exclude=["model"]).get_pipe("transformer")
    tracemalloc.start()
    nlp.get_pipe("transformer").to_disk(tmp_path / "transformer", exclude=["vocab"])
    pipe.from_disk(tmp_path / "transformer", exclude=["vocab"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 2 and torch.equal(pipe.model.transformer.get_input_embeddings().weight, table)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_file_that_was_cut_short_is_named_as_the_cause(pipeline_dir, tmp_path, share):
    file = shutil.copytree(pipeline_dir, tmp_path / "copy") / "transformer/model"
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(DomainLMError, match="damaged or incomplete"):
        spacy.load(tmp_path / "copy")
