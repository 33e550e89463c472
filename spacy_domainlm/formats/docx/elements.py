"""WordprocessingML's elements, by their names without a namespace."""

from typing import Any

Element = Any  # lxml's


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def child(element: Element | None, path: str) -> Element | None:
    for name in path.split("/"):
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def children(element: Element | None, name: str) -> list[Element]:
    return [] if element is None else list(element.iterchildren(f"{{*}}{name}"))


def attribute(element: Element | None, name: str = "val", default: str = "") -> str:
    found = () if element is None else element.items()
    return next((value for key, value in found if key.rpartition("}")[2] == name), default)


def value(element: Element | None, path: str, default: str = "") -> str:
    return attribute(child(element, path), default=default)


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")
