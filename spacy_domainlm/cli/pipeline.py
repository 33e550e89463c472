"""Commands that score, extend, distil, optimize and package a trained pipeline."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .common import AsJson, Encoding, GpuId, Pipeline, Separator, TextCol, app, show


@app.command()
def evaluate(
    pipeline: Pipeline,
    data: Annotated[Path, typer.Argument(help="Labels in any format, or a folder of them.")],
    output: Annotated[Path | None, typer.Option(help="Also write the figures to this JSON file.")] = None,
    gold_predicates: Annotated[bool, typer.Option("--gold-predicates", help="Label the given predicates.")] = False,
    gpu_id: GpuId = -1,
    as_json: AsJson = False,
    gold_tokens: Annotated[bool, typer.Option("--gold-tokens", help="Use the corpus's tokens and sentences.")] = False,
    encoding: Encoding = None,
) -> None:
    """Score a pipeline on whole labelled documents."""
    from ..evaluation.pipeline import evaluate_pipeline
    from ..files import write_json
    from ..pipeline.loading import use_gpu

    use_gpu(gpu_id)
    results = evaluate_pipeline(
        pipeline, data, gold_predicates=gold_predicates, gold_tokens=gold_tokens, encoding=encoding
    )
    if output:
        write_json(output, results)
    show(results if as_json else {**results["scores"], **_intervals(results)}, as_json)


def _intervals(results: dict[str, Any]) -> dict[str, Any]:
    ends = {name: f"{low:.3f} to {high:.3f}" for name, (low, high) in results["intervals"].items()}
    return {f"95% intervals, over {results['documents']} documents": ends} if ends else {}


@app.command()
def add_terms(
    pipeline: Pipeline,
    terms: Annotated[Path, typer.Argument(help="A table of id, name and perhaps label, with a row for each synonym.")],
    output_dir: Path,
    examples: Annotated[Path | None, typer.Option(help="Labels whose entities are linked to those ids.")] = None,
    label: Annotated[str | None, typer.Option(help="The entity label of concepts that have none.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the terms that the pipeline has.")] = False,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="The lowest score that gives a link.")] = None,
    wording: Annotated[Path | None, typer.Option(help="TOML with your own sides, sizes and plurals.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write the pipeline with a linker for your terminology."""
    from ..project.terms import add_terms

    counts = add_terms(
        pipeline,
        terms,
        output_dir,
        examples=examples,
        label=label,
        replace=replace,
        threshold=threshold,
        wording=wording,
        encoding=encoding,
    )
    show(counts, as_json)


@app.command()
def distil(
    pipeline: Pipeline,
    text: Annotated[Path, typer.Argument(help="Your notes: a file or a folder. They need no labels.")],
    output_dir: Path,
    labels: Annotated[Path | None, typer.Option(help="Labels to learn from too, in any format.")] = None,
    max_minutes: Annotated[float, typer.Option(help="The time for all of it, over all runs if it resumes.")] = 45,
    base: Annotated[str | None, typer.Option(help="The small encoder, if not the default for the language.")] = None,
    layers: Annotated[int, typer.Option(help="How many of its layers to keep.")] = 3,
    text_col: TextCol = "text",
    encoding: Encoding = None,
    sep: Separator = None,
    as_json: AsJson = False,
) -> None:
    """Teach a small, fast pipeline to annotate your text as this one does, and print how far they agree."""
    from ..project.distil import distil_pipeline

    reading: Any = {"text_col": text_col, "encoding": encoding, "separator": sep}
    settings: Any = {"labels": labels, "max_minutes": max_minutes, "base": base, "layers": layers}
    show(distil_pipeline(pipeline, text, output_dir, **settings, **reading), as_json)


@app.command()
def optimize(
    pipeline: Pipeline,
    output_dir: Path,
    sample: Annotated[Path | None, typer.Option(help="Texts to compare the two on, instead of starter data.")] = None,
    text_col: TextCol = "text",
    as_json: AsJson = False,
) -> None:
    """Write a pipeline's int8 variant, and print how far it agrees with the original."""
    from ..project.optimize import optimize_pipeline

    show(optimize_pipeline(pipeline, output_dir, sample=sample, text_col=text_col), as_json)


@app.command()
def package(
    pipeline: Pipeline,
    packages_dir: Path,
    name: Annotated[str | None, typer.Option(help="The package's name, after its language code.")] = None,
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
