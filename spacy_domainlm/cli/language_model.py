"""Commands that make a language model."""

from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson, Encoding, KeepNames, People, Places, Seed, Separator, TextCol, ValueCols, app, show


@app.command()
def corpus(
    inputs: Annotated[list[Path], typer.Argument(help="Tables, text, Word or PDF files, or folders of them.")],
    corpus_dir: Path,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    lang: Annotated[str, typer.Option(help="The language, for splitting sentences: any code of spaCy's.")] = "en",
    heldout: Annotated[float, typer.Option(help="The share of the words to hold out.")] = 0.05,
    exclude: Annotated[list[Path] | None, typer.Option(help="A file whose sentences are kept out.")] = None,
    mix: Annotated[list[Path] | None, typer.Option(help="Public prose to train on too, so that facts stay.")] = None,
    mix_share: Annotated[float, typer.Option(help="The mix is repeated until it is this share of the text.")] = 0.3,
    pseudonymise: Annotated[
        str | None,
        typer.Option(
            "--pseudonymise",
            "--pseudonymize",
            metavar="MODEL",
            help="Replace identifiers. The finder of names is auto, a spaCy pipeline, an NER model, or patterns.",
        ),
    ] = None,
    value_col: ValueCols = None,
    people: People = None,
    places: Places = None,
    keep_names: KeepNames = None,
    seed: Seed = 0,
    sep: Separator = None,
    skip_rejects: Annotated[
        bool, typer.Option("--skip-rejects/--refuse-rejects", help="List unreadable records, and go on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Clean, deduplicate and split text."""
    from ..pretraining.corpus import build_corpus

    summary = build_corpus(
        inputs,
        corpus_dir,
        text_col=text_col,
        encoding=encoding,
        lang=lang,
        heldout=heldout,
        exclude=exclude or (),
        mix=mix or (),
        mix_share=mix_share,
        pseudonymise=pseudonymise,
        value_cols=value_col or (),
        people=people,
        places=places,
        keep_names=keep_names,
        separator=sep,
        skip_rejects=skip_rejects,
        seed=seed,
    )
    show(summary, as_json)


@app.command()
def pretrain(
    corpus_dir: Path,
    model_dir: Path,
    recipe: Annotated[Path | None, typer.Option(help="A file of settings, which the flags override.")] = None,
    base: Annotated[str | None, typer.Option(help="The model to start from: a hub name or a folder.")] = None,
    strategy: Annotated[str | None, typer.Option(help="continue, extend or scratch.")] = None,
    max_steps: Annotated[int | None, typer.Option(help="The budget in steps.")] = None,
    epochs: Annotated[float | None, typer.Option(help="The budget in passes over the corpus.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="The budget in minutes of training.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Blocks in a step, over all processes.")] = None,
    max_length: Annotated[int | None, typer.Option(help="Pieces in a block.")] = None,
    learn_rate: Annotated[float | None, typer.Option(help="The peak learning rate.")] = None,
    save_steps: Annotated[int | None, typer.Option(help="Steps between checkpoints.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seed of the order, the masks and dropout.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="Any setting of a recipe, as NAME=VALUE.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train the language model. Run again, it resumes."""
    from srsly import yaml_loads

    from ..pretraining import run
    from ..pretraining.recipe import Recipe

    flags = {
        "base": base,
        "strategy": strategy,
        "max_steps": max_steps,
        "epochs": epochs,
        "max_minutes": max_minutes,
        "batch_size": batch_size,
        "max_length": max_length,
        "learn_rate": learn_rate,
        "save_steps": save_steps,
        "seed": seed,
    }
    flags |= {name: yaml_loads(value) for name, _, value in (setting.partition("=") for setting in settings or ())}
    report = run.pretrain(corpus_dir, model_dir, Recipe.load(recipe, **flags))
    brief = {name: report[name] for name in ("steps", "epochs", "heldout_loss_before", "heldout_loss")}
    show(report if as_json else brief, as_json)
