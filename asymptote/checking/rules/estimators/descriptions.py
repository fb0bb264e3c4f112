"""The operators behind words such as `a consistent estimator of V`, which no author types."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import letters_of
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.syntax import Item, formula_of, lone_item
from asymptote.checking.latex.tokens import spelled
from asymptote.checking.reading import matrices, shapes
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.estimators import functionals, roots
from asymptote.checking.rules.inputs import values
from asymptote.checking.rules.inputs.regular import mean_error
from asymptote.checking.symbols.meanings import OTHER_ESTIMATORS, Meaning, Role
from asymptote.checking.symbols.table import Entry, Spelling, Symbol
from asymptote.errors import NotationError, ReadingError

_ROOT_N = "a consistent estimator errs by O_p(1/sqrt(n))"
_HATS = (r"\hat",), (r"\tilde",), (r"\check",)
_ESTIMATORS = (Role.MLE, Role.RESTRICTED, Role.ADJUSTED, Role.UNBIASED, *OTHER_ESTIMATORS)
_WHICH_ESTIMAND = r"What does it estimate? Expected words such as `the bias of T for \mu`."


def size_and_leading_terms(reader: Reader, value: Reading) -> tuple[sp.Expr, Reading]:
    """The power of n that is its size, and its terms of that size."""
    statistic = as_statistic(replace(value, bounds=()).plain("a value"))
    if not (found := reader.context.vocabulary.leading(statistic)):
        raise NotationError("Expected something that is not zero.")
    return n ** sp.Rational(found[0]), Reading(found[1] ** 1, value.shape)


def _limit(reader: Reader, rest: Items) -> Reading:
    value = replace(reader.factor(rest), bounds=())
    found = reader.context.vocabulary.leading(as_statistic(value.plain("a sequence")))
    if not found or found[0] < 0:
        return Reading(as_statistic(0), value.shape)
    if found[0] or nodes.sources(found[1].node):
        raise NotationError("Expected a sequence that tends to a constant.")
    return Reading(found[1] ** 1, value.shape)


def _limiting_variance(reader: Reader, rest: Items) -> Reading:
    """The V of √n (T - θ) → N(0, V), whether or not T is given with that factor."""
    rest.appendleft(Item("var", rest[0].tokens))
    size, variance = size_and_leading_terms(reader, reader.factor(rest))
    return Reading(1 / size) * variance


def _estimand(reader: Reader, rest: Items) -> Reading:
    """The symbol without its hat, or the parameter. A limit would not do: it may be biased."""
    item = lone_item(rest.popleft().parts[0])
    own = reader.symbol(item, _ESTIMATORS) if item else None
    if item and item.accents in _HATS and not item.marks:
        letter = replace(item, accents=())
    elif own and not (own.marks or own.accents or own.meaning.part):
        letter = Item("estimand", own.tokens, sub=own.sub, sup=own.sup)
        meaning = Meaning(Role.TARGET, is_coefficient=own.meaning.is_coefficient)
        reader = reader.with_argument(Spelling(letter.name), meaning)
    else:
        raise NotationError(_WHICH_ESTIMAND)
    try:
        value = replace(reader, point=reader.context.target).factor(deque([letter]))
    except ReadingError:
        raise NotationError(_WHICH_ESTIMAND) from None
    if nodes.randomness(value.statistic.node):  # as the y of ŷ is
        raise NotationError(_WHICH_ESTIMAND)
    return value


def _square(reader: Reader, rest: Items) -> Reading:
    error = reader.factor(rest).whole()
    answers = "is the mean of a squared norm", "is a matrix"
    if error.shape.rank > 1:
        raise NotationError("Expected the mean squared error of a scalar or a vector.")
    if error.shape.rank and reader.context.choose("a vector's MSE", *answers, doubt=Doubt.SHAPE):
        return error * error.transposed()
    return error.transposed() * error


def own_name(reader: Reader) -> str:
    """One for each symbol that is described."""
    names: list[object] = reader.context.once("estimates", list)
    key = reader.active[-1:]
    names += [key] * (key not in names)
    return "error" + "I" * names.index(key)


def assume_root_n(reader: Reader) -> None:
    reader.context.assumed += [_ROOT_N] * (_ROOT_N not in reader.context.assumed)


def _estimate(reader: Reader, rest: Items) -> Reading:
    return _with_error(reader, replace(reader.factor(rest), bounds=()).whole())


def _with_error(reader: Reader, value: Reading) -> Reading:
    """The value, with a relative error of order n^{-1/2}. A symmetric matrix stays symmetric."""
    context = reader.context
    value = value.multiplied_out().sized(Axis.PARAMETERS)
    is_random = nodes.randomness(value.statistic.node)
    if set(value.shape.axes) - {Axis.PARAMETERS, *shapes.BLOCKS} or is_random:
        raise NotationError("Expected a constant over the parameters, as what is estimated.")
    name, rank = own_name(reader), value.shape.rank

    def error(name: str, rank: int) -> Reading:
        def build(letters: str) -> Statistic:
            return mean_error(reader.sample, name, letters, bias=1 / sp.sqrt(n))

        return reader.array(build, rank) if rank else Reading(build(""))

    noise = error(name, rank)
    is_symmetric = rank < 2 or (
        value.shape.axes[0] is value.shape.axes[1]
        and context.vocabulary.vanishes(value.statistic - value.transposed().statistic)
    )
    if not is_symmetric:
        noise = total([noise, error(name + "left", 1) * _constant_row(reader, name)])
    noise = reader.block(noise, [x if x in shapes.BLOCKS else None for x in value.shape.axes])
    assume_root_n(reader)
    return total(
        [
            value,
            Reading(size_and_leading_terms(reader, value)[0]) * replace(noise, shape=value.shape),
        ]
    )


def _constant_row(reader: Reader, name: str) -> Reading:
    return reader.array(reader.context.vector(name).__getitem__, 1).transposed()


def _weighted_gmm(reader: Reader, rest: Items) -> Reading:
    return _gmm(reader, reader.factor(rest).whole())


def _plain_gmm(reader: Reader, rest: Items) -> Reading:
    """Its weight is the one symmetric matrix that is declared, or any estimator of that."""
    declared = [x.spelling for x in reader.context.table if x.may_be([Role.SYMMETRIC])]
    if len(declared) != 1:
        raise NotationError("Expected `the efficient GMM estimator`, or `... with weight W`.")
    (own,) = declared
    for entry in reader.context.table:
        given = entry.meanings[0].value
        if entry.may_be([Role.DEFINED]) and f"estimateof}}({own.name})" in spelled(given.right):
            return _gmm(reader, reader.factor(deque([given.symbol])).whole())
    return _gmm(reader, reader.sum(formula_of(own.latex(own.name))).whole())


def _efficient_gmm(reader: Reader, rest: Items) -> Reading:
    """Its weight inverts any consistent estimator of the variance of the moments."""
    variance = reader.array(lambda x: reader.sample.kappa(",".join(letters_of(x))) / n, 2)
    estimate = _with_error(reader, variance.whole())
    return _gmm(reader, matrices.power(estimate, sp.S.NegativeOne, reader.context.vocabulary))


def _gmm(reader: Reader, weight: Reading) -> Reading:
    if not reader.context.has_moment_function:
        raise NotationError("Expected a line such as `% asymptote let g be the moment function`.")
    moments = reader.array(partial(reader.sample.score, at=roots.at_the_unknown(reader).point), 1)
    at = roots.stationary_point(reader, moments.transposed() * weight * moments, Axis.NUISANCE)
    return roots.as_value(reader, at, Axis.NUISANCE)


OPERATORS: dict[str, Callable[[Reader, Items], Reading]] = {
    "populationmean": partial(values.population_moment, 1),
    "populationvariance": partial(values.population_moment, 2),
    "samplemean": partial(values.sample_moment, 1),
    "samplevariance": partial(values.sample_moment, 2),
    "estimandof": _estimand,
    "squareof": _square,
    "limitof": _limit,
    "limitingvariance": _limiting_variance,
    "estimateof": _estimate,
    "plaingmm": _plain_gmm,
    "influenceof": functionals.influence_of_formula,
    "weightedgmm": _weighted_gmm,
    "efficientgmm": _efficient_gmm,
    "rootof": roots.root_of_formula,
}


def entries_for(operators: dict[str, Callable[[Reader, Items], Reading]]) -> list[Entry]:
    return [Entry(Spelling(x), (Meaning(Role.DESCRIPTION, value=y),)) for x, y in operators.items()]


ENTRIES = entries_for(OPERATORS)


def description(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.accents:
        return None
    value = symbol.value(reader, rest).whole()
    return reader.entry(reader.decorated(value, symbol), pieces(symbol.sub))
