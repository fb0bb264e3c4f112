"""The many ways to type one formula, and what is said of one that cannot be read."""
# A formula reads best on one line.
# ruff: noqa: E501

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asymptote import AsymptoteError, check
from asymptote.errors import ReadingError

T = r"\nu_{r,s} i^{rs}"
MEAN = r"E\{\ell(\hat\omega; Y)\}"

SAME = [
    *((MEAN, other) for other in [
        r"\mathbb{E}\left[ l(\widehat{\theta}; Y) \right]",
        r"\operatorname{E}_Y \bigl( \log f(Y \mid \hat{\omega}) \bigr)",
        r"{\rm E}\,\hat\ell",
        r"\mathrm{E}\Big\lbrace \ln f(y; {\hat{\boldsymbol\theta}}_n) \Big\rbrace",
        r"E \sum_{i=1}^{n} \ell_i(\hat\omega(Y))",
        "E[ℓ(\\hat ω; Y)]",
    ]),
    *((rf"\frac12 {T}", other) for other in [
        rf"0.5\,{T}", rf".5 \cdot {T}", rf"\tfrac{{1}}{{2}} {{{{{T}}}}}", f"{T}/2", f"1/2 {T}",
        rf"{{1 \over 2}} {T}", rf"\frac{{1}}{{2!}} \times {T}", rf"2^{{-1}} {T}",
        r"\frac12 \sum_{r=1}^d \sum_{s=1}^{d} \nu_{r,s} i^{rs}",
        r"\frac12 \sum_{r,s} i^{sr} {\nu}_{r,\,s}",
        r"\frac12 \nu_{r_1,r_2} i^{r_1 r_2}", r"\frac12 \nu_{\alpha,r'} i^{\alpha r'}",
        r"\frac{n}{2} \frac{\kappa_{r,s}}{n^2} \overline{i}^{rs}",
        r"-\frac12 \nu_{r,s} \nu^{rs}",
    ]),
    (r"\frac{m}{2n}", "m/2n"),
    (r"{n \choose 2}", "n(n-1)/2"),
    (r"\binom{n-1}{n-m}", r"\frac{m}{n} \dbinom{n}{m}"),
    (r"\sum_{r=1}^d 1", r"\delta_r^r"),
    (r"\partial_r \partial_s \log f(Y_q; \omega_0)", r"\ell_{q;rs}"),
    (r"\hat\omega_{(q)r}", r"\hat{\omega}_r(Y_{(q)})"),
    (r"\hat\omega_{(i)r}", r"\hat\omega_{-i,r}"),
    (r"\sum_{q: |q| = m} \sum_{i \not\in q} \ell_{i;r}", r"\sum_{i=1}^n \sum_{q \ni i} \frac{n-m}{m} U_{i;r}"),
    (r"{\omega^*}_r", r"\omega_r^{\ast}"),
    (r"\log(2\pi)", r"\log(2) + \log\pi"),
    (r"\mathrm{Var}(\ell)", r"\nu_{0,0} - \nu_0^2"),
    (r"\ell_{rs} - \nu_{rs}", "H_{rs}"),
    (r"\frac{\partial^2 \ell(\omega; Y)}{\partial\omega_r \partial\omega_s}", r"\ell_{rs}"),
    (r"\nu_{rs,t}[3]", r"\nu_{rs,t} + \nu_{rt,s} + \nu_{st,r}"),
]  # fmt: skip


@pytest.mark.parametrize(("left", "right"), SAME)
def test_spellings(left, right):
    assert check(f"{left} = {right}")
    assert not check(f"2 ({left}) = {right}")


@pytest.mark.parametrize(
    "latex",
    [
        r"\[ \nu_{r} = 0 . \]",
        r"$$\nu_r = 0, \qquad r = 1, \ldots, d,$$",
        r"\nu_{i;r} - \nu_{i;r} + \ell_r = \ell_r, \quad r = 1, \dots, d",
        r"\ell_r = \mathcal{O}_p(1) n, \quad r = 1, \dots, d",
        r"n = n \qquad (2.5)",
        r"\begin{aligned} n &= n. \quad (5.7) \end{aligned}",
        r"$\nu_r \equiv 0 \quad \text{for all } r$",
        r"\ell_r = \mathcal{O}_P(\sqrt n) \quad \text{as } n \to \infty",
        r"\begin{align*} n &= m + \nonumber \\[2pt] &\quad + (n - m) \label{a} \\ &= n. \end{align*}",
        r"\begin{multline} n = m + \left( n \right. \\ \left. {} - m \right) \end{multline}",
        r"\begin{eqnarray} n & = & 2 \\ && \times n / 2 \end{eqnarray}",
        r"\def\pair(#1,#2){\nu_{#1,#2}} \pair(r,s) = \kappa_{r,s}",
        r"\newcommand*{\half}[2][1]{\frac{#1}{2} #2} \half{n} + \half[3]{n} = 2n",
        r"\DeclareMathOperator*{\Var}{var} \Var\{\ell_1\} = \nu_{1,1}",
        r"\let\old\nu \renewcommand{\nu}{2 \old} \nu_{r,s} = 2 \kappa_{r,s}",
        r"\DeclarePairedDelimiter{\br}{(}{)} 2 \br*{n + m} = 2n + 2m",
    ],
)
def test_displays_and_macros(latex):
    assert check(latex)


