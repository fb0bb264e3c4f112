"""A model's responses and their supports, and the log-density that its distribution gives."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from asymptote.errors import BoundaryError, ModelError
from asymptote.models.backends.arithmetic import FLOATS, Columns, generic_value
from asymptote.models.backends.scalars import by_name, listed, scalar
from asymptote.models.backends.stable import logarithm
from asymptote.models.laws.distributions import (
    bounds,
    dimension_of,
    distribution_of,
    family_name,
    is_univariate,
    joint_density_of,
    log_density_of,
    support_of,
)
from asymptote.models.laws.truths import is_random


def density_of_variables(
    variables: Sequence[Any], responses: tuple[sp.Symbol, ...] | None
) -> tuple[tuple[sp.Symbol, ...], sp.Expr, list[sp.Set]]:
    """The responses, their joint log-density and their supports.

    A response is named after its variable; the components of a vector Y are Y0, Y1, ...
    """
    size = (
        dimension_of(distribution_of(_underlying_variable(variables[0])))
        if len(variables) == 1
        else None
    )
    names = [str(_underlying_variable(x).symbol) for x in variables]
    if size:
        names = [f"{names[0]}{place}" for place in range(size)]
    responses = responses or tuple(sp.Symbol(name, real=True) for name in names)
    if len(responses) != len(names):
        raise ModelError(f"response= needs {len(names)} symbols for this distribution.")
    observed = dict(zip(variables, responses, strict=False))
    laws = [distribution_of(_underlying_variable(x)).xreplace(observed) for x in variables]
    if any(is_random(x) for law in laws for x in sp.flatten(law.args)):
        raise ModelError("A model has no latent variables. Give the marginal log-density.")
    if size and variables[0] == _underlying_variable(variables[0]):
        loglik, support, _ = joint_density_of(laws[0], responses)
        return responses, loglik, [support] * size
    parts, supports = zip(*map(_location_scale_density, variables, laws, responses), strict=True)
    return responses, sp.Add(*parts), list(supports)


def _underlying_variable(variable: Any) -> Any:
    """The one named variable of which this is a function."""
    first, *others = _named_variables(variable)
    if others:
        raise _not_a_model(variable)
    return first


def _named_variables(expression: sp.Basic) -> list[Any]:
    """The outermost ones; their arguments may be random too."""
    if hasattr(expression, "pspace") and not isinstance(expression, sp.Indexed):
        return [expression]
    return list(dict.fromkeys(x for part in expression.args for x in _named_variables(part)))


def _location_scale_density(variable: Any, law: Any, y: sp.Symbol) -> tuple[sp.Expr, sp.Set]:
    """The log-density and the support of a variable, or of a location plus a multiple of one."""
    source, z = _underlying_variable(variable), sp.Dummy("z", real=True)
    if not is_univariate(law):
        raise _not_a_model(variable)
    if variable == source:
        return log_density_of(law, y), support_of(law)
    form = variable.xreplace({source: z})
    location, scale = form.xreplace({z: 0}), form.diff(z)
    support = support_of(law)
    if scale.has(z) or not isinstance(support, sp.Interval):
        raise _not_a_model(variable)
    if support != sp.S.Reals:
        if not scale.is_positive:
            raise ModelError(f"The scale {scale} must be known to be positive. Declare it so.")
        support = sp.Interval(
            *(x if x.is_infinite else location + scale * x for x in support.args[:2])
        )
    log_scale = logarithm(scale) if scale.is_positive else sp.log(scale**2) / 2
    return log_density_of(law, z).xreplace({z: (y - location) / scale}) - log_scale, support


def _not_a_model(variable: Any) -> ModelError:
    return ModelError(
        f"No density is known for {variable}. Give a sympy.stats variable, a + s * Y for a "
        "continuous one, a list of univariate ones, or the log-density itself."
    )


def read_supports(support: Any, responses: Sequence[sp.Symbol]) -> list[sp.Set]:
    """A set for each response, from a set, a list of sets, or a list of points."""
    supports = list(support.sets) if isinstance(support, sp.ProductSet) else listed(support)
    supports = [sp.Range(x.start, x.stop, x.step) if isinstance(x, range) else x for x in supports]
    if not any(isinstance(x, sp.Set | set | list) for x in supports):
        supports = [supports]
    supports = [
        x if isinstance(x, sp.Set) else sp.FiniteSet(*(scalar(y, "A point") for y in x))
        for x in supports
    ]
    if len(supports) != len(responses) or sp.S.EmptySet in supports:
        raise ModelError("support= takes a SymPy set, or a list of points, for each response.")
    return supports


def require_fixed_support(support: sp.Basic, params: Sequence[sp.Symbol]) -> None:
    if moving := _params_in(support, params):
        raise ModelError(
            f"The support depends on the parameter {moving[0]}. Such a model is not regular, "
            "and the expansions do not hold for it."
        )


def _params_in(expression: sp.Basic, params: Sequence[sp.Symbol]) -> list[sp.Symbol]:
    names = {x.name for x in expression.atoms(sp.Symbol)}
    return [x for x in params if x.name in names]


def margins_of(
    loglik: sp.Expr, response: sp.Symbol, support: sp.Set, params: Sequence[sp.Symbol]
) -> list[sp.Expr]:
    """The response's distance from each end of the support that moves with the parameters.

    The density must vanish at such an end. If it does so as margin^α, then Bartlett's identity of
    order r holds just when the moments in it are finite, for r < α + 1. So an expansion that would
    not hold is refused when its moments are computed.
    """
    if not isinstance(support, sp.Interval):
        require_fixed_support(support, params)
        return []
    margins, own = [], {x.name: x for x in params}
    for end, sign in (support.start, 1), (support.end, -1):
        if _params_in(end, params):
            end = by_name(end, own)
            at_end = loglik.xreplace({response: end}).replace(lambda x: x.is_Add, sp.cancel)
            if not at_end.has(sp.zoo, sp.nan, -sp.oo):
                require_fixed_support(end, params)
            margins.append(sign * (response - end))
    return margins


def require_arguments(truth: Any, values: Mapping[str, sp.Expr], columns: Columns) -> None:
    """SymPy's own checks, which are slow, on the rows where the first covariates are extreme."""
    numeric = [x for x in columns.values() if x.dtype != object][:3]
    places = {0, *(int(find(x)) for x in numeric for find in (np.argmin, np.argmax))}
    rows = [{x.name: sp.sympify(y[place]) for x, y in columns.items()} for place in places]
    for variable, row in product(_named_variables(sp.Tuple(*listed(truth))), rows):
        distribution = distribution_of(variable)
        try:
            given = {**values, **row}
            distribution = distribution.xreplace(
                {x: given.get(x.name, x) for x in distribution.atoms(sp.Symbol)}
            )
            # SymPy would ask that floats add up to exactly 1.
            if family_name(distribution) == "Multinomial":
                _require_chances(distribution.p)
            elif family_name(distribution) == "FiniteDistributionHandmade":
                _require_chances(list(distribution.dict.values()))
            else:
                distribution.check(*distribution.args)
        except (TypeError, ValueError) as error:
            raise BoundaryError(
                f"These values are on the boundary of the parameter space, or outside it: {error}"
            ) from None


