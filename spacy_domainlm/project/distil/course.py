"""The student's training: it keeps to a budget of time, and goes on from its last checkpoint."""

import logging
import random
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import srsly
from spacy.language import Language
from thinc.api import Adam, Optimizer
from tqdm import tqdm

from ...files import replacing
from ...permissions import private_folder
from .student import encoder_of, heads_of

_RATE, _WARM_UP = 0.007, 40
_MOST_PASSES, _LEAST_STEPS = 20, 1000  # it ends early once it has had both
_CHECKPOINT_SECONDS = 60

log = logging.getLogger(__name__)


class Course:
    """`folder` keeps the work for as long as `identity` is the same. `seconds` counts that of earlier runs too."""

    def __init__(self, student: Language, folder: Path, identity: str, started: float) -> None:
        self.student, self.folder, self._started, self._saved = student, folder, started, started
        self._file, self._layers = folder / f"{identity}.checkpoint", encoder_of(student).model.top.layers
        self.steps, self.progress = 0, 0.0
        if self._file.is_file():
            state: Any = srsly.read_msgpack(self._file)
            self.steps, self.progress, self._started = state["steps"], state["progress"], started - state["seconds"]
            log.info("Resuming after %.1f minutes.", state["seconds"] / 60)
            self._layers.load_state_dict(safetensors.torch.load(state["layers"]))
            for name, head in heads_of(student).items():
                head.model.from_bytes(state["heads"][name])
        else:
            shutil.rmtree(folder, ignore_errors=True)
            private_folder(folder)
            self.save()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def save(self) -> None:
        heads = {name: head.model.to_bytes() for name, head in heads_of(self.student).items()}
        state = {"steps": self.steps, "progress": self.progress, "seconds": self.seconds, "heads": heads}
        with replacing(self._file) as new:
            srsly.write_msgpack(new, {**state, "layers": safetensors.torch.save(self._layers.state_dict())})
        self._saved = time.monotonic()

    @contextmanager
    def stage(self, title: str) -> Iterator[Callable[[float], None]]:
        """Gives a function to call with the share that is done. Work is saved every minute, and on Ctrl-C."""

        def report(share: float) -> None:
            bar.update(min(share, 1) - bar.n)
            if time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
                self.save()

        with tqdm(total=1, desc=title, bar_format="{l_bar}{bar}| {elapsed}", delay=2, mininterval=5) as bar:
            try:
                yield report
            except (KeyboardInterrupt, SystemExit):
                self.save()
                raise

    def train(self, exercises: Sequence[Callable[[Optimizer], None]], until: float) -> None:
        """The rate falls to nothing by the time that is left, or by the steps if those run out first."""
        optimizer, most = Adam(_RATE, beta2=0.98, L2=0.0, use_averages=False), _MOST_PASSES * len(exercises)
        first, begun, done = self.steps, self.seconds, self.progress
        with self.stage("The student learns") as report:
            while self.progress < 1:
                passes, place = divmod(self.steps, len(exercises))
                if not place or self.steps == first:
                    order = random.Random(passes).sample(exercises, len(exercises))
                optimizer.learn_rate = _RATE * min((self.steps - first + 1) / _WARM_UP, 1 - self.progress)
                order[place](optimizer)
                self.steps += 1
                by_time = done + (1 - done) * (self.seconds - begun) / max(until - begun, 1e-6)
                self.progress = max(by_time, self.steps / max(most, _LEAST_STEPS))
                report(self.progress)
