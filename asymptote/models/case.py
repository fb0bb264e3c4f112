"""A model under a truth and a design, and the choice of a back-end for its values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import Any

import numpy as np
import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, exact, m, n
from asymptote.algebra.polynomials import Polynomial
from asymptote.calculus import nodes
from asymptote.calculus.language.statistic import Statistic
from asymptote.errors import (
    DivergenceError,
    ModelError,
    NoClosedFormError,
    SingularError,
    UndefinedError,
)
from asymptote.models.backends.arithmetic import EXACT, FLOATS, Arithmetic, Array, Exact, each
from asymptote.models.backends.constants import rationalised
from asymptote.models.backends.metered import ClosedFormArithmetic, MeteredExact
from asymptote.models.backends.precision import MPMATH_LOCK
from asymptote.models.backends.scalars import by_name, listed
from asymptote.models.constant_points import require_parameters
from asymptote.models.cumulants.maxima import UnfinishedClimb
from asymptote.models.evaluation.accuracy import NumericalEvaluation
from asymptote.models.evaluation.options import Options, symbols_of
from asymptote.models.evaluation.quantities import Quantities
from asymptote.models.evaluation.totals import Evaluation
from asymptote.models.extremes import ExtremeNumbers
from asymptote.models.functions import CaseFunction, ConditionalFormula, declared_conditions
from asymptote.models.laws.distributions import Points
from asymptote.models.laws.grids import NotNormalised
from asymptote.models.laws.normalisation import is_normalised
from asymptote.models.laws.responses import require_arguments
from asymptote.models.laws.truths import is_random
from asymptote.models.setting import TargetProblem
from asymptote.results.domains import require_domain, unseen_arguments
from asymptote.results.symbol_ranges import SymbolRanges

_MOST_EXACT_ROWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """A `model` under a `truth`. Get one from `Model.under` or `Model.at`, for `evaluate`.

    Any of its values may be a symbol, which makes the result a closed form.
    """

    # The `Model`, which imports this module.
    model: Any
    truth: Any
    _setting: TargetProblem

    def __repr__(self) -> str:
        return f"<Case: {self.model!r}, n = {self.n} in {len(self.counts)} distinct rows>"

    @property
    def design(self) -> Mapping[sp.Symbol, Array]:
        """The columns of the fixed covariates."""
        return self._setting.design.columns

    @property
    def random_covariates(self) -> Mapping[sp.Symbol, sp.Expr]:
        """The law of each random covariate."""
        return self._setting.design.random

    @property
    def counts(self) -> tuple[Any, ...]:
        """How often each row occurs; its share, if n is symbolic."""
        return self._setting.design.counts

    @property
    def n(self) -> Any:
        """The sample size: a whole number, or a symbol."""
        return self._setting.design.n

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The symbols of the truth, the design and the target."""
        return self._setting.free_symbols

    @property
    def target(self) -> Array:
        """The pseudo-true value: SymPy scalars if it has a closed form, else floats."""
        with MPMATH_LOCK:
            return self._target.copy()

    @cached_property
    def _target(self) -> Array:
        def exactly(arithmetic: Exact) -> Array:
            point = self._setting.cumulants(arithmetic).point
            return each(rationalised, each(arithmetic.to_sympy, point))

        if self.free_symbols:
            return exactly(EXACT)
        if _tries_exact(self._setting):
            with suppress(NoClosedFormError, DivergenceError):
                return exactly(MeteredExact())
        return float_target(self)

    def resized(self, n: Any) -> Case:
        """The same case with n observations, in the same proportions."""
        return replace(self, _setting=self._setting.resized(n))

    def _value_of(self, polynomial: Polynomial, statistic: Statistic, **given: Any) -> Any:
        """What `evaluate` returns."""
        return _value_in(self, polynomial, statistic, given, EXACT)

    def _as_function(
        self, polynomial: Polynomial, statistic: Statistic, given: Mapping[str, Any]
    ) -> Callable[..., Any]:
        """What `to_numpy` returns."""
        symbols = symbols_of(polynomial, statistic) | self.free_symbols
        symbols |= sp.Tuple(self.n).free_symbols
        fixed = {d.name, d_interest.name, *given, *map(str, given.get("values", ()))}
        fixed |= {"n"} if isinstance(self.n, int) else set()
        unknown = {x.name: x for x in symbols if x.name not in fixed}
        values, formula = Options.read(given).values, None
        with suppress(NoClosedFormError):
            formula = _conditional_formula(self, polynomial, statistic, given, unknown)
        sums = sp.Tuple(*listed(self.truth or [])).atoms(sp.Add)
        return CaseFunction(
            tuple(sorted(unknown)),
            formula,
            partial(self._value_of, polynomial, statistic, **given),
            partial(_require_values, self, values),
            [x for x in sums if not is_random(x) and _depends_on(x, unknown)],
        )


