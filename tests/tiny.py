"""Tiny masked language models with random weights, built here rather than downloaded."""

import re
from collections import Counter
from pathlib import Path

import torch
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer, RobertaTokenizer, XLMRobertaTokenizer

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
PROSE = ROOT / "assets" / "surgical" / "prose"
_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def _text():
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(PROSE.glob("*.md")))


def _byte_level():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=1200, special_tokens=_SPECIALS, initial_alphabet=alphabet)
    tokenizer.train_from_iterator([_text()], trainer)
    return RobertaTokenizer, tokenizer


def _parts(text):
    """The characters and the commonest words. The WordPiece and Unigram trainers give another result on each run."""
    words = Counter(re.findall(r"[^\W\d]{2,}", text))
    return [*sorted(set(text) - set(" \n")), "ectomy"], [word for word, _ in words.most_common(1000)]


def _word_piece():
    parts, words = _parts(_text().lower())
    pieces = dict.fromkeys(["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *parts, *("##" + p for p in parts), *words])
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return BertTokenizer, tokenizer


def _sentence_piece():
    parts, words = _parts(_text())
    pieces = [*_SPECIALS, "▁", *parts, *("▁" + word for word in words)]
    tokenizer = Tokenizer(models.Unigram([(piece, -5.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return XLMRobertaTokenizer, tokenizer


_TOKENIZERS = {"roberta": _byte_level, "bert": _word_piece, "distilbert": _word_piece, "xlm-roberta": _sentence_piece}


def build_model(folder, kind="roberta", seed=0, positions=66, width=32):
    """Write a model and its tokenizer. The tokenizer states no length limit, as many on the hub do not."""
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer_class, trained = _TOKENIZERS[kind]()
    trained.save(str(folder / "tokenizer.json"))
    tokenizer = tokenizer_class.from_pretrained(folder)
    if kind == "roberta":
        tokenizer.add_special_tokens({"mask_token": AddedToken("<mask>", lstrip=True, special=True)})
    tokenizer.save_pretrained(folder)
    inner = {"hidden_dim" if kind == "distilbert" else "intermediate_size": 2 * width}
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        hidden_size=width,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=positions,
        pad_token_id=1,
        initializer_range=0.1,
        **inner,
    )
    torch.manual_seed(seed)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder
