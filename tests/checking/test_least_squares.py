"""Claims in matrix notation, under `model = least squares`."""

import re
from pathlib import Path

import numpy as np
import pytest

from asymptote import E, LeastSquares, check, check_file, cumulant
from asymptote.errors import NotationError, ReadingError

MANUSCRIPT = Path(__file__).parents[2] / "derivations" / "droge.tex"
DEFINITIONS = r"""
\newcommand{\norm}[1]{\left\lVert #1 \right\rVert}
% asymptote let e be the residuals
\[ CV = \frac1n \sum_i (y_i - \hat y_{-i})^2, \quad M = I - P, \quad w_i = (1 + p_{ii})^2,
   \quad W = \operatorname{diag}(w_1, \ldots, w_n),
   \quad a_{ij} = w_i p_{ij}, \quad \hat\sigma^2 = \frac{RSS}{n - |m|}, \quad r = My,
   \quad CR(\alpha, m) = RSS(m) + \alpha |m| \sigma^2, \quad Q(z) = z^T M z \]
"""


def verdict(latex, words=""):
    return check(latex, words, model="least squares", definitions=DEFINITIONS)


@pytest.mark.parametrize(
    "latex",
    [
        r"P^2 = P' = P^\top = \mathbf{H}^{\mathsf T} = P_n(m)",
        r"MP = 0",
        r"\mathbf{1}^T y = y' \mathbf 1 = 1_n' y = n \bar y",
        r"||y - \bar y \mathbf{1}||^2 = y^T (I - \frac1n \mathbf{1}\mathbf{1}^T) y",
        r"\operatorname{tr}(P) P y = d \hat y",
        r"E(y) E(y)^T = \mu \mu^T",
        r"\mathrm{tr}\, M = n - |m| = \operatorname{trace}(I_n) - \sum_i h_i = n - d",
        r"\operatorname{tr} PWP = \operatorname{tr}(P W) = \sum_i a_{ii}",
        r"\operatorname{tr} r r^T = r'r = \norm{r}^2 = \|r\|_2^2 = \|y\|^2_{I - P} = Q(y) = RSS",
        r"\|r\| \|r\| = RSS",
        r"\{\operatorname{tr}[P]\}^2 = d^2",
        r"FCV = \frac{1}{n} r^\prime W r = \frac1n \sum_{k=1}^n w_k e_k^2 = \|y - \tilde y\|^2 / n",
        r"W = \operatorname{diag}(w) = \operatorname{diag}(w_i) = \{I + \operatorname{diag}(P)\}^2",
        r"W_{ij} = \delta_{ij} w_j",
        r"\sum_j a_{ij} a_{jk} = (WPWP)_{ik}",
        r"(f(x_1), f(x_2), \dots, f(x_n))^T = \mu = E y",
        r"\sum_{j \ne i} p_{ij}^2 = p_{ii} (1 - p_{ii})",
        r"\sum_{i \neq j} p_{ij}^2 = d - \sum_i h_{ii}^2",
        r"\hat y_{-i} = \hat y_{(i)} = \hat y_i^{(-i)} = \frac{\sum_{j \ne i} p_{ij} y_j}{1 - h_i}",
        r"\hat y_j - \hat y_{j(i)} = p_{ij} e_i / (1 - p_{ii})",
        r"y y^T y = y^T y \, y = \|y\|^2 y",
        r"E \hat\sigma^2 = \sigma^2 + \frac{\mu' M \mu}{n - d}",
        r"\hat\sigma^4 (n - d)^2 = RSS^2",
        r"E\{CR(2, m)\} = n \, MSEP = CR(0, m) - RSS + n R_n + n\sigma^2",
        r"\operatorname{Var}(r) = \operatorname{Cov}(r, y) = \sigma^2 M = E[M\epsilon\epsilon^T]",
        r"\operatorname{cum}(y_i, y_i, y_j) = \kappa_3 \delta_{ij}",
        r"E[y_i^* y_i \mid y] = \mu_i y_i",
        r"\sigma^2/n \operatorname{tr} P = E\|P\varepsilon\|^2/n",
    ],
)
def test_true_claims(latex):
    assert verdict(latex).status == "holds"


