"""Whatever the printer writes, the reader reads back to the same expression."""
# A case reads best on one line.
# ruff: noqa: E501

from dataclasses import replace
from random import Random

import pytest
import sympy as sp

from asymptote import (
    E,
    Regime,
    Sample,
    Smooth,
    catalogue,
    check,
    cumulant,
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
from asymptote.catalogue.registry import entries
from asymptote.catalogue.validation import K, cross_validation
from asymptote.checking.settings import Settings
from asymptote.errors import AsymptoteError, ExpansionError
from asymptote.printing.definitions import definition_box
from asymptote.printing.schools import NOTATIONS, Style
from asymptote.printing.writers import as_latex
from asymptote.results.expansion import expansion_box

FIRTH = r"a_r(\omega) = \frac12 \partial_{rst} \ell(\omega; Y) \partial^{st} \ell(\omega; Y)"
VECTOR = "% asymptote let h be a constant vector"
# Their remainders at the usual order take most of a minute to confirm.
LOWER_ORDERS = {"waic-bias": 0, "bayesian-loo-bias": 0}
FURTHER_WORDS = {
    "k-fold-bias": "m = n/K",
    "burman-bias": "m = n/K",
    "down-weighted-bias": "constant = c",
    "penalised-bias": "penalty = g",
    "firth-bias": "adjustment = a",
    "score-correction": "constant = x",
    "studentised-mean-edgeworth": "loss = X, constant = x",
}
SLOW_IN_GENERAL = {
    "wald-correction",
    "gradient-correction",
    "r-star-edgeworth",
    "reduced-median-bias",
}
# Their definitions show only a symbol for an adjusted fit, so only terms are read.
WITH_POINTS_OF_THEIR_OWN = {"reduced-bias", "empirical-reduced-bias"}
g, h, c = Smooth("g"), Smooth("h"), sp.Symbol("c")


def assert_reads_back(expansion, words, notation="vidoni", definitions=FIRTH):
    assumed = vars(expansion.assumptions)
    flags = [name for name, value in assumed.items() if value is True]
    words = ", ".join([words, *flags, *["d = 1"] * (assumed["dim"] == 1)])
    words += ", d_interest = 1" * (assumed["dim_interest"] == 1)
    source, printed = (x.latex(notation=notation) for x in (expansion.source, expansion))
    verdict = check(f"{source} = {printed}", words, notation=notation, definitions=definitions)
    assert verdict.status == "holds"
    # The remainder could hide a misread term, so the terms are also compared exactly.
    order = expansion.order + 1 if expansion.request.held else None
    read = verdict._link.claim.right.reading.statistic
    assert str(expand(read, order=order)) == str(expand(expansion.formula, order=order))


@pytest.mark.parametrize("entry", entries(), ids=lambda entry: entry.name)
def test_the_catalogue(entry):
    words = FURTHER_WORDS.get(entry.name, "")
    if entry.name in SLOW_IN_GENERAL:
        expansion, words = entry.derive(dim=1, iid=True, canonical=True), "constant = x"
    else:
        expansion = entry.derive(LOWER_ORDERS.get(entry.name))
    if entry.name in WITH_POINTS_OF_THEIR_OWN:
        expansion = replace(expansion, source=expansion.formula)
    if entry.form == "local power":
        assert_reads_back(expansion, "constant = Delta", definitions=VECTOR)
    else:
        assert_reads_back(expansion, words)


def trace(Y):
    return Y.nu("r,s") * Y.inverse_information("rs")


def k_fold(Y, count=3):
    return sum(q.loglik((~q).mle) for q in Y.folds(count))


def test_counts_weigh_a_cumulant_once_for_each_factor():
    Y = Sample()
    w = Y.resample()
    covariance = expand(cumulant(w.score("r"), w.score("s"), over=Y))
    assert str(covariance) == "Σ_i w_i^2 κ_{i;r,s}"
    assert covariance.formula == covariance.source


def test_counts_are_factors_of_a_sum():
    assert check(r"E_w\{\sum_i 2 \cdot w_i^2 \times \ell_i\} = (4 - 2/n) \ell")
    assert check(r"\sum_i w_i w'_i / n = \frac1n \sum_j w'_j w_j")
    assert check(r"\sum_i w_i = n")


def two_subsets(Y):
    return E(Y.subset(m).score("r") * Y.subset(m).score("s"), over=Y)


def replicates(Y, Z):
    i = Y.observation()
    return i.sum(i.score("r", Y.mle) * i.within(Z).score("s", Z.mle))


def parts(**assumptions):
    Y = Sample(**assumptions)
    return Y, Y.independent_copy(), Y.subset(m), Y.resample(), Y.folds(3), Y.observation()


GENERAL, IID, CORRECT = {}, {"iid": True}, {"correct": True}
M, CENTRED, SCALAR = {"estimating_function": True}, {"centred": True}, {"dim": 1}
# Y is the sample, Z a copy, q a subset, w a resample, f three folds and i an observation.
EXPANSIONS = {
    "root": (M, "", lambda Y, Z, q, w, f, i: expand(Y.mle["r"], order=1)),
    "root at fit": (M, "", lambda Y, Z, q, w, f, i: expand((~q).mle["r"], order=1, about=Y.mle)),
    "root iid": (M | IID, "", lambda Y, Z, q, w, f, i: expand(Z.loss(Y.mle), order=0)),
    "sandwich": (M, "", lambda Y, Z, q, w, f, i: expand(Y.inverse_hessian("ra", Y.mle), order=1.5)),
    "folds": (IID, "folds = 3", lambda Y, Z, q, w, f, i: expand(k_fold(Y), order=0)),
    "folds at fit": (GENERAL, "folds = 3", lambda Y, Z, q, w, f, i: expand(k_fold(Y), order=0, about=Y.mle)),
    "folds mean": (GENERAL, "folds = 3", lambda Y, Z, q, w, f, i: E(k_fold(Y), order=0)),
    "fold fit": (GENERAL, "folds = 3", lambda Y, Z, q, w, f, i: expand(f[1].mle["r"], order=0.5)),
    "folds standing": (IID, "folds = 3", lambda Y, Z, q, w, f, i: expand(f[0].average(f[0].loglik(f[1].mle)), order=0, standing=f[0])),
    "resample": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(w.mle["r"], order=1)),
    "resample at fit": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(w.mle["r"], order=1, about=Y.mle)),
    "counts": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(E(w.score("r") * w.score("s") * w.hessian("tu"), over=Y))),
    "counts and subset": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(E(w.score("r") * q.score("s"), over=Y))),
    "m of n": (IID, "draws = m", lambda Y, Z, q, w, f, i: E(Y.loglik(Y.resample(m).mle), order=0)),
    "index w": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Y.mle["w"], order=0.5)),
    "penalty": (GENERAL, "penalty = h", lambda Y, Z, q, w, f, i: expand(g(Y.penalised_mle(h)), order=1)),
    "wide": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Y.mle["r"], order=2)),
    "roots": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(sqrt(trace(Y) + Y.loglik(Y.mle) / n), order=0.5)),
    "roots iid": (IID, "", lambda Y, Z, q, w, f, i: expand(Y.loglik(Y.mle) / sqrt(Y.kappa("0,0")), order=0.5)),
    "log": (GENERAL, "", lambda Y, Z, q, w, f, i: E(log(g(Y.mle)) ** 2, order=1)),
    "exp": (IID, "", lambda Y, Z, q, w, f, i: expand(exp(g(Y.mle)) ** 2, order=0.5)),
    "powers": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(g(Y.mle) ** 3 * Y.loglik() ** 2, order=-1.5)),
    "component": (GENERAL, "", lambda Y, Z, q, w, f, i: cumulant(Y.mle[0], Y.mle[1], order=1)),
    "component powers": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Y.mle[0] ** 3, order=0.5)),
    "d = 1": (SCALAR, "", lambda Y, Z, q, w, f, i: expand(Y.mle[0], order=1.5)),
    "d = 1 resample": (SCALAR, "", lambda Y, Z, q, w, f, i: expand(w.mle[0], order=1, about=Y.mle)),
    "d = 1 mean": (SCALAR | CORRECT | IID, "", lambda Y, Z, q, w, f, i: E(Y.loglik(Y.mle), order=1)),
    "standing": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(2 * q.average(q.loglik((~q).mle)), order=0, standing=q)),
    "given": (CENTRED, "", lambda Y, Z, q, w, f, i: E(n / m * q.average(q.loglik((~q).mle)), order=0, given=q)),
    "two subsets": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(two_subsets(Y))),
    "small m": (GENERAL, "m fixed", lambda Y, Z, q, w, f, i: expand((~q).mle["r"], order=2, about=Y.mle, regime=Regime(delta=0))),
    "one left out": (GENERAL, "", lambda Y, Z, q, w, f, i: expand((~i).mle["r"], order=2, about=Y.mle)),
    "copy": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Z.loglik(Y.mle) - Y.loglik(Z.mle), order=0)),
    "replicates": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(replicates(Y, Z), order=-0.5)),
    "pooled": (IID, "constant = c", lambda Y, Z, q, w, f, i: expand((Y + Z * c).mle["r"], order=0.5)),
    "restricted": (CORRECT, "", lambda Y, Z, q, w, f, i: expand(Y.restricted_mle["r"], order=1)),
    "wald": (CORRECT, "", lambda Y, Z, q, w, f, i: expand(Y.inverse_information("rs", Y.mle), order=1.5)),
    "own law": (CORRECT, "", lambda Y, Z, q, w, f, i: expand(Y.nu("r,s", Y.mle), order=-0.5)),
    "own symbols": (IID, r"m = n/K, constants = \alpha c_1", lambda Y, Z, q, w, f, i: E(cross_validation(Y, n / K) * sp.Symbol("alpha") / sp.Symbol("c_1"), order=0)),
    "indicator": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(E(i.score("r") * q.score("s") * w.loglik(), over=Y))),
    "two observations": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(E(i.loglik() * Y.observation().loglik()))),
    "weighted moment": (GENERAL, "", lambda Y, Z, q, w, f, i: expand((Y + Z / 2).nu("r,s") * (~i + i / n).inverse_information("rs"))),
    "two sizes": (GENERAL, "|q'| = 3", lambda Y, Z, q, w, f, i: expand(q.loglik() * Y.subset(3).mle["r"])),
    "bound size": (IID, "", lambda Y, Z, q, w, f, i: E(cross_validation(Y, 3) - cross_validation(Y, n / 5), order=0)),
    "two penalties": (GENERAL, "penalties = g h", lambda Y, Z, q, w, f, i: expand(Y.penalised_mle(g)["r"] - Y.penalised_mle(h)["r"], order=1)),
    "contraction": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Y.score("r") * Y.score("r"))),
    "log n": (GENERAL, "", lambda Y, Z, q, w, f, i: expand(Y.log_marginal(g) ** 2, order=-1)),
    "log n, d = 1": (SCALAR, "", lambda Y, Z, q, w, f, i: expand(Y.log_marginal(g) ** 2, order=-1)),
    "quantile": (IID, "loss = X, constant = z", lambda Y, Z, q, w, f, i: edgeworth(Y.loss(name="X"), order=1).quantile),
    "edgeworth": (CORRECT, "constant = x", lambda Y, Z, q, w, f, i: edgeworth(Y.mle[0]).correction),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPANSIONS)
