"""Start a project of one's own from the bundled workflow, configs and starter data."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import DomainLMError

_IGNORED = "/assets/downloads/\n/bundle/\n/corpus/\n/training/\n/metrics/\n/packages/\n/project.lock\n"


def template_folder() -> Path:
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parent  # a wheel, or a checkout


def copy_template(target: Path) -> None:
    root = template_folder()
    target.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(root / "project.yml", target / "project.yml")
    for folder in ("assets", "configs"):
        shutil.copytree(root / folder, target / folder, ignore=shutil.ignore_patterns("downloads"))


def init_project(folder: Path) -> None:
    folder = Path(folder)
    check_new_project(folder, ("project.yml", "assets", "configs"))
    copy_template(folder)
    ignore_results(folder)


def check_new_project(folder: Path, names: Sequence[str]) -> None:
    if folder.is_file():
        raise DomainLMError(f"{folder} is a file: name a new folder.")
    if taken := [name for name in names if (folder / name).exists()]:
        raise DomainLMError(f"{folder} already has {taken[0]}, which would be overwritten: name a new folder.")


def ignore_results(folder: Path) -> None:
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_IGNORED, encoding="utf-8")
