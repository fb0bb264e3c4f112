"""Rules for the means and for what follows from them: fitted values, predictors and weights."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, lone_item
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.row_sums import unwrapped, without_renamings
from asymptote.checking.reading.shapes import ROW
from asymptote.checking.rules.families.dispersion import DispersionFamily
from asymptote.checking.rules.families.row_functions import MOST_PRIMES
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.likelihood_vocabulary import MATHEMATICS
from asymptote.checking.rules.regression.given_arrays import given_weight
from asymptote.checking.rules.regression.predictors import of_each_row
from asymptote.checking.rules.regression.scripts import (
    BAR,
    HAT,
    VECTOR,
    Script,
    new_point,
    one_row,
    point_argument,
    point_of_row,
    rows_of_model,
    unstated_point,
    vector_of,
    with_scripts,
)
from asymptote.checking.settings import NONLINEAR, OFFSET, TRIALS
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def fitted(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if set(symbol.accents) - {HAT, BAR}:
        return None
    return row_function(reader, replace(symbol, accents=(*symbol.accents, HAT)), rest, "mean")


def row_function(reader: Reader, symbol: Symbol, rest: Items, name: str) -> Reading | None:
    """A function of each row's mean: at the parameter, or with a hat at the fit."""
    if set(symbol.accents) - {HAT, BAR}:
        return None
    given, script = point_argument(reader, Script.of(reader, symbol), rest)
    script, at = script.at_own_row(reader), point_of_row(reader, script, given)
    script = script._replace(symbol=replace(script.symbol, marks=script.symbol.marks.lstrip("*")))
    if script.is_new_point and name in ("mean", "predictor", "linear"):
        value = Reading((new_point(reader, "r") * at["r"]) ** 1)
        if name == "mean" and not rows_of_model(reader).is_linear:
            value = _mean_at(reader, value)
        return with_scripts(reader, value, script.symbol, rest)
    rows = rows_of_model(reader)
    if name == "predictor":
        return vector_of(reader, script, rest, lambda one: rows.covariate(one, "r") * at["r"])
    return vector_of(reader, script, rest, lambda one: rows.function(name, one, at))


def _mean_at(reader: Reader, predictor: Reading) -> Reading:
    family = rows_of_model(reader).family
    if not isinstance(family, DispersionFamily) or family.words & {OFFSET, TRIALS, NONLINEAR}:
        raise NotationError(r"Expected a formula for this mean, such as g^{-1}(x_0^T\hat\beta).")
    return of_each_row(reader, family.inverse_link.forward, predictor)


def primes_of(item: Item) -> int:
    if item.marks.count("'") > MOST_PRIMES:
        raise NotationError(f"Expected at most {MOST_PRIMES} primes.")
    return item.marks.count("'")


