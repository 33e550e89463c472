"""Check a run's outputs before it starts."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..errors import DomainLMError


def check_outputs(outputs: Sequence[tuple[Path, Collection[str]]], inputs: Sequence[Path]) -> None:
    """Each output comes with the endings that it may have."""
    taken: set[Path] = set()
    for path, suffixes in outputs:
        if path.suffix.lower() not in suffixes or path.is_dir():
            raise DomainLMError(f"The output {path} must end in {' or '.join(suffixes)}.")
        if path.resolve() in taken or (path.exists() and any(map(path.samefile, inputs))):
            raise DomainLMError(f"The output {path} is one of the inputs, or another output: name another file.")
        taken.add(path.resolve())


def check_new(outputs: Iterable[Path]) -> None:
    if existing := next(filter(Path.exists, outputs), None):
        raise DomainLMError(f"{existing} exists: name another file, or pass --overwrite.")
