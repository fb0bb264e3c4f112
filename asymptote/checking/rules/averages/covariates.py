"""Means given the covariates, in a claim about any likelihood.

Given its covariates, a model is a model like any other. So a mean given them is a plain mean, as
long as the claim has no other mean that it could be confused with.
"""

from collections.abc import Iterator
from itertools import pairwise

from asymptote.checking.latex.syntax import Expression, Item, lone_item
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Reader
from asymptote.checking.symbols.meanings import DATA, LOW_MOMENTS, Role
from asymptote.errors import NotationError


def without_covariates(
    reader: Reader, conditions: tuple[Expression, ...]
) -> tuple[Expression, ...]:
    context = reader.context
    if context.settings.model:
        return conditions
    others = tuple(x for x in conditions if not _is_covariate(reader, _variable_of(x)))
    assumptions = reader.sample.assumptions
    if others != conditions and assumptions.iid:
        has_mean = context.roles & {Role.INFORMATION, Role.SCORE_VARIANCE, Role.EXPECTED_LOGLIK}
        is_inner = _is_mean_within_mean(reader, conditions)
        if not assumptions.correct or not (is_inner or not (has_mean or _has_plain_mean(reader))):
            raise NotationError(
                "Given the covariates, the observations differ in law. Expected no word `iid`; or "
                "`correct`, and all means given them."
            )
    return others


def _variable_of(condition: Expression) -> Item | None:
    """The X of X = x too."""
    items = condition[0].items
    return items[0] if [x.name for x in items[1:2]] == ["="] else lone_item(condition)


def _is_covariate(reader: Reader, item: Item | None) -> bool:
    """The x of a pair (y, x). An x_i that is not declared may be the whole observation."""
    if not item or reader.may_be(item, Role.DESIGN):
        return bool(item)
    symbol = reader.symbol(item, DATA) if item.name in ("x", "X") else None
    if not symbol:
        return False
    called = (x for x in pairwise(reader.context.items) if reader.may_be(x[0], Role.DENSITY))
    given = (x.parts[1][0].items[0] for _, x in called if x.separators[:1] == "|")
    if any(x.name.lower() == "x" for x in given):
        return True
    if symbol.is_declared:
        declared = (x for x in reader.table if x.source and symbol.meaning in x.meanings)
        return len({x.spelling.name.lower() for x in declared}) > 1
    answers = str(symbol.meaning), "the covariates"
    return bool(reader.context.choose(item.letter, *answers, doubt=Doubt.SYMBOL))


def _operands(reader: Reader) -> Iterator[tuple[Item, Item]]:
    return (x for x in pairwise(reader.context.items) if reader.may_be(x[0], *LOW_MOMENTS))


def _has_plain_mean(reader: Reader) -> bool:
    return any("|" not in operand.separators for _, operand in _operands(reader))


def _is_mean_within_mean(reader: Reader, conditions: tuple[Expression, ...]) -> bool:
    """Whether it is all that another mean holds, as in E{E(H | x)}."""
    for outer, operand in _operands(reader):
        items = operand.parts[0][0].items if operand.parts and not operand.parts[0][1:] else ()
        if len(items) == 2 and items[1].parts[1:] == conditions and items[1].is_bare:
            return all(reader.may_be(x, Role.MEAN) for x in (outer, items[0]))
    return False
