"""Store an encoder and its tokenizer as spacy-transformers does, and read them back exactly."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from spacy_transformers.data_classes import HFObjects
from spacy_transformers.layers.hf_shim import HFShim
from transformers import AutoConfig, AutoModel

from .._compat import objects_of, stored_config, without_random_weights
from .checkpoints import fit_mask
from .fast.int8 import MARK, make_room
from .runtime import prepare_process

_LOST_EPSILON = 1e-12  # BERT's, and the only one in use that rounds to 0


class EncoderShim(HFShim):
    def __init__(self, objects: HFObjects) -> None:
        super().__init__(objects, grad_scaler_config={}, model_cls=_Unfilled)

    def from_bytes(self, bytes_data: bytes) -> "EncoderShim":
        """spacy-transformers passes the config through a file of JSON whose numbers have ten decimals."""
        self.config_cls = SimpleNamespace(from_pretrained=partial(_exact_config, stored_config(bytes_data)))
        super().from_bytes(bytes_data)
        if (tokenizer := objects_of(self).tokenizer) is not None:
            fit_mask(tokenizer)
        return self


def _exact_config(settings: Mapping[str, Any], file: Path) -> Any:
    """A pipeline that version 0.1.0 loaded and saved again has the rounded epsilon in it."""
    lost = {name: _LOST_EPSILON for name, value in settings.items() if name.endswith("norm_eps") and value == 0}
    file.write_text(json.dumps({**settings, **lost}), encoding="utf-8")
    return AutoConfig.from_pretrained(file)


class _Unfilled:
    """Builds the model that stored weights are read into. Drawing random ones first would double the time to load."""

    @staticmethod
    def from_config(config: Any, **settings: Any) -> Any:
        prepare_process()
        config.name_or_path = ""  # it is that of a temporary file
        with without_random_weights():
            encoder = AutoModel.from_config(config, trust_remote_code=False, **settings)
        if hasattr(config, MARK):
            make_room(encoder)
        return encoder
