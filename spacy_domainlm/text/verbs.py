"""Which rolesets a verb can have: those of its own lemma, and never another verb's."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from .spelling import plain

GENERIC_SENSE = ".90"

_IRREGULAR = dict(
    pair.split(":")
    for pair in (
        "began:begin begun:begin bent:bend bled:bleed bit:bite bitten:bite bound:bind blew:blow blown:blow broke:break "
        "broken:break brought:bring built:build burnt:burn caught:catch chose:choose chosen:choose did:do done:do "
        "drew:draw drawn:draw drove:drive driven:drive dug:dig fed:feed felt:feel froze:freeze frozen:freeze "
        "gave:give given:give got:get ground:grind held:hold hung:hang kept:keep laid:lay led:lead left:leave "
        "made:make ran:run sawn:saw sent:send sewn:sew shaven:shave shook:shake shaken:shake shot:shoot "
        "shrank:shrink shrunk:shrink slid:slide slung:sling sought:seek spun:spin stuck:stick struck:strike "
        "sunk:sink swept:sweep swung:swing took:take taken:take tore:tear torn:tear threw:throw thrown:throw "
        "wound:wind wove:weave woven:weave wrung:wring tied:tie ties:tie tying:tie bovied:bovie "
        "pivoted:pivot bougied:bougie curetted:curette curetting:curette"
    ).split()
)
_PREFIX = re.compile(r"(.+-|re|un|over|under|with|)(.+)")
# What American spelling changes. "Incise", "revise" and "promise" are the same in both.
_BRITISH = (
    (r"(?<=..[^aeiouvc])(?<!pr)(?<!prom)ise$", "ize"),
    (r"alyse$", "alyze"),
    (r"(?<=[chn])ae|^oe", "e"),
    (r"(?<=[nl])tre$", "ter"),
)
# Stems that lost a final e before -ed or -ing: "fulgurat", "morseliz", "stapl", "debrid".
_LOST_E = re.compile(
    r"([^aeo]at|iat|creat|[^aeo]ut|[^aeo]ot|let|[iy]z|[aeiouy]s|[lnrp]s|[^aeiouylrw]l|[^aeo]ul|[^aeiou][aio]d|[^aeo]ud"
    r"|[^aeiou][aiou]k|[^aeiou][aiu]r|[^aeiou]in|[^aeiou][aiu]m|[^aeiou][aiou]b|[^aeiou][ai]p|scop|plor|stor|[cuv]|[^ng]g|[aeu]ng|[^z]z"
    r"|^[^aeiou]+[aeiou][^aeiouwxy])$"
)


class VerbLexicon:
    """The rolesets seen in training, by lemma, and the lemma of each verb form that was seen."""

    def __init__(self, rolesets: Iterable[str], forms: dict[str, str], english: bool = True) -> None:
        self.english = english  # or else a form that was not seen is its own lemma
        self.forms = forms
        self.by_lemma: dict[str, list[str]] = defaultdict(list)
        for roleset in rolesets:
            self.by_lemma[lemma_of(roleset)].append(roleset)

    def lemma(self, verb: str) -> str:
        form = plain(verb).lower()
        if form in self.forms:
            return self.forms[form]
        guesses = [own for guess in _guesses(form) for own in (_american(guess), guess)] if self.english else [form]
        joined = (guess.replace("-", "") for guess in guesses)
        return next((lemma for lemma in (*guesses, *joined) if lemma in self.by_lemma), guesses[0])

    def candidates(self, verb: str, following: Collection[str] = ()) -> list[str]:
        """The rolesets to choose from. A verb that none covers gets the generic one of its lemma.

        A phrasal roleset needs its particle among the `following` words.
        """
        lemma = self.lemma(verb)
        known = self.by_lemma.get(lemma, [])
        fitting = [roleset for roleset in known if set(roleset.rpartition(".")[0].split("_")[1:]) <= set(following)]
        return fitting or [lemma + GENERIC_SENSE]


def are_senses(rolesets: Collection[str]) -> bool:
    """Whether frames are named as PropBank's are, by a lemma and its sense, rather than by a type of event."""
    return 2 * sum(map(is_sense, rolesets)) > len(rolesets)


def is_sense(roleset: str) -> bool:
    return bool(re.fullmatch(r".+\.(\d+|[A-Za-z]{2})", roleset))


def lemma_of(roleset: str) -> str:
    """'open' for both open.01 and open_up.03."""
    return roleset.rpartition(".")[0].partition("_")[0]


def count_forms(predicates: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each verb form's most frequent lemma, from (form, roleset) pairs."""
    counts = Counter((plain(form).lower(), lemma_of(roleset)) for form, roleset in predicates)
    return dict(sorted(dict(pair for pair, _ in reversed(counts.most_common())).items()))


def _american(lemma: str) -> str:
    for british, american in _BRITISH:
        lemma = re.sub(british, american, lemma)
    return lemma


def _guesses(form: str) -> Iterator[str]:
    """What an English verb form's lemma may be, likeliest first."""
    parts = _PREFIX.fullmatch(form)
    if form in _IRREGULAR:
        yield _IRREGULAR[form]
    elif parts and parts[2] in _IRREGULAR:
        yield parts[1] + _IRREGULAR[parts[2]]
    elif parts and parts[1].endswith("-"):
        yield from (parts[1] + guess for guess in _guesses(parts[2]))
    elif match := re.fullmatch(r"(.{2,})ie[ds]", form):
        yield match[1] + "y"
    elif form.endswith("eed"):
        yield from (form, form[:-1])[:: -1 if form.endswith("freed") else 1]
    elif match := re.fullmatch(r"(.*[aeiouy].*)(ed|ing)", form):
        stem = match[1]
        if re.search(r"([bdgmnprt])\1$|[aeiou].+[eo]ll$", stem) and len(stem) > 3:
            yield from (stem[:-1], stem)
        elif re.fullmatch(r"[^aeiou]+[aeiou][^aeiouwxys]", stem):  # "sit" would have doubled its t
            yield stem + "e"
        elif _LOST_E.search(stem) or stem.endswith("i"):
            yield from (stem + "e", stem)
        else:
            yield stem
            if len(stem) > 4:  # in a short stem, an e makes another verb: "tap", "tape"
                yield stem + "e"
    elif re.search(r"(ss|sh|ch|x)es$", form):
        yield form[:-2]
    elif re.search(r".[^su]s$", form):
        yield from (form[:-1], form)
    else:
        yield form
