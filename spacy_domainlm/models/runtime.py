"""How this process runs torch: its number format, its memory, and its forks."""

import ctypes
import functools
import gc
import multiprocessing
import os
import platform

import torch

from .._compat import has_avx512_bf16

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4  # from glibc's malloc.h


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 matrices in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and has_avx512_bf16()


@functools.cache
def prepare_process() -> None:
    """For when one of our models is made. Importing this library changes nothing: spaCy does that in every program."""
    # oneDNN and torch each keep code for the last 1,024 shapes, a megabyte or more apiece. Without padding nearly every
    # batch has a shape of its own, so they would fill gigabytes that are never used again.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "96")
    if hasattr(os, "register_at_fork"):  # a forked child hangs in an OpenMP pool that the parent has used
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


survive_forks = prepare_process  # its name in version 0.1.0


def share_cores() -> None:
    """For a model that arrives by pickle: in a spawned `n_process` worker it takes one core, as in a forked one."""
    if multiprocessing.current_process().name != "MainProcess":
        torch.set_num_threads(1)


def reuse_memory(large_too: bool = True) -> None:
    """For whole jobs: have glibc keep freed tensors, instead of paying page faults for them again in every batch.

    Without `large_too`, blocks of over 32 MB go back at once. Saving a pipeline makes several of the model's size.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(*((_M_MMAP_MAX, 0) if large_too else (_M_MMAP_THRESHOLD, 2**25)))
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def release_memory() -> None:
    """Hand back what glibc has kept. Loading a pipeline leaves a lot behind."""
    gc.collect()
    trim_memory()


def trim_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
