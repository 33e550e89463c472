"""A workflow's variables, as the user wrote them.

Weasel can hand a variable to a step only by pasting it into a command line, which changes quotes, backslashes and
dollar signs. So a step reads project.yml itself, and the overrides from the command line of the weasel that runs it.
"""

import logging
import os
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
import yaml

from ..errors import DomainLMError

PROJECT_FILE = "project.yml"
_LAUNCHERS = 3  # on Windows, a virtual environment's Python starts the real one

log = logging.getLogger(__name__)


def weasel_arguments() -> list[str]:
    """What follows `run` in the `weasel run` or `spacy project run` that started this process."""
    for parent in psutil.Process().parents()[:_LAUNCHERS]:
        try:
            words = parent.cmdline()
        except psutil.Error:
            break
        for n, (program, word) in enumerate(pairwise(words)):
            if word == "run" and re.search(r"(?i)(weasel(\.exe|-script\.py|.__main__\.py)?|^project)$", program):
                return words[n + 2 :]
    log.warning("This step was not started by `weasel run`: only %s and WEASEL_CONFIG_OVERRIDES count.", PROJECT_FILE)
    return []


def read_variables(project: Path, arguments: Sequence[str] = ()) -> dict[str, str]:
    """Those of the file, overridden by `--vars.NAME VALUE` in the arguments and then in the environment."""
    declared = read_project(project)
    variables = {name: "" if value in ("null", "~") else value for name, value in declared.get("vars", {}).items()}
    words = [*arguments, *shlex.split(os.environ.get("WEASEL_CONFIG_OVERRIDES", ""))]
    for word, following in pairwise([*words, ""]):
        if match := re.fullmatch(r"(?s)--vars\.([\w-]+)(?:=(.*))?", word):
            name, value = match[1].replace("-", "_"), following if match[2] is None else match[2]
            if name not in variables:
                log.warning("%s has no variable %r, so --vars.%s does nothing.", PROJECT_FILE, name, name)
            variables[name] = value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value
    known = {"vars": variables, "env": {key: os.environ.get(name, "") for key, name in declared.get("env", {}).items()}}
    return {
        name: re.sub(r"\$\{(vars|env)\.(\w+)\}", lambda match: known[match[1]].get(match[2], match[0]), value)
        for name, value in variables.items()
        if isinstance(value, str)
    }


def labels_of_project(pipeline: str) -> list[tuple[Path, str | None]]:
    """Labels and corrections with their encoding, of the project that holds the pipeline, or else of the one here."""
    folders = [*(Path(pipeline).resolve().parents if Path(pipeline).is_dir() else ()), Path()]
    project = next((folder for folder in folders if (folder / PROJECT_FILE).is_file()), None)
    if project is None or b"spacy_domainlm" not in (project / PROJECT_FILE).read_bytes():
        return []
    variables = read_variables(project)
    names = (variables.get(name) for name in ("labels", "dev", "corrections", "nl_labels", "nl_corrections"))
    return [(project / name, variables.get("encoding") or None) for name in names if name and (project / name).exists()]


def read_project(project: Path) -> dict[str, Any]:
    """Every value is text, so that a version of 1.10 stays so."""
    try:
        return yaml.load((project / PROJECT_FILE).read_text(encoding="utf-8"), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise DomainLMError(f"{project / PROJECT_FILE} is not valid YAML: {' '.join(str(error).split())}") from None
