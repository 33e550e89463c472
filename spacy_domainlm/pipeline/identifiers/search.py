"""Find the identifiers of whole documents: by their form, with a model, and wherever they occur again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice

from ...text.conventions import conventions_for, kind_of, language_defaults
from .dates import find_bare_dates
from .eponyms import Eponyms
from .finders import Finder
from .found import KINDS, Found, merge
from .layout import Layout
from .mentions import Mentions, listed
from .patterns import find_forms
from .people import find_partner, find_titled_names, whole_name, with_title
from .places import find_places, is_general, whole_place
from .words import NO_NAMES

_SENTENCES_AT_ONCE = 512


class Search:
    """`titles` says whether a title goes with its name. The lists are the user's, and `keep` has more eponyms."""

    def __init__(
        self,
        finder: Finder,
        lang: str = "en",
        *,
        titles: bool = False,
        people: Iterable[str] = (),
        places: Iterable[str] = (),
        keep: Iterable[str] = (),
    ) -> None:
        self.finder, self.conventions, self.titles = finder, conventions_for(lang), titles
        self._stop_words = language_defaults(lang).stop_words
        self._day_first = lang != "en"
        self.eponyms = Eponyms(keep)
        self.listed = listed(self.eponyms, people, places)

    def __call__(self, documents: Sequence[str]) -> list[list[Found]]:
        """What to replace in each document, in order and without overlap."""
        layouts = [Layout.of(document, self.conventions) for document in documents]
        guesses = self._guess(layout.text[start:end] for layout in layouts for start, end in layout.sentences)
        found = []
        for layout in layouts:
            guessed = [
                Found(start + span.start, start + span.end, span.label)
                for (start, _), spans in zip(layout.sentences, guesses, strict=False)
                for span in spans
            ]
            found.append(list(map(layout.in_document, self._find(layout, guessed))))
        return found

    def with_values(self, document: str, spans: list[Found], values: Sequence[object]) -> list[Found]:
        """`spans`, and the places where a value that belongs to this document stands in it."""
        if not values:
            return spans
        layout, known = Layout.of(document, self.conventions), Mentions(self.eponyms)
        for value in values:
            known.add_value(value)
        return merge(document, [*spans, *map(layout.in_document, self._whole(layout.text, known.find(layout.text)))])

    def _guess(self, sentences: Iterator[str]) -> Iterator[list[Found]]:
        while batch := list(islice(sentences, _SENTENCES_AT_ONCE)):
            yield from self.finder(batch)

    def _find(self, layout: Layout, guessed: Sequence[Found]) -> list[Found]:
        text = layout.text
        forms, places = list(find_forms(text)), list(find_places(text))
        forms += find_bare_dates(text) if self._day_first else ()
        taken = {index for span in (*forms, *places) for index in range(span.start, span.end)}
        titled = [span for span in find_titled_names(text) if span.start not in taken]
        common, firsts = {word for word in text.split() if word.islower()}, {start for start, _ in layout.sentences}

        def is_ordinary(span: Found) -> bool:
            """A sentence's first word that has its capital from that, or a heading."""
            name = text[span.start : span.end]
            usual = name.lower() in common or name.lower() in self._stop_words
            heading = (text.startswith(":", span.end) or name.isupper()) and kind_of(name, self.conventions.sections)
            return bool(heading) or (span.start in firsts and name.istitle() and usual)

        likely = [
            span
            for span in guessed
            if not ({span.start, span.end - 1} <= taken or is_ordinary(span) or self._is_medicine(text, span))
        ]
        partners = [partner for span in (*titled, *likely) for partner in find_partner(text, span)]
        likely += [partner for partner in partners if not self._is_medicine(text, partner)]
        again = Mentions(self.eponyms)
        for start, end, label in (*titled, *forms, *places, *likely):
            if label not in ("DATE", "AGE"):
                again.add(text[start:end], label, any_case=text[start:end].islower())
        own = filterfalse(is_ordinary, self.listed.find(text))
        repeated = (span for span in chain(own, again.find(text)) if span.start not in taken)
        return merge(text, [*forms, *self._whole(text, (*places, *titled, *likely, *repeated))])

    def _is_medicine(self, text: str, span: Found) -> bool:
        name = text[span.start : span.end]
        is_no_name = len(name) == 1 or name.casefold() in NO_NAMES or is_general(name)
        return span.label in KINDS and (is_no_name or self.eponyms.covers(text, span))

    def _whole(self, text: str, spans: Iterable[Found]) -> list[Found]:
        whole: list[Found] = []
        for span in merge(text, spans):
            if span.label in KINDS:
                span = (whole_name if span.label == "PERSON" else whole_place)(text, span)
            # "The Royal in Leeds" is one place.
            if whole and whole[-1].label == span.label == "GPE" and text[whole[-1].end : span.start] == " in ":
                span = span._replace(start=whole[-1].end)
            whole.append(with_title(text, span) if self.titles else span)
        return merge(text, whole)