def test_expansions(name):
    assumptions, words, build = EXPANSIONS[name]
    assert_reads_back(build(*parts(**assumptions)), words)


@pytest.mark.parametrize("notation", ["mccullagh", "cordeiro"])
@pytest.mark.parametrize("name", ["root", "folds", "resample", "penalty", "component"])
def test_other_notations(name, notation):
    assumptions, words, build = EXPANSIONS[name]
    assert_reads_back(build(*parts(**assumptions)), words, notation)


@pytest.mark.parametrize(
    ("name", "words", "options"),
    [
        ("cv-bias", "omitted covariates", {"omitted": True}),
        ("cv-one-fit", "known variance", {"known_variance": True}),
        ("cv-one-fit", "general link", {"link": "general"}),
        ("bartlett-factor", "general link", {"link": "general"}),
        ("mle-bias", "general link, omitted covariates", {"link": "general", "omitted": True}),
    ],
)
def test_closed_forms_of_normal_regression(name, words, options):
    expansion = derive(name, correct="omitted" not in options)
    form = expansion.specialize(families.gaussian(**options))
    right = (form["beta"] if expansion.source.free else form).latex()
    claim = rf"{expansion.source.latex()} = {right}, \quad r = 1, \dots, d-1"
    assert check(claim, words, model="gaussian")


