"""A result keeps its regime, its remainder and its dimensions; or is derived again; or refuses."""

import pickle

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.stats import Exponential, Normal, StudentT

from asymptote import (
    AsymptoteError,
    E,
    LeastSquares,
    Model,
    Regime,
    Sample,
    catalogue,
    d,
    d_interest,
    derive,
    edgeworth,
    exp,
    expand,
    families,
    log,
    m,
    n,
    sqrt,
)
from asymptote.errors import ExpansionError, ModelError, NotationError, RegimeError

a, b, c, K, y = sp.symbols("a b c K y", real=True)
s = sp.Symbol("s", positive=True)
Y = Sample()
GAUSSIAN = families.gaussian()
X = np.column_stack([np.ones(10), np.arange(10.0)])
MEAN = Model(Normal("Y", a, 1), params=[a]).at([0])
# A wrong model with two parameters, and a symbolic n.
WRONG = Model(Normal("Y", a, sp.sqrt(s)), params=[a, s]).under(Exponential("T", 1))


def cv_bias(size=m, **options):
    q = Y.subset(size)
    criterion = n / size * q.average(q.loglik((~q).mle))
    return E(criterion - Y.independent_copy().loglik(Y.mle), order=0, **options)


ANY_M, FIXED_M, PROPORTIONAL = (cv_bias(regime=x) for x in (None, Regime(delta=0), Regime()))
ANY_FORM, FIXED_FORM = ANY_M.specialize(GAUSSIAN), FIXED_M.specialize(GAUSSIAN)


def test_terms_for_fixed_m_are_derived_again_for_half_the_sample():
    assert str(FIXED_FORM) == "O(1/n)"
    assert str(FIXED_FORM.subs({m: n / 2})) == "-d/2 + O(1/n)"
    assert FIXED_M.evaluate(MEAN, m=n / 2) == sp.Rational(-1, 2)
    assert FIXED_M.evaluate(MEAN, values={m: n / 2}) == sp.Rational(-1, 2)
    assert FIXED_M.evaluate(MEAN.resized(40), m=n / 2) == sp.Rational(-1, 2)
    assert FIXED_FORM.evaluate(X, m=n / 2) == pytest.approx(-1.5)
    assert FIXED_M.to_numpy(MEAN, m=n / 2)(40) == pytest.approx(-0.5)


def test_against_the_exact_bias_for_a_normal_mean():
    # A mean of k observations predicts another with squared error 1 + 1/k.
    for share in sp.Rational(1, 5), sp.Rational(3, 4):
        exact = -n / 2 * (1 / (n - share * n) - 1 / n)
        assert FIXED_M.evaluate(MEAN, m=share * n) == sp.cancel(exact)


def test_a_fixed_m_is_outside_the_proportional_regime():
    assert PROPORTIONAL.evaluate(WRONG, m=2) == cv_bias(2).evaluate(WRONG)
    assert str(PROPORTIONAL.specialize(GAUSSIAN).subs({m: 2})) == "O(1/n)"


@settings(max_examples=12)
@given(
    st.sampled_from([ANY_M, FIXED_M, PROPORTIONAL]),
    st.sampled_from([sp.S.One, sp.S(4), n / 3, 2 * n / 3 + 1]),
    st.sampled_from([lambda x: x, lambda x: 2 - x * n / m, lambda x: x * x + x]),
)
def test_substitution_commutes_with_arithmetic_and_specialising(result, size, operation):
    direct = operation(cv_bias(size).specialize(GAUSSIAN))
    direct = direct.subs({m: size})
    late = operation(result.specialize(GAUSSIAN)).subs({m: size})
    gap = late - direct
    assert gap == 0
    assert late.remainder.orders[0].degree <= direct.remainder.orders[0].degree


@pytest.mark.parametrize("size", [2 * n, n + 1, sp.sqrt(n), n**2, 0, -1, 2.5, n - 1], ids=str)
@pytest.mark.parametrize("result", [ANY_M, FIXED_M, PROPORTIONAL], ids=lambda x: str(x.regime))
def test_an_impossible_m_is_refused_by_every_route(result, size):
    for route in (
        lambda: result.subs({m: size}),
        lambda: result.specialize(GAUSSIAN).subs({m: size}),
        lambda: result.evaluate(MEAN, m=size),
    ):
        with pytest.raises(AsymptoteError):
            route()


