"""The candidates, fitted to the rows that they share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from asymptote.errors import (
    BoundaryError,
    DataError,
    FitError,
    OptionError,
    SeparationError,
    SingularError,
)
from asymptote.models.backends.arithmetic import Array
from asymptote.models.backends.bases import Basis
from asymptote.models.cumulants.multistart import UncertainPeak
from asymptote.models.model import Model
from asymptote.regression.design.spans import is_spanned, leverages, with_fit_removed
from asymptote.regression.families.likelihood import design_columns, family_model
from asymptote.regression.families.links import eta
from asymptote.regression.families.specification import Specification
from asymptote.selection.candidates import Candidate
from asymptote.selection.centring import columns_cancel, spanning_design
from asymptote.selection.criteria import FitSummary
from asymptote.selection.formulas import Formula, RegressionData
from asymptote.selection.least_squares import LinearFit, squares_out_of_range
from asymptote.selection.likelihood import LikelihoodFit
from asymptote.selection.plain_designs import plain_leverages
from asymptote.selection.responses import family_of, prior_weights, response_columns
from asymptote.selection.rows import columns_beside, listing, numbers_in, shared_rows


@dataclass
class FittedCandidate:
    """A candidate on data. `fit` is None if there is no maximum, and then a note says why."""

    d: int
    response: Array
    is_discrete: bool | None = None
    # Those of a formula's design. A `Model` has none.
    leverages: Array | None = None
    variance: float | None = None
    trials: Array | None = None
    # What the fit's log-likelihood lacks, if its responses were scaled by weights.
    log_jacobian: float = 0.0
    fit: FitSummary | None = None
    # The same fit as the engine holds it, for the one-fit formula.
    likelihood: Callable[[], LikelihoodFit] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def loglik(self) -> float:
        return float(self.fit.logliks.sum() + self.log_jacobian) if self.fit else np.nan

    def maximise(
        self, model: Model, columns: dict[str, Array], start: Sequence[float] | None
    ) -> None:
        try:
            self.fit = fit = LikelihoodFit(model, columns, start)
            self.likelihood = lambda: fit
        except (FitError, SingularError) as error:
            is_separated = isinstance(error, SeparationError) and self.is_discrete is not False
            reason = self._reason(error) if self.leverages is not None else error
            self.notes.append(f"{'separation' if is_separated else 'no fit'}: {reason}")

    def _reason(self, error: Exception) -> str:
        """The fitter's own words name coefficients that a formula's author has never seen."""
        if isinstance(error, SeparationError) and self.is_discrete:
            return "the terms predict some responses perfectly, so no finite fit is best"
        if isinstance(error, UncertainPeak):
            return "the likelihood has many peaks, and the search is not sure of the highest"
        if isinstance(error, BoundaryError):
            return "the likelihood is greatest at a boundary, such as a dispersion or a mean of 0"
        return "no regular maximum was found; try another link, or an intercept"


def fitted_candidates(
    data: pd.DataFrame, candidates: Mapping[Any, Candidate], weights: str | None
) -> tuple[dict[Any, FittedCandidate], pd.Index, list[str]]:
    """Each candidate fitted to the shared rows; those rows; and a note on any left out."""
    others = columns_beside(data, weights)
    models = {
        label: Formula(x.model, others) if isinstance(x.model, str) else x.model
        for label, x in candidates.items()
    }
    needs = [x.columns if isinstance(x, Formula) else x._columns_read for x in models.values()]
    data, notes = shared_rows(data, chain(*needs, [] if weights is None else [weights]))
    prior = None if weights is None else prior_weights(data, weights)
    entries = {}
    for label, model in models.items():
        if isinstance(model, Formula):
            entries[label] = _fitted_formula(model, candidates[label], data, prior)
        elif weights is None or weights in model._columns_read:
            entries[label] = _fitted_model(model, candidates[label].start, data)
        else:
            raise OptionError(
                f"weights= is for formulas. Write {weights} into the Model {label!r}."
            )
    _require_comparable(entries)
    return entries, data.index, notes


def _require_comparable(entries: Mapping[Any, FittedCandidate]) -> None:
    for part in ("response", "trials"):
        given = [(label, getattr(x, part)) for label, x in entries.items()]
        for (first, one), (second, other) in pairwise(x for x in given if x[1] is not None):
            if not np.array_equal(one, other):
                raise DataError(
                    f"{first!r} and {second!r} have different responses, so their criteria cannot "
                    "be compared. For a transformed response, give a Model that includes the "
                    "Jacobian."
                )
    if {True, False} <= {entry.is_discrete for entry in entries.values()}:
        raise DataError("A density cannot be compared with a probability: mix no such families.")


def _fitted_model(
    model: Model, start: Sequence[float] | None, data: pd.DataFrame
) -> FittedCandidate:
    if model.loglik is None:
        raise OptionError("Criteria need a log-likelihood, and an estimating function has none.")
    table = pd.DataFrame(model._table(data[model._columns_read]), data.index)
    columns = {x.name: numbers_in(table, x.name) for x in (*model.responses, *model.covariates)}
    entry = FittedCandidate(
        len(model.params), np.column_stack([columns[x.name] for x in model.responses])
    )
    entry.maximise(model, columns, start)
    return entry


def _fitted_formula(
    formula: Formula, candidate: Candidate, data: pd.DataFrame, weights: Array | None
) -> FittedCandidate:
    family = family_of(candidate)
    design = formula.design(data, is_binary=family.is_binary)
    columns = response_columns(family, design.response, weights, formula.response.text, data.index)
    entry = FittedCandidate(
        d=len(design.columns) + len(family.estimated),
        response=columns["y"][:, None],
        is_discrete=family.is_discrete,
        variance=candidate.variance,
        trials=columns.get("trials", np.ones(len(data))) if family.is_binary else None,
    )
    if family.name == "gaussian" and family.link.inverse == eta:
        if found := _basis_of(formula, data, design, entry, weights):
            _fit_by_least_squares(entry, family, *found, weights)
        return entry
    if formula.has_offset:
        columns["offset"] = design.offset
    vectors, entry.leverages = design.columns, plain_leverages(design.columns)
    if entry.leverages is None:
        if not (found := _basis_of(formula, data, design, entry, None)):
            return entry
        vectors, entry.leverages = list(found[1].vectors.T), leverages(found[1].vectors)
    # The fit makes its own copy of the columns, for which this leaves room.
    del design
    model = family_model(family, len(vectors), tuple(columns))
    entry.maximise(model, columns | design_columns(vectors), None)
    return entry


def _basis_of(
    formula: Formula,
    data: pd.DataFrame,
    design: RegressionData,
    entry: FittedCandidate,
    weights: Array | None,
) -> tuple[RegressionData, Basis] | None:
    """No criterion depends on how the design's span is parametrised. The entry gets a note if
    columns are dropped, or if there is no basis."""
    try:
        design, basis = spanning_design(formula, data, design, weights)
    except SingularError as error:
        entry.notes.append(f"no fit: {error}")
        return None
    entry.d -= len(basis.dependent)
    if entry.d == 0:
        raise OptionError(f"{formula.text!r} has no parameter to fit. Give it an intercept.")
    if basis.dependent:
        names = listing(design.names[position] for position in basis.dependent)
        entry.notes.append(f"{names} left out of the design, being collinear with earlier columns")
    return design, basis


def _fit_by_least_squares(
    entry: FittedCandidate,
    family: Specification,
    design: RegressionData,
    basis: Basis,
    weights: Array | None,
) -> None:
    given = design.response - design.offset
    response, vectors = with_fit_removed(design.matrix, basis, given, weights), basis.vectors
    try:
        # Only terms that cancel can leave no residuals, or ones that are lost in rounding.
        cancels = response is not given or columns_cancel(design.matrix, basis)
        is_perfect = cancels and not entry.variance and is_spanned(design.matrix, given)
    except SingularError:
        entry.notes.append(
            "no fit: the residuals are so small beside the response that its rounding error would "
            "decide the result"
        )
        return
    if weights is not None:
        # Scaled by the roots of their weights, the rows have a common variance.
        root = np.sqrt(weights)
        response, vectors = root * response, root[:, None] * vectors
        entry.log_jacobian = np.log(root).sum()
    entry.leverages = leverages(vectors)
    if is_perfect:
        entry.notes.append(
            "no fit: every residual is zero up to rounding, so the likelihood is unbounded. If the "
            "response varies only in its last digits, subtract a constant from it"
        )
        return
    if refusal := squares_out_of_range(response):
        entry.notes.append(f"no fit: {refusal}")
        return
    entry.fit = fit = LinearFit(vectors, response, entry.variance)
    columns = {"y": response, **design_columns(vectors.T)}
    start = [*fit.coefficients, fit.variance][: entry.d]
    entry.likelihood = lambda: LikelihoodFit(family_model(family, fit.p), columns, start)
