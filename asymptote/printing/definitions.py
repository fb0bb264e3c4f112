"""A statistic's definition, printed as it was given. A new node registers one function here."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from asymptote.algebra.coefficients import ONE, Coefficient, N, from_sympy
from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import (
    INTEREST,
    Adjustment,
    Fit,
    InverseHessian,
    Scheme,
    index_name,
    inverse_information,
    samples_of,
)
from asymptote.calculus.nodes import Node
from asymptote.printing.boxes import (
    Box,
    BracketBox,
    NameBox,
    NumberBox,
    OperatorBox,
    Signed,
    call,
    raised,
    row,
    scripted,
    sum_of,
    term_of,
)
from asymptote.printing.scalars import SCALARS, function_name
from asymptote.printing.schools import Style
from asymptote.printing.symbols import (
    SUM,
    Symbols,
    array_of,
    is_weighted_sum,
    kronecker_delta,
    log_determinant,
    matrix_inverse,
    node_symbol,
)


def definition_box(node: Node, style: Style) -> Box:
    return _whole(_with_interest_as_index(node), Symbols(style))


def _with_interest_as_index(node: Node) -> Node:
    """ω̂_ψ in place of δ_{rψ} ω̂_r."""
    node = node.with_children(_with_interest_as_index)
    if not isinstance(node, nodes.Product):
        return node
    parts = list(node.parts)
    for unit in [x for x in parts if isinstance(x, nodes.Unit) and x.position == INTEREST]:
        for place, part in enumerate(parts):
            letters = () if isinstance(part, nodes.Unit) else getattr(part, "letters", ())
            if letters.count(unit.letters[0]) == 1:
                renamed = tuple(INTEREST if x in unit.letters else x for x in letters)
                changes: dict[str, Any] = {"letters": renamed}
                parts[place] = replace(part, **changes)
                parts.remove(unit)
                break
    return parts[0] if len(parts) == 1 < len(node.parts) else nodes.Product(tuple(parts))


def named_as_in(node: Node, style: Style) -> Style:
    """The style, with the definition's names for its copies, subsets and free observations."""
    if style.kept:
        return style
    symbols, free = Symbols(style), nodes.sources(node)
    _whole(node, symbols)
    kept = {x: name for x, name in symbols.names.items() if x in free or not isinstance(x, Label)}
    return Style(style.notation, kept)


def _whole(node: Node, symbols: Symbols) -> Box:
    return sum_of(_summands(node, symbols))


def _summands(node: Node, symbols: Symbols) -> list[Signed]:
    if isinstance(node, nodes.Sum):
        return [summand for part in node.parts for summand in _summands(part, symbols)]
    parts = node.parts if isinstance(node, nodes.Product) else (node,)
    value = from_sympy(nodes.scalar_factor(parts))
    rest = [part for part in parts if not isinstance(part, nodes.Scalar)]
    if len(rest) == 1 and isinstance(average := rest[0], nodes.Cumulant) and _is_average(average):
        value, mean = _multiple_of_average(average, value, symbols)
        factors = [mean]
    else:
        factors = [_factor(x, place == len(rest), symbols) for place, x in enumerate(rest, 1)]
    negative, size = SCALARS.coefficient(value)
    return [Signed(negative, term_of(factors, size))]


def _factor(node: Node, is_last: bool, symbols: Symbols) -> Box:
    """Brackets close a sum of terms, and a sum over rows or subsets that more follows."""
    match node:
        case nodes.OwnLawMoment() if own := _cumulant_of_derivatives(
            node.at_the_target, symbols, node.point
        ):
            return own
        case nodes.Sum((only,)) if _is_plain_tensor(only):
            return node_symbol(only, symbols)
        case nodes.Sum() | nodes.Product():
            return BracketBox(_whole(node, symbols), "tall")
    box = node_symbol(node, symbols)
    runs_on = isinstance(node, nodes.RowSum | nodes.FoldSum) or _is_average(node)
    return BracketBox(box, "tall") if runs_on and not is_last else box


def _operand(node: Node, symbols: Symbols) -> Box:
    summands = _summands(node, symbols)
    is_bare = len(summands) == 1 and not summands[0].negative
    return summands[0].size if is_bare else BracketBox(sum_of(summands), "tall")


def _scaled(scale: Coefficient, symbol: Box) -> Box:
    """A total or an inverse, in a notation whose symbol is a multiple of it."""
    if scale == 1:
        return symbol
    negative, size = SCALARS.coefficient(scale)
    return BracketBox(sum_of([Signed(negative, term_of([symbol], size))]), "tall")


@node_symbol.register
def _given_point(point: Adjustment, symbols: Symbols) -> Box:
    """A sum of vectors needs no index. Any other formula is written as an array."""
    if bare := _without_letter(point.node):
        return _whole(bare, symbols)
    return array_of(_whole(_with_interest_as_index(point.node), symbols), [point.letter])


