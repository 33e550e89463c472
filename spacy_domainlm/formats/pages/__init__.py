"""Self-contained HTML pages. Every value is escaped, and a page can run no script and load nothing."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...files import replacing


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with replacing(path) as new:
        environment.get_template(template).stream(values).dump(str(new), "utf-8", errors="replace")