def float_target(case: Case) -> Array:
    return case._setting.cumulants(FLOATS).point


def _require_values(case: Case, *parts: Mapping[str, sp.Expr]) -> None:
    """Refuse values of the case's symbols that its distributions cannot take."""
    values = {name: value for part in parts for name, value in part.items()}
    if not any(x.name in values for x in case.free_symbols):
        return
    if case.truth is not None:
        require_arguments(case.truth, values, {})
    elif case._setting.is_own_law:
        # This refuses values at which a user's own density is none.
        is_normalised(case._setting.law, case._setting.substituted(values).columns)


def _depends_on(expression: sp.Basic, names: Collection[str]) -> bool:
    """Whether it has symbols, and only those of these names."""
    own = expression.free_symbols
    return bool(own) and all(x.name in names and not x.is_Dummy for x in own)


def _conditional_formula(
    case: Case,
    polynomial: Polynomial,
    statistic: Statistic,
    given: Mapping[str, Any],
    unknown: Mapping[str, sp.Symbol],
) -> ConditionalFormula:
    """The closed form in the unknown symbols, with all that `evaluate` would require of them."""
    arithmetic = ClosedFormArithmetic(len(polynomial))
    entries = _value_in(case, polynomial, statistic, {**given, **unknown}, arithmetic)
    values = Options.read(given).values
    design = (case.resized(values["n"]) if "n" in values else case)._setting.design
    size = sp.sympify(design.n)
    sizes = [x for scheme in nodes.schemes_in(statistic.node) for x in scheme.sizes]
    sizes += [m] * (m.name in unknown)
    counts = [exact(by_name(x, values)).xreplace({n: size}) for x in sizes]
    counts += [] if size.is_number else [size, *(size * x for x in set(design.counts))]
    conditions = arithmetic.conditions.union(*map(declared_conditions, unknown.values()))
    ranges = SymbolRanges.of(statistic).changed(lambda x: by_name(x, {**values, "n": size}))
    counts += [count - 1 for count in ranges.fold_counts]
    conditions |= {("positive", power) for power in ranges.posterior_powers}
    return ConditionalFormula(
        each(sp.sympify, np.asarray(entries, dtype=object)),
        [(relation, x) for relation, x in conditions if _depends_on(x, unknown)],
        {x for x in counts if _depends_on(x, unknown)},
    )


def _value_in(
    case: Case,
    polynomial: Polynomial,
    statistic: Statistic,
    given: Mapping[str, Any],
    symbolic: Exact,
) -> Any:
    """`symbolic` is the arithmetic for a case that has symbols, where floats cannot stand in."""
    value_of = partial(_value_of_terms, case, given, symbolic)
    value = value_of(polynomial, statistic)
    scalar = partial(value_of, statistic=replace(statistic, free=frozenset()))
    for requirement, argument in require_domain(unseen_arguments(polynomial, statistic), scalar):
        symbolic.assume(requirement, argument)
    params, law = case._setting.definition.params, case.model._distribution
    for coordinate in require_parameters(statistic, value_of, params, law, Options.read(given)):
        symbolic.assume("positive", coordinate)
    return value


