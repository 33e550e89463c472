"""Training sentences rewritten as brief notes have them, with their labels."""

import random
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator

from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import DomainLMError
from ..formats.records import edges, spans_in, trimmed
from .callbacks import CONTEXT, PLACE
from .records import gold_record, record_to_doc
from .sentencizer import conventions_of

_BULLETS = ("- ", "-", "• ", "* ", "1. ", "3) ")
_WITH_BULLET, _WITHOUT_STOP = 0.15, 0.3  # of the copies


@registry.augmenters("domainlm.Brief.v1")
def create_brief_augmenter(
    share: float = 0.3, keep: bool = True, fillers: list[str] | None = None
) -> Callable[[Language, Example], Iterator[Example]]:
    """Copy this `share` of the examples without `fillers`: by default the language's articles and forms of "be".

    Some copies get a bullet, or lose their full stop. Unless `keep`, a copy takes the place of its original.
    An example always gets the same copy, so that a frozen encoder reads it once.
    """
    if not 0 <= share <= 1:
        raise DomainLMError(f"The augmenter's share is {share}; it must be from 0 to 1.")

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        words = conventions_of(nlp).fillers if fillers is None else {word.lower() for word in fillers}
        if not words:
            raise DomainLMError(f"Give the augmenter `fillers`: the words that brief notes in '{nlp.lang}' leave out.")
        draw = random.Random(example.reference.text)
        copy = brief_copy(nlp, example.reference, words, draw) if draw.random() < share else None
        if copy is None or keep:
            yield example
        if copy is not None:
            yield Example(nlp.make_doc(copy.text), copy)

    return augment


def brief_copy(nlp: Language, doc: Doc, fillers: Collection[str], draw: random.Random) -> Doc | None:
    """None if the doc has no filler, or if a label would lose all its words. A word inside an entity stays."""
    gone = [
        t
        for t in doc
        if t.lower_ in fillers and t.whitespace_ and not t.ent_type and (t.is_lower or not t.i or doc.text.isupper())
    ]
    if not gone:
        return None
    gone += [doc[-1]] if doc[-1].text == "." and draw.random() < _WITHOUT_STOP else []
    dropped = [at for token in gone for at in range(token.idx, token.idx + len(token.text_with_ws))]
    record, lost = gold_record(doc), set(dropped)
    text = "".join(character for at, character in enumerate(record["text"]) if at not in lost)
    if record["text"][0].isupper() and len(text[:1].upper()) == 1:
        text = text[0].upper() + text[1:]
    bullet = draw.choice(_BULLETS) if text[:1].isalpha() and draw.random() < _WITH_BULLET else ""
    record["text"] = bullet + text
    del record["words"]
    for span in spans_in(record):
        span.update(trimmed(record["text"], *(len(bullet) + at - bisect_left(dropped, at) for at in edges(span))))
        if span["start"] >= span["end"]:
            return None
    copy = record_to_doc(nlp, record)
    copy.user_data[CONTEXT] = doc.user_data.get(CONTEXT, ())
    copy.user_data[PLACE] = doc.user_data.get(PLACE, (doc.text, None))  # it is no second document
    return copy
