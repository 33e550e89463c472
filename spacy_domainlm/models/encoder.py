"""The architecture of the shared `transformer`: each sentence is encoded once, on its own."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy
import torch
from spacy import registry
from spacy.tokens import Doc, Span
from spacy_transformers import FullTransformerBatch, TransformerData, TransformerModel
from spacy_transformers.data_classes import HFObjects, WordpieceBatch
from spacy_transformers.layers.hf_shim import HFShim
from thinc.api import Model, get_torch_default_device, torch2xp, xp2torch
from thinc.types import Ragged
from tqdm import tqdm
from transformers.utils.generic import ModelOutput

from .._compat import objects_of, read_encoders_from_their_files, take_over
from ..errors import DomainLMError
from ..text.case import Capitals, in_ordinary_case
from ..text.spelling import plain
from . import trials
from .checkpoints import load_config, load_encoder, load_tokenizer, quiet
from .fast.int8 import BERT_LAYOUT, is_int8, quickest_view
from .fast.onednn import fast_products
from .fast.unpadded import mean_of_top_layers
from .runtime import has_fast_bf16, share_cores
from .storage import EncoderShim, read_model, write_model
from .tuning import TunedTop, check_tunable
from .windows import Windower, batches_by_length, token_bounds, words_of

Window = tuple[int, ...]
Layout = tuple[list[Window], Ragged, list[tuple[int, str]]]  # a doc's windows, each token's rows, and what is respelled
CAPITALS = "capitals"  # in the attrs of an encoder that restores case: what it has learnt for that
RESPELLED = "domainlm_respelled"  # in a doc's user data, beside its `trf_data`: each such token's index and spelling
TOKENS_READ = "domainlm_tokens_read"  # there too: the `token_bounds` that its `trf_data` is aligned to
_OUTPUTS = ("last_hidden_state", "last_layer")  # listeners read the first, which is the mean of the top layers


@registry.architectures("domainlm.SentenceEncoder.v1")
def build_sentence_encoder(
    name: str,
    layers: int = 10,
    batch_pieces: int = 1024,
    learn_rate_scale: float = 0.015,
    share_repeats: bool = True,
    restore_case: bool = False,
    keep_last_layer: bool = False,
    tuned_layers: int = 0,
) -> Model:
    """A model for spacy-transformers' `transformer`. A piece's vector is the mean of the top `layers` layers.

    When it is fine-tuned, the encoder learns at `learn_rate_scale` times the optimizer's rate.
    With `tuned_layers`, only so many of its top layers learn.
    With `share_repeats`, a sentence that occurs twice in a batch is encoded once.
    With `restore_case`, stretches in capitals and sentences in lower case are read in ordinary case.
    With `keep_last_layer`, that layer alone is a second tensor of `trf_data`, for `domainlm_vectors`.
    """
    if layers < 1:
        raise DomainLMError(f"The encoder's `layers` is {layers}; it must be 1 or more.")
    if tuned_layers < 0:
        raise DomainLMError(f"tuned_layers is {tuned_layers}; it must be 0 or more.")
    settings = (learn_rate_scale, share_repeats, restore_case, keep_last_layer, tuned_layers)
    return SentenceEncoder(name, layers, batch_pieces, *settings)


def sentences_of(docs: Sequence[Doc]) -> list[list[Span]]:
    if not all(doc.has_annotation("SENT_START") for doc in docs):
        raise DomainLMError(
            "The text has no sentence boundaries. Put 'domainlm_sentencizer', or any other sentence splitter, "
            "first in the pipeline (and, for training, in annotating_components)."
        )
    return [list(doc.sents) for doc in docs]


def load_hf_objects(name: str) -> HFObjects:
    """An encoder and its tokenizer, in the container that spacy-transformers saves."""
    tokenizer, encoder = load_tokenizer(name), load_encoder(name)
    encoder.config.name_or_path = ""
    vocab_file = getattr(tokenizer, "vocab_file", None)
    contents = Path(vocab_file).read_bytes() if vocab_file and Path(vocab_file).is_file() else b""
    return HFObjects(tokenizer, encoder.to(get_torch_default_device()), contents)


def encoder_shim(objects: HFObjects | None = None) -> HFShim:
    """What saves and loads an encoder."""
    return EncoderShim(objects or HFObjects(None, None, None, {}, {}))


def check_encoder(name: str) -> None:
    """Refuse now a model that could not be a pipeline's encoder."""
    load_tokenizer(name)
    if load_config(name).model_type not in BERT_LAYOUT:
        _try_as_encoder(load_encoder(name), name)