def _without_letter(node: Node) -> Node | None:
    """A sum of multiples of points and constant vectors, with no index on them."""
    if isinstance(node, nodes.Coordinate | nodes.ConstantVector):
        return replace(node, letters=())
    vectors = [x for x in node.children() if x.free_letters()]
    is_linear = isinstance(node, nodes.Sum) or (isinstance(node, nodes.Product) and not vectors[1:])
    if not is_linear or not all(map(_without_letter, vectors)):
        return None
    return node.with_children(lambda x: _without_letter(x) or x)


@node_symbol.register
def _derivative(node: nodes.Derivative, symbols: Symbols) -> Box:
    return symbols.derivative(symbols.data(node.rows), node.at, node.letters, node.function)


@node_symbol.register
def _smooth(node: nodes.SmoothDerivative, symbols: Symbols) -> Box:
    return symbols.smooth(node.name, node.at, node.letters)


@node_symbol.register
def _inverse(node: nodes.Inverse, symbols: Symbols) -> Box:
    if not node.observed:
        return _scaled(*_inverse_information(node, symbols))
    kind = InverseHessian(node.rows, node.at, node.nuisance)
    return symbols.inverse_hessian(kind, node.letters, node.function)


@node_symbol.register
def _inverse_at_point(node: nodes.InverseNear, symbols: Symbols) -> Box:
    point = symbols.point(next(filter(None, map(nodes.point_of, nodes.walk(node.body)))))
    scale, inverse = _inverse_information(node.main, symbols)
    return _scaled(scale, call(inverse, point))


@node_symbol.register
def _any_inverse(node: nodes.MatrixInverse, symbols: Symbols) -> Box:
    matrix = array_of(_whole(node.body, symbols), node.axes)
    return matrix_inverse(matrix, node.letters, node.nuisance)


@node_symbol.register
def _logdet(node: nodes.LogDet, symbols: Symbols) -> Box:
    return log_determinant(array_of(_whole(node.body, symbols), node.axes), node.nuisance)


@node_symbol.register
def _vector(node: nodes.ConstantVector, symbols: Symbols) -> Box:
    return symbols.vector(node.name, node.letters)


@node_symbol.register
def _model_cumulant(node: nodes.ModelCumulant, symbols: Symbols) -> Box:
    law = row(symbols.sample(node.sample), symbols.point(node.at), between=";")
    sign = scripted("E" if len(node.parts) == 1 else function_name("cum"), law)
    return call(sign, row(*(_whole(part, symbols) for part in node.parts), between=", "), "curly")


@node_symbol.register
def _drawn_point(node: nodes.DrawnPoint, symbols: Symbols) -> Box:
    return symbols.point(nodes.drawn_point(node.posterior), node.letters)


@node_symbol.register
def _log_marginal(node: nodes.LogMarginal, symbols: Symbols) -> Box:
    density = call(function_name("exp"), _whole(node.body, symbols), "curly")
    measure = row(NameBox(" d", r"\,d"), symbols.point(nodes.drawn_point(node.posterior)))
    return call(function_name("log"), row(NameBox("∫ ", r"\int "), density, measure), "tall")


@node_symbol.register
def _posterior_average(node: nodes.PosteriorAverage, symbols: Symbols) -> Box:
    """The subscript has the draw, the data and the log prior."""
    posterior = node.marginal.posterior
    priors = (_whole(prior, symbols) for prior in node.marginal.log_prior)
    given = row(symbols.data(posterior.rows), *priors, between=";")
    law = row(symbols.point(nodes.drawn_point(posterior)), given, between="|")
    return call(scripted("E", law), _whole(node.body, symbols), "curly")


def _inverse_information(node: nodes.Inverse, symbols: Symbols) -> tuple[Coefficient, Box]:
    kind, notation = inverse_information(node.rows, node.nuisance), symbols.notation
    scale = N ** -int(notation.per_observation and not kind.rows) * notation.inverse_sign
    return scale, symbols.inverse_information(kind, node.letters)


@node_symbol.register
def _coordinate(node: nodes.Coordinate, symbols: Symbols) -> Box:
    return symbols.point(node.at, node.letters)


@node_symbol.register
def _unit(node: nodes.Unit, symbols: Symbols) -> Box:
    return kronecker_delta([*node.letters, index_name(node.position)])


@node_symbol.register
def _identity(node: nodes.Identity, symbols: Symbols) -> Box:
    return kronecker_delta(node.letters)


@node_symbol.register
def _membership(node: nodes.Membership, symbols: Symbols) -> Box:
    return symbols.weight(symbols.label(node.label), node.selector)


