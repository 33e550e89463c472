"""The `steps` component, which reads steps off frames and entities by rules."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example

from ...errors import DomainLMError
from ...models.encoder import sentences_of
from ...pipeline import frames
from ...pipeline.head import gold_offsets
from ...pipeline.sentencizer import LISTS, SECTIONS, kinds_by_token, mark_sections
from ...text.sections import BEFORE_THE_OPERATION
from .rules import parts
from .rules.clauses import runs_of
from .rules.order import Sentences, order_of_doing
from .rules.referents import referent_of
from .rules.status import is_history_or_consent, status_of
from .steps import KEY, Step, get_steps, set_steps

_RUN = 3  # sentences

log = logging.getLogger(__name__)


class StepExtractor(Pipe):
    """Makes a step of each frame, except in history, consent, and sentences that a `textcat` finds not procedural."""

    def __init__(self, name: str, category: str, threshold: float, instrument_label: str) -> None:
        self.name = name
        self.category = category
        self.threshold = threshold
        self.instrument_label = instrument_label

    def __call__(self, doc: Doc) -> Doc:
        if frames.KEY not in doc.spans:
            raise DomainLMError(f"'{self.name}' needs frames: put 'srl' before it in the pipeline.")
        if not doc.has_annotation("ENT_IOB"):
            raise DomainLMError(f"'{self.name}' needs entities: put 'ner' before it in the pipeline.")
        tools = {entity.start: entity for entity in doc.ents if entity.label_ == self.instrument_label}
        found = [(run, self._actions(run, whole)) for whole in sentences_of([doc])[0] for run in runs_of(whole)]
        mark_sections(doc)
        sections, lists = kinds_by_token(doc, SECTIONS), kinds_by_token(doc, LISTS)
        sentences = _without_history(found, sections)
        steps = []
        for number, (sentence, actions) in enumerate(sentences):
            own = [tools[i] for i in range(sentence.start, sentence.end) if i in tools]
            context = sentences[max(0, number - 3) : number + 1]
            steps += [
                Step(
                    frame.predicate,
                    parts.target_of(frame),
                    referent_of(frame, context, self.instrument_label),
                    parts.instrument_of(frame, actions, own),
                    parts.location_of(frame),
                    status_of(frame, actions, sentence, lists[frame.predicate.start]),
                )
                for frame in actions
            ]
        # What a findings section tells ahead of the procedure was done in the course of it.
        opening = next((step.action.start for step in steps if sections[step.action.start] != "findings"), 0)
        ordered = sorted(order_of_doing(sentences), key=lambda i: steps[i].action.start < opening)
        numbers = {i: order for order, i in enumerate(ordered, 1)}
        set_steps(doc, (replace(step, order=numbers[i]) for i, step in enumerate(steps)))
        return doc

    def _actions(self, run: Span, sentence: Span) -> list[frames.Frame]:
        if (sentence._.cats or {}).get(self.category, 1.0) < self.threshold or is_history_or_consent(run):
            return []
        found = frames.get_frames(run)
        return [frame for frame in found if parts.is_an_action(frame, found)]

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """A step is right if its action, target, instrument and status all are."""
        counts = PRFScore()
        labelled = [example for example in examples if KEY in example.reference.spans]
        for example in labelled:
            counts.score_set(
                {_signature(step, lambda s: (s.start_char, s.end_char)) for step in get_steps(example.predicted)},
                {_signature(step, lambda s, e=example: gold_offsets(e, s)) for step in get_steps(example.reference)},
            )
        return {f"steps_{measure}": value if labelled else None for measure, value in counts.to_dict().items()}


def _without_history(sentences: Sentences, sections: Sequence[str]) -> Sentences:
    """A run of sentences with actions is the operation, even if no heading has ended the history."""
    kinds = [sections[_first_word(sentence)] for sentence, _ in sentences]
    counts = [bool(actions) and kind != "procedure" for (_, actions), kind in zip(sentences, kinds, strict=True)]
    kept, begun = [], False
    for number, (sentence, actions) in enumerate(sentences):
        before = kinds[number] in BEFORE_THE_OPERATION
        begun = before and (begun or sum(counts[number : number + _RUN]) == _RUN)
        kept.append((sentence, [] if before and not begun else actions))
    return kept


def _first_word(sentence: Span) -> int:
    return next((token.i for token in sentence if not token.is_space), sentence.start)


def _signature(step: Step, offsets: Any) -> tuple[Any, ...]:
    return offsets(step.action)[0], step.status, *(offsets(s) if s else None for s in (step.target, step.instrument))


@Language.factory(
    "domainlm_steps",
    requires=["doc.sents", "doc.ents", "doc._.frames"],
    assigns=["doc.spans", "doc._.steps", "span._.steps"],
    default_config={"category": "PROCEDURAL", "threshold": 0.5, "instrument_label": "INSTRUMENT"},
    default_score_weights={"steps_f": 1.0, "steps_p": 0.0, "steps_r": 0.0},
)
def make_steps(nlp: Language, name: str, category: str, threshold: float, instrument_label: str) -> StepExtractor:
    if nlp.lang != "en":
        log.warning("The rules of '%s' are for English, and this pipeline's language is '%s'.", name, nlp.lang)
    return StepExtractor(name, category, threshold, instrument_label)
