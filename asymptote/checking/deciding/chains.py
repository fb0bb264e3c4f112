"""A chain of relations, read as claims about the differences of its sides."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.dominance import points_within
from asymptote.algebra.orders import Rate
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Scheme
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.claims import (
    APPROXIMATES,
    EQUALS,
    IS_DISTRIBUTED,
    TENDS,
    Claim,
    Side,
)
from asymptote.checking.deciding.theories import Theory, theory_of
from asymptote.checking.latex.paraphrases import up_to_a_constant
from asymptote.checking.latex.provisos import IN_LAW, IN_PROBABILITY
from asymptote.checking.latex.scripts import pieces
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.syntax import (
    BARS,
    NORM,
    Expression,
    items_within,
    lone_item,
    tokens_of,
)
from asymptote.checking.latex.tokens import Token, Tokens, unreadable, written
from asymptote.checking.latex.typography import DIFFERS, INEQUALITIES, usual
from asymptote.checking.rates import DELTA, GAMMA, StatedRemainder
from asymptote.checking.reading.choices import Choices, Picks
from asymptote.checking.reading.complaints import (
    CriterionFound,
    ModelFound,
    ReadAgain,
    RepeatedIndex,
    pointing_at,
)
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.glossaries import Glossary, reader_for
from asymptote.checking.reading.leftovers import require_all_read
from asymptote.checking.reading.letters import Letters
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.arrays.constants import is_series_in_a_step
from asymptote.checking.rules.derivatives.omitted_constants import NOTHING_VARIES, by_scale
from asymptote.checking.rules.inputs.conditioning import has_stars, sources_given
from asymptote.checking.rules.inputs.data import listed_sample, whole_sample
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import NotationError

_MOST_READINGS = 4
_VANISHING = StatedRemainder(Rate(), strict=True)


@dataclass(frozen=True)
class Chain:
    """A statement in one reading: with the manuscript's glossary, and an answer to each doubt."""

    statement: Statement
    glossary: Glossary
    picks: Picks = field(default_factory=dict)
    positions: tuple[sp.Rational, ...] = ()
    reach: sp.Expr = 1 / sp.sqrt(n)
    # A correction is made of what has been read, so it is not searched for scripts that are not.
    is_typed: bool = True

    def claims(self, settings: Settings, choices: Choices | None = None) -> list[Claim]:
        """One for each sign. The `choices` gather the questions that were met on the way."""
        if settings.drops_constants and not self.statement.is_up_to_a_constant:
            self = replace(self, statement=up_to_a_constant(self.statement, is_said=True))
        try:
            return self._claims(settings, choices)
        except ModelFound as found:
            claims = self._claims(found.settings, choices)
            claims[0].context.assumed.append(found.assumption)
            return claims

    def _claims(self, settings: Settings, choices: Choices | None) -> list[Claim]:
        theory, signs = theory_of(settings), self.statement.signs
        denied = [usual(x.text) == DIFFERS for x in signs]
        signs = [x._replace(text=EQUALS) if usual(x.text) == DIFFERS else x for x in signs]
        tokens, given = self.statement.checked_sides(), Tokens()
        if usual(signs[0].text) in (APPROXIMATES, TENDS, IS_DISTRIBUTED):
            tokens[0], given = _split_at_bar(tokens[0])
        reader, formulas = reader_for(
            tokens, self.glossary, theory.sample, theory.settings, theory.vocabulary,
            choices or Choices(self.picks),
        )  # fmt: skip
        context = reader.context
        if (added := self.statement.as_logarithm) and _is_logarithm(reader, formulas[0]):
            return replace(self, statement=added).claims(settings, context.choices)
        first, *after = formulas[0][0].items
        is_called = [x.separators for x in after] == ["|"] and Role.NORMAL in context.roles
        is_called = is_called and not (first.sup or after[0].sup or formulas[0][0].negative)
        is_called = is_called and not formulas[0][1:]
        if is_called and reader.table.may_also_be(first, Role.PRIOR):  # p(θ | y) ≈ N(θ̂, V)
            formulas[0], given = after[0].parts[0], tokens_of(after[0].parts[1])
            context.is_of_posterior_law = True
        context.is_ordered = any(usual(x.text) in INEQUALITIES for x in signs)
        context.is_approximate = any(usual(x.text) not in (EQUALS, *INEQUALITIES) for x in signs)
        context.is_up_to_a_constant = self.statement.is_up_to_a_constant
        context.conclusion = formulas[-1 - denied[-1]]
        context.conditions = reader.listed(given) if given else ()
        if words := theory.implied_words(context, usual(signs[-1].text) == IS_DISTRIBUTED):
            claims = self.claims(settings.with_words(", ".join(words)), context.choices)
            claims[0].context.assumed += words
            return claims
        theory.note_symbols(context)
        reader = theory.vocabulary.scoped(reader)
        context.is_limit = all(usual(x.text) == TENDS for x in signs)
        context.known_positions, context.reach = self.positions, self.reach
        context.may_fix_size = is_series_in_a_step(reader, formulas, {usual(x.text) for x in signs})

        readers = [reader] * len(tokens)
        if _says_only_a_size(reader, formulas):  # then all norms are alike
            readers[0] = replace(reader, is_order=True)
            signs = [
                x._replace(text=EQUALS) if usual(x.text) in (r"\le", "<") else x for x in signs
            ]
        elif given and has_stars(reader):  # the bootstrap's law is given the data
            with pointing_at(given):
                context.held = nodes.samples_among(sources_given(reader, context.conditions))
        elif given and not settings.model:
            readers[0] = _at_a_posterior_draw(reader, given)

        def read() -> list[Side]:
            sides = zip(readers, tokens, formulas, strict=True)
            found = [self._side(own, theory, typed, formula) for own, typed, formula in sides]
            with pointing_at(given or tokens[0]):
                first = theory.vocabulary.of_law(reader, found[0].reading, found[-1].reading)
            return [replace(found[0], reading=first), *found[1:]]

        context.may_find_criterion = not settings.model
        for _ in range(_MOST_READINGS):
            try:
                sides = read()
                break
            except RepeatedIndex as repeated:
                # No coordinate is special, so the first can stand for all.
                context.coordinate = context.names["coordinate"] = str(repeated)
            except CriterionFound as found:
                context.criterion = {found.name: found.multiple}
            except ReadAgain:
                theory.note_symbols(context)
        else:
            raise unreadable(tokens[0], "Expected one function that is maximised, on one scale.")
        if context.is_up_to_a_constant:
            context.further = by_scale(reader, self.statement, formulas[0])
            if not context.has_plain_parameter and theory.vanishes(sides[0].reading.statistic):
                context.varies_data = True
                sides = read()
                if all(x.reading.is_zero for x in sides):
                    raise unreadable(tokens[0], NOTHING_VARIES)
        context.assumed += [f"{x} as a multiple of the log-likelihood" for x in context.criterion]
        sources = (x for side in sides for x in nodes.sources(side.reading.statistic.node))
        if any(isinstance(source, Scheme) for source in sources):
            # The subset stands outside an expectation too, so the claim is about a given one.
            context.expectations_cover_subsets = context.averages_free_subset = False
            sides = read()
        links = (
            _claim(sign, sides[0], sides[k], sides[k + 1], tokens[k : k + 2], theory, context)
            for k, sign in enumerate(signs)
        )
        return [replace(x, is_denied=y) for x, y in zip(links, denied, strict=True)]

    def _ranges(self, reader: Reader) -> dict[str, str]:
        """The asides' last values, with a p that is defined as d - 1 written so."""
        ranges = self.statement.ranges
        is_short = "p" in ranges.values() and reader.upper_limit("p") != reader.context.dimension
        return {x: "d-1" if is_short and last == "p" else last for x, last in ranges.items()}

    def _side(self, reader: Reader, theory: Theory, tokens: Tokens, formula: Expression) -> Side:
        is_infinite = [x.name for term in formula for x in term.items] == [r"\infty"]
        if is_infinite and formula is reader.context.conclusion:
            zero, sign = Reading(sp.S.Zero), -1 if formula[0].negative else 1
            return Side(written(tokens), zero, written(tokens), infinity=sign)
        with pointing_at(tokens):
            reading = reader.sum(formula)
            if self.is_typed:
                require_all_read(reader, tokens, reading)
            if distinct := self.statement.distinct:
                rows = {*reader.context.letters.observed, *reader.context.names.values()}
                if rows.isdisjoint(distinct):
                    raise unreadable(
                        self.statement.condition, "Expected a claim for all values of its indices."
                    )
                same = nodes.Membership(*map(reader.label, distinct))
                reading = reading * Reading(1 - Statistic(same))
            _require_no_exponents(reading.statistic)
            if not reader.context.coordinate:
                _require_no_diagonal(reader, reading.statistic)
                _require_free(reader, reading.statistic, formula, self.statement.ranges)
            if not reading.is_constant and reading.statistic.free:
                part = theory.within_ranges(reading.statistic, self._ranges(reader))
                reading = replace(reading, value=part)
        terms = [x for x in formula if not any(reader.may_be(y, Role.REMAINDER) for y in x.items)]
        is_stated = any(reader.may_be(x, Role.REMAINDER, Role.LIMIT) for x in items_within(formula))
        return Side(written(tokens_of(tuple(terms))), reading, written(tokens), is_stated)