@pytest.mark.parametrize(
    ("definitions", "latex"),
    [
        (rf"T = {T}", rf"T^2 \nu_{{rs}} = \nu_{{rs}} ({T})^2"),
        (r"k = n - m, \quad \lambda = m/n", r"k/n = 1 - \lambda"),
        (r"\mathrm{AIC} = \ell(\hat\omega) - d", r"\text{AIC} + d = \hat\ell"),
        (r"A_{r} = \nu_{rst} i^{st}", r"A_s A_t i^{st} = \nu_{sab} i^{ab} \nu_{tuv} i^{uv} i^{st}"),
        (r"J_{rs}(\omega) = -\partial_{rs} \ell(\omega; Y)", r"J_{tu}(\hat\omega) = \hat j_{tu}"),
        (r"S(Y) = \ell(\hat\omega; Y)", r"S(Z) = \ell(\hat\omega(Z); Z)"),
        ("", r"\eta = E\{\ell(\hat\omega; Z)\}"),
        (r"s_{ir} = \partial_r \ell(\omega; Y_i)", r"\sum_j s_{jt} = \ell_t"),
        (r"\tau^2 = \kappa_{0,0}", r"\tau^4 = \kappa_{0,0}^2"),
        (r"c(x) = x^2 + 1", r"c(n - 1) = n^2 - 2n + 2"),
        (r"\nu_{r,s} = 2 \nu_{r,s}", r"\nu_{t,u} = 2 E(\ell_t \ell_u)"),
        (r"\Psi_{CV(m)}(Y) = m", r"\Psi_{CV(12)}(Y) (n + 1) = 12 n + 12"),
        (r"\mathcal{B} = 1, \quad B = 2", r"\mathcal B + B = 3"),
    ],
)
def test_definitions(definitions, latex):
    assert check(latex, definitions=definitions)


@pytest.mark.parametrize(
    ("latex", "column", "piece", "expected"),
    [
        (r"n = \xi + 1", 5, r"\xi", "asymptote define"),
        (r"n = \gamma", 5, r"\gamma", "only in a remainder"),
        (r"n = (m + 1]", 11, "]", "Expected )"),
        (r"n = m + + 1", 9, "+", "Expected a symbol or number"),
        (r"n = \frac{1}", 5, r"\frac", "Expected an argument"),
        (r"\ell_r + \ell_s = 0", 8, r"+ \ell_{s}", "free indices differ"),
        (r"\ell_r \ell_r \ell_r = 0", 15, r"\ell_{r}", "three times"),
        (r"n = 1/n(n-1)", 8, "(n-1)", "above or below the line"),
        (r"\sum_r \ell_r = 0", 1, r"\sum_{r}", "twice in every term"),
        (r"\sum_q \ell(\omega; Y_q) = \ell", 26, r"= \ell", "binomial(n, m)"),
        (r"n = 1/(m - m)", 7, "(m - m)", "not zero"),
        (r"\nu_{rs}^{(t)} = 0", 1, r"\nu_{rs}^{(t)}", "`correct`"),
        (r"\def\a{\a\a} \a = 1", 14, r"\a", "limit of 200,000 tokens"),
        ("1 = " + "(" * 5000 + "1" + ")" * 5000, 55, "(", "limit of 50"),
        ("1 = ((((n+1)^9)^9)^9)^9", 6, "(((n+1)^{9})^{9})^{9}", "limit of 400 factors"),
        ("1 = 9^{9^{9^9}}", 8, "9^{9^9}", "limit of 400 factors"),
        ("1 = 1000000!", 5, "1000000", "limit of 100"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_pointed_at(latex, column, piece, expected):
    with pytest.raises(ReadingError) as caught:
        check(latex)
    assert (caught.value.line, caught.value.column, caught.value.piece) == (1, column, piece)
    assert expected in caught.value.problem


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("idd", "Did you mean 'iid'"),
        ("notation = fisher", "Choose from vidoni"),
        ("model = cox", "Choose from gaussian"),
        ("delta = 1/2, gamma = 1/2", "impossible"),
        ("omitted covariates", "needs model = "),
    ],
)
def test_bad_words(words, message):
    with pytest.raises(AsymptoteError, match=message):
        check("n = n", words)


PIECES = r"""n m d 1 2 0 r s q i Y Z E O o f x = + - / ^ _ { } ( ) [ ] \{ \} , ; | ' * . & \\ $ ! #
\nu \nu_{r,s} i^{rs} \ell \hat \bar \omega \partial \sum \sum_q \sum_i \frac \binom \sqrt \log \in
\Psi_{CV(m)} \eta \delta \sigma \mu \beta \left \right \def \newcommand \label \text \over cov"""


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(PIECES.split()), max_size=7), min_size=2, max_size=2),
    st.sampled_from(["", "d = 1", "model = gaussian", "correct, notation = lawley"]),
)
def test_any_input_gets_a_verdict_or_one_of_our_errors(sides, words):
    with contextlib.suppress(AsymptoteError):
        verdict = check(" = ".join(map(" ".join, sides)), words)
        assert verdict.status in ("holds", "remainder", "false", "undecided")
