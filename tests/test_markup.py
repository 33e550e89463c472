"""RTF and HTML, as files and in cells, give the text that they show."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.formats.documents import read_records
from spacy_domainlm.formats.markup import without_markup

FONTS = r"{\fonttbl{\f0 Arial;}{\f1\fcharset2{\*\panose 0505}Symbol{\*\falt Arial};}{\f2\fcharset204 Arial Cyr;}}"


def rtf(body):
    return r"{\rtf1\ansi\ansicpg1252\deff0" + FONTS + body + "}"


def form(kind, settings):
    return r"{\field{\*\fldinst " + kind + r" {\*\formfield{" + settings + r"}}}{\fldrslt}}"


CASES = [
    (rtf(r"No drain.\par Na\'efve \u8805? 2 {\f2\'e4\'e0} \u-10179?\u-8704?"), "No drain.\nNaïve ≥ 2 да 😀"),
    (rtf(r"50 {\f1 m}g, \f1\'b3\plain  5 \f1\u-3987?\f0 g"), "50 µg, ≥ 5 µg"),
    (rtf(r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1 m}}g'), "50 µg"),
    (rtf(r"No {\v hint }drain\v  hint\v0 .{\deleted A drain.} X\_ray 10{\super 9}/L"), "No drain. X-ray 10⁹/L"),
    (rtf("Side: " + form("FORMDROPDOWN", r"\fftype2\ffres1{\*\ffl left}{\*\ffl right}")), "Side: right"),
    (rtf(form("FORMCHECKBOX", r"\ffres25\ffdefres1") + form("FORMCHECKBOX", r"\ffres0\ffdefres1")), "☒☐"),
    (rtf(r'{\field{\*\fldinst{HYPERLINK "http://a.b"}}{\fldrslt{\ul Seen}}}.'), "Seen."),
    (rtf(r"{\header W}A{\footnote B}.{\shp{\*\shpinst{\shptxt C}}{\shprslt{\*\do{\dptxbxtext C}}}}"), "A.\n\nB\n\nC"),
    (rtf(r"Drain:\cell no\cell\row a\cell b\cell\row {\pntext\f1\'b7\tab}c"), "Drain: no\n\na\n\nb\n\n•\tc"),
    (rtf("One.") + "\r\n" + rtf("Two.") + "Addendum.", "One.\n\nTwo.\n\nAddendum."),
    (rtf(r"\f2\'e4\'e0\plain  caf\'e9 {\upr{?}{\*\ud{\u8805?}}} C:\\bin2 ok"), "да café ≥ C:\\bin2 ok"),
    (r"{\rtf1\deff1{\fonttbl{\f0 Arial;}{\f1\fcharset161 Arial Greek;}}\'ecg \f0 caf\'e9}", "μg café"),
    (r"{\rtf1\deff0{\fonttbl\f0 Symbol;\f1 Arial;}m\f1 g}", "µg"),
    (r"{\rtf1\pc 50 \'e6g}{\rtf1\mac caf\'8e}", "50 µg\n\ncafé"),
    ("<td>No</td><td>drain</td>", "No\n\ndrain"),
    ("<p>5 <span style='font: bold 12pt/1.2 Symbol'>m</span>g<textarea>No drain</textarea>", "5 µg No drain"),
    ('<p><![CDATA[No drain]]><p class="x>No leak', 'No drain<p class="x>No leak'),
    ('<span style="color:red">No drain', "No drain"),
    ("<p>Closed\n with PDS.</p><p><b>N</b>o drain.<br>Done.</p>", "Closed with PDS.\n\nNo drain.\nDone."),
    ("<DIV>a</DIV><DIV>b<BR></DIV><DIV><BR></DIV><DIV>c&nbsp;d</DIV>", "a\nb\n\nc d"),
    ("<p>Pain <3, K <LLN and >2, <PERSON> a<b or c>d &lt;5</p>", "Pain <3, K <LLN and >2, <PERSON> a<b or c>d <5"),
    ("<b>Plan</b>\n- walk\n- eat", "Plan\n- walk\n- eat"),
    ("<h2>Plan</h2><ol start=3><li><p>a</p><li>b</ol><ul><li>c</ul>", "# Plan\n\n3. a\n\n4. b\n\n- c"),
    ("<table><tr><td><p>Drain:</p><td>no<tr><td>a<td>b</table><pre>c\nd</pre>", "Drain: no\n\na\n\nb\n\nc\nd"),
    ("<p>5 <font face=Symbol>m</font>g <span style='font-family:\"Symbol\"'>m</span>g 10<sup>9</sup>", "5 µg µg 10⁹"),
    ("<style>.x{display:none}@media print{p{display:none}}</style><p>a<i class=x>b</i><i hidden>c</i></p>", "a"),
    ("<p>a<!-- b --><del>c</del><script>d</script><o:p></o:p><span style='DISPLAY: none'>e</span>", "a"),
    ("<p><select><option>left<option selected>right</select><input type=checkbox checked><input value=5>", "right ☒ 5"),
    ("<p>" + "<font>a" * 2000, "a" * 2000),
    ("&lt;p&gt;No drain.&lt;/p&gt;", "No drain."),
    ("Pain &lt;3 &amp; calm", "Pain <3 & calm"),
]  # fmt: skip


@pytest.mark.parametrize(("source", "text"), CASES, ids=range(len(CASES)))
def test_a_cell_and_a_file_give_the_text(tmp_path, caplog, source, text):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": source}))
    (tmp_path / ("b.rtf" if source[0] == "{" else "b.html" if source[0] == "<" else "b.txt")).write_text(source)
    assert [record.text for record in read_records([tmp_path])] == [text, text] and not caplog.text


@pytest.mark.parametrize("note", ["Pain <3 and BP >100.", "<PERSON> had an I&D; a<b, c>d &notes", " {a}\\b\r\n<mask> "])
def test_a_plain_note_stays_as_it_is(note):
    assert without_markup(note, "") == note


@given(st.lists(st.text("ab<>&;{}\\/é≥😀'\"", min_size=1), min_size=1).map(" ".join))
def test_any_words_come_back(words):
    units = memoryview(words.encode("utf-16-le")).cast("h")
    assert without_markup(rtf("".join(f"\\u{unit}?" for unit in units)), "") == words
    assert without_markup(f"<p>{html.escape(words)}</p>", "") == words


def test_files_in_other_encodings_and_with_pictures(tmp_path):
    (tmp_path / "a.html").write_bytes('<meta charset="windows-1251"><p>да'.encode("cp1251"))
    (tmp_path / "b.rtf").write_bytes(rb"{\rtf1 Seen{\pict\bin3 " + b"\x81}{" + b"}.}")
    (tmp_path / "c.rtf").write_bytes(r"{\rtf1\ansicpg1251 да}".encode("cp1251"))
    assert [record.text for record in read_records([tmp_path])] == ["да", "Seen.", "да"]


def test_a_symbol_of_an_unknown_font_is_no_letter(caplog):
    assert without_markup(r"{\rtf1{\fonttbl{\f1\fcharset2 Signs;}}50 {\f1 m}g}", "a.rtf") == "50 \ufffdg"
    assert "font that is not known" in caplog.text


def test_damaged_rtf_is_told(tmp_path, caplog):
    notes = [rtf("Cut {\\b off")[:-1], rtf(r"Secret \'81"), rtf(r"a {\object{\result b}}")]
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": note}) for note in notes))
    cut, damaged, embedded = read_records([tmp_path])
    assert cut.text == "Cut off" and "cut off" in caplog.text
    assert damaged.place.endswith("a.jsonl:2") and "code page" in damaged.reason and "Secret" not in damaged.reason
    assert embedded.text == "a \ufffd" and "embedded objects" in caplog.text
