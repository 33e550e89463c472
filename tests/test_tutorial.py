"""The commands of docs/tutorial.md, on a tiny encoder."""

import json
import os
import re
import shlex
import shutil
import zipfile

from helpers import blocks, domainlm, python, read_jsonl, run_here
from own import write_brat


def test_the_tutorial(tmp_path, monkeypatch, encoder):
    monkeypatch.chdir(tmp_path)
    write_brat(tmp_path / "brat-folder")
    for name, content in zip(("x.txt", "x.ann"), blocks("docs/tutorial.md", "text")[:2], strict=True):
        (tmp_path / "brat-folder" / name).write_text(content, encoding="utf-8")
    shutil.copytree("brat-folder", "notes", ignore=shutil.ignore_patterns("*.ann"))
    shutil.copytree("brat-folder", "other-ward")
    overrides = ["--vars.base", str(encoder), "--vars.max_steps", "2", "--vars.train_steps", "100"]
    monkeypatch.setenv("WEASEL_CONFIG_OVERRIDES", shlex.join(overrides))
    site = tmp_path / "site"
    for program, *arguments in map(shlex.split, "".join(blocks("docs/tutorial.md", "bash")).splitlines()):
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "weasel":
            output = run_here(".", *arguments[1:])
        elif program == "pip":
            python("-m", "pip", *arguments, "--no-deps", "--no-index", "--target", site)
            monkeypatch.syspath_prepend(site)
        else:
            assert domainlm(*arguments) is None

    assert re.search(r"es_procedures: scores on 2 held-out documents\n  Entity F1 +\d", output)
    assert "Language model loss" in output
    (wheel,) = (tmp_path / "my-project/packages").glob("es_procedures-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    card = next(content for name, content in files.items() if name.endswith("METADATA")).decode()
    assert "whole documents" in card and "| Argument F1 |" in card and "surg" not in card.lower()
    assert not [name for name, content in files.items() if b"Ruiz" in content or os.fsencode(tmp_path) in content]

    record = read_jsonl(tmp_path / "my-project/annotated.jsonl")[0]
    (frame,) = record["frames"]
    parts = [(part.get("label"), record["text"][part["start"] : part["end"]]) for part in (frame, *frame["arguments"])]
    assert frame["roleset"] == "Realiza" and parts == [(None, "llevó a cabo"), ("Qué", "biopsia"), ("Dónde", "hígado")]
    assert len(record["sentences"]) == 2
    scores = json.loads((tmp_path / "my-project/other-ward.json").read_text(encoding="utf-8"))
    assert scores["scores"]["ents_f"] > 0.9 and scores["intervals"]["ents_f"][0] <= scores["scores"]["ents_f"]
    exec("".join(blocks("docs/tutorial.md", "python")), {})
