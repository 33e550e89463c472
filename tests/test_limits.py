"""What is past a limit is refused without being held in memory, and no model brings code of its own."""

import gzip
import json
import shutil
import sys
import zipfile

import pytest
from helpers import SENTENCE, domainlm, python, write_notes
from test_documents import column, only, write_pdf

from spacy_domainlm.batch import runner
from spacy_domainlm.batch.identity import pipeline_digest
from spacy_domainlm.batch.workers import Source
from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.formats.pdf import reader
from spacy_domainlm.pipeline.loading import load_pipeline

CAPPED = """
import json, resource, sys, psutil
from spacy_domainlm.formats.documents import read_records

room = psutil.Process().memory_info().vms + 350 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
print(json.dumps([getattr(record, "reason", None) for record in read_records(sys.argv[1:])]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap")
def test_files_that_are_larger_than_the_memory_are_refused(tmp_path):
    piece, count = b"a" * 2**20, 400
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(piece) * count)
    with zipfile.ZipFile(tmp_path / "b.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("word/document.xml", "w") as member:
            member.writelines([piece] * count)
    with (tmp_path / "c.jsonl").open("wb") as file:
        file.writelines([b'{"text": "', *[piece] * count, b'"}\n{"text": "Stable."}\n'])
    gzipped, word, line, following = json.loads(python("-c", CAPPED, tmp_path).stdout)
    (tmp_path / "c.jsonl").unlink()
    assert "200 times its size" in gzipped and "200 times its size" in word
    assert "50,000,000 characters" in line and following is None


def test_too_many_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_PAGES", 1)
    with pytest.raises(DomainLMError, match="more than 1 pages"):
        only(write_pdf(tmp_path / "a.pdf", [column(50, 110, [SENTENCE])] * 2))


def test_too_much_for_a_docbin(pipeline_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MAX_CHARACTERS", len(SENTENCE))
    notes = write_notes(tmp_path / "notes.jsonl", [SENTENCE] * 2)
    assert "write Parquet" in domainlm("annotate", pipeline_dir, notes, tmp_path / "a.spacy")
    assert list(tmp_path.iterdir()) == [notes]


def test_a_worker_loads_once_and_only_the_pipeline_of_the_run(pipeline_dir, dutch_dir):
    digest = pipeline_digest(load_pipeline(pipeline_dir), as_stored=True)
    assert Source.of(pipeline_dir, digest).load() is Source.of(pipeline_dir, digest).load()
    with pytest.raises(DomainLMError, match="another pipeline"):
        Source.of(dutch_dir, digest).load()


def test_a_models_own_code_is_not_run(encoder, tmp_path):
    model = shutil.copytree(encoder, tmp_path / "model")
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((model / "config.json").read_text())
    classes = {name: f"own.{name}" for name in ("AutoConfig", "AutoModel", "AutoModelForMaskedLM")}
    (model / "config.json").write_text(json.dumps({**config, "model_type": "own", "auto_map": classes}))
    assert "custom code" in domainlm("perplexity", model, write_notes(tmp_path / "notes.jsonl", [SENTENCE]))
    assert not (tmp_path / "ran").exists()
