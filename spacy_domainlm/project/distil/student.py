"""The small pipeline before it has learnt: the teacher's, with a few layers of a small encoder and narrower heads."""

from copy import deepcopy
from typing import Any

from spacy.language import Language
from spacy.util import fix_random_seed, load_model_from_config

from ...errors import DomainLMError
from ...models.checkpoints import load_config
from ...models.encoder import CAPITALS, SentenceEncoder
from ...models.heads import copy_tables, initialize_head
from ...models.tuning import check_tunable, keep_lowest_layers
from ...pipeline.head import Head
from ...pipeline.masked_lm import MaskedLM
from ..optimize import library_requirements, package_name
from ..training import ENCODER, tune_top_layers

ENGLISH_BASE = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = 3
_ENCODER_RATE = 0.07  # of the heads' rate
_NARROWEST, _DROPOUT = 64, 0.05


def encoder_of(nlp: Language) -> Any:
    pipe: Any = dict(nlp.components).get(ENCODER)
    if not isinstance(getattr(pipe, "model", None), SentenceEncoder):
        raise DomainLMError(f"The pipeline has no '{ENCODER}' of this library, so there is nothing to distil.")
    return pipe


def heads_of(nlp: Language) -> dict[str, Head]:
    """The components that read the encoder."""
    listening = {name: pipe for name, pipe in nlp.components if name in encoder_of(nlp).listening_components}
    heads = {name: pipe for name, pipe in listening.items() if isinstance(pipe, Head)}
    if others := listening.keys() - heads.keys():
        raise DomainLMError(f"'{min(others)}' is from another library, and cannot be distilled: remove it first.")
    if not heads:
        raise DomainLMError(f"No component reads the pipeline's '{ENCODER}', so there is nothing to distil.")
    return heads


def drop_masked_lm(nlp: Language) -> None:
    for name in [name for name, pipe in nlp.components if isinstance(pipe, MaskedLM)]:
        nlp.remove_pipe(name)
        nlp.config["initialize"]["components"].pop(name, None)


def new_student(teacher: Language, base: str, layers: int) -> Language:
    """All that does not read the encoder is copied, and so are the heads' labels and settings."""
    heads, layers = heads_of(teacher), min(layers, (shape := load_config(base)).num_hidden_layers)
    check_tunable(shape, layers)
    config: Any = deepcopy(teacher.config)
    config["paths"]["encoder"] = base
    own = {"name": "${paths.encoder}", "layers": 2, "learn_rate_scale": _ENCODER_RATE}
    config["components"][ENCODER]["model"] |= own
    for model in (config["components"][name]["model"] for name in heads):
        model |= {"width": min(model["width"], max(_NARROWEST, model["width"] // 4 * 2)), "dropout": _DROPOUT}
    tune_top_layers(config, layers)

    fix_random_seed(0)
    student = load_model_from_config(config, auto_fill=True)
    student.from_bytes(teacher.to_bytes(exclude=[ENCODER, *heads]), exclude=[ENCODER, *heads])
    encoder = encoder_of(student)
    encoder.model.initialize()
    encoder.model.attrs[CAPITALS] = encoder_of(teacher).model.attrs[CAPITALS]
    keep_lowest_layers(encoder.model.transformer, layers)
    for name, theirs in heads.items():
        head: Any = dict(student.components)[name]
        encoder.find_listeners(head)
        head.cfg = deepcopy(theirs.cfg)
        initialize_head(head.model, [], **head.network_sizes())
        copy_tables(head.model, theirs.model)
    for key in [key for key in student.meta if key.startswith("domainlm_")]:  # they tell of the teacher's encoder
        del student.meta[key]
    name = package_name(teacher).removesuffix("_int8")
    student.meta.update(name=f"{name}_small", performance={}, requirements=library_requirements(student))
    return student
