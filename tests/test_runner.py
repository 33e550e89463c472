"""Runs over users' files lose nothing: not to bad records, kills, full disks or other runs."""

import csv
import errno
import json
import re
import resource
import signal
import subprocess
import sys
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor, wait

import openpyxl
import psutil
import pyarrow.parquet
import pytest
import spacy
from helpers import SENTENCE, domainlm, python, read_jsonl, rounded, texts_of, write_notes
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_domainlm.batch import processing, runner
from spacy_domainlm.batch.annotate import annotate, annotate_files, annotations
from spacy_domainlm.batch.entities import write_entities
from spacy_domainlm.batch.journal import journal_path, open_journal
from spacy_domainlm.domains.icf.table import classify_notes
from spacy_domainlm.domains.surgical.table import write_steps
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats import text as text_format
from spacy_domainlm.pipeline.records import doc_to_record
from spacy_domainlm.text import sections

NOTES = [SENTENCE, "", f"- {SENTENCE}", "=1+1", "Clip and divide the artery. No complications."]


@spacy.Language.component("trouble")
def trouble(doc):
    """Fails on one word, and stops the whole run at another while `trouble.stops`."""
    trouble.seen.append(doc.text)
    if "Poison" in doc.text:
        raise RuntimeError(doc.text)
    if "Halt" in doc.text and trouble.stops:
        raise KeyboardInterrupt
    return doc


@pytest.fixture(scope="module")
def troubled(pipeline_dir):
    nlp = spacy.load(pipeline_dir)
    nlp.add_pipe("trouble")
    return nlp


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(runner, "_CHUNK_RECORDS", 2)
    monkeypatch.setattr(runner, "release_memory", lambda: None)  # it takes longer than these runs
    trouble.seen, trouble.stops = [], False


def interrupt(nlp, source, output, **settings):
    trouble.stops = True
    with pytest.raises(KeyboardInterrupt):
        annotate(nlp, [source], output, **settings)
    trouble.seen, trouble.stops = [], False


def test_every_format_holds_the_same_records(nlp, tmp_path):
    source = write_notes(tmp_path / "in.jsonl", NOTES)
    for suffix in ("jsonl", "csv", "xlsx", "parquet", "spacy"):
        assert annotate(nlp, [source], tmp_path / f"a.{suffix}") == len(NOTES)
    records = read_jsonl(tmp_path / "a.jsonl")
    assert [record["text"] for record in records] == NOTES and records[2]["entities"]
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pylist(maps_as_pydicts="strict") == [
        {"sentences": None, **record, "entities": [{"kb_id": None, **e} for e in record["entities"]]}
        if "entities" in record
        else {"sentences": None, "entities": None, **record}
        for record in records
    ]
    docs = list(DocBin().from_disk(tmp_path / "a.spacy").get_docs(spacy.blank("en").vocab))
    assert [{"id": doc.user_data["id"], **doc_to_record(doc)} for doc in docs] == records

    header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert [cell.value for cell in header] == ["id", "text", "procedural", "sentences", "entities", "frames"]
    assert (rows[3][1].value, rows[3][1].data_type) == ("=1+1", "s")
    assert json.loads(rows[0][5].value) == records[0]["frames"]
    with (tmp_path / "a.csv").open(newline="") as file:
        guarded = list(csv.DictReader(file))[2]
    assert guarded["text"] == "'" + NOTES[2]
    assert [guarded["text"][e["start"] : e["end"]] for e in json.loads(guarded["entities"])] == [
        NOTES[2][e["start"] : e["end"]] for e in records[2]["entities"]
    ]


