"""Rules for functions of the parameter and the data: the log-likelihood, its derivatives, the
density, losses, and smooth functions of the parameter alone."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.calculus import nodes
from asymptote.calculus.exact.weights import total_weight
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed
from asymptote.calculus.language.tensors import Estimate, Smooth
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, split, text_in
from asymptote.checking.latex.syntax import Item, items_within, lone_item
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.rules.arguments import advice_on_step, arguments
from asymptote.checking.rules.coordinates import require_index
from asymptote.checking.rules.data import (
    data,
    leading_selector,
    listed_sample,
    selected,
    without_size,
)
from asymptote.checking.rules.derivatives import derivative_by_primes
from asymptote.checking.rules.indices import DOTS, upper_indices, within_rank
from asymptote.checking.rules.points import accented_point, point_in
from asymptote.checking.symbols.meanings import DATA, Extent, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

# The name of the loss that stands for the logarithm of the true density.
TRUE_LOG_DENSITY = "logg"
BARE_ROW = "a symbol with no subscript", "holds all observations", "is one observation"
POINT_ACCENTS = (r"\hat", r"\tilde")
_ORDINAL = re.compile(r"\(([1-9])\)")
_NO_DERIVATIVE_BELOW = (
    Role.INFORMATION,
    Role.SCORE_VARIANCE,
    Role.OBSERVED_INFORMATION,
    Role.HESSIAN,
)
_RANKS = {
    Role.LOGLIK: 0,
    Role.SCORE: 1,
    Role.ESTIMATING: 1,
    Role.HESSIAN: 2,
    Role.OBSERVED_INFORMATION: 2,
}


def count_of(rows: Observations) -> sp.Expr:
    return to_sympy(total_weight(rows.rows))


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


def _derivatives_shown(reader: Reader, symbol: Symbol, rank: int) -> tuple[int, Symbol]:
    """How many derivatives its dots, primes and a raised (3) take, and the symbol without them.

    A prime on a scalar is a derivative, and on a matrix a transpose. On a vector it may be either.
    """
    count, primes = sum(DOTS.get(accent, 0) for accent in symbol.accents), symbol.marks.count("'")
    if ordinal := _ORDINAL.fullmatch(text_in(symbol.sup)):
        count, symbol = count + int(ordinal[1]), replace(symbol, sup=())
    if primes == 1 and not reader.is_scalar and rank + count:
        answers = "is a derivative", "is a transpose"
        if rank + count > 1 or reader.context.choose(f"{symbol.letter}'", *answers, usual=2):
            return count, symbol
    return count + primes, replace(symbol, marks=symbol.marks.replace("'", ""))


def tensor_of(
    reader: Reader, call: Call, rank: int, build: Callable[..., Statistic], is_lone: bool = True
) -> Reading:
    """A function of that rank with the derivatives that it shows, by its indices or as an array.

    Unless it `is_lone`, its letter with more indices stands for its derivatives too.
    """
    count, symbol = _derivatives_shown(reader, call.symbol, rank)
    indices, call = call.indices, call._replace(symbol=symbol)
    if reader.is_scalar and count and len(indices) == 1 and not is_letter(indices[0]):
        indices = []  # as in l'_theta
    is_parameter = [reader.may_be(Item(x, ()), Role.PARAMETER) for x in indices]
    if indices and all(is_parameter):  # as in ℓ_θθ
        count, indices = count + len(indices) - rank * (not is_lone), []
    if not indices:
        value = reader.array(build, rank + count, may_turn=bool(count) or rank == 1)
        return call.decorated(reader, value)
    if count and (reader.is_scalar or len(indices) != rank + count):
        if not rank:
            raise NotationError("Is the subscript a label? Expected its definition, or i.")
        if not reader.is_scalar:
            raise ShapeError("Expected indices. Primes and dots for derivatives need `d = 1`.")
        indices = indices + ["1"] * count
    if len(indices) < rank:
        raise NotationError("Expected two indices: below for the matrix, above for its inverse.")
    if len(indices) == 1 and not rank:
        require_index(
            reader, indices[0], also="xyp" + "w" * (not reader.context.has_known_notation)
        )
    if rank == 2 and text_in(symbol.sup) == "-1" and not reader.is_scalar:
        return reader.entry(call.decorated(reader, reader.array(build, 2)), indices)
    return call.decorated(reader, Reading(reader.indexed(build, within_rank(indices))))


def of_loglik(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """ℓ, the score, the Hessian, the observed information and an estimating function."""
    rank, upper = _RANKS[symbol.role], upper_indices(symbol)
    if not rank and pieces(symbol.sub) == ["0"] and not reader.context.has_known_notation:
        raise NotationError("Is this at the target, or a null model's? Expected its definition.")
    if upper and rank == 2 and len(pieces(symbol.sub)) == 1:
        symbol = replace(symbol, sub=(*symbol.sub, symbol.tokens[0]._replace(text=";")))
    call = call_of(reader, symbol, rest, is_scalar=not rank)
    rows, at = observations_of(reader, call), reader.taken_at(call.at)
    scale = (-1 if symbol.role is Role.OBSERVED_INFORMATION else 1) / (
        count_of(rows) if call.is_mean else sp.S.One
    )

    if _is_a_loss(reader, symbol):
        scale = -scale

    def scaled(value: Statistic, factor: sp.Expr) -> Statistic:
        return value if factor == 1 else factor * value

    if upper and rank == 2 and not call.indices:
        inverse = reader.indexed(partial(rows.inverse_hessian, at=at), upper)
        return reader.decorated(scaled(inverse, 1 / scale), call.brackets)
    return tensor_of(reader, call, rank, lambda x: scaled(rows.derivative(x, at), scale), rank != 1)


def _is_a_loss(reader: Reader, symbol: Symbol) -> bool:
    """Where nothing is declared and nothing speaks of a likelihood, the ℓ of ∇ℓ may be a loss."""
    context = reader.context
    if symbol.role is not Role.LOGLIK or context.has_known_notation or context.settings.model:
        return False
    others = {Role.INFORMATION, Role.OBSERVED_INFORMATION, Role.DENSITY, Role.SCORE}
    if Role.GRADIENT not in context.roles or context.roles & others or context.has_declarations:
        return False
    answers = Role.LOGLIK, f"minus {Role.LOGLIK}"
    return bool(context.choose(symbol.letter, *answers, doubt=Doubt.SYMBOL))


def expected_loglik(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A risk: the mean over new data, at a point that is held fixed."""
    call, new = call_of(reader, symbol, rest), reader.context.copy("Y", -1)
    if call.rows:
        raise ShapeError("An expected log-likelihood takes a point, and no data.")
    at = reader.taken_at(call.at)
    count = n if call.is_mean or symbol.meaning.extent is Extent.ONE else sp.S.One

    def build(letters: str) -> Statistic:
        value = new.derivative(letters, at)
        mean = enclosed(value, nodes.Cumulant((value.node,), samples_of(new.rows)))
        return mean / as_statistic(count)

    return tensor_of(reader, call, 0, build)