def test_a_size_at_which_the_remainder_outgrows_the_terms_is_refused():
    q = Y.subset(m)
    loss = E(q.average(Y.loglik(q.mle)) - Y.loglik(Y.mle), order=0)
    for route in lambda: loss.evaluate(MEAN, m=3), lambda: loss.specialize(GAUSSIAN).subs({m: 3}):
        with pytest.raises(ExpansionError, match="rows grow with n"):
            route()


def test_a_chain_of_substitutions():
    assert str(FIXED_FORM.subs({"d": 3}).subs({m: n / K}).subs({K: 5})) == "-3/8 + O(1/n)"
    assert str(ANY_FORM.subs({m: K}).subs({K: n / 2})) == "-d/2 + O(1/n)"
    assert str((c * FIXED_FORM).subs({c: m / n}).subs({m: n / 2})) == "-d/4 + O(1/n)"
    assert pickle.loads(pickle.dumps(2 * FIXED_FORM)).subs({m: n / 2}) == -d
    with pytest.raises(RegimeError):
        ANY_FORM.subs({m: n / K}).subs({K: sp.Rational(1, 2)})


def test_a_subset_that_stands_takes_its_size():
    q = Y.subset(m)
    standing = E(q.average(q.loglik((~q).mle)), order=0, standing=q)
    form = standing.specialize(families.gaussian(omitted=True)).subs({m: 2})
    assert "m" not in str(form)


def test_a_constant_that_grows_enlarges_the_remainder():
    assert (c * ANY_FORM).subs({c: n}).remainder.expression == n**2 / (n - m) ** 2
    bias = E(c * (Y.mle[1] - Y.target[1]), order=0)
    assert bias.evaluate(WRONG, c=2) == 0
    assert bias.evaluate(WRONG, c=n) == -1  # the variance of the truth