def test_a_point_is_printed_as_its_formula():
    Y = Sample()
    i = Y.observation()
    step = Y.mle["r"] + Y.inverse_hessian("rs", Y.mle) * i.score("s", Y.mle)
    assert_reads_back(expand(i.score("r", Y.point(step)), order=1), "")
    near = Y.score("r", catalogue.nearby_null(Y))
    assert str(near) == "∂_r ℓ(ω* + h n^(-1/2); Y)"
    assert_reads_back(expand(near, order=0), "", definitions=VECTOR)


@pytest.mark.parametrize(
    ("words", "name", "is_nearby"),
    [
        ("correct, iid, d = 1", "score_test", False),
        ("correct", "likelihood_ratio", False),
        ("correct", "score_test", True),
        ("d_interest = 1", "likelihood_ratio", True),
        ("correct, iid, d = 1", "r_star", False),
    ],
)
def test_a_distribution_function(words, name, is_nearby):
    Y = Settings().with_words(words).sample()
    statistic = getattr(catalogue, name)(Y, catalogue.nearby_null(Y) if is_nearby else None)
    series = edgeworth(statistic, order=0.5 if is_nearby else 1)
    claim = rf"P({series.standardised.latex(None)} \le x) = {series.latex()}"

    def status(latex):
        return check(latex, f"{words}, constant = x", definitions=VECTOR).status

    assert status(claim) == "holds"
    if name == "r_star":
        assert str(series) == "Φ(x) + O(1/n^(3/2))"
        assert status(claim.replace(r"+ \log", r"- \log")) == "remainder"
    elif name == "likelihood_ratio" and "correct" in words:
        assert status(claim.replace("{24}", "{12}")) == "false"
    elif is_nearby and "correct" in words:
        assert "(x; λ)" in str(series)
        assert status(claim.replace(r"\Delta^{3}", r"\Delta^{2}")) == "false"


