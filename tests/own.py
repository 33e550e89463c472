"""A user's own labels: a few model-written Spanish notes, in brat."""

import re
from itertools import product

NOTES = [
    "La Dra. Ruiz {Realiza:llevó a cabo} una [{Qué:%s}](Prueba) en el [{Dónde:%s}](Sitio). Sin fiebre.",
    "Control en aprox. 3 días.\nSe {Pide:solicita} [{Qué:%s}](Prueba) del [{Dónde:%s}](Sitio).",
]
TESTS = ("biopsia", "ecografía", "resonancia magnética")
SITES = ("hígado", "riñón izquierdo", "colon")


def write_brat(folder):
    """`[words](LABEL)` is an entity. The first `{TYPE:words}` is a trigger, and the others are its arguments."""
    folder.mkdir(parents=True)
    for number, (note, *words) in enumerate(product(NOTES, TESTS, SITES)):
        marked, text, lines, event, done = note % tuple(words), "", [], [], 0
        for n, match in enumerate(re.finditer(r"\[?\{(\w+):(.+?)\}(?:\]\((\w+)\))?", marked), 1):
            text += marked[done : match.start()]
            lines.append(f"T{n}\t{match[3] or match[1]} {len(text)} {len(text) + len(match[2])}\t{match[2]}")
            event.append(f"{match[1]}:T{n}")
            text, done = text + match[2], match.end()
        (folder / f"{number}.txt").write_text(text + marked[done:], encoding="utf-8")
        (folder / f"{number}.ann").write_text("\n".join([*lines, f"E1\t{' '.join(event)}"]), encoding="utf-8")
    return folder
