"""Rules for the statistic T and the cumulant function b of a natural exponential family.

The score is a T(y) + c ∇b(θ). Call μ the mean of T, and R the mean log-likelihood of one
observation. Then T = μ + ∇ℓ(θ₀)/a, and b(θ) = {R(θ) - a μ'θ}/c up to a constant.
"""

from collections import deque
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic, as_statistic
from asymptote.calculus.language.tensors import Estimate, letters_of
from asymptote.checking.latex.syntax import term_of
from asymptote.checking.reading.exponential_families import NaturalFamily, name_of_call
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.inputs import values
from asymptote.checking.rules.inputs.calls import call_of, count_of, expectation_over
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.rules.likelihood import functions
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError

_MEAN = "mu"
_MEANS = {Role.MEAN, Role.VARIANCE, Role.COVARIANCE, Role.INTEGRAL, Role.NORMAL, Role.INFORMATION}


def given_data(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """y, y_i or their mean, where they are the family's statistic."""
    family, is_mean = reader.context.family, symbol.accents == (r"\bar",)
    plain = replace(symbol.whole, accents=(), sup=(), marks="")
    if family and not family.statistic and (is_mean or not symbol.accents):
        rows = data(reader, (term_of([plain]),))
        if is_mean and (not plain.sub or reader.is_size(plain.sub)):
            return reader.decorated(Reading(1 / n) * _total(reader, family, reader.sample), symbol)
        if rows and not is_mean and count_of(rows) == 1:
            return reader.decorated(_total(reader, family, rows), symbol)
    return values.observed_value(reader, symbol, rest)


def _total(reader: Reader, family: NaturalFamily, rows: Observations) -> Reading:
    mean, count = reader.context.vector(_MEAN), count_of(rows)
    scale = as_statistic(family.of_statistic)
    return reader.array(lambda x: (count * mean[x] + rows.derivative(x) / scale) ** 1, 1)


def named_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    family = reader.context.family
    if not family or symbol.value not in family.functions:
        return functions.named_function(reader, symbol, rest)
    is_called = rest and rest[0].is_bracket and symbol.is_bare and not reader.values
    if is_called and (constant := family.constants.get(name_of_call(symbol.value, rest[0]))):
        return reader.decorated(constant, rest.popleft())
    call = call_of(reader, symbol, deque(rest))
    if symbol.value == family.statistic and not (call.at or symbol.accents):
        rows = call.rows or reader.observation
        if count_of(rows) == 1:
            call = call_of(reader, symbol, rest)
            return call.decorated(reader, reader.entry(_total(reader, family, rows), call.indices))
    if symbol.value != family.cumulant_function or call.rows:
        raise NotationError(
            "Of an exponential family's formula, expected only the statistic of one observation "
            "and the cumulant function."
        )
    call = call_of(reader, symbol, rest)
    build = partial(_cumulant_function, reader, family, reader.taken_at(call.at))
    return functions.tensor_of(reader, call, 0, build)


def _cumulant_function(
    reader: Reader, family: NaturalFamily, at: Estimate, letters: str
) -> Statistic:
    context, mean = reader.context, reader.context.vector(_MEAN)
    rank = len(letters_of(letters))
    if Role.MLE in context.roles and not context.roles & _MEANS:
        # R is also the sample's ℓ/n less its tangent at θ₀, which makes identities at θ̂ exact.
        sample = context.sample
        value = sample.derivative(letters, at)
        if rank < 2:
            value -= sample.derivative(letters)
        if not rank:
            value -= (sample.derivative("r") * (at["r"] - context.target["r"])) ** 1
    else:
        new = context.copy("Y", -1)
        value = expectation_over(new, new.derivative(letters, at))
    value /= n
    if not rank:
        value += sp.Symbol("b_0") - family.of_statistic * (mean["r"] * at["r"]) ** 1
    elif rank == 1:
        value -= family.of_statistic * mean[letters]
    found: Statistic = value / as_statistic(family.of_cumulant_function)
    return found**1
