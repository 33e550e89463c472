"""Prodigy's JSON Lines, in our own fields."""

from collections import Counter
from typing import Any

FIELDS = ("spans", "answer", "accept")


def from_prodigy(task: dict[str, Any], marks_spans: bool, counts: Counter) -> dict[str, Any] | None:
    """None for a task that says nothing sure. In a file that `marks_spans`, a task without any has no entities."""
    answer, relations = str(task.get("answer", "accept")).strip().lower(), task.get("relations")
    view, spans = task.get("_view_id"), task.get("spans", [])
    yes_or_no = "answer" in task and isinstance(task.get("label"), str) and (view == "classification" or not spans)
    if answer != "accept" and not (answer == "reject" and yes_or_no):
        counts["tasks_not_accepted"] += 1
        return None
    counts["relations"] += len(relations) if isinstance(relations, list) else 0
    record = {name: value for name, value in task.items() if name not in (*FIELDS, "tokens", "options", "relations")}
    if "answer" in task:
        record = {name: record[name] for name in record if name not in ("label", "score")}
    if "accept" in task:
        record["classes"] = task["accept"]
    elif yes_or_no:
        record["cats"] = {task["label"]: float(answer == "accept")}
    if view not in ("classification", "choice") and (spans or (marks_spans and not yes_or_no)):  # or they highlight
        refused = (
            [s for s in spans if isinstance(s, dict) and s.get("answer", "accept") != "accept"]
            if isinstance(spans, list)
            else []
        )
        record["entities"] = [span for span in spans if span not in refused] if refused else spans
    if view == "ner":  # one suggestion was confirmed, and the rest of the text was not looked at
        record["unknown"] = [{"start": 0, "end": len(str(task.get("text")))}]
    return record
