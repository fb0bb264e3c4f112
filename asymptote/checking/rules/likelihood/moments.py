"""Rules for the information, moments and cumulants, as a notation's table has them."""

from dataclasses import replace
from functools import partial, reduce
from operator import add

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import samples_of
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic, product
from asymptote.calculus.language.tensors import Estimate, delta, letters_of
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, split, text_in
from asymptote.checking.latex.syntax import Item, formula_of
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import IDENTITY, Axis, ShapeError
from asymptote.checking.rules.derivatives.operators import derivative_by_primes
from asymptote.checking.rules.inputs.arguments import arguments
from asymptote.checking.rules.inputs.calls import (
    call_of,
    count_of,
    expectation_over,
    require_no_moment_function,
    selector_and_indices,
)
from asymptote.checking.rules.inputs.data import leading_selector, selected
from asymptote.checking.rules.inputs.indices import DOTS, upper_indices, within_rank
from asymptote.checking.rules.inputs.points import accented_point
from asymptote.checking.symbols.meanings import POINTS, Extent, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_TILDE = r"\tilde"
_TILDE_ON_INVERSE = "Expected a tilde only on the inverse of the nuisance information."


def fluctuation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    require_no_moment_function(reader)
    notation = reader.context.settings.notation
    if not symbol.sub or symbol.marks or symbol.accents:
        if len(reader.table.matches(symbol.whole)[0][0].meanings) > 1:
            raise ShapeError("A centred derivative has indices.")
        return None
    selector, indices = selector_and_indices(reader, pieces(symbol.sub))
    at, given, brackets = arguments(reader, rest)
    is_moved = at or reader.taken_at(None).fit
    if is_moved or (given and count_of(given) != n) or (brackets and brackets.sup and symbol.sup):
        raise ShapeError("Expected a whole sample as its only argument, as in H_{q;rs}(Z).")
    rows = selected(reader, selector, given)
    loss, indices = _function_and_indices(reader, indices)
    value = reader.indexed(partial(rows.derivative, of=loss), within_rank(indices))
    centred = value - expectation_over(rows, value)
    scaled = centred / sp.sqrt(n) if notation.per_observation and not selector else centred
    found = reader.decorated(replace(scaled, summed=value.summed), symbol)
    return reader.decorated(found, brackets)


