"""Rules for any statistic and any unbiased estimator, as in the bound of Cramér and Rao.

A statistic is the total of any function of one observation.
"""

from functools import partial

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs.calls import call_of, expectation_over
from asymptote.checking.rules.inputs.conditioning import require_correct_model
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
    require_correct_model(rows)
    # The efficient step, plus in some direction anything that is uncorrelated with the score.
    noise = residual_of(value, rows) / as_statistic(n)

    def component(letter: str) -> Statistic:
        step = rows.inverse_information(letter + "r76") * rows.score("r76")
        return (
            context.target[letter] + step**1 + context.vector("v" + symbol.value)[letter] * noise
        ) ** 1

    return call.decorated(reader, reader.entry(reader.array(component, 1), call.indices))


def residual_of(value: Statistic, rows: Observations) -> Statistic:
    """What is left of it beside its mean and the score. Its variance is Cramér and Rao's gap."""
    mean = partial(expectation_over, rows)
    slope = mean(value * rows.score("r74")) * rows.inverse_information("r74r75")
    return value - mean(value) - (slope * rows.score("r75")) ** 1
