"""Store an encoder and its tokenizer as spacy-transformers does, and read them back exactly, with no copy between.

The file is Thinc's msgpack. That holds the shim's msgpack as bytes, and that holds the weights' safetensors as bytes.
Their own readers and writers would copy the weights for each in turn.
"""

import io
import json
import tempfile
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import srsly
import torch
from spacy_transformers.data_classes import HFObjects
from spacy_transformers.layers.hf_shim import HFShim
from srsly.msgpack import Unpacker, UnpackException
from thinc.api import Model, get_torch_default_device
from transformers import AutoConfig, AutoModel, AutoTokenizer

from .._compat import network_of, objects_of, set_network, set_objects, without_random_weights
from ..errors import DomainLMError
from .checkpoints import fit_mask
from .fast.bare import BareEncoder, can_be_bare
from .fast.int8 import MARK, make_room
from .runtime import prepare_process

_LOST_EPSILON = 1e-12  # BERT's, and the only one in use that rounds to 0
_BYTES = {b"\xc4": 1, b"\xc5": 2, b"\xc6": 4}  # msgpack's marks for bytes, and the size of the length that follows
_GAP = b"domainlm: here go the weights"
_TYPES = {
    **{"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16},
    **{"I64": torch.int64, "I8": torch.int8, "U8": torch.uint8, "BOOL": torch.bool},
}


class EncoderShim(HFShim):
    def __init__(self, objects: HFObjects) -> None:
        super().__init__(objects, grad_scaler_config={})

    def from_bytes(self, bytes_data: bytes) -> "EncoderShim":
        return self.read(io.BytesIO(bytes_data))

    def make_whole(self) -> None:
        """Put the Transformers model in the place of a bare encoder. It takes over the same weights."""
        if isinstance(bare := objects_of(self).transformer, BareEncoder):
            whole = _empty_encoder(bare.config, bare=False)
            whole.load_state_dict(bare.state_dict(keep_vars=True), assign=True)
            set_objects(self, replace(objects_of(self), transformer=whole.to(bare.device).train(bare.training)))

    def read(self, file: BinaryIO, bare: bool = False) -> "EncoderShim":
        """From its message at the file's position, which it leaves after that."""
        message: dict[str, Any] = {}
        for _ in range(_next(file, "read_map_header")):
            if (key := _next(file)) == "state" and message["config"]:
                size = _size_of_bytes(file)
                message[key] = file.seek(size, io.SEEK_CUR) - size
            else:
                message[key] = _next(file)
        objects, end = HFObjects(None, None, None, {}, {}), file.tell()
        if message["config"]:
            objects = _unfilled(message["config"], message["tokenizer"], bare)
            file.seek(message["state"])
            _fill(objects.transformer, file)
            objects.transformer.to(get_torch_default_device())
        set_objects(self, objects)
        file.seek(end)
        return self


def read_model(model: Model, file: BinaryIO) -> None:
    """`model.from_bytes`, for a model whose shims are all an `EncoderShim`. Their encoders may be bare."""
    message: dict[str, Any] = {}
    for _ in range(_next(file, "read_map_header")):
        if (key := _next(file)) != "shims":
            message[key] = _next(file)
            continue
        message[key] = [[] for _ in range(_next(file, "read_array_header"))]
        for node in model.walk():
            shims: list[Any] = node.shims[: _next(file, "read_array_header")]
            for shim in shims:
                _size_of_bytes(file)
                shim.read(file, bare=True)
    model.from_dict(message)


def write_model(model: Model, file: BinaryIO) -> None:
    """What `model.to_bytes` gives, for a model with one `EncoderShim` that has an encoder."""
    (shim,) = shims = model.layers[0].shims
    parts = _as_safetensors(network_of(shim).state_dict())
    shims[0] = copy(shim)
    try:
        set_network(shims[0], torch.nn.Module())
        outer = model.to_dict()
    finally:
        shims[0] = shim
    inner: Any = srsly.msgpack_loads(outer["shims"][1][0])
    inner["state"] = outer["shims"][1][0] = _GAP
    for message in (inner, outer):
        before, after = srsly.msgpack_dumps(message).split(srsly.msgpack_dumps(_GAP))
        parts = [before, b"\xc6" + sum(map(len, parts)).to_bytes(4, "big"), *parts, after]
    file.writelines(parts)


def _as_safetensors(tensors: dict[str, torch.Tensor]) -> list[Any]:
    """The header, and the tensors' own memory. The widest types come first, so that all are aligned."""
    names, header, parts, end = {dtype: name for name, dtype in _TYPES.items()}, {}, [], 0
    for name, weights in sorted(tensors.items(), key=lambda item: -item[1].element_size()):
        parts.append(weights.cpu().contiguous().view(-1).view(torch.uint8).numpy())
        offsets = [end, end := end + weights.nbytes]
        header[name] = {"dtype": names[weights.dtype], "shape": list(weights.shape), "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return [len(text).to_bytes(8, "little"), text, *parts]


def _next(file: BinaryIO, method: str = "unpack") -> Any:
    """An unpacker reads ahead, so the file is put back to the end of what it gave."""
    start, unpacker = file.tell(), Unpacker(file, raw=False, strict_map_key=False)
    try:
        value = getattr(unpacker, method)()
    except (UnpackException, ValueError):
        raise _damaged() from None
    file.seek(start + unpacker.tell())
    return value


def _size_of_bytes(file: BinaryIO) -> int:
    if (mark := file.read(1)) not in _BYTES:
        raise _damaged()
    return int.from_bytes(file.read(_BYTES[mark]), "big")


def _damaged() -> DomainLMError:
    return DomainLMError("The pipeline's encoder is damaged or incomplete: copy or install the pipeline again.")


def _unfilled(settings: dict[str, Any], tokenizer_files: dict[str, Any], bare: bool) -> HFObjects:
    prepare_process()
    # Version 0.1.0 rounded the epsilon, in a pipeline that it loaded and saved again.
    lost = {name: _LOST_EPSILON for name, value in settings.items() if name.endswith("norm_eps") and value == 0}
    options = tokenizer_files.pop("kwargs", {})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps({**settings, **lost}), encoding="utf-8")
        for name, content in tokenizer_files.items():
            Path(folder, Path(name).name).write_bytes(content)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(folder, **{**options, "trust_remote_code": False})
    fit_mask(tokenizer)
    config.name_or_path = ""  # it is that of the temporary folder
    vocabulary = tokenizer_files.get(tokenizer.vocab_files_names.get("vocab_file", ""), b"")
    return HFObjects(tokenizer, _empty_encoder(config, bare and can_be_bare(config)), vocabulary, {}, {})


def _empty_encoder(config: Any, bare: bool) -> Any:
    if bare:
        encoder: Any = BareEncoder(config)
    else:
        with without_random_weights():
            encoder = AutoModel.from_config(config, trust_remote_code=False)
    if hasattr(config, MARK):
        make_room(encoder)
    return encoder


def _fill(module: torch.nn.Module, file: BinaryIO) -> None:
    """From the safetensors at the file's position, straight into the module's own memory."""
    header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    start = file.tell()
    for name, weights in module.state_dict().items():
        if name not in header or header[name]["shape"] != list(weights.shape):
            raise _damaged()
        stored = weights.to("cpu", _TYPES[header[name]["dtype"]]).contiguous()  # as a rule, no copy
        file.seek(start + header[name]["data_offsets"][0])
        file.readinto(stored.view(-1).view(torch.uint8).numpy())  # type: ignore[attr-defined]
        weights.copy_(stored)
