"""A trained pipeline's scores on labelled docs, and a worked example of what it finds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.metrics import classification_report
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy.util import minibatch
from tqdm import tqdm

from ..errors import DomainLMError
from ..formats.documents import find_files
from ..models.checkpoints import pretraining_report
from ..pipeline import evidence, frames, steps
from ..pipeline.loading import load_pipeline

SCORES = {
    "cats_macro_f": "Procedural macro F1",
    "ents_f": "Entity F1",
    "srl_predicate_r": "Predicate recall",
    "srl_predicate_p": "Predicate precision",
    "srl_sense_acc": "Sense accuracy",
    "srl_argument_f": "Argument F1",
    "steps_f": "Step F1",
    "icf_macro_f": "Domain macro F1",
    "icf_level_mae": "Level MAE",
    "icf_domains_per_doc": "Domains per sentence",
    "icf_false_alarms": "False alarms",
}
EXAMPLES = {
    "en": "After the gallbladder was retracted, the cystic duct was clipped with a Hem-o-lok and divided.",
    "nl": "Pt loopt o.l.v. fysio met rollator over de gang. Infuus loopt goed. Is erg somber.",
}


def evaluate_pipeline(
    pipeline: str | Path | Language, data: Path, example: str | None = None, *, gold_predicates: bool = False
) -> dict[str, Any]:
    """Score on a `.spacy` file, or a folder of them. The tokens are the gold ones if they were so in training."""
    find_files([data], [".spacy"])
    nlp = load_pipeline(pipeline)
    examples = list(Corpus(data, gold_preproc=nlp.config["corpora"].get("dev", {}).get("gold_preproc", False))(nlp))
    annotated = _with_gold_predicates(nlp, examples) if gold_predicates else nlp.pipe(e.predicted for e in examples)
    docs = tqdm(annotated, "Evaluating", len(examples), delay=2, mininterval=2)
    examples = [Example(doc, example.reference) for doc, example in zip(docs, examples, strict=True)]
    found = Scorer(nlp).score(examples)
    if "icf_macro_f" in found:  # its labels are not exclusive, and are scored as domains
        found["cats_macro_f"] = None
    report = encoder_report(nlp)
    return {
        "lang": nlp.lang,
        "docs": len(examples),
        "scores": {name: round(found[name], 4) for name in SCORES if found.get(name) is not None},
        "sentence_classes": found.get("icf_per_domain") or _sentence_classes(examples),
        "entity_labels": found.get("ents_per_type") or {},
        "example": describe(nlp(example or EXAMPLES.get(nlp.lang or "", EXAMPLES["en"]))),
        "heldout_losses": [report["heldout_loss_before"], report["heldout_loss"]] if report else None,
    }


def _with_gold_predicates(nlp: Language, examples: list[Example]) -> Iterator[Doc]:
    """Run the pipeline up to its `srl`, and have that label the predicates of the references."""
    if "srl" not in nlp.pipe_names or not any(frames.KEY in example.reference.spans for example in examples):
        raise DomainLMError("Gold predicates need a pipeline with an 'srl', and docs with frames.")
    srl: Any = nlp.get_pipe("srl")
    later = nlp.pipe_names[nlp.pipe_names.index("srl") :]
    for batch in minibatch(examples, 64):
        docs = list(nlp.pipe((example.predicted for example in batch), disable=later))
        given = list(map(_gold_predicates, batch))
        srl.set_annotations(docs, srl.predict(docs, given))
        yield from nlp.pipe(docs, disable=[name for name in nlp.pipe_names if name not in later[1:]])


def _gold_predicates(example: Example) -> set[int]:
    """With gold tokens, spaCy's reader drops the span groups of a doc of one token, which can have no argument."""
    found = frames.get_frames(example.reference) if frames.KEY in example.reference.spans else []
    return {int(i) for frame in found for i in example.alignment.y2x[frame.predicate.start][:1]}


def encoder_report(nlp: Language) -> dict[str, Any] | None:
    """What `domainlm pretrain` wrote about the encoder that the pipeline was trained on, if it made that."""
    encoder = nlp.config["paths"].get("encoder")
    return pretraining_report(encoder) if encoder else None


def _sentence_classes(examples: list[Example]) -> dict[str, Any]:
    """The table of the paper's task A: precision, recall and F1 for each class, their means, and accuracy."""
    pairs = [(e.reference.cats, e.predicted.cats) for e in examples if e.reference.cats and e.predicted.cats]
    if not pairs:
        return {}
    gold, predicted = ([max(cats, key=cats.__getitem__) for cats in side] for side in zip(*pairs, strict=True))
    return classification_report(gold, predicted, output_dict=True, zero_division=0)


def describe(doc: Doc) -> list[str]:
    """A doc's annotations as lines of text."""
    lines = [doc.text]
    lines += [f"  {label} {probability:.2f}" for label, probability in doc.cats.items() if probability >= 0.5]
    lines += [f"  {entity.label_}: {entity.text}" for entity in doc.ents]
    for frame in frames.get_frames(doc) if frames.KEY in doc.spans else ():
        lines.append(f"  {frame.roleset}: " + " ".join(f"[{a.label_} {a.text}]" for a in frame.arguments))
    for step in steps.get_steps(doc) if steps.KEY in doc.spans else ():
        parts = [f"{name}: {part.text}" for name in steps.PARTS if (part := getattr(step, name))]
        lines.append(f"  Step {step.order}: " + " | ".join([step.action.text, *parts, step.status]))
    for span in evidence.get_evidence(doc) if evidence.KEY in doc.spans else ():
        lines.append(f"  {span.label_} level {evidence.level_of(span):.1f}: {span.text}")
    if doc.has_extension("masked_lm_fingerprint") and doc._.masked_lm_fingerprint and doc._.pseudo_perplexity:
        lines.append(f"  Pseudo-perplexity {doc._.pseudo_perplexity:.2f}")
    return lines