def _require_chances(chances: Sequence[sp.Expr]) -> None:
    if any(x.is_negative for x in chances) or abs(generic_value(sum(chances) - 1)) > 1e-9:
        raise ValueError("probabilities are not negative, and add up to 1")


def require_total(
    variables: Sequence[Any], responses: Sequence[sp.Symbol], columns: Columns
) -> None:
    """Multinomial counts add up to the number of trials, and Dirichlet shares to 1."""
    if not dimension_of(law := distribution_of(_underlying_variable(variables[0]))):
        return
    if (total := joint_density_of(law, responses)[2]) is None:
        return
    if (off := np.abs(FLOATS.apply(sp.Add(*responses) - total, columns)) > 1e-6).any():
        raise ModelError(
            f"{sp.Add(*responses)} must be {total}, but is not at position {np.argmax(off)}. "
            "Correct or drop that row."
        )


def require_in_support(
    response: sp.Symbol, support: sp.Set, columns: Columns, params: Sequence[sp.Symbol] = ()
) -> None:
    """An end that moves with the parameters is left to the fit."""
    values = columns[response]
    if isinstance(support, sp.FiniteSet):
        inside = sum(values == FLOATS.apply(x, columns) for x in support.args) > 0
    else:
        lower, upper, discrete = bounds(support)
        lower = -sp.oo if _params_in(lower, params) else lower
        upper = sp.oo if _params_in(upper, params) else upper
        inside = (FLOATS.apply(lower, columns) <= values) & (values <= FLOATS.apply(upper, columns))
        inside &= (values == np.rint(values)) | (not discrete)
    if not np.all(inside):
        row = np.argmin(inside)
        raise ModelError(
            f"{response} = {values[row]:g}, at position {row}, is outside the model's support."
        )