def _value_of_terms(
    case: Case,
    given: Mapping[str, Any],
    symbolic: Exact,
    polynomial: Polynomial,
    statistic: Statistic,
) -> Any:
    options = Options.read(given)
    _require_values(case, options.values)
    setting = case._setting.adapted(statistic.assumptions, options)
    params, size = setting.definition.params, sp.sympify(setting.design.n)
    scalars = options.scalars(polynomial, statistic, params, size, case.free_symbols)

    letters, unit = sorted(statistic.free), sp.S.One if size.is_number else size

    def quantities(setting: TargetProblem, arithmetic: Arithmetic) -> Quantities:
        return Quantities(
            setting.cumulants(arithmetic),
            setting.equations(arithmetic),
            partial(setting.function, options),
            partial(options.nuisance, params),
        )

    evaluation = partial(
        Evaluation, scalars=scalars, unit=unit, max_bytes=options.max_bytes, vectors=options.vectors
    )
    has_few_rows = len(setting.design.counts) <= _MOST_EXACT_ROWS
    numerical = NumericalEvaluation(partial(quantities, setting), evaluation, has_few_rows)

    def exactly(arithmetic: Exact, setting: TargetProblem = setting) -> Array:
        return evaluation(quantities(setting, arithmetic)).value(polynomial, letters)

    def from_numbers() -> Array:
        setting.require(statistic.assumptions, polynomial, FLOATS)
        if options.backend == "mpmath":
            return numerical.in_digits(polynomial, letters, options.digits or 30)
        if options.backend == "sympy":
            return exactly(EXACT)
        if options.backend or not _tries_exact(setting):
            return numerical.in_floats(polynomial, letters)
        # The parts of a moment may diverge where the whole does not, so floats have the last word.
        with suppress(NoClosedFormError, DivergenceError):
            return exactly(MeteredExact(inf if _is_rational(setting) else len(polynomial)))
        floats = numerical.in_floats(polynomial, letters)
        return floats if floats.ndim else each(sp.sympify, floats)

    def despite(failure: ModelError) -> Array:
        """Where floats fail, a closed form or more digits may yet give the value."""
        if options.backend == "sympy":
            raise failure
        extremes, arithmetic = ExtremeNumbers(setting), ClosedFormArithmetic(len(polynomial))
        lacks_mass = isinstance(failure, DivergenceError) and setting.is_own_law
        digits = (options.digits or 30) if options.backend == "mpmath" else None
        with suppress(NoClosedFormError if extremes.numbers else ModelError, DivergenceError):
            if has_few_rows:
                extremes.setting.require(statistic.assumptions, polynomial, arithmetic)
                return extremes.values(exactly(arithmetic, extremes.setting), arithmetic, digits)
        # A density that has lost half its digits, as at a huge shape, seems not to converge.
        if lacks_mass and not digits and len(setting.design.counts) == len(setting.law.draws) == 1:
            with suppress(DivergenceError):
                return numerical.beyond_floats(polynomial, letters)
        if extremes.numbers:
            raise extremes.refusal() from failure
        if lacks_mass and isinstance(failure, NotNormalised):
            raise DivergenceError(
                "The density is normalised at other values, but quadrature does not find a total "
                "of 1 at these. They are too extreme for it, or outside the parameter space."
            ) from None
        raise failure

    if setting.free_symbols and options.backend in ("numpy", "mpmath"):
        names = ", ".join(sorted(map(str, setting.free_symbols)))
        raise ModelError(f'backend="{options.backend}" needs numbers for {names}.')
    with MPMATH_LOCK, np.errstate(all="ignore"):
        if setting.free_symbols:
            setting.require(statistic.assumptions, polynomial, symbolic)
            array = exactly(symbolic)
            # A formula that is to be compiled keeps its fractions, for higher precision.
            if setting.has_floats and not options.backend and symbolic is EXACT:
                array = each(sp.nfloat, array)
        else:
            try:
                array = from_numbers()
            except (DivergenceError, UndefinedError, SingularError, UnfinishedClimb) as failure:
                array = despite(failure)
    return array if statistic.free else array.item()


def _tries_exact(setting: TargetProblem) -> bool:
    return not setting.has_floats and len(setting.design.counts) <= _MOST_EXACT_ROWS


def _is_rational(setting: TargetProblem) -> bool:
    """Whether exact work is plain arithmetic on fractions, which needs no limit."""
    formulas = sp.Tuple(setting.definition.function, setting.law.expressions, setting.given or ())
    return (
        all(isinstance(draw, Points) for draw in setting.law.draws)
        and all(x.exp.is_Integer for x in formulas.atoms(sp.Pow))
        and not formulas.atoms(sp.Function)
    )
