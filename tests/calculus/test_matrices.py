"""Inverses and log-determinants of any matrix, and constant vectors, in the normal form."""

import pickle

import pytest
import sympy as sp

from asymptote import (
    E,
    Sample,
    Smooth,
    Vector,
    d,
    d_interest,
    delta,
    exp,
    expand,
    inverse,
    log,
    logdet,
    m,
    n,
    sqrt,
)
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import ExpansionError, NotationError

Y, M = Sample(), Sample(estimating_function=True)
i, q, h, g = Y.observation(), Y.subset(m), Vector("h"), Smooth("g")


def J(a, b, Y=Y):
    return -Y.nu(a + b)


def K(a, b, Y=Y):
    return Y.nu(f"{a},{b}")


def sandwich(a, b):
    return (Y.inverse_information(a + "x") * K("x", "y") * Y.inverse_information("y" + b)) ** 1


MATRICES = {
    "information": J,
    "covariance": K,
    "sum": lambda a, b: 2 * J(a, b) + m / n * K(a, b),
    "Hessian at the target": lambda a, b: Y.hessian(a + b),
    "Hessian at the fit": lambda a, b: -Y.hessian(a + b, Y.mle) / n,
    "Hessian of a subset": lambda a, b: q.hessian(a + b, Y.mle),
    "Hessian without a row": lambda a, b: (~i).hessian(a + b, Y.mle),
    "outer products at the fit": lambda a, b: i.sum(i.score(a, Y.mle) * i.score(b, Y.mle)),
    "outer products": lambda a, b: i.sum(i.score(a) * i.score(b)),
    "sandwich": sandwich,
    "not symmetric": lambda a, b: Y.nu(f"{a}x,{b}") * h["x"] + J(a, b),
    "rank one added": lambda a, b: J(a, b) + n * h[a] * h[b],
    "penalised": lambda a, b: J(a, b) + g.derivative(a + b, Y.target),
    "trace as a factor": lambda a, b: K("x", "y") * Y.inverse_information("xy") * K(a, b),
    "root as a factor": lambda a, b: sqrt(n) * K(a, b) + J(a, b),
    "product of sums": lambda a, b: (J(a, "x") + K(a, "x")) * (delta("x" + b) + K("x", b) / n),
    "Jacobian": lambda a, b: M.hessian(a + b, M.mle),
    "Jacobian and covariance": lambda a, b: M.nu(a + b) + M.nu(f"{a},{b}"),
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_cancels_its_inverse(name):
    S = MATRICES[name]
    assert inverse(S("r", "s")) * S("s", "t") ** 1 == delta("rt")
    assert S("t", "s") ** 1 * inverse(S("s", "r")) == delta("rt")
    assert inverse(S("r", "s")) * S("s", "r") ** 1 == d
    assert inverse(inverse(S("r", "s"))) == S("r", "s")


@pytest.mark.parametrize("name", ["covariance", "sum", "not symmetric", "Hessian at the fit"])
def test_the_inverse_of_a_nuisance_block_is_a_generalised_inverse(name):
    S = MATRICES[name]

    def T(a, b):
        return inverse(S(a, b), nuisance=True)

    assert T("r", "s") * S("s", "t") ** 1 * T("t", "u") == T("r", "u")
    assert T("r", "s") * S("s", "r") ** 1 == d - d_interest


def test_known_matrices_get_their_own_inverses():
    correct = Sample(correct=True)
    assert inverse(3 * J("r", "s") / n) == n / 3 * Y.inverse_information("rs")
    assert inverse(K("r", "s", correct)) == correct.inverse_information("rs")
    assert inverse(J("r", "s"), nuisance=True) == Y.inverse_information("rs", nuisance=True)
    for rows, at in (Y, None), (Y, Y.mle), (q, None), (~q, q.mle), (~i, Y.mle), (M, M.mle):
        assert inverse(-rows.hessian("sr", at)) == -rows.inverse_hessian("sr", at)
    assert inverse(q.inverse_information("rs")) == -q.nu("rs")
    assert inverse(-M.nu("rs")) == M.inverse_information("rs")


def test_a_product_within_a_product_is_inverted_too():
    Y = Sample(iid=True)
    inner = (Y.nu("ra") * inverse(Y.nu("a,b"))) ** 1
    sandwich = Y.inverse_information("ra") * Y.nu("a,b") * Y.inverse_information("bs")
    assert inverse(inner * Y.nu("bs")) == sandwich


def test_an_opaque_inverse_stays_whole_in_the_formula_of_its_expansion():
    product = Y.nu("a,c") * Y.nu("cb")
    node = nodes.OpaqueInverse(product.node, ("a", "b"), ("r", "s"))
    opaque = Statistic(node, Y.population, frozenset("rs"))
    assert expand(opaque).formula == opaque


def test_a_product_is_inverted_factor_by_factor():
    godambe = J("r", "a") * inverse(K("a", "b")) * J("b", "s")
    assert inverse(godambe) == sandwich("r", "s")
    assert inverse(godambe + godambe) == sandwich("r", "s") / 2
    assert logdet(godambe + godambe) == 2 * logdet(J("r", "s")) - logdet(K("r", "s")) + d * log(2)


@pytest.mark.parametrize("about", [None, Y.mle])
def test_the_series_of_an_inverse_hessian_is_the_same_by_both_ways(about):
    at = (~q).mle
    general = expand(inverse((~q).hessian("rs", at)), order=2, about=about)
    special = expand((~q).inverse_hessian("rs", at), order=2, about=about)
    assert general == special
    assert general.remainder == special.remainder


def test_the_series_of_an_inverse_cancels_too():
    S = MATRICES["outer products at the fit"]
    assert expand(inverse(S("r", "s")) * S("s", "t"), order=1) == delta("rt")


def test_one_dimension():
    one = Sample(dim=1, iid=True)
    for S in K("r", "s", one), J("r", "s", one) + K("r", "s", one), one.hessian("rs", one.mle):
        assert inverse(S) * S == 1
        assert inverse(inverse(S)) == S
    assert inverse(J("r", "s", one)) == one.inverse_information("rs")
    assert logdet(inverse(J("r", "s", one))) == -logdet(J("r", "s", one))
    observed = -one.hessian("rs", one.mle)
    ratio = -one.hessian("rr", one.mle) * one.inverse_information("ss")
    assert E(logdet(observed) - logdet(J("r", "s", one)), order=1) == E(log(ratio), order=1)


def test_log_n_stays_within_a_symbol():
    assert logdet(J("r", "s") / n) - logdet(K("r", "s") / n) == (
        logdet(J("r", "s")) - logdet(K("r", "s"))
    )
    observed = logdet(-Y.hessian("rs", Y.mle))
    assert str(expand(observed, order=0)) == "log det([-ν_{ab}]_{ab}) + O_p(1/n^(1/2))"
    assert expand(exp(observed - logdet(J("r", "s"))), order=0) == 1
    with pytest.raises(ExpansionError, match="stay bounded"):
        expand(exp(observed), order=0)


def test_a_result_reads_back_and_pickles():
    S = MATRICES["not symmetric"]("r", "s") + Y.hessian("rs", Y.mle) / 2
    result = expand(inverse(S) * logdet(S) * h["s"], order=1)
    assert result.formula == pickle.loads(pickle.dumps(result)).formula
    assert expand(result.formula, order=1) == result
    assert "Inverse" in [step.title for step in result.steps()]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (Y.hessian("rs") - Y.nu("rs"), "leading term is random"),
        (i.hessian("rs"), "single observation"),
        (n * h["r"] * h["s"] + delta("rs"), "rank is at most 1"),
        (J("r", "s") - J("r", "s"), "zero"),
        (Y.inverse_information("rs", nuisance=True), "nuisance block"),
        (Sample(dim_interest=1).inverse_information("rs", nuisance=True), "interest parameter"),
        (Y.inverse_information("rs") - Y.inverse_information("rs", nuisance=True), "interest"),
    ],
)
@pytest.mark.parametrize("verb", [inverse, logdet])
def test_a_leading_term_without_an_inverse_is_refused(verb, matrix, cause):
    with pytest.raises(ExpansionError, match=cause):
        expand(verb(matrix), order=1)


