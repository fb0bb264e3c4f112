"""Data as values: X_i, its mean over a sample, and a smooth function of such means.

Each letter of the data is a loss of its own at the target, or the gradient of one. Nothing
constrains that, so it is any random variable. It has d components, or is a scalar if d = 1.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Rows, rows_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces, as_tokens, pieces
from asymptote.checking.latex.syntax import NORM, Expression, Item, items_within, lone_item, term_of
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, rates
from asymptote.checking.reading.shapes import ROW, Axis, ShapeError
from asymptote.checking.rules.inputs.calls import count_of, expectation_over
from asymptote.checking.rules.inputs.data import (
    data,
    sample_of,
    variable_of,
    variables,
    without_size,
)
from asymptote.checking.rules.inputs.nearby_points import between
from asymptote.checking.rules.inputs.scalar_arrays import stacked_size
from asymptote.checking.symbols.definitions import text_of
from asymptote.checking.symbols.meanings import DATA, LOW_MOMENTS, POINTS, Meaning, Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.errors import AsymptoteError, NotationError
from asymptote.results.verbs import expand

# The loss that stands for the variable x is called this, with an x after it.
VALUE_OF = "valueof"
TRANSFORMED = "function"
_OF_A_LAW = {*LOW_MOMENTS, Role.REMAINDER, Role.LIMIT}
_OF_ARRAYS = (Role.GRADIENT, Role.TRACE, Role.DETERMINANT, Role.VECTOR_FUNCTION, Role.VECTOR)
# No author can type this name.
_ARGUMENT = "the argument"


def variables_in(statistic: Statistic) -> set[str]:
    functions = (getattr(x, "function", None) or "" for x in nodes.every_node(statistic.node))
    return {x for x in functions if x.startswith(VALUE_OF)}


def observed_value(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """X, X_i or its component X_{ij}; or with a bar, the mean of a sample or of a part of one."""
    if not symbol.is_declared or set(symbol.accents) - {r"\bar"} or not variables(reader):
        return None
    if reader.context.settings.model or reader.context.family:
        raise NotationError(
            "Expected data only as the argument of a function, such as the density or a loss."
        )
    is_copy = symbol.role in (Role.COPY, Role.NEW_OBSERVATION) and _prime_is_a_name(reader, symbol)
    marks = symbol.marks.replace("*", "").replace("'" * is_copy, "")
    own = replace(symbol, marks=symbol.marks.replace(marks, ""))
    if re.fullmatch(r"\(.\)", "".join(pieces(symbol.sup))) and not symbol.accents:
        own, symbol = replace(own, sub=symbol.sup[1:-1] + symbol.sub), replace(symbol, sup=())
    rows, indices = (_averaged if symbol.accents else _single)(reader, own)
    variable = variable_of(reader, symbol)
    if not symbol.accents and (found := _to_any_power(reader, symbol, variable, rows)):
        return found
    value = _total(reader, variable, rows, bool(indices))
    value = (Reading(1 / count_of(rows)) * value).whole() if symbol.accents else value
    return reader.decorated(reader.entry(value, indices), replace(symbol, marks=marks))


def _to_any_power(
    reader: Reader, symbol: Symbol, variable: str, rows: Observations
) -> Reading | None:
    """X^k is a variable of its own, and X^{2k} its square."""
    if not any(reader.may_be(Item(x, ()), Role.CONSTANT) for x in pieces(symbol.sup)):
        return None
    whole, part = reader.exponent(symbol).as_coeff_Add()
    count, letter = part.as_coeff_Mul()
    if not (letter.is_Symbol and count.is_Integer and whole.is_Integer and count > 0 <= whole):
        raise NotationError("Expected a power such as k, 2k or k + 1.")
    power, plain = (_total(reader, x, rows) for x in (f"{variable}to{letter}", variable))
    return (power.scalar("a base").raised(count) * plain.raised(whole)).whole()


def _prime_is_a_name(reader: Reader, symbol: Symbol) -> bool:
    return "'" in symbol.marks and not symbol.spelling.marks and reader.is_scalar


def _averaged(reader: Reader, symbol: Symbol) -> tuple[Observations, Pieces]:
    """The rows under a bar, and any index of a component."""
    script, whole = without_size(reader, symbol.sub), sample_of(reader, symbol)
    if not whole:
        raise NotationError("Expected a bar only on the letter of a sample.")
    if "*" in symbol.marks:
        return reader.rows(["w"], whole), script
    if script[:1] in (["("], ["-"], [r"\setminus"]) or (script and reader.selects(script[0])):
        rows = reader.rows(script, whole)
        if count_of(rows) != 1:
            return rows, []
    if script and (reader.is_scalar or script[1:]):
        raise NotationError(
            r"Is this the mean of a group? Expected \bar X_n, \bar X_{(i)}, or its definition."
        )
    return whole, script


def _single(reader: Reader, symbol: Symbol) -> tuple[Observations, Pieces]:
    """One observation, and any index of a component."""
    script = [x for x in pieces(symbol.sub) if x != ","]
    if isinstance(symbol.value, Observations) and count_of(symbol.value) == 1:
        return symbol.value, script
    if "*" in symbol.marks:
        return _drawn(reader, "".join(script)), []
    below = (*symbol.spelling.below, *script[:1])
    plain = replace(symbol.whole, sup=(), marks=symbol.spelling.marks + symbol.marks)
    rows = data(reader, (term_of([replace(plain, sub=as_tokens(list(below), plain.tokens[0]))]),))
    if not rows or count_of(rows) != 1 or rows.rows[1:] or (script[1:] and reader.is_scalar):
        raise ShapeError(
            f"Expected one observation such as {symbol.letter}_i, or the mean \\bar "
            f"{symbol.letter}. A whole sample has no value."
        )
    return rows, script[1:]


def _drawn(reader: Reader, letter: str) -> Observations:
    """X_i^* in a sum over the resample; elsewhere it is a resample of size one."""
    if drawn := reader.bound.get(letter + "*"):
        return drawn
    draws: dict[str, Observations] = reader.context.once("draws", dict)
    if letter not in draws:
        draws[letter] = reader.context.sample.resample(1)
    return draws[letter]


def _total(reader: Reader, variable: str, rows: Observations, has_index: bool = False) -> Reading:
    name = VALUE_OF + variable
    if stacked_size(reader.context) and not has_index:
        return Reading(rows.loss(reader.context.target, name))
    if not (reader.context.settings.dim or has_index or _shows_arrays(reader)):
        raise ShapeError("Are the data scalars? Expected `d = 1`, or a transpose on a vector.")
    return reader.array(partial(rows.derivative, at=reader.context.target, of=name), 1)


def _shows_arrays(reader: Reader) -> bool:
    """If nothing does, var(X + Y) has the term 2 cov(X, Y), which is wrong for vectors."""
    return any(
        "T" in x.marks
        or ("'" in x.marks and (x.is_bracket or reader.may_be(x, *DATA, Role.DEFINED)))
        or x.name in (NORM, r"\Sigma", r"\otimes")
        or x.face.is_bold
        or (reader.may_be(x, *DATA) and len([y for y in pieces(x.sub) if y.isalnum()]) > 1)
        or reader.may_be(x, *_OF_ARRAYS)
        for x in reader.context.items
    )


def _only_variable(reader: Reader) -> str:
    if len(found := variables(reader)) != 1:
        raise NotationError(
            "Of which variable is this? Expected one `let X be one observation`, or a formula."
        )
    return min(found)


def population_moment(rank: int, reader: Reader, rest: Items) -> Reading:
    """The mean or the variance of the only variable."""
    one = reader.context.any_observation(-1)
    value, mean = _total(reader, _only_variable(reader), one), partial(expectation_over, one)
    centre = value.mapped(mean)
    if rank == 1:
        return centre
    centred = Reading(value.statistic - centre.statistic, value.shape).whole()
    return (centred * centred.transposed()).mapped(mean)


def standard_deviation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not variables(reader) or symbol.accents or symbol.sub:
        raise NotationError("Expected `let X be one observation`, or `model = least squares`.")
    variance = population_moment(2, reader, rest).scalar("a variance")
    return reader.decorated(variance.raised(sp.S.Half), symbol)


def sample_moment(rank: int, reader: Reader, rest: Items) -> Reading:
    """The sample mean or the sample variance of the only variable."""
    variable, one = _only_variable(reader), reader.context.observation("sample variance")
    centre = (Reading(1 / n) * _total(reader, variable, reader.sample)).whole()
    if rank == 1:
        return centre
    value = _total(reader, variable, one.within(reader.sample))
    centred = Reading(value.statistic - centre.statistic, value.shape).whole()
    answers = "has the divisor n - 1", "has the divisor n"
    divisor = n - 1 + reader.context.choose("the sample variance", *answers, doubt=Doubt.TYPING)
    return Reading(1 / divisor) * (centred * centred.transposed()).mapped(one.sum)


def limit_of(value: Statistic) -> Statistic | None:
    """The constant to which it tends, if there is one."""
    leading = expand(value, order=0).formula ** 1
    grows = any(x.at(PROPORTIONAL) > 0 for x in rates(leading))
    return None if grows or nodes.sources(leading.node) else leading


def with_functions_as_variables(rule: Rule) -> Rule:
    """The rule for a sum or a mean. Within it, log X_i has no series, so it is a variable too."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        found, context = rule(reader, symbol, rest), reader.context
        # An identity between the values themselves is settled in numbers, and so is an inequality.
        has_law = context.is_approximate or context.roles & _OF_A_LAW
        is_exempt = context.is_ordered or context.settings.model
        if is_exempt or not (found and has_law and variables(reader)):
            return found
        names: list[object] = context.once("functions of an observation", list)

        def changed(node: nodes.Node) -> nodes.Node:
            is_function = isinstance(node, nodes.Function | nodes.Power) and not node.is_polynomial
            if not is_function or not (rows := _only_row(node)):
                return node.with_children(changed)
            key = Statistic(_of_first_row(node, rows), context.sample.population).normal_form
            names.extend([key] * (key not in names))
            name = f"{VALUE_OF}{TRANSFORMED}{names.index(key) + 1}"
            return nodes.Derivative(rows, (), None, name)

        def named(x: Any) -> Any:
            return replace(x, node=changed(x.node)) if isinstance(x, Statistic) else x

        summands = found.summands and tuple(map(named, found.summands))
        value, log_factor = named(found.value), named(found.log_factor)
        return replace(found, value=value, log_factor=log_factor, summands=summands)

    return read