def test_steps_and_levels_in_the_other_formats(nlp, dutch, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text(f"PLAN\n\n{SENTENCE}\n\nCLOSURE\n\nStaple the bowel.")
    (tmp_path / "in/b.txt").write_text("Stemming goed.")
    for suffix in ("parquet", "spacy"):
        write_steps(nlp, [tmp_path / "in/a.txt"], tmp_path / f"steps.{suffix}")
        classify_notes(tmp_path / "in", pipeline=dutch, output=tmp_path / f"icf.{suffix}")
    (doc,) = DocBin().from_disk(tmp_path / "steps.spacy").get_docs(nlp.vocab)
    steps = pyarrow.parquet.read_table(tmp_path / "steps.parquet")
    assert steps["action_start"].to_pylist() == [step.action.start_char for step in doc._.steps] != []
    _, note = DocBin().from_disk(tmp_path / "icf.spacy").get_docs(dutch.vocab)
    assert pyarrow.parquet.read_table(tmp_path / "icf.parquet")["STM_lvl"][1].as_py() == note._.icf_levels["STM"]


def test_bad_records_are_set_aside_without_their_text(troubled, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(text_format, "MAX_CHARACTERS", 100)
    bad = ['{"text": "Secret', '["Secret"]', '{"text": ["Secret"]}', '{"note": "Secret"}', '{"text": "Secret \\ud800"}']
    bad += [json.dumps({"text": "Secret " * 20}), '{"id": "x", "text": "Secret Poison"}']
    good = json.dumps({"text": SENTENCE})
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text("".join(f"{line}\n{good}\n" for line in bad))
    (tmp_path / "in/b.csv").write_text(f'id,text\n1,Secret,words\n2,"Secret" words"\n3,{SENTENCE}\n')
    (tmp_path / "in/e.csv").write_bytes(b"\xef\xbb\xbfid,text\nSecret\n5,#NAME?\n6,Secret \xc3\x81\xc3\n")
    (tmp_path / "in/c.docx").write_text("Secret")
    (tmp_path / "in/d.doc").write_text("Secret")
    counts = annotate_files(troubled, [tmp_path / "in"], tmp_path / "a.jsonl")
    rejects, records = read_jsonl(tmp_path / "a.jsonl.rejects.jsonl"), read_jsonl(tmp_path / "a.jsonl")
    assert (counts["records"], counts["rejects"], len(rejects), len(records)) == (21, 13, 13, 8)
    assert all(len(record["frames"]) == 1 for record in records)
    assert [reject["record"] for reject in rejects] == [1, 3, 5, 7, 9, 11, 13, 15, 16, 18, 19, 20, 21]
    assert (
        rejects[6]["id"] == "x"
        and rejects[6]["place"].endswith("a.jsonl:13")
        and "RuntimeError" in rejects[6]["reason"]
    )
    assert "Secret" not in json.dumps(rejects) + caplog.text and "1 files in" in caplog.text
    annotate(troubled, [write_notes(tmp_path / "clean.jsonl", NOTES)], tmp_path / "a.jsonl", overwrite=True)
    assert not (tmp_path / "a.jsonl.rejects.jsonl").exists()


def test_a_pipeline_that_breaks_down_stops_the_run_and_rejects_nothing(troubled, tmp_path, monkeypatch):
    source, srl = write_notes(tmp_path / "in.jsonl", [*NOTES, "Halt."]), troubled.get_pipe("srl")
    predict = srl.predict
    with monkeypatch.context() as patch, pytest.raises(DomainLMError, match="fails on a plain sentence"):
        patch.setattr(srl, "predict", lambda docs: 1 / 0 if "=1+1" in trouble.seen else predict(docs))
        annotate(troubled, [source], tmp_path / "a.jsonl")
    assert annotate(troubled, [source], tmp_path / "a.jsonl") == 6


def test_tables_that_spell_their_columns_differently_give_one_table(dutch, tmp_path):
    for name, header in (("in/a.csv", "Pt,text"), ("elsewhere/b.csv", "PT,Text")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"{header}\n007,Stemming goed.")
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    classify_notes(tmp_path / "in", pipeline=dutch)
    header, first, second = (tmp_path / "in_output.csv").read_text().splitlines()
    assert header.startswith("Pt\ttext\tADM_lvl") and first == second


def test_an_interrupted_run_goes_on_and_leaves_the_earlier_result_until_it_ends(troubled, tmp_path):
    notes = [*NOTES, "Halt.", "Stable."]
    source, output = write_notes(tmp_path / "in.jsonl", notes), tmp_path / "a.jsonl"
    output.write_text("earlier")
    interrupt(troubled, source, output, overwrite=True)
    assert output.read_text() == "earlier"
    annotate(troubled, [source], output, overwrite=True)
    assert [record["text"] for record in read_jsonl(output)] == notes and SENTENCE not in trouble.seen
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "in.jsonl"]


@pytest.mark.parametrize("change", ["input", "pipeline", "command"])
def test_a_change_is_noticed(troubled, tmp_path, monkeypatch, change):
    source, output = write_notes(tmp_path / "in.jsonl", [*NOTES, "Halt."]), tmp_path / "a.jsonl"
    interrupt(troubled, source, output)
    settings = {"text_col": "id"} if change == "command" else {}
    if change == "input":
        source.write_text(source.read_text().replace("duct", "vein"))
    elif change == "pipeline":
        monkeypatch.setitem(troubled.get_pipe("srl").cfg, "threshold", 0.6)
    with pytest.raises(DomainLMError, match=f"had another {change}. Pass --overwrite"):
        annotate(troubled, [source], output, **settings)
    assert annotate(troubled, [source], output, overwrite=True, **settings) == 6 == len(trouble.seen) - 2


def test_an_input_that_changes_under_the_run_gives_no_output(nlp, tmp_path, monkeypatch):
    source, fill = write_notes(tmp_path / "in.jsonl", NOTES), runner._fill
    monkeypatch.setattr(runner, "_fill", lambda *arguments: (fill(*arguments), write_notes(source, NOTES[1:])))
    with pytest.raises(DomainLMError, match="input changed"):
        annotate(nlp, [source], tmp_path / "a.jsonl")
    assert list(tmp_path.iterdir()) == [source]


def test_a_run_that_stops_between_its_outputs_needs_no_overwrite(dutch, tmp_path, monkeypatch):
    source = write_notes(tmp_path / "in.jsonl", ["Stemming goed."])
    outputs = {"output": tmp_path / "a.parquet", "evidence": tmp_path / "b.csv"}

    def full(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DomainLMError, match="No space left.*same command"):
        patch.setattr("spacy_domainlm.formats.tables.write_parquet", full)
        classify_notes(source, pipeline=dutch, **outputs)
    assert outputs["evidence"].exists() and not outputs["output"].exists()
    assert classify_notes(source, pipeline=dutch, **outputs)["notes"] == 1 and outputs["output"].exists()


def test_two_runs_cannot_write_one_output(pipeline_dir, tmp_path):
    source = write_notes(tmp_path / "in.jsonl", NOTES)
    with open_journal(tmp_path / "a.csv"):
        assert "Another run is writing" in domainlm("annotate", pipeline_dir, source, tmp_path / "a.csv", "--overwrite")
        assert journal_path(tmp_path / "a.csv").exists()


def test_a_full_disk_and_a_kill_lose_nothing_and_workers_give_the_same(pipeline_dir, nlp, tmp_path, monkeypatch):
    monkeypatch.undo()
    source = write_notes(tmp_path / "in.jsonl", [f"Staple the bowel {n}." for n in range(1800)])
    output, journal = tmp_path / "a.jsonl", journal_path(tmp_path / "a.jsonl")
    command = ["-m", "spacy_domainlm", "annotate", pipeline_dir, source, output]
    limit = (110_000, 110_000)  # bytes in a file
    full = python(*command, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert full.returncode == 1 and "the same command goes on" in full.stdout and "Traceback" not in full.stdout

    size, process = journal.stat().st_size, subprocess.Popen([sys.executable, *map(str, command), "--workers", "2"])
    while journal.stat().st_size <= size and process.poll() is None:
        time.sleep(0.005)
    children = psutil.Process(process.pid).children()
    process.kill()
    assert process.wait() == -signal.SIGKILL and not output.exists() and len(children) >= 2
    for child in psutil.wait_procs(children, timeout=5)[1]:
        assert child.status() == psutil.STATUS_ZOMBIE

    assert domainlm(*command[2:]) is None
    annotate(nlp, [source], tmp_path / "unbroken.jsonl")
    assert rounded(read_jsonl(output)) == rounded(read_jsonl(tmp_path / "unbroken.jsonl"))


@pytest.mark.parametrize("named", [False, True])
def test_no_vocabulary_grows(nlp, pipeline_dir, tmp_path, monkeypatch, named):
    used, before = [], len(nlp.vocab.strings)
    monkeypatch.setattr(runner, "check_health", used.append)
    source = write_notes(tmp_path / "a.jsonl", [f"Cut word{n}." for n in range(4)])
    annotate(pipeline_dir if named else nlp, [source], tmp_path / "b.jsonl")
    assert len(nlp.vocab.strings) == before and "word3" not in used[0].vocab.strings


@pytest.mark.parametrize("name", ["nlp", "troubled"])
def test_threads_share_a_pipeline(request, tmp_path, name):
    nlp = request.getfixturevalue(name)
    texts = [f"Staple the bowel {name}{n}." for n in range(6)]
    source = write_notes(tmp_path / "in.jsonl", texts)
    jobs = {"a": annotate_files, "b": annotate_files, "entities": write_entities, "steps": write_steps}
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(job, nlp, [source], tmp_path / f"{key}.jsonl") for key, job in jobs.items()]
        beside = []
        while wait(running, timeout=0.03).not_done:
            beside.append(nlp(f"Cut {name}-{len(beside)}."))
    assert not any("rejects" in job.result() for job in running)
    assert [doc.text for doc in beside] == [f"Cut {name}-{n}." for n in range(len(beside))] != []
    alone = [{"id": f"{n:03}", **doc_to_record(nlp(text))} for n, text in enumerate(texts)]
    assert read_jsonl(tmp_path / "a.jsonl") == read_jsonl(tmp_path / "b.jsonl") == rounded(alone)


@pytest.mark.parametrize(
    ("name", "text"), [("nlp", " ".join(NOTES[::4])), ("dutch", "Pt mobiliseert niet. Stemming goed.")]
)
def test_a_book_is_read_in_stretches_with_the_same_result(request, monkeypatch, name, text):
    pipeline, texts = request.getfixturevalue(name), [(1, f"{text}\n\n" * 6)]
    task = processing.Work(annotations, keeps_doc=True)
    (whole,) = task(pipeline, texts)
    monkeypatch.setattr(processing, "LONGEST_WHOLE", 100)
    monkeypatch.setattr(sections, "_LONGEST_STRETCH", 60)
    monkeypatch.setattr(pipeline, "max_length", 100)
    assert rounded(task(pipeline, texts)[0]["result"]) == rounded(whole["result"])


def test_a_text_with_no_sentences_is_cut_too(nlp, monkeypatch):
    monkeypatch.setattr(processing, "LONGEST_WHOLE", 2000)
    monkeypatch.setattr(sections, "LONGEST_WHOLE", 2000)
    monkeypatch.setattr(nlp, "max_length", 2000)
    text = "!" * 5000 + f"\n\n{SENTENCE}"
    result = processing.Work(annotations)(nlp, [(1, text)])[0]["result"]
    assert result["text"] == text and result["frames"][-1]["start"] == text.index("clipped")


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=8) | st.sampled_from(NOTES), max_size=5).map("".join))
def test_any_text_gives_valid_offsets(nlp, text):
    record = processing.Work(annotations)(nlp, [(1, text)])[0]["result"]
    spans = [*record.get("entities", ()), *record["frames"], *(a for f in record["frames"] for a in f["arguments"])]
    assert record["text"] == text and all(text[s["start"] : s["end"]].strip() and s["end"] <= len(text) for s in spans)
    assert "".join("".join(text[s["start"] : s["end"]] for s in record.get("sentences", ())).split()) == "".join(
        text.split()
    )


