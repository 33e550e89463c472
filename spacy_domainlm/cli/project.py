"""Commands for a project folder and its workflow."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import DomainLMError
from ..files import read_json, write_json
from .common import AsJson, Encoding, TextCol, app, show
from .labels import listing_mistakes


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    lang: Annotated[str | None, typer.Option(metavar="CODE", help="spaCy's code for the language, such as es.")] = None,
    name: Annotated[str | None, typer.Option(help="The package will be CODE_NAME.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A file or a folder of labels, which decide the heads.")] = None,
    base: Annotated[str | None, typer.Option(help="The encoder, if not the default for the language.")] = None,
    text: Annotated[Path | None, typer.Option(help="Unlabelled notes to pre-train the encoder on.")] = None,
    text_col: TextCol = "text",
    dev: Annotated[Path | None, typer.Option(help="Labels to hold out, in place of a tenth of the documents.")] = None,
    encoding: Encoding = None,
) -> None:
    """Write a project for your own language and labels or, with DIR alone, the one of the bundled pipelines."""
    if lang and name and labels:
        from ..project.kit.new import init_own_project

        settings: Any = {"base": base, "text": text, "text_col": text_col, "dev": dev, "encoding": encoding}
        with listing_mistakes():
            show(init_own_project(folder, lang, name, labels, **settings), as_json=False)
    elif any((lang, name, labels, base, text, dev)):
        raise DomainLMError("A project of your own needs all of --lang, --name and --labels.")
    else:
        from ..project.template import init_project

        init_project(folder)
    print(f"Wrote a project to {folder}. In that folder, run: weasel run all")


@app.command()
def bundle(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    model: Annotated[list[str] | None, typer.Option(metavar="VAR=NAME", help="A workflow variable's model.")] = None,
    extras: Annotated[str, typer.Option(help="The library's extras to include, with commas between.")] = "all",
    finder: Annotated[str, typer.Option(help="The finder whose model `pseudonymise` will need.")] = "patterns",
    as_json: AsJson = False,
) -> None:
    """Write a project with the wheels and the base models that it needs on a server with no internet.

    In a project for your own labels, it is that project.
    """
    from ..project.bundle import write_bundle
    from ..project.kit.workflow import is_own_project
    from ..project.variables import read_variables

    project = Path() if is_own_project(Path()) else None
    models = {"base": read_variables(project)["base"]} if project else {}
    models |= {variable: name for variable, _, name in (pair.partition("=") for pair in model or ())}
    show(write_bundle(folder, models, extras.replace(",", " ").split(), project=project, finder=finder), as_json)


@app.command(hidden=True)
def step(build: str, name: str) -> None:
    """Run one step of the workflow in this folder. project.yml calls this."""
    from ..domains.icf.workflow import DutchBuild
    from ..domains.surgical.workflow import FullBuild, SurgicalBuild
    from ..project.kit.workflow import OwnBuild
    from ..project.variables import read_variables, weasel_arguments

    builds = {"own": OwnBuild, "surgical": SurgicalBuild, "full": FullBuild, "dutch": DutchBuild}
    if build not in builds:
        raise DomainLMError(f"There is no build {build!r}; there are: {', '.join(builds)}.")
    arguments = weasel_arguments()
    steps = builds[build](read_variables(Path(), arguments), partial(show, as_json=False))
    steps.run(name, force=bool({"--force", "-F"} & set(arguments)))


# The project.yml that the first release wrote calls these four.


@app.command(hidden=True)
def settings(output: Path, pairs: list[str]) -> None:
    """Print and check a workflow's variables, given as NAME=VALUE."""
    values = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
    show({"Settings in force": values}, as_json=False)
    sys.stdout.flush()
    from ..domains.released import check_settings

    check_settings(values)
    write_json(output, values)


@app.command(hidden=True)
def dutch_encoder(settings: Path, corpus_dir: Path, model_dir: Path, output: Path) -> None:
    """Pre-train if the settings name a text, and write the Dutch config with the encoder to use."""
    from ..domains.icf.workflow import prepare_dutch_encoder

    prepare_dutch_encoder(read_json(settings), corpus_dir, model_dir, output)


@app.command(hidden=True)
def publish(wheels_dir: Path, packages_dir: Path) -> None:
    """Gather the wheels of each pipeline that has been built."""
    from ..project.wheels import publish_all

    publish_all(wheels_dir, packages_dir)


@app.command(hidden=True)
def summary(metrics: list[Path], packages_dir: Path, output: Path) -> None:
    """Print the scores and an example of each pipeline that has been built."""
    from ..project.workflow import write_summary

    write_summary(metrics, packages_dir, output)
