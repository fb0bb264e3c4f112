"""Starting values for a search, on the scale of the data.

A parameter has no scale of its own, but the formula shows which data it meets. In

    -(y - a exp(-(x - b)² / 2w²))² / 2s² - log s,

read from the inside out, b is subtracted from x, so it is one of the x. Then w makes the exponent
of moderate size, a is fitted to y by least squares, and s makes the first summand about 1/2. Each
such step solves a linear problem on some rows, so the starts move with the data when those are
shifted or scaled. A Latin hypercube picks the rows and the sizes.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.linalg import pinv

from asymptote.models.backends.arithmetic import FLOATS, Array, Columns, symbols_in
from asymptote.models.backends.stable import with_logs_split
from asymptote.models.cumulants.derivatives import Derivatives
from asymptote.models.laws.kinks import zeros

_VALUE = sp.Dummy("value", real=True)
# Unevenly spaced rows show waves that are faster than their mean gap allows, up to so many times.
_FASTEST_WAVE = 50
_MOST_WAVES, _PEAKS_PER_WAVE = 3, 32


class _Role(Enum):
    DIFFERENCE = auto()  # of data and parameters, as x - b: it is made to vanish on some rows
    ARGUMENT = auto()  # of a function, as in exp(-k x): its size is drawn from a wide range
    PHASE = auto()  # of a sine or cosine: also any wave that the rows can show
    SUMMAND = auto()  # of the log-density: its mean size is about 1


class _LinearForm(NamedTuple):
    """offset + Σ slope × factor, in which each factor, such as 1/s², holds one parameter."""

    role: _Role
    offset: sp.Expr
    slopes: tuple[sp.Expr, ...]
    factors: dict[sp.Symbol, sp.Expr]


def plain_starts(function: Derivatives, params: Sequence[sp.Symbol]) -> list[Array]:
    """Zeros and ones; and an increasing point, as ordered thresholds and small shares need."""
    positive = np.array([bool(x.is_positive) for x in params])
    increasing = np.linspace(0.3, 0.6, len(params)) / len(params)
    for slopes in function.slopes or ():
        # A covariate may be of any size, so its coefficient starts at 0.
        increasing *= positive | np.array([x.is_number for x in slopes])
    return [positive.astype(float), np.where(positive, 0.5, 1.0), increasing]


def drawn_starts(
    formula: sp.Basic, params: Sequence[sp.Symbol], data: Columns, kept: Array, seed: int
) -> Array:
    """The rows of `kept`, with a draw for each NaN. Some may be outside the parameter space."""
    count, given = len(kept), dict(zip(params, kept.T[..., None], strict=True))
    stages = _stages(formula, tuple(params))
    unset = [x for x in params if not any(x in form.factors for y in stages for form in y)]
    uniforms = _latin_hypercube(count, seed)
    values = {}
    for param in params:
        u = 2 * next(uniforms) - 1
        values[param] = 20 ** (u * abs(u)) if param.is_positive else 3 * u * abs(u)
    shape = count, max(map(len, data.values()))
    # With no linear problem to solve, as for the rate in a mixture of Poisson laws, a parameter may
    # still be of the size of the data.
    used = [column for x, column in data.items() if formula.has(x)]
    pool = np.concatenate(used or [np.zeros(1)])
    chance = 1.5 * next(uniforms)
    for param in unset:
        drawn = pool[(next(uniforms) * len(pool)).astype(int)]
        is_taken = (next(uniforms) < chance) & (drawn != 0)
        values[param] = np.where(
            is_taken, abs(drawn) if param.is_positive else drawn, values[param]
        )
    for weights in _mixture_weights(formula, tuple(unset)):
        sizes = [-np.log(next(uniforms) * next(uniforms)) for _ in range(len(weights) + 1)]
        values |= {x: size / sum(sizes) for x, size in zip(weights, sizes, strict=False)}
    values = {x: np.where(np.isnan(given[x]), values[x], given[x]) for x in params}
    for forms in stages:
        chosen, known = (next(uniforms) * len(forms)).astype(int), {**data, **values}
        for place, form in enumerate(forms):
            factors = _solved_factors(form, known, given, shape, uniforms, used)
            for (param, factor), value in zip(form.factors.items(), factors, strict=True):
                found = _parameter(param, factor, value)
                is_taken = (chosen == place) & np.isfinite(found) & np.isnan(given[param])
                values[param] = np.where(is_taken, found, values[param])
    return np.hstack(list(values.values()))


@lru_cache(maxsize=64)
def _mixture_weights(formula: sp.Basic, params: tuple[sp.Symbol, ...]) -> list[list[sp.Symbol]]:
    """The parameters of each sum such as 1 - p - q. The longest come last, and so prevail."""
    found = []
    for total in sorted(formula.atoms(sp.Add), key=lambda x: (len(x.args), sp.default_sort_key(x))):
        weights = [x for x in params if total.has(x)]
        if 1 - sum(weights) in (total, -total):
            found.append(weights)
    return found


def _latin_hypercube(count: int, seed: int) -> Iterator[Array]:
    """Its coordinates in turn, each with an axis for the starts and one for the rows."""
    generator = np.random.default_rng(seed)
    while True:
        yield ((generator.permutation(count) + generator.random(count)) / count)[:, None]


def _solved_factors(
    form: _LinearForm,
    known: Columns,
    given: Columns,
    shape: tuple[int, int],
    uniforms: Iterator[Array],
    data: list[Array],
) -> Array:
    """The value of each factor for each start."""
    from scipy.special import ndtri

    count, rows = shape
    offset, *columns = (
        np.nan_to_num(np.broadcast_to(FLOATS.apply(x, known), shape), posinf=0, neginf=0)
        for x in (form.offset, *form.slopes)
    )
    slopes = np.stack(columns, axis=-1)
    coin, sign, size, centring = (next(uniforms) for _ in range(4))
    picked = (np.hstack([next(uniforms) for _ in columns]) * rows).astype(int)
    normal = ndtri(np.hstack([next(uniforms) for _ in columns]))
    if form.role is _Role.DIFFERENCE:
        # What is kept, such as the baseline under a line, is not solved for.
        for place, (param, factor) in enumerate(form.factors.items()):
            if (is_kept := ~np.isnan(given[param])).any():
                part = np.nan_to_num(
                    columns[place] * FLOATS.apply(factor, known), posinf=0, neginf=0
                )
                offset = offset + np.where(is_kept, part, 0)
                slopes[..., place] *= ~is_kept
        # Through a few rows, as the part of a mixture or a peak's place needs; or through all.
        weights = np.where(coin < 0.3, 1.0, np.zeros(shape))
        np.put_along_axis(weights, picked, 1, axis=1)
        # The sum K + x in a denominator is no difference, so some get the other sign.
        factors = _least_squares(slopes * weights[..., None], -offset * weights)
        factors = factors * np.where(sign < 0.1, -1, 1)
    else:
        wanted = np.zeros(shape)
        np.put_along_axis(wanted, picked, normal, axis=1)
        factors = _least_squares(slopes, wanted)
        values = np.einsum("srf,sf->sr", slopes, factors)
        spread, mean = values.std(axis=1, keepdims=True), abs(values).mean(axis=1, keepdims=True)
        if form.role is _Role.SUMMAND:
            factors = factors / mean * np.where(coin < 0.5, 0.5, 1)
        else:
            median = np.median(abs(values), axis=1, keepdims=True)
            present = np.where(median > 0, median, mean)
            present = np.where((centring < 0.5) & (spread > 1e-12 * mean), spread, present)
            scaled = factors / present * 10 ** (3.5 * size - 1.5)
            if form.role is _Role.PHASE:
                # With half a turn between rows, the spread of the phases is π/√12 times the rows.
                is_fast = (coin < 0.75) & (spread > 1e-12 * mean)
                spreads = size * 0.9 * rows
                times = values[is_fast.argmax()]
                if is_fast.any() and len(peaks := _periodogram_peaks(times, data)):
                    # A squared wave has twice its frequency.
                    taken = np.take(peaks, (size * len(peaks)).astype(int))
                    spreads = np.where(coin < 0.4, taken / np.where(sign < 0.25, 2, 1), spreads)
                scaled = np.where(is_fast, factors / spread * spreads, scaled)
            factors = scaled
    return np.asarray(factors.T.reshape(len(columns), count, 1))


def _periodogram_peaks(times: Array, data: list[Array]) -> Array:
    """The strongest waves in the other columns, in radians for a standard deviation of the times.

    The stronger a peak, the more often it is listed. The times are rounded to a fine lattice, so
    that one Fourier transform tries every frequency.
    """
    times = (times - times.min()) / np.ptp(times)
    gaps = np.diff(np.unique(times))
    most_turns = min(1 / gaps.min(), _FASTEST_WAVE * len(gaps)) / 2
    # The lattice has 16 points to the fastest turn, and the transform 8 frequencies to a peak.
    length = 2 ** int(np.ceil(np.log2(128 * most_turns)))
    places = np.rint(times * length / 8).astype(int)
    found = [np.empty(0)]
    for column in (x for x in data if len(x) == len(times)):
        # A strong wave buries a weak one, so each is fitted and taken out before the next.
        fitted = [np.ones(len(times)), times]
        for _ in range(_MOST_WAVES):
            design = np.column_stack(fitted)
            residuals = column - design @ np.linalg.lstsq(design, column)[0]
            power = np.abs(np.fft.rfft(np.bincount(places, residuals), length))
            power = power[: int(8 * most_turns) + 1]
            peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
            if not (len(peaks) and residuals.std() > 1e-8 * column.std() > 0):
                break
            turns = peaks[np.argsort(-power[peaks])[:_PEAKS_PER_WAVE]] / 8
            # Aliases differ by less than the lattice's error, so a parabola refines each peak.
            low, middle, high = (_misfits(turns + x / 8, times, column, design) for x in (-1, 0, 1))
            shifts = np.nan_to_num((low - high) / (2 * (low - 2 * middle + high)))
            turns = turns + shifts.clip(-1, 1) / 8
            turns = turns[np.argsort(_misfits(turns, times, column, design))]
            found.append(turns.repeat(256 // np.arange(1, len(turns) + 1) ** 2))
            fitted += [wave(2 * np.pi * turns[0] * times) for wave in (np.sin, np.cos)]
    return np.asarray(2 * np.pi * times.std() * np.concatenate(found))


def _misfits(turns: Array, times: Array, column: Array, design: Array) -> Array:
    """The sum of squares that is left once each wave joins the design. It tells a frequency from
    its aliases better than the periodogram does, if the times come in clusters."""
    basis, phases = np.linalg.qr(design)[0], 2 * np.pi * np.outer(turns, times)
    sines, cosines, rest = (
        x - x @ basis @ basis.T for x in (np.sin(phases), np.cos(phases), column[None])
    )
    waves = np.stack([sines, cosines], axis=-1)
    fits = np.einsum("srf,sf->sr", waves, _least_squares(waves, rest))
    return np.asarray(((rest - fits) ** 2).sum(axis=1))


def _least_squares(designs: Array, responses: Array) -> Array:
    """For a stack of designs. Their columns are scaled, so that units do not decide the rank."""
    sizes = np.abs(designs).max(axis=1, keepdims=True)
    designs = designs / np.where(sizes > 0, sizes, 1)
    transposed = designs.transpose(0, 2, 1)
    gram = transposed @ designs
    is_scalar = gram.shape[1] == 1
    inverse = 1 / np.where(gram > 0, gram, np.inf) if is_scalar else pinv(gram, hermitian=True)
    return np.asarray((inverse @ (transposed @ responses[..., None]))[..., 0] / sizes[:, 0])


def _parameter(param: sp.Symbol, factor: sp.Expr, value: Array) -> Array:
    """The parameter at which the factor has this value, or else minus this value."""
    inverse = _inverses(factor, param)[0]
    found, other = (FLOATS.apply(inverse, {_VALUE: x}) for x in (value, -value))
    found = np.where(np.isfinite(found), found, other)
    return np.where(found != 0, abs(found), np.nan) if param.is_positive else found


@lru_cache(maxsize=2**10)
def _inverses(factor: sp.Expr, param: sp.Symbol) -> list[sp.Expr]:
    return zeros(factor, param, _VALUE)


@lru_cache(maxsize=64)
def _stages(formula: sp.Basic, params: tuple[sp.Symbol, ...]) -> list[list[_LinearForm]]:
    """For each part of the formula in which new parameters meet data, the ways to solve for some.

    There are several if the part is a product of parameters. The others keep a value near 1.
    """
    unset, stages, waves = list(params), [], wave_arguments(formula, params)
    parts = dict.fromkeys(_parts(with_logs_split(formula), is_summand=True))
    for part, is_summand in sorted(parts, key=lambda x: _depth(x[0])):
        own = [x for x in unset if x in symbols_in(part)]
        has_data = symbols_in(part) - set(params)
        if has_data and (forms := _linear_forms(part, is_summand, own, params)):
            stages.append([x._replace(role=_Role.PHASE) for x in forms] if part in waves else forms)
            unset = [x for x in unset if not any(x in form.factors for form in forms)]
    return stages


def wave_arguments(formula: sp.Basic, params: Sequence[sp.Symbol]) -> set[sp.Expr]:
    """Those of the sines and cosines whose frequency depends on a parameter."""
    arguments = {x.args[0] for x in formula.atoms(sp.sin, sp.cos)}
    return {
        argument
        for argument in arguments
        if any(argument.diff(x).free_symbols - set(params) for x in params)
    }


def _depth(node: sp.Basic) -> int:
    return 1 + max(map(_depth, node.args), default=0)


def _parts(node: sp.Basic, is_summand: bool) -> Iterator[tuple[sp.Expr, bool]]:
    """The summands of the log-density, and the sums and arguments inside them."""
    if isinstance(node, sp.Piecewise):
        for value, _ in node.args:
            yield from _parts(value, is_summand)
    elif is_summand and isinstance(node, sp.Add | sp.Tuple):
        for summand in node.args:
            yield from _parts(summand, True)
    else:
        if is_summand or node.is_Add:
            yield node, is_summand
        is_function = node.is_Function or (node.is_Pow and not node.exp.is_number)
        for argument in node.args:
            yield from _parts(argument, False)
            if is_function and not argument.is_Add:
                yield argument, False


def _linear_forms(
    part: sp.Expr, is_summand: bool, unset: list[sp.Symbol], params: Sequence[sp.Symbol]
) -> list[_LinearForm]:
    factors = {}
    for param in unset:
        factor, *others = _functions_of(param, part)
        if not others and _inverses(factor, param):
            factors[param] = factor
    symbols = {x: sp.Dummy(real=True) for x in factors}
    linear = part.xreplace({factors[x]: symbols[x] for x in factors})
    slopes = {x: linear.diff(symbols[x]) for x in factors}
    groups: list[list[sp.Symbol]] = []
    for param in (x for x in factors if not slopes[x].has(symbols[x])):
        for group in groups:
            if not slopes[param].has(*(symbols[x] for x in group)):
                group.append(param)
                break
        else:
            groups.append([param])
    forms, restored = [], {symbols[x]: factors[x] for x in factors}
    for group in groups:
        offset = linear.xreplace({symbols[x]: 0 for x in group}).xreplace(restored)
        role = _Role.DIFFERENCE if offset.free_symbols - set(params) else _Role.ARGUMENT
        own_slopes = tuple(slopes[x].xreplace(restored) for x in group)
        own_factors = {x: factors[x] for x in group}
        forms.append(
            _LinearForm(_Role.SUMMAND if is_summand else role, offset, own_slopes, own_factors)
        )
    return forms


def _functions_of(param: sp.Symbol, node: sp.Basic) -> set[sp.Basic]:
    """The largest parts of the node that hold this parameter and no other symbol."""
    if isinstance(node, sp.Expr) and symbols_in(node) == {param}:
        return {node}
    return {
        x for part in node.args if param in symbols_in(part) for x in _functions_of(param, part)
    }