def _is_logarithm(reader: Reader, side: Expression) -> bool:
    """Whether the A of ∇[log(A)] begins with a logarithm or a log-likelihood."""
    first = side[0].items[1].parts[0][0].items[1].parts[0][0].items
    return any(x.name in (r"\log", r"\ln") or reader.may_be(x, Role.LOGLIK) for x in first[:2])


def _says_only_a_size(reader: Reader, formulas: list[Expression]) -> bool:
    """Whether the claim is that a norm, or the supremum of one, is of some order or tends to 0."""
    if len(formulas) != 2 or formulas[0][1:] or formulas[1][1:]:
        return False
    left, right = (formula[0].items for formula in formulas)
    is_norm = left[-1].name in (BARS, NORM) and not any(x.parts for x in left[:-1] if x.is_bracket)
    is_zero = [x.name for x in right] == ["0"] and reader.context.is_approximate
    return is_norm and (is_zero or reader.may_be(right[0], Role.REMAINDER))


def _at_a_posterior_draw(reader: Reader, given: Tokens) -> Reader:
    """In θ | Y ~ N(θ̂, V), the parameter is drawn from the posterior. The prior does not matter."""
    rest, sample = listed_sample(reader, list(reader.listed(given)))
    sample = whole_sample(reader, lone_item(rest[0])) if len(rest) == 1 and not sample else sample
    if sample is reader.sample and reader.context.has_plain_parameter:
        return replace(reader, point=reader.sample.posterior())
    raise unreadable(given, r"Expected a posterior, as in \theta \mid Y \sim N(\hat\theta, V).")


