"""The whole workflow on a tiny encoder, from the library's wheel, outside the checkout."""

import json
import os
import re
import shlex
import shutil
import sys
import zipfile

import pytest
from helpers import SENTENCE, python, run_here, steps_of
from packaging.version import Version
from public import write_mirror
from test_masked_lm import reference_pll
from tiny import DATA, PROSE, ROOT

from spacy_domainlm.project.steps import Steps
from spacy_domainlm.project.variables import read_project

PLANTED = "Quibblethwaite"
FORKED = """
import gc, os, runpy, sys, spacy_transformers, transformers.trainer, transformers.models.roberta.modeling_roberta
import scipy.stats, spacy.lang.en, spacy.lang.nl
gc.freeze()
for step, arguments in zip(sys.argv[1::2], sys.argv[2::2]):
    print(f"= {step} =", flush=True)
    if not os.fork():
        sys.argv[1:] = arguments.split()
        sys.exit(runpy.run_module("spacy_domainlm", run_name="__main__") and 0)
    if os.wait()[1]:
        sys.exit(1)
"""


def install(target, *wheels):
    """Install wheels in a folder, and give an environment in which they come before the checkout."""
    python("-m", "pip", "install", "--no-index", "--no-deps", "--target", target, *wheels)
    return {**os.environ, "PYTHONPATH": str(target), "HF_HUB_OFFLINE": "1"}


def with_steps(output):
    return output, [step for step in re.findall(r"=+ ([\w-]+) =+", output) if f"Skipping '{step}'" not in output]


class Project:
    def __init__(self, folder, environment, encoder):
        self.folder, self.environment = folder, environment
        self.variables = {
            "text": "my notes",
            "rejects": "skip",
            "labels": "mine.labels",
            "base": encoder,
            "max_steps": 2,
            "train_steps": 60,
            "nl_labels": "mine.tsv",
            "nl_encoder": encoder,
            "nl_base": encoder,
            "nl_train_steps": 60,
        }

    def run(self, workflow="all", check=True, **variables):
        """The workflow's output, and the steps that it did not skip."""
        command = ["-m", "weasel", "run", workflow, ".", *self.flags(variables)]
        return with_steps(python(*command, cwd=self.folder, env=self.environment, check=check).stdout)

    def run_forked(self):
        """Importing torch is most of a step's time, so that is done once. Each step still imports the wheel anew."""
        environment = {**self.environment, "WEASEL_CONFIG_OVERRIDES": shlex.join(self.flags({}))}
        steps = [part for step in steps_of(self.folder, "all") for part in step]
        return with_steps(python("-c", FORKED, *steps, cwd=self.folder, env=environment, timeout=1200).stdout)

    def run_here(self, workflow, **variables):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WEASEL_CONFIG_OVERRIDES", shlex.join(self.flags(variables)))
            return with_steps(run_here(self.folder, workflow))

    def flags(self, variables):
        pairs = {**self.variables, **variables}.items()
        return [part for name, value in pairs for part in (f"--vars.{name}", str(value))]

    def wheels(self):
        return sorted((self.folder / "packages").iterdir())


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoder):
    home = tmp_path_factory.mktemp("user")
    for name in ("spacy_domainlm", "assets", "configs"):
        shutil.copytree(ROOT / name, home / "source" / name, ignore=shutil.ignore_patterns("downloads"))
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "project.yml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, home / "source")
    python("-m", "build", "--no-isolation", home / "source")
    environment = install(home / "site", *(home / "source" / "dist").glob("*.whl"))
    shutil.rmtree(home / "source")
    python("-m", "spacy_domainlm", "init", "project", cwd=home, env=environment)

    project = Project(home / "project", environment, encoder)
    (project.folder / "my notes").mkdir()
    prose = sorted(PROSE.glob("*.md"))[0].read_text(encoding="utf-8")
    (project.folder / "my notes" / f"{PLANTED}.md").write_text(prose.replace("patient", PLANTED), encoding="utf-8")
    (project.folder / "my notes" / "damaged.docx").write_text(PLANTED)
    labels = (DATA / "small.labels").read_text().replace("Stable.", f"Mr. {PLANTED} is stable.")
    labels = labels.replace("No complications.", f"Mrs. {PLANTED} had no complications.")
    (project.folder / "mine.labels").write_text(labels + labels.replace("\n= ", "\n- Again.\n= "))
    table = (DATA / "small-icf.tsv").read_text() + f"a\tDhr. {PLANTED} slaapt.\nc\tMw. {PLANTED} slaapt.\n"
    (project.folder / "mine.tsv").write_text(table)
    project.first_output, project.first_steps = project.run_forked() if sys.platform == "linux" else project.run()
    return project


def test_the_run_prints_its_settings_scores_and_an_example(project):
    assert {"pretrain", "train", "package", "nl-train", "nl-package", "summary"} < set(project.first_steps)
    assert "text: my notes" in project.first_output and "rejects: 1" in project.first_output
    ending = project.first_output.rpartition("= summary =")[2]
    assert re.search(r"Entity F1 +\d\.\d{3}", ending) and "Pseudo-perplexity" in ending
    assert re.search(r"Domain macro F1 +\d\.\d{3}", ending)
    assert PLANTED not in project.first_output


