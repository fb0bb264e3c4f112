"""The rule for the coefficients: the whole vector, a coordinate or a block."""

from collections import deque
from dataclasses import replace

from asymptote.checking.latex.scripts import Pieces, as_tokens, pieces
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.numbered import ALL_COEFFICIENTS, coefficient_letters
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import SLOPES, Axis
from asymptote.checking.rules.inputs import coordinates
from asymptote.checking.rules.regression.designs import block_named, fit_on_block
from asymptote.checking.rules.regression.scripts import (
    NO_RESAMPLES,
    TILDE,
    is_all_but_interest,
    one_row,
    rows_of_model,
)
from asymptote.checking.settings import SEPARATE_INTERCEPT
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance, Spelling, Symbol
from asymptote.errors import NotationError


def coordinate(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """With omitted covariates, β₀ is longer than the target, and is read only in β₀'x_{0i}."""
    rows = rows_of_model(reader)
    if is_all_but_interest(reader, symbol.whole):
        return _block_of_point(reader, symbol, Axis.NUISANCE, [])
    if part := _numbered_block(reader, symbol):
        return part
    is_true = symbol.spelling.below == ("0",) and symbol.role is Role.TARGET
    is_true &= bool(rows.family) and symbol.meaning.is_coefficient
    script = pieces(rest[0].sub) if rest and reader.may_be(rest[0], Role.DESIGN) else []
    if is_true and symbol.marks and script[1:] and script[0] == "0" and not rest[0].sup:
        rows.require_linear()
        rest.popleft()
        return Reading(rows.true_mean(one_row(reader, script[1:])))
    if is_true and rows.family and rows.family.omitted and not symbol.is_declared:
        raise NotationError(r"Expected \beta_0^T x_{0i}, \beta^{*T} x_i or \hat\beta^T x_i.")
    if symbol.role is Role.MLE and "*" in symbol.marks and symbol.meaning.is_coefficient:
        raise NotationError(NO_RESAMPLES)
    is_open = rows.estimates_variance and not (
        symbol.is_declared or reader.context.has_known_notation
    )
    if is_open and not symbol.meaning.is_coefficient and Role.DESIGN in reader.context.roles:
        answers = Role.PARAMETER, Role.COEFFICIENTS
        is_coefficient = reader.context.choose(symbol.letter, *answers, usual=2, doubt=Doubt.SYMBOL)
        symbol = replace(
            symbol, meaning=replace(symbol.meaning, is_coefficient=bool(is_coefficient))
        )
    if _may_be_the_fit(reader, symbol):
        return reader.decorated(
            reader.entry(reader.array(reader.sample.mle.__getitem__, 1), pieces(symbol.sub)), symbol
        )
    if symbol.meaning.is_coefficient and not symbol.is_declared:  # β̂_1 is no second estimator
        symbol = replace(symbol, source=Provenance.IMPLIED)
    return coordinates.coordinate(reader, symbol, rest)


def _may_be_the_fit(reader: Reader, symbol: Symbol) -> bool:
    """An undeclared β with no hat in sight may be the solution of an equation, as in X'Xβ = X'y."""
    context = reader.context
    is_plain = (
        symbol.role is Role.PARAMETER and symbol.meaning.is_coefficient and not symbol.is_declared
    )
    others = {
        Role.MLE,
        Role.TARGET,
        Role.ERRORS,
        Role.MEAN,
        Role.VARIANCE,
        Role.PARTIAL,
        Role.GRADIENT,
    }
    if (
        not is_plain
        or reader.point
        or context.roles & others
        or rows_of_model(reader).estimates_variance
    ):
        return False
    is_turned = (x.marks and not x.accents for x in context.items if reader.may_be(x, Role.DESIGN))
    if not any(is_turned) or any(x.accents for x in context.items):
        return False
    has_zero = any(item.name == "0" for item in context.items)  # then the parameter's own rule asks
    return not has_zero and bool(
        context.choose(symbol.letter, Role.TARGET, Role.MLE, doubt=Doubt.SYMBOL)
    )


def block_of_coefficients(reader: Reader, symbol: Symbol) -> Axis | None:
    """That of β_1, of the α in Xβ + Dα, or of the slopes beside a separate intercept."""
    letters, script = coefficient_letters(reader.table), pieces(symbol.whole.sub)[:1]
    if symbol.meaning.part:
        return Axis[symbol.meaning.part.name]
    if SEPARATE_INTERCEPT in reader.context.settings.regression:
        is_whole = symbol.name == ALL_COEFFICIENTS or "".join(script).isdigit()
        return None if is_whole else SLOPES
    if len(letters) == 2 and symbol.name in letters:
        script = [str(letters.index(symbol.name) + 1)]
    return block_named(reader, script)


def _numbered_block(reader: Reader, symbol: Symbol) -> Reading | None:
    script = [x for x in pieces(symbol.whole.sub) if x != ","]
    if symbol.meaning.part or not (axis := block_of_coefficients(reader, symbol)):
        return None
    if not block_named(reader, script[:1]):
        part = replace(symbol.meaning, part=Role[axis.name])
        return coordinates.coordinate(reader, replace(symbol, meaning=part), deque())
    return _block_of_point(reader, symbol, axis, script[1:])


def _block_of_point(reader: Reader, symbol: Symbol, axis: Axis, script: Pieces) -> Reading:
    """β̂_1 is part of the whole fit. β̃_1, and for some authors β̂_1, is the fit on X_1 alone."""
    whole = symbol.whole
    answers = ["is part of the whole fit", "is the fit on its block alone"]
    if whole.accents and not script:
        answers = answers[::-1] if TILDE in whole.accents else answers
        subject = Spelling.of(replace(whole, sup=(), marks="")).latex(symbol.letter)
        if "alone" in answers[reader.context.choose(subject, *answers)]:
            return reader.decorated(fit_on_block(reader, axis), symbol)
    plain = replace(whole, sub=as_tokens(script, whole.tokens[0]), sup=(), marks="")
    return reader.decorated(reader.block(reader.factor(deque([plain])), [axis]), symbol)