def _require_free(
    reader: Reader, statistic: Statistic, formula: Expression, ranges: Mapping[str, str]
) -> None:
    """An aside on one index alone says that the claim is about each of its values."""
    letter = min(ranges) if len(ranges) == 1 else None
    is_index = letter not in reader.context.letters.observed and not any(
        reader.may_be(
            replace(formula[0].items[0], name=x, sub=(), sup=(), marks="", accents=()), Role.SIZE
        )
        for x in ranges.values()
    )
    is_summed = letter in Letters.of([formula], reader.table).free and letter not in statistic.free
    if is_index and is_summed and not (reader.is_scalar or letter == reader.context.interest_index):
        raise NotationError(f"{letter} is repeated, so it is summed. Expected one component.")


def _require_no_diagonal(reader: Reader, statistic: Statistic) -> None:
    """Beside a free j, the jj of A_{jj} is the same coordinate, and not a trace."""
    if not reader.context.habits.is_vidonis:
        scripts = (pieces(x) for item in reader.context.items for x in (item.sub, item.sup))
        for letter in {x[0] for x in scripts if x[1:] == x[:1] and x} & statistic.free:
            raise RepeatedIndex(letter)


def _require_no_exponents(statistic: Statistic) -> None:
    parts = nodes.walk(statistic.node)
    if any(isinstance(x, nodes.Scalar) and x.value.has(DELTA, GAMMA) for x in parts):
        raise NotationError(r"Expected \delta and \gamma only in a remainder's power of n.")


def _split_at_bar(side: Tokens) -> tuple[Tokens, Tokens]:
    """The variable and what is given, in β̂ | X ~ N(β, V)."""
    depth, bars = 0, []
    for place, token in enumerate(side):
        text = usual(token.text)
        depth += (text in ("{", "(", "[", r"\{")) - (text in ("}", ")", "]", r"\}"))
        bars += [place] * (text == "|" and not depth)
    return (side[: bars[0]], side[bars[0] + 1 :]) if len(bars) == 1 and bars[0] else (side, ())


def _claim(
    sign: Token,
    first: Side,
    left: Side,
    right: Side,
    tokens: list[Tokens],
    theory: Theory,
    context: Context,
) -> Claim:
    """In a = b + O(x) = c + O(y), the second link says b = c + O(y), provided that x is O(y).

    Otherwise it sharpens the remainder, which is a claim about a.
    """
    relation, carried, bounds = usual(sign.text), left.reading.bounds, right.reading.bounds
    if right.infinity and not (relation == TENDS or Role.LIMIT in context.roles):
        raise unreadable([sign], r"Expected \to or \lim before \infty.")
    has_law = bool(left.reading.law or right.reading.law)
    if has_law and sign.dress == IN_PROBABILITY:
        raise unreadable([sign], "Expected d on this arrow: a law is no limit in probability.")
    if context.has_probability and not context.roles & {Role.REMAINDER, Role.LIMIT}:
        # Its series is cut short, but the author has stated no remainder.
        carried, bounds = (), carried + bounds if relation == EQUALS else ()
    if relation in INEQUALITIES and (left is first or Role.LIMIT in context.roles):
        carried, bounds = (), carried + bounds
    if relation == TENDS and not has_law and not (bounds and right.states_remainder):
        bounds += (_VANISHING,)
    points = points_within((bound.rate for bound in carried + bounds), theory.settings.regime)
    is_wider = all(any(b.covers(a, x) for b in bounds) for a in carried for x in points)
    if has_law or (relation != EQUALS and not bounds):
        # The precision is found only when the claim is judged, so no remainder can be carried.
        left, bounds = (first if carried else left), ()
    elif left is not first and not is_wider:
        left, bounds = first, bounds + first.reading.bounds
    elif not bounds and (left.states_remainder or set(carried) == {_VANISHING}):
        bounds = carried  # the latter if it is defined as a limit
    elif not is_wider:
        raise unreadable(
            tokens[0], "Expected no remainder here that is larger than the right side's."
        )
    with pointing_at((sign, *tokens[1])):
        claim = Claim.of(left, right, relation, bounds, theory, context)
    return replace(claim, is_in_law=sign.dress == IN_LAW)
