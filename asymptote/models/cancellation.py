"""Log-densities that are a small difference of large terms, as for counts in the millions."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from asymptote.errors import UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Array, Digits
from asymptote.models.backends.precision import MPMATH_LOCK
from asymptote.models.cumulants.derivatives import Derivatives, summands_of
from asymptote.models.cumulants.distinct_rows import DistinctRows
from asymptote.models.cumulants.precise_peaks import graininess
from asymptote.models.cumulants.rows import Cumulants

# Terms up to this many times a number leave it nine digits in floats.
_MOST_CANCELLATION = 1e7
DIGITS = Digits(40)


class Cancellation:
    """It is judged at the `point`, from some 200 of the rows."""

    def __init__(self, rows: DistinctRows, function: Derivatives, point: Array) -> None:
        self._rows, self._function, size = rows, function, len(rows.counts)
        few = Cumulants(rows.selected(slice(None, None, 1 + size // 200)), point)
        with np.errstate(all="ignore"):
            terms = few.row_values(function, *summands_of(function.graph))
            terms = np.where(np.isfinite(terms), terms, 0)
            typical = np.sqrt(np.mean(np.abs(terms).max(axis=0) ** 2))
            grain = 0.0
            with suppress(UndefinedError):
                grain = graininess(few, function)
        logliks = np.abs(terms.sum(axis=0))
        # A residual is such a difference too, if the mean dwarfs the standard deviation.
        self.is_grainy = bool(grain > 1e-15 * len(logliks))
        self.blurs_rows = self.is_grainy or np.abs(terms).sum() > _MOST_CANCELLATION * logliks.sum()
        # A likelihood ratio needs its digits beside 1, however large the totals are.
        self.blurs_ratios = bool(np.sqrt(size) * typical > _MOST_CANCELLATION)

    def precise_logliks(self, point: Array) -> Array:
        with MPMATH_LOCK:
            at = Cumulants(self._rows_in_digits, DIGITS.bit_for_bit(point))
            return FLOATS.array(at.row_values(self._function, self._function.graph)[0])

    @cached_property
    def _rows_in_digits(self) -> DistinctRows:
        return self._rows.converted(DIGITS.bit_for_bit, DIGITS)
