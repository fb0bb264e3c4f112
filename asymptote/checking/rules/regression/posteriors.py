"""What a regression's law or mean is given: the design, the parameters, or the responses too.

Given the responses, β is a draw from its posterior. With a normal prior and normal errors, the log
density of that is a sum of two quadratic forms in β. So the draw is their minimum, plus a root of
their inverse curvature times a standard normal vector, which is made from a new sample's errors.
"""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.latex.syntax import Expression, items_within
from asymptote.checking.reading import matrices, shapes
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.row_sums import unwrapped
from asymptote.checking.reading.shapes import COLUMN, ROW, Axis, Shape, ShapeError
from asymptote.checking.rules.definitions.bindings import body_of
from asymptote.checking.rules.regression.decompositions import function_of
from asymptote.checking.rules.regression.designs import design_matrix
from asymptote.checking.rules.regression.given_arrays import covariance_of_errors
from asymptote.checking.rules.regression.layouts import holds_responses, prior_in
from asymptote.checking.rules.regression.rows import label_of
from asymptote.checking.rules.regression.scripts import VECTOR, rows_of_model
from asymptote.checking.settings import FLAT_PRIOR
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import NotationError

_NOT_RANDOM = (
    Role.DESIGN, Role.INSTRUMENTS, Role.PARAMETER, Role.TARGET, Role.SD, Role.CONSTANT, Role.VECTOR,
    Role.MATRIX, Role.SYMMETRIC, Role.ERROR_COVARIANCE, Role.RELATIVE_COVARIANCE, Role.WEIGHTS,
)  # fmt: skip
_MEANS = ("response", "mean", "predictor")


def variable_of_law(reader: Reader, variable: Reading, law: Reading) -> Reading:
    context, rows = reader.context, rows_of_model(reader)
    if not holds_responses(context, context.conditions):
        _require_constants(reader, context.conditions)
        if context.conditions and rows.is_random:
            raise NotationError("For a law given the design, expected the words `fixed design`.")
        is_marginal = law.law and prior_in(context) and not _has_coefficients(law.statistic.node)
        is_given = any(reader.may_be(x[0].items[0], Role.PARAMETER) for x in context.conditions)
        is_response = variable.shape == VECTOR and is_marginal and not is_given
        if is_response and context.vocabulary.vanishes(variable.statistic - _y(reader).statistic):
            mean, variance = _prior(reader)
            draw = total([mean, _noise(reader, variance), -_coefficients(reader)])
            return total([variable, design_matrix(reader) * draw]).whole()
        return variable
    _require_constants(reader, [x for x in context.conditions if not holds_responses(context, [x])])
    context.held = frozenset([0])
    node = _at_a_draw(reader, variable.statistic.node)
    return replace(variable, value=replace(variable.statistic, node=node), summands=None)


def in_posterior(
    reader: Reader, cumulant: nodes.Cumulant, conditions: Sequence[Expression]
) -> nodes.Cumulant | None:
    """Without a prior, E(· | y) is a mean over new data at the true coefficients."""
    context = reader.context
    is_bayesian = prior_in(context) or FLAT_PRIOR in context.settings.regression
    is_alone = cumulant.over <= {0} and _has_coefficients(cumulant)
    if not (holds_responses(context, conditions) and (is_bayesian or is_alone)):
        return None
    if not is_bayesian and cumulant.over:
        return None
    _require_constants(reader, [x for x in conditions if not holds_responses(context, [x])])
    parts = tuple(_at_a_draw(reader, x) for x in cumulant.parts)
    return nodes.Cumulant(parts, nodes.randomness(nodes.Sum(parts)) - {0})


def _require_constants(reader: Reader, conditions: Sequence[Expression]) -> None:
    for item in (x for condition in conditions for x in items_within(condition)):
        is_known = reader.may_be(item, *_NOT_RANDOM) and not item.accents
        if not (is_known or item.name in ("=", r"\dots")):
            raise NotationError("Expected the design, the responses or constants after the bar.")


def _has_coefficients(node: nodes.Node) -> bool:
    return any(isinstance(x, nodes.Coordinate) and not x.at for x in nodes.every_node(node))


