"""The figures of `evaluate`, for a card or a summary."""

from collections.abc import Iterator
from typing import Any


def score_lines(results: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each figure's title, its value, and its 95% interval or else nothing."""
    titles = results.get("titles") or _known_titles()
    for name, value in results["scores"].items():
        ends = results.get("intervals", {}).get(name, ())
        yield titles.get(name, name), f"{value:.3f}", " to ".join(f"{end:.3f}" for end in ends)


def _known_titles() -> dict[str, str]:
    """For figures that were stored without theirs."""
    from ..pipeline.annotations import registered  # slow to import

    return {name: title for annotation in registered() for name, title in annotation.figures.items() if title}