def means(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """In a family they are the model's, and μ'_i is a derivative by the linear predictor."""
    rows, script = rows_of_model(reader), pieces(symbol.sub)
    if rows.family and script[:1] == ["0"] and not symbol.accents:
        return true_means(reader, replace(symbol, sub=symbol.sub[1:]), rest)
    if rows.family and script and "'" in symbol.marks:
        return row_function(reader, replace(symbol, marks=""), rest, f"rise{primes_of(symbol)}")
    is_plain = reader.varied is None and not reader.point and HAT not in symbol.accents
    if not rows.family and is_plain:
        return true_means(reader, symbol, rest)
    return row_function(reader, symbol, rest, "mean")


def chances(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The mean of one trial."""
    if not rows_of_model(reader).family:
        raise NotationError("Expected `model = logistic`, or another model of binary data.")
    is_derivative = "'" in symbol.marks and symbol.sub
    if TRIALS not in reader.context.settings.regression:
        return means(reader, symbol, rest)
    return None if is_derivative else row_function(reader, symbol, rest, "chance")


def true_means(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    ahead = deque(rest)
    given, script = point_argument(reader, Script.of(reader, symbol), ahead)
    if given or HAT in symbol.accents or script.is_new_point:
        return row_function(reader, symbol, rest, "mean")
    if set(symbol.accents) - {BAR}:
        return None
    if pieces(symbol.sub) == ["m"]:
        raise NotationError(r"Expected a hat, as in \hat f_m(x_i), for the fit of the model m.")
    if len(ahead) < len(rest):
        rest.popleft()
    return vector_of(reader, script, rest, rows_of_model(reader).true_mean)


def chance(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """P(y_i = 1) or P(y_i = 0), given the design or not."""
    if not symbol.is_bare or not rest or not rest[0].is_bracket or len(rest[0].parts[0]) > 1:
        return None
    (first, *others), given = rest[0].parts[0][0].items, rest[0].parts[1:]
    names = [x.name for x in others]
    if not reader.may_be(first, Role.RESPONSE) or names not in (["=", "0"], ["=", "1"]):
        return None
    at = next(filter(None, (point(reader, x) for x in given)), None)
    items = (y for x in given if not point(reader, x) for y in x[0].items if y.name != "=")
    if not all(reader.may_be(x, Role.DESIGN) for x in items):
        raise NotationError("Expected only the covariates and the parameter after the bar.")
    one = (
        one_row(reader, pieces(first.sub))
        if first.sub
        else rows_of_model(reader).row(reader.label("i"))
    )
    at = reader.taken_at(at or unstated_point(reader))
    mean = rows_of_model(reader).function("mean", one, at)
    return reader.decorated((mean if names[1] == "1" else 1 - mean) ** 1, rest.popleft())


def moment(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Under a family's law at any point, a response has its row's mean and variance function."""
    value, rows = MATHEMATICS[symbol.role](reader, symbol, rest), rows_of_model(reader)

    def known(node: nodes.Node) -> nodes.Node:
        if isinstance(node, nodes.ModelCumulant) and len(node.parts) < 3:
            part, *others = {unwrapped(without_renamings(x)) for x in node.parts}
            if not others and isinstance(part, nodes.Derivative) and part.function == "response":
                name = "spread" if node.parts[1:] else "mean"
                own = tuple(x._replace(sample=0) for x in part.rows)
                return nodes.Derivative(own, (), node.at, name) if len(own) == 1 else node
        return node.with_children(known)

    if not value or value.is_constant or not rows.family or rows.family.shared:
        return value
    return replace(value, value=replace(value.statistic, node=known(value.statistic.node)))


def omitted_means(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """b_i, the part of the true mean that the model misses."""
    rows = rows_of_model(reader)
    if not symbol.sub or symbol.accents or symbol.marks:
        return None
    one = one_row(reader, pieces(symbol.sub))
    value = rows.true_mean(one) - rows.function("mean", one, reader.context.target)
    return reader.decorated(value**1, symbol)


def predictor(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    return row_function(reader, symbol, rest, "predictor")


def link(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """η_i is the linear predictor. With primes it is a derivative of the link: at a mean in
    brackets, or at that of the row below it."""
    has_brackets = bool(rest) and rest[0].is_bracket
    if "'" not in symbol.marks or not (symbol.sub or has_brackets):
        is_function = has_brackets and not symbol.sub and not symbol.marks
        return None if is_function else predictor(reader, symbol, rest)
    name = f"slope{primes_of(symbol)}"
    if symbol.sub:
        return row_function(reader, replace(symbol, marks=""), rest, name)
    brackets = rest.popleft()
    item = None if brackets.separators or symbol.sup else lone_item(brackets.parts[0])
    mean = reader.symbol(item, [Role.MEANS]) if item else None
    if not mean or mean.sup or not mean.sub:
        raise NotationError(r"Expected a mean in brackets, as in \eta'(\hat\mu_i).")
    value = row_function(reader, mean, deque(), name)
    return value and reader.decorated(value, brackets)


def link_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """g and its derivatives at a mean, or its inverse at a predictor."""
    if symbol.sub or symbol.accents or not (rest and rest[0].is_bracket):
        return None
    if "'" in symbol.marks:
        return link(reader, symbol, rest)
    is_inverse, brackets = text_in(symbol.sup) == "-1", rest.popleft()
    points: list[Estimate] = []
    given = replace(reader, varied=points).sum(brackets.parts[0]).whole()
    rows, labels = rows_of_model(reader), nodes.sources(given.statistic.node) - {0}
    label = next(iter(labels)) if len(labels) == 1 else None
    if isinstance(label, Label) and len(set(points)) < 2 and (is_inverse or not symbol.sup):
        pair: list[Callable[[Estimate], Statistic]] = [
            lambda at: rows.function("mean", rows.row(label), at),
            lambda at: (rows.covariate(rows.row(label), "r") * at["r"]) ** 1,
        ]
        argument, value = pair[::-1] if is_inverse else pair
        at = points[0] if points else reader.sample.mle
        found = replace(given.statistic, node=nodes.at_root(given.statistic.node, at.fit))
        if reader.context.vocabulary.vanishes(found - argument(at)):
            return reader.decorated(Reading(value(reader.taken_at(at)), given.shape), brackets)
    raise NotationError("Expected the link at a mean, or its inverse at a linear predictor.")


def _weight(reader: Reader, at: Estimate, one: Observations) -> Statistic:
    """Some authors keep the dispersion outside W, and write the information as X'WX/φ."""
    rows = rows_of_model(reader)
    weight = rows.function("weight", one, at)
    if not isinstance(rows.family, DispersionFamily):
        return weight
    scale = rows.family.common_dispersion
    answers = "leave out the dispersion", "are divided by the dispersion"
    is_plain = scale != 1 and not reader.context.choose("the weights", *answers, usual=2)
    return weight * scale if is_plain else weight


def weights(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A capital is the diagonal matrix, and a small letter the vector."""
    if family := rows_of_model(reader).family:
        rows_of_model(reader).require_one_weight(at_fit=False)
    if set(symbol.accents) - {HAT}:
        return None
    given, script = point_argument(reader, Script.of(reader, symbol), rest)
    rows, letters = rows_of_model(reader), script.letters
    if family:
        entry = partial(_weight, reader, point_of_row(reader, script, given))
    else:
        entry = partial(given_weight, reader)
    if len(letters) == 1 or not (letters or (symbol.name[-1].isupper() and not reader.one)):
        return vector_of(reader, script, rest, entry)
    whole = matrices.diagonal_matrix(Reading(entry(rows.row(ROW.label)), VECTOR))
    return reader.decorated(reader.entry(whole, letters), script.symbol)
