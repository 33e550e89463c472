"""Commands that run a pipeline over users' files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from .common import (
    AsJson,
    Encoding,
    GpuId,
    KeepNames,
    People,
    Pipeline,
    Places,
    Separator,
    TextCol,
    ValueCols,
    app,
    show,
)

HAS_REJECTS = 3  # the exit status of a run that finished without some of its records

Input = Annotated[Path, typer.Argument(help="A table, a text, Word or PDF file, or a folder of them.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]
Workers = Annotated[int, typer.Option(help="Processes on this machine. Each loads the pipeline.")]
SparkMaster = Annotated[str | None, typer.Option(metavar="URL", help="Run on Apache Spark.")]


def _run(command: Callable[..., dict[str, Any]], options: dict[str, Any]) -> None:
    """`options` are the command's own arguments, of which all have these."""
    from ..models.runtime import reuse_memory

    reuse_memory()
    shared = ("text_col", "encoding", "overwrite", "workers", "spark_master", "gpu_id")
    summary = command(separator=options["sep"], **{name: options[name] for name in shared if name in options})
    show(summary, options["as_json"])
    if "rejects" in summary:
        raise typer.Exit(HAS_REJECTS)


@app.command()
def annotate(
    pipeline: Pipeline,
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx, .parquet or .spacy file.")],
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """Annotate files: one result for each record, in order. Run again, it resumes."""
    from ..batch.annotate import annotate_files

    _run(partial(annotate_files, pipeline, [input], output), locals())


@app.command()
def entities(
    pipeline: Pipeline,
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx or .parquet file.")],
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """List the entities: a row for each, with its section and assertion. Run again, it resumes."""
    from ..batch.entities import write_entities

    _run(partial(write_entities, pipeline, [input], output), locals())


@app.command()
def steps(
    pipeline: Pipeline,
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx, .parquet, .spacy or .html file.")],
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """List the steps of each section, in the order of doing. Run again, it resumes."""
    from ..domains.surgical.table import write_steps

    _run(partial(write_steps, pipeline, [input], output), locals())


@app.command("pseudonymize", hidden=True)
@app.command()
def pseudonymise(
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx or .parquet file.")],
    lang: Annotated[str, typer.Option(help="The notes' language, such as en or nl.")],
    finder: Annotated[
        str, typer.Option(help="What finds names: auto, a spaCy pipeline, a Hugging Face NER model, or patterns.")
    ] = "auto",
    keep_col: Annotated[list[str] | None, typer.Option(help="A column to copy to the output as it is.")] = None,
    value_col: ValueCols = None,
    people: People = None,
    places: Places = None,
    keep_names: KeepNames = None,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    as_json: AsJson = False,
) -> None:
    """Replace names, places, dates and numbers in notes. Run again, it resumes."""
    from ..batch.pseudonymise import pseudonymise_files

    own: Any = {"finder": finder, "people": people, "places": places, "keep_names": keep_names}
    own |= {"keep_cols": keep_col or (), "value_cols": value_col or ()}
    _run(partial(pseudonymise_files, [input], output, lang, **own), locals())


@app.command()
def typical_steps(
    pipeline: Pipeline,
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .tsv, .xlsx, .parquet or .html file.")],
    group_col: Annotated[str | None, typer.Option(help="A column to group by, such as the operation.")] = None,
    min_share: Annotated[float, typer.Option(help="Leave out steps that a smaller share of the reports have.")] = 0.1,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """List the steps that reports have in common, in their usual order. Run again, it resumes."""
    from ..domains.surgical.typical.command import write_typical_steps

    _run(partial(write_typical_steps, pipeline, [input], output, group_col=group_col, min_share=min_share), locals())


@app.command()
def review(
    pipeline: Pipeline,
    input: Input,
    output: Annotated[Path, typer.Argument(help="A .json file for Label Studio, or else a folder for brat.")],
    count: Annotated[int, typer.Option(min=1, help="How many sentences to pick.")] = 100,
    labels: Annotated[
        list[Path] | None, typer.Option(help="Labels whose sentences are left out, beside those of the project.")
    ] = None,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """Pick the sentences most worth correcting, with the pipeline's labels filled in. Run again, it resumes."""
    from ..batch.review import write_review
    from ..project.variables import labels_of_project

    own: Any = {
        "count": count,
        "labelled": [*((path, encoding) for path in labels or ()), *labels_of_project(pipeline)],
    }
    _run(partial(write_review, pipeline, [input], output, **own), locals())


@app.command()
def icf(
    in_csv: Annotated[Path, typer.Option("--in_csv", "--in-csv", help="A table of notes, or a folder.")],
    text_col: Annotated[str, typer.Option("--text_col", "--text-col", help="The column with the notes.")] = "text",
    pipeline: Annotated[str, typer.Option(help="An installed pipeline, or a folder.")] = "nl_medical_pipeline",
    output: Annotated[Path | None, typer.Option(help="Instead of NAME_output.csv beside the input.")] = None,
    evidence: Annotated[Path | None, typer.Option(help="A table with a row for each sentence and domain.")] = None,
    timeline: Annotated[Path | None, typer.Option(help="An HTML page of each patient's levels over time.")] = None,
    patient_col: Annotated[str | None, typer.Option("--patient-col", "--patient_col", help="For --timeline.")] = None,
    date_col: Annotated[str | None, typer.Option("--date-col", "--date_col", help="For --timeline.")] = None,
    count_all: Annotated[bool, typer.Option("--count-all", help="Count the past, goals and others too.")] = False,
    output_sep: Annotated[str | None, typer.Option(help="The separator of the CSV output, if not a tab.")] = None,
    drop_empty: Annotated[bool, typer.Option("--drop-empty", help="Leave out the rows that have no text.")] = False,
    encoding: Encoding = None,
    sep: Separator = None,
    overwrite: Overwrite = False,
    workers: Workers = 1,
    spark_master: SparkMaster = None,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
) -> None:
    """Add ICF functioning levels to a table of Dutch notes, as aproof-icf-classifier does. Run again, it resumes."""
    from ..domains.icf.table import classify_notes

    own: Any = {"evidence": evidence, "timeline": timeline, "patient_col": patient_col, "date_col": date_col}
    own |= {"output_sep": output_sep, "drop_empty": drop_empty}
    _run(partial(classify_notes, in_csv, pipeline=pipeline, output=output, count_all=count_all, **own), locals())
