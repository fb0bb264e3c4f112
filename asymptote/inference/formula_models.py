"""A regression from a formula and a family, with its coefficients named after their terms."""

import warnings
from typing import Any

import pandas as pd
import sympy as sp

from asymptote.errors import CriterionWarning, DataError, FormulaError
from asymptote.models.backends.arithmetic import Array
from asymptote.models.laws.columns import columns_by_name
from asymptote.regression.families.likelihood import EXTRAS, FamilyModel, y
from asymptote.selection.candidates import Candidate
from asymptote.selection.formulas import Formula, RegressionData
from asymptote.selection.responses import family_of, prior_weights, response_columns
from asymptote.selection.rows import as_frame, columns_beside, listing, shared_rows


def _factors(term: str) -> list[str]:
    return sorted(term.replace(" ", "").split(":"))


class FormulaModel(FamilyModel):
    """Its covariates are the design's columns, named as their coefficients are, in brackets."""

    def __init__(self, formula: str, data: Any, weights: str | None, **family: Any) -> None:
        if not isinstance(formula, str):
            raise FormulaError('A formula is a string, such as "y ~ a + b".')
        data = as_frame(data)
        self._family, self._weights = family_of(Candidate(formula, **family)), weights
        self._formula = Formula(formula, columns_beside(data, weights))
        self._formula.keep_next_bases()
        design, columns, _ = self._regression(data)
        self._names, self._term_of_column = design.names, design.terms
        if not self._names:
            raise FormulaError(f"{formula!r} has no coefficient. Give it an intercept.")
        self._data = data[self._columns_read]
        # Those that could meet a term's name are put in brackets.
        taken = {*self._names, self._formula.response.text}
        clashing = [x.symbol for x in self._family.estimated if x.symbol.name in taken]
        renamed = {x: sp.Symbol(f"({x})", **x.assumptions0) for x in (*EXTRAS, *clashing)}
        renamed[y] = sp.Symbol(self._formula.response.text, real=True)
        terms = {sp.Symbol(x): sp.Symbol(f"[{x}]", real=True) for x in self._names}
        self._computed_columns = frozenset(x for b, x in terms.items() if b.name not in data)
        super().__init__(self._family, terms, columns, renamed)

    def __repr__(self) -> str:
        name = "binomial" if self._family.is_binary else self._family.name
        return f"<Model {self._formula.text!r}: {name}, {self._family.link.name} link>"

    @property
    def _columns_read(self) -> list[str]:
        return list(dict.fromkeys([*self._formula.columns, *filter(None, [self._weights])]))

    def _coefficients_of(self, key: Any) -> list[Any]:
        if not isinstance(key, str) or key in (x.name for x in self.params):
            return [key]
        pairs = zip(self._names, self._term_of_column, strict=True)
        return [name for name, term in pairs if _factors(term) == _factors(key)] or [key]

    def _regression(self, data: pd.DataFrame) -> tuple[RegressionData, dict[str, Array], list[str]]:
        """The design; the response with its trials, offset or weights; and any rows left out."""
        formula, weights = self._formula, self._weights
        data, notes = shared_rows(data, self._columns_read, "the fit")
        design = formula.design(data, is_binary=self._family.is_binary)
        prior = prior_weights(data, weights) if weights else None
        columns = response_columns(
            self._family, design.response, prior, formula.response.text, data.index
        )
        return design, columns | ({"offset": design.offset} if formula.has_offset else {}), notes

    def _by_symbol(self, design: RegressionData, columns: dict[str, Array]) -> dict[str, Array]:
        table = {own.name: columns[x.name] for x, own in self._own.items()}
        return table | {
            x.name: z for x, z in zip(self._design_symbols, design.columns, strict=True)
        }

    def _table(self, data: Any) -> dict[str, Any]:
        given = columns_by_name(data, "The data")
        if self._design_symbols[0].name in given:
            return given
        design, columns, notes = self._regression(as_frame(data))
        if design.names != self._names or len(columns) != len(self._own):
            raise DataError(
                f"These data give the terms {listing(design.names)}, where the model has "
                f"{listing(self._names)}. A factor has other levels. Make a new model."
            )
        for note in notes:
            warnings.warn(note, CriterionWarning, stacklevel=3)
        return {**({} if notes else given), **self._by_symbol(design, columns)}

    def _design_table(self, table: Any) -> Any:
        columns = self._table(self._data if table is None else table)
        return {x.name: columns[x.name] for x in self.covariates if x.name in columns}
