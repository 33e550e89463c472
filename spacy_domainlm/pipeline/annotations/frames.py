"""Frames."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

from spacy.language import Language
from spacy.tokens import Doc

from ...formats.records import FrameRecord, TextRecord, edges
from ..frames import KEY, Frame, get_frames, set_frames
from ..srl_scorer import with_continuations
from .base import Annotation, Components, Tally, bounds_of, head_block, labelled, matches, span_at


class Frames(Annotation[TextRecord]):
    fields = {"frames": list[FrameRecord]}
    figures = {
        "srl_predicate_r": "Predicate recall",
        "srl_predicate_p": "Predicate precision",
        "srl_sense_acc": "Sense accuracy",
        "srl_argument_f": "Argument F1",
    }

    def write(self, doc: Doc, record: TextRecord) -> None:
        if KEY in doc.spans:
            record["frames"] = list(map(_record, get_frames(doc)))

    def read(self, record: TextRecord, doc: Doc) -> None:
        if "frames" in record:
            parts = ((f, tuple(span_at(doc, argument) for argument in f["arguments"])) for f in record["frames"])
            set_frames(doc, [Frame(span_at(doc, frame), frame["roleset"], arguments) for frame, arguments in parts])

    def items(self, record: TextRecord) -> Mapping[str, Set[Hashable]]:
        frames = record.get("frames", ())
        return {
            "predicates": {(edges(frame), frame["roleset"]) for frame in frames},
            "arguments": {
                (edges(frame), *argument)
                for frame in frames
                for argument in with_continuations((a["label"], edges(a)) for a in frame["arguments"])
            },
        }

    def tally(self, gold: TextRecord, found: TextRecord) -> Iterable[Tally]:
        wanted, given = self.items(gold), self.items(found)
        places = [set(map(edges, record["frames"])) for record in (gold, found)]
        yield from matches("srl_predicate", *places)
        yield Tally("srl_sense_acc", len(wanted["predicates"] & given["predicates"]), len(places[0] & places[1]))
        yield from matches("srl_argument", wanted["arguments"], given["arguments"])

    def describe(self, doc: Doc) -> Iterable[str]:
        for frame in get_frames(doc) if KEY in doc.spans else ():
            yield f"{frame.roleset}: " + " ".join(f"[{a.label_} {a.text}]" for a in frame.arguments)

    def configure(self, records: Sequence[TextRecord], nlp: Language, components: Components) -> None:
        if any(record.get("frames") for record in records):
            sizes = {"width": 256, "depth": 2, "dropout": 0.2}
            components["srl"] = head_block("domainlm_srl", "domainlm.RoleLabeller.v1", sizes, whole_spans=True)


def _record(frame: Frame) -> FrameRecord:
    arguments = list(map(labelled, frame.arguments))
    return {**bounds_of(frame.predicate), "roleset": frame.roleset, "score": frame.score, "arguments": arguments}