def identity(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The identity matrix. Any size below it is the one that its neighbours have."""
    script = pieces(symbol.sub)
    whole = Reading(sp.S.One, IDENTITY)
    if reader.is_scalar and reader.context.vocabulary.axis is Axis.PARAMETERS:
        whole = Reading(sp.S.One)
    is_size = len(script) == 1 or r"\cdot" in script
    return reader.decorated(whole if is_size else reader.entry(whole, script), symbol)


def _is_sized_identity(reader: Reader, item: Item) -> bool:
    return any(
        x.spelling.below and x.may_be([Role.IDENTITY]) for x, _ in reader.table.matches(item)
    )


def _is_identity(reader: Reader, symbol: Symbol, rest: Items) -> bool:
    """A bare I may be the identity, most of all where the information is written I(θ)."""
    context, item = reader.context, symbol.whole
    has_point = rest and rest[0].is_bracket and reader.may_be(rest[0].parts[0][0].items[0], *POINTS)
    has_point = has_point and len(rest[0].parts[0]) == 1
    is_open = reader.table.may_also_be(item, Role.IDENTITY) and not context.settings.names_notation
    is_open &= not (symbol.is_declared and reader.table.parts)
    if reader.is_scalar or has_point or item.sub or item.sup or item.accents or not is_open:
        return False
    answers = str(symbol.meaning), str(Role.IDENTITY)
    usual = 1 if symbol.is_declared else 2
    return bool(context.choose(symbol.letter, *answers, usual=usual, doubt=Doubt.SYMBOL))


def information(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Minus the expected Hessian, or the score's variance. Upper indices invert it."""
    if len(pieces(symbol.sub)) == 1 and _is_sized_identity(reader, symbol.whole):
        return None
    is_unit = reader.context.has_moment_function and not symbol.is_declared
    is_unit &= reader.table.may_also_be(symbol.whole, Role.IDENTITY)
    if is_unit or _is_identity(reader, symbol, rest):
        return identity(reader, symbol, rest)
    if symbol.role is Role.INFORMATION:
        require_no_moment_function(reader)
    if set(symbol.accents) & set(DOTS) or (reader.is_scalar and "'" in symbol.marks):
        return derivative_by_primes(reader, symbol, rest)
    upper = upper_indices(symbol)
    is_nuisance = _TILDE in symbol.accents and bool(upper)
    if is_nuisance:
        _require_one_tilde(reader)
        symbol = replace(symbol, accents=tuple(x for x in symbol.accents if x != _TILDE))
    if upper and len(pieces(symbol.sub)) == 1:
        symbol = replace(symbol, sub=(*symbol.sub, symbol.tokens[0]._replace(text=";")))
    call = call_of(reader, symbol, rest, is_scalar=False)
    is_known = symbol.is_declared or reader.context.has_known_notation
    if call.rows and call.brackets and not (call.at or is_known):
        raise NotationError("This is a function of the data alone. Expected its definition.")
    rows, at = call.rows or reader.sample, reader.taken_at(call.at)
    is_mean = call.is_mean or (symbol.meaning.extent is Extent.ONE and not call.selector)
    count = count_of(rows) if is_mean else sp.S.One
    is_own_law = not at.fit or rows.population.assumptions.correct
    if at.fit and at.fit.rows and not rows.population.assumptions.estimating_function:
        _require_own_law(reader, at)

    def build(letters: str) -> Statistic:
        first, second = letters_of(letters)
        if is_own_law:
            is_variance = symbol.role is Role.SCORE_VARIANCE
            value = rows.kappa(f"{first},{second}", at) if is_variance else -rows.nu(letters, at)
        else:
            value = _under_the_truth(reader, rows, symbol.role, (first, second), at)
        return value / count if is_mean else value

    if upper and not call.indices and is_own_law and symbol.role is Role.INFORMATION:
        inverse = partial(rows.inverse_information, at=at, nuisance=is_nuisance)
        return reader.decorated(reader.indexed(inverse, upper) * count, call.brackets)
    if is_nuisance:
        raise NotationError(_TILDE_ON_INVERSE)
    if upper and not call.indices:
        call = call._replace(symbol=replace(symbol, sup=formula_of("-1")[0].tokens), indices=upper)
    indices = [x for x in call.indices if x != ","]
    if indices and len(indices) != 2:
        raise NotationError("Expected two indices: below for the matrix, above for its inverse.")
    if indices and text_in(call.symbol.sup) != "-1":
        return call.decorated(reader, Reading(reader.indexed(build, indices)))
    return reader.entry(call.decorated(reader, reader.array(build, 2)), indices)


def _under_the_truth(
    reader: Reader, rows: Observations, role: Role, letters: tuple[str, str], at: Estimate
) -> Statistic:
    """At a point that is held fixed, so over new data."""
    number = reader.context.copy("Y", -1).rows[0].sample
    new = Observations(tuple(x._replace(sample=number) for x in rows.rows), rows.population)
    if role is Role.INFORMATION:
        parts = [-new.hessian("".join(letters), at)]
    else:
        parts = [new.score(letter, at) for letter in letters]
    joint = nodes.Cumulant(tuple(part.node for part in parts), frozenset([number]))
    return replace(product(parts), node=joint)


def _require_one_tilde(reader: Reader) -> None:
    """ĩ^{rs} inverts the nuisance block, unless a tilde elsewhere marks the restricted fit."""
    for item in reader.context.items:
        if _TILDE in item.accents and reader.may_be(item, Role.LOGLIK, Role.SCORE):
            raise NotationError(
                r"Is this at the restricted fit too? Expected (\tilde\theta) after it."
            )


def _rows_and_indices(reader: Reader, item: Item) -> tuple[Pieces, Pieces]:
    """An inverse has its indices above, so all that is below says which observations."""
    lower, upper = pieces(item.sub), pieces(item.sup)
    is_inverse = len(upper) > 1 and all(is_letter(x) or x.isdigit() or x == "," for x in upper)
    if is_inverse and len(lower) == 1 and is_letter(lower[0]):
        return lower, []
    return leading_selector(reader, lower)


def _require_own_law(reader: Reader, at: Estimate | None) -> None:
    if at and at.fit and "correct" not in reader.context.settings.flags:
        raise NotationError(
            "An expectation at a fit is taken under the model's own law. Expected the word "
            "`correct` after `check`."
        )


def expected(
    reader: Reader, symbol: Symbol, rest: Items, outer: Item | None = None
) -> Reading | None:
    """A moment or a cumulant, a derivative of one, or the inverse of a matrix of them.

    The subscript of any `outer` brackets, as in Lawley's (λ_rs)_t, is that of a derivative.
    """
    notation, accents = reader.context.settings.notation, set(symbol.accents)
    if symbol.marks or accents - {r"\bar", r"\hat", _TILDE}:
        return None
    along, upper = pieces(outer.sub) if outer else [], pieces(symbol.sup)
    selector, lower = _rows_and_indices(reader, symbol)
    rows = selected(reader, selector)
    averaged = r"\bar" in accents or (symbol.meaning.extent is not Extent.ALL and not selector)
    at, given, _ = arguments(reader, rest)
    if given:
        raise NotationError("Expected a point alone as its argument.")
    at = reader.taken_at(accented_point(reader, r"\hat") if r"\hat" in accents else at)
    if reader.varied is not None:
        _require_correct(reader)
    _require_own_law(reader, at)
    is_moment = symbol.role is Role.MOMENT
    if _TILDE in accents:
        _require_one_tilde(reader)
    if not lower:
        is_own = notation.inverse == (notation.moment if is_moment else notation.cumulant)
        sign = notation.inverse_sign if is_own else -1
        inverse = _inverse(reader, rows, upper, sign, _TILDE in accents, at)
        return Reading(inverse * count_of(rows) if averaged else inverse)
    if _TILDE in accents:
        raise NotationError(_TILDE_ON_INVERSE)
    power = outer or symbol
    if not outer and upper[:1] == ["("] and upper[-1] == ")":
        along, power = upper[1:-1], replace(symbol, sup=())
    elif outer and upper:
        raise NotationError("Expected an expectation alone in brackets that are differentiated.")
    if along:
        _require_correct(reader)
    within_rank([x for x in lower if x != ","] + along * 2)
    written = [group or [","] for group in split(lower, ",")]
    losses, groups = zip(*(_function_and_indices(reader, x) for x in written), strict=True)
    if along and any(losses):
        raise NotationError("Expected a derivative only of the log-likelihood's expectations.")

    def build(along: str, *named: str) -> Statistic:
        factors = list(zip(named, losses, strict=True))
        if not (averaged and is_moment):
            whole = _differentiated(rows, is_moment, factors, letters_of(along), at)
            return whole / count_of(rows) if averaged else whole
        if selector:
            raise NotationError("Expected a moment of one observation, or one with no bar.")
        one = reader.context.observation("averaged")
        each = _differentiated(one, True, factors, letters_of(along), at)
        return replace(one.sum(each) / as_statistic(n), summed=each.summed)

    return reader.decorated(reader.indexed(build, along, *groups), power)


def _require_correct(reader: Reader) -> None:
    if "correct" not in reader.context.settings.flags:
        raise NotationError(
            "The derivative of an expectation moves the truth with the parameter. Expected the "
            "word `correct` after `check`."
        )


def _inverse(
    reader: Reader,
    rows: Observations,
    upper: Pieces,
    sign: int,
    nuisance: bool,
    at: Estimate | None,
) -> Statistic:
    build = partial(rows.inverse_information, at=at, nuisance=nuisance)
    if len(upper) == 3 and upper[1] == ",":
        if "correct" not in reader.context.settings.flags:
            raise NotationError(
                "The inverse of the score's variance is the inverse information only in a "
                "correct model. Expected the word `correct` after `check`, or i^{rs}."
            )
        return reader.indexed(build, upper[::2])
    if len(upper) != 2:
        raise NotationError("Expected indices below, or two above for an inverse.")
    return product([as_statistic(sign), reader.indexed(build, upper)])


def _differentiated(
    rows: Observations,
    is_moment: bool,
    factors: list[tuple[str, str | None]],
    along: tuple[str, ...],
    at: Estimate | None,
) -> Statistic:
    """Each derivative falls on one of the factors, or on the density, which gives a score."""
    if not along and at and at.fit:
        if any(name for _, name in factors):
            raise NotationError("Expected the expectations of a loss only at the target.")
        groups = ",".join(letters or "0" for letters, _ in factors)
        return rows.nu(groups, at) if is_moment else rows.kappa(groups, at)
    if not along:
        derivatives = [rows.derivative(letters, of=name) for letters, name in factors]
        joint = product(derivatives)
        parts = (joint.node,) if is_moment else tuple(x.node for x in derivatives)
        return replace(joint, node=nodes.Cumulant(parts, samples_of(rows.rows)))
    letter, others = along[0], along[1:]
    ways = [[*factors, (letter, None)]]
    ways += [
        [*factors[:k], (x + letter, None), *factors[k + 1 :]] for k, (x, _) in enumerate(factors)
    ]
    terms = [_differentiated(rows, is_moment, way, others, at) for way in ways]
    return replace(reduce(add, terms), summed=terms[0].summed)


def kronecker(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Of two parameter indices, or of two observations."""
    indices = [x for x in pieces(symbol.sub + symbol.sup) if x != ","]
    if len(indices) != 2 or symbol.marks or symbol.accents:
        return None
    is_rows = (x in reader.context.letters.observed or reader.selects(x) for x in indices)
    is_usual = reader.context.vocabulary.axis is Axis.OBSERVATIONS and not {*indices} & {*"rstuv"}
    if any(is_rows) or is_usual:
        first, second = map(reader.label, indices)
        return Reading(Statistic(nodes.Membership(first, second), reader.sample.population))
    return Reading(reader.indexed(delta, indices))


def _function_and_indices(reader: Reader, group: Pieces) -> tuple[str | None, Pieces]:
    """One derivative in a subscript: rs or 0; L|rs of a loss; a|rs of an estimating function."""
    head, *others = split(group, "|")
    named = Item("".join(head).replace("_", ""), ())
    for entry, _ in reader.table.matches(named):
        for meaning in entry.meanings:
            if meaning.role is Role.LOSS:
                return meaning.value, group[len(head) + 1 :]
    if not others:
        return None, [] if group == ["0"] else group
    if len(head) != 1 or not reader.sample.assumptions.estimating_function:
        raise NotationError(
            "Expected a loss before the bar, such as L or one that `loss = X` names; or one "
            "component, with the words `estimating function` after `check`."
        )
    return None, group[:1] + group[2:]
