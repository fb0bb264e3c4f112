"""Rules for functions of the parameter and the data: the log-likelihood, its derivatives, the
density, losses, and smooth functions of the parameter alone."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Smooth
from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Item
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader, catch_up
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis, ShapeError
from asymptote.checking.rules.derivatives.operators import derivative_by_primes
from asymptote.checking.rules.inputs.arguments import advice_on_step
from asymptote.checking.rules.inputs.calls import (
    Call,
    call_of,
    count_of,
    expectation_over,
    observations_of,
    require_no_moment_function,
)
from asymptote.checking.rules.inputs.coordinates import require_index
from asymptote.checking.rules.inputs.indices import DOTS, upper_indices, within_rank
from asymptote.checking.rules.likelihood.criteria import fitted_derivative
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import POINTS, Extent, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

# The name of the loss that stands for the logarithm of the true density.
TRUE_LOG_DENSITY = "logg"
_ORDINAL = re.compile(r"\(([1-9])\)")
_RANKS = {
    Role.LOGLIK: 0,
    Role.SCORE: 1,
    Role.ESTIMATING: 1,
    Role.HESSIAN: 2,
    Role.OBSERVED_INFORMATION: 2,
}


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
    if reader.context.has_moment_function and (count or len(indices) > rank):
        if indices or rank + count > 2:
            raise ShapeError("Beside a moment function, expected a derivative with no index.")
        whole = reader.array(build, rank + count, may_turn=True)
        return call.decorated(reader, reader.block(whole, [None] * rank + [Axis.NUISANCE] * count))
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
    if rank != 1:
        require_no_moment_function(reader)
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

    if upper and rank == 2 and not call.indices and reader.context.penalty is None:
        inverse = reader.indexed(partial(rows.inverse_hessian, at=at), upper)
        return reader.decorated(scaled(inverse, 1 / scale), call.brackets)
    return tensor_of(
        reader,
        call,
        rank,
        lambda x: scaled(fitted_derivative(reader, rows, x, at), scale),
        rank != 1,
    )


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
    require_no_moment_function(reader)
    if call.rows:
        raise ShapeError("An expected log-likelihood takes a point, and no data.")
    at = reader.taken_at(call.at)
    count = n if call.is_mean or symbol.meaning.extent is Extent.ONE else sp.S.One

    def build(letters: str) -> Statistic:
        return expectation_over(new, fitted_derivative(reader, new, letters, at)) / as_statistic(
            count
        )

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
    if symbol.role is Role.DENSITY and not is_joint:
        _require_density_of_data(reader, symbol, call)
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


def _require_density_of_data(reader: Reader, symbol: Symbol, call: Call) -> None:
    """f(θ | y) is a posterior. f(θ) is a prior beside f(y | θ), and may be one anywhere."""
    brackets = call.brackets
    if (
        not brackets
        or not call.at
        or not reader.may_be(brackets.parts[0][0].items[0], *POINTS, Role.DEFINED)
    ):
        return
    calls = (b for a, b in pairwise(reader.context.items) if a.name == symbol.name and not a.sub)
    is_prior = not call.rows and (not symbol.is_declared or any(x.separators for x in calls))
    if is_prior or (call.rows and brackets.separators[:1] == "|"):
        raise NotationError(
            f"Expected a density of the data, as in {symbol.letter}(y | \\theta). For a prior and "
            f"its posterior, say `{let_line(symbol.letter, Role.PRIOR)}`; or else "
            f"`{Role.LIKELIHOOD}`."
        )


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
    catch_up(rest, ahead)
    if not (is_own or is_loss):
        _require_any_function(reader, symbol)
    if not is_loss and (multiple := reader.context.criterion.get(symbol.value)):
        where = reader.taken_at(call.at)
        return tensor_of(reader, call, 0, lambda x: multiple * reader.sample.derivative(x, where))
    if not is_loss:
        build = partial(Smooth(symbol.value).derivative, at=reader.taken_at(call.at))
        return tensor_of(reader, call, 0, build)
    rows = call.rows or reader.one or observations_of(reader, call)
    at = reader.taken_at(call.at) if call.at or not call.brackets else None
    scale = 1 / count_of(rows) if call.is_mean else None

    def of_loss(letters: str) -> Statistic:
        value = rows.derivative(letters, at, symbol.value)
        if multiple := reader.context.own_loss.get(symbol.value):
            value = multiple * fitted_derivative(reader, rows, letters, at or reader.context.target)
        return value if scale is None else scale * value

    return tensor_of(reader, call, 0, of_loss)


def _require_any_function(reader: Reader, symbol: Symbol) -> None:
    """A claim about any g names it twice. One that names it once may say what g is."""
    context, answers = reader.context, (Role.FUNCTION, "a particular function")
    is_once = sum(item.name == symbol.name for item in context.items) == 1
    is_open = is_once and not context.has_known_notation
    if is_open and context.choose(symbol.letter, *answers, usual=2, doubt=Doubt.SYMBOL):
        raise NotationError(f"Expected its definition, as in `let {symbol.letter}(θ) = ...`.")
