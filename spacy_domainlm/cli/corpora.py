"""Commands that fetch and convert labelled corpora."""

from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson, app, show
from .labels import Lang, show_with_language

DocBinFile = Annotated[Path, typer.Argument(help="A .spacy file.")]


@app.command()
def fetch(
    project: Annotated[Path, typer.Argument(help="A project.yml.")],
    output_dir: Path,
    mirror: Annotated[str, typer.Option(help="A folder that has the files, so that nothing is downloaded.")] = "",
    opt_in: Annotated[str, typer.Option(help="Optional sources to take too, with commas between.")] = "",
) -> None:
    """Fetch, verify and unpack the public corpora."""
    from ..project.sources import fetch_sources

    names = opt_in.replace(",", " ").split()
    for source in fetch_sources(project, output_dir, mirror=Path(mirror) if mirror else None, opt_in=names):
        print(f"{source['name']}: {source['license']}")


@app.command()
def convert_roles(
    inputs: Annotated[list[Path], typer.Argument(help="CoNLL-2012 or PropBank skeleton files, or folders of them.")],
    output: DocBinFile,
    words: Annotated[Path | None, typer.Option(help="A folder of CoNLL-U files with the skeletons' words.")] = None,
    documents: Annotated[Path | None, typer.Option(help="A list of the documents to take, one a line.")] = None,
    as_json: AsJson = False,
) -> None:
    """Convert a corpus of semantic roles."""
    from ..project.corpora import convert_roles

    show(convert_roles(inputs, output, words=words, documents=documents), as_json)


@app.command()
def convert_frames(
    inputs: Annotated[list[Path], typer.Argument(help="PropBank frame files, or folders of them. Later ones win.")],
    output: Annotated[Path, typer.Argument(help="A .json file.")],
    as_json: AsJson = False,
) -> None:
    """Convert descriptions of rolesets."""
    from ..project.corpora import convert_frames

    show(convert_frames(inputs, output), as_json)


@app.command()
def convert_entities(
    inputs: Annotated[list[Path], typer.Argument(help="Brat or CoNLL BIO files, or folders of them.")],
    output: DocBinFile,
    mapping: Annotated[str, typer.Option("--map", help="The types to keep, as THEIRS=OURS,... A ? is unknown.")] = "",
    as_json: AsJson = False,
    lang: Lang = None,
) -> None:
    """Convert a corpus of entities."""
    from ..project.corpora import convert_entities, parse_map

    show_with_language(convert_entities(inputs, output, labels=parse_map(mapping), lang=lang or "en"), lang, as_json)
