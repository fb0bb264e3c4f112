"""A polynomial's value in floats, with at least six right digits.

1. The terms are contracted in floats, in a well-conditioned basis.
2. They are contracted again with larger rounding errors: on a sample of the rows if there are many,
   and on all if that leaves a doubt. If the result hardly moves, it stands.
3. Otherwise mpmath takes over, at a precision that rises until the result settles. If that would
   take minutes, and no closed form is found, the evaluation is refused.

No precision tells zero from a value that is smaller still. Where step 3 is quick, it follows a zero
past the range of floats; that of a quadrature is settled by a closed form, or followed to 1e-240.
Where it is not, an entry is zero if it is all rounding error of sums whose summands are accurate,
and no input has a part so small that it could be the cause.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy as sp

from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import Applied, Base, polynomials_in
from asymptote.errors import LimitError, ModelError, SingularError, UndefinedError
from asymptote.models.backends.arithmetic import FLOATS, Arithmetic, Array, Digits, each
from asymptote.models.backends.bases import WELL_CONDITIONED, condition_number
from asymptote.models.backends.metered import MeteredExact
from asymptote.models.backends.perturbed import LOOSE_TOLERANCE, TOLERANCE
from asymptote.models.backends.precision import (
    FLOAT_AGREEMENT,
    converged,
    extreme_decades,
    precisions_for,
    precisions_for_quadrature_zero,
    significant_value,
)
from asymptote.models.evaluation.quantities import Quantities
from asymptote.models.evaluation.totals import Evaluation, Total

# Where the only other course is to refuse, a zero may be so many times its move: among many
# entries, one moves little by chance.
_LOOSE_NOISE = 30
# How far the information and the bases of powers may move, as a zero rests on their accuracy.
_INGREDIENT_TOLERANCE = 2e-8
# Operations on mpmath's numbers that take a moment, some seconds, and some minutes.
_QUICK_WORK, _SLOW_WORK, _MOST_WORK = 2e4, 2e5, 1e7
# How much dearer a quadrature is in 400 digits than in 60.
_DEEP_COST = 20


@dataclass(frozen=True)
class NumericalEvaluation:
    """`quantities` gives the values of the vertices and edges in any arithmetic, and `evaluation`
    sets out to contract them."""

    quantities: Callable[[Arithmetic], Quantities]
    evaluation: Callable[[Quantities], Evaluation]
    # Whether the quantities may be asked for in exact arithmetic.
    may_be_exact: bool = False
    # The bases of powers that have been found to be zero.
    zeros: frozenset[Base | Applied] = frozenset()

    def in_digits(self, polynomial: Polynomial, letters: Sequence[str], digits: int) -> Array:
        """SymPy's `Float`s, with so many right digits."""
        plain = self.quantities(FLOATS)
        # A divergent moment shows much sooner in floats.
        with suppress(SingularError):
            self._total(plain, polynomial, letters)
        exact_zeros = self._with_zeros(polynomial)
        total = exact_zeros._converged(polynomial, letters, plain, digits + 1)
        return total.assembled(lambda x: sp.sympify(x).evalf(digits) if x else sp.S.Zero)

    def beyond_floats(self, polynomial: Polynomial, letters: Sequence[str]) -> Array:
        """As `in_floats`, where floats alone give nothing."""
        plain = self.quantities(FLOATS)
        return _as_floats(self._converged(polynomial, letters, plain, FLOAT_AGREEMENT))

    def in_floats(self, polynomial: Polynomial, letters: Sequence[str] = ()) -> Array:
        """Floats; or, if symbols remain, SymPy expressions with float coefficients."""
        return _as_floats(self._accurate_total(polynomial, letters))

    def _accurate_total(self, polynomial: Polynomial, letters: Sequence[str]) -> Total:
        plain = self.quantities(FLOATS).well_conditioned()
        try:
            total = self._total(plain, polynomial, letters)
        except SingularError:
            if plain.work() > _MOST_WORK:
                raise
            return self._converged(polynomial, letters, plain, FLOAT_AGREEMENT)
        except UndefinedError:
            # Rounding may have made a zero negative, under a root.
            if (exact_zeros := self._with_zeros(polynomial)).zeros == self.zeros:
                raise
            return exact_zeros._accurate_total(polynomial, letters)
        work = total.work + plain.work()
        errors, for_zero = None, cache(lambda: _tolerance_for_zero(work, plain))
        for few in filter(None, [plain.sampled(), plain]):
            errors = self._errors(plain, total, few, polynomial, letters)
            if errors and (trusted := errors.trusted(total, for_zero)):
                # An extreme input may make a value that is tiny, and a closed form would show it.
                if trusted is not total and plain.extreme_decades():
                    return self._from_closed_form(polynomial, letters, plain) or trusted
                return trusted
        if (exact_zeros := self._with_zeros(polynomial)).zeros != self.zeros:
            return exact_zeros._accurate_total(polynomial, letters)
        # A closed form tells a zero much sooner than a quadrature in many digits.
        may_be_zero = errors and plain.has_quadrature() and errors.trusted(total)
        numerical = self
        if may_be_zero or work > _MOST_WORK:
            if exact := self._from_closed_form(polynomial, letters, plain):
                return exact
            numerical = replace(self, may_be_exact=False)
        if work <= _MOST_WORK:
            return numerical._converged(polynomial, letters, plain, FLOAT_AGREEMENT, total)
        loose = (lambda: TOLERANCE * bool(for_zero())), LOOSE_TOLERANCE, _LOOSE_NOISE
        if errors and (trusted := errors.trusted(total, *loose)):
            return trusted
        raise LimitError(
            "Rounding error leaves fewer than six digits of this value, and it is too large a job "
            "for higher precision. Centre and scale the covariates and the response, or use "
            "parameters that are less correlated. If some entries of an array are nearly zero, ask "
            "for the others, as in bias[0]."
        )

    def _total(
        self, quantities: Quantities, polynomial: Polynomial, letters: Sequence[str]
    ) -> Total:
        evaluation = self.evaluation(quantities)
        evaluation.arguments.update(dict.fromkeys(self.zeros, sp.S.Zero))
        return evaluation.total(polynomial, letters)

    def _errors(
        self,
        plain: Quantities,
        total: Total,
        few: Quantities,
        polynomial: Polynomial,
        letters: Sequence[str],
    ) -> "RoundingErrors | None":
        """From the `few` rows, which may be all. None if they cannot tell."""
        if plain.may_underflow():
            return None
        try:
            perturbed = few.perturbed()
            before = total if few is plain else self._total(few, polynomial, letters)
            after = self._total(perturbed, polynomial, letters)
        except ModelError:
            return None
        if not total.coefficients.shape == before.coefficients.shape == after.coefficients.shape:
            return None
        changes = np.abs(after.arguments - before.arguments)
        is_sound = bool((changes <= _INGREDIENT_TOLERANCE * np.abs(total.arguments)).all())
        if plain.has_inverted:
            scale = np.sqrt(np.abs(plain.information().diagonal()))
            change = np.abs(perturbed.information() - few.information())
            is_sound &= bool((change <= _INGREDIENT_TOLERANCE * np.outer(scale, scale)).all())
            is_sound &= condition_number(plain.information()) < WELL_CONDITIONED
        if few is not plain and not is_sound:
            return None
        sizes = np.abs(after.coefficients - before.coefficients)
        is_sound &= not plain.has_left_basis
        return RoundingErrors(sizes, few.formula_error if is_sound else lambda: np.inf)

    def _with_zeros(self, polynomial: Polynomial) -> "NumericalEvaluation":
        """Find the bases that are zero. The reciprocal of their rounding error is no result."""
        terms = (term for part in polynomials_in(polynomial) for term, _ in part)
        kinds = {x for term in terms for x, _ in term.scalars if isinstance(x, Base | Applied)}
        zeros = {
            kind
            for kind in kinds - self.zeros
            if not self._accurate_total(kind.polynomial, ()).coefficients.any()
        }
        return replace(self, zeros=self.zeros | zeros)

    def _converged(
        self,
        polynomial: Polynomial,
        letters: Sequence[str],
        plain: Quantities,
        digits: int,
        in_floats: Total | None = None,
    ) -> Total:
        totals = []

        def coefficients(arithmetic: Digits) -> Array:
            totals.append(self._total(self.quantities(arithmetic), polynomial, letters))
            return totals[-1].coefficients

        floats = in_floats.coefficients if in_floats else None
        precisions = precisions_for(
            digits, plain.extreme_decades(), plain.work() * plain.has_quadrature()
        )
        is_small = plain.has_rare_piece() or plain.work() <= _QUICK_WORK
        if not (plain.has_quadrature() and is_small):
            settled = converged(coefficients, precisions, digits, floats)
            return replace(totals[-1], coefficients=settled)
        if not plain.has_rare_piece():
            settled = converged(coefficients, precisions, digits, floats)
            was_noise = np.any([x.coefficients != 0 for x in totals], axis=0)
            if not (was_noise & (settled == 0)).any():
                return replace(totals[-1], coefficients=settled)
        # A quadrature in hundreds of digits takes seconds, which a closed form saves.
        if exact := self._from_closed_form(polynomial, letters, plain, digits):
            return exact
        if plain.work() > _MOST_WORK / _DEEP_COST:
            raise LimitError(
                "This value is zero or tiny, as the truth or the model changes form only in a far "
                "tail. It is too large a job to tell which. Leave that bound out."
            )
        settled = converged(
            coefficients, precisions_for_quadrature_zero(precisions.working[0]), digits
        )
        return replace(totals[-1], coefficients=settled)

    def _from_closed_form(
        self, polynomial: Polynomial, letters: Sequence[str], plain: Quantities, digits: int = 17
    ) -> Total | None:
        if not (self.may_be_exact and _has_short_numbers(plain)):
            return None
        exact = MeteredExact(len(polynomial))
        try:
            total = self._total(self.quantities(exact), polynomial, letters)
            closed_forms = each(exact.to_sympy, total.coefficients)
        except ModelError:
            return None
        values = each(lambda x: significant_value(x, max(digits, 17)), closed_forms)
        return replace(total, coefficients=values)


