"""The operators behind a regression's words, such as `a linear unbiased estimator`."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.checking.reading import matrices
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import ROW, Axis
from asymptote.checking.rules import descriptions
from asymptote.checking.rules import given_arrays as given
from asymptote.checking.rules.regression_rows import mean_of
from asymptote.checking.rules.regression_scripts import VECTOR, rows_of_model
from asymptote.errors import NotationError

_SIZES = {Axis.PARAMETERS: "d", Axis.INTEREST: "q", Axis.INDEXED_INSTRUMENTS: "l"}


def _linear_unbiased(reader: Reader, rest: Items) -> Reading:
    """Any such estimator is the fit plus some matrix times its residuals."""
    rows, fit = rows_of_model(reader), reader.sample.mle
    rows.require_linear()
    one = rows.row(ROW.label)
    residuals = Reading((rows.response(one) - rows.function("mean", one, fit)) ** 1, VECTOR)
    matrix = given.whole_matrix(reader, descriptions.own_name(reader), "dn")
    coefficients = reader.array(lambda letter: rows.of_coefficients(fit[letter], letter), 1)
    return total([coefficients, Reading(1 / n) * matrix * residuals])


def _projection(reader: Reader, rest: Items) -> Reading:
    """That on the columns of any matrix."""
    basis = given.whole_matrix(reader, descriptions.own_name(reader), "nl")
    gram = (basis.transposed() * basis).whole()
    inverse = matrices.power(gram, sp.S.NegativeOne, reader.context.vocabulary)
    return basis * inverse * basis.transposed()


def _estimate(reader: Reader, rest: Items) -> Reading:
    """The value, with a relative error of order n^{-1/2} in some direction."""
    value = replace(reader.factor(rest), bounds=()).whole().multiplied_out()
    value, rows = value.sized(Axis.PARAMETERS), rows_of_model(reader)
    size = "".join(_SIZES.get(x, "?") for x in value.shape.axes)
    if size not in ("", "dd", "qq", "ll") or nodes.randomness(value.statistic.node):
        raise NotationError("Expected a constant scalar or square matrix, as what is estimated.")
    name, one = descriptions.own_name(reader), rows.summed
    weight = rows.function(given.GIVEN + name, one, reader.context.target)
    noise = rows.total(weight * rows.response(one) ** 2)
    direction = Reading(sp.S.One)
    if size:
        turned = value.transposed().statistic
        is_symmetric = reader.context.vocabulary.vanishes(value.statistic - turned)
        direction = given.whole_matrix(reader, name + "Way", size, is_symmetric)
    descriptions.assume_root_n(reader)
    scale = Reading(descriptions.leading_part(reader, value)[0] / n)
    return total([value, scale * Reading((noise - mean_of(noise)) ** 1) * direction])


_OPERATORS: dict[str, Callable[[Reader, Items], Reading]] = {
    **{name: descriptions.OPERATORS[name] for name in ("limitof", "limitingvariance")},
    "estimateof": _estimate,
    "linearunbiased": _linear_unbiased,
    "anyprojection": _projection,
    "instrumentcount": lambda reader, _: Reading(given.number_of_instruments(reader)),
}
ENTRIES = descriptions.entries_for(_OPERATORS)
