import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.text.sentences import sentence_bounds
from spacy_domainlm.text.spelling import plain
from spacy_domainlm.text.tokenizer import blank

# The sentences are the parts between bars.
CASES = [
    "PREOPERATIVE DIAGNOSIS:| Acute appendicitis.|\n\nPROCEDURE IN DETAIL:| The patient was prepped.",
    "DIAGNOSES:|\n1. Chronic tonsillitis.|\n2. Sleep apnea|\n3) Otitis media",
    "DIAGNOSES:| 1. Anemia.| 2. Melena.",
    "Steps|\n- Open the fascia|\n- place the port|\n* Insufflate",
    "Findings|\nThe liver was smooth.",
    "Anesthesia: general|\nBlood loss: minimal|\nDrains: none",
    "Dr. X closed the skin.| Ms. Lee, Mr. J. Smith and Drs. A and B agreed.",
    "It was discussed with Dr. X.| The patient agreed.",
    "A 3.5 cm mass was seen.| It measured 2 cm. in depth and 1 cm.| Next we closed.",
    "Cultures grew E.coli and S. aureus.| She takes 5 mg p.o. b.i.d. at home.",
    "A No. 15 blade was used (see Fig. 2).| Was it sharp? Yes.| It was.",
    "Use a soft drain, e.g. Penrose or Blake, vs. None at all.",
    "wound closed.| dressing applied.| no drain",
    "The fascia was closed.|The skin was stapled.",
    "FINDINGS:,|Normal colon.,|COMPLICATIONS:,|None.",
    'He said "stop."| We stopped at 10:30.| 500 mL was drained.',
    "The colon is reflected along the white line of\nToldt and the fascia is then closed with 3-0\nVicryl in layers.",
    "-aspirin 81 mg|\n-metformin 500 mg|\n•heparin|\n2.No drain was placed.",
    "A 19 Fr. Blake drain was placed.| It was 19 Fr.| The skin was closed.",
    "Because of C. diff. colitis the colon was resected.| Cultures grew S. epi. twice.",
    "She was given vitamin K.| Bleeding was controlled.| We drained 2 L.| Closure followed.",
    "The fascia was closed with PDS.|The skin was clipped x3.|A dressing was put on by Dr.Smith.",
    "MRN: 483921|\nSURGEON: Anna Blorp, M.D.|\nEBL: 50 mL.|\nPROCEDURE:| The skin was incised.",
    "It was dictated by Dr. A.B. Madeupson and J.Th. Verzonnen.| She had it I.V.| Bleeding stopped.",
    "Was a drain placed? No.| Foley inserted: no|\nWho knew?| No one did.",
    "Veress needle in, ports placed under direct vision|\nGallbladder bagged|\nskin glued",
    "BECAUSE OF C. DIFF. COLITIS HE GOT 5 MG. OF IT P.O. DAILY.|THE END.",
    "Drain placed? Not done|\n\uf0b7Closed with 2-0.|The wound went to the I.C.U.| Bleeding stopped.",
    "SUPINE, PREPPED AND DRAPED|\nSKIN CLOSED|\nDRESSING APPLIED",
    "  \n The disc at L4-L5 was removed.|\r\n\r\nL5 was spared.  ",
]


@pytest.fixture(scope="module")
def splitter():
    nlp = blank("en")
    nlp.add_pipe("domainlm_sentencizer")
    return nlp


@pytest.mark.parametrize("case", CASES)
def test_sentences_and_their_offsets(splitter, case):
    text = case.replace("|", "")
    doc = splitter(text)
    assert doc.text == text
    assert [text[s.start_char : s.end_char].strip() for s in doc.sents] == [s.strip() for s in case.split("|")]


DUTCH = [
    "Pt. mobiliseert niet i.v.m. pijn.| Dhr. Jansen krijgt z.n. oxycodon.| Mw. slaapt.",
    "Gesprek gehad met dhr.| Hij is somber.| Overleg met pt.| Stemming goed.",
    "Pt. Loopt o.l.v. Fysio.| Opname i.v.m. COVID.| Temp. 37.5, sat. 95%.",
    "mob: met rollator|\nvoeding: eet goed|\ndef+|\nslaapt slecht",
    "MOB: Veel in bed| Uro: toilet| Dig: geen def.| Sociale anamnese: woont alleen",
    "Stemming:\nsomber|\n\nBeleid:|\n- fysio in consult|\n- lab|\n1. wegen|\n2) z.n. zuurstof",
    "pt heeft vandaag met de fysiotherapeut twee keer over de gang gelopen|\nstemming goed|\neet matig",
    "Patiente vertelt dat zij sinds de operatie steeds meer moeite heeft\ngekregen met traplopen, en is somber.",
    "Loopt met\nrollator .| Eet goed .",
]


@pytest.fixture(scope="module")
def dutch_splitter():
    (nlp := blank("nl")).add_pipe("domainlm_sentencizer")
    return nlp


@pytest.mark.parametrize("case", DUTCH)
def test_dutch_notes(dutch_splitter, case):
    assert [s.text.strip() for s in dutch_splitter(case.replace("|", "")).sents] == [s.strip() for s in case.split("|")]


@pytest.mark.parametrize("width", range(32, 90, 3))
def test_hard_wrapping_changes_no_sentence(width):
    sentences = [
        "A Veress needle was passed at Palmer's point, and a 12 mm Optiview trocar followed.",
        "Dr. X divided the Denonvilliers fascia with the Harmonic scalpel over about 3.5 cm of its length.",
        "The defect was closed with 2-0 Vicryl and covered with Surgicel and a Penrose drain.",
    ]
    text = textwrap.fill(" ".join(sentences), width, break_on_hyphens=False)
    assert [" ".join(text[a:b].split()) for a, b in sentence_bounds(text)] == sentences


@pytest.mark.parametrize(
    "case",
    [
        "3-0|Vicryl|,|Hem-o-lok|(|x2|)|.",
        "E.coli|,|3.5|cm|;|1:100,000|epinephrine",
        "the|<mask>|.|(|<mask>|)|<mask>|-|like",
        "#|15|blade|and|/|or|patient|'s|id",
    ],
)
def test_tokens(splitter, case):
    text = case.replace("|", " ")
    for spaced, joined in [(" ,", ","), (" .", "."), ("( ", "("), (" )", ")"), (" ;", ";"), (" / ", "/"), ("# ", "#")]:
        text = text.replace(spaced, joined)
    assert [token.text for token in splitter(text.replace(" '", "'").replace(" - ", "-"))] == case.split("|")


@given(st.text(st.sampled_from("aB1 .:,\n\r-)é\xad😀?") | st.characters(codec="utf-8")))
def test_sentences_cover_any_text(splitter, text):
    bounds = sentence_bounds(text)
    assert "".join("".join(text[a:b].split()) for a, b in bounds) == "".join(text.split())
    assert "".join(sentence.text_with_ws for sentence in splitter(text).sents) == text


def test_a_bullet_or_a_glued_stop_is_a_token_of_its_own(splitter):
    tokens = [token.text for token in splitter("-aspirin •Foley 2.No PDS.The -5 2.5")]
    assert tokens == ["-", "aspirin", "•", "Foley", "2", ".", "No", "PDS", ".", "The", "-5", "2.5"]


def test_a_run_of_combining_marks_keeps_them_all(splitter):
    text = "Cafe\u0301 x" + "\u0301\u0323" * 100 + " cut. Then sewn."
    assert sorted(plain(text)) == sorted(text.replace("e\u0301", "é"))
    assert (splitter(text).text, list(splitter(text).sents)[-1].text) == (text, "Then sewn.")