def test_the_wheels_install_and_load_offline(project, tmp_path):
    names = [wheel.name.split("-")[0] for wheel in project.wheels()]
    assert names == ["en_surgical_pipeline", "nl_medical_pipeline", "spacy_domainlm"]
    script = (
        f"import json, spacy; doc = spacy.load('en_surgical_pipeline')({SENTENCE!r}); import spacy_domainlm as d;"
        "print(json.dumps([d.__file__, [f.roleset for f in doc._.frames], doc._.pseudo_log_likelihood]))"
    )
    environment = install(tmp_path / "site", *project.wheels())
    source, rolesets, score = json.loads(python("-c", script, cwd=tmp_path, env=environment).stdout)
    assert source.startswith(str(tmp_path)) and rolesets == ["clip.90"]
    assert score == pytest.approx(reference_pll(project.folder / "training/surgical-lm", SENTENCE)[0], abs=1e-3)
    (tmp_path / "notes.csv").write_text("id;text\n007;Pt mobiliseert niet.\n")
    python("-m", "spacy_domainlm", "icf", "--in_csv", "notes.csv", "--text_col", "text", cwd=tmp_path, env=environment)
    assert (tmp_path / "notes_output.csv").read_text().startswith("id\ttext\tADM_lvl\t")
    python("-m", "spacy_domainlm", "init", "again", cwd=tmp_path, env=environment)
    assert (tmp_path / "again/assets/probes/anatomy.jsonl").exists()


@pytest.mark.parametrize(("number", "name", "score"), [(0, "surgical", "Entity F1"), (1, "dutch", "Domain macro F1")])
def test_the_wheel_has_a_card_and_no_training_text_or_paths(project, encoder, number, name, score):
    assert PLANTED in (project.folder / "training" / name / "model-last/vocab/strings.json").read_text()
    with zipfile.ZipFile(project.wheels()[number]) as wheel:
        files = {name.rpartition("/")[2] + str(n): wheel.read(name) for n, name in enumerate(wheel.namelist())}
    for secret in (PLANTED, PLANTED.lower(), str(encoder.parent), "training/surgical-lm"):
        assert not [name for name, content in files.items() if secret.encode() in content]
    metadata = next(content for name, content in files.items() if name.startswith("METADATA")).decode()
    for part in ("not a medical device", "Sources and licences", "model-labelled", score, "## Limits"):
        assert part in metadata
    assert re.search(r"Requires-Dist: spacy.domainlm>=", metadata)


def test_only_what_depends_on_a_change_is_run_again(project):
    assert project.run_here("dutch")[1] == project.run_here("surgical")[1] == []
    old = Version(project.wheels()[0].name.split("-")[1])
    with (project.folder / "configs/surgical-card.yml").open("a") as card:
        card.write("  - One more limit.\n")
    assert project.run()[1] == ["package", "publish", "summary"]
    assert len(project.wheels()) == 3 and Version(project.wheels()[0].name.split("-")[1]) > old


def test_changed_text_in_a_linked_folder_runs_the_step_again(tmp_path, monkeypatch):
    runs = []

    class Own(Steps):
        def corpus(self):
            runs.append(self.reads("notes"))

    monkeypatch.chdir(tmp_path)
    for name in ("notes", "share"):
        (tmp_path / name).mkdir()
    (tmp_path / "notes/ward").symlink_to(tmp_path / "share")
    for text, count in [("Stable.", 1), ("Stable.", 1), ("Fevers.", 2)]:
        (tmp_path / "share/a.txt").write_text(text)
        Own({}, print).run("corpus")
        assert len(runs) == count
    (tmp_path / "share/a.txt").rename(tmp_path / "share/b.txt")
    Own({}, print).run("corpus")
    assert len(runs) == 3
    assert not [c for c in read_project(ROOT)["commands"] if "deps" in c or "outputs" in c]  # or weasel would decide


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"text": "gone.txt"}, "no file or folder gone.txt"), ({"base": "nobody/nothing"}, "'nobody/nothing'")],
)
def test_a_wrong_variable_ends_in_one_line_and_loses_nothing(project, variables, cause):
    before = project.wheels()
    output, steps = project.run(check=False, **variables)
    assert steps == ["settings"] and "Traceback" not in output
    assert cause in next(line for line in output.splitlines() if line.startswith("Error: "))
    assert project.wheels() == before


def test_the_adapted_model_is_compared_with_its_base(project, labels):
    for side in ("train", "dev"):  # its one held-out document is too small for folds
        shutil.copy(labels, project.folder / f"corpus/surgical-labels/{side}.spacy")
    for path in (project.folder / "assets/probes").glob("*.jsonl"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:12]))
    output, _ = project.run_here("compare", folds=2)
    assert "Mean reciprocal rank" in output and "2-fold" in (project.folder / "metrics/comparison.html").read_text()


def test_the_full_workflow_from_a_mirror(project):
    write_mirror(project.folder / "mirror", project.folder / "project.yml")
    (project.folder / "short.cfg").write_text("[pretrain]\nmax_steps = 2")
    for path in (project.folder / "assets").glob("*/prose/*.md"):
        path.write_text(path.read_text(encoding="utf-8")[:1000], encoding="utf-8")
    for path in (project.folder / "assets/full/labelled").iterdir():
        path.write_text(f"- {path.stem}")
    budgets = {"full_recipe": "short.cfg", "roles_steps": 2, "entities_steps": 2, "train_steps": 2}
    output, _ = project.run_here("full", mirror="mirror", **budgets)
    assert "sentences_with_other_words: 1" in output
    with zipfile.ZipFile(project.wheels()[0]) as wheel:
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA"))).decode()
    assert "MACCROBAT2020" in metadata and "Licence: CC BY-SA 4.0" in metadata and "urology" not in metadata


def test_help_imports_no_torch():
    output = python("-X", "importtime", "-m", "spacy_domainlm", "--help").stdout
    assert "pretrain" in output and not re.search(r"\|\s+(torch|spacy)$", output, re.MULTILINE)
