"""Self-contained HTML pages. Every value is escaped, and a page can run no script and load nothing."""

from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined

from ...files import replacing


def write_page(path: Path, template: str | Path, **values: Any) -> None:
    """`template` is the name of one beside this module, or a path to one that extends `page.html.jinja`."""
    elsewhere = [FileSystemLoader(template.parent)] if isinstance(template, Path) else []
    environment = Environment(
        loader=ChoiceLoader([*elsewhere, PackageLoader(__name__, "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with replacing(path) as new:
        environment.get_template(Path(template).name).stream(values).dump(str(new), "utf-8", errors="replace")
