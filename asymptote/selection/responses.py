"""A formula's family; and its response, with any trials or weights, as columns that suit that."""

import numpy as np
import pandas as pd
import sympy as sp

from asymptote.errors import DataError, OptionError
from asymptote.models.backends.arithmetic import Array
from asymptote.regression.families.family import specification_of
from asymptote.regression.families.specification import Specification
from asymptote.regression.families.standard import glm
from asymptote.selection.candidates import Candidate
from asymptote.selection.rows import named_rows, numbers_in


def family_of(candidate: Candidate) -> Specification:
    family = specification_of(glm(candidate.family or "gaussian", candidate.link))
    if family.link.inverse is None:
        raise OptionError("Data need a particular link, not the general one.")
    if candidate.variance is None:
        return family
    if family.name != "gaussian":
        raise OptionError(f"variance= is for the gaussian family, not for {candidate.family}.")
    return specification_of(glm(family.name, candidate.link, dispersion=float(candidate.variance)))


def prior_weights(data: pd.DataFrame, name: str) -> Array:
    weights = numbers_in(data, name)
    if (refused := weights <= 0).any():
        raise DataError(f"Weights must be positive. Drop {named_rows(data.index[refused])}.")
    return weights


def response_columns(
    family: Specification, values: Array, weights: Array | None, text: str, rows: pd.Index
) -> dict[str, Array]:
    """The response, checked against the support; with its trials or weights, if it has any."""
    if weights is None:
        _require_in_support(family, values, text, rows)
        return {"y": values[:, 0], "trials": values.sum(1)} if values.ndim > 1 else {"y": values}
    if family.is_binary and values.ndim == 1:
        counts = weights[:, None] * np.column_stack([values, 1 - values])
        # A share of successes may have been rounded when it was stored.
        counts = np.where(np.abs(counts - counts.round()) < 0.01, counts.round(), counts)
        return response_columns(family, counts, None, f"{text} times its weight", rows)
    if family.is_discrete or not family.shared or family.name == "beta":
        raise OptionError(
            "weights= divides the dispersion of a gaussian, gamma or inverse_gaussian response, or "
            "counts the trials of a binomial share. For an exposure, use offset(log(exposure))."
        )
    return {**response_columns(family, values, None, text, rows), "weights": weights}


def _require_in_support(family: Specification, values: Array, text: str, rows: pd.Index) -> None:
    if family.support == sp.S.Reals:
        return
    if family.is_binary and values.ndim == 1:
        wanted, admitted = "0 or 1, or cbind(successes, failures)", np.isin(values, (0, 1))
    elif family.is_discrete:
        wanted, admitted = "counts", (values >= 0) & (values % 1 == 0)
    elif family.support == sp.Interval.open(0, 1):
        wanted, admitted = "strictly between 0 and 1", (values > 0) & (values < 1)
    else:
        wanted, admitted = "positive", values > 0
    if not admitted.all():
        refused = rows[~admitted.reshape(len(rows), -1).all(axis=1)]
        raise DataError(
            f"In this family the response must be {wanted}, and {text} is not in "
            f"{named_rows(refused)}."
        )
