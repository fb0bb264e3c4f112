"""Cumulants over folds, against the second route, which writes every fold out."""

import pytest
import sympy as sp

from asymptote import E, Sample, cumulant, edgeworth, expand, log, n, true_value
from asymptote.calculus.exact.normal_form import normal_form
from asymptote.errors import ExpansionError, RegimeError
from tests.data.counts import counts_reference

K = sp.Symbol("K", positive=True, integer=True)
Y = Sample(iid=True)


def cross_validation(count):
    q = Y.fold(count)
    return q.sum(q.loglik((~q).mle))


def listed_cross_validation(count):
    return sum(q.loglik((~q).mle) for q in Y.folds(count))


@pytest.mark.parametrize("count", [2, 3])
def test_a_one_step_criterion_in_a_wrong_model(count):
    case, q = counts_reference("wrong")[1].resized(count), Y.fold(K)
    total = q.sum(q.score("r") * Y.inverse_information("rs") * (~q).score("s") + q.loglik() ** 2)
    variance = cumulant(total, total - Y.loglik())
    true = true_value(variance, case, values={K: count}, method="exact").value
    assert float(variance.evaluate(case, K=count)) == pytest.approx(true)


@pytest.mark.parametrize("count", [2, 3, 20])
def test_a_symbolic_count_gives_each_whole_one(count):
    general, listed = cross_validation(K), listed_cross_validation(count)
    assert cumulant(general, general, order=0).subs({K: count}) == cumulant(listed, listed, order=0)


def polynomials(sample, folds):
    i = sample.observation()
    squares = [q.loss() ** 2 for q in folds]
    total = sum(squares)
    crossed = sum(q.loss() * (~q).loglik() for q in folds)
    return [
        cumulant(total, crossed + sample.loss()),
        cumulant(total + squares[1], folds[2].loglik()),
        E(sum((x - total / len(folds)) * q.loglik() for x, q in zip(squares, folds, strict=True))),
        E(i.sum(i.loglik() * crossed)),
        folds[0].average((2 * sum(q.weight(i) * q.loss() for q in folds) - 1) ** 3),
        cumulant(E(total, over=sample), folds[0].loss(), folds[1].loss()),
        E(sum(squares[1:]) + (folds[0] + folds[1]).loss() ** 2),
    ]


@pytest.mark.parametrize("count", [3, 4])
def test_symmetry_changes_no_exact_result(count):
    sample = Sample()
    for statistic in polynomials(sample, sample.folds(count)):
        assert statistic.normal_form == normal_form(statistic.node, sample.assumptions)


def test_a_function_of_the_sum_needs_a_whole_count():
    found = E(log(-cross_validation(3) / n), order=1)
    assert found == E(log(-listed_cross_validation(3) / n), order=1)
    with pytest.raises(ExpansionError, match="K folds cannot be written out"):
        expand(cross_validation(K), order=0)


def test_printing_and_proof():
    assert "Σ_{k=1}^K" in str(cross_validation(K))
    assert "exchangeable" in str(E(cross_validation(K), order=0).steps())
    q = Y.fold(K)
    assert "exchangeable" in str(E(q.sum(q.loss() ** 2), order=0).steps())


@pytest.mark.parametrize("count", [1, 2.5, n, "5"])
def test_what_is_no_count(count):
    with pytest.raises(RegimeError, match="number of folds"):
        Y.fold(count)


def test_what_is_no_value_for_the_count():
    with pytest.raises(RegimeError, match="whole number"):
        cross_validation(K).subs({K: 2.5})
    with pytest.raises(RegimeError, match="whole number"):
        E(cross_validation(K), order=0).evaluate(counts_reference("wrong")[1], K=2.5)


def test_an_edgeworth_series():
    found, listed = (edgeworth(x(3), 0.5) for x in (cross_validation, listed_cross_validation))
    assert found.correction.polynomial == listed.correction.polynomial
