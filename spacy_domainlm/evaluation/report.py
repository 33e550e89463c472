"""A comparison as one HTML page that needs no other file."""

from collections import Counter
from pathlib import Path
from typing import Any

from ..formats.pages import write_page
from . import plots


def write_report(path: Path, results: dict[str, Any]) -> None:
    names = [model["name"] for model in results["models"]]
    rows = [row for evaluation in results["evaluations"] for row in evaluation["rows"]]
    write_page(
        path,
        "comparison.html.jinja",
        **results,
        names=names,
        colours=[plots.colour(number) for number in range(len(names))],
        plots=[plots.draw(evaluation, names) for evaluation in results["evaluations"]],
        tallies=[Counter(row["models"][n]["verdict"] for row in rows) for n in range(1, len(names))],
        figure=figure,
    )


def figure(value: float, sign: str = "") -> str:
    return f"{value:{sign},.{3 if abs(value) < 10 else 2 if abs(value) < 100 else 0}f}"


def verdict_lines(results: dict[str, Any]) -> list[str]:
    """The report in brief, for a terminal."""
    lines = ["Models: " + ", ".join(model["name"] for model in results["models"])]
    for evaluation in results["evaluations"]:
        lines.append(evaluation["title"])
        for row in evaluation["rows"]:
            cells = (figure(c["value"]) + (f" ({c['verdict']})" if "verdict" in c else "") for c in row["models"])
            lines.append(f"  {row['name']}: " + ", ".join(cells))
    return lines
