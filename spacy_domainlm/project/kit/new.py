"""Write a project whose heads follow from the user's labels."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from spacy.language import Language
from thinc.api import Config

from ...errors import DomainLMError
from ...formats.documents import find_files
from ...formats.records import TextRecord
from ...pipeline.annotations import registered
from ...pipeline.annotations.base import Components
from ...pipeline.labels import count_labels, read_labelled
from ...pipeline.labels.counting import tokenizer_for, training_passages
from ...text.conventions import language_defaults
from ..package import check_name
from ..template import check_new_project, ignore_results, template_folder
from .workflow import FILES, STEPS

ENGLISH_BASE, MULTILINGUAL_BASE = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"


def init_own_project(
    folder: Path,
    lang: str,
    name: str,
    labels: Path,
    *,
    base: str | None = None,
    text: Path | None = None,
    text_col: str = "text",
    dev: Path | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The project names the labels and the text where they are. Returns what the labels hold, and the heads."""
    folder, lang = Path(folder), lang.strip().lower()
    name = name.removeprefix(f"{lang}_")
    check_new_project(folder, FILES)
    language_defaults(lang)
    check_name(name, "0")
    paths = {key: _place(path, folder) for key, path in (("labels", labels), ("text", text), ("dev", dev)) if path}
    find_files([text] if text else [])
    not_learnt = Counter[str]()
    documents = read_labelled([labels], not_learnt=not_learnt, dev=dev, encoding=encoding)
    nlp = tokenizer_for(lang, documents)
    counts = count_labels(documents, nlp, not_learnt)
    heads = heads_for([part for parts in training_passages(nlp, documents, Counter()) for part in parts], nlp)
    if not heads:
        raise DomainLMError(f"There is nothing to learn from {labels}: every text has the same class.")
    base = base or (ENGLISH_BASE if lang == "en" else MULTILINGUAL_BASE)
    values = {
        "lang": lang,
        "name": name,
        "base": _place(Path(base), folder) if Path(base).is_dir() else base,
        "text_col": text_col,
        "encoding": encoding or "",
        **{"text": "", "dev": "0.1", **paths},
        "steps": STEPS,
        "fine": nlp.config["nlp"]["tokenizer"].get("fine", False),
        "heads": list(heads),
        "blocks": _config_text(heads),
        "description": f"A pipeline for '{lang}' text, trained on its builder's own labels.",
    }
    templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    templates.filters["quoted"] = partial(json.dumps, ensure_ascii=False)
    folder.mkdir(parents=True, exist_ok=True)
    for file in FILES[:-1]:
        (folder / file).write_text(templates.get_template(f"{file}.jinja").render(values) + "\n", encoding="utf-8")
    shutil.copyfile(template_folder() / "configs/pretrain-quick.cfg", folder / FILES[-1])
    ignore_results(folder)
    return {**counts, "heads": ", ".join(heads), "base": values["base"]}


def heads_for(records: Sequence[TextRecord], nlp: Language) -> Components:
    components: Components = {}
    for annotation in registered():
        annotation.configure(records, nlp, components)
    return components


def _config_text(heads: Components) -> str:
    """Each head's sections stand together."""
    blocks = (Config({"components": {name: block}}).to_str(interpolate=False) for name, block in heads.items())
    return "\n\n".join(block.removeprefix("[components]").strip() for block in blocks)


def _place(path: Path, project: Path) -> str:
    """From the project if it lies in it, so that the two can be moved together."""
    path, project = Path(path).resolve(), project.resolve()
    if project.is_relative_to(path):
        raise DomainLMError(f"The project would lie inside {path}, and its results be read as input: put it elsewhere.")
    if "${" in str(path):
        raise DomainLMError(f"Weasel would take the '${{' in {path} for a variable: rename that file or folder.")
    return path.relative_to(project).as_posix() if path.is_relative_to(project) else str(path)
