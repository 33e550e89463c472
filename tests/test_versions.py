"""A saved pipeline gives the same output under each end of the supported range of Transformers."""

import json
import os
import tomllib

import pytest
import transformers
from helpers import SENTENCE, python
from packaging.requirements import Requirement
from packaging.version import Version
from tiny import ROOT

SCRIPT = f"""
import json, sys, spacy, transformers
nlp = spacy.load(sys.argv[1])
doc = nlp("{SENTENCE} A ½ µg <mask> was placed.")
labels = str([doc.ents, [(f.roleset, f.arguments) for f in doc._.frames], doc._.steps, doc._.mask_rank("drain")])
print(json.dumps([transformers.__version__, labels, [doc.cats["PROCEDURAL"], doc._.pseudo_log_likelihood]]))
nlp.to_disk(sys.argv[2])
"""


def test_oldest_and_newest_transformers(pipeline_dir, tmp_path, monkeypatch):
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    supported = next(r for r in map(Requirement, requirements) if r.name == "transformers").specifier
    oldest, beyond = (Version(s.version) for s in sorted(supported, key=lambda s: Version(s.version)))
    assert Version(transformers.__version__).release[:2] == (beyond.major, beyond.minor - 1)
    python("-m", "pip", "install", "--dry-run", "--report", tmp_path / "plan.json", f"transformers=={oldest}")
    changes = [own["metadata"] for own in json.loads((tmp_path / "plan.json").read_bytes())["install"]]
    pins = [f"{own['name']}=={own['version']}" for own in changes]
    python("-m", "pip", "install", "--no-compile", "--no-deps", "--target", tmp_path / "site", *pins)

    old_stack = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    old = json.loads(python("-c", SCRIPT, pipeline_dir, tmp_path / "saved-by-old", env=old_stack).stdout)
    monkeypatch.setattr("sys.argv", ["", tmp_path / "saved-by-old", tmp_path / "saved-by-new"])
    exec(SCRIPT, {"print": (printed := []).append})
    new = json.loads(*printed)
    assert (Version(old[0]), new[0]) == (oldest, transformers.__version__)
    assert old[1] == new[1] and old[2] == pytest.approx(new[2], abs=1e-4)