def random_statistic(draw, Y):
    """Any nesting of the language's operations, and the names of its subsets and fits."""
    Z, q, p, w = Y.independent_copy(), Y.subset(m), Y.subset(3), Y.resample(m)
    i, j, folds, pen = Y.observation(), q.observation(), Y.folds(3), Smooth("pen")
    growing = [Y, Z, q, ~q, ~p, w, ~folds[1], ~i, Y + Z, Y - i / 2, q + Z * c]
    factors = [2, -1, m / n, c, 1 - c, sp.sqrt(2), sp.pi, sp.exp(c), sp.log(2)]

    def tensor(letters):
        rows, fitted = draw([*growing, p, i, j.within(Z)]), draw(growing)
        at = draw([Y.target, Y.mle, fitted.mle, fitted.penalised_mle(g), Y.penalised_mle(pen)])
        choices = [rows.derivative(letters, at, draw([None, "rho2"])), g.derivative(letters, at)]
        choices += [rows.kappa(",".join(letters) or "0"), rows.weight(i) * Y.nu(letters or "0")]
        if len(letters) == 2:
            choices += [fitted.inverse_hessian(letters, at), fitted.inverse_information(letters)]
        return draw([*choices, at[letters]] if len(letters) == 1 else choices)

    def nested(letters, depth):
        if not depth:
            return tensor(letters)
        inner, dummy = nested(letters, depth - 1), "abc"[depth]
        steps = [
            lambda: inner + draw(factors) * nested(letters, depth - 1),
            lambda: inner**1 * draw([sqrt, exp, lambda x: x])(tensor("")),
            lambda: inner**1 * (tensor(dummy) * tensor(dummy)) ** 1,
            lambda: E(inner, over=draw([None, Y, Z])),
            lambda: cumulant(inner, tensor(""), over=Y),
            lambda: draw([q.average, p.average, w.average, i.sum, j.sum])(inner),
        ]
        return draw(steps)()

    names = {
        q.scheme: "q",
        p.scheme: "q'",
        folds[0].scheme: "q''",
        Y.penalised_mle(g).fit.adjustment: "",
    }
    names |= {i.rows[0].selector: "i", j.rows[0].selector: "j"}
    return nested(draw(["", "r", "rs"]), 2), names | {Y.penalised_mle(pen).fit.adjustment: "'"}


