"""The one runner of the commands that read notes: it streams, resumes, and loses no record."""

import base64
import json
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from tqdm import tqdm

from .. import __version__
from ..errors import DomainLMError
from ..files import files_digest
from ..formats.columns import Reject
from ..formats.docbin import MAX_CHARACTERS, write_docbin
from ..formats.documents import Document, find_files, read_records, visible_files
from ..formats.jsonl import write_jsonl
from ..formats.tables import TABLE_OUTPUTS, Rereadable
from ..models.runtime import release_memory
from ..permissions import made_from
from ..pipeline.loading import load_pipeline, use_gpu
from .identity import pipeline_digest
from .journal import FORMAT_VERSION, Entry, Journal, cannot_write, open_journal
from .outputs import check_new, check_outputs
from .processing import Outcome, Text, Tick, Work, check_health
from .vocabulary import adopt, borrow
from .workers import Chunks, Outcomes, Source, in_processes

DOCBIN = ".spacy"
OUTPUTS = (*TABLE_OUTPUTS, DOCBIN)
# A chunk is what a kill can cost. An unfinished run's journal counts on these, so they go with its FORMAT_VERSION.
_CHUNK_RECORDS, _CHUNK_CHARACTERS = 256, 40_000

InputRecord = Document | Reject
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What all these commands take. docs/running.md explains them."""

    text_col: str = "text"
    encoding: str | None = None
    separator: str | None = None
    overwrite: bool = False
    workers: int = 1
    spark_master: str | None = None
    gpu_id: int = -1

    def __post_init__(self) -> None:
        if self.workers < 1:
            raise DomainLMError(f"--workers is {self.workers}; it must be 1 or more.")
        if self.workers > 1 and self.spark_master:
            raise DomainLMError("--workers and --spark-master both say where to run: give one of them.")


class Job:
    """What differs between the commands."""

    work: Work
    outputs: Sequence[tuple[Path, Collection[str]]]  # the main one first, each with the endings that it may have
    other_cols: Sequence[str] = ()
    shows_ids = True  # or else a reject has its place alone
    has_small_pipeline = False  # which can be sent to Spark's executors
    options: Sequence[object] = ()  # what else an unfinished run must share with the one that takes it up

    def check(self, number: int, record: Document) -> None:
        """See each record before the run starts."""

    def check_all(self, records: int) -> None:
        """Having seen them all."""

    def check_pipeline(self, nlp: Language) -> None:
        """Refuse a pipeline that cannot do this job."""

    def keep(self, record: Document) -> dict[str, Any]:
        """What `write` needs of a record, apart from its number, id, file and pages."""
        return {}

    def entry(self, record: Document, outcome: Outcome) -> Entry:
        """What the journal holds of a record, apart from its number."""
        return {"id": record.id, "file": str(record.file), "pages": record.pages, **self.keep(record), **outcome}

    def write(self, path: Path, entries: Iterable[Entry]) -> None:
        """Write one of the outputs. The entries can be read more than once."""
        raise NotImplementedError

    def summarize(self, entries: Iterable[Entry]) -> dict[str, Any]:
        return {}


def run(job: Job, pipeline: str | Path | Language, inputs: Sequence[Path], settings: Settings) -> dict[str, Any]:
    """Returns the counts. There is a `rejects` among them only if there were any."""
    files, output = find_files(inputs), job.outputs[0][0]
    rejects = output.with_name(f"{output.name}.rejects.jsonl")
    outputs = [*job.outputs, (rejects, [".jsonl"])]
    check_outputs(outputs, [*files, *map(Path, inputs)])
    _tell_of_other_files(inputs, files)

    def records() -> Iterator[InputRecord]:
        return read_records(files, settings.text_col, settings.encoding, settings.separator, job.other_cols)

    with ExitStack() as stack, made_from(files):
        journal, *_ = [stack.enter_context(open_journal(path)) for path, _ in job.outputs]
        own = json.loads(journal.facts.get("writing", "[]"))  # what a run that was killed at its very end wrote
        if not settings.overwrite:
            check_new(path for path, _ in outputs if str(path.resolve()) not in own)
        facts = {"input": files_digest(files)}
        count, characters = _survey(job, records())
        work = replace(job.work, keeps_doc=output.suffix.lower() == DOCBIN)
        if work.keeps_doc and characters > MAX_CHARACTERS:
            raise DomainLMError(f"A DocBin holds {MAX_CHARACTERS:,} characters: split the input, or write Parquet.")
        facts["pipeline"], process = _prepare(job, work, pipeline, settings)
        release_memory()
        reading = [settings.text_col, *job.other_cols, settings.encoding, settings.separator, count, *job.options]
        facts["command"] = json.dumps([type(job).__name__, *reading])
        facts["version of the library"] = f"{__version__} {FORMAT_VERSION}"
        _take_up(journal, facts, output, settings.overwrite)
        _fill(journal, job, records(), process, count, characters)
        if files_digest(files) != facts["input"]:
            journal.finished = True
            raise DomainLMError("The input changed while it was being read, so nothing was written: run it again.")
        journal.note("writing", json.dumps([str(path.resolve()) for path, _ in outputs]))
        summary = {"records": count, **_write(job, journal, rejects)}
        journal.finished = True
    return summary


def _tell_of_other_files(inputs: Sequence[Path], files: Sequence[Path]) -> None:
    for folder in filter(Path.is_dir, map(Path, inputs)):
        if others := set(visible_files(folder)) - set(files):
            endings = ", ".join(sorted({path.suffix.lower() or "none" for path in others}))
            log.warning("%d files in %s are of a kind that is not read (endings: %s).", len(others), folder, endings)


def _survey(job: Job, records: Iterable[InputRecord]) -> tuple[int, int]:
    """Read all first, so that a table with a bad end costs no night's work. Counts the records and the characters."""
    count = characters = 0
    for count, record in enumerate(tqdm(records, "Checking", unit=" records", delay=5, mininterval=2, leave=False), 1):
        if isinstance(record, Document):
            characters += len(record.text)
            job.check(count, record)
    job.check_all(count)
    if not count:
        log.warning("The input has no records, so the output will be empty.")
    return count, characters


