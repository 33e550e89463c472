"""What a person does in the labelling tools, done to their files."""

import json


def approve_in_brat(folder, names="*"):
    for path in folder.glob(f"{names}.ann"):
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        path.write_text("".join(line for line in lines if "\tUnreviewed " not in line), encoding="utf-8")


def submit_in_label_studio(path, export):
    tasks = json.loads(path.read_text(encoding="utf-8"))
    for task in tasks:
        task["annotations"] = [{"completed_by": 1, "was_cancelled": False, "result": task["predictions"][0]["result"]}]
    export.write_text(json.dumps(tasks), encoding="utf-8")
    return export
