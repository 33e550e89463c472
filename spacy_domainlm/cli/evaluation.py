"""Commands that measure and compare language models."""

from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson, Encoding, Model, Seed, TextCol, app, show

Sample = Annotated[int, typer.Option(min=0, help="Sentences for pseudo-perplexity; 0 takes all.")]
Split = tuple[Path, Path] | None


@app.command()
def perplexity(
    model: Model,
    file: Path,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sample: Sample = 50,
    per_word: Annotated[
        bool, typer.Option("--per-word", help="Mask and count words, to compare vocabularies.")
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure loss, its exp, accuracy at masked pieces, and pseudo-perplexity."""
    from ..evaluation.perplexity import perplexity

    figures = perplexity(model, file, text_col=text_col, encoding=encoding, sample=sample, seed=seed, per_word=per_word)
    show(figures, as_json)


@app.command()
def probe(
    model: Model,
    file: Annotated[Path, typer.Argument(help="JSON Lines or CSV with `text`, which has a <mask>, and `answer`.")],
    as_json: AsJson = False,
) -> None:
    """Measure where the model ranks the right word for a mask."""
    from ..evaluation.probes import probe

    show(probe(model, file), as_json)


@app.command()
def odd_one_out(
    model: Annotated[str, typer.Argument(help="A Hugging Face model or a spaCy pipeline, by name or folder.")],
    file: Annotated[Path, typer.Argument(help="A table with Sen1, Sen2, Sen3, Annotation (1 to 3) and maybe IDs.")],
    as_json: AsJson = False,
) -> None:
    """Measure how often the model's embeddings pick the odd sentence of three."""
    from ..evaluation.triples import odd_one_out

    show(odd_one_out(model, file), as_json)


@app.command()
def compare(
    models: Annotated[list[str], typer.Argument(help="Hub names or folders. The first is the baseline.")],
    output: Annotated[Path, typer.Option(help="The HTML report. The figures go beside it, as JSON.")] = Path(
        "comparison.html"
    ),
    text: Annotated[Path | None, typer.Option(help="Text for loss, accuracy and pseudo-perplexity.")] = None,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sample: Sample = 50,
    probes: Annotated[list[Path] | None, typer.Option(help="Probes; once for each set.")] = None,
    triples: Annotated[list[Path] | None, typer.Option(help="Odd-one-out triples; once for each set.")] = None,
    sentences: Annotated[Path | None, typer.Option(help="Sentences with a class, to cross-validate.")] = None,
    folds: Annotated[int, typer.Option(help="Folds for --sentences.")] = 10,
    roles: Annotated[Split, typer.Option(metavar="TRAIN TEST", help="Sentences with frames.")] = None,
    classes: Annotated[Split, typer.Option(metavar="TRAIN TEST", help="Sentences with a class.")] = None,
    entities: Annotated[Split, typer.Option(metavar="TRAIN TEST", help="Sentences with entities.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs for --classes and --entities.")] = 8,
    keep_none: Annotated[float, typer.Option(help="The share of the 'none' sentences to train on.")] = 1.0,
    none_label: Annotated[str, typer.Option(help="The class that means 'none'.")] = "none",
    fine_tune: Annotated[bool, typer.Option("--fine-tune/--frozen", help="Train the encoder with each head.")] = False,
    epochs: Annotated[float, typer.Option(help="Passes over each training set.")] = 4,
    curves: Annotated[bool, typer.Option("--curves", help="Also run on the snapshots of pre-training.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare models on every evaluation given, with significance, in one HTML report."""
    from ..evaluation.compare import compare
    from ..evaluation.report import verdict_lines

    results = compare(
        models,
        output,
        text=text,
        text_col=text_col,
        encoding=encoding,
        sample=sample,
        probes=probes or (),
        triples=triples or (),
        sentences=sentences,
        folds=folds,
        roles=roles,
        classes=classes,
        entities=entities,
        seeds=seeds,
        keep_none=keep_none,
        none_label=none_label,
        fine_tune=fine_tune,
        epochs=epochs,
        curves=curves,
        seed=seed,
    )
    if as_json:
        show(results, as_json)
    else:
        print(*verdict_lines(results), f"Wrote {output} and {output.with_suffix('.json')}.", sep="\n")
