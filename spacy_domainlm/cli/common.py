"""What the commands share: the app, common options, and how figures are printed."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..permissions import made_from


class _App(typer.Typer):
    def command(self, *arguments: Any, **settings: Any) -> Any:
        """What a command writes is no more open than any file or folder that it is given."""
        register = super().command(*arguments, **settings)

        def decorate(function: Callable[..., None]) -> Callable[..., None]:
            @functools.wraps(function)
            def run(**given: Any) -> None:
                values = [item for value in given.values() for item in (value if isinstance(value, list) else [value])]
                with made_from([given.get("pipeline"), *(value for value in values if isinstance(value, Path))]):
                    function(**given)

            register(run)
            return function

        return decorate


# Tracebacks show no local variables, which could hold patient text.
app = _App(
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
ValueCols = Annotated[
    list[str] | None, typer.Option("--value-col", help="A column, such as the name, whose value is sought in the text.")
]
People = Annotated[Path | None, typer.Option(help="A list of staff or other people whose names must go.")]
Places = Annotated[Path | None, typer.Option(help="A list of places, wards or hospitals whose names must go.")]
KeepNames = Annotated[Path | None, typer.Option(help="A list of more eponyms and brands that must survive.")]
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
