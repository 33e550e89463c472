"""PropBank frame files: each roleset's sense and roles. Their example sentences quote other corpora, and are left."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree


def read_framesets(files: Iterable[Path], counts: Counter, malformed: list[str]) -> dict[str, dict[str, Any]]:
    """Of two rolesets with one id, the later stays. The parser fetches no DTD."""
    rolesets: dict[str, dict[str, Any]] = {}
    for path in files:
        try:
            root = ElementTree.parse(path).getroot()
        except ElementTree.ParseError as error:
            malformed.append(f"{path.name}:{error.position[0]}")
            continue
        for roleset in root.iter("roleset"):
            if not (name := roleset.get("id")):
                counts["rolesets_without_id"] += 1
                continue
            counts["repeated_ids"] += name in rolesets
            kinds = {alias.get("pos") for alias in roleset.iter("alias")}
            roles = {f"ARG{role.get('n')}": role.get("descr", "") for role in roleset.iter("role")}
            rolesets[name] = {
                "name": roleset.get("name", ""),
                "roles": {role: text for role, text in roles.items() if role[3:].isdigit()},
                "verb": "v" in kinds or not kinds,
            }
    return rolesets
