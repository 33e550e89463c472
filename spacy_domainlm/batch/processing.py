"""What a worker does with some texts, in this process, in another, or on Spark."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..errors import DomainLMError
from ..formats.records import TextRecord
from ..pipeline.joining import join_docs
from ..pipeline.records import doc_to_record
from ..pipeline.retokenizing import follow_tokens
from ..pipeline.sentencizer import SECTIONS, conventions_of, mark_stretches, read_stretch
from ..text.sections import LONGEST_WHOLE, Stretch, stretches
from .vocabulary import forgetting

Text = tuple[object, str]  # after its id
Outcome = dict[str, Any]  # JSON: a "result" and perhaps a "doc", or else an "error"
Tick = Callable[[int], object]  # is told how many characters have just been read

_BATCH_CHARACTERS = 50_000


@dataclass
class Reading:
    """A text as the pipeline has read it: a doc for each stretch."""

    nlp: Language
    passages: list[tuple[Stretch, Doc]]

    @cached_property
    def doc(self) -> Doc:
        joined = join_docs(self.nlp, [doc for _, doc in self.passages])
        if len(self.passages) > 1 and SECTIONS in joined.spans:  # a section may have been cut
            mark_stretches(joined, [stretch for stretch, _ in self.passages])
        return joined


@dataclass(frozen=True)
class Work:
    """`view` makes JSON of a reading. It must be a module's own function, so that other processes can find it."""

    view: Callable[[Reading], Any]
    by_section: bool = False
    keeps_doc: bool = False
    uncut: bool = False  # even a book is read as one doc
    pipe: Callable[[Language, list[Doc]], Iterable[Doc]] | None = None  # in place of `nlp.pipe`; a module's own too

    def __call__(self, nlp: Language, texts: Sequence[Text], tick: Tick = lambda _: None) -> list[Outcome]:
        """An outcome for each text. If one fails, the others are read without it."""
        try:
            with forgetting(nlp):
                return [self._outcome(texts[number][0], reading) for number, reading in self._read(nlp, texts, tick)]
        except Exception as error:
            if len(texts) == 1:
                check_health(nlp)
                return [{"error": _reason(error)}]
        return [outcome for text in texts for outcome in self(nlp, [text])]

    def _read(self, nlp: Language, texts: Sequence[Text], tick: Tick) -> Iterator[tuple[int, Reading]]:
        for number, found in groupby(self._docs(nlp, texts, tick), key=lambda item: item[0]):
            yield number, Reading(nlp, [(stretch, doc) for _, stretch, doc in found])

    def _docs(self, nlp: Language, texts: Sequence[Text], tick: Tick) -> Iterator[tuple[int, Stretch, Doc]]:
        for batch in self._batches(nlp, texts):
            cut = [read_stretch(nlp, texts[number][1], stretch) for number, stretch in batch]
            docs = self.pipe(nlp, cut) if self.pipe else nlp.pipe(cut, batch_size=len(cut))
            for (number, stretch), doc in zip(batch, docs, strict=True):
                doc.tensor = doc.tensor[:0].copy()  # no output has it, and a book's would fill the memory
                yield number, stretch, follow_tokens(doc)
            tick(sum(stretch.end - stretch.start for _, stretch in batch))

    def _batches(self, nlp: Language, texts: Sequence[Text]) -> Iterator[list[tuple[int, Stretch]]]:
        batch, size = [], 0
        for number, (_, text) in enumerate(texts):
            whole = self.uncut or (not self.by_section and len(text) <= LONGEST_WHOLE)
            for stretch in [Stretch(1, "", 0, len(text))] if whole else stretches(text, conventions_of(nlp)):
                batch.append((number, stretch))
                if (size := size + stretch.end - stretch.start) >= _BATCH_CHARACTERS:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def _outcome(self, name: object, reading: Reading) -> Outcome:
        outcome = {"result": self.view(reading)}
        if self.keeps_doc:
            reading.doc.user_data["id"] = name
            outcome["doc"] = base64.b64encode(DocBin(docs=[reading.doc], store_user_data=True).to_bytes()).decode()
        return outcome


def annotations(reading: Reading) -> TextRecord:
    """The view of `annotate`."""
    return doc_to_record(reading.doc)


def check_health(nlp: Language) -> None:
    """Stop if the trouble lies with the pipeline or the machine, which would otherwise reject every record."""
    try:
        with forgetting(nlp):
            nlp("The patient is stable.")
    except Exception as error:
        raise DomainLMError(f"The pipeline fails on a plain sentence ({type(error).__name__}: {error}).") from None


def _reason(error: Exception) -> str:
    """Other libraries' messages may quote the text."""
    if isinstance(error, UnicodeEncodeError):
        return "the text has half of a surrogate pair, which is no character."
    return str(error) if isinstance(error, DomainLMError) else f"the pipeline failed on it ({type(error).__name__})."
