"""Write results whole or not at all, so that a failure leaves the earlier ones as they were."""

import errno
import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import DomainLMError
from .permissions import private_folder, restrict

_REFUSED = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write a file or a folder to. It takes the place of `target` if the block succeeds.

    Until then it lies in a private folder beside `target`. If a kill leaves that there, the next run removes it.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    hidden, old = (target.with_name(f".{target.name}.{suffix}") for suffix in ("new", "old"))
    _remove(hidden)
    try:
        yield (new := private_folder(hidden) / target.name)
        restrict(new, target)
        if new.is_file():  # or a power cut could leave the name without the contents
            with new.open("r+b") as file:
                os.fsync(file.fileno())
        elif new.is_dir() and target.exists():
            _remove(old)
            target.rename(old)
        new.replace(target)
        _remove(old)
    finally:
        _remove(hidden)


def cannot_write(path: Path, cause: object, then: str = "run the command again") -> DomainLMError:
    """`cause` is an error of the system or of SQLite. Only its kind is shown, since any message may quote a note."""
    name = getattr(cause, "sqlite_errorname", "")
    if getattr(cause, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS) or name.startswith(_REFUSED):
        return DomainLMError(f"Cannot write {path}: its folder may not be written to. Name another, or ask for access.")
    shown = cause if name or isinstance(cause, str) else getattr(cause, "strerror", None) or type(cause).__name__
    return DomainLMError(f"Cannot write {path} ({shown}). Once there is room, {then}.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Within the block, an error of the system or of SQLite is a failure to write `path`."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise cannot_write(path, error) from None


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Refuse a second run for `folder`, which would mix its files with this one's. A kill frees the lock."""
    target = folder.resolve()
    path = target.with_name(f".{target.name}.lock")
    try:
        held = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise DomainLMError(f"Another run is writing {folder}: wait for it, or name another folder.") from None
    except OSError as error:
        raise cannot_write(folder, error) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, releasing the lock removes it
                path.unlink()


def check_replaceable(folder: Path, marker: str, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse to replace anything but an empty folder, or one that the same command wrote, which has `marker`.

    Nor may it hold any of the command's `inputs`.
    """
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / marker).is_file()):
        raise DomainLMError(f"{folder} exists and was not written by this command (no {marker}): name a new folder.")
    for path in filter(None, inputs):
        if Path(path).resolve().is_relative_to(folder.resolve()):
            raise DomainLMError(f"{path} is in {folder}, which would be replaced: name another folder.")


def files_digest(files: Iterable[Path], root: Path | None = None) -> str:
    """Of the files' contents and their names, within `root` if there is one."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(
                bytes(path.relative_to(root) if root else path) + hashlib.file_digest(file, "sha256").digest()
            )
    return digest.hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path: Path, data: Any) -> None:
    with replacing(path) as new:
        new.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