@pytest.mark.parametrize("seed", range(60))
def test_random_statistics(seed):
    draw = Random(seed).choice
    assumed, notation = draw(["", "iid", "correct"]), draw(list(NOTATIONS))
    statistic, names = random_statistic(draw, Sample(**{assumed or "iid": bool(assumed)}))
    try:
        expansion = expand(statistic)
    except ExpansionError:
        expansion = expand(statistic * 0)  # it has no exact form, but must still be readable
    style = Style(NOTATIONS[notation], names)
    source = as_latex(definition_box(expansion.source.node, style))
    words = "|q'| = 3, |q''| = n/3, draws = m, penalties = g pen, loss = rho2, constant = c, "
    claim = f"{source} = {as_latex(expansion_box(expansion, style))}"
    assert check(claim, words + assumed, notation=notation)


def test_a_correction_keeps_the_claims_own_names():
    verdict = check(r"\ell(\omega; Y_j) + \ell(\omega; Z'_{q'}) = 0", "|q'| = 3")
    assert check(verdict.corrected, "|q'| = 3")
    assert "Y_{j}" in verdict.difference and "Z'_{q'}" in verdict.difference


K_FOLD = r"E\{\sum_{k=1}^K \ell(\hat\omega_{(q_k)}; Y_{q_k})\} - \eta"
BIAS = r"E(\check\omega_r - \hat\omega_r)"


@pytest.mark.parametrize(
    ("words", "left", "right", "wrong"),
    [
        ("iid, folds = 3", K_FOLD, r"-\frac{1}{2(K-1)} \nu_{r,s} i^{rs} + O(1/n)", r"\nu_{r,s} i^{rs} + O(1/n)"),
        ("iid, m = n/K", r"E\{\Psi_{CV(m)}\} - \eta", r"\frac{\nu_{r,s} i^{rs}}{2 - 2K} + O(1/n)", r"-\frac{\nu_{r,s} i^{rs}}{4} + O(1/n)"),
        ("estimating function", r"\nu_{a|r} i^{rb}", r"-\delta_{ab}", r"\nu_{a|r} i^{br}"),
        ("estimating function, iid", r"cov(\hat\omega_r, \hat\omega_s)", r"i^{ra} i^{sb} \nu_{a,b} + O(n^{-2})", r"i^{ar} i^{bs} \nu_{a,b} + O(n^{-2})"),
        ("penalty = g", BIAS, r"-i^{rs} \partial_s g(\omega) + O(n^{-2})", r"i^{rs} \partial_s g(\omega) + O(n^{-2})"),
        ("adjustment = a", BIAS, r"-\frac12 i^{rs} \nu_{stu} i^{tu} + O(n^{-2})", r"\frac12 i^{rs} \nu_{stu} i^{tu} + O(n^{-2})"),
        ("folds = 4", r"\sum_{k=1}^K \ell_{q_k}", r"\ell", r"4 \ell"),
        ("folds = 5", r"\sum_{i \notin q_2} \ell_i", r"\ell - \ell_{q_2}", r"\ell - \ell_{q_1}"),
        ("", r"\sum_i I(i \in q) \ell_i", r"\ell_q", r"\frac{m}{n} \ell"),
        ("", r"E\{\sum_i (w_i - 1)^2 \ell_i\}", r"(1 - 1/n) E(\ell)", r"E(\ell)"),
        ("", r"\sum_i \sum_j \delta_{ij} \ell_i", r"\ell", r"2 \ell"),
        ("notation = lawley", r"\sum_i L_r", r"n L_r", r"d L_r"),
        ("", r"j^{rs} j_{st}", r"\delta_{rt}", r"-\delta_{rt}"),
        ("iid", r"i_{(q)}^{rs}", r"\frac{n}{n-m} i^{rs}", r"i^{rs}"),
        ("constant = c", r"e^{c} \ell", r"\exp(c) \ell", r"c \ell"),
        ("model = gaussian, constant = c", r"c E(\hat\sigma^2)", r"c \sigma^2 + O(1/n)", r"\sigma^2 + O(1/n)"),
        ("losses = X W", r"cov\{X(\omega; Y), W(\omega; Y)\}", r"\kappa_{X,W}", r"\kappa_{X,X}"),
    ],
)  # fmt: skip
def test_claims_as_authors_type_them(words, left, right, wrong):
    assert check(f"{left} = {right}", words, definitions=FIRTH)
    verdict = check(f"{left} = {wrong}", words, definitions=FIRTH)
    assert verdict.status == "false"
    assert abs(verdict.counterexample.rows[0].difference) > 1e-6


