"""The round trip through a real Label Studio and a browser. It runs if LABEL_STUDIO names that program."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from helpers import SENTENCE, write_notes

from spacy_domainlm.batch.review import write_review
from spacy_domainlm.pipeline.labels import read_labelled

pytestmark = pytest.mark.skipif(
    not (os.environ.get("LABEL_STUDIO") and shutil.which("chromium")),
    reason="it needs `chromium`, and LABEL_STUDIO set to the program `label-studio`",
)
USER, PASSWORD = "reviewer@example.org", secrets.token_hex(8)
SILENT = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
FIND_WORD = """word => {
    const nodes = document.createTreeWalker(document.querySelector('.lsf-htx-richtext'), NodeFilter.SHOW_TEXT);
    while (nodes.nextNode()) {
        const at = nodes.currentNode.data.indexOf(word), range = new Range();
        if (at < 0) continue;
        range.setStart(nodes.currentNode, at);
        range.setEnd(nodes.currentNode, at + word.length);
        return range.getBoundingClientRect().toJSON();
    }
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    home = tmp_path_factory.mktemp("label-studio")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    command += ["--data-dir", str(home), "--username", USER, "--password", PASSWORD]
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **SILENT}
    with (log := home / "log").open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output, cwd=home)
    try:
        for _ in range(900):
            assert server.poll() is None, log.read_text()
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def page(address):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])
        page = browser.new_page(base_url=address, viewport={"width": 1400, "height": 850})
        page.set_default_timeout(180_000)
        page.goto("/user/login/")
        page.fill("#email", USER)
        page.fill("#password", PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "login" not in url, wait_until="commit")
        yield page


def post(page, path, data):
    response = page.request.post(path, data=data, timeout=120_000)
    assert response.ok, response.text()
    return response.json()


def open_project(page, nlp, texts, folder):
    """With a task for each text, in their order."""
    write_review(nlp, [write_notes(folder / "notes.jsonl", texts)], folder / "tasks.json", count=len(texts))
    tasks = json.loads((folder / "tasks.json").read_text(encoding="utf-8"))
    config = (folder / "tasks.xml").read_text(encoding="utf-8")
    project = post(page, "/api/projects", {"title": "Review", "label_config": config})["id"]
    post(page, f"/api/projects/{project}/import", sorted(tasks, key=lambda task: texts.index(task["data"]["text"])))
    page.goto(f"/projects/{project}/data?labeling=1")
    return project


def press(page, button, path):
    with page.expect_response(lambda response: response.request.method == "POST" and path in response.url):
        page.get_by_role("button", name=button).first.click()


def word_box(page, word):
    page.locator(".lsf-htx-richtext", has_text=word).wait_for()
    page.wait_for_timeout(1000)  # the spans are drawn after the text
    box = page.evaluate(FIND_WORD, word)
    return box["left"], box["right"], (box["top"] + box["bottom"]) / 2


def mark(page, word, label):
    left, right, y = word_box(page, word)
    page.locator(".lsf-label", has_text=label).first.click()
    page.mouse.move(left + 1, y)
    page.mouse.down()
    page.mouse.move(right - 1, y, steps=3)
    page.mouse.up()


def select_span(page, label):
    """The last with this label, in the list beside the text."""
    page.locator(".lsf-outliner-item__title", has_text=label).last.click()


def exported(page, project, folder, kind="JSON"):
    path = Path(folder, f"{kind}.{'csv' if kind == 'CSV' else 'json'}")
    path.write_bytes(
        page.request.get(f"/api/projects/{project}/export?exportType={kind}&download_all_tasks=true").body()
    )
    return path


def test_a_person_confirms_corrects_and_skips(page, nlp, tmp_path):
    texts = [SENTENCE, "There was no leak.", "😀😀 <Stable>,\nwith pyrexia.", "Staple the bowel.", "Stable."]
    project = open_project(page, nlp, texts, tmp_path)
    select_span(page, "Frame-trigger")
    page.get_by_text("clip.90").first.wait_for()
    page.screenshot(path=tmp_path / "task.png")
    press(page, "Submit", "annotations")
    word_box(page, "leak")
    press(page, "Submit", "annotations")
    mark(page, "pyrexia", "CONDITION")
    select_span(page, "CONDITION")
    page.get_by_label("possible").check()
    page.screenshot(path=tmp_path / "correction.png")
    select_span(page, "CONDITION")  # lets go of it
    mark(page, "Stable", "Frame-trigger")
    select_span(page, "Frame-trigger")
    page.locator("[name=roleset]").fill("stabilise.01")
    page.keyboard.press("Enter")
    press(page, "Submit", "annotations")
    word_box(page, "bowel")
    press(page, "Skip", "annotations")

    documents = read_labelled([exported(page, project, tmp_path)], not_learnt=(lost := Counter()))
    records = {record["text"]: record for document in documents for record in document.sentences}
    assert list(records) == texts[:3] and +lost == {"tasks_not_accepted": 2}
    clipped, leak, fever = records.values()
    (frame,) = clipped["frames"]
    assert frame["roleset"] == "clip.90" and [a["label"] for a in frame["arguments"]] == ["ARG1", "ARG2"]
    assert [e["label"] for e in clipped["entities"]] == ["ANATOMY", "INSTRUMENT"] and clipped["cats"]["PROCEDURAL"] == 1
    assert leak["entities"][0]["assertion"]["presence"] == "absent"
    found = {(fever["text"][e["start"] : e["end"]], e["label"], e["assertion"]["presence"]) for e in fever["entities"]}
    assert ("pyrexia", "CONDITION", "possible") in found and "stabilise.01" in [f["roleset"] for f in fever["frames"]]
    for kind in ("JSON_MIN", "CSV"):
        with pytest.raises(ValueError, match="export as JSON"):
            read_labelled([exported(page, project, tmp_path, kind)])


def test_a_person_changes_a_level(page, dutch, tmp_path):
    project = open_project(page, dutch, ["Pt mobiliseert niet."], tmp_path)
    word_box(page, "mobiliseert")
    page.locator("input[name=level_FAC]").fill("2")
    page.screenshot(path=tmp_path / "levels.png")
    press(page, "Submit", "annotations")
    (record,) = read_labelled([exported(page, project, tmp_path)])[0].sentences
    assert record["levels"] == {"FAC": 2} and record["cats"]["FAC"] == 1
