"""From the syntax of a formula to a statistic: sums, products, quotients and powers.

What a symbol means is looked up in the table, and left to the rule of that role.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import TypeAlias

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, n
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    Summand,
    formula_of,
    lone_item,
    parsed,
    term_of,
    tokens_of,
)
from asymptote.checking.latex.tokens import Tokens, unreadable, written
from asymptote.checking.latex.typography import DEEPEST
from asymptote.checking.reading import matrices
from asymptote.checking.reading.advice import advised, unknown
from asymptote.checking.reading.candidates import candidates
from asymptote.checking.reading.complaints import RepeatedIndex, pointing_at, without_place
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.ellipses import is_dots
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.permutations import count_in, over_permutations
from asymptote.checking.reading.readings import Reading, logarithm, total
from asymptote.checking.reading.scope import ReadingScope, looked_up
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError, Value
from asymptote.checking.reading.sizes import sizes
from asymptote.checking.reading.spellings import respelled
from asymptote.checking.symbols.meanings import OF_A_FAMILY, Meaning, Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import NotationError, ReadingError

MOST_SYMBOLS = 20_000
_NEVER_BELOW = (Role.SUM, Role.REMAINDER, Role.MEAN, Role.TRACE, Role.INTEGRAL, Role.PRODUCT)
_SIGNS = ("/", r"\cdot", r"\otimes")

Items: TypeAlias = deque[Item]
# A rule reads the symbol and any items that belong to it. If the symbol cannot have that role
# here, it returns None and takes nothing.
Rule: TypeAlias = Callable[["Reader", Symbol, Items], Reading | None]


class Reader(ReadingScope):
    """Reads within one scope."""

    def formula(self, tokens: Tokens) -> Expression:
        return respelled(parsed(tokens, self.context.words), self.table, self.context.settings)

    def listed(self, script: Tokens) -> tuple[Expression, ...]:
        """The formulas of a script, which commas part."""
        opening, closing = (script[0]._replace(text=x) for x in "()")
        return self.formula((opening, *script, closing))[0].items[0].parts

    def sum(self, formula: Expression) -> Reading:
        terms: list[Reading] = []
        if formula[1:] and is_dots(formula[-1:]):
            return self._series(formula[:-1])
        for term in self._with_sums_closed(formula):
            terms = matrices.with_numbers_repeated([*terms, self._term(term)])
            first = next((x for x in terms if not x.is_zero), terms[-1])
            with pointing_at(term.tokens):
                total([first, terms[-1]] if first is not terms[-1] else [first])
        with pointing_at(formula[0].tokens):
            return total(terms)

    def _series(self, shown: Expression) -> Reading:
        """In exp(a + b + ...), what is left out is small beside b."""
        with pointing_at(shown[-1].tokens):
            last = replace(self, varied=None).sum(shown[-1:])
            if not (bounds := tuple(replace(x, strict=True) for x in sizes(last.value))):
                raise NotationError("Expected a term that is not zero before the dots.")
            rest = Reading(sp.S.Zero, log_factor=last.log_factor, bounds=bounds, summands=())
            return total([self.sum(shown), rest])

    def _with_sums_closed(self, formula: Expression) -> Iterator[Summand]:
        """In Σ_i a_i + b_i, the sum runs on over the terms that have its observation."""
        terms = deque(formula)
        while terms:
            term = terms.popleft()
            place = next((k for k, x in enumerate(term.items) if x.name == r"\sum" and x.sub), None)
            letter = "" if place is None else pieces(term.items[place].sub)[0]
            count = least = int(place is not None and bool(terms) and not term.items[place + 1 :])
            is_open = letter in self.context.letters.observed and not self.selects(letter)
            while (
                is_open
                and count < len(terms)
                and letter in Letters.of([(terms[count],)], self.table).free
            ):
                count += 1
            answers = "runs on over the next terms", "ends with its term"
            if count > least and self.context.choose(f"the sum over {letter}", *answers):
                count = least
            if place is not None and count:
                first = term_of(term.items[place + 1 :])
                inside = (first, *(terms.popleft() for _ in range(count)))
                inside = inside if first.items else inside[1:]  # as in Σ_i -a_i
                items = (*term.items[: place + 1], Item("(", tokens_of(inside), (inside,)))
                term = term._replace(items=items)
            yield term

    def constant(self, latex: str, use: str) -> sp.Expr:
        """The value of LaTeX that is not on the page."""
        with without_place():
            formula = respelled(formula_of(latex), self.table, self.context.settings)
            return self.sum(formula).constant(use)

    def _term(self, term: Summand) -> Reading:
        product = self.product(deque(term.items))
        return -product if term.negative else product

    def product(self, items: Items, until: Callable[[Reading], bool] | None = None) -> Reading:
        """All that is left of a term; or its first factors, `until` their product is as wanted."""
        result = Reading(sp.S.One) if _leads_arrangements(items) else self.factor(items)
        # In A b'c the scalar b'c is formed first, and A waits.
        waiting: list[Reading] = []
        start = items[0] if items else None
        while items and not (until and not waiting and until(result)):
            sign = items.popleft() if items[0].name in _SIGNS else None
            if sign and not items:
                raise unreadable(sign.tokens, "Expected a factor after it.")
            first = items[0]
            if not sign and (_leads_arrangements(items) if result.is_constant else count_in(first)):
                result = self._arranged(result, items)
                continue
            if not sign and first.name == "1" and first.is_bare and result.shape.rank:
                # Nobody multiplies by the number 1 from the right, so this is the vector.
                items[0] = replace(first, face=first.face._replace(is_bold=True))
            is_divisor = sign and sign.name == "/"
            factor = self._divisor(items, result) if is_divisor else self.factor(items)
            if is_divisor:
                with pointing_at(first.tokens):
                    result = self.quotient(result, factor)
                continue
            if factor.root and result.shape.is_row and not items:  # only its law can be asked for
                result, factor = factor, result.transposed()
            if self.has_one_nuisance and result.shape.axes == factor.shape.axes == (Axis.NUISANCE,):
                result, factor = (
                    replace(x, shape=Shape(x.shape.axes, x is result))
                    for x in (result, replace(factor))
                )
            elif sign and sign.name == r"\otimes":
                if not all(x.shape.rank < 2 for x in (result, factor)):
                    raise unreadable(sign.tokens, "Expected the outer product of two vectors.")
                result = result.transposed() if result.shape.is_row else result
                factor = factor if factor.shape.is_row else factor.transposed()
            elif sign and result.shape.is_column and factor.shape.is_column:
                result = result.transposed()
            if factor.shape.is_row and (result.shape.is_row or result.shape.rank == 2):
                is_closed = items and not factor.shape.may_turn
                if is_closed or (items and result.shape.is_row):
                    waiting, result = [*waiting, result], factor
                    continue
            with pointing_at(first.tokens):
                result = self.context.vocabulary.product(result, factor)
                if waiting and not result.shape.rank:
                    result = waiting.pop() * result
        with pointing_at(start.tokens if start else ()):
            return reduce(lambda right, left: left * right, reversed(waiting), result)

    def _arranged(self, before: Reading, items: Items) -> Reading:
        """[3] sums the arrangements of the tensors before it; or if there are none, after it."""
        bracket = items.popleft()
        count = count_in(bracket) or 1
        term = before * self.product(items) if before.is_constant else before
        with pointing_at(bracket.tokens):
            if term.is_constant or self.is_scalar:
                return term * Reading(sp.Integer(count))
            return term.whole().mapped(partial(over_permutations, count))

    def _divisor(self, items: Items, dividend: Reading) -> Reading:
        """m/2n is m/(2n), and m/n T is (m/n) T. For 1/n(n - 1), authors differ."""
        first = items[0]
        divisor = self.factor(items)
        while first.is_number and items and self.may_be(items[0], Role.SIZE, Role.LEFT_OUT):
            divisor = divisor * self.factor(items)
        if items and items[0].name not in _SIGNS and not self.may_be(items[0], *_NEVER_BELOW):
            ahead = deque(items)
            after = self.factor(ahead)
            is_array = after.shape.rank or (not after.is_constant and after.statistic.free)
            is_spaced = items[0].tokens[0].after_space
            if after.is_constant:
                problem = r"Is this above or below the line? Expected brackets, or \frac."
                raise unreadable(items[0].tokens, problem)
            if not (is_array or (dividend.is_constant and is_spaced)):
                subject = f"{written(items[0].tokens)} after the slash"
                if not self.context.choose(subject, "is below the line", "is above it", usual=2):
                    divisor = divisor * self.factor(items)
        return divisor

    def quotient(self, dividend: Reading, divisor: Reading) -> Reading:
        """With one nuisance parameter its block is a divisor, as in I_{ψλ}² / I_{λλ}."""
        vocabulary, axes = self.context.vocabulary, (Axis.NUISANCE,) * 2
        is_by_entry = divisor.shape.axes in ((Axis.OBSERVATIONS,), (Axis.DIAGONAL,))
        if is_by_entry and dividend.shape in (Shape(), divisor.shape):
            entries = (replace(x, shape=Shape()) for x in (dividend, divisor))
            return replace(self.quotient(*entries), shape=divisor.shape)
        if divisor.shape.axes != axes or not self.has_one_nuisance:
            return vocabulary.product(dividend, divisor.raised(sp.S.NegativeOne))
        inverse = matrices.power(divisor, sp.S.NegativeOne, vocabulary)
        if dividend.shape.axes == axes:
            return matrices.trace(dividend * inverse, Axis.NUISANCE)
        if dividend.shape.rank != 1:
            return dividend * inverse
        column = dividend.transposed() if dividend.shape.is_row else dividend
        return replace(inverse * column, shape=Shape(axes[:1], may_turn=True))

    def factor(self, items: Items) -> Reading:
        """What the best entry whose rule takes the item makes of it."""
        item, context = items.popleft(), self.context
        context.symbols_read += 1
        if context.symbols_read > MOST_SYMBOLS or self.depth > DEEPEST:
            limit = f"the limit of {MOST_SYMBOLS:,} symbols, nested {DEEPEST} deep"
            raise unreadable(item.tokens, f"With its definitions, the claim is past {limit}.")
        after = list(items)
        try:
            found = self._by_its_rule(item, items)
            if after and len(items) == len(after) and self._is_argument(after[0], item, found):
                raise unreadable(item.tokens, r"Expected no argument; or before a factor, \cdot.")
            return found
        except ReadingError as error:
            # As in j_p = a = b, where the display says what no rule can read.
            # But a mean whose argument cannot be read is no name.
            is_applied = after and self.table.may_also_be(item, Role.MEAN)
            for entry, rest in () if is_applied else self.matches(item):
                is_named = entry.source is Provenance.DISPLAY and entry.may_be([Role.DEFINED])
                if is_named and entry.meanings[0].value.symbol.sub:
                    items.clear()
                    items.extend(after)
                    symbol = looked_up(entry, rest, entry.meanings[0], item)
                    rule: Rule = context.vocabulary.rules[Role.DEFINED]
                    with suppress(RepeatedIndex):
                        if named := rule(self, symbol, items):
                            context.note(entry, item, entry.meanings[0])
                            return named
            raise advised(self, error, item, after) from None

    def _is_argument(self, brackets: Item, symbol: Item, value: Reading) -> bool:
        """Nobody means a product by β̂(λ)."""
        only = brackets.name == "(" and brackets.is_bare and lone_item(brackets.parts[0])
        is_lone = only and only.is_bare and not (brackets.separators or symbol.parts)
        return bool(only and is_lone and not value.is_constant and self.may_be(only, Role.CONSTANT))

    def _by_its_rule(self, item: Item, items: Items) -> Reading:
        inner, context = replace(self, depth=self.depth + 1), self.context
        rules: Mapping[Role, Rule] = context.vocabulary.rules
        with pointing_at(item.tokens):
            if item.name in self.values and not (item.sub or item.accents):
                return inner.decorated(self.values[item.name], item)
            for entry, rest in candidates(self, item, items[0] if items else None):
                meaning = context.chosen(entry, item)
                if meaning.role not in rules:
                    error = ShapeError if meaning in entry.rarer else NotationError
                    raise error(_not_of_this_subject(meaning, context))
                symbol = looked_up(entry, rest, meaning, item)
                if found := rules[meaning.role](inner, symbol, items):
                    context.note(entry, item, meaning)
                    return -found if meaning.is_negated else found
            numeral = Symbol(**vars(item))
            if item.is_number and (found := rules[Role.NUMBER](inner, numeral, items)):
                return found
        raise unknown(self, item)

    def decorated(self, base: Reading | Value, item: Item | None) -> Reading:
        """The base with the item's superscript and primes: a power, an inverse or a transpose."""
        value = base if isinstance(base, Reading) else Reading(base)
        if item is None:
            return value
        if "*" in item.marks:
            raise NotationError("Expected no star here, or a declaration of the starred symbol.")
        upper = text_in(item.sup)
        self.context.tokens_read.update(item.sup)
        is_turned = upper == "t" and upper not in self.context.letters.indices
        is_of_one = self.has_one_nuisance and value.shape.axes == (Axis.NUISANCE,)
        if upper == r"\otimes2" or (upper == "2" and is_of_one):
            value = value.transposed() if is_of_one and value.shape.is_row else value
            value = value.whole() * value.whole().transposed()
        elif upper and self.is_order and value.shape.rank == 1:
            column = value.transposed() if value.shape.is_row else value
            value = (column.transposed() * column).whole().raised(self.exponent(item) / 2)
        elif upper == "2" and self._is_summed_component(value):
            value = value.whole() * value.whole()
        elif upper and (self.is_response_above(item) or self._is_power_of_variance(value, item)):
            inside = logarithm(value.scalar("a base"), self.log_n).statistic
            value = Reading(sp.S.One, log_factor=self.script(item.sup).statistic * inside)
        elif upper and not is_turned:
            self.require_one_coordinate(value)
            value = matrices.power(value, self.exponent(item), self.context.vocabulary)
        return value.transposed() if (len(item.marks) + is_turned) % 2 else value

    def _is_summed_component(self, base: Reading) -> bool:
        """As in Σ_j β_j²."""
        free = frozenset() if base.is_constant or base.shape.rank else base.statistic.free
        return bool(free) and free <= set(map(self.index, self.summed))

    def _is_power_of_variance(self, base: Reading, item: Item) -> bool:
        """As in the (2πσ²)^{-n/2} of a normal likelihood, or the n^{-d/2} of Laplace's method."""
        if base.is_constant and not (base.bounds or base.law) and base.scale == 1:
            number = base.constant("a base")
            if number.has(sp.pi):
                return not self.script(item.sup).constant("an exponent").is_Rational
            if number.has(n) and not self.context.settings.model and text_in(item.sup) != "T":
                return bool(self.script(item.sup).constant("an exponent").has(d, d_interest))
        has_size = any(self.may_be(Item(x, ()), Role.SIZE) for x in pieces(item.sup))
        return has_size and not base.shape.rank and Role.SD in self.context.roles

    def is_response_above(self, item: Item) -> bool:
        """As in a likelihood π^y (1 - π)^{1-y}, which is held by its logarithm."""
        return any(self.may_be(Item(x, ()), Role.RESPONSE) for x in pieces(item.sup))

    def require_one_coordinate(self, base: Reading) -> None:
        """The power of a component makes the claim one about each coordinate in turn."""
        free = () if base.is_constant or base.shape.rank else base.statistic.free
        is_open = not (self.context.coordinate or self.active or self.summed)
        if len(free) == 1 and is_open:
            raise RepeatedIndex(*free)

    def upper_limit(self, letter: str) -> sp.Expr:
        """The value of the letter up to which an index runs: d, unless it means something else."""
        item = formula_of(letter)[0].items[0]
        is_known = any(self.matches(item)) and not self.may_be(item, Role.DENSITY)
        return self.constant(letter, "an upper limit") if is_known else self.context.dimension

    def script(self, tokens: Tokens) -> Reading:
        return self.sum(self.formula(tokens))

    def exponent(self, item: Item) -> sp.Expr:
        if re.fullmatch(r"\(.\)", text_in(item.sup)):
            raise NotationError(
                "Expected a definition of this symbol; or for a power, no brackets."
            )
        if text_in(item.sup) == "0" and not item.is_number:
            raise NotationError("Expected a definition of this symbol, as its 0 is no power.")
        self.context.tokens_read.update(item.sup)
        return self.script(item.sup).constant("an exponent") if item.sup else sp.S.One


def taken(items: Items, count: int | None = None) -> list[Item]:
    """Take so many from the front, or all."""
    return [items.popleft() for _ in range(len(items) if count is None else count)]


def catch_up(items: Items, ahead: Items) -> None:
    """Take from the items what a trial reading has taken from their copy."""
    while len(items) > len(ahead):
        items.popleft()


def _leads_arrangements(items: Items) -> bool:
    return len(items) > 1 and bool(count_in(items[0])) and items[1].name not in ("/", r"\cdot")


def _not_of_this_subject(meaning: Meaning, context: Context) -> str:
    if meaning.role in OF_A_FAMILY:
        return f"This is {meaning} of a family. Expected `model = glm` after `check`."
    if context.settings.model:
        return f"This is {meaning}, which has no meaning with model = {context.settings.model}."
    return f"This is {meaning}. Expected a word such as `model = least squares` after `check`."
