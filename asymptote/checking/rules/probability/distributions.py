"""Rules for the normal and chi-square distribution functions, their densities and quantiles.

Their values at a point are unknown numbers, whose coefficients must agree. The recurrences in the
degrees of freedom leave at most three for each point, and Taylor's series takes out a small shift.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, reduce
from itertools import pairwise, product
from math import ceil, prod
from operator import add
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import Expression, Item
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, rates
from asymptote.checking.reading.vocabulary import Vocabulary
from asymptote.checking.rules.inputs.points import point as point_named
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.results.verbs import exp, expand, sqrt

MOST_STEPS = 2
_USUAL_LEVEL = sp.Rational(1, 20)
_MOST_STEPS_IN_FREEDOM = 12
# How far a typed level may be from the true one, as a share of the smaller tail.
_ROUNDING_OF_LIMIT, _ROUNDING_OF_APPROXIMATION = 0.02, 0.1
_COUNTS = (Role.DIMENSION, Role.RESTRICTIONS, Role.DEFINED)
_POINT, _SHIFT, _RAISE, _CDF, _DENSITY, _NEXT = sp.symbols("y shift S G g h", cls=sp.Dummy)


def stated_steps(reader: Reader) -> int:
    """How many powers of n^{-1/2} the claim's remainder leaves to be compared."""
    context, stated = reader.context, []
    for sign, order in pairwise(context.items):
        if reader.may_be(sign, Role.REMAINDER) and order.is_bracket:
            sizes = rates(reader.sum(order.parts[0]).plain("an order"))
            halves = -2 * max((x.at(PROPORTIONAL) for x in sizes), default=0)
            stated.append(max(1, ceil(halves) - (sign.name == "O")))
    return max(stated, default=1 if context.is_limit else MOST_STEPS)


def scalar_in(reader: Reader, formula: Expression, use: str) -> Statistic:
    return as_statistic(reader.sum(formula).scalar(use).plain(use)) ** 1


class _Argument(NamedTuple):
    """A bounded constant: its terms of order one, and the `small` rest."""

    main: Statistic
    small: Statistic
    # The powers of n^{-1/2} in the rest; None if it is zero.
    halves: Fraction | None

    @classmethod
    def of(cls, value: Statistic) -> "_Argument":
        grows = any(x.at(PROPORTIONAL) > 0 for x in rates(value))
        main = expand(value, order=0).formula
        if nodes.randomness(main.node) or value.free or grows:
            raise NotationError("Expected a bounded constant in a distribution function.")
        small = (value - main) ** 1
        sizes = [x.at(PROPORTIONAL) for x in rates(small)]
        return cls(main**1, small, max(-2 * max(sizes), Fraction(1)) if sizes else None)

    def taylor_terms(self, steps: int) -> Iterator[tuple[int, Fraction, Statistic]]:
        """Each power of the rest that matters, its size, and its value over the factorial."""
        yield 0, Fraction(), as_statistic(1)
        for k in range(1, int(steps / self.halves) + 1 if self.halves else 0):
            yield k, k * (self.halves or Fraction()), self.small**k / sp.factorial(k)


class _Quantile(NamedTuple):
    """The chance `below` it, under the normal law or the chi-square with this `freedom`."""

    below: sp.Expr
    freedom: sp.Expr | None = None


def _quantiles(context: Context) -> dict[sp.Symbol, _Quantile]:
    known: dict[sp.Symbol, _Quantile] = context.once("quantiles", dict)
    return known


def _typed_level(context: Context, point: Statistic, cdf: sp.Expr) -> sp.Expr | None:
    """1.96 is a rounded quantile. So its chance is the claim's own 0.975, or what 0.95 implies."""
    typed = [sp.Rational(x.name) for x in context.items if x.is_number and "." in x.name]
    if not typed or (number := _number(point.node)) is None:
        return None
    if not (chance := cdf.subs(_POINT, number).evalf()).is_Float:
        return None
    share = _ROUNDING_OF_LIMIT if context.is_limit else _ROUNDING_OF_APPROXIMATION
    for level in (y for x in typed for y in (x, 1 - x, x / 2, 1 - x / 2, (1 - x) / 2, (1 + x) / 2)):
        if abs(chance - level) <= share * min(level, 1 - level):
            context.assumed.append(f"a chance of {float(chance):.5g} rounded to {float(level):g}")
            return level
    return None


