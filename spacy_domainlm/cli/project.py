"""Commands for a project folder and its labels."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..files import read_json, replacing, write_json
from ..formats.labels import ENTITY_LABELS, LabelError
from .common import AsJson, app, show

Labels = Annotated[list[Path], typer.Argument(help=".labels or JSON Lines files, or folders of them.")]
EntityLabels = Annotated[str, typer.Option(help="The entity labels that are allowed, with commas between.")]
DEFAULT_LABELS = ",".join(ENTITY_LABELS)


def _split(labels: str) -> list[str]:
    return labels.upper().replace(",", " ").split()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the workflow, configs and starter data into a new folder."""
    from ..project.template import init_project

    init_project(folder)
    print(f"Wrote a project to {folder}. In that folder, run: weasel run all")


@app.command()
def bundle(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    model: Annotated[list[str] | None, typer.Option(metavar="VAR=NAME", help="A workflow variable's model.")] = None,
    extras: Annotated[str, typer.Option(help="The library's extras to include, with commas between.")] = "all",
    as_json: AsJson = False,
) -> None:
    """Write a project with the wheels and the base models that it needs on a server with no internet."""
    from ..project.bundle import write_bundle

    models = {variable: name for variable, _, name in (pair.partition("=") for pair in model or ())}
    show(write_bundle(folder, models, extras.replace(",", " ").split()), as_json)


@app.command()
def check_labels(inputs: Labels, entity_labels: EntityLabels = DEFAULT_LABELS, as_json: AsJson = False) -> None:
    """List every mistake in labelled files, or count what they hold."""
    from ..formats.labelled import count_labels, read_labelled

    try:
        show(count_labels(read_labelled(inputs, _split(entity_labels))), as_json)
    except LabelError as error:
        sys.exit("\n".join(error.mistakes))


@app.command()
def convert(
    inputs: Labels,
    output_dir: Path,
    dev: Annotated[float, typer.Option(help="The share of the documents to hold out.")] = 0.08,
    entity_labels: EntityLabels = DEFAULT_LABELS,
    as_json: AsJson = False,
) -> None:
    """Turn labelled files into train.spacy and dev.spacy."""
    from ..project.convert import convert_labels

    show(convert_labels(inputs, output_dir, dev=dev, entity_labels=_split(entity_labels)), as_json)


@app.command()
def convert_icf(
    inputs: Annotated[list[Path], typer.Argument(help="Tables with sentence, domains and levels, or folders of them.")],
    output_dir: Path,
    config: Annotated[Path, typer.Option(help="The training config, which has the scales.")] = Path(
        "configs/dutch.cfg"
    ),
    dev: Annotated[float, typer.Option(help="The share of the notes to hold out.")] = 0.08,
    as_json: AsJson = False,
) -> None:
    """Turn tables of ICF labels into train.spacy and dev.spacy."""
    from ..project.convert import convert_icf

    try:
        show(convert_icf(inputs, output_dir, config, dev=dev), as_json)
    except LabelError as error:
        sys.exit("\n".join(error.mistakes))


@app.command(hidden=True)
def settings(output: Path, pairs: list[str]) -> None:
    """The workflow's first step: print and check its variables, given as NAME=VALUE."""
    values = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
    show({"Settings in force": values}, as_json=False)
    sys.stdout.flush()
    from ..project.workflow import check_settings

    check_settings(values)
    write_json(output, values)


@app.command(hidden=True)
def dutch_encoder(settings: Path, corpus_dir: Path, model_dir: Path, output: Path) -> None:
    """Pre-train if the settings name a text, and write the Dutch config with the encoder to use."""
    from ..project.workflow import prepare_dutch_encoder

    prepare_dutch_encoder(read_json(settings), corpus_dir, model_dir, output)


@app.command(hidden=True)
def publish(wheels_dir: Path, packages_dir: Path) -> None:
    """Gather the wheels of each pipeline that has been built."""
    from ..project.wheels import publish

    for wheel in sorted(wheels_dir.glob("*/*.whl"), key=lambda path: path.stat().st_mtime):
        publish(wheel, packages_dir)


@app.command(hidden=True)
def summary(metrics: list[Path], packages_dir: Path, output: Path) -> None:
    """The workflow's last step: print the scores and an example of each pipeline that has been built."""
    from ..project.workflow import summarize

    text = summarize([path for path in metrics if path.exists()], packages_dir)
    with replacing(output) as new:
        new.write_text(text + "\n", encoding="utf-8")
    print(text)
