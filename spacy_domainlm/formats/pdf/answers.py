"""What people filled in on a PDF: form fields and typed comments, which lie over the page and are not in its text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from ..typography import check_box

Box = tuple[float, float, float, float]  # left, bottom, right and top


def answers_on(raw: Any, page: Any) -> Iterator[tuple[str, Box]]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, box = raw.FPDFPage_GetAnnot(page, number), raw.FS_RECTF()
        try:
            hidden = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
            text = "" if hidden else _answer(raw, page.pdf.formenv, annotation)
            raw.FPDFAnnot_GetRect(annotation, box)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
        if text := "\n".join(text.strip().splitlines()):
            (left, right), (low, high) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            yield text, (left, low, right, high)


def _answer(raw: Any, form: Any, annotation: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return check_box(raw.FPDFAnnot_IsChecked(form, annotation))
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if chosen := [n for n in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, n)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, n) for n in chosen)
    if kind in (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE):
        return ""
    if kind >= 0:
        return _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    stored = _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")  # merging files often loses the list of fields
    is_box = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
    return check_box(is_box != "Off") if is_box else stored


def _string(get: Callable[..., int], *arguments: object) -> str:
    buffer = (ctypes.c_ushort * (get(*arguments, None, 0) // 2))()
    get(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
