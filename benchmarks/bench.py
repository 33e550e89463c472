"""A corpus, an encoder and an entity head, for many trainings. The encoder's output is kept in a file."""

import random
import tempfile
from collections import Counter
from pathlib import Path

import spacy
import torch
from spacy.training import Example
from spacy.util import fix_random_seed, load_config, load_model_from_config

from spacy_domainlm.evaluation.pipeline import measure_documents
from spacy_domainlm.models.encoder import FeatureCache
from spacy_domainlm.models.runtime import reuse_memory
from spacy_domainlm.pipeline.labels import read_labelled
from spacy_domainlm.pipeline.labels.counting import training_passages
from spacy_domainlm.pipeline.records import record_to_doc
from spacy_domainlm.project.kit.new import init_own_project


class Bench:
    """`corpus` has the folders train and test. The config is the one that `domainlm init` writes, less its frames."""

    def __init__(self, lang, corpus, encoder, scratch):
        reuse_memory(large_too=False)
        with tempfile.TemporaryDirectory() as folder:
            init_own_project(Path(folder), lang, "bench", corpus / "train")
            self.config = load_config(Path(folder, "config.cfg"), overrides={"paths.encoder": encoder})
        self.config["nlp"]["pipeline"] = ["sentencizer", "transformer", "ner"]
        self.nlp = load_model_from_config(self.config, auto_fill=True)
        self.head, transformer = self.nlp.get_pipe("ner"), self.nlp.get_pipe("transformer")
        transformer.model.initialize()
        transformer.find_listeners(self.head)
        self.test = read_labelled([corpus / "test"])
        self.documents = training_passages(self.nlp, read_labelled([corpus / "train"]), Counter())
        self.file = scratch / f"{corpus.name}-{Path(encoder).name}.pt"
        self.cache = transformer.model.cache = FeatureCache(2**33)
        if self.file.exists():
            self.cache.features = torch.load(self.file)
        else:
            texts = [passage["text"] for passages in self.documents for passage in passages]
            texts += [document.text for document in self.test]
            transformer.model.fill_cache(list(self.nlp.pipe(texts, disable=["transformer", "ner"])), self.cache)
            torch.save(self.cache.features, self.file)

    def examples(self, records):
        docs = self.nlp.pipe((record["text"] for record in records), disable=["ner"])
        return [Example(doc, record_to_doc(self.nlp, record)) for doc, record in zip(docs, records, strict=True)]

    def train(self, examples, steps, seed):
        """What `spacy train` does with a frozen encoder, without copying and annotating each batch again."""
        fix_random_seed(seed)
        self.config["training"]["max_steps"] = steps
        parts = {name: self.config.interpolate()["training"][name] for name in ("optimizer", "batcher")}
        optimizer, batcher = map(spacy.registry.resolve(parts).get, parts)
        self.head.cfg["labels"] = []
        self.head.initialize(lambda: examples)
        while steps > 0:
            for batch in list(batcher(random.sample(examples, len(examples))))[:steps]:
                self.head.update(batch, sgd=optimizer)
                optimizer.step_schedules()
                steps -= 1

    def score(self):
        """Entity F1 on the whole test documents, with each document's counts."""
        return next(m for m in measure_documents(self.nlp, self.test).measures if m.name == "ents_f")
