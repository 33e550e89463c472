"""What an annotation can do, and the list of those that are registered."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from spacy.language import Language
from spacy.tokens import Doc, Span

from ...errors import DomainLMError
from ...formats.records import Bounds, EntityRecord, LabelledSpan, TextRecord

Fields = TypeVar("Fields", bound=TextRecord)
Components = dict[str, dict[str, Any]]  # the `[components]` of a training config


class Tally(NamedTuple):
    """One text's part in a figure, which is the summed `amount` over the summed `total`.

    A figure with groups is the mean over those that have any `support`.
    """

    figure: str
    amount: float
    total: float
    group: str = ""
    support: int = 1


@dataclass(frozen=True)
class Product:
    """A bundled pipeline. Each of its texts is a path in the bundled data, with its column."""

    lang: str
    name: str
    example: str
    labelled: tuple[str, str]
    unlabelled: tuple[str, str]


class Annotation(Generic[Fields]):
    """A head needs `fields` and `write`; `read` to be trained from files; and `items` and `figures` to be scored."""

    fields: Mapping[str, Any] = {}  # its keys in a record, with their types
    figures: Mapping[str, str | None] = {}  # titles by name; None hides the figure of an earlier annotation
    product: Product | None = None
    late = False  # it builds on the others, whenever they are registered
    judged_spans: str | None = None  # the group of `doc.spans` that holds what `judged` gives

    def write(self, doc: Doc, record: Fields) -> None:
        """Put what the doc has of this annotation into the record."""

    def write_gold(self, doc: Doc, record: Fields) -> None:
        """The same for a training doc, which may say where its labels are unknown."""
        self.write(doc, record)

    def read(self, record: Fields, doc: Doc) -> None:
        """Put the record's labels, if it has any, on a training doc."""

    def tidy(self, record: Fields) -> None:
        """Settle what a user's record says twice, or in another form. A `DomainLMError` is a mistake in the file."""

    def items(self, record: Fields) -> Mapping[str, Set[Hashable]]:
        """The record's labels by kind, as values that are equal if the labels are."""
        return {}

    def judged(self, record: Fields) -> Sequence[EntityRecord]:
        """The record's spans that can have an assertion."""
        return ()

    def numbers(self, record: Fields) -> Mapping[str, float]:
        """The record's scores on a scale."""
        return {}

    def tally(self, gold: Fields, found: Fields) -> Iterable[Tally]:
        """By default KIND_p, KIND_r and KIND_f for each kind of item."""
        given = self.items(found)
        return (tally for kind, wanted in self.items(gold).items() for tally in matches(kind, wanted, given[kind]))

    def details(self, pairs: Sequence[tuple[Fields, Fields]]) -> dict[str, Any]:
        """Tables that `evaluate` gives beside the figures, from gold and found records."""
        return {}

    def describe(self, doc: Doc) -> Iterable[str]:
        """Lines for a worked example."""
        return ()

    def configure(self, records: Sequence[Fields], nlp: Language, components: Components) -> None:
        """For a new project: add the config block of the head, if these training records call for it."""

    def prepare_to_join(self, docs: Sequence[Doc]) -> None:
        """Change the docs of one text's stretches, before they become one doc."""

    def is_given_by(self, nlp: Language) -> bool:
        """Whether its figures apply to the pipeline, where the fields of the records do not show that."""
        return True

    def is_in(self, record: Fields) -> bool:
        return any(name in record for name in self.fields)

    def is_scored_in(self, record: Fields) -> bool:
        """Whether a gold record has labels to score against."""
        return self.is_in(record)


_registered: dict[str, Annotation[Any]] = {}


def register(annotation: Annotation[Any]) -> None:
    """From now on every command carries this annotation. Each one sees the work of those registered before it."""
    _registered[f"{type(annotation).__module__}.{type(annotation).__qualname__}"] = annotation


def registered() -> list[Annotation[Any]]:
    return sorted(_registered.values(), key=lambda annotation: annotation.late)


def product_for(lang: str | None) -> Product | None:
    return next((a.product for a in registered() if a.product and a.product.lang == lang), None)


def has_factory(nlp: Language, factory: str) -> bool:
    return any(nlp.get_pipe_meta(name).factory == factory for name in nlp.pipe_names)


def matches(kind: str, gold: Set[Hashable], found: Set[Hashable]) -> Iterator[Tally]:
    """Precision, recall and F1."""
    right = len(gold & found)
    yield Tally(f"{kind}_p", right, len(found))
    yield Tally(f"{kind}_r", right, len(gold))
    yield Tally(f"{kind}_f", 2 * right, len(gold) + len(found))


def macro_f(figure: str, gold: Set[str], found: Set[str]) -> Iterator[Tally]:
    """The mean F1 of the labels that the gold texts have."""
    for label in gold | found:
        yield Tally(figure, 2 * (label in gold & found), (label in gold) + (label in found), label, label in gold)


def head_block(factory: str, architecture: str, sizes: Mapping[str, float], **settings: Any) -> dict[str, Any]:
    """The config of a head on the frozen encoder."""
    listener = {"@architectures": "spacy-transformers.TransformerListener.v1", "grad_factor": 0.0}
    tok2vec = {**listener, "pooling": {"@layers": "reduce_mean.v1"}}
    return {"factory": factory, **settings, "model": {"@architectures": architecture, **sizes, "tok2vec": tok2vec}}


def bounds_of(span: Span) -> Bounds:
    return {"start": span.start_char, "end": span.end_char}


def labelled(span: Span) -> LabelledSpan:
    return {**bounds_of(span), "label": span.label_}


def span_at(doc: Doc, bounds: Bounds) -> Span:
    """The doc's span at these offsets, with their label if they have one."""
    span = doc.char_span(bounds["start"], bounds["end"], str(bounds.get("label", "")))
    if span is None:
        raise DomainLMError(f"the span {bounds['start']}-{bounds['end']} is not whole words of the text")
    return span
