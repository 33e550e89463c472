"""What a new training changed: the old and the new pipeline's scores on the same labels."""

from pathlib import Path
from typing import Any

from ..pipeline.labels import read_labelled
from ..pipeline.loading import load_pipeline
from .pipeline import counts_anything, measure_documents
from .significance import compare_measures


def measure_change(old: Path | None, new: Path, labels: Path) -> dict[str, Any]:
    """A figure that the old pipeline lacks has the new one's value alone. One of nothing is left out."""
    documents = read_labelled([labels], may_be_empty=True)
    figures = {}
    if documents:
        before = {m.name: m for m in measure_documents(load_pipeline(old), documents).measures} if old else {}
        after = measure_documents(load_pipeline(new), documents)
        for measure in after.measures:
            both = [m for m in (before.get(measure.name), measure) if m]
            if not any(map(counts_anything, both)):
                continue
            *earlier, cell = compare_measures(both)
            figures[measure.name] = {
                "title": after.titles[measure.name],
                "old": earlier[0]["value"] if earlier else None,
                "new": cell["value"],
                "interval": cell["interval"],
                "change_interval": cell.get("difference_interval"),
            }
    sentences = sum(len(document.sentences) for document in documents)
    return {"documents": len(documents), "sentences": sentences, "figures": figures}
