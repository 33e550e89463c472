"""The first and the last step of the workflow: the settings in force, and the results."""

from pathlib import Path
from typing import Any

from ..evaluation.pipeline import SCORES
from ..files import read_json
from ..formats.documents import find_files
from ..formats.labelled import LABEL_FILES
from ..models.checkpoints import load_tokenizer
from .package import check_name


def check_settings(settings: dict[str, Any]) -> None:
    """Fail now on what would otherwise fail minutes into the run."""
    find_files([settings["text"]])
    find_files([settings["labels"]], LABEL_FILES)
    find_files([settings["config"], settings["recipe"]], [".cfg"])
    check_name(settings["name"], settings["version"])
    load_tokenizer(settings["base"])


def summarize(metrics: Path, pretraining: Path, packages_dir: Path) -> str:
    results, report = read_json(metrics), read_json(pretraining)
    lines = [f"Scores on {results['docs']} held-out labelled sentences"]
    lines += [f"  {SCORES[name]:<22}{value:.3f}" for name, value in results["scores"].items()]
    if report["heldout_loss"] is not None:
        lines.append(
            f"  {'Language model loss':<22}{report['heldout_loss']:.3f} (from {report['heldout_loss_before']:.3f})"
        )
    lines += ["", "Example", *(f"  {line}" for line in results["example"]), "", "To install"]
    return "\n".join([*lines, "  pip install " + " ".join(map(str, sorted(packages_dir.glob("*.whl"))))])
