"""Notes that a record system exported with their markup, in a table's cell or a text file."""

from .html import html_to_text, is_html, without_entities
from .rtf import START, rtf_to_text


def without_markup(note: str, where: object) -> str:
    """A note with neither RTF nor HTML stays as it is. Warnings and errors name the file `where`."""
    if START.search(note):
        return rtf_to_text(note, where)
    if "<" not in note and "&" not in note:
        return note
    if not is_html(note):
        note = without_entities(note)  # the tags themselves may be escaped
    return html_to_text(note, where) if is_html(note) else note
