"""Commands that check and convert labels."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..formats.records import LabelError
from .common import AsJson, Encoding, app, show

Labels = Annotated[list[Path], typer.Argument(help="Brat, CoNLL, tables, JSON Lines, .labels or .spacy; or folders.")]
EntityLabels = Annotated[str, typer.Option(help="The only entity labels to allow, with commas between.")]
Lang = Annotated[str | None, typer.Option(help="The texts' language, for tokens and sentences.  [default: en]")]


@contextmanager
def listing_mistakes() -> Iterator[None]:
    try:
        yield
    except LabelError as error:
        sys.exit("\n".join(error.mistakes))


def _allowed(labels: str) -> list[str] | None:
    return labels.replace(",", " ").split() or None


def show_with_language(counts: dict[str, Any], lang: str | None, as_json: bool) -> None:
    show({**counts, "lang": lang or "en"}, as_json)
    if not (lang or as_json):
        print("The texts were read as English. For another language, give --lang.")


@app.command()
def check_labels(
    inputs: Labels,
    entity_labels: EntityLabels = "",
    as_json: AsJson = False,
    lang: Lang = None,
    encoding: Encoding = None,
) -> None:
    """List every mistake in labelled files, or count what a pipeline can and cannot learn from them."""
    from ..pipeline.labels import count_labels, read_labelled
    from ..pipeline.labels.counting import tokenizer_for

    not_learnt = Counter[str]()
    with listing_mistakes():
        documents = read_labelled(inputs, _allowed(entity_labels), not_learnt=not_learnt, encoding=encoding)
    show_with_language(count_labels(documents, tokenizer_for(lang or "en", documents), not_learnt), lang, as_json)


@app.command()
def convert(
    inputs: Labels,
    output_dir: Path,
    dev: Annotated[float, typer.Option(help="The share of the documents to hold out.")] = 0.08,
    entity_labels: EntityLabels = "",
    as_json: AsJson = False,
    lang: Lang = None,
    encoding: Encoding = None,
) -> None:
    """Turn labelled files into train.spacy and dev.spacy."""
    from ..project.convert import convert_labels

    summary = convert_labels(
        inputs, output_dir, dev=dev, entity_labels=_allowed(entity_labels), lang=lang or "en", encoding=encoding
    )
    show_with_language(summary, lang, as_json)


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
    """Turn ICF labels into train.spacy and dev.spacy."""
    from ..domains.icf.labels import convert_icf

    with listing_mistakes():
        show(convert_icf(inputs, output_dir, config, dev=dev), as_json)
