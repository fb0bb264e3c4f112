"""Least squares with its fits, and its moments given random covariates, written out.

Both then are functions of totals over the rows, which the general engine can expand.
"""

from dataclasses import replace
from fractions import Fraction

import sympy as sp

from asymptote.algebra.partitions import cumulant_of
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Fit, Rows, rows_of
from asymptote.calculus.language.gradients import variation
from asymptote.calculus.nodes import Node
from asymptote.checking.rules.regression.row_derivatives import weight_among
from asymptote.checking.rules.regression.rows import GivenDesign, GivenInstruments
from asymptote.errors import ExpansionError

_FITTED = Label(-701)
_FIRST_VARIED = -710
_ROW, _COLUMN, _OUTER = "W01", "W02", "W03"
_OF_THE_POINT = ("mean", "predictor")
_NO_SERIES = (
    "Given random covariates, only the mean of a quadratic form and the cumulants of linear ones "
    "have a series."
)


def _times(*factors: Node) -> Node:
    """A product whose summed letters are forgotten."""
    return nodes.Sum((nodes.Product(factors),))


def _of_row(name: str, sample: int, label: Label, *letters: str) -> Node:
    return nodes.Derivative(rows_of(sample, label), letters, None, name)


def _total(rows: Rows, *factors: tuple[str, ...]) -> Node:
    """Each factor is the name of a function of the row, and its letters."""
    parts = []
    for weight, sample, selector in rows:
        if selector and not isinstance(selector, Label):
            raise ExpansionError("Least squares deletes single observations, and no subset.")
        term = _times(*(_of_row(x, sample, selector or _FITTED, *rest) for x, *rest in factors))
        parts.append(
            _times(nodes.Scalar(weight), term if selector else nodes.RowSum(_FITTED, term))
        )
    return nodes.Sum(tuple(parts))


def _coefficients(at: Fit, letter: str) -> Node:
    if at.formula:
        own, value = at.formula.letter, with_explicit_fits(at.formula.node)
    elif at.adjustment:
        raise ExpansionError("Only a plain or a restricted fit can be written out.")
    else:
        gram = _total(at.rows, ("predictor", _ROW), ("predictor", _COLUMN))
        inverse = nodes.MatrixInverse(gram, (_ROW, _COLUMN), (_ROW, _COLUMN), at.restricted)
        response, mean = (
            _total(at.rows, ("predictor", _COLUMN), (x,)) for x in ("response", "mean")
        )
        errors = nodes.Sum((response, _times(nodes.Scalar(sp.S.NegativeOne), mean)))
        own, value = _ROW, nodes.Sum((nodes.Coordinate(None, (_ROW,)), _times(inverse, errors)))
    return value if own == letter else _times(value, nodes.Identity((own, letter)))


def with_explicit_fits(node: Node) -> Node:
    match node:
        case nodes.Coordinate(Fit() as at, (letter,)):
            return _coefficients(at, letter)
        case nodes.Derivative(rows, (), Fit() as at, name) if name in _OF_THE_POINT:
            return _times(
                nodes.Derivative(rows, (_OUTER,), None, "predictor"), _coefficients(at, _OUTER)
            )
        case nodes.Derivative(at=Fit(), function=str()):
            return replace(node, at=None)
    if nodes.point_of(node) or isinstance(node, nodes.Inverse):
        raise ExpansionError("This function of the fit cannot be written out.")
    return node.with_children(with_explicit_fits)


def with_explicit_moments(node: Node) -> Node:
    """What stays given the covariates is a moment of one row."""
    if not isinstance(node, GivenDesign):
        return node.with_children(with_explicit_moments)
    inside = list(nodes.walk(node))
    labels = {x.selector for part in inside for x in getattr(part, "rows", ())}
    if len(labels) == 1 and labels <= nodes.sources(node) and not any(map(nodes.point_of, inside)):
        return node
    if isinstance(node, GivenInstruments):
        raise ExpansionError("Given the instruments alone, only a mean of one row is decided.")
    samples = nodes.samples_among(node.over)
    parts = [with_explicit_fits(with_explicit_moments(x)) for x in node.parts]
    if not (drawn := samples - node.given):
        return _given_all(parts, samples)
    # The law of total cumulance.
    blocks = (x for _, x in cumulant_of(tuple(range(len(parts)))))
    inner = ([_given_all([parts[k] for k in block], samples) for block in x] for x in blocks)
    return nodes.Sum(tuple(nodes.Cumulant(tuple(x), drawn) for x in inner))


def _given_all(parts: list[Node], samples: frozenset[int]) -> Node:
    """A polynomial in the responses is its own Taylor series about their means."""
    degrees = [_degree(x, samples) for x in parts]
    if max(degrees) > (1 if parts[1:] else 2):
        raise ExpansionError(_NO_SERIES)
    whole = nodes.Sum(tuple(parts))
    label = Label(min(_FIRST_VARIED, *(x.serial for x in _labels(whole))) - 1)
    terms = [] if parts[1:] else [_at_means(parts[0], samples)]
    for sample in sorted(samples):
        # A second sample has no sums, but only the observations that are named.
        for own in _labels(whole, sample) if sample else [label]:
            slopes = [_by_response(x, sample, own) for x in parts]
            if len(parts) == 1:
                curvature = slopes[0] and _by_response(slopes[0], sample, own)
                slopes = [curvature, nodes.Scalar(sp.S.Half)]
            if all(slopes):
                responses = (_of_row("response", sample, own),) * len(slopes)
                moment = GivenDesign(responses, frozenset([sample]), frozenset([sample]))
                term = _times(moment, *filter(None, slopes))
                terms.append(term if sample else nodes.RowSum(own, term))
    return nodes.Sum(tuple(terms)) if terms else _times(nodes.Scalar(sp.S.Zero), *parts)


def _labels(node: Node, sample: int | None = None) -> list[Label]:
    rows = (x for part in nodes.walk(node) for x in getattr(part, "rows", ()))
    found = dict.fromkeys(x.selector for x in rows if sample in (None, x.sample))
    if sample and not all(x in nodes.sources(node) for x in found):
        raise ExpansionError(_NO_SERIES)
    return [x for x in found if isinstance(x, Label)]


def _is_response(node: Node) -> bool:
    return isinstance(node, nodes.Derivative) and node.function == "response"


def _degree(node: Node, samples: frozenset[int]) -> Fraction:
    if _is_response(node):
        return Fraction(bool(nodes.sources(node) & samples))
    if isinstance(node, nodes.Cumulant):
        samples -= node.over
    degrees = [_degree(x, samples) for x in node.children()]
    if any(degrees) and (isinstance(node, nodes.Cumulant) or not node.is_polynomial):
        raise ExpansionError(_NO_SERIES)
    if isinstance(node, nodes.Product):
        return sum(degrees, Fraction(0))
    return max(degrees, default=Fraction(0)) * getattr(node, "exponent", 1)


def _at_means(node: Node, samples: frozenset[int]) -> Node:
    if not _degree(node, samples):
        return node
    if isinstance(node, nodes.Derivative):
        return replace(node, function="truth")
    return node.with_children(lambda child: _at_means(child, samples))


def _by_response(node: Node, sample: int, label: Label) -> Node | None:
    """The derivative by the response of one observation, unless it is zero."""

    def slope(part: Node) -> Node | None:
        own = [x for x in getattr(part, "rows", ()) if x.sample == sample and _is_response(part)]
        return weight_among(own, label)

    fixed = [x for x in nodes.walk(node) if not _degree(x, frozenset([sample]))]
    found = variation(node, slope, set(fixed))
    return found and nodes.Sum((found,))