@pytest.mark.parametrize(
    ("latex", "holds_if"),
    [
        (r"CV = \frac1n \sum_i \frac{e_i^2}{1 - p_{ii}}", []),
        (r"CV = FCV", []),
        (r"PW = WP", []),
        (r"\hat y_{j(k)} = \hat y_j", []),
        (r"\sum_l a_{jl} a_{lk} = w_j p_{jk}", []),
        (r"r = y", []),
        (r"R_n = \sigma^2 d / n", ["correct"]),
        (r"\sum_i e_i = 0", ["intercept"]),
        (r"\operatorname{var}(RSS) = 2\sigma^4 (n - d)", ["correct, normal"]),
        (r"E\{(y^*)^T P y\} = y^T P \mu", []),
    ],
)
def test_false_claims_are_shown_and_mended(latex, holds_if):
    found = verdict(latex)
    (row,) = found.counterexample.rows
    assert (found.status, found.holds_if) == ("false", holds_if)
    assert abs(row.left - row.right) > 1e-3
    assert all(verdict(latex, words) for words in holds_if)
    left, right = latex.split(" = ")
    assert verdict(found.corrected)
    assert verdict(f"{left} - ({right}) = {found.difference}")


def test_a_counterexample_can_be_redone_by_hand():
    example = verdict("CV = FCV").counterexample
    design, _, y = (
        np.array([x.split(",") for x in re.findall(r"\((.*?)\)", part)], dtype=float)
        for part in example.model.split(";")[:3]
    )
    y = y[0]
    fits = (np.linalg.lstsq(np.delete(design, k, 0), np.delete(y, k))[0] for k in range(len(y)))
    errors = [y[k] - design[k] @ fit for k, fit in enumerate(fits)]
    assert example.rows[0].left == pytest.approx(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    "latex",
    [
        r"\operatorname{var}(FCV)",
        r"\operatorname{cov}(CV, L_n)",
        r"E\{(y^T y)^2\}",
        r"FCV - L_n - \|y^* - \hat y\|^2",
        r"(\mu^T \varepsilon)^2 \sum_i p_{ii} y_i",
        r"\frac{\|P\varepsilon\|^2}{\sum_i w_i e_i^2} \operatorname{tr} P",
        r"M W y y^T P",
    ],
)
def test_what_is_printed_reads_back_as_the_same(latex):
    assert verdict(verdict(f"{latex} = 0").corrected).status == "holds"


def test_a_quantity_reads_back_as_its_definition():
    model = LeastSquares()
    y, fit, i = model.response, model.fit, model.observation()
    cv, rss = i.mean((y[i] - fit.without(i)[i]) ** 2), (y - fit).squared_norm()
    quantities = {
        "E(CV)": E(cv),
        r"\operatorname{var}(CV)": cumulant(cv, cv),
        r"\frac{r}{\sqrt{RSS}}": (y - fit) / rss**0.5,
        r"r (y^* - P y)^T": (y - fit).outer(model.new_response() - fit),
        r"\hat y_{j(i)}": fit.without(i)[model.observation()],
    }
    for definition, quantity in quantities.items():
        assert verdict(f"{definition} = {quantity.latex()}").status == "holds"


@pytest.mark.parametrize(
    ("latex", "words", "reason"),
    [
        (r"E(\sum_i \frac{1}{y_i}) = 1", "", "needs a polynomial"),
        (r"\operatorname{var}(s^2 \mid X) = O(n^{-1})", "iid, correct", "linear ones"),
    ],
)
def test_undecided(latex, words, reason):
    found = verdict(latex, words)
    assert found.status == "undecided"
    assert reason in found.reason


@pytest.mark.parametrize(
    ("latex", "piece", "problem"),
    [
        (r"y y = 1", "y", "transpose missing"),
        (r"2 - P = M", "- P", "cannot be added"),
        (r"\operatorname{var}(y_{(i)}) = \sigma^2 I", r"= \sigma^2 I", "cannot be added or equal"),
        (r"y^T = y", "= y", "cannot be added or equal"),
        (r"P^{-1} = P", "P^{-1}", "has this inverse"),
        (r"\|y = 1", r"\|", "Expected a symbol"),
        (r"y_{ij} = 1", "y_{ij}", "one index"),
        (r"P(m_1) = P", "m_{1}", "one model"),
        (r"G = P", "G", "is declared"),
        (r"f_m(x_i) = \hat y_i", "f_{m}", "hat"),
        (r"\operatorname{diag}(w_1, \dots, h_n) = W", r"(w_{1}, \dots, h_{n})", "differ only"),
    ],
)
def test_unreadable(latex, piece, problem):
    with pytest.raises(ReadingError, match=problem) as raised:
        verdict(latex)
    assert raised.value.piece == piece


def test_words_that_do_not_fit():
    with pytest.raises(ReadingError, match="only the words"):
        verdict("P = P", "canonical")
    with pytest.raises((NotationError, ReadingError), match="needs model = least squares"):
        check("n = n", "normal")


def test_the_manuscript(pdflatex):
    verdicts = check_file(MANUSCRIPT)
    assert [x.status for x in verdicts] == [x.expected for x in verdicts]
    assert [x.status for x in verdicts] == ["holds"] * 18 + ["false"] * 3
    assert "Overfull" not in pdflatex(MANUSCRIPT.read_text(encoding="utf-8"))