def _y(reader: Reader) -> Reading:
    rows = rows_of_model(reader)
    return Reading(rows.response(rows.row(ROW.label)) ** 1, VECTOR)


def _coefficients(reader: Reader) -> Reading:
    return reader.array(reader.context.target.__getitem__, 1)


def _inverse(reader: Reader, matrix: Reading) -> Reading:
    return matrices.power(matrix.whole(), sp.S.NegativeOne, reader.context.vocabulary)


def _error_covariance(reader: Reader) -> Reading:
    rows, words = rows_of_model(reader), reader.context.settings.regression
    if not (rows.is_linear and (rows.family or "normal" in words)) or rows.is_random:
        raise NotationError("For a posterior, expected a `fixed design` and `normal` errors.")
    return Reading(covariance_of_errors(reader, ROW.label, COLUMN.label), Shape(VECTOR.axes * 2))


def _prior(reader: Reader) -> tuple[Reading, Reading]:
    if not (definition := prior_in(reader.context)):
        raise NotationError(
            r"Expected the prior, as in `% asymptote let \beta \sim N(m, V)`, or the words "
            f"`{FLAT_PRIOR}`."
        )
    given = reader.sum(body_of(reader, definition))
    if not given.law or given.law.higher or given.law.freedoms:
        raise NotationError("Expected a normal prior.")
    mean, variance = replace(given, law=None), given.law.variance.sized(Axis.PARAMETERS)
    if variance.shape.axes != (Axis.PARAMETERS,) * 2 * (not reader.is_scalar):
        raise ShapeError("Expected a matrix over the coefficients as the prior's variance.")
    return mean, variance


def _noise(reader: Reader, variance: Reading) -> Reading:
    """A normal vector with this variance, which is independent of the data."""
    rows, design = rows_of_model(reader), design_matrix(reader)
    number = reader.context.copy("posterior", -1).rows[0].sample
    errors = Reading(rows.error(rows.row(ROW.label, number)) ** 1, VECTOR)
    own = (design.transposed() * _error_covariance(reader) * design).whole()
    wanted, given = (
        x.raised(sp.S.Half) if reader.is_scalar else function_of("chol", x) for x in (variance, own)
    )
    return (wanted * (_inverse(reader, given) * (design.transposed() * errors))).whole()


def _draw(reader: Reader) -> Reading:
    design = design_matrix(reader)
    weighted = (design.transposed() * _inverse(reader, _error_covariance(reader))).whole()
    curvatures, slopes = [weighted * design], [weighted * _y(reader)]
    if FLAT_PRIOR not in reader.context.settings.regression:
        mean, variance = _prior(reader)
        curvatures.append(_inverse(reader, variance))
        slopes += [] if mean.is_zero else [curvatures[-1] * mean]
    variance = _inverse(reader, total(curvatures))
    return total([variance * total(slopes).whole(), _noise(reader, variance)]).whole()


def _at_a_draw(reader: Reader, node: nodes.Node) -> nodes.Node:
    rows, draw = rows_of_model(reader), _draw(reader).statistic
    new = label_of(reader.context.any_observation(0))
    coefficients = nodes.Coordinate(None, (ROW.letter,))

    def moved(part: nodes.Node) -> nodes.Node:
        if isinstance(part, nodes.Coordinate) and not part.at:
            (letter,) = part.letters
            if reader.is_scalar:
                return nodes.Sum((nodes.Product(((draw**1).node, nodes.Unit(0, (letter,)))),))
            own = draw if letter == ROW.letter else shapes.moved(draw, Axis.PARAMETERS, ROW, letter)
            return nodes.Sum((Reading(own).statistic.node,))
        if not isinstance(part, nodes.Cumulant):
            return part.with_children(moved)
        # The mean of a row moves too, and with it the error; but a new error is drawn afresh.
        own, *others = map(unwrapped, part.parts)
        if others or not isinstance(own, nodes.Derivative) or own.function not in _MEANS:
            return part
        if own.letters or new in nodes.sources(part):
            return part
        covariates = rows.covariate(Observations(own.rows, reader.sample.population), ROW.letter)
        return ((covariates * Statistic(moved(coefficients), None, covariates.free)) ** 1).node

    if (found := moved(node)) == node:
        raise NotationError("Given the responses, expected a function of the coefficients.")
    return found
