"""Tokens and sentences in languages that have no bundled pipeline."""

import pkgutil

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.errors import DomainLMError
from spacy_domainlm.text.tokenizer import blank
from spacy_domainlm.text.verbs import VerbLexicon


def splitter(lang, abbreviations=(), **settings):
    nlp = blank(lang, abbreviations=list(abbreviations), **settings)
    nlp.add_pipe("domainlm_sentencizer", config={"abbreviations": list(abbreviations)})
    return nlp


def assert_splits(nlp, case):
    assert [s.text.strip() for s in nlp(case.replace("|", "")).sents] == [s.strip() for s in case.split("|")]


@pytest.mark.parametrize(
    ("lang", "cases"),
    [
        (
            "de",
            [
                "V. a. Fraktur der 3. Rippe li.| Kontrolle ggf. am 12. März, z. B. mit CT.",
                "Z. n. Sturz auf das re. Knie bzw. Becken.| Der Pat. Müller kam am 2. Tag.| Er geht wieder.",
            ],
        ),
        (
            "es",
            [
                "La Dra. Ruiz extrajo aprox. 20 ml.| ¿Sangró?| No.| Se pautó vit. intramuscular.",
                "Mide 3 cm.| Ecografía normal.| Vivió en EE.UU.| Desde 2010 fuma.",
            ],
        ),
        ("it", ["Il dott. Rossi ha operato.| La ferita è pulita."]),
        ("zh", ["患者无发热。|腹部软！|明日手术"]),
        ("ja", ["発熱なし。|「痛い。」|手術した。"]),
        ("ko", ["통증 있음?| 없음!| 퇴원함."]),
        ("hi", ["बुखार नहीं है।| दर्द है।"]),
    ],
)
def test_sentences(lang, cases):
    nlp = splitter(lang)
    for case in cases:
        assert_splits(nlp, case)


@pytest.mark.parametrize(
    ("lang", "case"),
    [("en", "Seen by Neurosurg. Smith today.| The wound is dry."), ("es", "Visto en Neurosurg. Norte.")],
)
def test_a_users_abbreviation_survives_saving(lang, case, tmp_path):
    assert len(list(splitter(lang)(case.replace("|", "")).sents)) == case.count("|") + 2
    splitter(lang, ["Neurosurg."]).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert_splits(nlp, case)
    assert "Neurosurg." in [token.text for token in nlp(case)]


@pytest.mark.parametrize(
    ("lang", "fine", "text", "tokens"),
    [
        ("it", False, "dell'arteria", "dell'|arteria"),
        ("es", False, "Dra. 8) <mask>.", "Dra.|8|)|<mask>|."),
        ("zh", False, "CT检查5mg", "CT|检|查|5|mg"),
        ("en", True, "@37°C 1.5ml/h mixWell <mask>.", "@|37|°|C|1.5|ml|/|h|mix|Well|<mask>|."),
    ],
)
def test_tokens(lang, fine, text, tokens):
    assert [token.text for token in blank(lang, fine=fine)(text)] == tokens.split("|")


def test_every_language_of_spacys_needs_no_other_package():
    codes = [info.name for info in pkgutil.iter_modules(spacy.lang.__path__) if info.ispkg]
    assert len(codes) > 70
    for code in ("xx", "ja", "ko", "th", "vi", "ru", *codes[::12]):
        assert len(list(splitter(code)("Uno dos. Tres cuatro.").sents)) == 2
    with pytest.raises(DomainLMError, match="no language 'spanish'"):
        blank("spanish")


@pytest.fixture(scope="module")
def splitters():
    return [splitter("de"), splitter("zh", fine=True)]


@given(st.text(st.sampled_from("aB1 .。」\n-)é\xad病¿") | st.characters(codec="utf-8")))
def test_sentences_cover_any_text(splitters, text):
    for nlp in splitters:
        assert "".join(sentence.text_with_ws for sentence in nlp(text).sents) == text


def test_english_rules_do_not_apply_in_silence(caplog):
    assert VerbLexicon([], {}, english=False).lemma("extraídos") == "extraídos"
    spacy.blank("es").add_pipe("domainlm_steps")
    assert "are for English" in caplog.text
