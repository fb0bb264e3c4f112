"""Logarithms of densities, rewritten so that they and their derivatives survive floating point."""

from collections.abc import Sequence

import sympy as sp

from asymptote.models.backends.stable_functions import (
    expit,
    expm1,
    indicator_of_equal,
    log_bessel,
    log_expit,
    log_ndtr,
    log_sum,
    zero_unless_negative,
    zeta_derivative,
)

_STEEP = (sp.exp, sp.erf, sp.erfc, sp.besseli, sp.besselk)
# The derivatives of a longer sum of exponentials are too long in the stable form.
_MOST_SUMMANDS = 8


def logarithm(density: sp.Expr) -> sp.Expr:
    """The logarithm of a density, as a sum over its factors."""
    if density == 0:
        return -sp.oo
    if isinstance(density, sp.Piecewise):
        return sp.Piecewise(*((logarithm(value), where) for value, where in density.args))
    if isinstance(density, sp.binomial | sp.factorial | sp.beta):
        return logarithm(density.rewrite(sp.gamma, deep=False))
    if isinstance(density, sp.gamma):
        return sp.loggamma(*density.args)
    if isinstance(density, sp.exp):
        return density.exp
    if isinstance(density, sp.Abs):
        return sp.log(density.args[0] ** 2) / 2
    if density.is_Pow:
        if density.exp.is_even and not density.base.is_positive:
            return density.exp / 2 * sp.log(density.base**2)
        return density.exp * logarithm(density.base)
    if density.is_Mul:
        # A minus sign belongs with some factor of unknown sign, so those stay together.
        signed = [x for x in density.args if x.as_base_exp()[1].is_odd and not x.is_positive]
        if not density.as_coeff_Mul()[0].is_negative:
            signed = []
        others = (logarithm(x) for x in density.args if x not in signed)
        return sp.Add(sp.log(sp.Mul(*signed)), *others)
    return sp.log(density)


def _is_large(factor: sp.Expr) -> bool:
    base, exponent = factor.as_base_exp()
    return isinstance(base, sp.gamma | sp.factorial | sp.binomial | sp.beta) or (
        not exponent.is_number
    )


def with_logs_split(expression: sp.Expr) -> sp.Expr:
    """Take out of each logarithm the factors that overflow: powers, exponentials, factorials."""

    def split(argument: sp.Expr) -> sp.Expr:
        large, others = sp.sift(sp.Mul.make_args(argument), _is_large, binary=True)
        return sp.Add(sp.log(sp.Mul(*others)), *map(logarithm, large))

    return expression.replace(sp.log, split)


def stabilised(expression: sp.Expr) -> sp.Expr:
    """The same function, with the logarithms of probabilities and densities on the log scale."""
    logs = (
        with_logs_split(expression)
        .replace(sp.log, _stable_log)
        .replace(
            lambda x: isinstance(x, sp.zeta) and len(x.args) == 1 and not x.is_number,
            lambda x: zeta_derivative(*x.args, 0),
        )
    )
    return logs.replace(lambda x: x.is_Pow and x.exp.is_negative, _stable_reciprocal)


def _stable_log(argument: sp.Expr) -> sp.Expr:
    if argument.has(sp.KroneckerDelta, sp.Piecewise) and argument.has(sp.exp):
        cases = sp.piecewise_fold(argument.replace(sp.KroneckerDelta, indicator_of_equal))
        if isinstance(cases, sp.Piecewise):
            return sp.Piecewise(*((stabilised(_log(x)), where) for x, where in cases.args))
    if not argument.has(*_STEEP):
        return sp.log(argument)
    if (exponent := _exponent(2 - argument)) is not None:
        return sp.log(-expm1(exponent))
    if (exponent := _exponent(2 + argument)) is not None:
        return exponent + sp.log(-expm1(-exponent))
    if argument.is_Add and _subtracts_logistic(argument):
        factors = sp.Mul.make_args(sp.together(argument))
        if not any(x.is_Add and len(x.args) > 2 for x in factors):
            argument = sp.Mul(*factors)
    logs, rest = _logs_of_factors(argument)
    multiple, total = rest.as_independent(*_STEEP, as_Add=False)
    if total.is_Add:
        return logs + _log_of_sum([multiple * x for x in total.args])
    return logs + sp.log(rest)


