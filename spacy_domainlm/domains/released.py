"""Names of the first release that took in both products. Nothing here is needed for new code."""

from typing import Any

from ..batch.schema import annotation_types
from ..batch.spark import result_type
from ..pipeline.annotations import registered
from ..project.workflow import check_rejects
from .icf.workflow import check_dutch_settings
from .surgical.workflow import check_surgical_settings

Record = dict[str, Any]
ANNOTATIONS, RESULT = annotation_types(), result_type()
SCORES = {name: title for annotation in registered() for name, title in annotation.figures.items() if title}
EXAMPLES = {annotation.product.lang: annotation.product.example for annotation in registered() if annotation.product}


def check_settings(settings: dict[str, Any]) -> None:
    """Fail now on what would otherwise fail minutes into the run."""
    check_rejects(settings)
    (check_dutch_settings if "nl_name" in settings else check_surgical_settings)(settings)
