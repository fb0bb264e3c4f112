"""Rules for the scalars of regression, and for the mathematics that it reads its own way."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import sympy as sp

from asymptote.algebra.coefficients import d_interest, n
from asymptote.calculus.language.statistic import Statistic, as_statistic, enclosed
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import ANGLES, BARS, Item, lone_item, term_of, tokens_of
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import LimitLaw, Reading
from asymptote.checking.reading.shapes import Axis, Shape, ShapeError
from asymptote.checking.rules import scalars
from asymptote.checking.rules.arrays import brackets
from asymptote.checking.rules.definitions import defined
from asymptote.checking.rules.families.row_functions import applied
from asymptote.checking.rules.inputs.calls import count_of
from asymptote.checking.rules.inputs.points import parameter_item, point
from asymptote.checking.rules.likelihood import moments
from asymptote.checking.rules.regression import given_arrays
from asymptote.checking.rules.regression.designs import block_named
from asymptote.checking.rules.regression.layouts import has_blocks
from asymptote.checking.rules.regression.means import chances
from asymptote.checking.rules.regression.normal_likelihoods import at_fitted_variance
from asymptote.checking.rules.regression.partitioned import written_array
from asymptote.checking.rules.regression.scripts import (
    HAT,
    NO_RESAMPLES,
    Script,
    has_deleted_rows,
    number_of_coefficients,
    one_row,
    point_argument,
    rows_of_model,
    with_scripts,
)
from asymptote.checking.settings import LEAST_SQUARES, SEPARATE_INTERCEPT
from asymptote.checking.symbols.definitions import definitions_in
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import NotationError
from asymptote.regression.families.specification import RHO_OVER_N, sigma_0
from asymptote.regression.least_squares.linear_model import SIGMA, error_cumulant
from asymptote.results import verbs

_GRAM = re.compile(r"(\\tilde)?X(?:'|\^T|\^\\top)(?P<weights>(?P<hat>\\hat)?W)?(?(1)\\tilde)X")
PRESS = r"\sum_i (y_i - \hat y_{i(i)})^2"
_DIVISORS = r"= \frac{1}{n} \sum_i (y_i - \hat y_i)^2", r"= \frac{1}{n-d} \sum_i (y_i - \hat y_i)^2"


def standard_deviation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    family, script = rows_of_model(reader).family, Script.of(reader, symbol)
    if (family and not family.shared) or symbol.accents not in ((), (HAT,)):
        return None
    letters = [x for x in pieces(symbol.sub) if x != ","]
    has_rows = 0 < len(letters) < 3 and all(x in "ijkt" or x in reader.bound for x in letters)
    if has_rows and not (family or symbol.accents or symbol.marks):
        first, last = (reader.label(letters[k]) for k in (0, -1))
        variance = Reading(given_arrays.covariance_of_errors(reader, first, last))
        return variance.raised(reader.exponent(symbol) / (2 // len(letters)))
    labels, stars = "".join(script.letters), symbol.marks.count("*")
    if symbol.accents:
        if stars:
            raise NotationError(NO_RESAMPLES)
        if labels.upper() not in ("", "ML", "MLE"):
            return None
        square = estimated_variance(reader, script, is_mle=bool(labels))
    elif labels not in ("", "0") or script.deleted or (stars and (labels or not family)):
        return None
    elif labels or not family:
        return reader.decorated(sigma_0 if family else SIGMA, symbol)
    elif stars or not family.omitted:
        square = Reading(family.shared[0].target)
    else:
        raise NotationError(r"Expected \sigma_0 for the true value, or \sigma^* for the target.")
    return square.raised(reader.exponent(script.symbol) / 2)


def estimated_variance(reader: Reader, script: Script, is_mle: bool) -> Reading:
    """Authors divide by n or by n - d. With a likelihood, a hat is the MLE unless that fails."""
    rows, kept, subject = rows_of_model(reader), script.kept(reader), r"\hat\sigma^2"
    is_unbiased = not (
        is_mle or (rows.family and reader.context.has_known_notation)
    ) and reader.context.choose(
        subject,
        *_DIVISORS,
        usual=2 if reader.context.settings.model == LEAST_SQUARES else 1,
        doubt=Doubt.SYMBOL,
    )
    size = count_of(kept)
    if rows.family and rows.family.shared:
        mle = reader.context.sample.loss(kept.mle, "variance") / n
    else:
        mle = rows.sum_of_squares(kept) / size
    return Reading(mle * size / (size - number_of_coefficients(reader)) if is_unbiased else mle)


def mean_square(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """s², the residual sum of squares over its degrees of freedom."""
    rows, script = rows_of_model(reader), Script.of(reader, symbol)
    if script.letters or symbol.accents or symbol.marks:
        return None
    kept = script.kept(reader)
    square = rows.sum_of_squares(kept) / (count_of(kept) - number_of_coefficients(reader))
    return Reading(square).raised(reader.exponent(script.symbol) / 2)


def sum_of_squares(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """RSS is that of the fit. It is a function of β if it is given one, or is differentiated."""
    rows, context = rows_of_model(reader), reader.context
    at, script = point_argument(reader, Script.of(reader, symbol), rest)
    if script.letters not in ([], ["m"]) or symbol.accents:
        return None
    is_open = not at and context.has_plain_parameter and reader.varied is None
    if is_open and context.choose(symbol.name, "is that of the fit", "is a function of β"):
        at = point(reader, (term_of([parameter_item(reader)]),))
    kept = script.kept(reader)
    is_function = at or reader.varied is not None or (reader.point and reader.implied)
    value = rows.sum_of_squares(kept, reader.taken_at(at) if is_function else None)
    return with_scripts(reader, Reading(value), script.symbol, rest)


def cumulant_of_errors(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not (order := text_in(symbol.sub)).isdecimal() or symbol.accents or not int(order):
        return None
    is_zero = order == "1" or (int(order) > 2 and "normal" in reader.context.settings.regression)
    return reader.decorated(sp.S.Zero if is_zero else error_cumulant(int(order)), symbol)


def noncentrality(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    family = rows_of_model(reader).family
    if not family or symbol.sub or symbol.marks or symbol.accents:
        return None
    return reader.decorated(n * RHO_OVER_N * int(family.omitted), symbol)


def cross_validation(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """CV is a mean for some authors, and a sum for others."""
    formulas = rf"= \frac{{1}}{{n}} {PRESS}", f"= {PRESS}"
    is_sum = not reader.context.settings.names_notation and reader.context.choose(
        "CV", *formulas, usual=2, doubt=Doubt.SYMBOL
    )
    (definition,) = definitions_in(f"CV(m) {formulas[is_sum]}")
    whole = replace(symbol.whole, sub=()) if text_in(symbol.sub) in ("n", "(n)") else symbol.whole
    meaning = Meaning(Role.DEFINED, value=definition)
    return defined.defined(
        reader, replace(symbol, meaning=meaning, whole=whole, sub=whole.sub), rest
    )


def count_in_resample(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    if not symbol.sub or symbol.marks or symbol.accents:
        return None
    return reader.decorated(reader.rows(["w"]).weight(one_row(reader, pieces(symbol.sub))), symbol)


def model_name(reader: Reader, symbol: Symbol, rest: Items) -> None:
    raise NotationError("Expected m only as (m) after a symbol, or as |m|: a claim has one model.")


def number(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """e^t is a transposed vector, and for binary data π and p may be the probabilities."""
    family = rows_of_model(reader).family
    if symbol.value is sp.E and text_in(symbol.sup) == "t":
        return None
    has_pi = any(x.name == r"\pi" and x.is_bare for x in reader.context.items)  # as in log 2πe
    if (
        symbol.value is sp.E
        and family
        and reader.one
        and text_in(symbol.sup) in ("", "2")
        and not has_pi
    ):
        return None  # it is that observation's error
    if symbol.value is sp.E and symbol.sup and not (symbol.sub or symbol.accents):
        if (exponent := reader.script(symbol.sup)).shape.rank and not symbol.marks:
            return _of_each_entry(verbs.exp, exponent)
        if reader.is_response_above(symbol):
            return _held_by_its_logarithm(exponent)
    is_usual = symbol.name in ("p", r"\pi") and not symbol.is_declared
    if is_usual and family and family.name == "bernoulli" and _is_probability(reader, symbol, rest):
        return chances(reader, symbol, rest)
    if symbol.role is Role.DIMENSION and (axis := block_named(reader, pieces(symbol.sub))):
        size = number_of_coefficients(reader) - d_interest
        return reader.decorated(d_interest if axis is Axis.INTEREST else size, symbol)
    value = scalars.number(reader, symbol, rest)
    if value and symbol.role is Role.DIMENSION and (fewer := _uncounted(reader, symbol)):
        return reader.decorated(reader.context.dimension - fewer, symbol)
    return value


def constant(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """One that was declared as c_i has a value for each observation."""
    rule = given_arrays.constant_vector if symbol.meaning.has_rows else scalars.number
    return rule(reader, symbol, rest)


def ratio_law(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """t has one number of degrees of freedom, and F has two: below it, or in brackets.

    The centre and the squared scale of t may follow.
    """
    if symbol.sup or symbol.marks or symbol.accents or not reader.context.is_approximate:
        return None
    has_brackets = not symbol.sub and rest and rest[0].is_bracket and rest[0].is_bare
    parts = reader.listed(symbol.sub) if symbol.sub else rest[0].parts if has_brackets else ()
    parts = (
        only.parts
        if len(parts) == 1 and (only := lone_item(parts[0])) and only.is_bracket
        else parts
    )
    if len(parts) != 1 + (symbol.name != "t") and not (symbol.is_declared and len(parts) == 1):
        return None
    if has_brackets:
        rest.popleft()
    freedoms = tuple(reader.sum(x).scalar("the degrees of freedom").whole() for x in parts)
    if symbol.sub and not freedoms[1:] and rest and rest[0].separators == "," and rest[0].is_bare:
        centre, square = (
            reader.sum(x).scalar("a t law's centre or scale") for x in rest.popleft().parts
        )
        return replace(centre.whole(), law=LimitLaw(square.whole(), freedoms=freedoms))
    law = LimitLaw(Reading(sp.S.One), freedoms=freedoms)
    return Reading(sp.Integer(len(freedoms) - 1), law=law)


def _held_by_its_logarithm(exponent: Reading) -> Reading:
    """An exponential, in the form that a likelihood has."""
    return Reading(
        sp.S.One, log_factor=as_statistic(exponent.scalar("an exponent").plain("an exponent"))
    )


def _uncounted(reader: Reader, symbol: Symbol) -> int:
    """How many of the variance and the intercept an author's dimension leaves out."""
    context, is_usual = reader.context, symbol.name == "p" and not symbol.is_declared
    if not rows_of_model(reader).estimates_variance:
        if symbol.is_declared and context.settings.is_numbered and not context.settings.covariates:
            answers: tuple[str, ...] = "counts the intercept too", "counts the slopes alone"
            answers = (
                answers[::-1] if SEPARATE_INTERCEPT in context.settings.regression else answers
            )
            return int("slopes" in answers[context.choose(symbol.letter, *answers)])
        is_open = is_usual and not reader.context.has_known_notation
        return context.choose("p", "= d", "= d - 1", doubt=Doubt.SYMBOL) if is_open else 0
    if is_usual and reader.context.has_known_notation:
        raise NotationError("Does p count the variance? Expected d if it does, else d - 1.")
    if not (is_usual or symbol.is_declared):
        return 0
    counts = {"counts the coefficients alone": 1, "counts the variance too": 0}
    counts |= {"counts the slopes alone": 2} if context.settings.is_numbered else {}
    is_plain = symbol.is_declared and Role.PARAMETER not in _declared_apart_from_coefficients(
        reader
    )
    return [*counts.values()][context.choose(symbol.letter, *counts, usual=1 if is_plain else 2)]


