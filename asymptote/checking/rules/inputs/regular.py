"""Any regular estimator: the target, plus the mean of an influence function, plus O_p(1/n).

The influence function is the centred gradient of a loss of its own, so it is any centred vector.
"""

import re

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, enclosed
from asymptote.calculus.language.tensors import Estimate, delta
from asymptote.checking.reading.context import Context
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.results.verbs import cumulant

_SMOOTH = "a regular estimator is linear up to O_p(1/n)"


def mean_error(rows: Observations, name: str, letters: str, bias: sp.Expr = sp.S.Zero) -> Statistic:
    """The mean over the rows of a derivative of the named loss, less its expectation. That is any
    constant, so a `bias` times it is any bias of that order."""
    value = rows.derivative(letters, of=name)
    mean = enclosed(value, nodes.Cumulant((value.node,), samples_of(rows.rows)))
    found: Statistic = (value - mean + bias * mean) / to_sympy(total_weight(rows.rows))
    return found**1


def _influence_of(estimator: Spelling) -> str:
    """The name of its loss. T is the same as T_n."""
    plain = estimator._replace(below=()) if estimator.below in (("n",), ("N",)) else estimator
    written = plain.latex(plain.name)
    letters = re.sub("[^A-Za-z]", "", written.replace("omega", "").replace("hat", "h"))
    return "phi" + letters[:10] + "".join(chr(65 + int(x)) for x in written if x.isdigit())[:2]


def linear_part(
    context: Context, estimator: Spelling, rows: Observations, letter: str
) -> Statistic:
    """The mean influence. In a correct model, its covariance with the score is the identity."""
    name, sample = _influence_of(estimator), context.sample
    found = mean_error(rows, name, letter)
    if not sample.assumptions.correct:
        return found
    covariance = cumulant(sample.derivative(letter, of=name), sample.score("r72"))
    step = (
        sample.inverse_information("r72r73") * rows.score("r73") / to_sympy(total_weight(rows.rows))
    )
    regular: Statistic = found + (n * delta(letter + "r72") - covariance) ** 1 * step**1
    return regular**1


def regular_estimate(context: Context, symbol: Symbol, rows: Observations) -> Estimate:
    """It stands for any estimator too, as a fault for it is a fault."""
    name = _influence_of(estimator := symbol.spelling)
    context.assumed += [_SMOOTH] * (symbol.value is Role.REGULAR and _SMOOTH not in context.assumed)
    quadratic = mean_error(rows, name + "a", "r") * mean_error(rows, name + "b", "")
    bias = context.vector("bias" + name)["r"] / to_sympy(total_weight(rows.rows))
    return context.sample.point(
        context.target["r"] + linear_part(context, estimator, rows, "r") + quadratic + bias
    )