def _try_as_encoder(encoder: Any, name: str) -> None:
    with quiet():
        trials.try_out(trials.top_layers, encoder, name, "be a pipeline's encoder")


@dataclass
class FeatureCache:
    """The output of an encoder's frozen part by window, so that training computes it once for all epochs."""

    max_bytes: int
    used_bytes: int = 0
    features: dict[Window, torch.Tensor] = field(default_factory=dict)
    layouts: dict[bytes, Layout] = field(default_factory=dict)  # of the docs that it was filled with

    @property
    def is_full(self) -> bool:
        return self.used_bytes > 0.99 * self.max_bytes

    def add(self, window: Window, features: torch.Tensor) -> None:
        if self.used_bytes + 2 * features.numel() <= self.max_bytes:
            self.features[window] = features.to("cpu", torch.float16)
            self.used_bytes += 2 * features.numel()


class SentenceEncoder(TransformerModel):
    """Stores its weights as spacy-transformers does, but cuts and batches the text in its own way.

    A doc's `trf_data` has one row, with the pieces of all its windows and no padding.
    """

    reads_own_file = True

    def __init__(
        self,
        name: str,
        layers: int,
        batch_pieces: int,
        learn_rate_scale: float,
        share_repeats: bool = True,
        restore_case: bool = False,
        keep_last_layer: bool = False,
        tuned_layers: int = 0,
    ) -> None:
        super().__init__(name, sentences_of, {}, {}, False, {})
        take_over(self, _forward, encoder_shim())
        read_encoders_from_their_files()
        self.init = _init
        self.attrs["name"] = ""  # attrs are saved, and a folder's name may say whose machine it was
        self.attrs[CAPITALS] = None
        self.source = name
        self.top_layers = layers
        self.batch_pieces = batch_pieces
        self.learn_rate_scale = learn_rate_scale
        self.share_repeats = share_repeats
        self.restore_case = restore_case
        self.keep_last_layer = keep_last_layer
        self.tuned_layers = tuned_layers
        self.cache: FeatureCache | None = None
        self._top: TunedTop | None = None

    @property
    def transformer(self) -> Any:
        """The Transformers model. A loaded pipeline reads text without it, so it is made when first asked for."""
        if isinstance(shim := self.layers[0].shims[0], EncoderShim):
            shim.make_whole()
        return self.network

    @property
    def network(self) -> Any:
        """That model, or the bare encoder that stands in for it."""
        return objects_of(self.layers[0].shims[0]).transformer

    @property
    def top(self) -> TunedTop:
        if self._top is None or self._top.encoder is not self.transformer:
            check_tunable(self.transformer.config, self.tuned_layers)
            self._top = TunedTop(self.transformer, self.tuned_layers, self.top_layers)
        return self._top

    def finish_update(self, optimizer: Any) -> None:
        if self.tuned_layers:
            self.top.step(optimizer.learn_rate * self.learn_rate_scale)
        else:
            scaled: Any = partial(optimizer, lr_scale=self.learn_rate_scale)
            super().finish_update(scaled)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle what is saved: once a module has given its hidden states, it has hooks that cannot be pickled."""
        settings = (self.source, self.top_layers, self.batch_pieces, self.learn_rate_scale, self.share_repeats)
        more = (self.restore_case, self.keep_last_layer, self.tuned_layers)
        return SentenceEncoder, (*settings, *more), self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        share_cores()
        self.from_bytes(state)

    def from_bytes(self, bytes_data: bytes) -> "SentenceEncoder":
        read_model(self, io.BytesIO(bytes_data))
        return self

    def from_disk(self, path: Path | str) -> "SentenceEncoder":
        with Path(path).open("rb") as file:
            read_model(self, file)
        return self

    def to_disk(self, path: Path | str) -> None:
        if self.network is None:
            return super().to_disk(path)
        with Path(path).open("wb") as file:
            write_model(self, file)

    def copy(self) -> "SentenceEncoder":
        raise DomainLMError("The sentence encoder is shared, not copied: source 'transformer' along with the heads.")

    def encode(self, windows: list[Window], is_train: bool) -> list[torch.Tensor]:
        """One matrix for each window."""
        module = self.transformer if is_train else self.network
        if is_train and is_int8(module):
            raise DomainLMError("An optimized encoder cannot learn: freeze it, or train the original pipeline.")
        if self.tuned_layers and (is_train or self.cache is not None):
            return self._through_top(windows, is_train)
        module.train(is_train)
        whole = partial(mean_of_top_layers, module, count=self.top_layers, and_last=self.keep_last_layer)
        with torch.set_grad_enabled(is_train):
            return self._by_window(whole, windows, None if is_train else self.cache)

    def fill_cache(self, docs: list[Doc], cache: FeatureCache) -> None:
        """Until it is full, the shortest windows first."""
        self.cache = cache
        layouts = _layouts(self, docs, sentences_of(docs))
        cache.layouts.update(zip(map(_tokens_key, docs), layouts, strict=True))
        windows = sorted(dict.fromkeys(window for own, *_ in layouts for window in own), key=len)
        if self.tuned_layers:
            compute: Callable = self.top.below
        else:
            module = quickest_view(self.transformer.eval(), windows)
            compute = partial(mean_of_top_layers, module, count=self.top_layers, and_last=self.keep_last_layer)
        total = sum(map(len, windows))
        with tqdm(total=total, desc="Encoding", unit=" pieces", mininterval=2) as progress, torch.no_grad():
            for batch in batches_by_length(list(map(len, windows)), 4 * self.batch_pieces, waste=1):
                progress.update(sum(map(len, self._by_window(compute, [windows[i] for i in batch], cache))))
                if cache.is_full:
                    break

    def _through_top(self, windows: list[Window], is_train: bool) -> list[torch.Tensor]:
        below, found = self._by_window(self.top.below, windows, self.cache), dict[int, torch.Tensor]()
        for batch in batches_by_length(list(map(len, windows)), 4 * self.batch_pieces, waste=1):
            states, lengths = torch.cat([below[i].float() for i in batch]), [len(windows[i]) for i in batch]
            with torch.set_grad_enabled(is_train), self._products(rough=True):
                mixed = self.top.above(states, lengths, is_train, self.keep_last_layer)
            found.update(zip(batch, mixed.split(lengths), strict=True))
        return [found[i] for i in range(len(windows))]

    def _by_window(self, compute: Callable, windows: list[Window], cache: FeatureCache | None) -> list[torch.Tensor]:
        known, device = cache.features if cache else {}, self.network.device
        found = {window: known[window].to(device) for window in windows if window in known}
        todo = [window for window in (dict.fromkeys(windows) if self.share_repeats else windows) if window not in found]
        with self._products(rough=cache is not None):
            for batch in batches_by_length([len(window) for window in todo], self.batch_pieces):
                rows = [todo[i] for i in batch]
                for window, features in zip(rows, compute(rows).split(list(map(len, rows))), strict=True):
                    found[window] = features
                    if cache:
                        cache.add(window, features)
        return [found[window] for window in windows]

    @contextmanager
    def _products(self, rough: bool) -> Iterator[None]:
        """Training can do with bfloat16: dropout in the heads is far noisier."""
        device = self.network.device
        with torch.autocast(device.type, torch.bfloat16, rough and has_fast_bf16(device)), fast_products():
            yield


class _Batch(FullTransformerBatch):
    def unsplit_by_doc(self, arrays: list[list[Any]]) -> Any:
        return torch.cat([xp2torch(tensors[0][0]) for tensors in arrays])


def _init(model: SentenceEncoder, X: Any = None, Y: Any = None) -> None:
    if model.network is None:
        objects = load_hf_objects(model.source)
        _try_as_encoder(objects.transformer, model.source)
        model.attrs["set_transformer"](model, objects)


def _forward(model: SentenceEncoder, docs: list[Doc], is_train: bool) -> tuple[FullTransformerBatch, Callable]:
    if model.network is None:
        raise DomainLMError("The transformer has no weights yet: call nlp.initialize(), or load a trained pipeline.")
    spans = sentences_of(docs)
    layouts = _layouts(model, docs, spans)
    features = model.encode([window for windows, *_ in layouts for window in windows], is_train)
    outputs, doc_data = [], []
    limits = pairwise(accumulate((len(windows) for windows, *_ in layouts), initial=0))
    for doc, (windows, align, respelled), (start, end) in zip(docs, layouts, limits, strict=True):
        doc.user_data[TOKENS_READ] = token_bounds(doc)
        doc.user_data.pop(RESPELLED, None)
        if respelled:
            doc.user_data[RESPELLED] = respelled
        if len(doc):
            tensors = torch.cat(features[start:end]).float().chunk(1 + model.keep_last_layer, 1)
            outputs.append(tensors[0])
            doc_data.append(_doc_data(model, windows, align, tensors))
        else:
            doc_data.append(TransformerData.empty())

    def backprop(d_outputs: torch.Tensor) -> list[Doc]:
        torch.cat(outputs).backward(d_outputs)
        return docs

    empty = TransformerData.empty()
    return _Batch(spans, empty.wordpieces, empty.model_output, empty.align, doc_data), backprop


def words_as_read(doc: Doc) -> list[str]:
    """The doc's tokens, in the case in which the encoder has read them."""
    words = words_of(doc)
    for index, word in doc.user_data.get(RESPELLED, ()):
        words[index] = word
    return words


