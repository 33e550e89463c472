"""What the Hugging Face hub had to do with a model: why it was not given, or which revision was."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, try_to_load_from_cache

_ORIGIN = "domainlm_origin"  # in a model's config, so that it goes with the model into folders, bundles and pipelines


def note_origin(config: Any, name: str | Path) -> None:
    """For a model that has just been loaded. One from a folder keeps the origin that it has."""
    if not Path(name).exists() and isinstance(file := try_to_load_from_cache(str(name), "config.json"), str):
        setattr(config, _ORIGIN, {"name": str(name), "revision": Path(file).parent.name})


def origin_of(config: Any) -> dict[str, str] | None:
    """The `name` and `revision` of the hub's model that this one is, or was made from."""
    return getattr(config, _ORIGIN, None)


def why_not_loaded(name: str | Path, error: BaseException) -> str:
    """Transformers turns nearly every failure into an OSError of several lines, with the hub's own as its cause."""
    if Path(name).is_file():
        return "it is a file. Name the folder that has its config.json."
    if Path(name).is_dir():
        return first_line(error)
    causes = list(_causes(error))

    def cause(kind: type[BaseException]) -> Any:
        return next((found for found in causes if isinstance(found, kind)), None)

    if cause(errors.HFValidationError):
        return "there is no such folder."
    if cause(errors.GatedRepoError):
        return "it is gated. Ask for access on its page of the Hugging Face hub, and log in with `hf auth login`."
    if cause(errors.RepositoryNotFoundError):
        return "it is no folder here, and the Hugging Face hub has no such model. A private one needs `hf auth login`."
    if answer := cause(errors.HfHubHTTPError):
        return f"it is no folder here, and the Hugging Face hub answered with the status {answer.response.status_code}."
    if constants.HF_HUB_OFFLINE and isinstance(error, OSError):
        return "it is no folder here and not in the cache, and HF_HUB_OFFLINE forbids fetching it."
    if unreached := cause(errors.LocalEntryNotFoundError):
        reason = first_line(unreached.__cause__ or unreached)
        return f"it is no folder here and not in the cache, and the Hugging Face hub cannot be reached ({reason})."
    return first_line(error)


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
