"""Run a workflow's step, unless the variables and the files that it used last time are still the same."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import DomainLMError
from ..files import files_digest, read_json, write_json
from ..formats.documents import visible_files
from ..permissions import made_from

_TRACES = Path("training/.steps")


class Steps(Mapping[str, str]):
    """Each step is a method. It takes its variables by `self[name]`, and names its paths by `reads` and `writes`."""

    prefix = ""  # of the steps' names in project.yml
    always: tuple[str, ...] = ()  # the steps that are never skipped

    def __init__(self, variables: Mapping[str, str], show: Callable[[dict[str, Any]], None]) -> None:
        self._variables, self.show = variables, show
        self._used: dict[str, str | None] = {}
        self._read: dict[str, str | None] = {}
        self._written: list[Path] = []

    def __getitem__(self, name: str) -> str:
        self._used[name] = self._variables.get(name)
        return self._variables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def number(self, name: str, kind: type = int) -> Any:
        try:
            return kind(self[name])
        except ValueError:
            raise DomainLMError(f"{name} is {self[name]!r}; it must be a {'whole ' * (kind is int)}number.") from None

    def reads(self, path: str | Path) -> Path:
        """It need not exist: a model may be a name on the hub."""
        if not str(path):
            raise DomainLMError("A variable that must name a file or a folder is empty.")
        self._read[str(path)] = _digest(Path(path))
        return Path(path)

    def model(self, name: str | Path) -> str:
        """A folder or a hub name, whose slash stays one on Windows."""
        self.reads(name)
        return name.as_posix() if isinstance(name, Path) else name

    def writes(self, path: str | Path) -> Path:
        self._written.append(Path(path))
        return Path(path)

    def is_whole(self, path: Path) -> bool:
        """Whether it is as a step left it that ran to its end."""
        digest = _digest(path)
        return bool(digest) and any(read_json(t)["paths"].get(str(path)) == digest for t in _TRACES.glob("*.json"))

    def run(self, step: str, force: bool = False) -> None:
        method = getattr(self, step.replace("-", "_"), None)
        if not callable(method) or hasattr(Steps, step):
            raise DomainLMError(f"The workflow has no step {step!r}.")
        trace = _TRACES / f"{self.prefix}{step}.json"
        if not force and step not in self.always and trace.is_file() and self._still_holds(read_json(trace)):
            print(f"Skipping '{self.prefix}{step}': nothing changed")
            return
        try:
            with made_from(self._read):
                method()
        except KeyError as error:
            if self._used.get(error.args[0], "") is None:
                raise DomainLMError(f"project.yml lacks the variable {error.args[0]!r}.") from None
            raise
        paths = self._read | {str(path): _digest(path) for path in self._written}
        write_json(trace, {"version": __version__, "variables": self._used, "paths": paths})

    def _still_holds(self, trace: dict[str, Any]) -> bool:
        return (
            trace["version"] == __version__
            and all(self._variables.get(name) == value for name, value in trace["variables"].items())
            and all(_digest(Path(path)) == digest for path, digest in trace["paths"].items())
        )


def _digest(path: Path) -> str | None:
    if path.is_dir():
        return files_digest(visible_files(path), path)
    return files_digest([path], path.parent) if path.is_file() else None
