"""A pre-training run, from a corpus folder to a plain Hugging Face folder."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from safetensors import SafetensorError

from ..errors import DomainLMError
from ..files import check_replaceable, only_writer, replacing, write_json
from ..models import trials
from ..models.checkpoints import (
    REPORT,
    find_snapshots,
    fingerprint,
    learnt_vocabulary,
    load_masked_lm,
    load_tokenizer,
    pretraining_report,
    quiet,
    snapshot_folder,
    tokenizer_fingerprint,
)
from ..models.hub import first_line, origin_of
from ..models.masked_scoring import MaskedScorer
from ..models.random_masks import Masker, masked_losses, pack
from ..models.runtime import reuse_memory
from ..models.windows import Windower
from ..permissions import made_from, restricted_folder
from .blocks import MaskedBlocks, load_blocks, read_sentences, read_whole_documents, tells_documents
from .corpus import read_summary
from .recipe import Recipe
from .resuming import check_still_whole, last_checkpoint
from .trainer import MaskedTrainer, training_arguments
from .vocabulary import documents_behind, new_model, replace_vocabulary, train_vocabulary

FORMAT_VERSION = 1
_HELDOUT_PIECES = 4096
_TOKENIZER = "tokenizer.json"
_LONGEST_PREPARATION = timedelta(days=14)

log = logging.getLogger(__name__)


def pretrain(corpus_dir: Path, model_dir: Path, recipe: Recipe) -> dict[str, Any]:
    """Train, or go on with an interrupted run. Returns the report, which the model's folder keeps too.

    `model_dir` is replaced only at the end. Until then the run lives beside it, in a folder that is named after
    its corpus, base model and recipe, so that a run with any of these changed never takes up another's checkpoints.
    """
    corpus_dir, model_dir = Path(corpus_dir), Path(model_dir).resolve()
    corpus = read_summary(corpus_dir)
    check_replaceable(model_dir, REPORT)
    processes = PartialState(cpu=not torch.cuda.is_available())
    lock = only_writer(model_dir) if processes.is_main_process else nullcontext()
    with lock, _writing(model_dir), made_from([corpus_dir]):
        return _pretrain(corpus_dir, corpus, model_dir, recipe, processes)


def _pretrain(
    corpus_dir: Path, corpus: dict[str, Any], model_dir: Path, recipe: Recipe, processes: PartialState
) -> dict[str, Any]:
    base = None if recipe.strategy == "scratch" else load_masked_lm(recipe.base)
    if recipe.strategy == "extend":
        with quiet():
            trials.try_out(trials.new_vocabulary, base, recipe.base, "take a new vocabulary")
    base_id = fingerprint(base) + tokenizer_fingerprint(load_tokenizer(recipe.base)) if base else ""
    run_id = _run_id(recipe, corpus["sha256"], base_id)
    run_dir = model_dir.with_name(model_dir.name + "-runs") / run_id
    if (report := pretraining_report(model_dir)) and report["run"] == run_id and _loads(model_dir):
        log.info("%s is already the result of this corpus and recipe.", model_dir)
        _remove_run(run_dir)  # still there if the run was killed at its very end
        return report
    if not run_dir.exists() and any(run_dir.parent.glob("*/checkpoint-*")):
        log.info(
            "The corpus, base model or recipe has changed: starting anew. Earlier runs stay in %s.", run_dir.parent
        )
    if checkpoint := last_checkpoint(run_dir):
        check_still_whole(checkpoint)

    reuse_memory()
    restricted_folder(run_dir)
    with _main_process_first(processes):
        model, tokenizer = _starting_point(base, recipe, corpus_dir, run_dir)
        windower = Windower(tokenizer, model.base_model, recipe.max_length)
        blocks = load_blocks(corpus_dir / "train.jsonl", run_dir / "blocks.arrow", windower, recipe.pack_sentences)
    steps = recipe.total_steps(len(blocks))
    arguments = training_arguments(recipe, run_dir, steps, processes.num_processes)
    before = _heldout_loss(model, windower, corpus_dir)

    for module in model.modules():
        if isinstance(module, torch.nn.Dropout) and recipe.dropout is not None:
            module.p = recipe.dropout
    _freeze_bottom(model.base_model, recipe.frozen_layers if recipe.strategy == "continue" else 0)
    masker = Masker(windower, recipe.mask_rate, recipe.whole_words)
    data = MaskedBlocks(blocks, masker, recipe.seed, range(steps * recipe.batch_size))
    trainer = MaskedTrainer(model, recipe, arguments, data)
    if checkpoint:
        log.info("Resuming from %s.", checkpoint)
    with quiet():
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)  # back from mixed precision
    _average_with_base(model, recipe)
    if trainer.state.global_step < steps:
        log.info("The %g minutes are up, after %d of %d steps.", recipe.max_minutes, trainer.state.global_step, steps)

    report = {
        "format_version": FORMAT_VERSION,
        "run": run_id,
        "recipe": asdict(recipe),
        "origin": origin_of(model.config),
        "vocabulary": _vocabulary_facts(recipe, corpus_dir, run_dir),
        "corpus": corpus,
        "steps": trainer.state.global_step,
        "epochs": round(trainer.state.global_step * recipe.batch_size / len(blocks), 3),
        "heldout_loss_before": before,
        "heldout_loss": _heldout_loss(model, windower, corpus_dir),
    }
    processes.wait_for_everyone()
    if processes.is_main_process:
        with replacing(model_dir) as folder, quiet():
            _save(model, tokenizer, folder)
            for step, snapshot in find_snapshots(run_dir).items():
                if step < report["steps"] and _loads(snapshot, tokenizer=False):
                    earlier = _average_with_base(load_masked_lm(snapshot), recipe)
                    _save(earlier, tokenizer, snapshot_folder(folder, step))
            write_json(folder / REPORT, report)
        _remove_run(run_dir)
    return report


@contextmanager
def _main_process_first(processes: PartialState) -> Iterator[None]:
    """The usual barrier gives up after 10 minutes on GPUs and 30 on CPUs, and a large corpus takes hours to prepare."""
    if processes.num_processes == 1:
        yield
        return
    patient = torch.distributed.new_group(timeout=_LONGEST_PREPARATION)
    gpus = [processes.device.index] if processes.device.type == "cuda" else None
    if not processes.is_main_process:
        torch.distributed.barrier(patient, device_ids=gpus)
    yield
    if processes.is_main_process:
        torch.distributed.barrier(patient, device_ids=gpus)
    torch.distributed.barrier(patient, device_ids=gpus)


@contextmanager
def _writing(model_dir: Path) -> Iterator[None]:
    """Safetensors and torch have errors of their own for a file that cannot be written."""
    try:
        yield
    except (SafetensorError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "inline_container" not in str(error):
            raise
        raise DomainLMError(
            f"The weights for {model_dir} cannot be written ({first_line(error)}). "
            "If the disk is full, make room: the same command then goes on from its last checkpoint."
        ) from None


def _loads(folder: Path, tokenizer: bool = True) -> bool:
    try:
        load_masked_lm(folder)
        if tokenizer:
            load_tokenizer(folder)
    except DomainLMError as error:
        log.warning("%s It counts as not made.", str(error).rstrip(".") + ".")
        return False
    return True


def _vocabulary_facts(recipe: Recipe, corpus_dir: Path, run_dir: Path) -> dict[str, int | None] | None:
    if recipe.strategy == "continue":
        return learnt_vocabulary(pretraining_report(recipe.base))
    if not tells_documents(corpus_dir / "train.jsonl"):
        return {"min_documents": None}
    return {"min_documents": documents_behind(run_dir / _TOKENIZER)}


def _average_with_base(model: Any, recipe: Recipe) -> Any:
    if recipe.keep_base and recipe.strategy == "continue":
        for trained, original in zip(model.parameters(), load_masked_lm(recipe.base).parameters(), strict=True):
            trained.data.lerp_(original.data.to(trained.device), recipe.keep_base)
    return model


def _save(model: Any, tokenizer: Any, folder: Path) -> None:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _remove_run(run_dir: Path) -> None:
    shutil.rmtree(run_dir, ignore_errors=True)
    with suppress(OSError):  # other runs may be waiting there
        run_dir.parent.rmdir()


def _starting_point(base: Any, recipe: Recipe, corpus_dir: Path, run_dir: Path) -> tuple[Any, Any]:
    """The model and the tokenizer that the strategy starts from. They are the same each time."""
    if recipe.strategy == "continue":
        return base, load_tokenizer(recipe.base)
    if not tells_documents(corpus_dir / "train.jsonl"):
        log.warning("Each section in %s counts as a document. To mend that, run `domainlm corpus` again.", corpus_dir)
    texts = read_whole_documents(corpus_dir / "train.jsonl")
    tokenizer = train_vocabulary(texts, recipe, base.config.pad_token_id if base else None, run_dir / _TOKENIZER)
    torch.manual_seed(recipe.seed)
    if base:
        replace_vocabulary(base, load_tokenizer(recipe.base), tokenizer, recipe.start_from_pieces)
    model = base or new_model(tokenizer, recipe)
    tokenizer.model_max_length = Windower(tokenizer, model.base_model).max_length
    return model, tokenizer


def _freeze_bottom(encoder: Any, count: int) -> None:
    """Freeze the embeddings and the lowest `count` layers, but never more than half of the layers."""
    depth = encoder.config.num_hidden_layers
    if count := min(count, depth // 2):
        embeddings = encoder.embeddings if hasattr(encoder, "embeddings") else encoder.get_input_embeddings()
        for module in (embeddings, *(layer for stack in _stacks(encoder, depth) for layer in stack[:count])):
            module.requires_grad_(False)


def _stacks(module: torch.nn.Module, depth: int) -> Iterator[Any]:
    """The lists with a member for each layer. XLM has one for each part of a layer; ALBERT's layers are all one."""
    if isinstance(module, torch.nn.ModuleList):
        yield from [module] * (len(module) == depth)
    else:
        yield from (stack for child in module.children() for stack in _stacks(child, depth))


def _run_id(recipe: Recipe, corpus: str, base: str) -> str:
    """Settings at their defaults do not count, so a new setting leaves the ids of stored runs as they are."""
    defaults = asdict(Recipe())
    settings = {name: value for name, value in asdict(recipe).items() if value != defaults[name]}
    for name in ("base", "save_steps", "device_batch_size"):  # these do not change what is learnt
        settings.pop(name, None)
    return hashlib.sha256(json.dumps([settings, corpus, base], sort_keys=True).encode()).hexdigest()[:12]


def _heldout_loss(model: Any, windower: Windower, corpus_dir: Path) -> float | None:
    """A quick check on the start of each held-out text. `domainlm perplexity` measures all of it."""
    budget = _HELDOUT_PIECES // windower.max_length or 1
    texts = list(islice(read_sentences(corpus_dir / "heldout.jsonl"), budget))
    blocks = [block for sentences in texts for block in islice(pack(sentences, windower), budget // len(texts))]
    loss, _, count = masked_losses(MaskedScorer(model, windower.tokenizer), blocks).sum(0).tolist()
    return round(loss / count, 4) if count else None
