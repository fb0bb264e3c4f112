"""From a general expansion to its closed form, with its conditions and its names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import sympy as sp

from asymptote.algebra.coefficients import d, d_interest, m
from asymptote.algebra.polynomials import Polynomial
from asymptote.algebra.powers import kinds_in
from asymptote.algebra.terms import Label
from asymptote.arguments import by_names
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Known, Point
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.series.requests import Request
from asymptote.errors import ModelError
from asymptote.limits import MAX_TERMS, limited_to
from asymptote.regression.families.algebra import algebra_of
from asymptote.regression.families.closed_form import ClosedForm
from asymptote.regression.families.conditions import Conditions
from asymptote.regression.families.origin import (
    Origin,
    family_names,
    names_of_definitions,
)
from asymptote.regression.families.translation import Translation
from asymptote.results.conditions import interest_count, symbols_in
from asymptote.results.domains import unseen_arguments
from asymptote.results.expansion import Expansion, expanded

if TYPE_CHECKING:
    from asymptote.regression.families.family import Family


def specialized(
    general: Statistic | Expansion, family: Family, functions: Mapping[str, sp.Expr] | None = None
) -> ClosedForm:
    general = expanded(general, Request()) if isinstance(general, Statistic) else general
    polynomial, source, request = general.polynomial, general.source, general.request
    specification = family._specification
    named = by_names(functions, "functions=")
    given = tuple((name, specification.read(x)) for name, x in named.items())
    family_algebra = algebra_of(specification, given)
    family_algebra.check(source.assumptions)
    conditions = Conditions.of(polynomial, source)
    arguments = {"beta", "mean", "response", *(str(x.symbol) for x in specification.shared)}
    if clash := sorted(conditions.vectors & arguments):
        raise ModelError(f"A closed form's evaluate takes {clash[0]}= itself. Rename that Vector.")
    limit = max(request.max_terms, MAX_TERMS)
    with limited_to(limit):
        translated = Translation(family_algebra, source.assumptions, limit).components
        found = translated(polynomial)
        # Only a parameter or a function of it can leave its domain; an information cannot.
        domain = tuple(
            (requirement, translated(leading).get((), Polynomial()))
            for requirement, leading in unseen_arguments(polynomial, source, request.about)
            if any(isinstance(kind, Point | Known) for kind in kinds_in(leading))
        )
    keys = product(range(family_algebra.parts), repeat=len(source.free))
    labels = sorted(
        (x for x in nodes.sources(source.node) if isinstance(x, Label)), key=lambda x: x.serial
    )
    components = {key: found.get(key, Polynomial()) for key in keys}
    symbols = names_of_definitions(symbols_in(source.node), family_algebra)
    in_sizes = frozenset(symbols_in(nodes.schemes_in(source.node)))
    form = ClosedForm(
        components,
        general.remainder,
        request,
        family_algebra,
        family,
        Origin(specialized, (general, family, dict(given)), symbols, in_sizes),
        tuple(sorted(source.free)),
        tuple(labels),
        replace(conditions, domain=domain),
    )
    fixed = {d: source.assumptions.dim, d_interest: interest_count(source)}
    form = form._with_terms_changed({symbol: x for symbol, x in fixed.items() if x})
    # A name that the family uses for a symbol of its own is written out.
    taken = family_names(form._family_algebra)
    scalars = (x for x in general._names if not x.abbreviation.letters and x.name not in taken)
    form = form.using(**{x.name: x.meaning for x in scalars})
    own_sizes = {scheme.sizes[0] for scheme in nodes.schemes_in(source.node)}
    if source.population and source.population.m_is_fixed and m.name not in symbols:
        return form._with_m(own_sizes.pop()) if len(own_sizes) == 1 else form
    return form
