"""An expansion specialised to a regression family."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from asymptote.algebra.coefficients import Coefficient, from_sympy, m, n
from asymptote.algebra.growth import orders
from asymptote.algebra.orders import Order
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.terms import Label, Term
from asymptote.arguments import by_names
from asymptote.calculus.kinds import Weight
from asymptote.calculus.language.remainders import Remainder
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.series.requests import Request
from asymptote.errors import ModelError, NotationError
from asymptote.printing.boxes import EMPTY, row, sum_of
from asymptote.printing.display import LabelledFormula, PageLimits
from asymptote.printing.names import Abbreviation, in_names
from asymptote.printing.schools import Style
from asymptote.printing.terms import free_letters
from asymptote.regression.design.contents import scalars_within, vertices_within
from asymptote.regression.design.scalars import greek_name
from asymptote.regression.families import expressions, sizes, writing
from asymptote.regression.families.algebra import FamilyAlgebra
from asymptote.regression.families.conditions import Conditions
from asymptote.regression.families.legend import legend_of
from asymptote.regression.families.origin import (
    Origin,
    family_names,
    names_of_definitions,
    origin_of,
)
from asymptote.regression.families.proofs import proof_of
from asymptote.regression.families.rederivation import substituted
from asymptote.regression.families.specification import exact_formula
from asymptote.regression.families.substitution import Substitution
from asymptote.regression.families.translation import Component
from asymptote.results.conditions import symbols_in
from asymptote.results.derivation import Derivation
from asymptote.results.expansion import Expansion
from asymptote.results.naming import NameDefinitions, ResultName, require_unused
from asymptote.results.truncated import TruncatedResult

if TYPE_CHECKING:
    from asymptote.regression.families.family import Family


def _of_formula(
    formula: sp.Expr, family_algebra: FamilyAlgebra, family: Family, factors: frozenset[Term]
) -> ClosedForm:
    """The formula may hold the `factors` of another form, whose free indices run over β."""
    polynomial = expressions.as_polynomial(formula, family_algebra, factors)
    free = {tuple(free_letters(term)) for term, _ in polynomial}
    if len(free) > 1:
        raise NotationError(f"The terms of {formula} differ in their free indices.")
    letters = free.pop() if free else ()
    components: dict[Component, Polynomial] = {(0,) * len(letters): polynomial}
    symbols = names_of_definitions(map(str, formula.free_symbols), family_algebra)
    origin = Origin(_of_formula, (formula, family_algebra, family, factors), symbols)
    return ClosedForm(components, Remainder(), Request(), family_algebra, family, origin, letters)


@dataclass(frozen=True, eq=False, repr=False)
class ClosedForm(TruncatedResult):
    """Terms in d and sums over the rows of a design, and the `remainder`.

    >>> bias = derive("mle-bias").specialize(families.gaussian())
    >>> round(bias["sigma2"].evaluate([[1, 0], [1, 1], [1, 3]], counts=[2, 2, 4], sigma2=2), 6)
    -0.5

    Each free index runs over β and the shared parameters. Pick parts by name, one for each index.
    A stochastic form holds the residuals e_i at the fit, the errors ε_i at the target, and the
    number of times N_i that a resample draws a row.

    +, -, * and == take a form of the same family, an expansion or a SymPy expression, and / a
    scalar. Symbols are matched by name, and the result is cut at the remainder. Long terms are not
    multiplied out until they are compared.
    """

    _components: Mapping[Component, Polynomial]
    remainder: Remainder
    request: Request
    _family_algebra: FamilyAlgebra
    _family: Family
    _origin: Origin
    _letters: tuple[str, ...] = ()
    _labels: tuple[Label, ...] = ()
    _conditions: Conditions = field(default_factory=Conditions)
    _names: Mapping[str, ClosedForm] = field(default_factory=dict)

    __iter__ = None

    @property
    def family(self) -> Family:
        """The family to which the expansion was specialised."""
        return self._family

    def _term_orders(self) -> set[Order]:
        return {order for each in self._components.values() for order in sizes.orders_of(each)}

    def __getitem__(self, names: str | sp.Symbol | tuple[str | sp.Symbol, ...]) -> ClosedForm:
        chosen = [str(name) for name in (names if isinstance(names, tuple) else [names])]
        known = self.family.names
        key = tuple(known.index(name) if name in known else -1 for name in chosen)
        if key not in self._components:
            raise NotationError(
                f"There is no part {names!r}. This form has {len(self._letters)} free indices; "
                f"name one of {', '.join(known)} for each."
            )
        letters = tuple(x for x, part in zip(self._letters, key, strict=True) if not part)
        components = {(0,) * len(letters): self._components[key]}
        origin = origin_of(operator.getitem, self, names, of=[self._origin])
        return replace(self, _components=components, _letters=letters, _origin=origin)

    def to_sympy(self) -> sp.Expr:
        """The terms without the remainder, with sums such as Sum(b[i]**2*h[i], (i, 1, n)).

        Such sums, also with p[i, j] or z[i, j], may be added to a form or compared with it. So
        may its own factors with a `Vector`, a `Smooth` or a free index, as they are written here.
        """
        if len(self._components) > 1:
            raise NotationError(f'Pick one part first, as in form["{self.family.names[-1]}"].')
        (polynomial,) = self._components.values()
        return expressions.as_expression(polynomial, self._family_algebra, list(self._labels))

    def steps(self) -> Derivation:
        """Its proof: that of the general result, the family's cumulants, and their contractions."""
        return proof_of(self)

    def using(self, /, **names: object) -> ClosedForm:
        """An equal form, which is printed in these names as far as they shorten it.

        A name stands for a scalar: a statistic, a formula, or the terms of an expansion or a form.
        """
        found = dict(self._names)
        taken = {*self._origin.symbols, *family_names(self._family_algebra)}
        for name, given in names.items():
            require_unused(name, False, taken)
            value = self._as_operand(given)._with_terms_changed(self._conditions.dimensions)
            if list(value._components) != [()]:
                raise NotationError(f"In a closed form a name is a scalar, but {name} has indices.")
            found[name] = replace(value, remainder=Remainder(), _names={})
        return replace(self, _names=found)

    @cached_property
    def _abbreviations(self) -> list[ResultName]:
        found = []
        for serial, (name, form) in enumerate(self._names.items()):
            size = max((order.degree for order in form._term_orders()), default=0)
            short = Abbreviation(greek_name(name), form._components[()], (), size, serial)
            found.append(ResultName(name, form, short, form))
        return found

    @cached_property
    def _in_names(self) -> dict[Component, Polynomial]:
        names, algebra = [x.abbreviation for x in self._abbreviations], self._family_algebra.algebra
        return {key: in_names(each, names, algebra) for key, each in self._components.items()}

    @property
    def definitions(self) -> NameDefinitions:
        """An equation for each name that `using` has put in, with `text` and `latex`."""
        return NameDefinitions(self._abbreviations, self._in_names.values())

    def subs(self, values: Mapping[Any, Any]) -> ClosedForm:
        """Substitute for scalars, or for per-observation scalars in every row, by name.

        For a value that its terms do not cover, such as m outside the regime, it is derived again.
        A parameter cannot be made to grow with n.
        """
        return substituted(self, values)

    def _with_terms_changed(self, values: Mapping[Any, Any]) -> ClosedForm:
        if not values:
            return self
        sizes = Substitution(values, self._family_algebra).sizes
        conditions = self._conditions.with_sizes(sizes, self._family_algebra.parts - 1)
        change = Substitution({**conditions.dimensions, **values}, self._family_algebra)
        components = {key: change.polynomial(each) for key, each in self._components.items()}
        dropped = set()
        for order in self.remainder.orders:
            square = from_sympy(Remainder((order._replace(logs=0) ** 2,)).expression)
            dropped.add(orders(change.scalar(square))[0].sqrt()._replace(logs=order.logs))
        remainder = self.request.remainder(dropped, self.remainder.stochastic)
        conditions = conditions.changed(change, self._family_algebra.family)
        Substitution(conditions.dimensions, self._family_algebra)  # they must still be dimensions
        names = {name: form._with_terms_changed(values) for name, form in self._names.items()}
        changed = replace(self, _components=components, _names=names)
        return replace(changed, remainder=remainder, _conditions=conditions)

    def _with_m(self, size: sp.Expr) -> ClosedForm:
        sizes = {m: size, **self._conditions.dimensions}
        return replace(self, _conditions=replace(self._conditions, sizes=sizes))

    def legend(self, notation: str = "vidoni") -> str:
        """What its symbols stand for, one to a line. They are the same in every notation."""
        lines = self.definitions.text(notation).splitlines()
        lines += legend_of(self._components.values(), self._family_algebra)
        return "\n".join([*lines, *self._conditions.legend()])

    def evaluate(
        self,
        design: ArrayLike,
        *,
        beta: ArrayLike | None = None,
        mean: ArrayLike | None = None,
        response: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        subset: Sequence[int] | None = None,
        interest: Sequence[int] = (),
        functions: Mapping[str, Callable[..., sp.Expr]] | None = None,
        values: Mapping[Any, ArrayLike] | None = None,
        **symbols: ArrayLike,
    ) -> Any:
        """The value of the terms on a design of full rank, with an axis for each free index.

        beta: the true coefficients.
        mean: with omitted covariates, the true mean of each row.
        response: the observed responses, to which the model is fitted. Without `beta`, a bias or
            other constant takes its value at that fit.
        counts: how often each row occurs.
        subset: the positions of the subset's rows.
        interest: the columns whose coefficients a restricted fit holds at the target.
        functions: each `Smooth`, as in {"g": lambda beta, sigma2: -beta @ beta / sigma2}.
        values: those of other symbols and of vectors, which may also be keywords, as in `m=5`.

        Where floats would lose digits, higher precision takes over, unless that would take minutes.
        Covariates need no centring. A fit or a target on the boundary, as with separation, is a
        `BoundaryError`. A form for a fixed d or m takes no other.
        """
        # Most forms are only printed, and need no numerics.
        from asymptote.regression.families.evaluation import ClosedFormTerms, value_on

        given = by_names(values) | symbols
        # These are values that the terms, or the conditions on them, must be checked against.
        in_dimensions = symbols_in(tuple(self._conditions.dimensions.values()))
        first = {
            name: given.pop(name)
            for name, value in list(given.items())
            if name in in_dimensions or (isinstance(value, sp.Expr) and value.free_symbols)
        }
        form = self.subs(first) if first else self
        terms = ClosedFormTerms(form._components, form._letters, form._labels, form._conditions)
        data = {"beta": beta, "mean": mean, "response": response}
        smooth = by_names(functions, "functions=")
        value = value_on(
            terms, form._family_algebra, design, counts, subset, interest, given | data, smooth
        )
        total = np.shape(design)[0] if counts is None else np.sum(counts)
        form._conditions.require_values({**given, n.name: total})
        return value

    def _as_operand(self, other: object) -> ClosedForm:
        if isinstance(other, Statistic | Expansion):
            other = self.family._closed_form_of(other, dict(self._family_algebra.functions))
        if not isinstance(other, ClosedForm):
            formula = exact_formula(other)
            factors = expressions.tensor_factors(
                self._components.values() if formula.free_symbols else ()
            )
            other = _of_formula(formula, self._family_algebra, self._family, factors)
            true = sp.Tuple(*(x.true for x in self._family_algebra.family.shared)).free_symbols
            if set(map(str, true)).isdisjoint(map(str, formula.free_symbols)):
                other = replace(other, _conditions=Conditions(fixed=self._conditions.fixed))
        if other.family != self.family:
            raise ModelError(f"These forms belong to {self.family} and to {other.family}.")
        if shared := self._origin.symbols & other._origin.symbols - {m.name}:
            # Symbols of one name are one symbol, though only one of them may be real.
            ours = scalars_within(self._components.values()).free_symbols
            return other._with_terms_changed({x: x for x in ours if x.name in shared})
        return other

    def _combined(
        self,
        operation: Callable[..., Any],
        other: ClosedForm,
        components: Mapping[Component, Polynomial],
        request: Request,
        dropped: set[Order],
    ) -> ClosedForm:
        """The sum or product with the other form, from its uncut components."""
        kept = {}
        for key, polynomial in components.items():
            kept[key], small = sizes.truncated(polynomial, request)
            dropped = dropped | small
        stochastic = self.remainder.stochastic or other.remainder.stochastic
        origin = origin_of(operation, self, other, of=[self._origin, other._origin])
        form = replace(
            self,
            _components=kept,
            remainder=request.remainder(dropped, stochastic),
            request=request,
            _origin=origin,
            _labels=tuple(sorted({*self._labels, *other._labels}, key=lambda x: x.serial)),
            _conditions=self._conditions.for_any_m() & other._conditions.for_any_m(),
        )
        # Two schemes may be compared, as m = 1 with m = n/5, and then no one m is the result's.
        fixed = {x._conditions.sizes.get(m) for x in (self, other)} - {None}
        if len(fixed) == 1 and m.name not in origin.symbols:
            form = form._with_m(fixed.pop())
        return form._with_terms_changed(form._conditions.dimensions)

    def _has_parts_of(self, other: ClosedForm) -> bool:
        return self._letters == other._letters and set(self._components) == set(other._components)

    def _sum(self, other: ClosedForm, request: Request, lacking: set[Order]) -> ClosedForm:
        sums = self._components
        if self._has_parts_of(other):
            sums = {key: each + other._components[key] for key, each in sums.items()}
        elif nonzero_parts(other) or other.remainder:
            raise NotationError(
                "The free indices, or the parts that they run over, differ in a sum."
            )
        return self._combined(operator.add, other, sums, request, lacking)

    def __neg__(self) -> ClosedForm:
        components = {key: -each for key, each in self._components.items()}
        origin = origin_of(operator.neg, self, of=[self._origin])
        return replace(self, _components=components, _origin=origin)

    def _holds_subsets(self) -> bool:
        has_weights = any(isinstance(x, Weight) for x in vertices_within(self._components.values()))
        return has_weights or bool(self.request.standing and self.remainder)

    def _product(self, other: ClosedForm, request: Request, lacking: set[Order]) -> ClosedForm:
        if other._letters:
            if self._letters:
                raise NotationError("Multiply expansions with free indices before specialising.")
            return other._product(self, request, lacking)
        if request.standing and self._holds_subsets() and other._holds_subsets():
            raise NotationError("Average over the subsets before multiplying these forms.")
        scalar, multiply = other._components[()], self._family_algebra.algebra.multiply
        products = {key: multiply(each, scalar) for key, each in self._components.items()}
        return self._combined(operator.mul, other, products, request, lacking)

    def __truediv__(self, other: object) -> ClosedForm:
        if isinstance(other, TruncatedResult | Statistic):
            raise NotationError("Divide the expansions, and specialise their ratio.")
        if (divisor := exact_formula(other)) == 0:
            raise NotationError("A closed form cannot be divided by zero.")
        return self.__mul__(1 / divisor)

    def __pow__(self, other: object) -> NoReturn:
        raise NotationError("Take the power or ratio of the expansions, and specialise that.")

    __rtruediv__ = __pow__

    def __eq__(self, other: object) -> bool:
        """Whether the terms agree. A SymPy expression is first expanded to the same order."""
        try:
            alike = self._as_operand(other)
            if alike is not other and not alike.remainder:
                gaps = list((self - alike)._components.values())
            elif self._has_parts_of(alike):
                both = self._conditions.for_any_m() & alike._conditions.for_any_m()
                first, second = (
                    x._with_terms_changed(both.sizes)._components for x in (self, alike)
                )
                gaps = [each - second[key] for key, each in first.items()]
            else:
                return False
            return all(map(self._family_algebra.is_zero, gaps))
        except (ModelError, NotationError):
            return False

    def _formulas(self, style: Style, limits: PageLimits) -> list[LabelledFormula]:
        """One for each component. No notation has symbols of its own for a design."""
        found, family = [], self._family_algebra.family
        for key, polynomial in self._in_names.items():
            summands = writing.summands(
                polynomial, self._family_algebra, list(self._labels), limits
            )
            names = (writing.part_name(family, *x) for x in zip(key, self._letters, strict=True))
            label = row(*names, between=", ") if len(self._components) > 1 else EMPTY
            found.append(LabelledFormula(sum_of(summands + self.remainder._summands()), label))
        return found


def nonzero_parts(form: ClosedForm) -> set[tuple[str, ...]]:
    """The names, one for each free index, of the parts that have terms."""
    names = form.family.names
    return {tuple(names[part] for part in key) for key, x in form._components.items() if x}


def ratio_of(first: ClosedForm, second: ClosedForm) -> Coefficient | None:
    """The factor by which the second must be multiplied to give the first, if there is one."""
    above, below = ({key: x for key, x in y._components.items() if x} for y in (first, second))
    ratios = {x.ratio_to(below.get(key, Polynomial())) for key, x in above.items()}
    return ratios.pop() if len(ratios) == 1 and len(above) == len(below) else None
