"""Rules for nuisance parameters: blocks, restrictions, and the abbreviations of a short form."""

import re
from collections import deque
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Smooth
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item
from asymptote.checking.latex.tokens import written
from asymptote.checking.reading import matrices
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.reading.shapes import Axis, ShapeError
from asymptote.checking.rules import scalars
from asymptote.checking.rules.derivatives.differentiation import Differentiation
from asymptote.checking.rules.derivatives.operators import (
    are_arguments,
    derivative_by_primes,
    differentiated,
)
from asymptote.checking.rules.inputs.calls import call_of
from asymptote.checking.rules.inputs.data import without_size
from asymptote.checking.rules.inputs.indices import DOTS, upper_indices
from asymptote.checking.rules.likelihood.invariance import RestrictedCoordinate, to_restrictions
from asymptote.checking.symbols.meanings import POINTS, Extent, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.results.verbs import inverse, logdet

# The factor of a restriction, without which R R' would be taken for the identity.
SCALE, CURVE = sp.Symbol("c_R"), Smooth("curve")
_RESTRICTIONS = {Role.RESTRICTION, Role.RESTRICTION_MATRIX, Role.CONTRASTS}


def with_blocks(rule: Rule) -> Rule:
    """The rule, for a symbol that may also have the labels of a block: I_{ψλ}, I^{11}, ℓ_{ψψ}."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        if symbol.role is Role.DEFINED and symbol.value.indices and not reader.table.parts:
            return rule(reader, symbol, rest)
        below = reader.parts_named(without_size(reader, symbol.sub))
        above = (
            [] if below or len(pieces(symbol.sup)) < 2 else reader.parts_named(pieces(symbol.sup))
        )
        if len(above) != 2 and not below:
            return rule(reader, symbol, rest)
        return _block_of(reader, symbol, rest, below or above, is_inverse=not below)

    return read


def _block_of(
    reader: Reader, symbol: Symbol, rest: Items, parts: list[Axis], is_inverse: bool
) -> Reading:
    """The whole array is read first. Powers and transposes then belong to its block."""
    spelling, anchor = symbol.spelling, symbol.tokens[0]
    own = symbol.whole.sub if is_inverse else as_tokens(list(spelling.below), anchor)
    plain = replace(symbol.whole, sub=own, sup=as_tokens(list(spelling.above), anchor))
    items, brackets = deque([replace(plain, marks=spelling.marks)]), None
    is_called = symbol.role is not Role.BRACKETS and rest and rest[0].is_bracket
    if is_called and are_arguments(reader, rest[0]):
        brackets = rest.popleft()
        items.append(replace(brackets, sup=(), marks=""))
    # Labels beyond the symbol's own rank are derivatives.
    rank = {Role.LOGLIK: 0, Role.SCORE: 1}.get(symbol.role, len(parts))
    if symbol.role is Role.LOGLIK and (dots := sum(DOTS.get(x, 0) for x in symbol.accents)):
        rank = dots
    if steps := [Differentiation(part=part) for part in parts[rank:]]:
        value = differentiated(reader, steps, items, whole=True)
    else:
        value = reader.product(items)
    power = replace(symbol, sup=()) if is_inverse else symbol
    if len(parts) == 2 and text_in(power.sup) == "-1" and _inverts_the_whole(reader, symbol):
        is_inverse, power = True, replace(symbol, sup=())
    if is_inverse:
        value = matrices.power(value, sp.S.NegativeOne, reader.context.vocabulary)
    if rank:
        value = reader.block(value, [*parts[:rank], *[None] * (value.shape.rank - rank)])
    return reader.decorated(reader.decorated(value, power), brackets)


def _inverts_the_whole(reader: Reader, symbol: Symbol) -> bool:
    """I_{λλ}^{-1} inverts the block. Typed as I^{-1}_{λλ}, it may be the block of the inverse."""
    scripts = [token.text for token in symbol.whole.tokens if token.text in ("_", "^")]
    answers = "inverts the block", "is a block of the inverse"
    usual = 2 if scripts[-2:] == ["^", "_"] else 1
    if usual == 1 and reader.table.parts:
        return False
    return bool(reader.context.choose(written(symbol.whole.tokens), *answers, usual=usual))


def restriction(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A smooth g whose zeros are the null: c(θ) (ψ - ψ₀), for any smooth function c.

    The model is general, so its interest parameters can be taken to be what is restricted.
    """
    if "'" in symbol.marks or set(symbol.accents) & set(DOTS):
        is_turned = "'" in symbol.marks and not reader.context.choose(
            f"{symbol.letter}'", "is a transpose", "is a derivative", usual=2
        )
        if not is_turned:
            return derivative_by_primes(reader, symbol, rest)
    call = call_of(reader, symbol, rest)
    if (call.rows and call.rows is not reader.sample) or call.is_mean:
        raise NotationError("Expected a point alone as the argument of a restriction.")
    at, target = reader.taken_at(call.at), reader.context.target

    def step(letter: str) -> Statistic:
        point = replace(at[letter], node=RestrictedCoordinate(at.fit, (letter,)))
        return (point - target[letter]) ** 1

    linear = _linear_restriction(reader) * reader.array(step, 1)
    value = Reading(1 + CURVE(at) - CURVE(target)) * linear
    return call.decorated(reader, reader.entry(value, call.indices))


