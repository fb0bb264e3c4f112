"""Formulas as graphs: their derivatives against mpmath's differences, and long tables of them."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import stats as st

from asymptote import E, Model, Sample, Smooth, cumulant, errors
from asymptote.models.backends.arithmetic import FLOATS, Digits
from asymptote.models.backends.error_bounds import relative_error_bound
from asymptote.models.backends.graphs import GraphDerivatives, graph_of
from asymptote.models.backends.perturbed import PERTURBED
from asymptote.models.backends.stable import stabilised
from asymptote.models.cumulants import row_sums, tables

y, x, a, b = sp.symbols("y x a b", real=True)
s = sp.Symbol("s", positive=True)
C, Y = Sample(correct=True), Sample()
POINT = {a: 0.375, b: -0.625, s: 1.25}
OPERATIONS = [
    lambda u, v: u + 2 * v,
    lambda u, v: u * v,
    lambda u, v: (u - v) ** 3 / 7,
    lambda u, v: u / (2 + v**2),
    lambda u, v: sp.sqrt(1 + u**2) * v,
    lambda u, v: (1 + u**2) ** sp.sin(v),
    lambda u, v: sp.atan(u) - sp.erf(v),
    lambda u, v: sp.log(1 + sp.exp(u)) * v,
    lambda u, v: sp.log(s * sp.exp(u) + 3 * sp.exp(-(v**2))),
    lambda u, v: sp.loggamma(1 + u**2) + sp.Abs(b) * v,
    lambda u, v: sp.Piecewise((sp.log(b), b > 0), (u * v, True)),
]


def random_formula(seed):
    rng, formulas = np.random.default_rng(seed), [a, b, s]
    for choice in rng.choice(len(OPERATIONS), 4, replace=False):
        formulas.append(OPERATIONS[choice](formulas[-1], formulas[rng.integers(len(formulas) - 1)]))
    return formulas[-1]


@pytest.mark.parametrize("seed", range(12))
def test_derivatives_in_every_arithmetic(seed):
    formula, derivative = random_formula(seed), GraphDerivatives()
    graphs, orders, expected = [graph_of(stabilised(formula))], [0, 0, 0], []
    function, symbols = sp.lambdify(list(POINT), formula, "mpmath"), list(POINT)
    for place in np.random.default_rng(seed).integers(3, size=3):
        orders[place] += 1
        graphs.append(derivative(graphs[-1], symbols[place]))
        with mpmath.workdps(30):
            expected.append(float(mpmath.diff(function, list(POINT.values()), orders)))
    for arithmetic in FLOATS, PERTURBED, Digits(20):
        columns = {symbol: arithmetic.array([value]) for symbol, value in POINT.items()}
        with np.errstate(all="ignore"):
            found = [float(v.item()) for v in arithmetic.apply_all(tuple(graphs[1:]), columns)]
        assert found == pytest.approx(expected, rel=1e-8, abs=1e-9)
    assert float(graphs[1].expression.evalf(subs=POINT)) == pytest.approx(expected[0], abs=1e-9)
    assert pickle.loads(pickle.dumps(graphs[-1])) is graphs[-1]


@pytest.mark.parametrize(
    "formula",
    [
        sp.sqrt(s + 1) - sp.sqrt(s),
        s * sp.polygamma(1, s) - 1,
        sp.log(1 + 1 / s) * s,
        sp.sin(s / 7),
        (s + 2) / (s + 1) - 1,
    ],
)
def test_the_bound_covers_the_rounding_error(formula):
    points, graph = 10 ** np.linspace(0.1, 7, 12), graph_of(formula)
    values, bounds = FLOATS.apply_all((graph, relative_error_bound(graph)), {s: points})
    function = sp.lambdify(s, formula, "mpmath")
    with mpmath.workdps(40):
        exact = np.array([float(function(mpmath.mpf(point))) for point in points])
    assert (np.abs(values / exact - 1) <= 4 * FLOATS.epsilon * bounds).all()
    assert bounds[0] < 100


def test_a_function_without_a_known_derivative_is_refused():
    with pytest.raises(errors.ModelError, match="derivative"):
        Model(y * a - sp.polygamma(a, 2), y, [a]).fit({y: [1, 2]})


def sum_of_peaks(count):
    heights, places = (sp.symbols(f"{name}:{count}", real=True) for name in "hc")
    widths = sp.symbols(f"w:{count}", positive=True)
    peaks = zip(heights, places, widths, strict=True)
    mean = sum(h * sp.exp(-((x - c) ** 2) / (2 * w**2)) for h, c, w in peaks)
    values = [*(2 + np.arange(count) / 3), *(2 + 3.0 * np.arange(count)), *[0.9] * count]
    return mean, [*heights, *places, *widths], values


def test_the_bias_in_a_sum_of_peaks_is_that_of_box(monkeypatch):
    """Box (1971): -σ²/2 (F'F)⁻¹ Σ F_i tr[(F'F)⁻¹ H_i], for the mean's slopes F and Hessians H."""
    monkeypatch.setattr(row_sums, "_LARGEST_CORE", 2**14)
    (mean, params, values), rows = sum_of_peaks(3), np.linspace(0, 10, 70)
    slopes = sp.derive_by_array(mean, params)
    both = sp.lambdify([x, *params], [slopes, sp.derive_by_array(slopes, params)])
    F, H = map(np.array, zip(*(both(row, *values) for row in rows), strict=True))
    inverse = np.linalg.inv(F.T @ F)
    expected = -(0.2**2) / 2 * inverse @ F.T @ np.einsum("irs,rs->i", H, inverse)
    case = Model(st.Normal("y", mean, s), params=[*params, s]).at([*values, 0.2], design={x: rows})
    found = E(C.mle["r"] - C.target["r"], order=1).evaluate(case)
    assert found == pytest.approx([*expected, -0.2 * (2 * 9 + 1) / (4 * 70)], rel=1e-6)


def test_random_parts_set_apart_give_the_same_cumulants_in_a_wrong_model(monkeypatch):
    mean, params, values = sum_of_peaks(2)
    truth = (
        mean.subs(dict(zip(params, values, strict=True)))
        + x / 30
        + st.FiniteRV("U", {-0.1: 0.75, 0.3: 0.25})
    )
    statistics = E(Y.mle["r"] - Y.target["r"], order=1), cumulant(*[Y.mle[0]] * 3, order=2)

    def results():
        model = Model(st.Normal("y", mean, s), params=[*params, s])
        case = model.under(truth, design={x: np.linspace(0, 7, 25)}, start=[*values, 0.2])
        return np.hstack([statistic.evaluate(case) for statistic in statistics])

    separated = results()
    monkeypatch.setattr(tables, "_SHORT_TABLE", 10**6)
    assert separated == pytest.approx(results(), rel=1e-8)


def test_a_function_may_be_a_plain_number():
    g, model = Smooth("g"), Model(st.Normal("y", a, s), params=[a, s])
    value, bias = E(g(C.mle), order=1), E(C.mle[1] - C.target[1], order=1)
    for setting in model.at([1, 2], n=10), model.fit({y: [1, 2, 4]}):
        assert value.evaluate(setting, functions={"g": 3}) == 3
        assert value.evaluate(setting, functions={"g": 0.5}) * 2 == 1
        penalised = E(C.penalised_mle(g)[1] - C.target[1], order=1)
        assert penalised.evaluate(setting, functions={"g": 0}) == pytest.approx(
            bias.evaluate(setting)
        )
    with pytest.raises(errors.ModelError, match="NaN"):
        value.evaluate(setting, functions={"g": np.nan})