def _number(node: nodes.Node) -> sp.Expr | None:
    parts = [_number(x) for x in node.children()]
    match node:
        case _ if None in parts:
            return None
        case nodes.Scalar(value):
            return value if value.is_number else None
        case nodes.Sum() | nodes.Product():
            return (sp.Add if isinstance(node, nodes.Sum) else sp.Mul)(*parts)
        case nodes.Power(_, exponent):
            return sp.Pow(*parts, sp.Rational(exponent))
        case nodes.Function(name):
            return getattr(sp, name)(*parts)
    return None


def _at_usual_level(value: sp.Expr) -> sp.Expr:
    return value.subs(dict.fromkeys(value.free_symbols, _USUAL_LEVEL))


def is_level(value: Reading) -> bool:
    """Whether it is a chance, such as 0.05 or 1 - α."""
    if not value.is_constant or (level := value.constant("a level")).has(n, d, d_interest):
        return False
    return bool(0 < _at_usual_level(level) < 1)


def quantile(
    context: Context, name: str, level: sp.Expr, freedom: sp.Expr | None, is_settled: bool = False
) -> sp.Expr:
    """The levels α and 1 - α both give the upper point, unless the claim fails so."""
    is_upper = bool(_at_usual_level(level) < sp.S.Half)
    is_upper ^= not is_settled and bool(
        context.choose(name, "is the upper point", "is the lower point")
    )
    wanted, known = (
        _Quantile(sp.expand(1 - level if is_upper else level), freedom),
        _quantiles(context),
    )
    for symbol, each in known.items():
        if each == wanted:
            return symbol
        if freedom is None and each == _Quantile(1 - wanted.below):
            return -symbol
    known[symbol := context.unknown_value(name)] = wanted
    return symbol