def _linear_restriction(reader: Reader) -> Reading:
    """c [I 0]. `invariance.py` tells whether a claim that holds for it holds for any R."""
    return Reading(SCALE) * reader.block(to_restrictions(), [Axis.INTEREST, None])


def multiplier(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The λ with U(θ̃) = ±G(θ̃)'λ. Authors add λ'g to the log-likelihood, or take it away."""
    if without_size(reader, symbol.sub) or symbol.accents:
        return None
    context, fit = reader.context, reader.sample.restricted_mle
    score = reader.array(partial(reader.sample.score, at=fit), 1)
    answers = "is subtracted in the Lagrangian", "is added in the Lagrangian"
    factor = Reading(sp.Integer(1 - 2 * context.choose("the multiplier's term", *answers, usual=2)))
    if symbol.meaning.extent is not Extent.ALL:
        factor *= Reading(1 / n)
    declared = {x for x in _RESTRICTIONS for entry in context.table if entry.may_be([x])}
    if not declared:  # the null is then ψ = ψ₀
        return reader.decorated(factor * reader.block(score, [Axis.INTEREST]), symbol)
    if Role.RESTRICTION in declared:
        factor *= Reading(1 / (1 + CURVE(fit) - CURVE(context.target)))
    # Any inverse would do, as the score is a combination of the rows.
    rows, vocabulary = _linear_restriction(reader), context.vocabulary
    weighted = (rows * reader.array(reader.sample.inverse_information, 2)).whole()
    gram = matrices.power(weighted * rows.transposed(), sp.S.NegativeOne, vocabulary)
    return reader.decorated((factor * gram * (weighted * score)).whole(), symbol)


def has_own_coordinates(latex: str, context: Context) -> bool:
    """Whether printed terms show how a restriction or a vector function is held here."""
    if re.search(r"(?<![\\A-Za-z])[A-Za-z\d]+left\b", latex):
        return True
    is_restricted = bool(_RESTRICTIONS & {*context.roles}) and not context.settings.model
    is_restricted |= context.has_moment_function
    return is_restricted and bool(
        re.search(r"curve|c_\{?R|nuisance" + r"|d_\{\\psi" * context.has_moment_function, latex)
    )


def restriction_matrix(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """The R of the null Rθ = Rθ₀; or for contrasts, of Rθ = 0."""
    if symbol.sub or symbol.accents:
        return None
    target, matrix = reader.context.target, _linear_restriction(reader)
    is_applied = symbol.is_bare and rest and reader.may_be(rest[0], *POINTS)
    if symbol.role is Role.CONTRASTS and is_applied:
        step = total([reader.factor(rest), -reader.array(target.__getitem__, 1)])
        return matrix * step.whole()
    return reader.decorated(matrix, symbol)


def interest_inverse(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """m^{rs} is i^{rs} - ĩ^{rs}. With any other superscript, m is the number left out."""
    upper, is_barred = upper_indices(symbol), symbol.accents == (r"\bar",)
    is_power = any(x.isdigit() or reader.may_be(Item(x, ()), Role.CONSTANT) for x in upper)
    if not upper or is_power or symbol.sub or symbol.marks or (symbol.accents and not is_barred):
        return scalars.number(reader, symbol, rest)

    def build(letters: str) -> Statistic:
        inverse = reader.sample.inverse_information
        return inverse(letters) - inverse(letters, nuisance=True)

    value = reader.indexed(build, upper)
    is_of_one = is_barred or reader.context.settings.notation.per_observation
    return Reading(n * value if is_of_one else value)


def nuisance_block(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """nuisance(A)^{-1} is padded with zeros, and nuisance det(A) is the block's determinant."""
    is_determinant = len(rest) > 1 and reader.may_be(rest[0], Role.DETERMINANT)
    if is_determinant:
        rest.popleft()
    if not rest or not rest[0].is_bracket or text_in(rest[0].sup) != "-1" * (not is_determinant):
        raise NotationError("Expected a matrix in brackets and then ^{-1}; or a determinant.")
    matrix = reader.factor(deque([replace(rest.popleft(), sup=())])).sized(Axis.PARAMETERS).whole()
    if matrix.shape.axes != (Axis.PARAMETERS,) * 2:
        raise ShapeError(f"Expected a matrix over the parameters, but this is a {matrix.shape}.")
    if is_determinant:
        return Reading(sp.S.One, log_factor=logdet(matrix.statistic, nuisance=True))
    return Reading(inverse(matrix.statistic, nuisance=True), matrix.shape)


def twin(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """ε̃ is the ε that the manuscript defines, with ĩ for each i."""
    plain = replace(symbol.whole, accents=())
    if not reader.may_be(plain, Role.DEFINED):
        return None
    reading = reader.factor(deque([plain])).whole()
    value = as_statistic(reading.value)
    return replace(reading, value=replace(value, node=_of_nuisance(value.node)))


def _of_nuisance(node: nodes.Node) -> nodes.Node:
    if isinstance(node, nodes.Inverse | nodes.MatrixInverse):
        return replace(node, nuisance=True)
    return node.with_children(_of_nuisance)
