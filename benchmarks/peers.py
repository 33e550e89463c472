"""Run the peers of sentences.py, assertion.py and identifiers.py. They need other versions, so each set has its Python:

python -m venv peers && peers/bin/pip install medspacy==1.3.1 pysbd==0.3.4
python -m venv peers && peers/bin/pip install presidio-analyzer==2.2.366 deduce==3.0.6    # and spaCy's en_core_web_lg
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def ask(python: Path, peer: str, items: list) -> list:
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "items.json")).write_text(json.dumps(items))
        subprocess.run([python, __file__, peer, file], check=True, capture_output=True)
        return json.loads(file.read_text())


def pysbd(texts: list[str]) -> list[list[int]]:
    import pysbd

    segmenter = pysbd.Segmenter(language="en", clean=False, char_span=True)
    return [[span.start for span in segmenter.segment(text)] for text in texts]


def pyrush(texts: list[str]) -> list[list[int]]:
    import medspacy

    return [[s.start_char for s in doc.sents] for doc in medspacy.load(medspacy_enable=["medspacy_pyrush"]).pipe(texts)]


def context(records: list[dict]) -> list[list[str]]:
    """The answers that are not the usual ones, for each record's first entity."""
    import medspacy

    nlp, found = medspacy.load(), []
    flags = {"absent": "is_negated", "past": "is_historical", "hypothetical": "is_hypothetical"}
    for record in records:
        doc, entity = nlp.make_doc(record["text"]), record["entities"][0]
        doc.ents = [doc.char_span(entity["start"], entity["end"], entity["label"], alignment_mode="expand")]
        span = nlp.get_pipe("medspacy_context")(nlp.get_pipe("medspacy_pyrush")(doc)).ents[0]
        found.append([answer for answer, flag in flags.items() if span._.get(flag)])
    return found


def presidio(texts: list[str]) -> list[list[tuple]]:
    """With its default model, and all that it finds but nationalities and religions."""
    import tldextract
    from presidio_analyzer import AnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # or else it downloads a list
    engine = AnalyzerEngine()
    return [[(r.start, r.end, r.entity_type) for r in engine.analyze(t, "en") if r.entity_type != "NRP"] for t in texts]


def deduce(texts: list[str]) -> list[list[tuple]]:
    """All that it finds but ages, which ours seeks only past 89."""
    from deduce import Deduce

    found = (doc.annotations for doc in map(Deduce().deidentify, texts))
    return [[(a.start_char, a.end_char, a.tag) for a in own if a.tag != "leeftijd"] for own in found]


if __name__ == "__main__":
    peers = {"pySBD": pysbd, "PyRuSH": pyrush, "medspaCy": context, "Presidio": presidio, "DEDUCE": deduce}
    path, run = Path(sys.argv[2]), peers[sys.argv[1]]
    path.write_text(json.dumps(run(json.loads(path.read_text()))))
