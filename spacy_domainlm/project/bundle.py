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
from .variables import read_variables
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
_FINDER = "\nTo pseudonymise, run `domainlm pseudonymise --finder {}` in this folder, which has its model.\n"
_NO_FINDER = "\nThis folder has no model for `domainlm pseudonymise`. `domainlm bundle --finder auto` adds one.\n"


def write_bundle(
    folder: Path,
    models: Mapping[str, str],
    extras: Sequence[str] = ("all",),
    *,
    project: Path | None = None,
    finder: str = "patterns",
) -> dict[str, Any]:
    """`models` has a hub name or a folder for each variable of project.yml that is to name a model in the bundle.

    `project` is one for the user's own labels, in place of the bundled one. Its labels and text are not copied.
    `finder` is one for `pseudonymise`. "auto" is the library's own, for the project's languages.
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
        named = None if finder == "patterns" else _add_finder(new, finder, _languages(project))
        collect_wheels(new / "wheels", wanted)
        python = ".".join(map(str, sys.version_info[:2]))
        guide = _STEPS.format(python=python, requirement=LIBRARY + wanted) + _OWN_DATA * bool(project)
        guide += _FINDER.format(named) if named else _NO_FINDER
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
    if not _set_variable(project, variable, place.as_posix()):
        raise DomainLMError(f"The workflow has no variable {variable!r}. Write --model base=NAME.")
    _save_encoder(name, project / place)


def _set_variable(project: Path, variable: str, text: str) -> bool:
    workflow = project / "project.yml"
    line, value = (
        rf"""(?m)^(  {re.escape(variable)}: )(".*?(?<!\\)"|'(?:[^']|'')*'|[^#\n]*[^#\s])""",
        json.dumps(text),
    )
    changed, found = re.subn(line, lambda match: match[1] + value, workflow.read_text(encoding="utf-8"), count=1)
    workflow.write_text(changed, encoding="utf-8")
    return bool(found)


def _languages(project: Path | None) -> list[str]:
    from spacy.util import load_config

    return [load_config(project / read_variables(project)["config"])["nlp"]["lang"]] if project else ["en", "nl"]


def _add_finder(project: Path, finder: str, languages: Sequence[str]) -> str | None:
    """Returns the name by which the finder goes in the bundle, if it has a model."""
    from ..pipeline.identifiers.finders import BUNDLED, load_finder, model_of
    from ..pipeline.loading import is_pipeline, load_pipeline

    named = None
    for name in filter(None, {model_of(finder, lang) for lang in languages}):
        own, is_folder = finder.partition(":")[0] == "auto", Path(name).is_dir()
        place = project / BUNDLED / ("finder" if is_folder else name)
        named = "auto:" * own + f"{BUNDLED}/finder" if is_folder else finder
        if place.exists():  # it is a base model too
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        if own:
            _save_encoder(name, place)
        elif is_pipeline(name):
            load_pipeline(name).to_disk(place)
        else:
            model: Any = load_finder(name)
            with quiet():
                model.model.save_pretrained(place)
                model.windower.tokenizer.save_pretrained(place)
    if named and read_variables(project).get("pseudonymise") == finder:
        _set_variable(project, "pseudonymise", named)
    return named


def _save_encoder(name: str, place: Path) -> None:
    try:
        model = load_masked_lm(name)
    except NoMaskedLMHead:
        model = load_encoder(name)
    with quiet():
        model.save_pretrained(place)
        load_tokenizer(name).save_pretrained(place)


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
