"""Keep what is written from being more open than what it was made from, or than what it replaces."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Source = str | Path | None
_GROUP, _OTHERS = stat.S_IRGRP | stat.S_IWGRP, stat.S_IROTH | stat.S_IWOTH
_sources: ContextVar[tuple[Collection[Source], ...]] = ContextVar("sources", default=())


@contextmanager
def made_from(inputs: Collection[Source]) -> Iterator[None]:
    """What `files.replacing` writes within the block is as private as the most private of these files and folders.

    They are looked at when something is written, so more can be added meanwhile.
    """
    token = _sources.set((*_sources.get(), inputs))
    try:
        yield
    finally:
        _sources.reset(token)


def restrict(new: Path, target: Path, deep: bool = True) -> None:
    """Take from `new`, which is to become `target`, the rights that the inputs or `target` do not give."""
    group, allowed = new.stat().st_gid, _GROUP | _OTHERS
    # A folder that closes off an input counts, unless it closes off the target too.
    seen = set(target.parents)
    sources = {Path(path) for inputs in _sources.get() for path in inputs if path}
    for source in filter(os.path.exists, (*sources, target)):
        for path in map(Path.resolve, _tree(source) if deep or source != target else [source]):
            allowed &= _rights(path, group)
            for folder in path.parents:
                if folder in seen:
                    break
                seen.add(folder)
                allowed &= _rights(folder, group, listing=False)
    for path in _tree(new) if deep else [new]:
        passage = (allowed & (stat.S_IRGRP | stat.S_IROTH)) >> 2
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077 & ~(allowed | passage):
            path.chmod(mode & (~0o077 | allowed | passage))


def restricted_folder(path: Path) -> Path:
    """For results that are written into their folder bit by bit: it is closed before they come."""
    path.mkdir(parents=True, exist_ok=True)
    restrict(path, path.resolve(), deep=False)
    return path


def private_folder(path: Path) -> Path:
    """A folder for work in progress, which only its owner can open."""
    path.mkdir(0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def _tree(path: Path) -> Iterator[Path]:
    yield path
    for folder, folders, files in os.walk(path):
        yield from filter(Path.exists, (Path(folder, name) for name in folders + files))


def _rights(path: Path, group: int, listing: bool = True) -> int:
    """What the members of `group`, and all others, may do with it."""
    status = path.stat()
    mode = status.st_mode if status.st_gid == group else status.st_mode & ~0o070 | (status.st_mode & 0o007) << 3
    if not stat.S_ISDIR(status.st_mode):
        return mode
    passes = _GROUP * bool(mode & stat.S_IXGRP) | _OTHERS * bool(mode & stat.S_IXOTH)
    return passes & mode if listing else passes
