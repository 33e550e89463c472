"""Pipelines on Apache Spark. Each Python worker loads the pipeline once, and a bad record fails no task."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow

from ..errors import DomainLMError
from ..extras import require
from ..formats import text as limits
from ..formats.columns import find_column, missing_column
from ..pipeline.loading import load_pipeline
from .identity import pipeline_digest
from .processing import Outcome, Text, Work, annotations
from .schema import annotation_types
from .workers import Chunks, Outcomes, Source

_ROWS_AT_ONCE = 256
_CHUNKS_A_CORE = 8  # in one round; a kill of the driver costs the round


def result_type() -> pyarrow.DataType:
    return pyarrow.struct({**annotation_types(), "error": pyarrow.string()})


def annotate_dataframe(
    frame: Any, pipeline: str | Path, *, text_col: str = "text", output_col: str = "annotations"
) -> Any:
    """The DataFrame with one more column, a struct of what `domainlm annotate` gives, and an `error`.

    A row that cannot be processed has only its `error`. A null text counts as an empty one.
    `pipeline` is installed, or is a folder with this path, on the driver and on every executor.
    """
    types = require("pyspark.sql.pandas.types", "spark", "Running on Spark")
    if (column := find_column(frame.columns, text_col, "The DataFrame")) is None:
        raise missing_column("The DataFrame", text_col, frame.columns)
    if (kind := frame.dtypes[column][1]) != "string":
        raise DomainLMError(f"The column {text_col!r} has the type {kind}; it must be string.")
    if find_column(frame.columns, output_col, "The DataFrame") is not None:
        raise DomainLMError(f"The DataFrame already has a column {output_col!r}: name another as output_col.")
    source = Source.of(pipeline, pipeline_digest(load_pipeline(pipeline), as_stored=True))
    schema = types.from_arrow_schema(pyarrow.schema({output_col: result_type()}))
    work = partial(_annotate, source, column, output_col, result_type())
    return frame.mapInArrow(work, type(schema)([*frame.schema, *schema]))


def _annotate(source: Source, column: int, name: str, kind: pyarrow.DataType, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            rows = batch.slice(start, _ROWS_AT_ONCE)
            # Spark's strings may hold any bytes. Those that are no UTF-8 make their row an error.
            cells = rows.column(column).cast(pyarrow.large_binary()).to_pylist()
            texts = [(cell or b"").decode(errors="surrogateescape") for cell in cells]
            fitting = [(None, text) for text in texts if len(text) <= limits.MAX_CHARACTERS]
            outcomes = (outcome.get("result", outcome) for outcome in Work(annotations)(source.load(), fitting))
            found = [next(outcomes) if len(t) <= limits.MAX_CHARACTERS else {"error": limits.too_long()} for t in texts]
            yield rows.append_column(name, pyarrow.array(found, kind))


def on_spark(work: Work, source: Source, chunks: Chunks, master: str) -> Outcomes:
    """The driver reads and writes the files, so the executors need only the pipeline."""
    sql = require("pyspark.sql", "spark", "--spark-master")
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    borrowed, remaining = sql.SparkSession.getActiveSession(), iter(chunks)
    session = None
    try:
        session = borrowed or start_session(master)
        context = session.sparkContext
        while batch := list(islice(remaining, _CHUNKS_A_CORE * context.defaultParallelism)):
            yield from context.parallelize(batch, len(batch)).map(partial(_work, work, source)).collect()
    except (Py4JError, PySparkException) as error:
        cause = next((line for line in reversed(str(error).splitlines()) if "Error: " in line), type(error).__name__)
        raise DomainLMError(f"Spark failed ({cause.strip()}). The same command goes on from here.") from None
    finally:
        if session and not borrowed:
            session.stop()


def start_session(master: str) -> Any:
    """A session with no web page, which on one machine uses this Python and listens on loopback alone."""
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings["spark.driver.host"] = "127.0.0.1"
    builder = require("pyspark.sql", "spark", "--spark-master").SparkSession.builder
    return builder.master(master).appName("domainlm").config(map=settings).getOrCreate()


def _work(work: Work, source: Source, chunk: Sequence[Text]) -> list[Outcome]:
    return work(source.load(), chunk)
