"""Write a pipeline that links its entities to a user's terminology."""

import logging
from pathlib import Path

from spacy.language import Language

from ..errors import DomainLMError
from ..files import check_replaceable, replacing, write_json
from ..pipeline.linker import Linker
from ..pipeline.linker.terms import label_key, read_examples, read_terms
from ..pipeline.loading import load_pipeline

REPORT = "terms.json"

log = logging.getLogger(__name__)


def add_terms(
    pipeline: str | Path | Language,
    terms: Path,
    output_dir: Path,
    *,
    examples: Path | None = None,
    label: str | None = None,
    replace: bool = False,
    threshold: float | None = None,
    wording: Path | None = None,
    encoding: str | None = None,
) -> dict[str, int]:
    """The terms stand beside any that the pipeline has or, with `replace`, in their place. Returns the counts."""
    output_dir = Path(output_dir)
    if threshold is not None and not 0 <= threshold <= 1:
        raise DomainLMError("The threshold must be from 0 to 1.")
    check_replaceable(output_dir, REPORT, [terms, examples, wording])
    table = read_terms(terms, encoding)
    for entry in table.values() if label else ():
        entry.labels = entry.labels or [label_key(label or "")]
    linked = read_examples(examples, encoding) if examples else []
    nlp = load_pipeline(pipeline)
    linker = _linker_of(nlp, threshold)
    counts = dict(linker.add_terms(table, linked, replace=replace, wording=wording))
    _warn_of_labels(nlp, {own for entry in table.values() for own in entry.labels})
    nlp.config["initialize"]["components"].pop(linker.name, None)  # its paths are no longer all that it has learnt
    with replacing(output_dir) as folder:
        nlp.to_disk(folder)
        write_json(folder / REPORT, counts)
    return counts


def _linker_of(nlp: Language, threshold: float | None) -> Linker:
    """A new one comes after the pipes that set entities, and before the first that needs them."""
    name = next((name for name, pipe in nlp.components if isinstance(pipe, Linker)), None)
    if not name:
        if (name := "linker") in nlp.component_names:
            raise DomainLMError("The pipeline has a 'linker' from another library: remove or rename that pipe first.")
        metas = [nlp.get_pipe_meta(other) for other in nlp.component_names]
        last = max((n for n, meta in enumerate(metas) if "doc.ents" in meta.assigns), default=len(metas))
        before = next((n for n, meta in enumerate(metas) if n > last and "doc.ents" in meta.requires), None)
        nlp.add_pipe("domainlm_linker", name, before=None if before is None else nlp.component_names[before])
    nlp.enable_pipe(name)
    linker = nlp.get_pipe(name)
    assert isinstance(linker, Linker)
    if threshold is not None:
        linker.threshold = nlp.get_pipe_config(name)["threshold"] = threshold
    return linker


def _warn_of_labels(nlp: Language, labels: set[str]) -> None:
    finders = (name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns)
    known = {label_key(label) for name in finders for label in nlp.pipe_labels.get(name, ())}
    if known and (unknown := labels - known - {"ACTION"}):  # the verbs of steps are looked up under that label
        shown = (", ".join(sorted(names)[:10]) for names in (unknown, known))
        log.warning("No entity will be linked to concepts with the label %s: the pipeline's labels are %s.", *shown)
