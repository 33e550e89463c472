"""The statistics, against SciPy, scikit-learn and worked examples."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from spacy_domainlm.evaluation.downstream import class_measures
from spacy_domainlm.evaluation.measures import Measure
from spacy_domainlm.evaluation.significance import compare_measures, holm


def against(first, second, **settings):
    return compare_measures([Measure.mean("m", values, "items", **settings) for values in (first, second)])


def test_mcnemar_counts_only_the_items_on_which_models_disagree():
    first, second = [1] * 30 + [0] * 20 + [1] * 2 + [0] * 10, [1] * 30 + [0] * 20 + [0] * 2 + [1] * 10
    _, cell = against(first, second, test="mcnemar")
    assert cell["p"] == pytest.approx(2 * (1 + 12 + 66) / 2**12) == pytest.approx(stats.binomtest(2, 12).pvalue)
    assert cell["verdict"] == "significantly better"
    assert against(second, first, test="mcnemar")[1]["verdict"] == "significantly worse"


def test_seeds_get_wilcoxon_and_a_t_interval():
    first = numpy.array([0.61, 0.64, 0.60, 0.66, 0.63, 0.62, 0.65, 0.59])
    second = first + [0.01, 0.02, 0.03, -0.005, 0.04, 0.05, 0.06, 0.07]
    baseline, cell = against(first, second, test="wilcoxon")
    assert cell["p"] == pytest.approx(4 / 2**8) == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert baseline["interval"] == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    assert cell["difference_interval"] == pytest.approx(stats.ttest_rel(second, first).confidence_interval())


def test_the_bootstrap_is_paired():
    generator = numpy.random.default_rng(0)
    first = generator.normal(5, 3, 200)
    second = first + generator.normal(-0.025, 0.1, 200)
    baseline, cell = against(first, second, lower_is_better=True)
    expected = stats.bootstrap(
        (first, second), lambda a, b, axis: (b - a).mean(axis), paired=True, method="percentile", rng=1
    )
    assert cell["difference_interval"] == pytest.approx(expected.confidence_interval, abs=0.001)
    assert cell["verdict"] == "significantly better" and baseline["interval"][0] < cell["value"]
    shifted = second - (second - first).mean() + 0.008
    assert against(first, shifted)[1]["p"] == pytest.approx(stats.ttest_rel(first, shifted).pvalue, abs=0.03)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=14), st.sampled_from(["bootstrap", "mcnemar", "wilcoxon"]))
def test_a_model_never_differs_from_itself(values, test):
    _, cell = against(values, values, test=test)
    assert cell["p"] in (1.0, None) and not cell["verdict"].startswith("significantly")


@pytest.mark.parametrize(("test", "size"), [("bootstrap", 9), ("wilcoxon", 5)])
def test_too_few_items_give_no_verdict(test, size):
    assert against([0] * size, range(1, size + 1), test=test)[1]["verdict"].startswith("too few items")
    assert against([0] * (size + 1), range(1, size + 2), test=test)[1]["verdict"] == "significantly better"


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_third_model_raises_the_bar():
    baseline, better = (Measure.mean("m", [right] * 6, "items", test="mcnemar") for right in (0, 1))
    assert compare_measures([baseline, better])[1]["verdict"] == "significantly better"
    _, cell, _ = compare_measures([baseline, better, baseline])
    assert cell["p"] == pytest.approx(2 * 2 / 2**6) and cell["verdict"] == "no significant difference"


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1, max_size=30))
def test_the_class_table_is_scikit_learns(pairs):
    gold, found = zip(*pairs, strict=True)
    ours = {measure.name: measure.value for measure in class_measures(gold, found, "abc")}
    theirs = precision_recall_fscore_support(gold, found, labels=list("abc"), zero_division=0)
    for name, values in zip(("precision", "recall", "F1"), theirs, strict=False):
        assert [ours[f"{label} {name}"] for label in "abc"] == pytest.approx(values)
        assert ours[f"Macro {name}"] == pytest.approx(values.mean())
    assert ours["Accuracy"] == pytest.approx(accuracy_score(gold, found))
