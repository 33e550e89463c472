"""Evaluations that train on each model: sentence classes, semantic roles and entities."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold
from spacy.tokens import Doc
from tqdm import tqdm

from ..errors import DomainLMError
from ..pipeline import frames
from ..pipeline.srl_scorer import whole_arguments
from .datasets import LABELLED_FILES, class_name, class_of, read_docs
from .learner import Training
from .measures import Evaluation, Measure, Outcome, describe_files, match_counts, mean_ratio

Labels = Sequence[str] | NDArray


def class_measures(gold: Labels, found: Labels, classes: Sequence[str]) -> list[Measure]:
    """The surgical paper's table. McNemar's test applies where each sentence is simply right or wrong."""
    counts = {c: match_counts(*([{c} & {label} for label in side] for side in (gold, found))) for c in classes}
    right = numpy.equal(gold, found)
    measures = [
        Measure(f"Macro {name}", numpy.hstack([counts[c][name] for c in classes]), "sentences", statistic=mean_ratio)
        for name in ("F1", "precision", "recall")
    ]
    measures.append(Measure.mean("Accuracy", right, "sentences", test="mcnemar"))
    for c in classes:
        measures += [
            Measure(f"{c} precision", counts[c]["precision"], "sentences"),
            Measure.mean(f"{c} recall", right[numpy.equal(gold, c)], "sentences", test="mcnemar"),
            Measure(f"{c} F1", counts[c]["F1"], "sentences"),
        ]
    return measures


def _read_classes(path: Path) -> list[Doc]:
    docs = read_docs(path, "a class", lambda doc: bool(doc.cats))
    for doc in docs:
        if sum(value >= 0.5 for value in doc.cats.values()) != 1:
            raise DomainLMError(f"{path} has a doc with several classes or none; each needs exactly one.")
        doc.cats = {class_of(doc): 1.0}
    return docs


def _classes(path: Path, docs: Sequence[Doc]) -> dict[str, int]:
    if len(counts := Counter(map(class_of, docs))) < 2:
        raise DomainLMError(f"{path} has one class only, and a classifier needs two or more.")
    return dict(sorted(counts.items()))


class CrossValidation(Evaluation):
    kind = "sentences"
    title = "Sentence classification"

    def __init__(self, file: Path, training: Training, folds: int = 10, seed: int = 0) -> None:
        self.docs, self.training, self.seed = _read_classes(file), training, seed
        self.gold = numpy.array([class_of(doc) for doc in self.docs])
        if folds < 2:
            raise DomainLMError(f"folds is {folds}; it must be 2 or more.")
        self.classes = _classes(file, self.docs)
        rarest = min(self.classes, key=self.classes.__getitem__)
        if self.classes[rarest] < folds:
            raise DomainLMError(
                f"{file} has fewer examples than folds: {self.classes[rarest]} of {rarest}, for {folds} folds."
            )
        self.folds = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(self.gold, self.gold))
        self.method = (
            f"Stratified {folds}-fold cross-validation, with the same folds for every model. Figures are over the "
            f"predictions of all folds, and ± is their deviation between folds. {training}"
        )
        files = describe_files([file], LABELLED_FILES)
        self.data = {"files": files, "classes": self.classes, "folds": folds, **training.settings}

    def run(self, model: str) -> Outcome:
        learner, found, by_fold = self.training.learner(model), self.gold.copy(), []
        for train, test in tqdm(self.folds, "Cross-validating", delay=10, leave=False):
            seen, unseen = ([self.docs[i] for i in side] for side in (train, test))
            docs = learner.predict("domainlm_textcat", seen, unseen, self.seed)
            found[test] = list(map(class_of, docs))
            by_fold.append([m.value for m in class_measures(self.gold[test], found[test], list(self.classes))])
        measures = class_measures(self.gold, found, list(self.classes))
        deviations = numpy.std(by_fold, axis=0, ddof=1).tolist()
        return Outcome([replace(m, deviation=d) for m, d in zip(measures, deviations, strict=True)])


class RoleEvaluation(Evaluation):
    kind = "roles"
    title = "Semantic roles"

    def __init__(self, train: Path, test: Path, training: Training, seed: int = 0) -> None:
        self.train, self.test = (read_docs(path, "frames", lambda d: frames.KEY in d.spans) for path in (train, test))
        for path, docs in ((train, self.train), (test, self.test)):
            if not any(frame.arguments for doc in docs for frame in frames.get_frames(doc)):
                raise DomainLMError(f"{path} has no frame with an argument.")
        self.training, self.seed = training, seed
        self.method = (
            "The head finds the predicates itself. Senses are scored at the gold predicates that it found, and "
            f"arguments are exact spans with their role. {training}"
        )
        files = describe_files([train, test], LABELLED_FILES)
        self.data = {"files": files, "train": len(self.train), "test": len(self.test), **training.settings}

    def run(self, model: str) -> Outcome:
        docs = self.training.learner(model).predict("domainlm_srl", self.train, self.test, self.seed)
        sides = [[{f.predicate.start: f for f in frames.get_frames(doc)} for doc in side] for side in (self.test, docs)]
        arguments = match_counts(
            *(
                [
                    {(at, *a) for at, f in sentence.items() for a in whole_arguments(f, attrgetter("start", "end"))}
                    for sentence in side
                ]
                for side in sides
            )
        )
        shared = [[g[at].roleset == f[at].roleset for at in g.keys() & f] for g, f in zip(*sides, strict=True)]
        counts = {f"Argument {name}": arguments[name] for name in ("F1", "precision", "recall")}
        counts["Sense accuracy"] = numpy.array([(sum(same), len(same)) for same in shared], dtype="d")
        counts["Predicate F1"] = match_counts(*([set(sentence) for sentence in side] for side in sides))["F1"]
        return Outcome([Measure(name, rows, "sentences") for name, rows in counts.items()])


class _SeededEvaluation(Evaluation):
    """Trains once for each seed. Training keeps the share `keep_none` of the sentences that have nothing to find."""

    factory: str

    def __init__(self, train: Path, test: Path, training: Training, seeds: Sequence[int], keep_none: float) -> None:
        if not 0 < keep_none <= 1 or not seeds:
            raise DomainLMError(
                f"keep_none is {keep_none}, with {len(seeds)} seeds; it needs a seed, and a share above 0 and up to 1."
            )
        self.train, self.test = self.read(train), self.read(test)
        self.training, self.seeds, self.keep_none = training, list(seeds), keep_none
        thinned = f' Training keeps {keep_none:.0%} of the "none" sentences.' if keep_none < 1 else ""
        self.method = f"Means over {len(seeds)} seeds, and ± is the deviation between them. {training}{thinned}"
        self.data = {
            "files": describe_files([train, test], LABELLED_FILES),
            "train": len(self.train),
            "test": len(self.test),
            "seeds": self.seeds,
            "keep_none": keep_none,
            **training.settings,
        }

    def read(self, path: Path) -> list[Doc]:
        raise NotImplementedError

    def is_none(self, doc: Doc) -> bool:
        raise NotImplementedError

    def score(self, docs: Sequence[Doc]) -> list[Measure]:
        raise NotImplementedError

    def thin(self, seed: int) -> list[Doc]:
        empty = [i for i, doc in enumerate(self.train) if self.is_none(doc)]
        dropped = set(random.Random(seed).sample(empty, int((1 - self.keep_none) * len(empty))))
        return [doc for i, doc in enumerate(self.train) if i not in dropped]

    def run(self, model: str) -> Outcome:
        learner = self.training.learner(model)
        runs = [
            self.score(learner.predict(self.factory, self.thin(seed), self.test, seed))
            for seed in tqdm(self.seeds, "Training", unit=" seeds", delay=10, leave=False)
        ]
        measures = []
        for same in zip(*runs, strict=True):
            values = [measure.value for measure in same]
            deviation = float(numpy.std(values, ddof=1)) if len(values) > 1 else None
            measures.append(Measure.mean(same[0].name, values, "seeds", test="wilcoxon", deviation=deviation))
        return Outcome(measures)


class ClassEvaluation(_SeededEvaluation):
    kind = "classes"
    title = "Classification over seeds"
    factory = "domainlm_textcat"

    def __init__(
        self, train: Path, test: Path, training: Training, seeds: Sequence[int], keep_none: float, none_label: str
    ) -> None:
        super().__init__(train, test, training, seeds, keep_none)
        self.none_label, known = class_name(none_label), _classes(train, self.train)
        self.gold = [class_of(doc) for doc in self.test]
        if unknown := sorted(set(self.gold) - known.keys()):
            raise DomainLMError(f"{test} has the class {unknown[0]}, which {train} lacks.")
        if keep_none < 1 and self.none_label not in known:
            raise DomainLMError(f"{train} has no class {none_label!r} to thin out: name it with --none-label.")

    def read(self, path: Path) -> list[Doc]:
        return _read_classes(path)

    def is_none(self, doc: Doc) -> bool:
        return class_of(doc) == self.none_label

    def score(self, docs: Sequence[Doc]) -> list[Measure]:
        return class_measures(self.gold, list(map(class_of, docs)), sorted(set(self.gold)))


class EntityEvaluation(_SeededEvaluation):
    kind = "entities"
    title = "Entities over seeds"
    factory = "domainlm_ner"

    def read(self, path: Path) -> list[Doc]:
        docs = read_docs(path, "entities", lambda doc: doc.has_annotation("ENT_IOB"))
        if not any(doc.ents for doc in docs):
            raise DomainLMError(f"{path} has no entities.")
        return docs

    def is_none(self, doc: Doc) -> bool:
        return not doc.ents

    def score(self, docs: Sequence[Doc]) -> list[Measure]:
        sides = [[{(e.start, e.end, e.label_) for e in doc.ents} for doc in side] for side in (self.test, docs)]
        overall = match_counts(*sides)
        counts = {name.capitalize(): overall[name] for name in ("F1", "precision", "recall")}
        for label in sorted({entity.label_ for doc in self.test for entity in doc.ents}):
            one_label = ([{span for span in spans if span[2] == label} for spans in side] for side in sides)
            counts[f"{label} F1"] = match_counts(*one_label)["F1"]
        return [Measure(name, rows, "sentences") for name, rows in counts.items()]
