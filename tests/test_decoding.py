from itertools import pairwise, product

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.models import bio
from spacy_domainlm.models.windows import batches_by_length
from spacy_domainlm.text.verbs import VerbLexicon


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_viterbi_finds_the_best_valid_tags(length, seed):
    scores = numpy.random.default_rng(seed).normal(size=(length, 5))
    valid = (
        tags
        for tags in product(range(5), repeat=length)
        if all(not tag or tag % 2 or before in (tag - 1, tag) for before, tag in zip((0, *tags), tags, strict=False))
    )
    best = max(valid, key=lambda tags: scores[range(length), tags].sum())
    assert tuple(bio.encode(length, bio.decode(scores))) == best
    assert all(start > 0 for start, _, _ in bio.decode(scores, outside=[0]))


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 10**6))
def test_sequences_are_decoded_together_as_alone(lengths, seed):
    scores = numpy.random.default_rng(seed).normal(size=(sum(lengths), 7))
    assert bio.decode_all(scores, lengths) == list(map(bio.decode, numpy.split(scores, numpy.cumsum(lengths)[:-1])))


@given(st.lists(st.integers(1, 300)), st.integers(1, 500))
def test_batches_hold_everything_once_within_the_budget(lengths, budget):
    batches = list(batches_by_length(lengths, budget))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= budget for batch in batches)


@pytest.mark.parametrize(
    "pair",
    "fulgurated:fulgurate morselized:morselize debrided:debride curetted:curette stented:stent tapped:tap taped:tape "
    "oversewn:oversew withdrawn:withdraw emptied:empty freed:free Plicating:plicate lyses:lyse passes:pass "
    "drilled:drill tunnelled:tunnel deepened:deepen shaved:shave lavaged:lavage untied:untie Bovied:bovie".split(),
)
def test_a_new_verb_gets_its_own_lemma(pair):
    form, lemma = pair.split(":")
    assert VerbLexicon(["close.01"], {}).candidates(form) == [f"{lemma}.90"]


def test_a_known_verb_gets_its_senses_in_any_form():
    lexicon = VerbLexicon(["open.01", "open_up.03", "reopen.01", "tap.01", "tape.02"], {"opened": "open"})
    assert lexicon.candidates("Opening") == ["open.01"]
    assert lexicon.candidates("opens", ["it", "up"]) == ["open.01", "open_up.03"]
    assert lexicon.candidates("re-opened") == ["reopen.01"]
    assert (lexicon.candidates("tapping"), lexicon.candidates("taping")) == (["tap.01"], ["tape.02"])


@given(st.integers(0, 1000), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_the_loss_of_whole_sequences_is_that_over_all_valid_taggings(seed, lengths):
    generator = numpy.random.default_rng(seed)
    scores, loss, gradient, truths = generator.normal(0, 3, (sum(lengths), 5)), 0.0, [], []
    for rows in numpy.split(scores, numpy.cumsum(lengths)[:-1]):
        every = product(range(5), repeat=len(rows))
        valid = numpy.array([t for t in every if all(b % 2 or not b or b - a in (0, 1) for a, b in pairwise([0, *t]))])
        truths.append(numpy.where(generator.random(len(rows)) < 0.3, bio.UNKNOWN, generator.choice(valid)))
        weights = numpy.exp(rows[range(len(rows)), valid].sum(1))
        right = weights * ((valid == truths[-1]) | (truths[-1] == bio.UNKNOWN)).all(1)
        loss += numpy.log(weights.sum() / right.sum())
        gradient.append(numpy.einsum("s,stk->tk", weights / weights.sum() - right / right.sum(), numpy.eye(5)[valid]))
    found = bio.cross_entropy(scores, numpy.concatenate(truths), lengths=lengths)
    assert numpy.isclose(found[0], loss) and numpy.allclose(found[1], numpy.concatenate(gradient))