def _subtracts_logistic(expression: sp.Expr) -> bool:
    """A difference of logistic probabilities becomes a product over one denominator."""
    summands = (x for total in expression.atoms(sp.Add) for x in total.args)
    subtracted = sp.Tuple(*(x for x in summands if x.could_extract_minus_sign()))
    return any(_exponent(x.base) is not None for x in subtracted.atoms(sp.Pow))


def _log(value: sp.Expr) -> sp.Expr:
    return -sp.oo if value == 0 else sp.log(value)


def _logs_of_factors(product: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """u and c with product = c exp(u). Only factors of unknown sign are left in c."""
    logs, rest = [], []
    for factor in sp.Mul.make_args(product):
        base, power = (factor.base, factor.exp) if factor.is_Pow else (factor, 1)
        if isinstance(base, sp.besseli | sp.besselk):
            logs.append(power * log_bessel(1 if isinstance(base, sp.besseli) else -1, *base.args))
        elif (exponent := _exponent(base)) is not None:
            logs.append(-power * log_expit(-exponent))
        elif (probability := _log_of_normal_probability(base)) is not None:
            logs.append(power * probability)
        elif base.is_Add and base.is_positive and base.has(sp.exp):
            logs.append(power * _log_of_sum(base.args))
        elif factor.is_positive or _is_large(factor):
            logs.append(logarithm(factor))
        else:
            rest.append(factor)
    return sp.Add(*logs), sp.Mul(*rest)


def _log_of_sum(summands: Sequence[sp.Expr]) -> sp.Expr:
    """For a mixture, or a difference of probabilities, in which any summand may underflow."""
    factors = {x for summand in summands for x in sp.Mul.make_args(summand)}
    # The last weight of a mixture is 1 minus the others. Past 0 the formula is no density.
    last = [x for x in factors if x.is_Add and set(sp.Add.make_args(1 - x)) <= factors]
    # Beside a summand that cannot underflow, the others do no harm unless they overflow.
    needs_logs = all(x.has(*_STEEP) for x in summands) or any(map(_overflows_early, factors))
    if len(summands) > _MOST_SUMMANDS or not needs_logs:
        return sp.log(sp.Add(*summands)) + sp.Add(*map(zero_unless_negative, last))
    weights = [*last, *(x for own in last for x in sp.Add.make_args(1 - own))]
    terms = (x for summand in summands for x in reversed(_logs_of_factors(summand)))
    return log_sum(*terms) + sp.Add(*map(zero_unless_negative, weights))


def _overflows_early(factor: sp.Expr) -> bool:
    """As y! or y^200 do, at values where the density that they belong to is far from small."""
    base, exponent = factor.as_base_exp()
    is_high_power = exponent.is_Number and abs(exponent) > 20
    return not base.is_number and bool(is_high_power or isinstance(base, sp.gamma | sp.factorial))


def _log_of_normal_probability(total: sp.Expr) -> sp.Expr | None:
    """If the expression is a positive multiple of Φ(a), or of Φ(a) - Φ(b)."""
    if not (isinstance(total, sp.erfc) or (total.is_Add and total.has(sp.erf, sp.erfc))):
        return None
    constant, rest = sp.expand_mul(total.rewrite(sp.erf), deep=False).as_coeff_Add()
    multiples, errors = zip(*(x.as_coeff_Mul() for x in sp.Add.make_args(rest)), strict=True)
    size = abs(multiples[0])
    if not all(isinstance(x, sp.erf) for x in errors) or any(abs(x) != size for x in multiples):
        return None
    ends = [c / size * sp.sqrt(2) * x.args[0] for c, x in zip(multiples, errors, strict=True)]
    if len(ends) == 1 and constant == size:
        return sp.log(2 * size) + log_ndtr(ends[0])
    if len(ends) == 2 and constant == 0:
        upper, lower = log_ndtr(ends[0]), log_ndtr(-ends[1])
        return sp.log(2 * size) + upper + sp.log(-expm1(lower - upper))
    return None


def _stable_reciprocal(power: sp.Pow) -> sp.Expr:
    exponent = _exponent(power.base)
    return power if exponent is None else expit(-exponent) ** -power.exp


def _exponent(expression: sp.Expr) -> sp.Expr | None:
    """u, if the expression is 1 + exp(u)."""
    constant, rest = expression.as_coeff_Add()
    return rest.exp if constant == 1 and isinstance(rest, sp.exp) else None
