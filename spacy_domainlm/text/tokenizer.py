"""A tokenizer for clinical text: the language's own, but "3-0", "Hem-o-lok" and `<mask>` stay whole."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import spacy
import srsly
from spacy import registry
from spacy.lang.char_classes import ALPHA, ALPHA_LOWER, ALPHA_UPPER, LIST_ELLIPSES, LIST_ICONS
from spacy.lang.tokenizer_exceptions import emoticons
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from .conventions import conventions_for, language_defaults
from .spelling import MASK, UNSPACED, plain

_INFIXES = [
    re.escape(MASK),
    *LIST_ELLIPSES,
    *LIST_ICONS,
    rf"(?<=[\w-][\w)%])[.?!](?=[{ALPHA_UPPER}][{ALPHA_LOWER}]|A$|THE$|the$)",
    rf"(?<=^\d)\.(?=[{ALPHA}]{{2}})|(?<=^\d\d)\.(?=[{ALPHA}]{{2}})",
    r"[.:](?=,)",
    r"(?<!\d),|,(?!\d)",
    rf"(?<=[{ALPHA}]):|:(?=[{ALPHA}])",
    rf"(?<=[{ALPHA}])/(?=[{ALPHA}]{{2}})",
    r"--+|[—;()\[\]=]",
]
# In Chinese, Japanese and Thai each character is a token, so that any span can be learnt with no word segmenter.
_CHARACTERS = rf"(?<=[{UNSPACED}])|(?=[{UNSPACED}])"
_FINE = [
    r"(?<!\d)[.,]|[.,](?!\d)|(?<=[^\w.,])|(?=[^\w.,])|_",
    r"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)|(?<=[a-z]{2})(?=[A-Z][a-z])",
    r"(?=[\uac00-\ud7a3])",  # a Korean word takes in its particles
]
_BULLET = rf"[-•▪●○◦‣☐☑☒✓\uf0b7](?=[{ALPHA}])"
_ABBREVIATIONS = "b.i.d. t.i.d. q.i.d. q.d. q.h.s. p.o. p.r.n. n.p.o. i.v. i.m. s.c. Drs. Fig. approx.".split()
_MARKS = r"\u0300-\u036f\xad\u200b\u2060\ufeff"
_MARKED = re.compile(rf"[^\s{_MARKS}][{_MARKS}]+")


class PlainSpellingTokenizer(Tokenizer):
    """Splits a text with decomposed accents or soft hyphens where it splits the plain spelling."""

    settings: dict[str, Any] = {"abbreviations": [], "fine": False}  # those of the config

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        saved: Any = srsly.msgpack_loads(super().to_bytes(exclude=exclude))
        return srsly.msgpack_dumps({**saved, "settings": self.settings})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """The saved rules hold, unless the config now asks for others."""
        saved: Any = srsly.msgpack_loads(bytes_data)
        if "settings" in vars(self) and self.settings != saved.get("settings", PlainSpellingTokenizer.settings):
            return self
        return super().from_bytes(bytes_data, exclude=exclude)

    def __call__(self, text: str) -> Doc:
        if text.isascii() or not _MARKED.search(text):
            return super().__call__(text)
        marks = {i for match in _MARKED.finditer(text) for i in range(match.start() + 1, match.end())}
        starts = [i for i in range(len(text) + 1) if i not in marks]
        tokens = super().__call__(_MARKED.sub(lambda match: plain(match[0])[0], text))
        words = [text[starts[token.idx] : starts[token.idx + len(token)]] for token in tokens]
        return Doc(self.vocab, words, [bool(token.whitespace_) for token in tokens])


@registry.tokenizers("domainlm.ClinicalTokenizer.v1")
def create_clinical_tokenizer(abbreviations: Sequence[str] = (), fine: bool = False) -> Callable[[Language], Tokenizer]:
    """`abbreviations` keep their full stop. `fine` splits at every mark, and between digits and letters."""

    def create(nlp: Language) -> Tokenizer:
        defaults = nlp.Defaults
        rules: dict[str, Any] = dict(defaults.tokenizer_exceptions)
        infixes: list[Any] = list(_INFIXES)
        own = [MASK, *(part for text in abbreviations for part in text.split())]
        whole = r".{1000}"  # peeling the marks off a long run of them takes quadratic time
        # Emoticons such as "8)" and "(:" are list markers and punctuation here, and "id" or "wed" is no contraction.
        if conventions_for(nlp.lang).standalone:
            kept = re.compile(r"\s+|[^\W\d_]*(['’.][^\W\d_]*)+|[Cc]annot")
            rules = {text: tokens for text, tokens in rules.items() if kept.fullmatch(text)}
            own += _ABBREVIATIONS
        else:
            rules = {text: tokens for text, tokens in rules.items() if text not in emoticons}
            infixes += [*(defaults.infixes or ()), _CHARACTERS]
            whole = r"(?=.{1000}).*(?:[\W_][sS]?){100}"
            if defaults.token_match and not fine:
                whole = f"{defaults.token_match.__self__.pattern}|{whole}"  # type: ignore[attr-defined]
        if fine:
            rules = {text: tokens for text, tokens in rules.items() if text.isspace() or len(tokens) > 1}
            infixes, own = [re.escape(MASK), *_FINE, _CHARACTERS], [MASK]
        tokenizer = PlainSpellingTokenizer(
            nlp.vocab,
            rules=rules | {text: [{"ORTH": text}] for text in own},
            prefix_search=compile_prefix_regex([re.escape(MASK), _BULLET, *(defaults.prefixes or ())]).search,
            suffix_search=compile_suffix_regex([re.escape(MASK), *(defaults.suffixes or ())]).search,
            infix_finditer=compile_infix_regex(infixes).finditer,
            token_match=re.compile(whole).match,
        )
        tokenizer.settings = {"abbreviations": list(abbreviations), "fine": fine}
        return tokenizer

    return create


def blank(lang: str, **settings: Any) -> Language:
    """An empty pipeline with this tokenizer, which takes the `settings`."""
    language_defaults(lang)
    tokenizer = {"@tokenizers": "domainlm.ClinicalTokenizer.v1", **settings}
    return spacy.blank(lang, config={"nlp": {"tokenizer": tokenizer}})
