"""Transformers' Trainer, with a loss over masked positions only, a time budget, and checkpoints that are whole."""

import math
import shutil
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from .._compat import next_forward, use_one_gpu
from ..errors import DomainLMError
from ..files import replacing
from ..models.checkpoints import snapshot_folder
from ..models.fast.int8 import has_bert_layout
from ..models.fast.masked_head import States
from ..models.fast.onednn import fast_products
from ..models.fast.unpadded import last_layer_at
from ..models.random_masks import IGNORED
from ..models.runtime import best_device, has_fast_bf16
from .blocks import MaskedBlocks
from .optimizer import build_optimizer
from .recipe import Recipe
from .resuming import last_checkpoint as last_checkpoint
from .resuming import mark_whole


def training_arguments(recipe: Recipe, folder: Path, steps: int, processes: int) -> TrainingArguments:
    """The batch is `recipe.batch_size` on any number of processes: accumulation makes up the difference."""
    share, rest = divmod(recipe.batch_size, processes)
    if rest:
        raise DomainLMError(f"batch_size is {recipe.batch_size}; it must be a multiple of the {processes} processes.")
    at_once = max(size for size in range(1, recipe.device_batch_size + 1) if share % size == 0)
    gpu = torch.cuda.is_available()
    precision = recipe.precision
    if precision == "auto":
        precision = "bf16" if has_fast_bf16(best_device()) else "fp16" if gpu else "fp32"
    if precision == "fp16" and not gpu:
        raise DomainLMError("precision is fp16, which needs a GPU: use auto, bf16 or fp32.")
    arguments = TrainingArguments(
        output_dir=str(folder),
        use_cpu=not gpu,  # without it, CPU processes under torchrun each train alone
        seed=recipe.seed,
        max_steps=steps,
        per_device_train_batch_size=at_once,
        gradient_accumulation_steps=share // at_once,
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        train_sampling_strategy="sequential",
        save_steps=recipe.save_steps,
        logging_steps=max(1, min(50, steps // 10)),
        report_to="none",
        disable_tqdm=True,
        remove_unused_columns=False,
        dataloader_pin_memory=gpu,
    )
    use_one_gpu(arguments)  # several GPUs take several processes
    return arguments


class MaskedTrainer(Trainer):
    """The loss is the mean over all masked pieces of a step, however they are spread over batches and processes."""

    def __init__(self, model: Any, recipe: Recipe, arguments: TrainingArguments, data: MaskedBlocks) -> None:
        arguments.ddp_find_unused_parameters = not has_bert_layout(model)  # such as Longformer's global attention
        optimizers = build_optimizer(model.to(arguments.device), recipe, arguments.max_steps)
        super().__init__(model, arguments, data.collate, data, compute_loss_func=_mean_loss, optimizers=optimizers)
        self.remove_callback(PrinterCallback)
        self.add_callback(_Supervisor(self, recipe))

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        labels = inputs["labels"][inputs["attention_mask"].bool()]
        masked = (labels != IGNORED).nonzero()[:, 0]
        with _only_at(self.model.base_model, inputs, masked), fast_products():  # type: ignore[union-attr]
            loss: Any = super().compute_loss(model, {**inputs, "labels": labels[masked]}, False, num_items_in_batch)
        if self.anywhere(not torch.isfinite(loss)):
            raise self.diverged("loss")
        return loss

    def anywhere(self, flag: bool) -> bool:
        """Whether `flag` holds in any process, so that they all take the same turn."""
        return bool(self.accelerator.reduce(torch.tensor(float(flag), device=self.args.device), "sum"))

    def check_weights(self) -> None:
        if not all(weights.isfinite().all() for weights in self.model.parameters()):  # type: ignore[union-attr]
            raise self.diverged("weights")

    def diverged(self, what: str) -> DomainLMError:
        last = last_checkpoint(Path(str(self.args.output_dir)))
        kept = f"The last good checkpoint is {last}" if last else "There was no checkpoint yet"
        return DomainLMError(f"Non-finite {what} after step {self.state.global_step}. {kept}; lower the learn_rate.")


def _only_at(encoder: Any, inputs: Any, wanted: torch.Tensor) -> AbstractContextManager:
    """Have the encoder skip the padding, and hand the model's head the `wanted` pieces alone."""
    lengths = inputs["attention_mask"].sum(1).tolist()
    rows = [ids[:length] for ids, length in zip(inputs["input_ids"].tolist(), lengths, strict=True)]

    def forward(*_: Any, **__: Any) -> States:
        return States(last_hidden_state=last_layer_at(encoder, rows, wanted)[None])

    return next_forward(encoder, forward)


def _mean_loss(outputs: Any, labels: torch.Tensor, num_items_in_batch: Any) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(outputs.logits[0].float(), labels, reduction="sum") / num_items_in_batch


class _Supervisor(TrainerCallback):
    """Shows progress, keeps to the deadline, and drops a checkpoint only once the next one is whole."""

    def __init__(self, trainer: MaskedTrainer, recipe: Recipe) -> None:
        self.trainer = trainer
        self.deadline = time.monotonic() + (60 * recipe.max_minutes or math.inf)
        self.snapshot_steps = recipe.snapshot_steps

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        quiet = not state.is_world_process_zero
        self.bar = tqdm(
            desc="Pre-training", total=state.max_steps, initial=state.global_step, mininterval=2, disable=quiet
        )

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self.bar.update()
        if self.trainer.anywhere(time.monotonic() >= self.deadline):
            control.should_training_stop = True
        if control.should_training_stop:  # the caller saves the result, and needs no optimizer state
            control.should_save = False
        if control.should_save or control.should_training_stop:
            self.trainer.check_weights()
        due = self.snapshot_steps and state.global_step % self.snapshot_steps == 0
        if due and state.is_world_process_zero and not control.should_training_stop:
            with replacing(snapshot_folder(Path(args.output_dir), state.global_step)) as folder:
                model.save_pretrained(folder)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if "loss" in logs:
            self.bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.trainer.accelerator.wait_for_everyone()
        if state.is_world_process_zero:
            newest = Path(args.output_dir, f"checkpoint-{state.global_step}")
            mark_whole(newest)
            for older in set(newest.parent.glob("checkpoint-*")) - {newest}:
                shutil.rmtree(older)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