def _only_row(node: nodes.Node) -> Rows | None:
    """The observation of whose values it is a function, if it has no n, constant or point."""
    leaves = list(_outside_means(node))
    rows = {x.rows for x in leaves if isinstance(x, nodes.Derivative)}
    is_plain = all(
        x.value.is_number
        if isinstance(x, nodes.Scalar)
        else isinstance(x, nodes.Unit) or (variables_in(Statistic(x)) and not nodes.point_of(x))
        for x in leaves
    )
    is_one = len(rows) == 1 and len(nodes.sources(node)) == 2 and not node.free_letters()
    own = rows.pop() if is_one and is_plain else ()
    return own if len(own) == 1 and isinstance(own[0].selector, Label) else None


def _outside_means(node: nodes.Node) -> Iterator[nodes.Node]:
    if not node.children():
        yield node
    elif nodes.sources(node) or not variables_in(Statistic(node)):
        yield from (x for child in node.children() for x in _outside_means(child))


def _of_first_row(node: nodes.Node, rows: Rows) -> nodes.Node:
    if isinstance(node, nodes.Derivative) and node.rows == rows:
        return replace(node, rows=rows_of(0, Label(0)))
    return node.with_children(lambda x: _of_first_row(x, rows)) if nodes.sources(node) else node


def with_value_as_argument(rule: Rule) -> Rule:
    """The rule for a smooth g, whose argument may be made of the data's values, as in g(X̄).

    An argument x that tends to μ stands for the point θ₀ + x - μ. As g is any function, so is
    its shift. At another limit, g is another function.
    """

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        brackets = rest[0] if rest and rest[0].name == "(" else None
        if brackets and brackets.separators:  # g(x̄, ȳ) has a column as its argument
            column = replace(
                brackets, separators=brackets.separators.replace(",", ";"), sup=(), sub=(), marks=""
            )
            is_stacked = len(brackets.parts) == stacked_size(reader.context)
            brackets = (
                replace(brackets, parts=((term_of([column]),),), separators="")
                if is_stacked
                else None
            )
        if not brackets or not symbol.is_declared or not variables(reader):
            return rule(reader, symbol, rest)
        found = argument_of_values(reader, brackets.parts[0]) or _between(reader, symbol, brackets)
        _require_one_use(reader, symbol, brackets, bool(found))
        if not found:
            return rule(reader, symbol, rest)
        at, limit = found
        limits: list[Statistic] = reader.context.once(("limits", symbol.value), list)
        limits += [limit] * (limit not in limits)
        name = f"{symbol.value}at{limits.index(limit) + 1}"
        rest[0] = replace(brackets, parts=((term_of([Item(_ARGUMENT, brackets.tokens)]),),))
        inner = reader.with_argument(Spelling(_ARGUMENT), Meaning(Role.POINT, value=at))
        return rule(inner, replace(symbol, meaning=replace(symbol.meaning, value=name)), rest)

    return read


