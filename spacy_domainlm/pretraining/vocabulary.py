"""A new byte-level BPE vocabulary, and models that use it: one extended from a base, or one from scratch."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForMaskedLM, PreTrainedTokenizerFast, RobertaConfig

from ..files import read_json, replacing, write_json
from ..models.checkpoints import quiet
from .recipe import Recipe

_SPECIALS = {
    "cls_token": "<s>",
    "pad_token": "<pad>",
    "sep_token": "</s>",
    "unk_token": "<unk>",
    "mask_token": "<mask>",
}
_FACTS = "vocabulary.json"  # beside the tokenizer
_RUN = 10_000  # repeats of a word that the trainer gets at once

log = logging.getLogger(__name__)


def train_vocabulary(texts: Iterable[str], recipe: Recipe, pad_id: int | None, cache: Path) -> Any:
    """The tokenizer in `cache`, which is trained first if it is not there. Each of the `texts` is a document.

    Padding keeps the base model's `pad_id` where it can, because RoBERTa counts its positions from it.
    """
    if not cache.exists():
        specials = [token for token in _SPECIALS.values() if token != "<pad>"]
        specials.insert(1 if pad_id is None else pad_id, "<pad>")
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()  # the trainer gets words that are split already
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=recipe.vocab_size,
            min_frequency=recipe.min_frequency,
            special_tokens=[AddedToken(token, lstrip=token == "<mask>", special=True) for token in specials],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        words, least = _shared_words(texts, recipe.min_documents)
        tokenizer.train_from_iterator(_repeated(words), trainer)
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        log.info("The vocabulary has %d pieces, from words in %d or more documents.", tokenizer.get_vocab_size(), least)
        write_json(cache.with_name(_FACTS), {"min_documents": least})
        end, start = ((token, specials.index(token)) for token in ("</s>", "<s>"))
        tokenizer.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=False)
        with replacing(cache) as new:
            tokenizer.save(str(new))
    return PreTrainedTokenizerFast(tokenizer_file=str(cache), bos_token="<s>", eos_token="</s>", **_SPECIALS)


def documents_behind(cache: Path) -> int | None:
    """How many documents each piece of the tokenizer in `cache` is known to be in."""
    return read_json(path)["min_documents"] if (path := cache.with_name(_FACTS)).is_file() else None


def _shared_words(documents: Iterable[str], wanted: int) -> tuple[dict[str, int], int]:
    """The frequencies of the words that are in enough documents, and that number of documents.

    Anyone who has the model can read its pieces. So a name in the notes of one patient must have no part in them,
    however often it stands there. Words are in the byte-level alphabet, with the space before them.
    """
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    split = lru_cache(maxsize=2**20)(lambda stretch: [word for word, _ in splitter.pre_tokenize_str(stretch)])
    frequencies, spread, total = Counter[str](), Counter[str](), 0
    for text in documents:
        own = Counter(word for stretch in re.findall(" ?[^ ]+", text) for word in split(stretch))
        frequencies.update(own)
        spread.update(own.keys())
        total += 1
    least = min(wanted, max(2, total))
    if total < least:
        log.warning(
            "The corpus is a single document, so the vocabulary learns no word from it and only spells. "
            "Give each note as a file or a row of its own or, if the text is public, --set min_documents=1."
        )
    return {word: count for word, count in frequencies.items() if spread[word] >= least}, least


def _repeated(words: dict[str, int]) -> Iterator[str]:
    """The trainer cannot be given frequencies."""
    return (f"{word} " * min(_RUN, left) for word, count in words.items() for left in range(count, 0, -_RUN))


def new_model(tokenizer: Any, recipe: Recipe) -> Any:
    """A RoBERTa with random weights. It has only the positions that it will be trained on."""
    config = RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=recipe.width,
        intermediate_size=4 * recipe.width,
        num_hidden_layers=recipe.layers,
        num_attention_heads=recipe.heads,
        max_position_embeddings=recipe.max_length + tokenizer.pad_token_id + 1,
        type_vocab_size=1,
        layer_norm_eps=1e-5,
    )
    return AutoModelForMaskedLM.from_config(config)


def replace_vocabulary(model: Any, old: Any, new: Any, from_pieces: bool = True) -> None:
    """Give the model the `new` tokenizer's vocabulary.

    Each piece starts as the mean of the old pieces that spell it. Without `from_pieces` the tables are merely
    resized, so that a piece gets whichever row has its number, as in the Dutch paper.
    """
    before = [table.detach().clone() for table in _tables(model)]
    with quiet():
        model.resize_token_embeddings(len(new), mean_resizing=False)
    if from_pieces:
        spellings = [spell(piece, old, new) for piece in new.convert_ids_to_tokens(list(range(len(new))))]
        for table, rows in zip(_tables(model), before, strict=True):
            table.data.copy_(torch.stack([(rows[ids] if ids else rows).mean(0) for ids in spellings]))
    model.get_input_embeddings().padding_idx = new.pad_token_id
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        setattr(model.config, name, getattr(new, name))


def spell(piece: str, old: Any, new: Any) -> list[int]:
    """The old pieces that spell a new one. A part of a character may have none."""
    if role := next((name for name, token in _SPECIALS.items() if token == piece), None):
        return [] if (special := getattr(old, f"{role}_id")) is None else [special]
    backend, text = old.backend_tokenizer, new.convert_tokens_to_string([piece])
    if isinstance(backend.decoder, decoders.ByteLevel):
        return [token.id for token in backend.model.tokenize(piece)]
    if "\ufffd" in text:
        return []
    if not text[0].islower():
        return old(text.strip(), add_special_tokens=False)["input_ids"]
    # With no space before it, a piece in lower case goes on with a word: "##ectomy", or "ectomy" without its "▁".
    inside = backend.normalizer.normalize_str(text) if backend.normalizer else text
    prefix = getattr(backend.model, "continuing_subword_prefix", None) or ""
    return [token.id for token in backend.model.tokenize(prefix + inside)]


def _tables(model: Any) -> list[torch.Tensor]:
    """The weights that have a row for each piece."""
    output = model.get_output_embeddings()
    return [table for table in (model.get_input_embeddings().weight, output.weight, output.bias) if table is not None]
