"""What is given to evaluate a closed form, checked; and what is costly to find from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from asymptote.arguments import (
    design_matrix,
    in_order_of_columns,
    list_of,
    real_array,
    real_number,
    require_same_row_order,
)
from asymptote.errors import ModelError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import Basis
from asymptote.regression.design.kinds import Gram
from asymptote.regression.design.spans import full_rank_basis, is_nearly_spanned
from asymptote.regression.families.fitting import Maximum
from asymptote.regression.families.specification import Specification

_ARRAYS = {
    "beta": "the true regression coefficients",
    "mean": "the true mean of each row",
    "response": "the observed responses",
}


class FamilyData:
    """The arguments of `ClosedForm.evaluate`. Those that go by name are `given`.

    It keeps what all arithmetics share: the bases, the `maxima` (by whether they are the fit or
    the target), and the means that were found by quadrature.
    """

    def __init__(
        self,
        family: Specification,
        design: Any,
        counts: Any,
        subset: Any,
        interest: Any,
        given: Mapping[str, Any],
    ) -> None:
        self.design = design_matrix(design)
        if not self.design.size:
            raise ModelError("The design needs at least one column.")
        rows, columns = self.design.shape
        self.counts = real_array("counts", np.ones(rows) if counts is None else counts, (rows,))
        if (self.counts <= 0).any():
            raise ModelError("Every count must be positive.")
        full_rank_basis(self.design)
        self.interest = _positions("interest", interest, columns)
        self.subset = None if subset is None else _positions("subset", subset, rows)
        self._nuisance = np.delete(np.arange(columns), self.interest)
        if family.intercept and not is_nearly_spanned(
            self.design[:, self._nuisance], np.ones(rows)
        ):
            among = "nuisance columns" if self.interest else "columns of the design"
            raise ModelError(f"The family assumes an intercept, but the {among} hold none.")
        given = {name: x for name, x in given.items() if x is not None}
        by_row = {name: x for name, x in given.items() if name != "beta"}
        require_same_row_order({"the design": design, "counts": counts, **by_row})
        if "beta" in given:
            given["beta"] = in_order_of_columns(given["beta"], design)
        shapes = {"beta": (columns,), "mean": (rows,), "response": (rows,)}
        self.given = {name: real_array(name, x, shapes.get(name)) for name, x in given.items()}
        self._require_suited_to(family)
        self.used = {*_ARRAYS, "m", *(str(x.symbol) for x in family.shared)}
        self.maxima: dict[bool, Maximum] = {}
        self.row_means: dict[sp.Expr, Array] = {}
        self._bases: dict[Gram, Basis] = {}

    def _require_suited_to(self, family: Specification) -> None:
        """Whether or not the formula needs what is given."""
        if "beta" in self.given and family.omitted:
            raise ModelError("With omitted covariates, give the true means as mean=, not beta=.")
        if (mean := self.given.get("mean")) is not None:
            if not family.omitted:
                raise ModelError("This family holds the truth, so give beta= and not mean=.")
            low, high = family.range_of_mean
            if not low < mean.min() <= mean.max() < high:
                raise ModelError(f"Some mean lies outside the family's range, {low:g} to {high:g}.")

    def required(self, name: str) -> Array:
        if name not in self.given:
            raise ModelError(f"This formula needs {name}=, {_ARRAYS.get(name, 'its true value')}.")
        return self.given[name]

    def number(self, name: str, positive: bool | None = None) -> float:
        value = real_number(name, self.given[name])
        if positive and value <= 0:
            raise ModelError(f"{name} must be positive, not {value:g}.")
        return value

    def refuse_unused(self) -> None:
        if unused := sorted(set(self.given) - self.used):
            raise ModelError(f"Neither the formula nor its family has a use for {unused[0]}=.")

    def basis_of(self, gram: Gram, weights: Array) -> Basis:
        """A basis for the columns in the edge's X'WX, orthonormal under the weights' sizes."""
        if gram in self._bases:
            return self._bases[gram]
        if gram.left_out and not self.interest:
            raise ModelError("Give the positions of the coefficients of interest as interest=.")
        if not np.isfinite(weights).all():
            raise ModelError(
                f"The weight of row {np.argmin(np.isfinite(weights))} (counting from 0) in X'WX "
                "is not finite: its mean is too extreme."
            )
        kept = self._nuisance if gram.left_out else slice(None)
        basis = full_rank_basis(self.design[:, kept], np.abs(weights))
        change = np.eye(self.design.shape[1])[:, kept] @ basis.change
        return self._bases.setdefault(gram, basis._replace(change=change))


def _positions(name: str, given: Any, size: int) -> list[int]:
    chosen = list_of(name, given)
    positions = real_array(name, chosen, (len(chosen),))
    is_mask = np.asarray(chosen).dtype == bool
    if is_mask or len(set(positions)) < len(positions) or not set(positions) <= set(range(size)):
        raise ModelError(f"{name}= must list distinct positions from 0 to {size - 1}.")
    return [int(position) for position in positions]