def argument_of_values(reader: Reader, formula: Expression) -> tuple[Estimate, Statistic] | None:
    """The point for which it stands, and its limit. What tends to 0 is rather a factor."""
    if not variables(reader):
        return None
    sample, limit = reader.context.sample, None
    with suppress(AsymptoteError):
        value = replace(reader, varied=None).sum(formula)
        near = replace(value.statistic, node=nodes.at_root(value.statistic.node, None))
        limit = limit_of(near) if variables_in(near) and not value.bounds else None
    if limit is None or not variables_in(limit):
        return None
    if value.shape.axes != (Axis.PARAMETERS,) * (not reader.is_scalar):
        raise ShapeError("Expected a vector as the argument of a smooth function, or `d = 1`.")
    if reader.varied is not None and any(reader.may_be(x, *POINTS) for x in items_within(formula)):
        raise NotationError("The chain rule is not applied. Expected a prime on the function.")
    step = (value.statistic - limit) ** 1
    if not step.normal_form:
        return sample.target, limit
    target = reader.array(sample.target.__getitem__, 1).statistic
    assert step.free <= {ROW.letter}
    return sample.point(target + step), limit


def _between(reader: Reader, symbol: Symbol, brackets: Item) -> tuple[Estimate, Statistic] | None:
    """The ξ of g'(ξ) lies between two other arguments of g, which have one limit."""
    context, own = reader.context, lone_item(brackets.parts[0])
    if not own or not reader.may_be(own, Role.INTERMEDIATE):
        return None
    calls = (b for a, b in pairwise(context.items) if a.name == symbol.name and b.name == "(")
    given = {text_of(x.parts[0]): argument_of_values(reader, x.parts[0]) for x in calls}
    limits = [found[1] for found in given.values() if found]
    if not limits or any(x != limits[0] for x in limits):
        return None
    ends = {text: found[0] for text, found in given.items() if found}
    return context.once(Spelling.of(own), lambda: between(context, own.letter, ends)), limits[0]


def _require_one_use(reader: Reader, symbol: Symbol, brackets: Item, is_settled: bool) -> None:
    """g(X_i) is read as any function of the observation, which has no tie to g(μ)."""
    is_of_one = not is_settled and bool(data(reader, brackets.parts[0]))
    uses: set[bool] = reader.context.once(("uses", symbol.value), set)
    uses |= {is_settled} if is_settled or is_of_one else set()
    if len(uses) > 1:
        raise NotationError(
            "One observation is not near its mean, so this function has no series there. Expected "
            "it only of means, or only of observations."
        )