def test_results_for_different_sizes_can_be_compared():
    assert FIXED_M.subs({m: n / 2}).regime is None
    assert FIXED_M.subs({m: n / 2}) - PROPORTIONAL.subs({m: n / 2}) == 0
    gap = ANY_FORM - ANY_FORM.subs({m: n / 2})
    assert gap.evaluate(X, m=2) == pytest.approx(3 / 2 - 3 / 8)
    assert gap.subs({m: n / 2}) == 0


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda: FIXED_M + PROPORTIONAL, RegimeError, "no case in common"),
        (lambda: FIXED_FORM + PROPORTIONAL, RegimeError, "no case in common"),
        (lambda: ANY_M.subs({m: 1}).subs({m: 2}), RegimeError, "m is 1"),
        (lambda: ANY_M.subs({m: 1}).evaluate(MEAN, m=2), RegimeError, "m is 1"),
        (lambda: E(2 * ANY_M.subs({m: 1}), order=0).evaluate(MEAN, m=2), RegimeError, "m is 1"),
        (lambda: ANY_M.subs({m: 1}).specialize(GAUSSIAN).evaluate(X, m=2), ModelError, "m is 1"),
        (lambda: ANY_FORM.subs({m: 1}).subs({m: 2}), ModelError, "m is 1"),
        (lambda: ANY_FORM.subs({d: 3}).subs({d: 4}), ModelError, "d is 3"),
        (lambda: ANY_FORM.subs({d: 3}) + ANY_FORM.subs({d: 4}), ModelError, "d is 3"),
        (lambda: (ANY_FORM + ANY_FORM.subs({d: 4})).evaluate(X, m=2), ModelError, "d is 4"),
        (lambda: ANY_FORM.subs({m: 20}).evaluate(X), ModelError, "here it is 20"),
        (lambda: cv_bias(20).specialize(GAUSSIAN).evaluate(X), ModelError, "here it is 20"),
        (lambda: ANY_FORM.subs({m: n / K}).evaluate(X, K=0.5), ModelError, "here it is 20"),
        (lambda: ANY_FORM.subs({d: K}).subs({K: 1}), ModelError, "at least 2"),
        (lambda: ANY_FORM.subs({d: K}).evaluate(X, m=2, K=7), ModelError, "d is 7"),
        (
            lambda: derive("bartlett-factor").subs({d_interest: 2}).evaluate(MEAN),
            ModelError,
            "is 2",
        ),
        (lambda: ANY_M.subs({n: 50}), NotationError, "cannot fix n"),
        (lambda: ANY_M.subs({"foo": 1}), NotationError, "no symbol foo"),
        (lambda: ANY_FORM.subs({"foo": 1}), NotationError, "no symbol foo"),
        (lambda: ANY_FORM.subs({families.sigma_0: n}), ModelError, "another order"),
        (lambda: ANY_FORM.subs({families.rho: n**2}), ModelError, "another order"),
        (lambda: ANY_FORM.subs({families.h: m / n}), ModelError, "another order"),
    ],
)
def test_refusals(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake()


def test_the_number_of_interest_parameters_follows_the_result():
    general = derive("bartlett-factor")
    two = general.subs({d_interest: 2})
    assert str(two).startswith("1 + ")
    assert "d_psi" not in f"{two} {two + general} {two * general} {expand(two, order=0)}"
    assert two == general
    assert two != general.subs({d_interest: 1})
    case = Model(Normal("Y", a, sp.sqrt(s)), params=[a, s]).at([0, 1], n=10)
    # The test of a normal mean and variance together has the Bartlett factor 1 + 11/(12n).
    assert two.evaluate(case, interest=[a, s]) == 1 + sp.Rational(11, 120)
    for result in two, 2 * two, sqrt(two), E(two, order=1), two.formula:
        with pytest.raises(ModelError, match="d_interest is 2"):
            result.evaluate(case, interest=[a])
    with pytest.raises(ModelError, match="d_interest is 2"):
        two.to_numpy(case, interest=[a])()
    with pytest.raises(ModelError, match="is 2"):
        two.specialize(GAUSSIAN).evaluate(X, interest=[1])
    for mistake in (
        lambda: two.subs({d_interest: 1}),
        lambda: two - general.subs({d_interest: 1}),
        lambda: general.subs({d_interest: 0}),
        lambda: general.subs({d_interest: n}),
        lambda: derive("bartlett-factor", dim=2).subs({d_interest: 3}),
    ):
        with pytest.raises(NotationError, match="d_interest"):
            mistake()


TOTAL = Sample(iid=True).loss(name="X")
SERIES = edgeworth(TOTAL)
OF_RESPONSE = {"functions": {"X": y}}


def under(truth, size):
    return Model(-((y - a) ** 2) / 2, response=y, params=[a]).under(truth, n=size)


def test_a_quantile_keeps_its_remainder():
    assert str(SERIES.quantile.subs({"z": 1})) == "1 + O(1/n)"
    assert str(SERIES.correction.subs({"x": -1})) == "O(1/n)"
    assert str((SERIES.quantile**2).subs({"z": 1})) == "1 + O(1/n)"
    assert str(pickle.loads(pickle.dumps(SERIES.quantile)).subs({"z": 1})) == "1 + O(1/n)"
    assert str(expand(SERIES.quantile, order=0)) == "z + O(1/n^(1/2))"


def test_a_quantile_is_derived_again_for_a_higher_order():
    deeper = expand(SERIES.quantile, order=1)
    assert deeper == edgeworth(TOTAL, order=1).quantile
    assert deeper.remainder.expression == n ** sp.Rational(-3, 2)
    # The quantile of a gamma law is z + (z² - 1)/(3√n) + (z³ - 7z)/(36n) + ...
    case = under(Exponential("T", 1), 4)
    assert deeper.evaluate(case, z=1, **OF_RESPONSE) == 1 - sp.Rational(1, 24)
    scaled = expand(n * (SERIES.quantile - 1), order=0).subs({"z": 1})
    assert scaled.evaluate(case, **OF_RESPONSE) == sp.Rational(-1, 6)


def test_symbols_are_matched_by_name():
    assert SERIES.quantile - sp.Symbol("z") == SERIES.quantile - sp.Symbol("z", real=True)
    assert len((SERIES.quantile - sp.Symbol("z")).terms) == 1
    assert not (expand(c * ANY_M, order=0) - sp.Symbol("c") * ANY_M).terms
    assert c * ANY_FORM == sp.Symbol("c") * ANY_FORM
    V = Sample(correct=True)
    normal = edgeworth(V.mle[0] - V.target[0]).quantile.specialize(GAUSSIAN)
    assert str(normal.subs({"z": 1})) == "1 + O(1/n)"
    assert str(normal - sp.Symbol("z")) == "O(1/n)"


@pytest.mark.parametrize(
    ("mistake", "error", "cause"),
    [
        (lambda: SERIES.quantile.subs({"foo": 1}), NotationError, "no symbol foo"),
        (lambda: SERIES.subs({"foo": 1}), NotationError, "no symbol foo"),
        (lambda: SERIES.quantile.subs({"z": sp.sqrt(n)}), RegimeError, "stays fixed"),
        (lambda: expand(SERIES.quantile), ExpansionError, "order="),
        (lambda: edgeworth(sp.Symbol("z") * TOTAL).quantile, NotationError, "Rename"),
    ],
)
def test_refusals_of_a_series(mistake, error, cause):
    with pytest.raises(error, match=cause):
        mistake()


def test_quantiles_increase_or_are_refused():
    heavy = edgeworth(TOTAL, order=1).evaluate(under(StudentT("T", 4.4), 1), **OF_RESPONSE)
    with pytest.raises(ModelError, match="falls at the median"):
        heavy.ppf([0.3, 0.7])
    skewed = SERIES.evaluate(under(Exponential("T", 1), 1), **OF_RESPONSE)
    assert np.all(np.diff(skewed.ppf(np.linspace(0.07, 0.999, 50))) > 0)
    with pytest.raises(ModelError, match=r"from 0\.0668"):  # it turns at z = -3/2
        skewed.ppf(0.05)


def test_every_result_has_text_latex_subs_and_legend():
    fit = LeastSquares()
    residuals = fit.response - fit.hat @ fit.response
    weighted = E(c * (residuals / (1 - c * fit.leverages)).squared_norm())
    shifted = edgeworth(TOTAL + c)
    for result in c * ANY_M, c * ANY_FORM, shifted, weighted:
        changed = result.subs({"c": 1})
        assert type(changed) is type(result)
        assert "c" not in changed.text()
        assert changed.text("lawley") and changed.latex(None, "lawley") and changed.legend("lawley")
        assert changed.text() == str(changed)
        with pytest.raises(NotationError, match="no notation"):
            changed.legend("none")
    assert weighted.subs({c: 1}) == E((residuals / (1 - fit.leverages)).squared_norm())
    assert E(fit.errors @ fit.errors).subs({"sigma": 2}) == 4 * n


def tempered_risk():
    draw, Z = (Y * c).posterior(), Y.independent_copy()
    return E(draw.average(Z.loglik(draw)) - Z.loglik(), order=0)


def tilted_risk():
    draw, Z = Y.posterior(), Y.independent_copy()
    tilt = exp((c - 1) * Y.loglik(draw))
    return E(draw.average(tilt * Z.loglik(draw)) / draw.average(tilt) - Z.loglik(), order=0)


def k_fold_penalty():
    q = Y.fold(c)
    return E(q.sum(q.loglik((~q).mle)) - Y.loglik(Y.mle), order=0)


@pytest.mark.parametrize(
    ("result", "allowed", "value", "refused", "cause"),
    [
        (tempered_risk, 0.5, -1.5, -1, "positive weight"),
        (tilted_risk, 0.5, -1.5, -1, "positive weight"),
        (k_fold_penalty, 2, -1.5, 2.5, "number of folds"),
    ],
)
def test_a_symbol_keeps_the_range_that_its_definition_gives_it(
    result, allowed, value, refused, cause
):
    expansion, case = result(), MEAN.resized(10)
    form, function = expansion.specialize(GAUSSIAN), expansion.to_numpy(case)
    routes = [
        lambda x: expansion.evaluate(MEAN, c=x),
        lambda x: expansion.evaluate(case, values={c: x}),
        lambda x: function(c=[allowed, x])[1],
        lambda x: form.evaluate(X, c=x) / 3,
        lambda x: (1 + form).subs({c: x}).evaluate(X) / 3 - 1 / 3,
    ]
    for route in routes:
        assert float(route(allowed)) == pytest.approx(value)
        with pytest.raises(AsymptoteError, match=cause):
            route(refused)


def test_a_posterior_mean_that_may_be_infinite_is_refused():
    Y = Sample(iid=True)
    w, i = Y.posterior(), Y.observation()
    fit = Model(-((sp.Symbol("y") - c) ** 2) / 2, sp.Symbol("y"), [c]).fit({"y": [1.0, 2, 3]})

    def log_mean(exponent):
        return expand(log(w.average(exp(exponent))), order=0, about=Y.mle)

    square, power = n * (w[0] - Y.mle[0]) ** 2, sp.Symbol("t")
    assert log_mean(-square).evaluate(fit) == pytest.approx(-np.log(3) / 2)
    with pytest.raises(AsymptoteError, match="may be infinite"):
        log_mean(square)
    with pytest.raises(AsymptoteError, match="positive weight"):
        log_mean(power * i.sum(i.loglik(w)) + w[0]).evaluate(fit, t=-2)


@pytest.mark.parametrize(("share", "cause"), [(2, "leaves nothing out"), (-1, "is empty")])
def test_a_share_is_checked_while_n_is_a_symbol(share, cause):
    bias = cv_bias(c * n)
    assert bias.evaluate(MEAN, c=sp.S.Half) == -sp.S.Half
    with pytest.raises(RegimeError, match=cause):
        bias.evaluate(MEAN, c=share)


def test_the_case_decides_the_dimensions():
    optimism = derive("optimism", correct=True)
    assert optimism.evaluate(MEAN, d=1) == 1
    with pytest.raises(ModelError, match="Here d is 1, not 3"):
        optimism.evaluate(MEAN, d=3)
    count = expand(d_interest + 0 * Y.nu("0"))
    with pytest.raises(ModelError, match="is 1, not 2"):
        count.evaluate(WRONG, interest=[a], values={d_interest: 2})


def test_the_edgeworth_series_of_an_expansion_is_that_of_its_source():
    assert edgeworth(expand(Y.mle[0], order=0.5)).correction == edgeworth(Y.mle[0]).correction


@pytest.mark.parametrize("distribution, mean", [("binomial", 2), ("binomial", 1), ("poisson", -1)])
def test_a_closed_form_refuses_a_mean_that_its_family_cannot_have(distribution, mean):
    Y = Sample()
    form = E(Y.mle["r"] - Y.target["r"], order=1).specialize(families.glm(distribution))
    with pytest.raises(ModelError, match="means lie between"):
        form.subs({"mu": mean})
    assert "μ" not in form.subs({"mu": sp.Rational(1, 3)}).text()


def test_a_symbol_that_was_declared_whole_takes_no_fraction():
    bias, design = derive("k-fold-bias"), np.c_[np.ones(20), np.arange(20)]
    with pytest.raises(AsymptoteError, match="K is a whole number"):
        bias.subs({"K": 2.5})
    with pytest.raises(AsymptoteError, match="K is a whole number"):
        bias.specialize(families.gaussian()).evaluate(design, K=2.5)


def test_a_fit_refuses_a_nearby_null_that_is_no_parameter():
    rate = sp.Symbol("rate", positive=True)
    fit = Model(Exponential("y", rate), params=[rate]).fit({"y": np.linspace(0.2, 1.8, 25)})
    X = Sample(correct=True, iid=True, dim=1)
    series = edgeworth(catalogue.score_test(X, catalogue.nearby_null(X)), order=1)
    assert 0.05 < series.evaluate(fit, h=[1]).power(0.05) < 1
    with pytest.raises(AsymptoteError, match="must be positive"):
        series.evaluate(fit, h=[-7])


def test_a_form_times_a_symbol_keeps_its_substituted_variance():
    Y, design = Sample(), np.c_[np.ones(9), np.arange(9)]
    form = E(Y.mle[0] ** 2 - Y.target[0] ** 2, order=1).specialize(families.gaussian())
    scaled = form.subs({"sigma2": 2}) * sp.Symbol("c")
    assert scaled.evaluate(design, c=1) == pytest.approx(2 * np.linalg.inv(design.T @ design)[0, 0])
    with pytest.raises(ModelError, match="sigma2 is 2"):
        scaled.evaluate(design, c=1, sigma2=5)
