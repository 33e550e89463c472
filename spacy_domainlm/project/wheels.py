"""Build wheels with no network: a pipeline's, and this library's own."""

import importlib.metadata
import re
import shutil
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED

from wheel.wheelfile import WheelFile

from ..files import read_json, replacing
from .template import copy_template

LIBRARY = "spacy_domainlm"
_FIELDS = {
    "description": "Summary",
    "license": "License",
    "author": "Author",
    "email": "Author-email",
    "url": "Home-page",
}


def build_pipeline_wheel(source: Path) -> Path:
    """Pack what `spacy package` laid out. Setuptools would copy the weights twice first."""
    meta = read_json(source / "meta.json")
    name, version = f"{meta['lang']}_{meta['name']}", meta["version"]
    for folder in (source / name, source / name / f"{name}-{version}"):
        shutil.copy(source / "meta.json", folder)
    fields = [("Metadata-Version", "2.1"), ("Name", name), ("Version", version)]
    fields += [(title, meta.get(key)) for key, title in _FIELDS.items()]
    fields += [("Requires-Dist", requirement) for requirement in meta["requirements"]]
    header = "".join(f"{title}: {' '.join(str(value).split())}\n" for title, value in fields if value)
    info = {
        "METADATA": f"{header}\n{(source / 'README.md').read_text(encoding='utf-8')}",
        "entry_points.txt": f"[spacy_models]\n{name} = {name}\n",
        "top_level.txt": f"{name}\n",
    }
    return _pack(source / name, f"{name}-{version}", info, source / "dist", ZIP_STORED)


def build_library_wheel(folder: Path) -> Path:
    """Pack the library that is running, since one installed from a wheel or a git URL has no source to build from."""
    distribution = next(d for d in importlib.metadata.distributions(name=LIBRARY) if d.read_text("METADATA"))
    names = ("METADATA", "entry_points.txt", "top_level.txt", "licenses/LICENSE")
    with tempfile.TemporaryDirectory() as scratch:
        package, info = Path(scratch, LIBRARY), {name: distribution.read_text(name) or "" for name in names}
        shutil.copytree(Path(__file__).parents[1], package, ignore=shutil.ignore_patterns("__pycache__", "template"))
        copy_template(package / "template")
        return _pack(package, f"{LIBRARY}-{distribution.version}", info, folder, ZIP_DEFLATED)


def _pack(package: Path, stem: str, info: dict[str, str], folder: Path, compression: int) -> Path:
    """The package's wheel, in `folder`. `info` has the files of its dist-info."""
    own = {"WHEEL": f"Wheel-Version: 1.0\nGenerator: {LIBRARY}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    folder.mkdir(exist_ok=True)
    with WheelFile(wheel := folder / f"{stem}-py3-none-any.whl", "w", compression) as archive:
        for path in sorted(filter(Path.is_file, package.rglob("*"))):
            archive.write(str(path), path.relative_to(package.parent).as_posix())
        for name, text in (info | own).items():
            archive.writestr(f"{stem}.dist-info/{name}", text)
    return wheel


def publish(wheel: Path, packages_dir: Path) -> Path:
    """Copy a wheel into the folder, in place of any other of its name."""
    target = packages_dir / wheel.name
    with replacing(target) as new:
        shutil.copyfile(wheel, new)
    for other in packages_dir.glob("*.whl"):
        if other != target and _project(other) == _project(target):
            other.unlink()
    return target


def publish_all(wheels_dir: Path, packages_dir: Path) -> None:
    """The wheels in each folder of `wheels_dir`. Of two with one name, the later stays."""
    for wheel in sorted(wheels_dir.glob("*/*.whl"), key=lambda path: path.stat().st_mtime):
        publish(wheel, packages_dir)


def _project(wheel: Path) -> str:
    return re.sub(r"[_.]+", "_", wheel.name.partition("-")[0]).lower()
