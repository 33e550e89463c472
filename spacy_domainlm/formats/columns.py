"""Find columns by name as people type them: case and surrounding space do not matter."""

import re
from collections.abc import Iterable, Sequence

from ..errors import DomainLMError

Row = tuple[int, dict[str, object]]  # its line, and its value under each name that was asked for


def normal(name: object) -> str:
    return re.sub(r"[\s_-]+", " ", str(name).strip().strip('"').casefold())


def find_column(names: Sequence[object], wanted: str, where: str) -> int | None:
    exact = [i for i, name in enumerate(names) if name == wanted]
    found = exact or [i for i, name in enumerate(names) if normal(name) == normal(wanted)]
    if len(found) > 1:
        raise DomainLMError(f"{where} has {len(found)} columns called {wanted!r}: rename all but one.")
    return found[0] if found else None


def missing_column(where: str, wanted: str, names: Iterable[object]) -> DomainLMError:
    """In a file with no header the names would be patient text, so only short ones are shown."""
    shown = ", ".join(str(name).strip() if len(str(name).split()) <= 3 else "…" for name in list(names)[:40])
    hint = " Name the text's column with --text-col (in the workflow: --vars.text_col)." if wanted == "text" else ""
    return DomainLMError(f"{where} has no column {wanted!r}; it has: {shown}.{hint}")
