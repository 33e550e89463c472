"""The report's plots, as images that go inside the page."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy
from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart. The baseline is grey.
COLOURS = ("#6b7280", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_STYLE: Any = {
    "text.parse_math": False,  # names are users' text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "",
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def draw(evaluation: dict[str, Any], names: Sequence[str]) -> str:
    """An SVG data address: the headline's intervals, and beside them any violins and curves."""
    panels = [_intervals]
    panels += [_violins] if evaluation["kind"] == "probes" else []
    panels += [_curves] if "curves" in evaluation else []
    with matplotlib.rc_context(_STYLE):
        figure = Figure((4.0 * len(panels) + 1, 1.3 + 0.4 * max(len(names), 2)), layout="constrained")
        for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            panel(axes, evaluation, names)
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _model_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _intervals(axes: Any, evaluation: dict[str, Any], names: Sequence[str]) -> None:
    row = evaluation["rows"][0]
    for number, cell in enumerate(row["models"]):
        if cell["interval"]:
            axes.hlines(number, *cell["interval"], color=colour(number), linewidth=2)
        axes.plot(cell["value"], number, "o", color=colour(number))
    axes.set_xlabel(f"{row['name']}, with its 95% interval")
    _model_rows(axes, names)


def _violins(axes: Any, evaluation: dict[str, Any], names: Sequence[str]) -> None:
    for number, details in enumerate(evaluation["details"]):
        values = numpy.array([1 / probe["rank"] for probe in details["probes"]])
        if numpy.ptp(values):
            (body,) = axes.violinplot(values, [number], orientation="horizontal", widths=0.8, showextrema=False)[
                "bodies"
            ]
            body.set(facecolor=colour(number), alpha=0.45)
        axes.plot(values, numpy.full(len(values), number), "|", color=colour(number))
    axes.set_xlabel("Reciprocal rank of each probe")
    _model_rows(axes, [""] * len(names))


def _curves(axes: Any, evaluation: dict[str, Any], names: Sequence[str]) -> None:
    row = evaluation["rows"][0]
    for number, (points, cell) in enumerate(zip(evaluation["curves"], row["models"], strict=True)):
        if points:
            values = [point["values"][row["name"]] for point in points]
            axes.plot([point["step"] for point in points], values, "o-", color=colour(number))
        else:
            axes.axhline(cell["value"], color=colour(number), linestyle="--")
    axes.set(xlabel="Steps of pre-training", ylabel=row["name"])
