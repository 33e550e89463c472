"""Tell the checkpoints that a run can go on from."""

from pathlib import Path

from ..errors import DomainLMError
from ..files import read_json, write_json

_WHOLE = "complete"  # has the size of each file; version 0.1.0 left it empty
_NEEDED = ("model*.safetensors", "optimizer.pt", "scheduler.pt", "trainer_state.json")


def mark_whole(checkpoint: Path) -> None:
    write_json(checkpoint / _WHOLE, {file.name: file.stat().st_size for file in checkpoint.glob("*.*")})


def last_checkpoint(folder: Path) -> Path | None:
    """The newest checkpoint that every process finished writing."""
    whole = (marker.parent for marker in folder.glob(f"checkpoint-*/{_WHOLE}"))
    return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)


def check_still_whole(checkpoint: Path) -> None:
    """Without the optimizer or its own state, the Trainer would start these anew and say nothing."""
    marker = checkpoint / _WHOLE
    for name, size in (read_json(marker) if marker.stat().st_size else dict.fromkeys(_NEEDED)).items():
        file = next(checkpoint.glob(name), None)
        if file is None or size not in (None, file.stat().st_size):
            raise DomainLMError(
                f"The run cannot go on from {checkpoint}: its {name} is {'damaged' if file else 'missing'}. "
                "Put it back, or delete that folder to start anew."
            )
