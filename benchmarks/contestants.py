"""What speed.py times. Each function loads a model, and gives a function that does the work once.

That one returns its result, for the checks of equality, and its own time if only a part of it counts.
"""

import tempfile
import time
from pathlib import Path

import spacy
import torch
import transformers

from spacy_domainlm.models.checkpoints import load_masked_lm, load_tokenizer, quiet
from spacy_domainlm.models.random_masks import Masker, pack
from spacy_domainlm.models.runtime import reuse_memory
from spacy_domainlm.models.windows import Windower
from spacy_domainlm.pretraining.blocks import MaskedBlocks
from spacy_domainlm.pretraining.recipe import Recipe
from spacy_domainlm.pretraining.trainer import MaskedTrainer, training_arguments
from spacy_domainlm.text.sentences import split_sentences

STEPS = 3  # that are timed, after one that is not


def in_rounds(nlp, rounds: list[list[str]]):
    """Each call reads the next texts. The same ones again would find their entities in the linker's cache."""
    nlp("Stable.")
    left = iter(rounds)
    return lambda: (sum(1 for _ in nlp.pipe(next(left))), None)


def stock_transformer(model: str, rounds: list[list[str]]):
    nlp = spacy.blank("en")
    with quiet():
        nlp.add_pipe("transformer", config={"model": {"name": model}})
        nlp.initialize()
    return in_rounds(nlp, rounds)


def pipeline(folder: str, rounds: list[list[str]]):
    return in_rounds(spacy.load(folder), rounds)


def minicons(model: str, sentences: list[str]):
    from minicons.scorer import MaskedLMScorer

    with quiet():
        scorer = MaskedLMScorer(model, "cpu")
    scorer.tokenizer.batch_encode_plus = scorer.tokenizer.__call__  # Transformers 5 has dropped it

    def score(texts: list[str], size: int) -> list[float]:
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        return [
            value for batch in batches for value in scorer.sequence_score(batch, reduction=lambda x: x.sum().item())
        ]

    def seconds(size: int) -> float:
        start = time.perf_counter()
        score(sentences[len(sentences) // 2 :][:8], size)
        return time.perf_counter() - start

    score(sentences[:1], 1)
    best = min((1, 2, 4, 8), key=seconds)
    print(f"minicons is fastest with batches of {best}", flush=True)
    return lambda: (score(sentences, best), None)


def pseudo_log_likelihood(folder: str, sentences: list[str]):
    nlp = spacy.load(folder, config={"components.masked_lm.eager": True})
    scorer = nlp.get_pipe("masked_lm")
    assert scorer.scorer  # puts the model together

    def run():
        docs = [nlp.make_doc(sentence) for sentence in sentences]
        for token in (token for doc in docs for token in doc):
            token.is_sent_start = not token.i
        return [doc._.pseudo_log_likelihood for doc in scorer.pipe(docs)], None

    return run


class _Clock(transformers.TrainerCallback):
    def on_train_begin(self, *_, **__):
        self.ends = []

    def on_step_end(self, *_, **__):
        self.ends.append(time.perf_counter())


def training_step(model: str, texts: list[str], precision: str, stock: bool):
    """The result is the loss and the gradient's norm on one fixed batch, before training and without dropout."""
    recipe, network, tokenizer = Recipe(precision=precision), load_masked_lm(model), load_tokenizer(model)
    windower = Windower(tokenizer, network.base_model, recipe.max_length)
    blocks = [vars(block) for text in texts for block in pack(split_sentences(text), windower)]
    data = MaskedBlocks(blocks, Masker(windower), 0, range((STEPS + 1) * recipe.batch_size))
    rows = [{"input_ids": data[n][0]} for n in range(len(data))]
    if not stock:
        reuse_memory()

    def new_trainer(folder: str) -> transformers.Trainer:
        arguments = training_arguments(recipe, Path(folder), STEPS + 1, 1)
        arguments.save_strategy = "no"
        if not stock:
            return MaskedTrainer(network, recipe, arguments, data)
        trainer = transformers.Trainer(
            network, arguments, transformers.DataCollatorForLanguageModeling(tokenizer), rows
        )
        trainer.remove_callback(transformers.PrinterCallback)
        return trainer

    batch = data.collate([data[n] for n in range(recipe.batch_size)])
    with tempfile.TemporaryDirectory() as folder, torch.autocast("cpu", torch.bfloat16, precision == "bf16"):
        count = None if stock else (batch["labels"] >= 0).sum()
        loss = new_trainer(folder).compute_loss(network.eval(), batch, num_items_in_batch=count)
    loss.backward()
    result = [loss.item(), torch.nn.utils.get_total_norm([p.grad for p in network.parameters()]).item()]
    network.zero_grad()

    def run():
        with tempfile.TemporaryDirectory() as folder, quiet():
            (trainer := new_trainer(folder)).add_callback(clock := _Clock())
            trainer.train()
            trainer.accelerator.unwrap_model(network, keep_fp32_wrapper=False)
        return result, clock.ends[-1] - clock.ends[0]

    return run


def pass_for_each_domain(folder: str, notes: list[str]):
    """A-PROOF's design, on the pipeline's own encoder and findings. The heads are left out, which favours it."""
    nlp = spacy.load(folder)
    docs, encoder = list(nlp.pipe(notes)), nlp.get_pipe("transformer").model
    passes = [[sentence for doc in docs for sentence in doc.sents]]
    for domain in nlp.get_pipe("levels").labels:
        passes.append([span for doc in docs for span in doc._.icf_evidence if span.label_ == domain])
    windower = Windower(encoder.tokenizer, encoder.transformer)

    def run():
        for sentences in passes:
            encoder.encode([tuple(windower.wrap(pieces.ids)) for pieces, _ in windower.align(sentences)], False)
        return len(notes), None

    return run
