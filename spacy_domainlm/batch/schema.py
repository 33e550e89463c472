"""The Arrow types of what `annotate` finds, for Parquet and for Spark."""

from pyarrow import bool_, float64, int64, list_, map_, string, struct

_BOUNDS = {"start": int64(), "end": int64()}
_LABELLED = {**_BOUNDS, "label": string()}
_SCORES = map_(string(), float64())
_FRAME = {
    **_BOUNDS,
    "roleset": string(),
    "score": float64(),
    "status": string(),
    "order": int64(),
    **dict.fromkeys(("instrument", "location", "referent"), struct(_BOUNDS)),
    "arguments": list_(struct(_LABELLED)),
}
ANNOTATIONS = {
    "procedural": bool_(),
    "sentences": list_(struct({**_BOUNDS, "cats": _SCORES})),
    "entities": list_(struct(_LABELLED)),
    "frames": list_(struct(_FRAME)),
    "icf_levels": _SCORES,
    "icf_evidence": list_(struct({**_LABELLED, "probability": float64(), "level": float64()})),
}
PAGES = list_(struct({"page": int64(), **_BOUNDS}))
