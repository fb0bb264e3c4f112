"""Rules for expectations, variances and cumulants."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from operator import attrgetter

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.exact.normal_form import is_polynomial
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.posteriors import PosteriorDraw
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed, product
from asymptote.calculus.language.tensors import Estimate
from asymptote.calculus.series import tower
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    in_brackets,
)
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading import shapes
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.complaints import RepeatedIndex
from asymptote.checking.reading.reader import Items, Reader, taken
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import COLUMN, ROW, Shape, ShapeError, Value
from asymptote.checking.rules.averages.covariates import without_covariates
from asymptote.checking.rules.averages.mixtures import is_compound, mean_under, mixture_of
from asymptote.checking.rules.bayes.posteriors import posterior_below, posterior_mean
from asymptote.checking.rules.bayes.priors import at_a_draw, data_of_posterior
from asymptote.checking.rules.inputs.arguments import evaluated
from asymptote.checking.rules.inputs.conditioning import (
    MeanSubscript,
    designs_given,
    has_stars,
    law_named,
    require_correct_model,
    row_given,
    sources_averaged,
    sources_given,
    subscript_of,
    under_the_law,
    with_argument_held,
    with_other_rows_from,
)
from asymptote.checking.rules.inputs.data import distinct, whole_sample
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.probability.probabilities import probability
from asymptote.checking.symbols.definitions import text_of
from asymptote.checking.symbols.meanings import LOW_MOMENTS, Meaning, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError, ReadingError

MOMENTS = (*LOW_MOMENTS, Role.JOINT_CUMULANT)


def expectation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if symbol.accents == (r"\hat",) and symbol.role is Role.MEAN:
        return empirical_mean(reader, replace(symbol, accents=()), rest)
    if symbol.accents or symbol.marks.strip("*"):
        return None
    if symbol.role is Role.VARIANCE and len(symbol.name) == 1 and not _is_variance(reader, rest):
        return None
    if not rest:
        raise NotationError("Expected an argument in brackets.")
    brackets = _operand(reader, symbol, rest)
    indices = [x for x in pieces(symbol.sub) if x != ","]
    if symbol.role is not Role.MEAN and len(indices) == 2 and set(indices) <= set("ijklrstuv"):
        symbol, brackets = replace(symbol, sub=()), replace(brackets, sub=symbol.sub)
    given = partial(at_a_draw, reader, brackets.parts[:1], brackets.parts[1:], True)
    if symbol.role is Role.MEAN and (chance := probability(reader, symbol, brackets, given)):
        is_power = text_in(symbol.sup) in ("-1", *"23456789")  # P^n and P^0 only name the law
        return reader.decorated(reader.decorated(chance, brackets), symbol if is_power else None)
    if "=" in pieces(brackets.sub):  # as in E[...]_{θ = θ̂}
        whole = in_brackets([symbol.whole, replace(brackets, sub=())])
        return evaluated(reader, replace(whole, sub=brackets.sub))
    if observed := data_of_posterior(reader, symbol):
        symbol = replace(symbol, sub=())
    elif mixed := _under_a_mixture(reader, symbol, brackets):
        return reader.decorated(reader.decorated(mixed, brackets), symbol)
    elif posterior := posterior_below(reader, symbol):
        if symbol.role is not Role.MEAN or brackets.separators:
            raise NotationError(
                "Expected a posterior's variance or cumulant in terms of its means."
            )
        mean = reader.decorated(posterior_mean(reader, posterior, brackets.parts[0]), brackets)
        return reader.entry(reader.decorated(mean, symbol), pieces(brackets.sub))
    if (
        symbol.role is Role.MEAN
        and not symbol.sub
        and (held := with_argument_held(reader, brackets))
    ):
        mean = held.sum(brackets.parts[0]).mapped(partial(_over_new_rows, held))
        return reader.decorated(reader.decorated(mean, brackets), symbol)
    count = (brackets.separators + "|").index("|") + 1
    conditions = (observed,) if observed else without_covariates(reader, brackets.parts[count:])
    if symbol.role is Role.MEAN and _is_under_empirical_law(reader, symbol):
        rest.appendleft(brackets)
        return empirical_mean(reader, replace(symbol, sub=()), rest)
    below = subscript_of(reader, symbol)
    drawing = (
        at_a_draw(reader, brackets.parts[:count], conditions, bool(observed))
        if conditions
        else None
    )
    at = below.at or next(filter(None, (point(reader, x) for x in conditions)), None)
    inner, fixed, at = under_the_law(reader, below._replace(at=at), conditions)
    drawn = inner.sample
    if at and (copies := [x for x in below.names if reader.symbol(x, [Role.COPY])]):
        inner, drawn = reader, whole_sample(reader, copies[0]) or drawn  # as in E_{Z; θ̂}
    parts = [(drawing or inner).sum(x) for x in brackets.parts[:count]]
    if all(part.is_zero for part in parts):
        return parts[0]
    if drawing:
        found = _under_posterior(drawing, _arguments(inner, symbol, parts))
    elif at:
        parts = _arguments(inner, symbol, parts)
        found = under_model(parts, drawn, at)
    elif symbol.role is Role.MEAN and (tilted := _with_likelihood_ratio(reader, parts[0])):
        found = tilted
    else:
        found = _under_truth(inner, _arguments(inner, symbol, parts), below, conditions, fixed)
    found = reader.decorated(reader.decorated(found, brackets), replace(symbol, marks=""))
    return reader.entry(found, pieces(brackets.sub))


def _under_a_mixture(reader: Reader, symbol: Symbol, brackets: Item) -> Reading | None:
    """A mean or a variance of one observation, under a law such as F_ε or a definition's own F."""
    if not symbol.sub or brackets.separators or reader.context.settings.model:
        return None
    mixture = None
    with suppress(ReadingError):
        law = reader.formula(symbol.sub)
        is_mixed = any(is_compound(reader, x) for term in law for x in term.items)
        mixture = mixture_of(reader, law) if is_mixed else None
    if not mixture:
        return None
    mean = mean_under(reader, mixture, lambda x: x.sum(brackets.parts[0]))
    if symbol.role is Role.MEAN:
        return mean

    def square(inner: Reader) -> Reading:
        centred = total([inner.sum(brackets.parts[0]), -mean]).whole()
        return centred * centred.transposed()

    return mean_under(reader, mixture, square)


