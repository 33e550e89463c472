"""Check a run's outputs before it starts."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..errors import DomainLMError


def check_outputs(outputs: Sequence[tuple[Path, Collection[str]]], inputs: Sequence[Path]) -> None:
    """Each output comes with the endings that it may have. `inputs` has the files, and any folders that hold them.

    An output without endings is a folder.
    """
    taken: set[Path] = set()
    roots = [path for path in inputs if path.is_dir()]
    folders = {*roots, *(path.parent for path in inputs if any(map(path.parent.is_relative_to, roots)))}  # or links
    for path, suffixes in outputs:
        if suffixes and (path.suffix.lower() not in suffixes or path.is_dir()):
            raise DomainLMError(f"The output {path} must end in {' or '.join(suffixes)}.")
        if path.resolve() in taken or (path.exists() and any(map(path.samefile, inputs))):
            raise DomainLMError(f"The output {path} is one of the inputs, or another output: name another file.")
        if any(path.resolve().is_relative_to(folder.resolve()) for folder in folders):
            raise DomainLMError(
                f"The output {path} lies inside an input folder, where the next run would read it: put it elsewhere."
            )
        taken.add(path.resolve())


def check_new(outputs: Iterable[Path]) -> None:
    if existing := next(filter(_is_taken, outputs), None):
        raise DomainLMError(f"{existing} exists: name another file, or pass --overwrite.")


def _is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()
