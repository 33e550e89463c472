"""The figures of `evaluate`, for a card or a summary."""

from collections.abc import Iterator
from typing import Any


def score_lines(results: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each figure's title, its value, and its 95% interval or else nothing."""
    titles = results.get("titles") or _known_titles()
    for name, value in results["scores"].items():
        ends = results.get("intervals", {}).get(name, ())
        yield titles.get(name, name), f"{value:.3f}", " to ".join(f"{end:.3f}" for end in ends)


def change_lines(change: dict[str, Any]) -> Iterator[str]:
    """The table of what `measure_change` gives."""
    if not change["figures"]:
        yield "No held-out correction can be scored yet: review more notes."
        return
    figures = change["figures"].values()
    yield f"Held-out corrections: {change['sentences']} sentences of {change['documents']} notes"
    yield f"  {'':<22}{'Old':<7}{'New':<7}Change (95% interval)"
    for figure in figures:
        old, new = figure["old"], figure["new"]
        if old is None:
            ends = " to ".join(f"{end:.3f}" for end in figure["interval"] or ())
            yield f"  {figure['title']:<22}{'-':<7}{new:.3f}" + f" ({ends})" * bool(ends)
        else:
            ends = " to ".join(f"{end:+.3f}" for end in figure["change_interval"] or ())
            yield f"  {figure['title']:<22}{old:<7.3f}{new:<7.3f}{new - old:+.3f}" + f" ({ends})" * bool(ends)
    if not any(figure["interval"] for figure in figures):
        yield "  These are too few notes for an interval, so a change may be chance."
    elif all(figure["old"] is None for figure in figures):
        yield "  There is no earlier pipeline in this project to compare with."
    else:
        yield "  A change whose interval includes 0 may be chance."


def _known_titles() -> dict[str, str]:
    """For figures that were stored without theirs."""
    from ..pipeline.annotations import registered  # slow to import

    return {name: title for annotation in registered() for name, title in annotation.figures.items() if title}
