"""Let heads on a frozen encoder learn side by side.

A head's matrices are too small to share out among cores. So each head's backward pass and update run in a thread of its
own, while the next head reads the batch. Only the forward passes draw random numbers, and they stay in one thread, so
the weights are those of training in turn.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import torch

from .runtime import trim_memory

_TRIM_EVERY = 200  # jobs. glibc's heap for a thread would else grow by a megabyte in each step


class Lane:
    """Does a head's work in order: at once, or in a thread while `side_by_side` lasts."""

    def __init__(self) -> None:
        self.thread: ThreadPoolExecutor | None = None
        self._pending: list[Future] = []
        self._jobs = 0

    def do(self, work: Callable[[], object]) -> None:
        if self.thread is None:
            work()
        else:
            self._pending.append(self.thread.submit(work))
            self._jobs += 1
            if not self._jobs % _TRIM_EVERY:
                self.thread.submit(trim_memory)

    def wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()


@contextmanager
def side_by_side(lanes: Iterable[Lane]) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for lane in lanes:
            stack.callback(setattr, lane, "thread", None)
            lane.thread = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(lane.wait)
        yield
