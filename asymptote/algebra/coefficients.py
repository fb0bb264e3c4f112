"""Exact coefficients: rational functions of n, m and any other scalars.

A coefficient that is a plain number stays a flint rational, which is many times faster.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from math import prod, ulp
from typing import Any, TypeAlias

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from asymptote.errors import NotationError
from asymptote.limits import remembered

n = sp.Symbol("n", positive=True, integer=True)
m = sp.Symbol("m", positive=True, integer=True)
d = sp.Symbol("d", positive=True, integer=True)
d_interest = sp.Symbol("d_psi", positive=True, integer=True)

Atoms: TypeAlias = tuple[sp.Expr, ...]
Factors: TypeAlias = tuple[tuple[sp.Expr, int], ...]
ZERO, ONE = fmpq(0), fmpq(1)


class Ratio:
    """A non-constant rational function in lowest terms. Its variables are n, m and `atoms`."""

    def __init__(self, numerator: fmpq_mpoly, denominator: fmpq_mpoly, atoms: Atoms) -> None:
        self.numerator, self.denominator, self.atoms = numerator, denominator, atoms
        self._hash: int | None = None

    def __add__(self, other: Coefficient | int) -> Coefficient:
        if not isinstance(other, Ratio):
            return Ratio(self.numerator + self.denominator * other, self.denominator, self.atoms)
        return _add(self, other)

    def __mul__(self, other: Coefficient | int) -> Coefficient:
        if not isinstance(other, Ratio):
            if other == 1:
                return self
            return _scaled(self, other.numerator, other.denominator) if other else ZERO
        return _multiply(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Ratio:
        return Ratio(-self.numerator, self.denominator, self.atoms)

    def __sub__(self, other: Coefficient | int) -> Coefficient:
        return self + -other

    def __rsub__(self, other: fmpq | int) -> Coefficient:
        return -self + other

    def __truediv__(self, other: Coefficient | int) -> Coefficient:
        return self * (ONE * other) ** -1

    def __rtruediv__(self, other: fmpq | int) -> Coefficient:
        return self**-1 * other

    def __pow__(self, power: int) -> Coefficient:
        top, bottom = (self.numerator, self.denominator)[:: 1 if power >= 0 else -1]
        return lowest_terms(top ** abs(power), bottom ** abs(power), self.atoms)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Ratio)
            and self.atoms == other.atoms
            and self.numerator == other.numerator
            and self.denominator == other.denominator
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((str(self.numerator), str(self.denominator)))
        return self._hash

    def __repr__(self) -> str:
        return str(to_sympy(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_sympy, (to_sympy(self),)


Coefficient: TypeAlias = fmpq | Ratio


@cache
def _context(atoms: Atoms) -> fmpq_mpoly_ctx:
    # flint moves polynomials between contexts by variable name, so names must identify atoms.
    names = ["a" + sp.srepr(atom).encode().hex() for atom in atoms]
    return fmpq_mpoly_ctx.get(("n", "m", *names), "lex")


def lowest_terms(top: fmpq_mpoly, bottom: fmpq_mpoly, atoms: Atoms) -> Coefficient:
    if not bottom.is_one():
        common = top.gcd(bottom)
        common *= bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
    if top.is_constant() and bottom.is_constant():
        return top.leading_coefficient() if top else ZERO
    if atoms:
        degrees = zip(atoms, top.degrees()[2:], bottom.degrees()[2:], strict=True)
        used = tuple(atom for atom, above, below in degrees if above or below)
        if len(used) < len(atoms):
            return Ratio(*_moved(Ratio(top, bottom, atoms), used), used)
    return Ratio(top, bottom, atoms)


def _moved(ratio: Ratio, atoms: Atoms) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    if ratio.atoms == atoms:
        return ratio.numerator, ratio.denominator
    target = _context(atoms)
    return ratio.numerator.project_to_context(target), ratio.denominator.project_to_context(target)


@remembered
def _union(left: Atoms, right: Atoms) -> Atoms:
    return tuple(sorted({*left, *right}, key=sp.srepr))


# A derivation meets the same few rational functions again and again, and each gcd is costly.
@remembered
def _add(left: Ratio, right: Ratio) -> Coefficient:
    atoms = _union(left.atoms, right.atoms)
    (a, b), (c, e) = _moved(left, atoms), _moved(right, atoms)
    return lowest_terms(a + c, b, atoms) if b == e else lowest_terms(a * e + c * b, b * e, atoms)


# To get the same object again saves hashing it. Integers are quicker to hash than fractions.
@remembered
def _scaled(ratio: Ratio, top: int | fmpz, bottom: int | fmpz) -> Ratio:
    return Ratio(ratio.numerator * fmpq(top, bottom), ratio.denominator, ratio.atoms)


@remembered
def _multiply(left: Ratio, right: Ratio) -> Coefficient:
    atoms = _union(left.atoms, right.atoms)
    (a, b), (c, e) = _moved(left, atoms), _moved(right, atoms)
    return lowest_terms(a * c, b * e, atoms)


def _variable(position: int, atoms: Atoms = ()) -> Ratio:
    context = _context(atoms)
    return Ratio(context.gen(position), context.constant(1), atoms)


N, M, D = _variable(0), _variable(1), _variable(2, (d,))


def exact(number: object) -> sp.Expr:
    """A number or SymPy scalar with each float read as the fraction or decimal that it shows."""
    value = sp.sympify(number, strict=True)
    return value.xreplace({x: _fraction_shown(x) for x in value.atoms(sp.Float)})


def _fraction_shown(number: sp.Float) -> sp.Rational:
    """1 / 3 is a third and 0.1 + 0.2 is 3/10, but a float near no short fraction is its decimal.

    One of over 15 digits was computed and not typed, and is the binary number that it is.
    """
    value = float(number)
    if number._prec > 53 or not 1e-300 < abs(value) < 1e300:
        return sp.Rational(str(number))
    short = Fraction(value).limit_denominator(10**4)
    if short.denominator > 1 and abs(short.numerator) < 10**8 and abs(short - value) <= ulp(value):
        return sp.Rational(short)
    return sp.Rational(repr(value) if float(f"{value:.15g}") == value else Fraction(value))


@remembered
def from_sympy(expression: sp.Expr) -> Coefficient:
    """Read a SymPy scalar. Whatever is not a sum, product or whole power becomes an atom."""
    if expression.is_Rational:
        return fmpq(int(expression.p), int(expression.q))
    if expression in (n, m):
        return N if expression == n else M
    if expression.is_Add:
        return sum(map(from_sympy, expression.args), ZERO)
    if expression.is_Mul:
        return multiplied(map(from_sympy, expression.args))
    if expression.is_Pow and expression.exp.is_Integer:
        return from_sympy(expression.base) ** int(expression.exp)
    if expression.has(n, m):
        raise NotationError(
            f"{expression} has no order that can be tracked: a scalar may depend on n and m "
            "only through ratios of polynomials and their square roots."
        )
    return _variable(2, (expression,))


def to_sympy(coefficient: Coefficient) -> sp.Expr:
    """The coefficient as a SymPy expression, factored."""
    if not isinstance(coefficient, Ratio):
        return sp.Rational(int(coefficient.p), int(coefficient.q))
    number, factors = factored(coefficient)
    pieces = [base**power for base, power in factors]
    if number == 1 or len(pieces) > 1 or not pieces[0].is_Add:
        return sp.Mul(to_sympy(number), *pieces)
    return sp.Mul(to_sympy(number), *pieces, evaluate=False)


def as_fraction(number: fmpq | sp.Rational) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def factored(coefficient: Coefficient) -> tuple[fmpq, Factors]:
    """A number, and irreducible polynomials with their exponents; n leads with a plus sign."""
    return _factored(coefficient) if isinstance(coefficient, Ratio) else (coefficient, ())


@remembered
def _factored(coefficient: Ratio) -> tuple[fmpq, Factors]:
    variables = (n, m, *coefficient.atoms)

    def written(polynomial: fmpq_mpoly) -> sp.Expr:
        return sp.Add(*(
            sp.Mul(to_sympy(number), *map(sp.Pow, variables, map(int, powers)))
            for powers, number in polynomial.terms()
        ))  # fmt: skip

    top, above = coefficient.numerator.factor()
    bottom, below = coefficient.denominator.factor()
    factors = [(written(base), int(power)) for base, power in above]
    factors += [(written(base), -int(power)) for base, power in below]
    return top / bottom, tuple(factors)


def multiplied(factors: Iterable[Coefficient]) -> Coefficient:
    return prod(factors, start=ONE)


def falling(start: Coefficient, length: int) -> Coefficient:
    """start (start - 1) ... (start - length + 1)."""
    return multiplied(start - step for step in range(length))
