"""What the first release offered is still there. data/release-0.1.0.json lists it.

In a signature there, `*` marks a parameter that is keyword-only, and `=` one that has a default.
"""

import functools
import importlib
import inspect
import json
import pickle

import pytest
import srsly
from helpers import python
from tiny import DATA, ROOT
from typer.main import get_command

from spacy_domainlm._moved import MOVED
from spacy_domainlm.cli import app

RELEASE = json.loads((DATA / "release-0.1.0.json").read_text())


@pytest.mark.parametrize("module", RELEASE["modules"])
def test_every_name_imports_and_takes_the_same_calls(module):
    for name, signature in RELEASE["modules"][module].items():
        value = functools.reduce(getattr, name.split("."), importlib.import_module(f"spacy_domainlm.{module}"))
        if signature:
            old = [(word.strip("*="), word[0] == "*", word[-1] == "=") for word in signature.split()]
            new = inspect.signature(value)
            new.bind(**{name: 0 for name, _, _ in old})
            new.bind(**{name: 0 for name, _, optional in old if not optional})
            positional = [name for name, keyword, _ in old if not keyword]
            assert list(new.parameters)[: len(positional)] == positional, name


def test_flags_variables_steps_and_workflows():
    commands, project = get_command(app).commands, srsly.read_yaml(ROOT / "project.yml")
    for name, flags in RELEASE["flags"].items():
        assert set(flags) <= {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
    assert (
        set(RELEASE["variables"]) <= project["vars"].keys() and set(RELEASE["workflows"]) <= project["workflows"].keys()
    )
    assert set(RELEASE["steps"]) <= {command["name"] for command in project["commands"]}


def test_an_old_name_is_the_same_object():
    for old, new in (pair for pair in MOVED.items() if ":" not in pair[0]):
        assert importlib.import_module(f"spacy_domainlm.{old}") is importlib.import_module(f"spacy_domainlm.{new}")
    stored = b"cspacy_domainlm.pipeline.steps\nStepExtractor\n."
    assert pickle.loads(stored).__module__ == "spacy_domainlm.domains.surgical.extractor"
    with pytest.raises(ImportError):
        from spacy_domainlm.pipeline import never_there  # noqa: F401


def test_an_old_program_starts_and_loads_no_more_than_a_pipeline_needs(pipeline_dir):
    script = f"""
from spacy_domainlm.pipeline.rules.parts import target_of
import sys, spacy, spacy_domainlm.pipeline as p
assert all(map(spacy.tokens.Doc.has_extension, ["steps", "icf_levels"])) and p.steps.Step is p.Step
spacy.load({str(pipeline_dir)!r})("Staple the bowel.")
print(*sys.modules)"""
    loaded = python("-c", script).stdout.split()
    heavy = ("batch", "evaluation", "pretraining", "project", "formats.tables", "pipeline.labels")
    assert not [name for name in loaded if name.startswith(tuple(f"spacy_domainlm.{part}" for part in heavy))]
    assert not {"matplotlib", "pyspark", "openpyxl", "pandas", "transformers.trainer"} & set(loaded)