@pytest.mark.parametrize(
    ("latex", "words", "message"),
    [
        (r"\check\omega_r = 0", "", "penalty = g"),
        (r"\ell_{q_1} = 0", "", "folds = 5"),
        (r"\ell_{q_6} = 0", "folds = 5", "from 1 to 5"),
        (r"\nu_{a|r} = 0", "", "estimating function"),
        (r"\ell(\omega; Y_{(w)}) = 0", "", "no complement"),
        (r"\check\omega'_r = 0", "penalty = g", "penalties = g h"),
        (r"\ell_q = 0", "|q| = 3 +", "The formula ends here"),
        (r"\nu_{[W];r} = 0", "", "weighted data"),
        ("n = n", "constant = n", "cannot name"),
        ("n = n", "folds = 1", "from 2 to 100"),
        ("n = n", "folds = 3, model = gaussian", "do not go with"),
    ],
)
def test_what_a_symbol_leaves_open_is_asked_for(latex, words, message):
    with pytest.raises(AsymptoteError, match=message):
        check(latex, words)


@pytest.mark.parametrize(
    "factor",
    [sp.sin(c), sp.cos(c) ** 2, sp.tanh(2 * c), sp.atan(c), sp.erf(c), sp.gamma(c + 1) ** 2,
     sp.polygamma(1, c), sp.loggamma(c)],
    ids=str,
)  # fmt: skip
def test_special_functions_of_a_constant(factor):
    Y = Sample(correct=True)
    mean = E(factor * (Y.loglik(Y.mle) - Y.loglik()), order=0)
    assert_reads_back(mean, "constant = c")
    assert check(f"{mean.source.latex()} = d/2 + O(1/n)", "correct, constant = c").status == "false"


@pytest.mark.parametrize("factor", ["", r"\ell"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        (r"\sin^2(c) + \cos^2(c)", "1"),
        (r"\Gamma(c + 41)", r"(c + 40) \Gamma(c + 40)"),
        (r"\cosh^2(20c) - \sinh^2(20c)", "1"),
        (r"(e^{20c} + 1)^2", r"e^{40c} + 2e^{20c} + 1"),
    ],
)
def test_rounding_does_not_refute_an_identity(left, right, factor):
    assert check(f"({left}) {factor} = ({right}) {factor}", "constant = c").status != "false"


@pytest.mark.parametrize(
    "name", [r"\operatorname{mid}", r"\mathrm{mid}", r"\text{min}", r"{\rm mid}"]
)
def test_an_upright_word_is_not_the_product_of_its_letters(name):
    with pytest.raises(AsymptoteError) as caught:
        check(rf"{name}(\omega) = 1", "d = 1")
    assert f"cannot read `{name}`" in str(caught.value)
