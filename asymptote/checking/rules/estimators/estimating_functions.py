"""Estimating functions of a residual x - θ, for one step of two, or beside a likelihood."""

from collections import deque
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Smooth
from asymptote.checking.latex.syntax import Item, term_of
from asymptote.checking.reading import blocks
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Axis, ShapeError
from asymptote.checking.rules.averages.expectations import under_model
from asymptote.checking.rules.derivatives.operators import derivative_by_primes
from asymptote.checking.rules.inputs.calls import call_of, count_of, observations_of
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.rules.inputs.indices import DOTS
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import DATA, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def with_residual_as_argument(rule: Rule) -> Rule:
    """ψ(x - θ) is a function of x and θ, and at one θ as general as any. Its prime is -∂/∂θ."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        terms = rest[0].parts[0] if rest and rest[0].name == "(" and not rest[0].separators else ()
        is_pair = [x.negative for x in terms] == [False, True] and symbol.is_declared
        if not is_pair or not reader.may_be(terms[0].items[0], *DATA):
            return rule(reader, symbol, rest)
        given = terms[:1], (term_of(terms[1].items),)
        is_density = symbol.role is Role.LOGLIK and not symbol.meaning.is_negated
        if is_density or not (data(reader, given[0]) and point(reader, given[1])):
            return rule(reader, symbol, rest)
        if not reader.is_scalar:
            raise ShapeError("A function of a residual is read only with `d = 1`.")
        brackets = rest.popleft()
        call = deque([replace(brackets, parts=given, separators=",", sup=())])
        value = rule(reader, replace(symbol, sup=()), call)
        order = symbol.marks.count("'") + sum(DOTS.get(x, 0) for x in symbol.accents)
        # The reader turns a loss's sign after any power, so it is turned back before one.
        sign = sp.Integer(-1 if symbol.meaning.is_negated else 1)
        value = value and Reading(sign * (-1) ** order) * value
        value = value and reader.decorated(value, replace(symbol, marks=""))
        return value and Reading(sign) * reader.decorated(value, brackets)

    return read


def with_own_part(rule: Rule) -> Rule:
    """The components that belong to the interest or to the nuisance parameters.

    If it is given only one part of the parameter, it does not depend on the other.
    """

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        if not (part := symbol.meaning.part):
            return rule(reader, symbol, rest)
        call = call_of(reader, symbol, rest, is_scalar=False)
        if call.indices or "'" in symbol.marks or set(symbol.accents) & set(DOTS):
            raise NotationError(r"Expected no index or prime here, but a ^T or \partial.")
        at, sample = reader.taken_at(call.at), reader.context.sample
        if call.brackets and len(given := _parts_in(reader, call.brackets)) == 1:
            target, whole = (reader.array(x.__getitem__, 1) for x in (sample.target, at))
            step = reader.block(total([whole, -target]).whole(), [Axis[given.pop().name]])
            if at.fit:
                at = sample.point(target.statistic + blocks.padded(step).statistic)
        rows = observations_of(reader, call)
        whole = reader.array(partial(rows.score, at=at), 1)
        whole = Reading(1 / count_of(rows)) * whole if call.is_mean else whole
        return call.decorated(reader, reader.block(whole, [Axis[part.name]]))

    return read


def unbiased(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Any function of an observation and θ, less its mean under the model at θ.

    Unlike `the estimating function`, it stands beside a likelihood and its score.
    """
    if "correct" not in reader.context.settings.flags:
        cure = f"If the fit is its root, say `{let_line(symbol.letter, Role.ESTIMATING)}`."
        raise NotationError(f"Expected a likelihood beside it, and the word `correct`. {cure}")
    is_turned = symbol.marks == "'" and not reader.is_scalar
    answers = "is a derivative", "is a transpose"
    is_turned = is_turned and bool(reader.context.choose(f"{symbol.letter}'", *answers, usual=2))
    if ("'" in symbol.marks and not is_turned) or set(symbol.accents) & set(DOTS):
        return derivative_by_primes(reader, symbol, rest)
    call, context = call_of(reader, symbol, rest, is_scalar=False), reader.context
    rows, at = observations_of(reader, call), reader.taken_at(call.at)
    new = context.copy("drawn for " + symbol.value, -1)
    if len(rows.rows) > 1 or (rows.rows[0].selector and count_of(rows) != 1):
        raise NotationError(
            "Expected an unbiased estimating function of one observation, or of all."
        )
    alike = Observations((rows.rows[0]._replace(sample=new.rows[0].sample),), new.population)

    def build(letter: str) -> Statistic:
        own, drawn = (x.derivative("r79", at, symbol.value) for x in (rows, alike))
        mean = under_model([Reading(drawn)], new, at).statistic
        # The matrix spoils the symmetry that the derivative of a gradient has.
        left = Smooth(symbol.value + "left").derivative(letter + "r79", context.target)
        found: Statistic = left * (own - mean) ** 1 / (count_of(rows) if call.is_mean else 1)
        return found**1

    return call.decorated(reader, reader.entry(reader.array(build, 1), call.indices))


def _parts_in(reader: Reader, brackets: Item) -> set[Role]:
    return {part for x in brackets.parts if (part := reader.table.part_in(x))}
