"""Slips get errors of our own, large requests a quick refusal, and memory is given back."""

import copy
import gc
import weakref

import pytest
import sympy as sp

from asymptote import E, Sample, Smooth, Vector, cumulant, limits, m, n
from asymptote.errors import LimitError, NotationError, RegimeError

Y = Sample()
q, w, i, g, h = Y.subset(m), Y.resample(), Y.observation(), Smooth("g"), Vector("h")

SLIPS = {
    "a multiple of a function": (lambda: sp.Symbol("c") * g, "needs a point"),
    "a negative function": (lambda: -g, "needs a point"),
    "a function in a sum": (lambda: Y.loglik() - g, "needs a point"),
    "a vector with no index": (lambda: h / n, "needs an index"),
    "a negative point": (lambda: -Y.mle, "needs an index"),
    "a fit with negative weights": (lambda: (-Y).mle, "add up to -n"),
    "a double bootstrap": (lambda: w.resample(), "whole Sample"),
    "a nested subset": (lambda: (~q).subset(3), "whole Sample"),
    "folds of the others": (lambda: (~i).folds(3), "whole Sample"),
    "a sum over a subset": (lambda: q.sum(1), "observation"),
    "an average over a sample": (lambda: Y.average(1), "over=Z"),
    "the complement of all": (lambda: ~Y, "complement"),
    "a sample in a sum": (lambda: Y.loglik() + Y, "loglik"),
    "a product of subsets": (lambda: q * w, "weight"),
}


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_named(name):
    slip, cause = SLIPS[name]
    with pytest.raises(NotationError, match=cause):
        slip()


def test_a_missing_member_is_still_missing():
    assert not hasattr(w, "resample")
    assert copy.deepcopy(q).size == m


def test_a_twelfth_cumulant_is_refused_before_any_term_is_built():
    with limits.limited_to(limits.MAX_TERMS):
        with pytest.raises(LimitError):
            _ = cumulant(*[Y.loglik()] * 12).normal_form
        assert limits.budget().spent == 0
    with pytest.raises(LimitError):
        cumulant(*[Y.mle[0]] * 12, order=11)


def test_what_a_derivation_made_is_freed(monkeypatch):
    monkeypatch.setattr(limits, "MOST_REMEMBERED", 0)
    result = E(Smooth("once")((~Y.subset(m)).mle), order=1)
    kinds = {x for term, _ in result.polynomial for x in term.kinds if "once" in x.key}
    alive = weakref.ref(kinds.pop())
    del result
    E(Y.mle[0], order=1)
    gc.collect()
    assert alive() is None


def test_the_garbage_collector_is_left_as_it_was():
    usual = gc.get_threshold()
    try:
        gc.set_threshold(500, 7, 3)
        E(Y.mle[0], order=1)
        with pytest.raises(LimitError):
            E(Y.mle[0], order=3, max_terms=10)
        assert gc.get_threshold() == (500, 7, 3)
    finally:
        gc.set_threshold(*usual)


@pytest.mark.parametrize(("size", "cause"), [(-1, "empty"), (0, "empty"), (2.5, "whole number")])
def test_a_size_that_is_put_in_for_a_resample_is_checked(size, cause):
    resample = Y.resample(m)
    with pytest.raises(RegimeError, match=cause):
        resample.average(resample.loglik() ** 2).subs({m: size})