def _declared_apart_from_coefficients(reader: Reader) -> set[Role]:
    meanings = (x.meanings[0] for x in reader.context.table if x.source is Provenance.LET)
    return {x.role for x in meanings if not x.is_coefficient}


def _is_probability(reader: Reader, symbol: Symbol, rest: Items) -> bool:
    if len(script := pieces(symbol.sub)) == 2 and all(x.isalpha() for x in script):
        return False
    has_row = (
        rest and rest[0].is_bracket and reader.may_be(rest[0].parts[0][0].items[0], Role.DESIGN)
    )
    pairs = pairwise(x.name for x in reader.context.items)
    has_complement = ("1", symbol.name) in pairs and r"\log" in (
        x.name for x in reader.context.items
    )
    if symbol.sub or symbol.accents or symbol.face.is_bold or has_row or has_complement:
        return True
    return bool(reader.context.choose(symbol.letter, "is a number", "holds the probabilities"))


def elementary(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """log Γ(y_i + 1), as a Poisson log-likelihood has it; the logit; and functions of a vector."""
    names = [symbol.name.lstrip("\\"), *(x.name for x in list(rest)[:2])]
    if names[0] == "logit" and rest:
        scalars.require_whole_argument(rest)
        if text_in(symbol.sup) == "-1":
            return _of_each_entry(lambda x: 1 / (1 + verbs.exp(-x)), reader.factor(rest))
        if not symbol.is_bare:
            raise NotationError("Expected logit or its inverse, with no other script.")
        return _of_each_entry(lambda x: verbs.log(x / (1 - x)), reader.factor(rest))
    is_applied = symbol.is_bare and rest and rest[0].is_bracket and rest[0].is_bare
    if (
        names[0] == "exp"
        and is_applied
        and reader.context.roles & {Role.LIKELIHOOD, Role.CUMULANT_FUNCTION}
    ):
        if (value := reader.factor(rest)).shape.rank:
            return _of_each_entry(verbs.exp, value)
        return _held_by_its_logarithm(value)
    if names[0] in ("exp", "log", "ln") and symbol.is_bare and rest and not rest[0].sup:
        is_plain = rest[0].is_bracket or reader.may_be(rest[0], Role.MEANS, Role.PREDICTOR)
        if is_plain and reader.factor(deque(rest)).shape.rank:
            function = verbs.exp if names[0] == "exp" else verbs.log
            return _of_each_entry(function, reader.factor(rest))
    if names == ["log", r"\Gamma", "("] and all(x.is_bare for x in (symbol, rest[0], rest[1])):
        argument = reader.sum(rest[1].parts[0]).statistic
        if not rest[1].separators and (node := applied(sp.loggamma, argument.node)):
            del rest[0], rest[0]
            return Reading(enclosed(argument, node))
    return scalars.elementary(reader, symbol, rest)


def _of_each_entry(function: Callable[[Statistic], Statistic], argument: Reading) -> Reading:
    if argument.shape.axes not in ((), (Axis.OBSERVATIONS,)):
        raise ShapeError("Expected a scalar, or a vector over the observations.")
    return Reading(function(as_statistic(argument.plain("an argument"))), argument.shape)


def identity(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A size below it says which of the two identity matrices it is."""
    script = [x for x in pieces(symbol.whole.sub) if x not in "()"]
    is_size = bool(set(script) & {"+", "-", r"\cdot"})
    is_size |= script[1:] == script[:1] != [] and reader.may_be(
        Item(script[0], ()), Role.SIZE, Role.DIMENSION
    )
    value = moments.identity(reader, replace(symbol, sub=()) if is_size else symbol, rest)
    if value and is_size:
        is_rows = reader.may_be(Item(script[0], ()), Role.SIZE)
        if is_rows and "-" in script:
            raise NotationError("Expected an identity over the observations or the coefficients.")
        script = script[:1] if is_rows else ["d"]
    has_other_axes = has_blocks(reader.context) or reader.context.roles & set(given_arrays.MATRICES)
    if value and has_other_axes and not (script and reader.may_be(Item(script[0], ()), Role.SIZE)):
        return value
    if value and not script and has_deleted_rows(reader):
        return value.sized(Axis.PARAMETERS)  # one of n - 1 rows would have a row too many
    if not value or not value.shape.is_identity or len(script) != 1:
        return value
    if reader.may_be(Item(script[0], ()), Role.SIZE):
        return value.sized(Axis.OBSERVATIONS)
    return value.sized(Axis.PARAMETERS) if not reader.is_scalar else Reading(sp.S.One)


def trace(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """An identity matrix alone may be either of the two."""
    if not rest or not reader.factor(deque(rest)).shape.is_identity or not rest[0].is_bracket:
        return brackets.of_matrix(reader, symbol, rest)
    answers = "is n by n", "is as large as X'X"
    is_small = reader.context.choose("the identity in a trace", *answers, usual=2)
    size = number_of_coefficients(reader) if is_small else n
    return reader.decorated(replace(reader.factor(rest), shape=Shape()) * Reading(size), symbol)


def bracketed(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """|m| is the size of the model, and (X'WX)^{rs} an entry of an inverse."""
    rows, inside = rows_of_model(reader), text_in(tokens_of(symbol.parts[0]))
    if symbol.name != ANGLES and symbol.separators and (array := written_array(reader, symbol)):
        return reader.entry(reader.decorated(array, symbol), pieces(symbol.sub))
    if found := at_fitted_variance(reader, symbol):
        return found
    if symbol.name == BARS and inside == "m" and not rows.family:
        return reader.decorated(reader.context.dimension, symbol)
    is_inverse = text_in(symbol.sup) == "-1" and bool(symbol.sub)
    indices = pieces(symbol.sub if is_inverse else () if symbol.sub else symbol.sup)
    gram = _GRAM.fullmatch(inside) if symbol.is_bracket and rows.family else None
    is_own = any(x.source > Provenance.IMPLIED for x, _ in reader.table.matches(Item("W", ())))
    if not gram or len(set(indices)) != 2 or "-" in indices or (is_own and gram["weights"]):
        return brackets.brackets(reader, symbol, rest)
    if not gram["weights"]:
        rows.require_linear()
    at = reader.context.sample.mle if gram["hat"] else reader.context.target
    return Reading(reader.indexed(partial(rows.inverse_gram, at, nuisance=bool(gram[1])), indices))


def scaled_inverse_gram(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """Σ^{rs} is n times an entry of the inverse of X'X."""
    rows, indices = rows_of_model(reader), pieces(symbol.sup)
    if symbol.sub or symbol.accents or len(set(indices)) != 2 or "-" in indices:
        return None
    rows.require_linear()
    return Reading(reader.indexed(partial(rows.inverse_gram, reader.context.target), indices) * n)


def no_factor(reader: Reader, symbol: Symbol, rest: Items) -> None:
    """What is declared as data may be the design or the response too, and is read as that."""
