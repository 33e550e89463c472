"""Train the student of `domainlm distil` on labels alone, to show what a teacher and the user's text add.

python benchmarks/labels_alone.py PIPELINE LABELS OUTPUT_DIR
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import typer

from spacy_domainlm.pipeline.loading import load_pipeline
from spacy_domainlm.project.distil.command import checked_examples, labelled_records
from spacy_domainlm.project.distil.course import Course
from spacy_domainlm.project.distil.lessons import learn_labels
from spacy_domainlm.project.distil.student import ENGLISH_BASE, LAYERS, drop_masked_lm, new_student


def main(pipeline: str, labels: Path, output_dir: Path, max_minutes: float = 10) -> None:
    """`pipeline` gives the shape, the label names, the rules and the tables of spellings, as it does in distilling."""
    drop_masked_lm(teacher := load_pipeline(pipeline))
    student = new_student(teacher, ENGLISH_BASE, LAYERS)
    batches = checked_examples(student, labelled_records(student, labels, None, ()))
    with tempfile.TemporaryDirectory() as folder:
        course = Course(student, Path(folder, "work"), "labels", time.monotonic())
        course.train([partial(learn_labels, student, batch) for batch in batches], until=60 * max_minutes)
    print(f"{course.steps / len(batches):.1f} passes")
    student.to_disk(output_dir)


if __name__ == "__main__":
    typer.run(main)
