"""Rules for any statistic and any unbiased estimator, as in the bound of Cramér and Rao.

A statistic is the total of any function of one observation.
"""

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ShapeError
from asymptote.checking.rules.conditioning import require_correct_model
from asymptote.checking.rules.functions import call_of
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def statistic(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    call, context = call_of(reader, symbol, rest), reader.context
    if call.at or call.indices or call.is_mean or "'" in symbol.marks:
        raise NotationError("Expected a scalar statistic, with data alone as its argument.")
    if context.is_approximate or context.roles & {Role.REMAINDER, Role.LIMIT}:
        raise NotationError("Expected an exact claim, as nothing is known of its limit.")
    rows = call.rows or reader.sample
    value = rows.loss(name=symbol.value)
    if symbol.role is Role.STATISTIC:
        return call.decorated(reader, Reading(value))
    if not reader.is_scalar:
        raise ShapeError("Expected the word `d = 1` with an unbiased estimator.")
    require_correct_model(rows)

    def mean(body: Statistic) -> Statistic:
        return enclosed(body, nodes.Cumulant((body.node,), samples_of(rows.rows)))

    # The efficient step, plus anything that is uncorrelated with the score.
    score, target = (reader.array(x, 1).statistic for x in (rows.score, context.target.__getitem__))
    step, noise = score / mean(score * score), (value - mean(value)) / as_statistic(n)
    return call.decorated(
        reader, Reading((target + step + noise - mean(noise * score) * step) ** 1)
    )
