"""Do a run's work in this process, or in several. The outcomes come in the order of the chunks."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path

import torch
from spacy.language import Language

from ..errors import DomainLMError
from ..models.runtime import release_memory, reuse_memory
from ..pipeline.loading import load_pipeline, use_gpu
from .identity import pipeline_digest
from .processing import Outcome, Text, Work
from .vocabulary import adopt

Chunks = Iterable[Sequence[Text]]
Outcomes = Generator[list[Outcome], None, None]

_loaded: dict[tuple[str, str], Language] = {}


@dataclass(frozen=True)
class Source:
    """Where a worker gets its pipeline, and the `digest` that this must have."""

    name: str
    digest: str
    gpu_id: int = -1
    nlp: Language | None = field(default=None, repr=False)  # one that has no name to be loaded by

    @classmethod
    def of(cls, pipeline: str | Path | Language, digest: str, gpu_id: int = -1) -> "Source":
        if isinstance(pipeline, Language):
            return cls("", digest, gpu_id, pipeline)
        return cls(str(Path(pipeline).resolve() if Path(pipeline).exists() else pipeline), digest, gpu_id)

    def load(self) -> Language:
        """Once for each process."""
        key = (self.name, self.digest)
        if key not in _loaded:
            _loaded.clear()
            reuse_memory()
            use_gpu(self.gpu_id)
            nlp = self.nlp or load_pipeline(self.name)
            if not self.nlp and pipeline_digest(nlp, as_stored=True) != self.digest:
                raise DomainLMError(f"A worker found another pipeline under '{self.name}' than the run started with.")
            _loaded[key] = adopt(nlp)
            release_memory()
        return _loaded[key]


def in_processes(work: Work, source: Source, chunks: Chunks, workers: int) -> Outcomes:
    """Each process has its share of the cores, and only a few chunks are under way at a time."""
    threads = max(1, torch.get_num_threads() // workers)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (source, threads))
    waiting: deque[Future] = deque()
    try:
        for chunk in chunks:
            waiting.append(pool.submit(_work, work, chunk))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenProcessPool:
        raise DomainLMError("A worker died, perhaps for lack of memory. The same command goes on from here.") from None
    finally:
        pool.shutdown(cancel_futures=True)


_source: Source


def _start(source: Source, threads: int) -> None:
    global _source
    _source = source
    os.environ["OMP_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(work: Work, chunk: Sequence[Text]) -> list[Outcome]:
    return work(_source.load(), chunk)
