"""The O or O_p with which an expansion ends."""

from collections.abc import Iterable
from fractions import Fraction

import sympy as sp

from asymptote.algebra.coefficients import m, n
from asymptote.algebra.orders import Rate
from asymptote.printing.boxes import Box, BracketBox, FunctionBox, plus, scripted, sum_of
from asymptote.printing.scalars import SCALARS, ScalarPrinter
from asymptote.printing.writers import unbracketed


def big_o(rates: Iterable[Rate], stochastic: bool, logs: int = 0) -> Box:
    return FunctionBox(scripted("O", "p" * stochastic), rates_in_brackets(rates, logs=logs))


def rates_in_brackets(
    rates: Iterable[Rate], scalars: ScalarPrinter = SCALARS, logs: Fraction | int = 0
) -> BracketBox:
    logarithm = [(sp.log(n), Fraction(logs))] if logs else []
    sizes = (scalars.quotient(Fraction(1), powers_of_sizes(rate) + logarithm) for rate in rates)
    return BracketBox(unbracketed(sum_of(map(plus, sizes))), "tall")


def powers_of_sizes(rate: Rate) -> list[tuple[sp.Expr, Fraction]]:
    return [pair for pair in zip((n, m, n - m), rate, strict=True) if pair[1]]
