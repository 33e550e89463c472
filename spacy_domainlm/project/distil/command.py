"""From a pipeline and the user's text to the small pipeline, and how far the two agree."""

import hashlib
import logging
import math
import random
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.strings import StringStore
from spacy.training import Example
from spacy.util import minibatch

from ..._compat import remember_msgpack_hooks
from ...batch.identity import pipeline_digest
from ...errors import DomainLMError
from ...evaluation.agreement import agreement, observe
from ...files import check_replaceable, only_writer, replacing, write_json
from ...formats.columns import strictly
from ...formats.documents import find_files, read_records
from ...formats.records import TextRecord, text_key
from ...models.fast.int8 import quantize, rounding_pays, some_of
from ...models.runtime import reuse_memory
from ...models.windows import Windower
from ...pipeline.head import Batch
from ...pipeline.labels import read_labelled
from ...pipeline.labels.counting import training_passages
from ...pipeline.labels.docbins import training_doc
from ...pipeline.loading import load_pipeline
from .course import Course
from .lessons import SIZE, draw_sentences, learn_labels, learn_lesson, split_docs, write_lesson
from .student import ENGLISH_BASE, LAYERS, MULTILINGUAL_BASE, drop_masked_lm, encoder_of, heads_of, new_student

REPORT = "distillation.json"
_DISTILLED = "domainlm_distilled"  # in the pipeline's meta, for its card
_TEACHER_SHARE = 0.4  # at most, of the time that is left once all is loaded
_ENOUGH = 5000  # sentences
_PIECES = 20  # in a typical sentence

log = logging.getLogger(__name__)


def distil_pipeline(
    pipeline: str | Path,
    text: Path,
    output_dir: Path,
    *,
    labels: Path | None = None,
    max_minutes: float = 45,
    base: str | Path | None = None,
    layers: int = LAYERS,
    text_col: str = "text",
    encoding: str | None = None,
    separator: str | None = None,
) -> dict[str, Any]:
    """The student has the lowest `layers` of `base`. The same call again resumes a run that was stopped."""
    started, output_dir = time.monotonic(), Path(output_dir)
    _check(max_minutes, layers)
    check_replaceable(output_dir, REPORT, [pipeline, text, labels])
    find_files([Path(text)])
    with only_writer(output_dir):
        reuse_memory(large_too=False)
        remember_msgpack_hooks()  # each step of training reads a lesson
        drop_masked_lm(teacher := load_pipeline(pipeline))
        base = str(base or (ENGLISH_BASE if teacher.lang == "en" else MULTILINGUAL_BASE))
        student = new_student(teacher, base, layers)
        strings = list(student.vocab.strings)
        documents = strictly(read_records([Path(text)], text_col, encoding, separator))
        lessons, held_out = draw_sentences(teacher, (document.text for document in documents))
        labelled = labelled_records(student, Path(labels), encoding, held_out) if labels else []
        batches = checked_examples(student, labelled)
        if (count := sum(map(len, lessons))) < _ENOUGH:
            log.warning("The text has only %d different sentences to learn from. Expect a weak pipeline.", count)

        inputs = [pipeline_digest(teacher, as_stored=True), base, layers, lessons, labelled]
        folder = output_dir.resolve().with_name(f".{output_dir.resolve().name}.work")
        course = Course(student, folder, hashlib.sha256(srsly.msgpack_dumps(inputs)).hexdigest(), started)
        expected, checking = observe(teacher, held_out), time.monotonic() - started
        files = _teach(teacher, lessons, course, checking + max(60 * max_minutes - checking, 0) * _TEACHER_SHARE)
        del teacher
        exercises = [partial(learn_lesson, student, *own) for own in zip(lessons, files, strict=False)]
        exercises += [partial(learn_labels, student, batch) for batch in batches]
        course.train(exercises, until=60 * max_minutes - checking / 2)  # the small pipeline is checked sooner

        report = {
            "sentences": sum(map(len, lessons[: len(files)])),
            "labelled_sentences": len(labelled),
            "passes": round(course.steps / len(exercises), 1),
            "held_out_sentences": len(held_out),
            "agreement": agreement(expected, observe(student, held_out)),
        }
        student.meta[_DISTILLED] = {"sentences": report["sentences"]}
        with replacing(output_dir) as new:
            student.to_disk(new)
            StringStore(strings).to_disk(new / "vocab" / "strings.json")  # without the words of the text
            write_json(new / REPORT, report := {"minutes": round(course.seconds / 60, 1), **report})
        shutil.rmtree(folder)
    return report


def _check(max_minutes: float, layers: int) -> None:
    if not 0 < max_minutes < math.inf:
        raise DomainLMError(f"The time for distilling is {max_minutes:g} minutes; it must be more than 0.")
    if layers < 1:
        raise DomainLMError(f"The small encoder would have {layers} layers; it needs 1 or more.")


def labelled_records(nlp: Language, path: Path, encoding: str | None, held_out: Sequence[str]) -> list[TextRecord]:
    """Without those in folders named dev or test."""
    names, keys = {label for head in heads_of(nlp).values() for label in head.labels}, set(map(text_key, held_out))
    documents = [own for own in read_labelled([path], names=names, encoding=encoding) if own.side in (None, "train")]
    passages = (passage for own in training_passages(nlp, documents, Counter()) for passage in own)
    return [passage for passage in passages if text_key(passage["text"]) not in keys]


def checked_examples(nlp: Language, records: Sequence[TextRecord]) -> list[list[Example]]:
    """In batches. A label that the pipeline lacks is refused now, and not once the teacher has done its work."""
    batches = []
    for own in minibatch(random.Random(0).sample(records, len(records)), SIZE):
        batch = Batch(split_docs(nlp, [record["text"] for record in own]))
        batches.append([Example(doc, training_doc(nlp, record)) for doc, record in zip(batch.docs, own, strict=True)])
        for head in heads_of(nlp).values():
            head.objective(batches[-1], batch)
    return batches


def _teach(teacher: Language, lessons: Sequence[Sequence[str]], course: Course, until: float) -> list[Path]:
    """The files of as many lessons as there is time for. The teacher is rounded to int8 if that gives more."""
    files, model = list[Path](), encoder_of(teacher).model
    if not course.steps and rounding_pays(model.network, _PIECES * sum(map(len, lessons))):
        quantize(model.transformer, some_of(Windower(model.tokenizer, model.network).first_windows(lessons[0])))
    with course.stage("The teacher reads") as report:
        for number, texts in enumerate(lessons):
            if not (file := course.folder / f"{number}.lesson").is_file():
                if files and (course.steps or course.seconds > until):
                    break
                write_lesson(teacher, texts, file)
            files.append(file)
            report(max(len(files) / len(lessons), course.seconds / until))
    return files
