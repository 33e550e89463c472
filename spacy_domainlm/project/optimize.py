"""Write a pipeline's int8 variant, and measure how far it agrees with the original."""

import logging
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language

from .. import __version__
from ..errors import DomainLMError
from ..evaluation.agreement import agreement, observe
from ..extras import require
from ..files import check_replaceable, replacing, write_json
from ..formats.documents import Document, read_records
from ..models.encoder import SentenceEncoder
from ..models.fast.int8 import quantize
from ..models.windows import Windower
from ..pipeline.annotations import product_for, registered
from ..pipeline.loading import load_pipeline
from ..pipeline.masked_lm import MaskedLM
from ..text.conventions import conventions_for, language_defaults
from ..text.sentences import split_sentences
from .template import template_folder
from .wheels import LIBRARY

REPORT = "optimization.json"
_OPTIMIZED = "domainlm_int8"  # in the pipeline's meta
_SAMPLE_SENTENCES = 200
_CALIBRATE_EVERY = 4

log = logging.getLogger(__name__)


def library_requirements(nlp: Language) -> list[str]:
    return [f"{LIBRARY}{'[onnx]' if nlp.meta.get(_OPTIMIZED) else ''}>={__version__}"]


def package_name(nlp: Language) -> str:
    """The pipeline's own name, or that of the bundled one of its language if it has only spaCy's default."""
    product = product_for(nlp.lang) if nlp.meta["name"] == "pipeline" else None
    return product.name if product else nlp.meta["name"]


def optimize_pipeline(
    pipeline: str | Path, output_dir: Path, *, sample: Path | None = None, text_col: str = "text"
) -> dict[str, Any]:
    """Returns the sizes, and the agreement on sentences of `sample` or of the starter data."""
    output_dir = Path(output_dir)
    for module in ("onnx", "onnxruntime"):
        require(module, "onnx", "Optimizing a pipeline")
    check_replaceable(output_dir, REPORT)
    nlp = load_pipeline(pipeline)
    if nlp.meta.get(_OPTIMIZED):
        raise DomainLMError(f"'{pipeline}' is already optimized.")
    models = (getattr(pipe, "model", None) for _, pipe in nlp.components)
    encoders = [model for model in models if isinstance(model, SentenceEncoder)]
    scorers = [pipe for _, pipe in nlp.components if isinstance(pipe, MaskedLM)]
    if not encoders and not scorers:
        raise DomainLMError(f"'{pipeline}' has no encoder of this library to optimize.")
    lang, product = nlp.lang or "", product_for(nlp.lang)
    if sample:
        sentences = _first_of(sample, text_col, lang)
    elif product:  # the heads are surer of what they have learnt from
        sentences = _spread_over(*product.unlabelled, lang)
    else:
        log.warning("There is no starter text in '%s': give --sample, to measure the agreement on your own.", lang)
        sentences = _typical(lang)
    size, strings = _bytes_in(Path(str(nlp.path))), list(nlp.vocab.strings)
    original = observe(nlp, sentences)

    typical = _typical(lang)  # never the user's, which would leave a trace
    first = [scorer for scorer in scorers if scorer.has_top_layers]
    for scorer in first:
        scorer.follow_int8(typical)
    for encoder in encoders:
        quantize(encoder.transformer, Windower(encoder.tokenizer, encoder.transformer).first_windows(typical))
    for scorer in (scorer for scorer in scorers if scorer not in first):
        scorer.follow_int8(typical)
    nlp.meta.update({_OPTIMIZED: True, "name": f"{package_name(nlp)}_int8", "performance": {}})
    others = [name for name in nlp.meta.get("requirements", ()) if not name.replace("-", "_").startswith(LIBRARY)]
    nlp.meta["requirements"] = [*library_requirements(nlp), *others]
    with replacing(output_dir) as folder:
        nlp.to_disk(folder)
        type(nlp.vocab.strings)(strings).to_disk(folder / "vocab" / "strings.json")  # without the sample's words
        del nlp, encoders, scorers, first
        report = {
            "megabytes": round(_bytes_in(folder) / 1e6, 1),
            "share_of_size": round(_bytes_in(folder) / size, 3),
            "sentences": len(sentences),
            "agreement": agreement(original, observe(load_pipeline(folder), sentences)),
        }
        write_json(folder / REPORT, report)
    return report


def _typical(lang: str) -> list[str]:
    """Starter text or, in a language that has none, spaCy's example sentences beside that of the others."""
    if product := product_for(lang):
        return _spread_over(*product.labelled, lang)[::_CALIBRATE_EVERY]
    module = f"{language_defaults(lang).__module__}.examples"
    examples = import_module(module).sentences if find_spec(module) else []
    return [*examples, *(text for a in registered() if a.product for text in _typical(a.product.lang)[::2])]


def _sentences(path: Path, column: str, lang: str) -> Iterator[str]:
    documents = (record for record in read_records([path], column) if isinstance(record, Document))
    return (sentence for document in documents for sentence in split_sentences(document.text, conventions_for(lang)))


def _first_of(sample: Path, column: str, lang: str) -> list[str]:
    if found := list(islice(_sentences(sample, column, lang), _SAMPLE_SENTENCES)):
        return found
    raise DomainLMError(f"The sample {sample} has no text that can be read.")


@cache
def _spread_over(starter: str, column: str, lang: str) -> list[str]:
    found = list(_sentences(template_folder() / starter, column, lang))
    return found[:: max(1, len(found) // _SAMPLE_SENTENCES)][:_SAMPLE_SENTENCES]


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
