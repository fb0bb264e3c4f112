"""A function as it stands on the page: at which point it is taken, and of which data."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, enclosed
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, split
from asymptote.checking.latex.syntax import Item, items_within, lone_item
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.rules.inputs.arguments import arguments
from asymptote.checking.rules.inputs.data import (
    data,
    leading_selector,
    listed_sample,
    selected,
    without_size,
)
from asymptote.checking.rules.inputs.indices import DOTS
from asymptote.checking.rules.inputs.points import accented_point, point_in
from asymptote.checking.symbols.meanings import DATA, Extent, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

BARE_ROW = "a symbol with no subscript", "holds all observations", "is one observation"
POINT_ACCENTS = (r"\hat", r"\tilde")
_NO_DERIVATIVE_BELOW = (
    Role.INFORMATION,
    Role.SCORE_VARIANCE,
    Role.OBSERVED_INFORMATION,
    Role.HESSIAN,
)


def count_of(rows: Observations) -> sp.Expr:
    return to_sympy(total_weight(rows.rows))


def expectation_over(rows: Observations, value: Statistic) -> Statistic:
    """Over the samples that the rows belong to, with any others held fixed."""
    return enclosed(value, nodes.Cumulant((value.node,), samples_of(rows.rows)))


def require_no_moment_function(reader: Reader) -> None:
    if reader.context.has_moment_function:
        raise ShapeError("A moment function has no likelihood. Expected this symbol's definition.")


class Call(NamedTuple):
    """A function as it stands on the page, with its accents, scripts and arguments worked out.

    `rows` is None if no data were named. `symbol` has what is left of its superscript and primes.
    """

    at: Estimate | None
    rows: Observations | None
    selector: Pieces
    indices: Pieces
    is_mean: bool
    symbol: Symbol
    brackets: Item | None

    def decorated(self, reader: Reader, value: Reading) -> Reading:
        has_power = self.symbol.sup or (self.brackets and self.brackets.sup)
        if has_power and self.symbol.meaning.is_negated:  # the reader turns the sign after this
            meaning = replace(self.symbol.meaning, is_negated=False)
            return -self._replace(symbol=replace(self.symbol, meaning=meaning)).decorated(
                reader, -value
            )
        if self.brackets and self.brackets.sup and self.symbol.sup:
            raise NotationError("Expected its point, its data and its power only once.")
        value = reader.decorated(value, self.symbol)
        if self.brackets and self.brackets.sub:
            whole = reader.decorated(value, self.brackets)
            return reader.entry(whole, pieces(self.brackets.sub))
        return reader.decorated(value, self.brackets)


def call_of(reader: Reader, symbol: Symbol, rest: Items, is_scalar: bool = True) -> Call:
    """`is_scalar` says whether the function has a meaning with no index."""
    at, rows, brackets = arguments(reader, rest)
    symbol = _without_variables(reader, symbol, bool(at))
    given = items_within(sum(brackets.parts, ())) if brackets else ()
    is_derivative = "'" in symbol.marks or set(symbol.accents) & set(DOTS)
    if is_derivative and any(reader.may_be(x, Role.PREDICTION) for x in given):
        raise NotationError("A derivative by the prediction is not read, but one by the parameter.")
    # In ℓ_θ(x) and I_θ the point stands below. In ℓ_θ(θ; x) it is a derivative's index.
    below = None if at else point_in(reader, symbol.sub)
    if below and _is_point_below(reader, symbol, rows):
        at, symbol = below, replace(symbol, sub=())
    if named := _data_below(reader, symbol):
        if rows and count_of(rows) != count_of(named):
            raise ShapeError("Expected the same data below the symbol as in its brackets.")
        rows, symbol = rows or named, replace(symbol, sub=())
    selector, indices = selector_and_indices(reader, without_size(reader, symbol.sub), is_scalar)
    if indices == ["1"] and not selector and _counts_observations(reader, symbol):
        selector, indices = ["i1"], []
    if "*" in symbol.marks and reader.context.habits.has_bootstrap:
        selector, symbol = ["w", *selector], replace(symbol, marks=symbol.marks.replace("*", ""))
    is_lone = len(selector) == 1 and not (reader.is_scalar or indices or reader.selects(*selector))
    if is_lone and rows and selector[0] not in reader.context.letters.observed:  # as in U_j(θ; Y_i)
        selector, indices = [], selector
    if selector:
        named = selected(reader, selector)
        if rows and [x.selector for x in rows.rows] != [x.selector for x in named.rows]:
            raise NotationError("Expected its point, its data and its power only once.")
        rows = rows or named
    for accent in symbol.accents:
        if accent in POINT_ACCENTS:
            if selector[:1] in (["("], ["-"]):
                raise NotationError(
                    "Is the hat the fit to all or to the rest? Expected the point after it."
                )
            if at and at != accented_point(reader, accent):
                raise NotationError("Expected its point, its data and its power only once.")
            at = accented_point(reader, accent)
        elif accent not in (r"\bar", *DOTS):
            raise NotationError(f"Expected no {accent} here, or a declaration of this symbol.")
    if not at and _may_be_at_the_fit(reader, symbol):
        at = reader.sample.mle
    is_mean = r"\bar" in symbol.accents or symbol.meaning.extent is Extent.MEAN
    return Call(at, rows, selector, indices, is_mean, symbol, brackets)


def _without_variables(reader: Reader, symbol: Symbol, has_point: bool) -> Symbol:
    """The subscript of f_{Y|X}, f_{X|θ} or I_θ(θ) only says of what it is a function."""
    groups = split([x if x not in ("|", ";", r"\rvert") else "," for x in pieces(symbol.sub)], ",")
    names = [Item("".join(x[:1]), ()) for x in groups]
    is_parameter = [len(x) == 1 and reader.may_be(Item(x[0], ()), Role.PARAMETER) for x in groups]
    if is_parameter == [True]:
        is_label = has_point and symbol.role in _NO_DERIVATIVE_BELOW
    else:
        is_label = symbol.role in (Role.DENSITY, Role.TRUE_DENSITY) and len(groups) > 1
        is_label &= all(
            (own and has_point) or reader.may_be(x, *DATA)
            for x, own in zip(names, is_parameter, strict=True)
        )
    return replace(symbol, sub=()) if is_label else symbol


def _data_below(reader: Reader, symbol: Symbol) -> Observations | None:
    """The X of I_X(θ) or f_X(x; θ). A small letter may be an index."""
    script = pieces(symbol.sub)
    if not script or script[0][0].islower() or symbol.role in (Role.FUNCTION, Role.LOSS):
        return None
    name = script[0] if script[0][0] == "\\" else script[0][0]
    is_data = reader.may_be(Item(name, ()), Role.SAMPLE, Role.OBSERVATION)
    if not is_data or "|" in script:
        return None
    others, sample = listed_sample(reader, list(reader.listed(symbol.sub)))
    return None if others[not sample :] else sample or data(reader, others[0])


def _may_be_at_the_fit(reader: Reader, symbol: Symbol) -> bool:
    """An undeclared information or Hessian that shows no point is often the one at the MLE."""
    context, roles = reader.context, (Role.INFORMATION, Role.OBSERVED_INFORMATION, Role.HESSIAN)
    is_open = not (symbol.is_declared or context.has_known_notation or reader.point)
    if not (is_open and symbol.role in roles and Role.MLE in context.roles):
        return False
    return bool(context.choose(symbol.letter, "is at the target", "is at the MLE"))


def _is_point_below(reader: Reader, symbol: Symbol, rows: Observations | None) -> bool:
    """ℓ_θ may be a derivative. Any other function, or any other point, leaves no doubt."""
    is_plain = len(pieces(symbol.sub)) == 1 and reader.may_be(
        Item(pieces(symbol.sub)[0], ()), Role.PARAMETER
    )
    is_derivative = symbol.marks.count("'") or set(symbol.accents) & set(DOTS)
    if (
        symbol.role not in (Role.LOGLIK, Role.CUMULANT, Role.MOMENT)
        or is_derivative
        or not is_plain
    ):
        return True
    # The claim shows which it is, if it has another point in that place.
    others = (x for x in reader.context.items if x.name == symbol.name and x.sub != symbol.sub)
    if any(pieces(x.sub)[1:] and point_in(reader, x.sub) for x in others):
        return True
    answers = "has the point below it", "is a derivative"
    return bool(rows) and not reader.context.choose(f"{symbol.letter}_θ", *answers, usual=2)


def _counts_observations(reader: Reader, symbol: Symbol) -> bool:
    """Whether a lone 1 below the symbol is the first observation, and not the first coordinate."""
    is_primed = bool(symbol.marks or reader.context.settings.notation.is_vidonis)
    return (reader.is_scalar and is_primed) or "1" in reader.context.letters.observed


def selector_and_indices(
    reader: Reader, script: Pieces, is_scalar: bool = True
) -> tuple[Pieces, Pieces]:
    """A lone i is an observation if the claim uses it as one elsewhere, or has no use for indices.

    `is_scalar` says whether the symbol has a meaning with no index.
    """
    selector, indices = leading_selector(reader, script[script[:1] == [","] :])  # as in ℓ_{,rs}
    if not selector and len(script) == 1:
        context, letter = reader.context, script[0]
        is_own = is_scalar and reader.active and context.settings.notation.is_vidonis
        is_usual = letter in "ijk" and (reader.is_scalar or is_own or context.is_index_free)
        if is_usual or (letter in context.letters.observed and is_letter(letter)):
            return script, []
        is_open = letter == "i" and not context.has_known_notation
        if is_open and context.choose("a lone subscript i", "is an index", "is an observation"):
            return script, []
    return selector, [] if indices == ["0"] else indices


def observations_of(reader: Reader, call: Call) -> Observations:
    is_of_one = call.symbol.meaning.extent is Extent.ONE and not call.is_mean
    if is_of_one and _is_any_row(reader, call):
        return reader.observation
    if is_of_one and call.rows in (None, reader.sample) and _is_bare_response_one_row(reader):
        return reader.context.observation("i")
    return call.rows or (reader.observation if is_of_one else reader.sample)


def _is_bare_response_one_row(reader: Reader) -> bool:
    """In a regression, s(β; y, x) is of the same row as the y and x beside it."""
    items = [x for x in reader.context.items if reader.may_be(x, Role.RESPONSE)]
    is_open = items and not reader.one and not any(x.sub or x.accents for x in items)
    return bool(is_open and reader.context.choose(*BARE_ROW))


def _is_any_row(reader: Reader, call: Call) -> bool:
    """A function of one observation is given a bare z, though z_1, ..., z_n are the sample."""
    given = map(lone_item, call.brackets.parts) if call.brackets else ()
    if not any(x and x.is_bare and reader.symbol(x, [Role.SAMPLE]) for x in given):
        return False
    if call.rows is not reader.sample or not call.symbol.is_declared:
        return False
    answers = ["is summed over the sample", "takes one observation"]
    if reader.context.roles & {Role.MEAN, Role.VARIANCE, Role.COVARIANCE}:
        answers.reverse()
    subject = f"{call.symbol.letter} of the data's bare letter"
    return answers[reader.context.choose(subject, *answers)] == "takes one observation"