def test_other_spellings_give_the_labels_of_the_plain_one(nlp, dutch):
    plain = "Before the duct was clipped in the café/bar, we cannot staple the bowel. It was divided à côté."
    odd = re.sub("(?<=[a-z])(?=[a-z])", "\xad", unicodedata.normalize("NFD", plain).replace(" was ", "\xa0was "))
    found = repr(texts_of(nlp(odd))).replace("\\xad", "").replace("\\xa0", " ")
    assert unicodedata.normalize("NFC", found) == repr(texts_of(nlp(plain)))
    levels = dutch("Patie\u0308nt\xa0mobili\xadseert niet.")._.icf_levels
    assert levels == pytest.approx(dutch("Patiënt mobiliseert niet.")._.icf_levels, abs=0.002) != {}


def test_mistakes_get_one_line(pipeline_dir, tmp_path):
    command = ["annotate", pipeline_dir, write_notes(tmp_path / "in.jsonl", NOTES), tmp_path / "a.csv"]
    assert "1 or more" in domainlm(*command, "--workers", 0)
    assert "give one of them" in domainlm(*command, "--workers", 2, "--spark-master", "local")
    assert "no GPU 99" in domainlm(*command, "--gpu-id", 99)
    assert "no column 'note'" in domainlm(*command, "--text-col", "note")
    journal_path(tmp_path / "a.csv").write_text("not a database" * 100)
    assert "is damaged: remove it" in domainlm(*command)