def _respell(doc: Doc, sentences: list[Span], capitals: Capitals) -> list[tuple[int, str]]:
    words = list(map(plain, words_of(doc)))
    restored = (word for own in sentences for word in in_ordinary_case(words[own.start : own.end], capitals))
    return [(i, new) for i, (old, new) in enumerate(zip(words, restored, strict=True)) if new != old]


def _tokens_key(doc: Doc) -> bytes:
    return doc.to_array(["ORTH", "SPACY", "SENT_START"]).tobytes()


def _layouts(model: SentenceEncoder, docs: list[Doc], spans: list[list[Span]]) -> list[Layout]:
    windower, known = Windower(model.tokenizer, model.network), model.cache.layouts if model.cache else {}
    capitals = (model.attrs[CAPITALS] or {}) if model.restore_case else None
    return [
        (known and known.get(_tokens_key(doc))) or _lay_out(doc, own, windower, capitals)
        for doc, own in zip(docs, spans, strict=True)
    ]


def _lay_out(doc: Doc, sentences: list[Span], windower: Windower, capitals: Capitals | None) -> Layout:
    respelled = [] if capitals is None else _respell(doc, sentences, capitals)
    windows: list[Window] = []
    rows: list[list[int]] = [[] for _ in range(len(doc))]
    offset = 0
    for pieces, owners in windower.align(sentences, dict(respelled)):
        for stretch in windower.windows(pieces):
            windows.append(tuple(windower.wrap(pieces.ids[stretch])))
            for row, tokens in enumerate(owners[stretch], offset + len(windower.prefix)):
                for token in tokens:
                    rows[token].append(row)
            offset += len(windows[-1])
    if len(doc) and not windows:  # only white space: listeners still need a row for each token
        windows.append(tuple(windower.wrap([])))
        rows = [[0] for _ in rows]
    flat: Any = numpy.array([row for token_rows in rows for row in token_rows], dtype="i")
    return windows, Ragged(flat, numpy.array([len(token_rows) for token_rows in rows], dtype="i")), respelled  # type: ignore[arg-type]


def _doc_data(
    model: SentenceEncoder, windows: list[Window], align: Ragged, tensors: Sequence[torch.Tensor]
) -> TransformerData:
    ids: Any = numpy.array([[piece for window in windows for piece in window]])
    strings = [model.tokenizer.convert_ids_to_tokens(ids[0].tolist())]
    pieces = WordpieceBatch(strings, ids, numpy.ones(ids.shape, dtype="f"), [ids.size], None)  # type: ignore[arg-type]
    arrays = (torch2xp(tensor[None].contiguous()) for tensor in tensors)
    return TransformerData(pieces, ModelOutput(**dict(zip(_OUTPUTS, arrays, strict=False))), align)