def density(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The likelihood and the densities are held by their logarithms."""
    has_brackets = bool(rest) and rest[0].is_bracket
    if symbol.role is not Role.LIKELIHOOD and not (
        symbol.is_declared or has_brackets or symbol.sub
    ):
        return None
    if symbol.marks.strip("'"):
        return None
    if symbol.marks or set(symbol.accents) & set(DOTS):
        return derivative_by_primes(reader, symbol, rest)
    is_joint = symbol.role is not Role.LIKELIHOOD and reader.is_size(symbol.sub[:1])  # as f_n is
    if text_in(symbol.sup)[::2] == "()" and reader.is_size(symbol.sup[1:2]):
        is_joint, symbol = True, replace(symbol, sup=())
    call = call_of(reader, symbol, rest)
    if call.indices or call.is_mean or (symbol.role is Role.TRUE_DENSITY and symbol.accents):
        advice = advice_on_step(reader, reader.formula(symbol.sub)) if "+" in call.indices else ""
        raise NotationError("Expected a density with no index or accent." + advice)
    if symbol.role is Role.LIKELIHOOD:
        rows = observations_of(reader, call)
    elif is_joint:
        rows = call.rows or reader.sample
        if count_of(rows) != n:
            raise ShapeError("With the n, this is the joint density. Expected the whole sample.")
    else:
        rows = call.rows or reader.one or (reader.sample if call.brackets else reader.observation)
    if symbol.role is not Role.TRUE_DENSITY:
        logarithm = rows.loglik(reader.taken_at(call.at))
    elif rows.population.assumptions.correct:
        logarithm = rows.loglik()
    else:
        logarithm = rows.loss(name=TRUE_LOG_DENSITY)
    return call.decorated(reader, Reading(sp.S.One, log_factor=logarithm))


def named_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """g(θ) is any smooth function, and L(θ; Y) the total of any loss.

    What the manuscript itself names may be either, or a function of the data alone.
    """
    if symbol.role is Role.FUNCTION and text_in(symbol.sup) == "-1" and not symbol.marks:
        raise NotationError(
            "An inverse function is not read. For a reciprocal, expected g(θ)^{-1}."
        )
    ahead, is_own = deque(rest), symbol.is_declared
    is_called = rest and rest[0].is_bracket
    is_number = symbol.name == r"\pi" and symbol.tokens[0].place.file  # as in 2π, on the page
    if not is_called and (not is_own or (is_number and not (symbol.marks or symbol.sub))):
        return None
    call = call_of(reader, symbol, ahead)
    is_loss = bool(call.rows) or (symbol.role is Role.LOSS and is_own)
    if not is_own and (not call.at or is_loss != (symbol.role is Role.LOSS)):
        return None
    while len(rest) > len(ahead):
        rest.popleft()
    if not (is_own or is_loss):
        _require_any_function(reader, symbol)
    if not is_loss:
        build = partial(Smooth(symbol.value).derivative, at=reader.taken_at(call.at))
        return tensor_of(reader, call, 0, build)
    rows = call.rows or reader.one or observations_of(reader, call)
    at = reader.taken_at(call.at) if call.at or not call.brackets else None
    scale = 1 / count_of(rows) if call.is_mean else None

    def of_loss(letters: str) -> Statistic:
        value = rows.derivative(letters, at, symbol.value)
        return value if scale is None else scale * value

    return tensor_of(reader, call, 0, of_loss)


def _require_any_function(reader: Reader, symbol: Symbol) -> None:
    """A claim about any g names it twice. One that names it once may say what g is."""
    context, answers = reader.context, (Role.FUNCTION, "a particular function")
    is_once = sum(item.name == symbol.name for item in context.items) == 1
    is_open = is_once and not context.has_known_notation
    if is_open and context.choose(symbol.letter, *answers, usual=2, doubt=Doubt.SYMBOL):
        raise NotationError(f"Expected its definition, as in `let {symbol.letter}(θ) = ...`.")
