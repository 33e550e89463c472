"""What the commands share: the app, common options, and how figures are printed."""

import json
from typing import Annotated, Any

import typer

# Tracebacks show no local variables, which could hold patient text.
app = typer.Typer(
    help="Turn clinical text into a domain language model, and ship it as a spaCy pipeline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
TextCol = Annotated[str, typer.Option(help="The column or JSON field that holds the text.")]
Encoding = Annotated[str | None, typer.Option(help="The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Separator = Annotated[str | None, typer.Option(help="A table's separator, if its header does not show it.")]
GpuId = Annotated[int, typer.Option(help="The GPU to use; -1 is the CPU.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
Model = Annotated[str, typer.Argument(help="A Hugging Face model's name or folder.")]
Pipeline = Annotated[str, typer.Argument(help="An installed pipeline's name, or a pipeline's folder.")]


def show(figures: dict[str, Any], as_json: bool, indent: str = "") -> None:
    """Print figures as JSON, or as lines without the long lists."""
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        if isinstance(value, dict):
            print(f"{indent}{name}:")
            show(value, False, indent + "  ")
        elif not isinstance(value, list):
            print(f"{indent}{name}: {value:.5g}" if isinstance(value, float) else f"{indent}{name}: {value}")