def normal_quantile(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not symbol.sub or symbol.marks or symbol.accents:
        return None
    level = reader.script(symbol.sub).constant("the level of a quantile")
    name = written(replace(symbol.whole, sup=()).tokens)
    return reader.decorated(quantile(reader.context, name, level, None), symbol)


def _latex(context: Context, value: Statistic) -> str:
    return context.with_unknown_values(value.latex(None))


def _normal_values(context: Context, point: Statistic) -> tuple[sp.Expr, sp.Expr]:
    """Φ and φ there."""
    if not point.normal_form:
        return sp.S.Half, 1 / sp.sqrt(2 * sp.pi)
    known: list[tuple[Statistic, sp.Expr, sp.Expr]] = context.once("normal points", list)
    for other, below, density in known:
        if point in (other, -other):
            return below if point == other else 1 - below, density
    shown = _latex(context, point)
    below, density = (context.unknown_value(rf"{name}({shown})") for name in (r"\Phi", r"\phi"))
    below = _typed_level(context, point, sp.erfc(-_POINT / sp.sqrt(2)) / 2) or below
    for symbol, (chance, freedom) in _quantiles(context).items():
        if freedom is None and point in (as_statistic(symbol), as_statistic(-symbol)):
            below = chance if point == as_statistic(symbol) else 1 - chance
    known.append((point, below, density))
    return below, density


def normal(reader: Reader, point: Statistic, rank: int) -> Statistic:
    """Φ at a point, or for rank 1 its density."""
    argument = _Argument.of(point)
    below, density = _normal_values(reader.context, argument.main)

    def derivative(order: int) -> Statistic:
        slope = sp.hermite_prob(order - 1, -_POINT) * density if order else below
        return _filled(slope, {_POINT: argument.main})

    terms = argument.taylor_terms(stated_steps(reader))
    return reduce(add, (derivative(rank + k) * power for k, _, power in terms)) ** 1


def normal_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not rest or not rest[0].is_bracket or rest[0].separators or symbol.sub or symbol.marks:
        return None
    if not (symbol.accents or symbol.value) and pieces(symbol.sup) == ["-", "1"]:
        name, level = written((*symbol.whole.tokens, *rest[0].tokens)), reader.sum(rest[0].parts[0])
        chance = level.constant("the level of a quantile")
        upper = quantile(reader.context, name, chance, None, is_settled=True)
        return reader.decorated(
            -upper if _at_usual_level(chance) < sp.S.Half else upper, rest.popleft()
        )
    if symbol.accents or "-" in "".join(x.text for x in symbol.sup):
        return None
    brackets = rest.popleft()
    value = normal(reader, scalar_in(reader, brackets.parts[0], "a point"), symbol.value)
    return reader.decorated(reader.decorated(value, symbol), brackets)


def _filled(formula: sp.Expr, values: Mapping[sp.Expr, Statistic]) -> Statistic:
    """A polynomial in some symbols and their reciprocals, with statistics in their places."""
    found = as_statistic(0)
    for term in sp.Add.make_args(sp.expand(formula)):
        multiple, rest = sp.factor(term).as_independent(*values, as_Add=False)
        powers = (values[x] ** k for x, k in rest.as_powers_dict().items() if x in values)
        found += prod(powers, start=as_statistic(multiple))
    return found**1


@cache
def _density(freedom: sp.Expr, steps: int, top: int | None) -> sp.Expr:
    """g_{k + 2 steps}, by y g_{k-2} = (k - 2) g_k + λ g_{k+2}.

    A central one is a multiple of g_k. A noncentral one is given by those at `top` - 1 and `top`
    steps, which are so high that no usual series needs a division by λ.
    """
    start, own = 0 if top is None else top - 1, freedom + 2 * steps

    def beside(offset: int) -> sp.Expr:
        return _density(freedom, steps + offset, top)

    if steps in (start, top):
        return _DENSITY if steps == start else _NEXT
    if steps < start:
        return sp.expand((own * beside(1) + (0 if top is None else _SHIFT * beside(2))) / _POINT)
    if top is None:
        return _POINT * beside(-1) / (own - 2)
    return sp.expand((_POINT * beside(-2) - (own - 4) * beside(-1)) / _SHIFT)


class _Family(NamedTuple):
    """The functions at one point and noncentrality, whose degrees of freedom differ by twos."""

    freedom: sp.Expr
    top: int | None
    values: dict[sp.Expr, Statistic]

    def cdf(self, freedom: sp.Expr) -> sp.Expr:
        """By G_{k+2} = G_k - 2 g_{k+2}."""
        steps = int(sp.expand(freedom - self.freedom) / 2)
        if abs(steps) > _MOST_STEPS_IN_FREEDOM:
            raise NotationError("Expected degrees of freedom that are closer to each other.")
        between = range(min(steps, 0) + 1, max(steps, 0) + 1)
        return _CDF - 2 * sp.sign(steps) * sum(_density(self.freedom, k, self.top) for k in between)


def _family(reader: Reader, freedom: sp.Expr, point: Statistic, shift: Statistic) -> _Family:
    known: list[_Family] = reader.context.once("chi-square points", list)
    for each in known:
        is_alike = (each.values[_POINT], each.values[_SHIFT]) == (point, shift)
        if is_alike and sp.expand(freedom - each.freedom).is_even:
            return each
    known.append(_new_family(reader, freedom, point, shift))
    return known[-1]


def _new_family(reader: Reader, freedom: sp.Expr, point: Statistic, shift: Statistic) -> _Family:
    context, is_central = reader.context, not shift.normal_form
    if not point.normal_form:
        raise NotationError("Expected a point in a chi-square's function that stays above zero.")
    given = {_POINT: point, _SHIFT: shift}
    arguments = _latex(context, point) + ("" if is_central else f"; {_latex(context, shift)}")

    def unknown(name: str, own: sp.Expr) -> Statistic:
        index = _latex(context, as_statistic(own))
        return as_statistic(context.unknown_value(f"{name}_{{{index}}}({arguments})"))

    if is_central and freedom.is_number:
        cdf = sp.lowergamma(freedom / 2, _POINT / 2) / sp.gamma(freedom / 2)
        if level := _typed_level(context, point, cdf):
            values = {_CDF: as_statistic(level), _DENSITY: unknown("g", freedom)}
            return _Family(freedom, None, given | values)
    for symbol, (below, own) in _quantiles(context).items() if is_central else ():
        if own is not None and point == as_statistic(symbol) and sp.expand(freedom - own).is_even:
            values = {_CDF: as_statistic(below), _DENSITY: unknown("g", own)}
            return _Family(own, None, given | values)
    if freedom.is_odd and context.roles & {Role.NORMAL_FUNCTION, Role.QUANTILE}:
        if not is_central:
            raise NotationError("Expected a noncentral law by its chi-square, with no normal law.")
        root = _root(context, point)
        below, density = _normal_values(context, root)
        values = {_CDF: as_statistic(2 * below - 1), _DENSITY: (density / root) ** 1}
        return _Family(sp.S.One, None, given | values)
    if freedom.is_even and is_central:
        tail = exp(-point / 2)
        return _Family(sp.Integer(2), None, given | {_CDF: 1 - tail, _DENSITY: tail / 2})
    if is_central:
        values = {_CDF: unknown("G", freedom), _DENSITY: unknown("g", freedom)}
        return _Family(freedom, None, given | values)
    top = 3 * stated_steps(reader)
    lower, upper = (unknown("g", freedom + 2 * k) for k in (top - 1, top))
    values = {_CDF: unknown("G", freedom), _DENSITY: lower, _NEXT: upper}
    return _Family(freedom, top, given | values)


def _root(context: Context, square: Statistic) -> Statistic:
    """A constant is taken to be positive, and so is a quantile above the median."""
    if (value := Vocabulary().ratio(square, as_statistic(1))) is None:
        return expand(sqrt(square)).formula ** 1
    lower = [x for x, y in _quantiles(context).items() if _at_usual_level(y.below) < sp.S.Half]
    root = sp.powdenest(sp.sqrt(value), force=True)
    return as_statistic(root.subs({x: -x for x in lower}))


@dataclass(frozen=True, eq=False)
class ChiSquareFunction:
    """G_k(`point`) with the noncentrality `shift`, or for `rank` 1 its density."""

    reader: Reader
    freedom: sp.Expr
    point: Statistic
    shift: Statistic
    rank: int = 0

    def differenced(self, power: int = 0) -> Statistic:
        """Δ^power of it. If S adds 2 to k, ∂/∂x is (1/S - 1)/2 and ∂/∂λ is (S - 1)/2."""
        if not (self.rank or self.point.normal_form):
            return as_statistic(0)
        point, shift = _Argument.of(self.point), _Argument.of(self.shift)
        family = _family(self.reader, self.freedom, point.main, shift.main)
        steps, found = stated_steps(self.reader), as_statistic(0)
        pairs = product(point.taylor_terms(steps), shift.taylor_terms(steps))
        for (j, size, by_point), (k, other_size, by_shift) in pairs:
            if size + other_size <= steps:
                operator = ((1 / _RAISE - 1) / 2) ** (j + self.rank) * (_RAISE - 1) ** (k + power)
                terms = (x.as_coeff_exponent(_RAISE) for x in sp.Add.make_args(operator.expand()))
                formula = sum(x * family.cdf(self.freedom + 2 * by) for x, by in terms) / 2**k
                found += _filled(formula, family.values) * by_point * by_shift
        return found**1

    def reading(self) -> Reading:
        return Reading(self.differenced(), origin=self)


def degrees_of_freedom(given: Reading) -> sp.Expr:
    freedom = given.constant("the degrees of freedom")
    if freedom.has(n) or (freedom.is_number and not (freedom.is_Integer and freedom > 0)):
        raise NotationError("Expected degrees of freedom that are fixed, whole and positive.")
    return freedom


def noncentrality(reader: Reader, given: Reading) -> Reading:
    is_halved = reader.context.choose("the noncentrality", "is that of the mean", "is halved")
    return Reading(sp.Integer(1 + is_halved)) * given.scalar("a noncentrality").whole()


def chi_square_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """G_k(x) or g_k(x). Any noncentrality follows k, or x."""
    if not (symbol.sub and rest and rest[0].is_bracket) or symbol.accents or symbol.marks:
        return None
    is_index = not any(
        x.isdigit() or reader.may_be(Item(x, ()), *_COUNTS) for x in pieces(symbol.sub)
    )
    if symbol.name == "g" and (is_index or point_named(reader, rest[0].parts[0])):  # of a smooth g
        return None
    brackets = rest.popleft()
    (freedom, *below), (at, *after) = reader.listed(symbol.sub), brackets.parts
    shifts = [noncentrality(reader, reader.sum(x)) for x in (*below, *after)]
    if shifts[1:]:
        raise NotationError(r"Expected G_k(x), or with a noncentrality G_k(x; \lambda).")
    function = ChiSquareFunction(
        reader,
        degrees_of_freedom(reader.sum(freedom)),
        scalar_in(reader, at, "a point"),
        as_statistic(shifts[0].plain("a noncentrality") if shifts else 0),
        int(symbol.role is Role.CHI_SQUARE_DENSITY),
    )
    return reader.decorated(reader.decorated(function.reading(), symbol), brackets)