def test_only_a_matrix_is_inverted():
    with pytest.raises(NotationError, match="two free indices"):
        inverse(Y.score("r"))


def test_a_function_at_a_nearby_constant_point_is_expanded():
    near = Y.point(Y.target["r"] + h["r"] / sqrt(n))
    slope = g.derivative("r", Y.target) * h["r"]
    assert expand(g(near), order=0.5) == g(Y.target) + slope / sqrt(n)


def test_a_point_between_two_others():
    t = sp.Symbol("t")
    near = Y.point(Y.target["r"] + h["r"] / sqrt(n))
    between = Y.point(near["r"] + t * (Y.mle["r"] - near["r"]))
    for about in None, Y.mle:
        result = expand(Y.score("r", between), order=0, about=about)
        assert result.subs({t: 1}) == 0
        assert result.subs({t: 0}) == expand(Y.score("r", near), order=0, about=about)


def test_a_remainder_shows_the_logarithm_that_it_leaves_out():
    Y = Sample(iid=True)
    size = logdet(-Y.hessian("rs", Y.mle))
    root, log_n = sp.sqrt(n), sp.log(n)
    for result, expected in [
        (expand(size, order=0), 1 / root),
        (expand(size / n, order=0), log_n / n),
        (expand(size**2, order=0), log_n / root),
        (expand(size, order=0) ** 2, log_n / root),
        (expand(size**3, order=-1), log_n**3),
        (expand(Y.log_marginal(), order=-0.5), log_n),
        (expand(logdet(-Y.hessian("rs", Y.mle) / n) ** 2, order=0), 1 / root),
        (expand((size - logdet(Y.nu("r,s"))) ** 2, order=0), 1 / root),
    ]:
        assert result.remainder.expression == expected
    assert expand(size / n, order=0).latex().count(r"\log") == 1
