"""A Word document reads as it shows on the page."""

import io
import re
import zipfile

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from spacy_domainlm.formats.documents import read_records

NAMESPACES = (
    nsdecls("w", "m", "r", "w14")
    + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" xmlns:v="urn:v" xmlns:o="urn:o"'
)
STYLES = """
<w:style w:type="character" w:styleId="Hint"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Tip"><w:basedOn w:val="Hint"/></w:style>
<w:style w:type="character" w:styleId="Greek"><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr></w:style>
<w:style w:type="paragraph" w:styleId="Guide"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:type="paragraph" w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>
<w:style w:type="paragraph" w:styleId="Item"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"""
NUMBERING = """<w:abstractNum w:abstractNumId="0">
<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="4"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1.%2)"/></w:lvl>
<w:lvl w:ilvl="2"><w:numFmt w:val="bullet"/><w:lvlText w:val="\uf0b7"/></w:lvl>
<w:lvl w:ilvl="3"><w:numFmt w:val="bullet"/><w:lvlText w:val="\uf0a8"/><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>
</w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>
</w:num>"""


def r(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*runs, settings=""):
    content = "".join(run if run.startswith("<") else r(run) for run in runs)
    return f"<w:p><w:pPr>{settings}</w:pPr>{content}</w:p>"


def sym(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def field(instruction, form="", result=None):
    mark = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    told = instruction if instruction.startswith("<") else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    shown = "" if result is None else mark("separate", "") + r(result)
    return mark("begin", f"<w:ffData>{form}</w:ffData>") + told + shown + mark("end", "")


def control(settings, content):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def row(*cells, settings=""):
    return f"<w:tr><w:trPr>{settings}</w:trPr>{''.join(f'<w:tc>{p(cell)}</w:tc>' for cell in cells)}</w:tr>"


def math(kind, **parts):
    inner = "".join(f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in parts.items())
    return f"<m:oMath><m:{kind}>{inner}</m:{kind}></m:oMath>"


def item(text, depth=0, number=1):
    return p(text, settings=f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>')


def word_file(body, imported=None):
    """`imported` is the content type and the bytes of the part that an altChunk may name."""
    document = docx.Document()
    for element, xml in (
        (document.element.body, body),
        (document.styles.element, STYLES),
        (document.part.numbering_part.element, NUMBERING),
    ):
        element[:] = parse_xml(f"<w:x {NAMESPACES}>{xml}</w:x>")
    notes = f'<w:footnotes {NAMESPACES}><w:footnote w:id="2">{p("By weight.")}</w:footnote></w:footnotes>'
    for name, (kind, data) in {"footnotes": ("text/xml", notes.encode()), "aFChunk": imported or ("a/b", b"")}.items():
        part = Part(PackURI(f"/word/{name}.dat"), kind, data, document.part.package)
        document.part.rels.add_relationship(f"{docx.opc.constants.NAMESPACE.OFC_RELATIONSHIPS}/{name}", part, name)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def read(tmp_path, data):
    (tmp_path / "a.docx").write_bytes(data)
    (record,) = read_records([tmp_path / "a.docx"])
    return getattr(record, "reason", None) or record.text


def strict(data):
    """An Office file in the namespaces of Strict Open XML."""
    usual = rb"http://schemas.openxmlformats.org/(wordprocessingml|spreadsheetml|officeDocument)/2006/"
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", old.read(name)))
    return saved.getvalue()


UP, HIDDEN = '<w:vertAlign w:val="superscript"/>', "<w:vanish/>"
DOWN, ITEM = '<w:vertAlign w:val="subscript"/>', '<w:pStyle w:val="Item"/>'
SIDES = '<w:ddList>{}<w:listEntry w:val="left"/><w:listEntry w:val="right"/></w:ddList>'.format
BOX = f"<w:pict><w:txbxContent>{p('No drain.')}</w:txbxContent></w:pict>"
TWICE = f"<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>"  # noqa: E501
CASES = [
    (p(r("K ³ 5", '<w:rFonts w:hAnsi="Symbol"/>')), "K ≥ 5"),
    (p(r("é m\uf0b3", '<w:rFonts w:ascii="Symbol" w:hAnsi="Arial"/>')), "é µ≥"),
    (p(r("10", '<w:position w:val="1"/>'), r("9", '<w:position w:val="6"/>'), "/L"), "10⁹/L"),
    (p("50 ", sym("Symbol", "F06D"), "g ", sym("Symbol", "00B3"), sym("Arial", "00B1")), "50 µg ≥±"),
    (p("50 ", r("m", '<w:rFonts w:ascii="Symbol"/>'), "g, 5 ", r("\uf06d", '<w:rStyle w:val="Greek"/>')), "50 µg, 5 µ"),
    (p(r("50 mg", '<w:rFonts w:cs="Symbol"/>')), "50 mg"),
    (p(sym("Wingdings", "F0FE"), sym("Wingdings", "F0A8"), sym("Wingdings 2", "F050"), sym("Wingdings", "E0")), "☑☐✓→"),
    (p("50 ", field(r'SYMBOL 109 \f "Symbol" \s 12'), "g"), "50 µg"),
    (p("Seen.", r("No", HIDDEN), r("No", '<w:rStyle w:val="Tip"/>'), r("!", '<w:vanish w:val="0"/>')), "Seen.!"),
    (p("No", r("Yes", '<w:vanish w:val="false"/>'), settings='<w:pStyle w:val="Guide"/>'), "Yes"),
    (p("Seen.", settings='<w:pStyle w:val="Loop"/>'), "Seen."),
    (p("No ", settings="<w:rPr><w:del/></w:rPr>") + p(f"<w:moveFrom>{r('x')}</w:moveFrom>", "drain."), "No drain."),
    (p(r("Seen.", f"<w:rPrChange><w:rPr>{HIDDEN}</w:rPr></w:rPrChange>")), "Seen."),
    (f"<w:tbl>{row('Drain:', 'no')}{row('x', settings='<w:del/>')}{row('a', 'b:')}</w:tbl>", "Drain: no\n\na\n\nb:"),
    (p("Side: ", field("FORMDROPDOWN", SIDES('<w:result w:val="1"/>'))), "Side: right"),
    (p(field("FORMDROPDOWN", SIDES(""), "left"), field("FORMTEXT", result=" arm")), "left arm"),
    (p(field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>')), "☒"),
    (p(field("FORMCHECKBOX", '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>')), "☐"),
    (p(field(field("MERGEFIELD sex", result="F"), result="She"), " slept."), "She slept."),
    (p("Side: ", control("<w:showingPlcHdr/>", r("Choose an item."))), "Side:"),
    (p(control("<w14:checkbox><w14:checked w14:val='1'/></w14:checkbox>", ""), control("", r(" yes"))), "☒ yes"),
    (p("The skin ", TWICE, "was closed."), "The skin was closed.\n\nNo drain."),
    (p("10", r("9", UP), "/L, 1", r("s", UP), r("t", UP), " O", r("2", DOWN)), "10⁹/L, 1st O2"),
    (p("X", "<w:r><w:noBreakHyphen/><w:t>r</w:t><w:softHyphen/><w:t>ay</w:t><w:tab/></w:r>", "2"), "X-ray\t2"),
    (p(math("f", num="a+b", den="2"), " ", math("sSup", e="m", sup="2"), " ", math("rad", e="x")), "(a+b)/2 m² √x"),
    (
        p("a", settings=ITEM) + item("b", 1) + item("c") + item("d", 2) + item("e", 3) + item("f", 0, 2),
        "1. a\n\n1.iv) b\n\n2. c\n\n- d\n\n☐ e\n\n1. f",
    ),
    (p("Dosed.", '<w:r><w:footnoteReference w:id="2"/></w:r>') + p("Done."), "Dosed.\n\nDone.\n\nBy weight."),
]  # fmt: skip


@pytest.mark.parametrize(("body", "text"), CASES, ids=range(len(CASES)))
def test_what_shows_is_read(tmp_path, caplog, body, text):
    assert read(tmp_path, word_file(body)) == text and not caplog.text


@pytest.mark.parametrize(
    ("run", "text", "warning"),
    [
        (sym("Private Signs", "F06D"), "50 \ufffdg", "font that is not known"),
        ("<w:r><w:object><o:OLEObject/></w:object></w:r>", "50 \ufffdg", "embedded objects"),
        (r("k", "<w:strike/>"), "50 g", "struck through"),
    ],
)
def test_what_is_not_read_is_told(tmp_path, caplog, run, text, warning):
    assert read(tmp_path, word_file(p("50 ", run, "g"))) == text and warning in caplog.text


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("text/html", "<p>Na&iuml;ve.</p>".encode("utf-16")),
        ("application/rtf", rb"{\rtf1 Na\'efve.}"),
        ("text/plain", "Naïve.".encode()),
        (
            "message/rfc822",
            b"Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: base64\n\nTmHDr3ZlLg==",
        ),
        ("application/xml", None),
    ],
)
def test_an_imported_file_is_read_in_its_place(tmp_path, kind, data):
    body = p("Before.") + '<w:altChunk r:id="aFChunk"/>' + p("After.")
    assert read(tmp_path, word_file(body, (kind, data or word_file(p("Naïve."))))) == "Before.\n\nNaïve.\n\nAfter."


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<w:altChunk r:id="aFChunk"/>', "altChunk"),
        (p("<w:r><w:drawing/></w:r>"), "only pictures"),
        (p("<w:subDoc/>"), "master document"),
        (p('<w:r><w:fldChar w:fldCharType="begin"/></w:r>', "Seen."), "field without an end"),
    ],
)
def test_a_document_whose_text_is_out_of_reach_is_a_reject(tmp_path, body, cause):
    assert cause in read(tmp_path, word_file(body))


def test_strict_open_xml(tmp_path):
    data = word_file("".join(body for body, _ in CASES))
    assert read(tmp_path, strict(data)) == read(tmp_path, data) and "By weight." in read(tmp_path, data)
