"""Commands that use a trained pipeline."""

from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson, Encoding, Pipeline, TextCol, app, show


@app.command()
def annotate(
    pipeline: Pipeline,
    input: Annotated[Path, typer.Argument(help="A text, Markdown, JSON Lines or CSV file, or a folder of them.")],
    output: Annotated[Path, typer.Argument(help="A .jsonl file.")],
    text_col: TextCol = "text",
    encoding: Encoding = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Annotate files: one line of JSON for each record, in order."""
    from ..batch.annotate import annotate

    count = annotate(pipeline, [input], output, text_col=text_col, encoding=encoding, overwrite=overwrite)
    show({"records": count}, as_json)


@app.command()
def steps(
    pipeline: Pipeline,
    input: Annotated[Path, typer.Argument(help="A report, a book or a table of reports, or a folder of them.")],
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx or .html file.")],
    text_col: TextCol = "text",
    encoding: Encoding = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the steps of each section, in the order of doing."""
    from ..batch.steps import write_steps

    show(write_steps(pipeline, [input], output, text_col=text_col, encoding=encoding, overwrite=overwrite), as_json)


@app.command()
def icf(
    in_csv: Annotated[
        Path, typer.Option("--in_csv", "--in-csv", help="A table of notes: CSV, TSV, XLSX or JSON Lines.")
    ],
    text_col: Annotated[str, typer.Option("--text_col", "--text-col", help="The column with the notes.")] = "text",
    sep: Annotated[str | None, typer.Option(help="The separator, if the header does not show it.")] = None,
    encoding: Encoding = None,
    pipeline: Annotated[str, typer.Option(help="An installed pipeline, or a folder.")] = "nl_medical_pipeline",
    output: Annotated[Path | None, typer.Option(help="Instead of NAME_output.csv beside the input.")] = None,
    evidence: Annotated[Path | None, typer.Option(help="A table with a row for each sentence and domain.")] = None,
    timeline: Annotated[Path | None, typer.Option(help="An HTML page of each patient's levels over time.")] = None,
    patient_col: Annotated[str | None, typer.Option("--patient-col", "--patient_col", help="For --timeline.")] = None,
    date_col: Annotated[str | None, typer.Option("--date-col", "--date_col", help="For --timeline.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add ICF functioning levels to a table of Dutch notes, as aproof-icf-classifier does."""
    from ..batch.icf import classify_notes

    summary = classify_notes(
        in_csv,
        text_col=text_col,
        separator=sep,
        encoding=encoding,
        pipeline=pipeline,
        output=output,
        evidence=evidence,
        timeline=timeline,
        patient_col=patient_col,
        date_col=date_col,
        overwrite=overwrite,
    )
    show(summary, as_json)


@app.command()
def evaluate(
    pipeline: Pipeline,
    data: Annotated[Path, typer.Argument(help="Labelled docs: a .spacy file.")],
    output: Annotated[Path | None, typer.Option(help="Also write the figures to this JSON file.")] = None,
    gold_predicates: Annotated[bool, typer.Option("--gold-predicates", help="Label the given predicates.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score a pipeline on labelled sentences."""
    from ..evaluation.pipeline import evaluate_pipeline
    from ..files import write_json

    results = evaluate_pipeline(pipeline, data, gold_predicates=gold_predicates)
    if output:
        write_json(output, results)
    show(results if as_json else results["scores"], as_json)


@app.command()
def package(
    pipeline: Pipeline,
    packages_dir: Path,
    name: Annotated[str, typer.Option(help="The package's name, after its language code.")] = "surgical_pipeline",
    version: Annotated[str, typer.Option(help="The time of the build is added to it.")] = "0.1.0",
    card: Annotated[Path | None, typer.Option(help="YAML with the facts for the model card.")] = None,
    metrics: Annotated[Path | None, typer.Option(help="The output of `domainlm evaluate`.")] = None,
    pretraining: Annotated[Path | None, typer.Option(help="The language model's pretraining.json.")] = None,
    sources: Annotated[Path | None, typer.Option(help="The sources.json of `domainlm fetch`.")] = None,
) -> None:
    """Write a pipeline's wheel, and this library's beside it."""
    from ..project.package import package_pipeline

    wheels = package_pipeline(
        pipeline,
        packages_dir,
        name=name,
        version=version,
        card=card,
        metrics=metrics,
        pretraining=pretraining,
        sources=sources,
    )
    print(*wheels, sep="\n")
