"""Real PySpark, on two threads. benchmarks/cluster.py has separate executors, and kills one."""

import shutil

import pytest
from helpers import SENTENCE, blocks, domainlm, read_jsonl, rounded, write_notes

from spacy_domainlm.batch import runner
from spacy_domainlm.batch.spark import annotate_dataframe, start_session
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.pipeline.records import doc_to_record

pytestmark = [
    pytest.mark.skipif(not shutil.which("java"), reason="Spark needs `java` on the PATH"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture(scope="module")
def spark():
    session = start_session("local[2]")
    yield session
    session.stop()


def test_a_command_gives_what_it_gives_locally(spark, pipeline_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_CHUNK_RECORDS", 2)
    source = write_notes(
        tmp_path / "in.jsonl", [SENTENCE, "\ud800", "", *(f"Staple the bowel {n}." for n in range(40))]
    )
    assert domainlm("annotate", pipeline_dir, source, tmp_path / "a.jsonl", "--spark-master", "local[2]") == 3
    assert domainlm("annotate", pipeline_dir, source, tmp_path / "b.jsonl") == 3
    for ending in ("jsonl", "jsonl.rejects.jsonl"):
        assert rounded(read_jsonl(tmp_path / f"a.{ending}")) == rounded(read_jsonl(tmp_path / f"b.{ending}"))


def test_a_dataframe_gets_a_typed_column_and_a_bad_row_an_error(spark, pipeline_dir, nlp):
    rows = [(1, SENTENCE.encode()), (2, None), (3, b"Secret \xff")]
    notes = spark.createDataFrame(rows, "id long, raw binary").selectExpr("id", "cast(raw as string) as Note")
    annotated = annotate_dataframe(notes.coalesce(1), pipeline_dir, text_col="note")
    assert annotated.columns == ["id", "Note", "annotations"]
    answers = "assertion:struct<presence:string,time:string,subject:string>"
    entity = f"struct<start:bigint,end:bigint,label:string,{answers},kb_id:string>"
    assert annotated.select("annotations.entities").dtypes[0][1] == f"array<{entity}>"
    good, empty, bad = (row.asDict(recursive=True) for row in annotated.select("annotations.*").collect())
    expected = {**dict.fromkeys(good), **doc_to_record(nlp(SENTENCE))}
    expected["entities"] = [{"kb_id": None, **entity} for entity in expected["entities"]]
    assert rounded({"text": SENTENCE, **good}) == rounded(expected) and (empty["frames"], empty["error"]) == ([], None)
    assert bad["frames"] is None and "no character" in bad["error"]
    for settings, cause in (({}, "no column 'text'"), ({"text_col": "id"}, "type bigint")):
        with pytest.raises(DomainLMError, match=cause):
            annotate_dataframe(notes, pipeline_dir, **settings)


def test_the_manuals_example(spark, pipeline_dir):
    (code,), printed = blocks("docs/running.md", "python"), []
    exec(code.replace("en_surgical_pipeline", str(pipeline_dir)), {"spark": spark, "print": printed.append})
    assert f"# {printed[0]}" in code
