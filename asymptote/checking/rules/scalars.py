"""Rules for numbers, fractions, binomial coefficients, functions, remainders and limits."""

from dataclasses import replace
from itertools import takewhile

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.language.scalars import scalar_value
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import delta
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import (
    BARS,
    NORM,
    Expression,
    Item,
    in_brackets,
    items_within,
    lone_item,
)
from asymptote.checking.latex.tokens import spelled
from asymptote.checking.latex.typography import usual
from asymptote.checking.rates import StatedRemainder, rates_of
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import HIGHEST_DEGREE, Reading, logarithm, total
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.reading.sizes import power_of_n, sizes
from asymptote.checking.symbols.meanings import POINTS, SMALL, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.checking.symbols.usual import SPECIAL_FUNCTIONS
from asymptote.errors import NotationError
from asymptote.results import verbs

_LONGEST_NUMBER = 40
_LARGEST_FACTORIAL = 100
_WHOLE_ARGUMENT = "Expected its whole argument in brackets, with any power inside."
_SPECIAL = {"Gamma": sp.gamma, "arctan": sp.atan} | {
    name: getattr(sp, name) for name in SPECIAL_FUNCTIONS
}


def number(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A numeral, a size such as n, or a constant."""
    context = reader.context
    if symbol.name == "0":  # any size below it is the one that its neighbours have
        symbol = replace(symbol, sub=())
    has_arguments = rest and rest[0].is_bracket and rest[0].separators and not symbol.is_number
    if symbol.sub or symbol.marks.strip("T") or symbol.accents or has_arguments:
        return None
    if symbol.value is sp.E:
        return _exponential(reader, reader.script(symbol.sup)) if symbol.sup else None
    if symbol.is_number:
        value = numeral(symbol, rest)
        if rest and rest[0].name == "!":
            rest.popleft()
            value = sp.factorial(_small_whole(value))
        return reader.decorated(value, symbol)
    is_open = symbol.role is Role.DIMENSION and not symbol.is_declared
    if is_open and reader.table.may_also_be(symbol, Role.DENSITY) and _is_density(reader, rest):
        return None
    known = {
        Role.SIZE: n,
        Role.LEFT_OUT: reader.size,
        Role.DIMENSION: context.size_of(
            Axis.NUISANCE if context.has_moment_function else Axis.PARAMETERS
        ),
        Role.MOMENT_COUNT: context.dimension,
        Role.RESTRICTIONS: context.size_of(Axis.INTEREST),
        Role.FOLDS: sp.Integer(context.settings.folds or 0),
        Role.CONSTANT: sp.Symbol(str(symbol.value)),
    }
    return reader.decorated(known.get(symbol.role, symbol.value), symbol)


def _is_density(reader: Reader, rest: Items) -> bool:
    """Whether data follow in brackets, or a point alone."""
    if not rest or not rest[0].is_bracket:
        return False
    roles, given = (Role.SAMPLE, Role.OBSERVATION, Role.DATA), rest[0].parts[0]
    alone = (*POINTS, Role.DEFINED) if lone_item(given) and rest[0].is_bare else ()
    return reader.may_be(given[0].items[0], *roles, *alone)


def numeral(item: Item, rest: Items) -> sp.Rational:
    if len(item.name) > _LONGEST_NUMBER:
        raise NotationError(f"A number has passed the limit of {_LONGEST_NUMBER} digits.")
    if rest and rest[0].is_number and not rest[0].sub:
        raise NotationError(r"Expected \cdot between two numbers.")
    if (
        rest
        and rest[0].name == r"\frac"
        and spelled(rest[0].tokens[1:]).replace("}{", "")[1:-1].isdigit()
    ):
        raise NotationError(r"Is this a sum or a product? Expected + or \cdot before the fraction.")
    return sp.Rational(item.name)


def _small_whole(value: sp.Expr) -> int:
    if not value.is_Integer or abs(value) > _LARGEST_FACTORIAL:
        raise NotationError(f"Expected a whole number up to the limit of {_LARGEST_FACTORIAL}.")
    return int(value)


def command(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.sub and symbol.name != r"\sqrt":
        return None
    if symbol.name == r"\frac" and symbol.sup:
        raise NotationError("Expected brackets around a fraction that has a power.")
    if symbol.name == r"\frac" and all(map(_is_differential, symbol.parts)):
        raise NotationError("Expected a derivative by a symbol, such as the parameter.")
    parts = [reader.sum(part) for part in symbol.parts]
    if symbol.name == r"\frac":
        if reader.context.is_approximate:
            parts[0] = as_count(parts[0])
        return reader.decorated(reader.quotient(*parts), symbol)
    if symbol.name == r"\sqrt":
        if symbol.sub and parts[0].shape.rank != 1:
            return None
        root = matrices.power(parts[0], sp.S.Half, reader.context.vocabulary)
        return reader.decorated(reader.entry(root, pieces(symbol.sub)), symbol)
    top, bottom = (part.constant("a binomial coefficient") for part in parts)
    return reader.decorated(binomial(top, bottom), symbol)


def _is_differential(part: Expression) -> bool:
    """No one leaves the dimension d uncancelled above and below the line."""
    first, *others = part[0].items
    return first.name == "d" and first.is_bare and bool(others) and not part[1:]


def as_count(value: Reading) -> Reading:
    """n - 1 or n - d as one factor. An approximation does not speak of their second term."""
    is_count = value.is_constant and not (value.value - n).has(n) and not value.bounds
    return value.whole() if is_count else value


def binomial(top: sp.Expr, bottom: sp.Expr) -> Reading:
    """A polynomial, or a rational multiple of binomial(n, size), which is left as a symbol."""
    top, bottom = sp.expand(top), sp.expand(bottom)
    bottom = min(bottom, top - bottom, key=_bulk)
    if bottom.is_number:
        count = _small_whole(bottom)
        value = sp.ff(top, count) / sp.factorial(count) if count >= 0 else sp.S.Zero
        return Reading(value, degree=min(abs(count) + 1, HIGHEST_DEGREE))
    shift, size = bottom.as_coeff_Add()
    above, below = _small_whole(top - n), _small_whole(shift)
    ratio = sp.rf(n + 1, above) / (sp.rf(size + 1, below) * sp.rf(n - size + 1, above - below))
    return Reading(ratio, scale=sp.Symbol(f"binomial(n, {size})", positive=True))


def _bulk(size: sp.Expr) -> tuple[int, sp.Expr]:
    """Which of a size and its complement names their binomial: m, n/5 or n/K before the rest."""
    share = size.coeff(n)
    return len(size.free_symbols), sp.count_ops(share) if share.free_symbols else abs(share)


def elementary(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    name = symbol.name.lstrip("\\")
    if symbol.sub or symbol.marks or symbol.accents:
        return None
    if name in ("sgn", "sign"):
        return None if symbol.sup else _signed_root(reader, rest)
    if name == "dim":
        return reader.decorated(_dimension(reader, rest), symbol)
    if name in _SPECIAL:
        return _special(reader, symbol, rest)
    if len(rest) == 2 and rest[0].is_number and rest[1].name == r"\pi":
        rest.append(in_brackets([rest.popleft(), rest.popleft()]))
    require_whole_argument(rest)
    argument = reader.factor(rest).scalar(f"the argument of {name}")
    if name == "exp":
        return reader.decorated(_exponential(reader, argument), symbol)
    if reader.is_scalar and not reader.context.settings.model and _is_unbounded(argument):
        # As a determinant of size 1, its logarithm can hold log n.
        return reader.decorated(verbs.logdet(argument.statistic**1 * delta("rs")), symbol)
    return reader.decorated(logarithm(argument, reader.log_n), symbol)


def require_whole_argument(rest: Items) -> None:
    """In log 2x and log(x)², authors differ on what the function is given."""
    if not rest or (rest[0].is_number and len(rest) > 1) or (rest[0].is_bracket and rest[0].sup):
        raise NotationError(_WHOLE_ARGUMENT)


def _is_unbounded(argument: Reading) -> bool:
    """Whether a statistic grows or shrinks as a power of n."""
    is_plain = isinstance(argument.value, Statistic) and argument.log_factor is None
    return is_plain and not argument.bounds and bool(power_of_n(argument.value))


def _dimension(reader: Reader, rest: Items) -> sp.Expr:
    """That of the parameter space, of its null part Θ₀, or of a vector."""
    if not rest:
        raise NotationError(r"Expected a space or a vector, as in \dim\Theta.")
    require_whole_argument(rest)
    given = lone_item(rest[0].parts[0]) if rest[0].is_bracket else rest[0]
    if given and given.name in (r"\Theta", r"\Omega") and not reader.table.matches(given):
        axis = {"": Axis.PARAMETERS, "0": Axis.NUISANCE}.get(spelled(given.sub))
        if axis and not (given.sup or given.marks or given.accents):
            rest.popleft()
            return reader.context.size_of(axis)
    shape = reader.factor(rest).shape
    if shape.rank > 1:
        raise NotationError(r"Expected a space or a vector, as in \dim\Theta.")
    return reader.context.size_of(shape.axes[0]) if shape.rank else sp.S.One


def _signed_root(reader: Reader, rest: Items) -> Reading:
    """sgn(s) √W. A sign alone has no series."""
    if len(rest) > 1 and rest[0].is_bracket and rest[0].is_bare:
        sign, root = (
            as_statistic(reader.factor(rest).scalar("a signed root").plain("a signed root"))
            for _ in range(2)
        )
        node = unwrapped(root.node)
        if isinstance(node, nodes.Power) and 2 * node.exponent == 1:
            return Reading(verbs.signed_root(replace(root, node=node.body), sign))
    raise NotationError(r"Expected a signed root, as in \operatorname{sgn}(s) \sqrt{W}.")


def _exponential(reader: Reader, argument: Reading) -> Reading:
    """That of a log-likelihood is a density. It is held by its logarithm, as any other may be."""
    if argument.bounds:  # exp{a + O(x)} is exp(a) {1 + O(x)}, if x does not grow
        if not all(StatedRemainder(Rate()).covers(x, PROPORTIONAL) for x in argument.bounds):
            raise NotationError("Expected a remainder in an exponent to stay bounded.")
        error = Reading(sp.S.One, bounds=argument.bounds)
        return _exponential(reader, replace(argument, bounds=())) * error
    value = as_statistic(argument.scalar("an exponent").plain("an exponent"))
    node = value.node
    node = nodes.without_brackets(node)
    is_apart = not reader.context.settings.model or (
        isinstance(node, nodes.Derivative) and not node.letters
    )
    parts = (
        x for x in nodes.walk(value.node) if isinstance(x, nodes.Derivative | nodes.Coordinate)
    )
    if is_apart and any(not getattr(x, "function", None) for x in parts):
        return Reading(sp.S.One, log_factor=value)
    return Reading(verbs.exp(value))


def _special(reader: Reader, symbol: Symbol, rest: Items) -> Reading:
    function = _SPECIAL[symbol.name.lstrip("\\")]
    brackets = rest.popleft() if rest and rest[0].is_bracket else None
    if not brackets or not brackets.is_bare or "-" in spelled(symbol.sup):
        raise NotationError(_WHOLE_ARGUMENT)
    arguments = [reader.sum(part).constant("an argument") for part in brackets.parts]
    if len(arguments) not in function.nargs or brackets.separators.strip(","):
        raise NotationError(f"Expected {min(function.nargs)} argument(s).")
    for number in sp.Tuple(*arguments).atoms(sp.Rational):
        _small_whole(sp.floor(number))
    return reader.decorated(scalar_value(function(*arguments)), symbol)


def remainder(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """O or o, with any subscript, of a power of n or of a statistic such as ‖θ̂ - θ‖²."""
    if symbol.sup or symbol.accents or symbol.marks:
        return None
    if rest and rest[0].name in (BARS, NORM):
        rest[0] = in_brackets([rest[0]])
    if not rest or not rest[0].is_bracket:
        raise NotationError("Expected an order in brackets, as in O(n^{-1}).")
    inner, (inside, *_) = replace(reader, is_order=True, varied=None), rest.popleft().parts
    # Each term of a sum counts by itself, but a difference counts as a whole.
    terms = [inside] if any(term.negative for term in inside) else [(term,) for term in inside]
    orders = [inner.sum(term) for term in terms]
    # A density or n^{-d/2} has no order of its own, but only beside another.
    factor = None if orders[1:] or reader.context.settings.model else orders[0].log_factor
    orders = orders if factor is None else [replace(orders[0], log_factor=None)]
    found = [size for order in orders for size in sizes(order.plain("an order"))]
    is_of_step = any(reader.may_be(x, *SMALL, *POINTS) for x in items_within(inside))
    if is_of_step and reader.context.has_fixed_size:
        # With n fixed, the next term's coefficient may be a total, and the last one's a mean.
        (slack,) = rates_of(1 / sp.sqrt(n) if symbol.name == "o" else n)
        found = [replace(size, rate=size.rate.times(slack)) for size in found]
    bounds = tuple(replace(size, strict=symbol.name == "o") for size in found)
    return Reading(sp.S.Zero, log_factor=factor, bounds=bounds, summands=())


def limit(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The limit as n grows, or as a step vanishes, differs from the sequence by o(1)."""
    script = symbol.sub
    variable = tuple(takewhile(lambda token: usual(token.text) != r"\to", script))
    is_small = variable and reader.may_be(reader.formula(variable)[0].items[0], *SMALL)
    end = spelled(script[len(variable) + 1 :]).strip("^{+}")
    if script and not (end == "0" if is_small else reader.is_size(variable) and end == r"\infty"):
        raise NotationError(
            r"Expected a limit as the sample size grows, as in \lim_{n \to \infty}; or as h tends "
            "to 0, with `% asymptote let h be a small constant`."
        )
    if not rest:
        raise NotationError("Expected something after the limit.")
    vanishing = Reading(
        sp.S.Zero, bounds=(StatedRemainder(rates_of(sp.S.One)[0], True),), summands=()
    )
    return total([reader.product(rest), vanishing])
