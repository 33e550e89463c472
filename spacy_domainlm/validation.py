"""Pydantic's findings in plain words."""

import functools
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .errors import DomainLMError

Settings = TypeVar("Settings", bound=type)


def demand(error: ErrorDetails) -> str:
    """What a value must be. The value itself is not shown, since it may be a patient's text."""
    if error["type"] == "bool_type":
        return "must be true or false"
    if error["type"].endswith("_type"):
        return f"must be of type {error['type'].removesuffix('_type')}"
    return "is missing" if error["type"] == "missing" else error["msg"].replace("Input should", "must")


def plain_errors(settings: Settings) -> Settings:
    """For a pydantic dataclass: a wrong value is a `DomainLMError`. A field's description says what it must be."""
    described: Any = settings
    build = described.__init__

    @functools.wraps(build)
    def checked(*arguments: Any, **values: Any) -> None:
        try:
            build(*arguments, **values)
        except ValidationError as errors:
            error = errors.errors()[0]
            if not error["loc"]:
                raise error["ctx"]["error"] from None
            field = described.__pydantic_fields__.get(name := error["loc"][0])
            bounds = field and "_than" in error["type"] and field.description
            reason = f"must be {bounds}" if bounds else demand(error)
            raise DomainLMError(f"{name} is {error['input']!r}; it {reason}.") from None

    described.__init__ = checked
    return settings
