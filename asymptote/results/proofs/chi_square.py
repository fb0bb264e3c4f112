"""The steps of a chi-square series: the statistic's own series, and its generating function."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.remainders import Remainder
from asymptote.printing.boxes import NameBox, literal
from asymptote.results.derivation import Equation, Passage, Step, equation, prose
from asymptote.results.proofs.worksheet import part_symbol

if TYPE_CHECKING:
    from asymptote.results.chi_square import ChiSquareSeries
    from asymptote.results.expansion import Expansion

_STANDARDISED = literal("S")
_MEANINGS = {
    "operator": "The whole operator is",
    "correction": "Differences of G are multiples of its density, by the polynomial",
    "quantile": "Solved order by order, the quantile is",
}


def chi_square_steps(
    series: "ChiSquareSeries", stochastic: "Expansion", formula: str, point: sp.Expr
) -> list[Step]:
    statistic = series._statistic.node
    freedom = nodes.Scalar(series.degrees_of_freedom)
    leading = [
        Passage(
            prose("Centre and scale the statistic, so that its leading term is a sum of squares:"),
            [Equation((_STANDARDISED, series.standardised.node), is_definition=True)],
        ),
        Passage(
            prose(
                "Its expansion has steps of its own. In the normal limit, the first four moments "
                "of the leading term show it to be a chi-square. Its degrees of freedom are {}, "
                "and its noncentrality is {}.",
                freedom,
                series.noncentrality,
            ),
            [equation(_STANDARDISED, stochastic)],
        ),
    ]
    words = prose(
        "Expand the moment generating function in the smaller terms, and take each mean under the "
        "law that the leading term tilts. That gives the chi-square's own, times {}, where {} and "
        "{} is of order {}. These are not zero:",
        NameBox("1 + Σ a_jl Δ^j", r"1 + \sum a_{jl} \Delta^j"),
        NameBox("Δ = 2t/(1 - 2t)", r"\Delta = 2t/(1 - 2t)"),
        part_symbol("a", "j", "l"),
        NameBox("n^(-l/2)", "n^{-l/2}"),
    )
    parts = [
        Equation((part_symbol("a", *key), replace(part, remainder=Remainder())), is_definition=True)
        for key, part in series._parts.items()
    ]
    inverted = prose(
        "On inversion, {} becomes the difference {} of distribution functions. ",
        NameBox("Δ", r"\Delta"),
        NameBox("G_{k+2} - G_k", "G_{k+2} - G_k"),
    ) + prose(_MEANINGS.get(formula, "In Harris's scaling, this coefficient is"))
    result = series._at_point(formula, point)
    last = (
        Passage(inverted, [equation(series._in_symbols(formula, point, "a"))]),
        Passage(prose("With the parts put in, that is"), [equation(result)]),
    )
    return [
        Step("Leading term", stochastic, tuple(leading), statistic),
        Step("Generating function", series.operator, (Passage(words, parts),), statistic),
        Step("Chi-square series", result, last, statistic),
    ]
