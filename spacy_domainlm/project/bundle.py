"""One folder that takes the workflow to a server with no internet: a project, its wheels and its base models."""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import DomainLMError
from ..files import check_replaceable, replacing
from ..models.checkpoints import NoMaskedLMHead, load_encoder, load_masked_lm, load_tokenizer, quiet
from .template import ignore_results, init_project
from .wheels import LIBRARY, build_library_wheel

GUIDE = "INSTALL.txt"
_STEPS = """On a server with the same system and Python {python}, in this folder:

python3 -m venv .venv
. .venv/bin/activate
pip install --no-index --find-links wheels "{requirement}"
HF_HUB_OFFLINE=1 weasel run all
"""
_OWN_DATA = (
    "\nYour labels and notes are not in this folder. First set `labels` and `text` in project.yml to their places.\n"
)


def write_bundle(
    folder: Path, models: Mapping[str, str], extras: Sequence[str] = ("all",), *, project: Path | None = None
) -> dict[str, Any]:
    """`models` has a hub name or a folder for each variable of project.yml that is to name a model in the bundle.

    `project` is one for the user's own labels, in place of the bundled one. Its labels and text are not copied.
    """
    folder = Path(folder)
    check_replaceable(folder, GUIDE)
    if (folder / "project.lock").exists():
        raise DomainLMError(f"The workflow has been run in {folder}, and its results would be lost: name a new folder.")
    known = importlib.metadata.metadata(LIBRARY).get_all("Provides-Extra") or []
    if unknown := sorted(set(extras) - set(known)):
        raise DomainLMError(f"There is no extra {unknown[0]!r}; there are: {', '.join(known)}.")
    wanted = f"[{','.join(extras)}]" if extras else ""
    with replacing(folder) as new:
        if project:
            _copy_project(project, new)
        else:
            init_project(new)
        for variable, name in models.items():
            _add_model(new, variable, name)
        collect_wheels(new / "wheels", wanted)
        python = ".".join(map(str, sys.version_info[:2]))
        guide = _STEPS.format(python=python, requirement=LIBRARY + wanted) + _OWN_DATA * bool(project)
        (new / GUIDE).write_text(guide, encoding="utf-8")
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return {"wheels": len(list(folder.glob("wheels/*.whl"))), "megabytes": size // 10**6, "guide": str(folder / GUIDE)}


def _copy_project(project: Path, folder: Path) -> None:
    folder.mkdir()
    for file in (*project.glob("*.cfg"), *project.glob("*.yml")):
        shutil.copyfile(file, folder / file.name)
    ignore_results(folder)


def _add_model(project: Path, variable: str, name: str) -> None:
    place = Path("models", variable if Path(name).is_dir() else name)
    workflow = project / "project.yml"
    line, value = (
        rf"""(?m)^(  {re.escape(variable)}: )(".*?(?<!\\)"|'(?:[^']|'')*'|[^#\n]*[^#\s])""",
        json.dumps(place.as_posix()),
    )
    changed, found = re.subn(line, lambda match: match[1] + value, workflow.read_text(encoding="utf-8"), count=1)
    if not found:
        raise DomainLMError(f"The workflow has no variable {variable!r}. Write --model base=NAME.")
    workflow.write_text(changed, encoding="utf-8")
    try:
        model = load_masked_lm(name)
    except NoMaskedLMHead:
        model = load_encoder(name)
    with quiet():
        model.save_pretrained(project / place)
        load_tokenizer(name).save_pretrained(project / place)


def collect_wheels(folder: Path, extras: str) -> None:
    """This library's wheel and its dependencies', in the versions that are installed here, from pip's own index."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        library, pins = build_library_wheel(Path(scratch)), Path(scratch, "constraints.txt")
        installed = {d.name: d.version.partition("+")[0] for d in importlib.metadata.distributions()}
        pins.write_text("".join(f"{name}=={version}\n" for name, version in installed.items()), encoding="utf-8")
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check", "-c", str(pins)]
        result = subprocess.run([*command, "-w", str(folder), f"{library}{extras}"], capture_output=True, text=True)
    if result.returncode:
        cause = next((line for line in result.stderr.splitlines() if line.startswith("ERROR")), "it gave no reason")
        raise DomainLMError(f"pip could not collect the wheels: {cause.removeprefix('ERROR: ')}")