def _has_short_numbers(plain: Quantities) -> bool:
    """An extreme shape makes factorials and powers of endless length; a multiplier does not."""
    rows = plain.cumulants.rows
    laws = sp.Tuple(*(x.expressions for x in rows.truth.draws))
    shapes = [column for x, column in rows.columns.items() if laws.has(x)]
    numbers = map(float, laws.atoms(sp.Rational))
    return plain.extreme_decades() <= 20 and not extreme_decades([*shapes, *numbers])


def _tolerance_for_zero(work: float, plain: Quantities) -> float:
    """How accurate its summands must be for a sum to be called zero without higher precision.

    An extreme input, such as a mixture's weight of 1e-15, may well make a value that is tiny.
    So may a kink in a far tail, as in the mean of Max(Z, -20).
    """
    if work <= _QUICK_WORK or (work <= _SLOW_WORK and plain.extreme_decades()):
        return 0
    if plain.has_rare_piece() or plain.has_tiny_input():
        return 0
    return 1e-9 if work <= _SLOW_WORK else 1e-7


def _as_floats(total: Total) -> Array:
    floats = FLOATS.array(total.coefficients)
    underflows = (np.abs(floats) < 1e-315) & (total.coefficients != 0)
    if not np.isfinite(floats).all() or underflows.any():
        raise UndefinedError.beyond_floats()
    if len(total.monomials) == 1:
        return np.asarray(floats[0])
    return replace(total, coefficients=floats).assembled(sp.sympify)


@dataclass(frozen=True)
class RoundingErrors:
    """How far each coefficient moved.

    `of_summands` gives the relative error of the derivatives and probabilities. It is infinite if
    digits may also be lost in an inverse, a power or a change of basis.
    """

    sizes: Array
    of_summands: Callable[[], float]

    def trusted(
        self,
        total: Total,
        for_zero: Callable[[], float] = lambda: np.inf,
        tolerance: float = TOLERANCE,
        noise: float = 1,
    ) -> Total | None:
        """The total if each coefficient is accurate, or else is all rounding error of summands
        whose own error is below `for_zero`. Such a coefficient is zero."""
        values = np.abs(total.coefficients)
        if not np.isfinite(values).all():
            return None
        is_accurate = self.sizes <= tolerance * values
        if is_accurate.all():
            return total
        is_noise = np.isfinite(self.sizes) & (values <= noise * self.sizes)
        if (is_accurate | is_noise).all() and for_zero() and self.of_summands() < for_zero():
            return replace(total, coefficients=np.where(is_accurate, total.coefficients, 0.0))
        return None
