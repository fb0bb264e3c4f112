"""Rules for the laws that a limit can have."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from asymptote.checking.latex.scripts import text_in
from asymptote.checking.latex.syntax import Item, items_within
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading import matrices
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import LimitLaw, NormalVariable, Reading, logarithm, total
from asymptote.checking.reading.sizes import power_of_n
from asymptote.checking.rules.probability.distributions import (
    degrees_of_freedom,
    is_level,
    noncentrality,
    quantile,
)
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError, ReadingError
from asymptote.results.chi_square import chi_square_cumulant


def normal_law(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if rest and rest[0].separators in ("|,", ";,") and not (symbol.sup or symbol.accents):
        context = reader.context
        if not (context.is_of_posterior_law or context.settings.model):
            return _normal_density(reader, rest.popleft())
        if Role.PRIOR in context.roles:  # the density N(θ | μ, V) stands for its law
            rest[0] = replace(rest[0], parts=rest[0].parts[1:], separators=",")
    if (
        not rest
        or not rest[0].is_bracket
        or len(rest[0].parts) != 2
        or symbol.sup
        or symbol.accents
    ):
        return None
    brackets = rest[0]
    if brackets.sub or text_in(brackets.sup) not in ("", "2") or text_in(symbol.sub) == "+":
        raise NotationError("Expected no part of a law, and no power but its square.")
    is_root = any(x.name == r"\sqrt" for x in items_within(rest[0].parts[1]))
    mean, variance = map(reader.sum, rest.popleft().parts)
    answers = "is the variance", "is the standard deviation"
    # As in N(θ, se), where se is defined as a root.
    is_root = not variance.shape.rank and (is_root or power_of_n(variance.value).q == 2)
    if is_root and reader.context.choose("the root in N", *answers):
        variance = variance * variance
    mean.plain("a mean")
    variance = variance.multiplied_out()
    variable = NormalVariable(symbol.tokens[0].place, variance, Reading(sp.S.One))
    law = LimitLaw(variance, size=_size(reader, symbol), variable=variable)
    return reader.decorated(replace(mean.whole(), law=law), brackets)


def of_laws_too(rule: Rule) -> Rule:
    """The rule for a mean or a variance, which may also be that of a limit such as Z'AZ."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        is_single = bool(rest) and rest[0].is_bracket and not rest[0].separators
        if is_single and symbol.is_bare and Role.NORMAL in reader.context.roles:
            with suppress(ReadingError):
                if (inside := reader.sum(rest[0].parts[0])).law:
                    is_mean = symbol.role is Role.MEAN
                    found = replace(inside, law=None) if is_mean else inside.law.variance
                    return reader.decorated(found, rest.popleft())
        return rule(reader, symbol, rest)

    return read


def _normal_density(reader: Reader, brackets: Item) -> Reading:
    """N(θ | μ, V), which is held by its logarithm."""
    at, mean, variance = (reader.sum(x).whole() for x in brackets.parts)
    step, vocabulary = total([at, -mean]).whole(), reader.context.vocabulary
    size = reader.context.size_of(step.shape.axes[0]) if step.shape.rank else sp.S.One
    precision = matrices.power(variance, sp.S.NegativeOne, vocabulary)
    square = (step.transposed() * precision * step).scalar("an exponent").plain("an exponent")
    exponent = -(square + size * logarithm(Reading(2 * sp.pi)).statistic) / 2
    scale = matrices.determinant(variance, vocabulary).raised(-sp.S.Half)
    return reader.decorated(Reading(sp.S.One, log_factor=exponent) * scale, brackets)


def _size(reader: Reader, law: Symbol) -> sp.Expr | None:
    """That of N_p. A letter with no meaning yet can only be the number of components."""
    try:
        return reader.script(law.sub).constant("the size of a law") if law.sub else None
    except UnknownSymbolError:
        return None


def chi_square_law(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Its degrees of freedom, and then any noncentrality, stand below it or in brackets.

    Beside a probability, a level in place of the noncentrality makes it a quantile.
    """
    if symbol.accents:
        return None
    given = list(map(reader.sum, reader.listed(symbol.sub))) if symbol.sub else []
    name = written(symbol.whole.tokens)
    if text_in(symbol.sup) == "2" and rest and rest[0].is_bracket:
        if not rest[0].is_bare:
            raise NotationError("Expected no power or part of a law.")
        name += written(rest[0].tokens)
        given += map(reader.sum, rest.popleft().parts)
    if text_in(symbol.sup) != "2" or len(given) not in (1, 2):
        return None
    given = [x.scalar("a chi-square's constant").whole() for x in given]
    if given[1:] and reader.context.habits.has_chi_square_cdf and any(map(is_level, given)):
        freedom, level = given[:: 1 if is_level(given[1]) else -1]
        chance = level.constant("a level")
        return Reading(quantile(reader.context, name, chance, degrees_of_freedom(freedom)))
    freedom, shift = given[0], noncentrality(reader, given[1]) if given[1:] else Reading(sp.S.Zero)

    def cumulant(rank: int) -> Reading:
        multiple = sp.Integer(chi_square_cumulant(rank))
        return Reading(multiple) * total([freedom, Reading(sp.Integer(rank)) * shift]).whole()

    law = LimitLaw(cumulant(2), (cumulant(3), cumulant(4)), chi_square=(freedom, shift))
    return replace(cumulant(1), law=law)
