"""A tokenizer for clinical text: the language's own, but "3-0", "Hem-o-lok" and `<mask>` stay whole."""

import re
from collections.abc import Callable

import spacy
from spacy import registry
from spacy.lang.char_classes import ALPHA, ALPHA_LOWER, ALPHA_UPPER, LIST_ELLIPSES, LIST_ICONS
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from ..models.sentences import plain
from ..models.windows import MASK

_INFIXES = [
    re.escape(MASK),
    *LIST_ELLIPSES,
    *LIST_ICONS,
    rf"(?<=[{ALPHA_LOWER}]{{3}})[.?!](?=[{ALPHA_UPPER}][{ALPHA_LOWER}])",
    r"[.:](?=,)",
    r"(?<!\d),|,(?!\d)",
    rf"(?<=[{ALPHA}]):|:(?=[{ALPHA}])",
    rf"(?<=[{ALPHA}])/(?=[{ALPHA}]{{2}})",
    r"--+|[—;()\[\]=]",
]
_ABBREVIATIONS = "b.i.d. t.i.d. q.i.d. q.d. q.h.s. p.o. p.r.n. n.p.o. i.v. i.m. s.c. Drs. Fig. approx.".split()
_MARKS = r"\u0300-\u036f\xad\u200b\u2060\ufeff"
_MARKED = re.compile(rf"[^\s{_MARKS}][{_MARKS}]+")


class PlainSpellingTokenizer(Tokenizer):
    """Splits a text with decomposed accents or soft hyphens where it splits the plain spelling."""

    def __call__(self, text: str) -> Doc:
        if text.isascii() or not _MARKED.search(text):
            return super().__call__(text)
        marks = {i for match in _MARKED.finditer(text) for i in range(match.start() + 1, match.end())}
        starts = [i for i in range(len(text) + 1) if i not in marks]
        tokens = super().__call__(_MARKED.sub(lambda match: plain(match[0])[0], text))
        words = [text[starts[token.idx] : starts[token.idx + len(token)]] for token in tokens]
        return Doc(self.vocab, words, [bool(token.whitespace_) for token in tokens])


@registry.tokenizers("domainlm.ClinicalTokenizer.v1")
def create_clinical_tokenizer() -> Callable[[Language], Tokenizer]:
    def create(nlp: Language) -> Tokenizer:
        defaults = nlp.Defaults
        # Emoticons such as "8)" and "(:" are list markers and punctuation here, and "id" or "wed" is no contraction.
        rules = {
            text: tokens
            for text, tokens in defaults.tokenizer_exceptions.items()
            if text.isspace() or re.fullmatch(r"[^\W\d_]*(['’.][^\W\d_]*)+|[Cc]annot", text)
        }
        rules |= {text: [{"ORTH": text}] for text in (MASK, *_ABBREVIATIONS)}
        prefixes = [re.escape(MASK), *(defaults.prefixes or ())]
        suffixes = [re.escape(MASK), *(defaults.suffixes or ())]
        return PlainSpellingTokenizer(
            nlp.vocab,
            rules=rules,
            prefix_search=compile_prefix_regex(prefixes).search,
            suffix_search=compile_suffix_regex(suffixes).search,
            infix_finditer=compile_infix_regex(_INFIXES).finditer,
            token_match=re.compile(r".{1000}").match,  # peeling the marks off a long run of them takes quadratic time
        )

    return create


def blank(lang: str) -> Language:
    """An empty pipeline with this tokenizer."""
    return spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": "domainlm.ClinicalTokenizer.v1"}}})