def _is_under_empirical_law(reader: Reader, symbol: Symbol) -> bool:
    """E_{F_n} or E_{x ~ p̂}, in a claim that has an observation and no resample."""
    script = tuple(takewhile(lambda x: x.text != r"\sim", symbol.sub[::-1]))[::-1]
    if not {*pieces(script)} & {r"\hat", "n", "N"} or {*pieces(script)} & {*",|;"}:
        return False
    law = law_named(reader, reader.formula(script)[0].items[0])
    has_row = Role.OBSERVATION in reader.context.roles and not has_stars(reader)
    return bool(law and law.is_empirical and has_row)


def _under_posterior(reader: Reader, parts: list[Reading]) -> Reading:
    assert isinstance(reader.point, PosteriorDraw)
    (first, *second), shape = _side_by_side(parts)
    average = reader.point.average
    if not second:
        return parts[0].mapped(average)
    if second[1:]:
        raise NotationError("Expected a posterior's cumulant in terms of its means.")
    return Reading(average(first * second[0]) - average(first) * average(second[0]), shape)


def asymptotic_variance(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The leading term of the variance. For an estimator, some authors mean n times that."""
    variance = expectation(reader, replace(symbol, meaning=Meaning(Role.VARIANCE)), rest)
    leading = reader.context.vocabulary.leading
    if not variance or not (found := leading(as_statistic(variance.plain("a variance")))):
        return variance
    variance = Reading(found[1], variance.shape)
    answers = Role.ASYMPTOTIC_VARIANCE, r"= \lim n \operatorname{var}(T)"
    is_open = found[0] == -1 and not symbol.is_declared
    if is_open and reader.context.choose(
        f"{symbol.letter}(T)", *answers, usual=2, doubt=Doubt.SYMBOL
    ):
        return Reading(n) * variance
    return variance


def _under_truth(
    reader: Reader,
    parts: list[Reading],
    below: MeanSubscript,
    conditions: tuple[Expression, ...],
    fixed: nodes.Sources,
) -> Reading:
    values, shape = _side_by_side(parts)
    bodies = tuple(value.node for value in values)

    def read_as(node: nodes.Node) -> Reading:
        value = Statistic(node, reader.sample.population, product(values).free)
        return Reading(value, shape, sp.Mul(*(x.scale for x in parts)), bounds=parts[0].bounds)

    if row := row_given(reader, conditions):
        others = reader.context.copy("others", -reader.depth).rows[0].sample
        bodies = tuple(with_other_rows_from(body, row, others) for body in bodies)
        return read_as(nodes.Cumulant(bodies, frozenset([others])))
    joint = nodes.Cumulant(bodies, frozenset().union(*map(nodes.randomness, bodies)))
    if posterior := reader.context.vocabulary.in_posterior(reader, joint, conditions):
        return read_as(posterior)
    over = sources_averaged(reader, below, joint) - sources_given(reader, conditions) - fixed
    over -= reader.context.fixed
    if designs := designs_given(reader, conditions, joint):
        has_covariates = any(reader.may_be(x[0].items[0], Role.DESIGN) for x in conditions)
        given_design = reader.context.vocabulary.given_design
        return read_as(given_design(replace(joint, over=over), designs, has_covariates))
    # So that E_Y E_Z is seen to be E. A mean given the design must stay apart.
    if len(bodies) == 1 and not (fixed or any(hasattr(x, "given") for x in nodes.walk(joint))):
        body, over = tower.without_inner_expectations(bodies[0], over, None)
        bodies = (body,)
    found = read_as(_for_any_row(reader, nodes.Cumulant(bodies, over)))
    # The mean of a sum shows the mean of each of its terms too.
    inside = map(as_statistic, parts[0].summands or ()) if len(parts) == 1 else ()
    shown = [enclosed(x, nodes.Cumulant((x.node,), over & nodes.sources(x.node))) for x in inside]
    return replace(found, summands=(found.value, *shown) if shown else None)


def _for_any_row(reader: Reader, moment: nodes.Cumulant) -> nodes.Node:
    """With iid data, E h(X_1, X_2) and the μ = E(X_i) of a definition have no observation."""
    labels = {x for x in nodes.sources(moment) if isinstance(x, Label)}
    if not reader.sample.assumptions.iid or reader.context.settings.model:
        return moment
    is_free = labels <= reader.context.numbered if len(labels) > 1 else labels and reader.active
    if not is_free or nodes.randomness(moment) or not is_polynomial(moment):
        return moment
    return _for_any_rows(moment, labels)


def _over_new_rows(reader: Reader, value: Value) -> Statistic:
    body, new = as_statistic(value), frozenset([reader.sample.rows[0].sample])
    own = {x for k in range(5) for x in nodes.sources_of_rows(reader.bound[f"i{k}"].rows)}
    labels = {x for x in nodes.sources(body.node) & own if isinstance(x, Label)}
    return enclosed(body, _for_any_rows(nodes.Cumulant((body.node,), new), labels))


def _for_any_rows(node: nodes.Node, labels: set[Label]) -> nodes.Node:
    node = nodes.Product((node, distinct(labels).node)) if len(labels) > 1 else node
    for label in sorted(labels, key=attrgetter("serial")):
        node = nodes.RowSum(label, node)
    return nodes.Product((nodes.Scalar(1 / sp.ff(n, len(labels))), node))


def under_model(parts: list[Reading], sample: Observations, at: Estimate) -> Reading:
    """The joint cumulant over a sample that is drawn from the model at a point."""
    require_correct_model(sample)
    (values, shape), number = _side_by_side(parts), sample.rows[0].sample
    bodies = tuple(value.node for value in values)
    if len(parts) == 1 and number not in nodes.sources(bodies[0]):
        return parts[0].whole()
    node = (
        nodes.ModelCumulant(bodies, number, at.fit)
        if at.fit
        else nodes.Cumulant(bodies, frozenset([number]))
    )
    value = Statistic(node, sample.population, product(values).free)
    return Reading(value, shape, sp.Mul(*(x.scale for x in parts)), bounds=parts[0].bounds)


def _with_likelihood_ratio(reader: Reader, part: Reading) -> Reading | None:
    """E{v f(X; θ)/f(X; θ₀)} is the mean of v under θ."""
    population, ratio = reader.sample.population, part.log_factor
    if ratio is None or not population.assumptions.correct:
        return None
    for node in nodes.walk(ratio.node):
        if isinstance(node, nodes.Derivative) and node.at and not nodes.sources_of_point(node.at):
            rows, at = Observations(node.rows, population), Estimate(node.at, population)
            others = nodes.randomness(part.statistic.node) - {node.rows[0].sample}
            if not others and ratio == rows.loglik(at) - rows.loglik():
                return under_model([replace(part, log_factor=None)], rows, at)
    return None


def _is_variance(reader: Reader, rest: Items) -> bool:
    """A lone V is the variance only before brackets with something random in them."""
    if not rest or not rest[0].is_bracket:
        return False
    at = point(reader, rest[0].parts[0])
    return not at or bool(at.fit and at.fit.rows)


def _operand(reader: Reader, symbol: Symbol, rest: Items) -> Item:
    """Brackets around what is averaged, whose own scripts belong to the result."""
    first = rest[0]
    if not first.is_bracket:
        if any(reader.may_be(item, *MOMENTS) for item in list(rest)[1:]) and not reader.may_be(
            first, *MOMENTS
        ):
            ahead = deque(rest)
            replace(reader, varied=None).factor(ahead)
            return in_brackets(taken(rest, len(rest) - len(ahead)))
        return in_brackets(taken(rest))
    is_open = symbol.role is Role.MEAN and not first.separators
    twins = [k for k, x in enumerate(rest) if k and x.is_bracket and _is_alike(x, first)]
    twins = [k for k in twins if not reader.may_be(rest[k - 1], *MOMENTS)]  # as in a sandwich
    if is_open and first.name == "(" and twins:  # as in E(a - b)(a - b)'
        return in_brackets(taken(rest, twins[-1] + 1))
    subject = f"in {symbol.letter}{written(first.tokens)}"
    if is_open and first.name == "(" and len(rest) > 1 and rest[1].name == "(":
        after = replace(reader, varied=None).factor(deque(list(rest)[1:]))
        is_random = not after.is_constant and nodes.randomness(after.statistic.node)
        if is_random and not reader.context.choose(
            f"the next bracket {subject}", "is averaged too", "is not", usual=2
        ):
            return in_brackets([rest.popleft(), rest.popleft()])
    if is_open and first.sup and text_in(first.sup) not in ("-1", "t"):
        # E(a - b)² is a mean square by common use, but beside a variance it may be the bias.
        answers = ["is averaged too", "is that of the mean"]
        is_difference = first.name == "(" and len(first.parts[0]) > 1
        if Role.VARIANCE in reader.context.roles and not is_difference:
            answers.reverse()
        # In an inequality, a reading that was not meant may well hold too.
        usual = 2 if reader.context.is_ordered and not is_difference else 1
        answer = answers[reader.context.choose(f"the power {subject}", *answers, usual=usual)]
        if answer == "is averaged too":
            return in_brackets([rest.popleft()])
    return rest.popleft()


def _is_alike(first: Item, second: Item) -> bool:
    return [*map(text_of, first.parts)] == [*map(text_of, second.parts)]


def _arguments(reader: Reader, symbol: Symbol, parts: list[Reading]) -> list[Reading]:
    if symbol.role is Role.VARIANCE or (symbol.role is Role.COVARIANCE and len(parts) == 1):
        if len(parts) == 1 and (free := _free_indices(reader, parts[0])):
            if len(free) > 1 or reader.context.coordinate:
                raise NotationError("The index would be summed. Expected cov(X_r, X_s).")
            raise RepeatedIndex(*free)
        parts = parts * 2
    arity = {Role.MEAN: 1, Role.JOINT_CUMULANT: len(parts)}.get(symbol.role, 2)
    if len(parts) != arity:
        raise NotationError("Expected one argument for E and var, and two for cov.")
    if arity > 1 and any(part.bounds for part in parts):
        raise NotationError("Expected the remainder outside any variance or cumulant.")
    return [part.multiplied_out().sized(reader.context.vocabulary.axis) for part in parts]


def _free_indices(reader: Reader, part: Reading) -> frozenset[str]:
    return part.statistic.free - {*map(reader.index, reader.summed), ROW.letter, COLUMN.letter}


def _side_by_side(parts: list[Reading]) -> tuple[list[Statistic], Shape]:
    """The covariance of two vectors is a matrix."""
    arrays = [part for part in parts if part.shape.rank]
    if len(arrays) < 2:
        return [part.statistic**1 for part in parts], arrays[0].shape if arrays else Shape()
    if arrays[2:] or any(part.shape.rank > 1 for part in arrays):
        raise ShapeError("This cumulant would have more than two indices. Take it of entries.")
    last = max(place for place, part in enumerate(parts) if part.shape.rank)
    values = [part.statistic**1 for part in parts]
    values[last] = as_statistic(shapes.moved(values[last], arrays[1].shape.axes[0], ROW, COLUMN))
    return values, Shape(arrays[0].shape.axes + arrays[1].shape.axes)


def empirical_mean(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """P_n f is the mean of f over the sample."""
    if not rest or symbol.sub or symbol.accents:
        return None
    if symbol.role is Role.EMPIRICAL and (symbol.sup or symbol.marks):
        raise NotationError("With a star or a superscript, this is not the sample's own mean.")
    one = reader.context.observation(reader.binders).within(reader.sample)
    inner = replace(reader, one=one, binders=reader.binders + 1)
    brackets = rest.popleft() if rest[0].is_bracket else None
    body = inner.sum(brackets.parts[0]) if brackets else inner.product(rest)
    mean = reader.decorated(Reading(1 / n) * body.mapped(one.sum, n), brackets)
    return reader.decorated(mean, replace(symbol, marks=""))