Process = Callable[[Chunks, Tick], Outcomes]


def _prepare(job: Job, work: Work, pipeline: str | Path | Language, settings: Settings) -> tuple[str, Process]:
    """The pipeline's digest, and what turns chunks into outcomes. Only a run in this process keeps the pipeline."""
    named = not isinstance(pipeline, Language)
    if settings.gpu_id >= 0 and not named:
        raise DomainLMError("gpu_id cannot move a pipeline that is loaded: give its name or folder.")
    use_gpu(settings.gpu_id)
    nlp = load_pipeline(pipeline)
    job.check_pipeline(nlp)
    digest = pipeline_digest(nlp, as_stored=named)
    nlp = adopt(nlp) if named else borrow(nlp)
    check_health(nlp)
    if settings.workers == 1 and not settings.spark_master:
        return digest, lambda chunks, tick: (work(nlp, chunk, tick) for chunk in chunks)
    source = Source.of(pipeline, digest, settings.gpu_id)
    if not (master := settings.spark_master):
        return digest, lambda chunks, _: in_processes(work, source, chunks, settings.workers)
    if not named and not job.has_small_pipeline:
        raise DomainLMError("On Spark, give the pipeline's name or folder: each executor loads it.")
    from .spark import on_spark

    return digest, lambda chunks, _: on_spark(work, source, chunks, master)


def _take_up(journal: Journal, facts: dict[str, str], output: Path, overwrite: bool) -> None:
    changed = [name for name, value in facts.items() if journal.facts.get(name) != value]
    if journal.chunks and changed:
        if not overwrite:
            raise DomainLMError(
                f"An unfinished run for {output} had another {changed[0]}. Pass --overwrite to start anew."
            )
        log.warning("The unfinished run for %s had another %s: starting anew.", output, changed[0])
    if changed:
        journal.restart(facts)


def _fill(journal: Journal, job: Job, records: Iterable[InputRecord], process: Process, count: int, size: int) -> None:
    """Process the chunks that the journal lacks."""
    chunks = _chunks(records)
    done = read = 0
    for chunk in islice(chunks, journal.chunks):
        done, read = done + len(chunk), read + sum(len(text) for _, text in _texts(chunk))
    if done:
        log.info("Resuming after %d of %d records.", done, count)
    if done == count:
        return
    waiting: deque[list[InputRecord]] = deque()

    def texts() -> Iterator[list[Text]]:
        for chunk in chunks:
            waiting.append(chunk)
            yield _texts(chunk)

    # No smoothing, since results come in bursts.
    bar = tqdm(
        None, "Reading", size, initial=read, unit=" characters", unit_scale=True, delay=2, mininterval=2, smoothing=0
    )
    with bar, closing(process(texts(), bar.update)) as results:
        for outcomes in map(iter, results):
            chunk = waiting.popleft()
            journal.append([_entry(job, number, record, outcomes) for number, record in enumerate(chunk, done + 1)])
            done, read = done + len(chunk), read + sum(len(text) for _, text in _texts(chunk))
            bar.set_postfix_str(f"{done:,} of {count:,} records", refresh=False)
            bar.update(read - bar.n)


def _chunks(records: Iterable[InputRecord]) -> Iterator[list[InputRecord]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record.text) if isinstance(record, Document) else 0
        if len(chunk) == _CHUNK_RECORDS or size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _texts(chunk: Iterable[InputRecord]) -> list[Text]:
    return [(record.id, record.text) for record in chunk if isinstance(record, Document)]


def _entry(job: Job, number: int, record: InputRecord, outcomes: Iterator[Outcome]) -> Entry:
    if isinstance(record, Document):
        if "error" not in (outcome := next(outcomes)):
            return {"number": number, **job.entry(record, outcome)}
        record = Reject(record.place, outcome["error"], record.id)
    return {"reject": {"record": number, **record.shown(job.shows_ids)}}


def _write(job: Job, journal: Journal, rejects: Path) -> dict[str, Any]:
    """The main output comes last: once it is there, the run is complete."""
    entries = Rereadable(lambda: (entry for entry in journal if "reject" not in entry))
    path = rejects
    try:
        if rejected := sum("reject" in entry for entry in journal):
            write_jsonl(rejects, (entry["reject"] for entry in journal if "reject" in entry))
        else:
            rejects.unlink(missing_ok=True)
        summary = job.summarize(entries)
        for path, _ in reversed(job.outputs):
            if path.suffix.lower() == DOCBIN:
                write_docbin(path, (base64.b64decode(entry["doc"]) for entry in entries))
            else:
                job.write(path, entries)
    except DomainLMError:
        raise
    except Exception as error:  # lxml has its own for a full disk, and any message may quote a note
        raise cannot_write(path, error) from None
    if rejected:
        log.warning("%d records could not be processed. %s has their places and the reasons.", rejected, rejects)
    return {**summary, **({"rejects": rejected, "rejects_file": str(rejects)} if rejected else {})}
