"""Tiny corpora of our own writing, in the formats and layouts of the public ones."""

import io
import tarfile

import srsly
from tiny import ROOT

from spacy_domainlm.project.sources import unpack

SKELETON = """\
a/doc.xml 0 0 [WORD] NNP (TOP* - - (ARG0*) *
a/doc.xml 0 1 [WORD] VBD * - - * *
a/doc.xml 0 2 [WORD] RB * - - (ARGM-NEG*) *
a/doc.xml 0 3 [WORD] VB * pick pick_up.04 (V* *
a/doc.xml 0 4 [WORD] RP * - - *) *
a/doc.xml 0 5 [WORD] VBN * bake bake.01 (ARG1* (V*)
a/doc.xml 0 6 [WORD] NNS * - - *) (ARG1*)
a/doc.xml 0 7 [WORD] . *) - - * *

a/doc.xml 1 0 [WORD] UH (TOP*) - -

a/doc.xml 2 0 [WORD] UH (TOP*) - -
"""
CONLLU = "# text = Ann didn't pick up baked pears.\n" + "".join(
    "\t".join([number, word, *"_" * 7, "SpaceAfter=No" if word == "pears" else "_"]) + "\n" if word else "\n"
    for number, _, word in (
        item.partition(":")
        for item in "1:Ann 2-3:didn't 2:did 3:n't 4:pick 5:up 6:baked 7:pears 8:. : 1:Oh 2:no".split()
    )
)
FRAMES = """<?xml version="1.0"?>
<!DOCTYPE frameset SYSTEM "frameset.dtd">
<frameset><predicate lemma="{0}"><roleset id="{0}.01" name="{1}"><aliases><alias pos="v">{0}</alias></aliases>
<roles><role n="0" descr="doer"/><role n="1" descr="thing"/><role n="m" descr="how"/></roles>
</roleset></predicate></frameset>
"""
CASE = "He took aspirin for left knee pain. Tests of the heart and lung sounds were normal.\n"
ANN = """T1\tMedication 8 15\taspirin
T2\tSign_symptom 25 34\tknee pain
T3\tBiological_structure 25 29\tknee
T4\tDiagnostic_procedure 36 41\tTests
T5\tBiological_structure 49 54;64 70\theart sounds
T6\tSign_symptom 1 6\telsewhere
T7\tSex 0 2\tHe
E1\tMedication:T1
"""
ARCHIVES = {
    "propbank-release.tar.gz": {
        "data/google/ewt/a/00/doc.xml.gold_skel": SKELETON,
        **{
            f"docs/evaluation/ewt.{side}.txt": "a/00/doc.xml.conllu\na/00/gone.xml\n"
            for side in ("train", "dev", "test")
        },
    },
    "UD_English-EWT.tar.gz": {"not-to-release/sources/a/doc.xml.conllu": CONLLU},
    "propbank-frames.tar.gz": {
        f"frames/{verb}.xml": FRAMES.format(verb, "a sense") for verb in ("bake", "staple", "hew")
    },
    "MedNer.tar.gz": {"dataset/1.txt": CASE, "dataset/1.ann": ANN, "README.md": "Not wanted."},
}


def write_archive(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(f"top/{name}")
            info.size = len(content.encode())
            archive.addfile(info, io.BytesIO(content.encode()))


def write_mirror(mirror, project_file):
    """Write the archives, and the real project.yml with their digests in place of the public ones'."""
    mirror.mkdir()
    project = (ROOT / "project.yml").read_text(encoding="utf-8")
    for asset in srsly.yaml_loads(project)["assets"]:
        if (name := asset["dest"].rpartition("/")[2]) in ARCHIVES:
            write_archive(mirror / name, ARCHIVES[name])
            project = project.replace(asset["sha256"], unpack(mirror / name, asset["files"], mirror / "unpacked"))
    project_file.write_text(project, encoding="utf-8")
