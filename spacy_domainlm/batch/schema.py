"""The Arrow types of what `annotate` finds, for Parquet and for Spark. They follow from each annotation's `fields`."""

from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pyarrow import DataType, bool_, float64, int64, list_, map_, string, struct

from ..pipeline.annotations import registered

_PLAIN = {bool: bool_(), int: int64(), float: float64(), str: string()}
PAGES = list_(struct({"page": int64(), "start": int64(), "end": int64()}))


def annotation_types() -> dict[str, DataType]:
    """Plain values come first, where a spreadsheet shows them. A later annotation may widen an earlier one's field."""
    fields = {name: kind for annotation in registered() for name, kind in annotation.fields.items()}
    return {name: _arrow(fields[name]) for name in sorted(fields, key=lambda name: fields[name] not in _PLAIN)}


def _arrow(kind: Any) -> DataType:
    parts = [part for part in get_args(kind) if part is not NoneType]
    if get_origin(kind) is Literal:
        return _arrow(type(parts[0]))
    if get_origin(kind) is list:
        return list_(_arrow(parts[0]))
    if get_origin(kind) is dict:
        return map_(*map(_arrow, parts))
    if parts:  # it may be null
        return _arrow(parts[0])
    if kind in _PLAIN:
        return _PLAIN[kind]
    return struct({name: _arrow(field) for name, field in get_type_hints(kind).items()})