@node_symbol.register
def _power(node: nodes.Power, symbols: Symbols) -> Box:
    if isinstance(root := node.body, nodes.Power) and root.exponent.denominator > 1:
        return _power(nodes.Power(root.body, root.exponent * node.exponent), symbols)
    base = _whole(node.body, symbols)
    # ν_{rr}^2 could be read as a sum of squares.
    is_scalar = isinstance(node.body, nodes.Scalar)
    return raised(base if is_scalar else BracketBox(base, "tall"), node.exponent, "tall")


@node_symbol.register
def _function(node: nodes.Function, symbols: Symbols) -> Box:
    return call(function_name(node.name), _whole(node.body, symbols), "tall")


@node_symbol.register
def _signed_root(node: nodes.SignedRoot, symbols: Symbols) -> Box:
    sign = call(function_name("sgn"), _whole(node.sign, symbols), "tall")
    root = raised(BracketBox(_whole(node.square, symbols), "tall"), Fraction(1, 2))
    return row(sign, " ", root)


@node_symbol.register
def _row_sum(node: nodes.RowSum, symbols: Symbols) -> Box:
    sign = symbols.summation(symbols.label(node.label), node.cells)
    return OperatorBox(sign, _operand(node.body, symbols))


@node_symbol.register
def _fold_sum(node: nodes.FoldSum, symbols: Symbols) -> Box:
    count = symbols.scalars.scalar(from_sympy(node.scheme.fold_count))
    with symbols.running_fold(node.scheme) as letter:
        return OperatorBox(scripted(SUM, row(letter, "=1"), count), _operand(node.body, symbols))


@node_symbol.register
def _cumulant(node: nodes.Cumulant, symbols: Symbols) -> Box:
    parts, over = node.parts, node.over
    if not over:  # a bare E would read as one over all that is random
        return BracketBox(_whole(parts[0], symbols), "tall") if len(parts) == 1 else NumberBox(0)
    if _is_average(node):
        return _multiple_of_average(node, ONE, symbols)[1]
    if own_symbol := _cumulant_of_derivatives(node, symbols):
        return own_symbol
    names = [symbols.sample(x) for x in sorted(x for x in over if isinstance(x, int))]
    names += map(symbols.scheme, nodes.schemes_among(over))
    sign = scripted("E" if len(parts) == 1 else function_name("cum"), row(*names, between=","))
    return call(sign, row(*(_whole(part, symbols) for part in parts), between=", "), "curly")


def _cumulant_of_derivatives(
    node: nodes.Cumulant, symbols: Symbols, point: Fit | None = None
) -> Box | None:
    """ν or κ, if it is a moment or a cumulant of one total's derivatives at the target.

    With a point, the same under the model's own law there.
    """
    parts, notation, is_moment = node.parts, symbols.notation, len(node.parts) == 1
    factors = parts[0].parts if is_moment and isinstance(parts[0], nodes.Product) else parts
    derivatives = [x for x in factors if isinstance(x, nodes.Derivative) and not x.at]
    if len(derivatives) < len(factors) or len({x.rows for x in derivatives}) != 1:
        return None
    rows, is_mean = derivatives[0].rows, len(derivatives) == 1
    selection = symbols.selection(rows)
    is_loglik = is_mean and not derivatives[0].letters and derivatives[0].function is None
    averaged = notation.per_observation and not selection and not is_loglik
    # An average of moments is no multiple of the total's moment.
    if node.over != samples_of(rows) or (averaged and is_moment and not is_mean):
        return None
    if is_loglik and not is_weighted_sum(rows):
        return None if point else symbols.mean_loglik(selection)
    groups = [symbols.group(x.letters, x.function) for x in derivatives]
    as_moment = is_moment and (notation.is_vidonis or not is_mean)
    symbol = symbols.expected(as_moment, selection, groups)
    return _scaled(N ** int(averaged), call(symbol, symbols.point(point)) if point else symbol)


def _multiple_of_average(
    node: nodes.Cumulant, value: Coefficient, symbols: Symbols
) -> tuple[Coefficient, Box]:
    (scheme,) = nodes.schemes_among(node.over)
    value, mean = symbols.mean_over(scheme, value)
    return value, mean.of(_operand(node.parts[0], symbols))


def _is_plain_tensor(node: Node) -> bool:
    """Whether it is a lone tensor with no summed index, so that no bracket need close its scope."""
    letters = getattr(node, "letters", None)
    return letters is not None and len(set(letters)) == len(letters)


def _is_average(node: Node) -> bool:
    """Whether it is the mean over all subsets, which is written as a sum."""
    if not isinstance(node, nodes.Cumulant) or len(node.parts) > 1 or len(node.over) != 1:
        return False
    return all(isinstance(source, Scheme) and source.is_subset for source in node.over)
