"""Rules for sums over subsets, folds, observations and indices, and for the weights in them."""

import re
from collections import deque
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import d, n
from asymptote.calculus.kinds import Cell
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Observation
from asymptote.calculus.language.statistic import as_statistic
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, split, text_in
from asymptote.checking.latex.syntax import Expression, Item, Summand, in_brackets, items_within
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Items, Reader, taken
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.averages.integrals import over_the_sample, over_the_support
from asymptote.checking.rules.averages.row_ranges import sum_over
from asymptote.checking.rules.averages.special_sums import special_sum
from asymptote.checking.rules.scalars import binomial
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import DATA, POINTS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.printing.symbols import OBSERVATION_LETTERS

_ALL_SUBSETS = re.compile(
    r"(?=\|?(q'*))(\1(\\subset(eq)?\\\{1,\\dots,n\\\})?[:,]?)?(?P<sized>\|\1\|=.+)?"
)


def product_of_rows(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A product over the observations is held by its logarithm."""
    if not rest:
        raise NotationError("Expected something to multiply.")
    factors = in_brackets(taken(rest))
    sign = replace(symbol.whole, name=r"\sum")
    logarithm = reader.product(deque([sign, Item(r"\log", symbol.tokens), factors]))
    return Reading(sp.S.One, log_factor=as_statistic(logarithm.plain("a product")))


def summation(reader: Reader, item: Item, rest: Items) -> Reading | None:
    """A sum runs to the end of its term."""
    if not rest:
        raise NotationError("Expected something to sum.")
    if found := over_the_sample(reader, item.sub, rest) or special_sum(reader, item, rest):
        return found
    under, limit = pieces(item.sub), text_in(item.sup)
    if match := _ALL_SUBSETS.fullmatch("".join(under)):
        size = (
            _after_equals(reader, item.sub)
            if match["sized"]
            else reader.context.sizes.get(match[1])
        )
        return _over_subsets(reader, [match[1]], rest, size=size)
    under, is_over_rows = _with_letter(reader, item, rest)
    names = [x for x in under[: _relation_at(under)] if x != ","]
    is_word = len(names) > 1 and "".join(under[: _relation_at(under)]).isalpha()
    if is_word and any(_mentions((Summand(False, tuple(rest)),), x) is False for x in names):
        raise NotationError("Expected letters that the terms use, and no word, under the sum.")
    if _is_over_support(reader, under, limit, rest, is_over_rows):
        return over_the_support(reader, names[0], rest)
    condition = under[_relation_at(under) :]
    if condition == ["=", "0"] and limit and not is_over_rows:
        return _over_indices(reader, names, item.sup, rest, first=0)
    condition = _plain_condition(names, condition, limit, is_over_rows)
    if len(names) == 1 and len(condition) == 2 and condition[0] == r"\ne":
        if names[0] in reader.bound and condition[1] not in reader.bound:
            names, condition = condition[1:], [r"\ne", *names]
        elif _is_summed_too(reader, names[0], condition[1], rest):
            rest.appendleft(getattr(item, "whole", item))
            return _over_observations(reader, condition[1:], [], rest)
    is_over_folds = reader.context.has_folds("q") and limit in (
        "K",
        str(reader.context.settings.folds),
    )
    if len(names) == 1 and not condition and (is_over_folds or _counts_folds(names[0], rest)):
        return _over_folds(reader, names[0], limit, rest)
    if is_over_rows or condition or (not limit and _name_observations(reader, names, rest)):
        if not names:
            raise NotationError("Expected the letter of the observations under the sum.")
        return _over_observations(reader, names, condition, rest)
    return _over_indices(reader, names, item.sup, rest)


def _with_letter(reader: Reader, sign: Item, rest: Items) -> tuple[Pieces, bool]:
    """What stands under the sum, or would if it had a letter; and whether it runs over all rows."""
    under, limit, is_over_rows = pieces(sign.sub), text_in(sign.sup), reader.is_size(sign.sup)
    if under[1:] == ["=", "0"] and limit[-2:] == "-1" and reader.is_size(sign.sup[:-2]):
        under, is_over_rows = [under[0], "=", "1"], True
    if under in ([], ["1"]) and (is_over_rows or not limit):  # the letter is that of the terms
        free = Letters.of([(Summand(False, tuple(rest)),)], reader.table)
        letters = sorted((free.observed & free.free) - reader.bound.keys() - {"1"})
        under = letters[:1] or ["i"] * is_over_rows
        is_over_rows = bool(under)
    return under, is_over_rows


def _is_over_support(
    reader: Reader, under: Pieces, limit: str, rest: Items, is_over_rows: bool
) -> bool:
    """Whether it runs over the values of an observation, beside their density."""
    names = [x for x in under[: _relation_at(under)] if x != ","]
    is_of_density = any(reader.may_be(x, Role.DENSITY, Role.TRUE_DENSITY) for x in rest)
    is_value = len(names) == 1 and reader.may_be(Item(names[0], ()), *DATA)
    is_of_density |= (
        is_value
        and any(reader.may_be(x, Role.DENSITY) for x in _within(rest))
        and not any(reader.may_be(x, Role.ELEMENTARY) for x in rest)
    )
    is_open = (
        (is_letter(limit) or limit == r"\infty")
        and not is_over_rows
        and not reader.table.matches(Item(limit, ()))
    )
    is_whole = under[1:] in ([], ["=", "0"], ["=", "1"]) or under[1:2] == [r"\in"]
    return is_of_density and len(names) == 1 and is_whole and (is_value or is_open)


def _plain_condition(names: Pieces, condition: Pieces, limit: str, is_over_rows: bool) -> Pieces:
    """Without the i = 1 that only starts the range."""
    if condition[:3] == ["=", "1", ","] and condition[3:5] == [*names, r"\ne"]:
        condition = condition[4:]
    if not all(map(is_letter, names)) or (
        limit
        and condition not in ([], ["=", "1"])
        and not (condition[0] == r"\ne" and is_over_rows)
    ):
        raise NotationError(r"Expected a range such as q, i=1 to n, i \in q, or r=1 to d.")
    return [] if condition == ["=", "1"] and limit else condition


def _after_equals(reader: Reader, script: Tokens) -> sp.Expr:
    start = [token.text for token in script].index("=") + 1
    return reader.script(script[start:]).constant("the size of a subset")


def _is_summed_too(reader: Reader, own: str, other: str, rest: Items) -> bool:
    """A sum over i != j runs over both, unless j stands outside it, or only i stands within."""
    if not is_letter(other) or other in reader.bound or other in reader.letters:
        return False
    used = {letter for item in _within(rest) for letter in pieces(item.sub + item.sup)}
    is_outside = not reader.active and other in reader.context.letters.free
    return not is_outside and (other in used or own not in used)


def _relation_at(under: Pieces) -> int:
    relations = ("=", r"\in", r"\notin", r"\ne")
    return next((place for place, x in enumerate(under) if x in relations), len(under))


def _counts_folds(name: str, rest: Items) -> bool:
    return any(f"q_{name}" in text_in(x.sub) for x in _within(rest))


def _over_folds(reader: Reader, name: str, limit: str, rest: Items) -> Reading:
    folds = reader.context.folds("q")
    if limit not in ("", "K", str(len(folds))):
        raise NotationError(f"Expected the upper limit K or {len(folds)}, the number of folds.")
    terms = [
        reader.binding({f"q_{name}": fold, name: fold}).product(deque(rest)).whole()
        for fold in folds
    ]
    rest.clear()
    return total(terms)


def _name_observations(reader: Reader, names: Pieces, rest: Items) -> bool:
    """A bare i is an observation, unless it is used twice as a parameter index."""
    if names and set(names) <= reader.context.letters.observed:
        return True
    if names and reader.context.vocabulary.axis is Axis.OBSERVATIONS:
        points = (x for x in _within(rest) if reader.may_be(x, *POINTS))
        return not any(pieces(x.sub) == names for x in points)
    if not names or not all(name[0] in OBSERVATION_LETTERS for name in names):
        return False
    above = [text_in(x.sup).replace(",", "") for x in _within(rest) if x.name != r"\sum"]
    if any(len(x) == 2 and x.isalpha() and names[0] in x for x in above):  # as on an inverse
        return False
    if not reader.context.habits.is_vidonis and any(
        _is_indexed(reader, x, names) for x in _within(rest)
    ):
        return False
    scripts = ["".join(pieces(x.sub + x.sup)) for x in _within(rest)]
    if reader.context.settings.notation.is_vidonis or not any(names[0] in x for x in scripts):
        return True
    return any(re.search(rf"(^|[_(]){names[0]}(;|\)|=|\\(not)?in|$)", x) for x in scripts)


def _is_indexed(reader: Reader, item: Item, names: Pieces) -> bool:
    """Whether the letters stand on a point, or together on a matrix of the likelihood."""
    script = [x for x in pieces(item.sub) if x != ","]
    if reader.context.settings.model or not script or not set(script) <= set(names):
        return False
    return reader.may_be(item, *POINTS) or (
        len(script) == 2 and not reader.may_be(item, Role.KRONECKER)
    )


def _within(items: Items) -> list[Item]:
    return list(items_within((Summand(False, tuple(items)),)))


def _over_subsets(
    reader: Reader, names: Pieces, rest: Items, member: str = "", size: sp.Expr | None = None
) -> Reading:
    """The first name is the subset, and a second its complement. `member` runs through it."""
    size = reader.size if size is None else size
    subset = reader.context.subset(size, reader.binders)
    inner = reader.binding(dict(zip(names, (subset, ~subset), strict=False)))
    body = _over_observations(inner, [member], [r"\in", names[0]], rest) if member else None
    body = body or inner.product(rest)
    if isinstance(subset, Observation):
        return body.mapped(subset.sum, n)
    return binomial(n, size) * body.mapped(subset.average)


def _over_observations(reader: Reader, names: Pieces, condition: Pieces, rest: Items) -> Reading:
    name, *others = names
    for inner in rest if not condition and not others else ():
        # Each observation, and then each subset that holds it: the same pairs, subsets first.
        under = text_in(inner.sub) if inner.name == r"\sum" else ""
        if re.fullmatch(rf"q\\ni{re.escape(name)}|[a-z]\({re.escape(name)}\)", under):
            rest.remove(inner)
            return _over_subsets(reader, ["q", under], rest, name)
    observation = reader.context.observation(reader.binders)
    first, *further = split(condition, ",")
    within = _range_of(reader, first)
    cells = tuple(_cell_of(reader, name, x) for x in further)

    def body(single: Observations, items: Items) -> Reading:
        # In Σ_i f(X; θ), with no i on it, the X is the summed observation.
        is_named = any(name in pieces(x.sub + x.sup) for x in _within(items))
        inner = replace(reader.binding({name: single}), one=reader.one if is_named else single)
        return (
            _over_observations(inner, others, condition, items) if others else inner.product(items)
        )

    return sum_over(within, observation, body, rest, cells)


def _cell_of(reader: Reader, name: str, condition: Pieces) -> Cell:
    """A further range of the same observation, as in the sum over i in q, i in q'."""
    rows = _range_of(reader, condition[1:]).rows if condition[:1] == [name] else ()
    if len(rows) != 1 or not isinstance(cell := rows[0].selector, Cell):
        raise NotationError(rf"Expected a further range such as {name} \in q' after the comma.")
    return cell


def _range_of(reader: Reader, condition: Pieces) -> Observations:
    if not condition:
        return reader.part or reader.context.sample
    relation, *selector = condition
    if relation == "=" or not selector:
        raise NotationError(r"Expected a range such as i=1 to n, i \in q, i \notin q or j \ne i.")
    return reader.rows(selector if relation == r"\in" else ["(", *selector, ")"])


def _over_indices(
    reader: Reader, names: Pieces, upper: Tokens, rest: Items, first: int = 1
) -> Reading:
    """A sum that Einstein's convention would take anyway."""
    if limit := text_in(upper):
        is_named = is_letter(limit) and first == 1
        last = reader.upper_limit(limit) if is_named else reader.script(upper).value
        if last != reader.context.dimension + first - 1:
            raise NotationError(
                f"Expected the upper limit n for observations, or d for parameters, but {limit} is "
                f"not {'d' if first else 'd - 1'}."
            )
    if limit and set(names) & reader.context.letters.observed:
        raise NotationError(
            f"This sum is over observations. Expected `{let_line(limit, Role.SIZE)}`, if it is so."
        )
    uses = [_mentions((Summand(False, tuple(rest)),), name) for name in names]
    body = replace(reader, summed=reader.summed | set(names)).product(rest)
    for name, used in zip(names, uses, strict=True):
        if used is None or (not body.is_constant and reader.index(name) in body.statistic.free):
            raise NotationError(f"Expected the index {name} twice in every term under this sum.")
        body = body if used else body * Reading(d)
    return replace(body, value=body.value**1)


def _mentions(formula: Expression, letter: str) -> bool | None:
    """Whether every term has the letter in a script, or none has; None if only some have."""
    answers = set()
    for term in formula:
        found = {letter in pieces(item.sub + item.sup) for item in term.items}
        inner = {_mentions(part, letter) for item in term.items for part in item.parts}
        answers.add(True if True in found | inner else None if None in inner else False)
    return answers.pop() if len(answers) == 1 else None


def indicator(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """That of i in q, or of i = j."""
    under, item = pieces(symbol.sub), Item(symbol.name, symbol.tokens, sup=symbol.sup)
    if not under and rest and rest[0].is_bracket:
        inside = pieces(rest[0].tokens[1:-1])
        if _relation_at(inside) == 1:
            item, under = rest.popleft(), inside
    if len(under) < 3 or _relation_at(under) != 1:
        return None
    within = _range_of(reader, [r"\in" if under[1] == "=" else under[1], *under[2:]])
    return reader.decorated(within.weight(reader.rows(under[:1])), item)


def count_in_resample(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if len(under := pieces(symbol.sub)) != 1 or symbol.marks.strip("'") or symbol.accents:
        return None
    drawn = reader.rows(["w" + symbol.marks])
    return reader.decorated(drawn.weight(reader.rows(under)), replace(symbol, marks=""))
