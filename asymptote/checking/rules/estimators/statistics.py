"""Rules for any statistic and any unbiased estimator, as in the bound of Cramér and Rao.

A statistic is the total of any function of one observation.
"""

from functools import partial
from math import prod

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.calls import call_of, count_of, expectation_over
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.rules.inputs.regular import mean_error
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def statistic(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    call, context = call_of(reader, symbol, rest, is_scalar=reader.is_scalar), reader.context
    is_estimator = symbol.role is Role.UNBIASED
    if call.at or call.is_mean or (call.indices and not is_estimator):
        raise NotationError("Expected a scalar statistic, with data alone as its argument.")
    if context.is_approximate or context.roles & {Role.REMAINDER, Role.LIMIT}:
        raise NotationError("Expected an exact claim, as nothing is known of its limit.")
    rows = call.rows or reader.sample
    value = rows.loss(name=symbol.value)
    if not is_estimator:
        return call.decorated(reader, Reading(value))
    if not rows.population.assumptions.correct:  # it is then any centred error about the target
        error = reader.array(lambda x: context.target[x] + mean_error(rows, symbol.value, x), 1)
        return call.decorated(reader, reader.entry(error.whole(), call.indices))
    # The efficient step, plus in some direction anything that is uncorrelated with the score.
    noise = residual_of(value, rows) / as_statistic(n)

    def component(letter: str) -> Statistic:
        step = rows.inverse_information(letter + "r76") * rows.score("r76")
        return (
            context.target[letter] + step**1 + context.vector("v" + symbol.value)[letter] * noise
        ) ** 1

    return call.decorated(reader, reader.entry(reader.array(component, 1), call.indices))


def kernel(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """That of a U-statistic. Two products a(x) a(y) stand for all, in its first two moments."""
    if symbol.sub or symbol.accents or symbol.marks:
        return None
    brackets = rest.popleft() if rest and rest[0].is_bracket else None
    given = [data(reader, x) for x in brackets.parts] if brackets else []
    rows = [x for x in given if x and count_of(x) == 1]
    if not rows or len(rows) < len(given):
        raise NotationError(f"Expected single observations, as in {symbol.letter}(X_i, X_j).")
    first, second = (prod(x.loss(name=symbol.value + k) for x in rows) for k in "ab")
    return reader.decorated(reader.decorated(as_statistic(first - second) ** 1, symbol), brackets)


def residual_of(value: Statistic, rows: Observations) -> Statistic:
    """What is left of it beside its mean and the score. Its variance is Cramér and Rao's gap."""
    mean = partial(expectation_over, rows)
    slope = mean(value * rows.score("r74")) * rows.inverse_information("r74r75")
    return value - mean(value) - (slope * rows.score("r75")) ** 1
