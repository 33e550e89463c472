"""Run a pipeline over users' files, and write the sentences that are picked."""

import heapq
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ...errors import DomainLMError
from ...formats.documents import Document
from ...formats.label_tables import group_of
from ...formats.records import text_key
from ...formats.review.to_brat import check_untouched, write_brat
from ...formats.review.to_label_studio import write_config, write_tasks
from ...formats.tasks import Scheme, Task
from ...pipeline.labels import read_labelled
from ...pipeline.sentencizer import conventions_of
from ...text.sentences import sentence_bounds
from ..journal import Entry
from ..processing import Work
from ..runner import Job, Settings, run
from .selection import choose, with_doubts, worth
from .sentences import candidates, scheme_of

_SHORTLIST = 20_000  # only so many of the most doubtful sentences are kept in memory
_LONGEST_NOTE = 10_000  # characters; a book counts as many notes, so that some of it can be held out
_NO_FOLDERS = (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet", ".spacy", ".txt", ".ann", ".xml")

log = logging.getLogger(__name__)


def write_review(
    pipeline: str | Path | Language,
    inputs: Sequence[Path],
    output: Path,
    *,
    count: int = 100,
    labelled: Sequence[tuple[Path, str | None]] = (),
    **settings: Any,
) -> dict[str, Any]:
    """`labelled` has labels, each with its encoding, whose sentences are left out. `settings` are the runner's."""
    if count < 1:
        raise DomainLMError(f"--count is {count}; it must be 1 or more.")
    return run(_Review(Path(output), count, labelled), pipeline, inputs, Settings(**settings))


class _Review(Job):
    work = Work(candidates, pipe=with_doubts)

    def __init__(self, output: Path, count: int, labelled: Sequence[tuple[Path, str | None]]) -> None:
        self.count, self.labelled = count, labelled
        self.scheme, self.known, self.tasks = Scheme(), set[bytes](), list[Task]()
        self.for_brat = output.suffix.lower() != ".json"
        if self.for_brat:
            if output.suffix.lower() in _NO_FOLDERS:
                raise DomainLMError(
                    f"The output {output} must end in .json, for Label Studio, or be a folder for brat."
                )
            check_untouched(output)
            self.outputs = [(output.resolve() if output.name in ("", "..") else output, ())]
        else:
            if output.is_file() and b'"annotations":' in output.read_bytes():
                raise DomainLMError(f"{output} holds annotations, which would be lost: name another file.")
            self.outputs = [(output, [".json"]), (output.with_suffix(".xml"), [".xml"])]

    def check_pipeline(self, nlp: Language) -> None:
        self.scheme = scheme_of(nlp)
        if not self.scheme.shown:
            raise DomainLMError(
                "The pipeline gives no classes, entities, frames or levels: there is nothing to review."
            )
        for path, encoding in self.labelled:
            log.info("Sentences that are labelled in %s are left out.", path)
            for document in read_labelled([path], encoding=encoding, may_be_empty=True):
                for text in (record["text"] for record in document.sentences):
                    sentences = (text[start:end] for start, end in sentence_bounds(text, conventions_of(nlp)))
                    self.known.update(map(text_key, (text, *sentences)))

    def keep(self, record: Document) -> dict[str, Any]:
        """A note is known by its text, so that it is the same one in every round."""
        name, is_patient = group_of(record.row) if record.row else ("", False)
        return {"note": text_key(name if is_patient else record.text).hex(), "is_patient": is_patient}

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        counts = {"sentences": 0, "labelled_already": 0, "repeated": 0}
        seen: set[bytes] = set()

        def new() -> Iterator[tuple[Task, dict[str, float]]]:
            for entry in entries:
                for found in entry["result"]:
                    counts["sentences"] += 1
                    if (key := text_key(found["record"]["text"])) in self.known or key in seen:
                        counts["repeated" if key in seen else "labelled_already"] += 1
                    else:
                        seen.add(key)
                        part = 0 if entry["is_patient"] else found["offset"] // _LONGEST_NOTE
                        yield Task(found["record"], f"{entry['note']}-{part}", found["before"]), found["doubts"]

        shortlist = heapq.nlargest(max(_SHORTLIST, 2 * self.count), new(), key=lambda pair: worth(pair[1]))
        self.tasks = [shortlist[n][0] for n in choose([doubts for _, doubts in shortlist], self.count)]
        if len(self.tasks) < self.count:
            log.warning("The input has only %d sentences that are new.", len(self.tasks))
        # A verb that was never seen gets a roleset of its own.
        rolesets = {frame["roleset"] for task in self.tasks for frame in task.record["frames"]}
        self.scheme.rolesets = sorted({*self.scheme.rolesets, *rolesets})
        config = {} if self.for_brat else {"labelling_config": str(self.outputs[1][0])}
        return {**counts, "picked": len(self.tasks), **config}

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        if self.for_brat:
            check_untouched(path)
            write_brat(path, self.tasks, self.scheme)
        elif path.suffix == ".xml":
            write_config(path, self.scheme)
        else:
            write_tasks(path, self.tasks, self.scheme)
