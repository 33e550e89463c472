"""Where the modules and names of earlier releases are now. Importing one by its old name gives the same object."""

import importlib
import sys
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# "old.module": "new.module" for a whole module, and "old.module:name": "new.module:name" for one name.
# A name that keeps its spelling needs only the new module.
MOVED = {
    "batch.icf": "domains.icf.table",
    "batch.runner:Record": "batch.runner:InputRecord",
    "batch.schema:ANNOTATIONS": "domains.released",
    "batch.sections": "text.sections",
    "batch.spark:RESULT": "domains.released",
    "batch.steps": "domains.surgical.table",
    "batch.steps_page": "domains.surgical.page",
    "batch.timeline": "domains.icf.timeline",
    "batch.work": "batch.processing",
    "evaluation.pipeline:EXAMPLES": "domains.released",
    "evaluation.pipeline:SCORES": "domains.released",
    "formats.columns:Record": "formats.columns:Readable",
    "formats.icf": "domains.icf.labels",
    "formats.labelled": "pipeline.labels",
    "formats.labels:Record": "domains.released",
    "formats.text:read_lines_that_fit": "formats.jsonl",
    "formats.skeleton": "formats.propbank_columns",
    "models.conventions": "text.conventions",
    "models.int8": "models.fast.int8",
    "models.int8_graph": "models.fast.int8_graph",
    "models.masked": "models.masked_scoring",
    "models.masking": "models.random_masks",
    "models.packed": "models.fast.unpadded",
    "models.products": "models.fast.onednn",
    "models.sentences": "text.sentences",
    "models.verbs": "text.verbs",
    "pipeline:Step": "domains.surgical.steps",
    "pipeline.evidence": "domains.icf.evidence",
    "pipeline.levels": "domains.icf.levels",
    "pipeline.linked": "pipeline.span_links",
    "pipeline.masked_scores": "pipeline.masked_lm_extensions",
    "pipeline.records:Record": "domains.released",
    "pipeline.rules": "domains.surgical.rules",
    "pipeline.rules.order": "domains.surgical.rules.order",
    "pipeline.rules.parts": "domains.surgical.rules.parts",
    "pipeline.rules.referents": "domains.surgical.rules.referents",
    "pipeline.rules.status": "domains.surgical.rules.status",
    "pipeline.steps": "domains.surgical.steps",
    "domains.surgical.steps:StepExtractor": "domains.surgical.extractor",
    "domains.surgical.steps:make_steps": "domains.surgical.extractor",
    "pipeline.tokenizer": "text.tokenizer",
    "pretraining.pseudonyms.eponyms": "pipeline.identifiers.eponyms",
    "pretraining.pseudonyms.finders": "pipeline.identifiers.finders",
    "pretraining.pseudonyms.patterns": "pretraining.pseudonyms",
    "pretraining.store": "pretraining.deduplication",
    "project.convert:convert_icf": "domains.icf.labels",
    "project.workflow:check_settings": "domains.released",
    "project.workflow:prepare_dutch_encoder": "domains.icf.workflow",
}
_PACKAGE = f"{__package__}."
# The modules that have lost a name, or a module that was their attribute.
_OWNERS = {old.partition(":")[0] if ":" in old else old.rpartition(".")[0] for old in MOVED}


def _attribute(module: str, name: str) -> Any:
    if f"{module}.{name}" in MOVED:
        return importlib.import_module(f"{_PACKAGE}{module}.{name}")
    if f"{module}:{name}" not in MOVED:
        raise AttributeError(f"module '{_PACKAGE}{module}' has no attribute {name!r}")
    home, _, new_name = MOVED[f"{module}:{name}"].partition(":")
    return getattr(importlib.import_module(_PACKAGE + home), new_name or name)


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_PACKAGE + MOVED[module.__name__[len(_PACKAGE) :]])


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        name = fullname.removeprefix(_PACKAGE) if fullname.startswith(_PACKAGE) else None
        if name in MOVED:
            return ModuleSpec(fullname, _Alias())
        if name not in _OWNERS or not (spec := PathFinder.find_spec(fullname, path)):
            return None

        def create_module(_: ModuleSpec) -> ModuleType:
            module = ModuleType(fullname)
            vars(module)["__getattr__"] = partial(_attribute, name)
            return module

        vars(spec.loader)["create_module"] = create_module
        return spec


def install() -> None:
    sys.meta_path.insert(0, _Finder())
