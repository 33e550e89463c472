"""Build wheels with no network: a pipeline's, and this library's own."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from wheel.wheelfile import WheelFile

from ..errors import DomainLMError
from ..files import replacing
from .template import copy_template

LIBRARY = "spacy_domainlm"


def build_pipeline_wheel(source: Path) -> Path:
    """Build what `spacy package` laid out, with the setuptools at hand."""
    command = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--config-setting=--build-option=--compression=stored",
    ]
    result = subprocess.run(command, cwd=source, capture_output=True, text=True)
    if result.returncode:
        raise DomainLMError(f"The wheel could not be built: {(result.stdout + result.stderr).strip().splitlines()[-1]}")
    return next((source / "dist").glob("*.whl"))


def build_library_wheel(folder: Path) -> Path:
    """Pack the library that is running, since one installed from a wheel or a git URL has no source to build from."""
    distribution = next(d for d in importlib.metadata.distributions(name=LIBRARY) if d.read_text("METADATA"))
    stem = f"{LIBRARY}-{distribution.version}"
    with tempfile.TemporaryDirectory() as scratch:
        package, info = Path(scratch, LIBRARY), Path(scratch, f"{stem}.dist-info")
        shutil.copytree(Path(__file__).parents[1], package, ignore=shutil.ignore_patterns("__pycache__", "template"))
        copy_template(package / "template")
        (info / "licenses").mkdir(parents=True)
        for name in ("METADATA", "entry_points.txt", "top_level.txt", "licenses/LICENSE"):
            (info / name).write_text(distribution.read_text(name) or "", encoding="utf-8")
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: {LIBRARY}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel = folder / f"{stem}-py3-none-any.whl"
        with WheelFile(wheel, "w") as archive:
            archive.write_files(scratch)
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
