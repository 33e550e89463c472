"""Fetch the public corpora that project.yml declares, or take them from a mirror, and verify what is in them."""

import hashlib
import logging
import shutil
import tarfile
import urllib.request
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any

import srsly

from ..errors import DomainLMError
from ..files import check_replaceable, replacing, write_json

SUMMARY = "sources.json"
MAX_BYTES = 500 * 2**20  # of the wanted files of one source

log = logging.getLogger(__name__)


def fetch_sources(
    project: Path, output_dir: Path, *, mirror: Path | None = None, opt_in: Collection[str] = ()
) -> list[dict[str, str]]:
    """Unpack each source into its `folder` of `output_dir`. Returns their credits, which `sources.json` keeps."""
    project, output_dir = Path(project), Path(output_dir)
    declared: Any = srsly.read_yaml(project)
    assets = [asset for asset in declared.get("assets", ()) if "folder" in asset]
    optional = [asset["opt_in"] for asset in assets if "opt_in" in asset]
    if unknown := sorted(set(opt_in) - set(optional)):
        raise DomainLMError(f"There is no optional source {unknown[0]!r}; there are: {', '.join(optional)}.")
    assets = [asset for asset in assets if "opt_in" not in asset or asset["opt_in"] in opt_in]
    check_replaceable(output_dir, SUMMARY)
    files = [Path(mirror, Path(asset["dest"]).name) if mirror else project.parent / asset["dest"] for asset in assets]
    if mirror and (missing := [file.name for file in files if not file.is_file()]):
        raise DomainLMError(f"The mirror {mirror} lacks {', '.join(missing)}.")
    credits = [{"name": asset["description"], "license": asset["license"], "url": asset["url"]} for asset in assets]
    with replacing(output_dir) as folder:
        for asset, file in zip(assets, files, strict=True):
            if not file.exists():
                _download(asset["url"], file)
            if (found := unpack(file, asset.get("files", ()), folder / asset["folder"])) != asset["sha256"]:
                raise DomainLMError(f"{file} has other contents than project.yml states ({found}): get it again.")
        write_json(folder / SUMMARY, credits)
    return credits


def _download(url: str, target: Path) -> None:
    log.info("Fetching %s", url)
    try:
        with replacing(target) as new, urllib.request.urlopen(url, timeout=60) as response, new.open("wb") as file:
            shutil.copyfileobj(response, file)
    except (OSError, HTTPException) as error:
        raise DomainLMError(
            f"{url} cannot be fetched ({error}). Offline, name a folder of the files as the mirror."
        ) from None


def unpack(file: Path, patterns: Collection[str], folder: Path) -> str:
    """Write the wanted files, and give a digest of their names and contents. An archive's own bytes may change."""
    digests = {}
    for name, content in _members(file, patterns) if patterns else [(file.name, file.read_bytes())]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        digests[name] = hashlib.sha256(content).hexdigest()
    return hashlib.sha256("".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()).hexdigest()


def _members(file: Path, patterns: Collection[str]) -> Iterator[tuple[str, bytes]]:
    total = 0
    try:
        with tarfile.open(file) as archive:
            for member in archive:
                name = "/".join(parts := PurePosixPath(member.name).parts[1:])  # GitHub adds a top folder
                if member.isfile() and ".." not in parts and any(fnmatchcase(name, pattern) for pattern in patterns):
                    if (total := total + member.size) > MAX_BYTES:
                        raise DomainLMError(f"{file} unpacks to more than {MAX_BYTES:,} bytes.")
                    yield name, archive.extractfile(member).read()  # type: ignore[union-attr]
    except (tarfile.TarError, EOFError):
        raise DomainLMError(f"{file} is not a whole archive: get it again.") from None
