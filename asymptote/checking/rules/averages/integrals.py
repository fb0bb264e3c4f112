"""Rules for integrals and sums against a density, which are means under its law."""

import re
from collections import deque
from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Sample
from asymptote.calculus.language.statistic import Statistic, enclosed
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Item, lone_item, term_of
from asymptote.checking.latex.tokens import Tokens
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading, total
from asymptote.checking.rules.averages.expectations import under_model
from asymptote.checking.rules.averages.mixtures import is_compound, mean_under, mixture_of
from asymptote.checking.rules.averages.row_ranges import sum_over
from asymptote.checking.rules.bayes.posteriors import over_the_parameter
from asymptote.checking.rules.inputs.conditioning import NamedLaw, law_named
from asymptote.checking.rules.inputs.data import rows_named, unpacked
from asymptote.checking.rules.inputs.variations import with_value
from asymptote.checking.rules.likelihood.functions import TRUE_LOG_DENSITY
from asymptote.checking.symbols.meanings import DATA, PARTS, POINTS, Meaning, Role
from asymptote.checking.symbols.table import Spelling, Symbol
from asymptote.checking.symbols.usual import LAWS
from asymptote.errors import NotationError
from asymptote.results.verbs import exp

_INDICES = tuple("ijk")
_DOMINATING = (r"\mu", r"\nu", r"\lambda")
# No limits, the whole line or the positive half, or a usual name for the whole space.
_SPACE = r"([xyzXYZSDRU]|\\(Omega|Theta|chi|omega))(\^.)?"
_FONTS = r"\\(math|sym)[a-z]+|[{} ]"
_WHOLE_RANGE = re.compile(
    rf"(-\\infty|0)\^\+?\\infty|((\w|\\omega)\\in)?({_SPACE}((,|\\cdot){_SPACE})?)?\^"
)


def integral(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """∫ ... dx, dμ(x) or dF(x), over all values. With no differential it runs to the term's end."""
    limits = re.sub(_FONTS, "", " ".join([*pieces(symbol.sub), "^", *pieces(symbol.sup)]))
    if limits == "0^1" and (found := _along_a_segment(reader, rest)):
        return found
    if not (_WHOLE_RANGE.fullmatch(limits) or (limits == "a^b" and _holds_the_peak(reader, rest))):
        raise NotationError(r"Expected an integral over all values, as with \int_{\mathcal X}.")
    while rest and rest[0].name in (r"\int", r"\dots"):
        rest.popleft()
    items = list(rest)
    start = next((k for k, x in enumerate(items[:-1]) if x.name == "d" and x.is_bare), len(items))
    end, measure, variable, is_whole = start, None, None, False
    if start < len(items):
        end, measure = start + 2, items[start + 1]
        if items[end:] and items[end].is_bracket and not reader.may_be(measure, *DATA):
            end, variable = end + 1, lone_item(items[end].parts[0])
        elif measure.name not in (*LAWS, *_DOMINATING) or reader.may_be(
            measure, *DATA, Role.PARAMETER
        ):
            measure, variable = None, measure
    if variable and (listed := _up_to_the_last(reader, items[end:], variable)):
        end, variable = end + listed, None
    elif variable and [x.name for x in items[end : end + 2]][:-1] == ["d"]:  # as in dx dy
        if {reader.table.part_in((term_of([x]),)) for x in (variable, items[end + 1])} == {*PARTS}:
            end, is_whole = end + 2, True
        elif all(reader.may_be(x, Role.OBSERVATION) for x in (variable, items[end + 1])):
            end += 2
    body = items[:start] or items[end:]
    if not body:
        raise NotationError("Expected something to integrate.")
    for _ in range(end if items[:start] else len(items)):
        rest.popleft()
    if variable and reader.may_be(variable, Role.PARAMETER, Role.POINT):
        return over_the_parameter(reader, variable, body, is_whole, limits[0] == "0")
    is_mixed = measure and is_compound(reader, measure)
    if measure and is_mixed and (mixture := mixture_of(reader, (term_of([measure]),))):
        return mean_under(
            reader, mixture, lambda x: _with_data(x, variable, x.observation).product(deque(body))
        )
    law = law_named(reader, measure) if measure else None
    if measure and not law and measure.name not in _DOMINATING:
        raise NotationError(r"Expected a measure such as d\mu, dF, or that of a declared density.")
    if law and law.is_empirical:
        return Reading(1 / n) * _over_rows(reader, [variable], deque(body))
    return _mean(reader, body, variable, law)


def _holds_the_peak(reader: Reader, rest: Items) -> bool:
    """In Laplace's ∫_a^b, ends that the claim says no more of lie on either side of the maximum."""
    context = reader.context
    is_named = any(x.name in ("a", "b") for x in context.items)
    is_rough = context.is_approximate or Role.REMAINDER in context.roles
    return is_rough and not is_named and bool(rest) and reader.may_be(rest[-1], Role.PARAMETER)


def _over_rows(
    reader: Reader, variables: list[Item | None], body: Items, rows: Observations | None = None
) -> Reading:
    def read(one: Observations, items: Items) -> Reading:
        inner = replace(reader, one=one, binders=reader.binders + 1)
        for variable in variables:
            if variable and variable.name in _INDICES:
                inner = inner.binding({variable.name: one})
            else:
                inner = _with_data(inner, variable, one)
        return inner.product(items)

    observation = reader.context.observation(reader.binders)
    if rows and not isinstance(rows, Sample):
        return sum_over(rows, observation, read, body)
    observation = observation.within(rows if isinstance(rows, Sample) else reader.sample)
    return read(observation, body).mapped(observation.sum, n)


def over_the_sample(reader: Reader, script: Tokens, rest: Items) -> Reading | None:
    """A sum over z or i in S, or over (x, y) in D, where S or D is declared to be the sample."""
    cut = next((k for k, x in enumerate(script[:-1]) if x.text == r"\in"), 0)
    if not cut or reader.context.settings.model:
        return None
    whole = Item(text_in(script[cut + 1 :]), script)
    if len(pieces(script[cut + 1 :])) > 1 or not (rows := rows_named(reader, whole)):
        return None
    names = [lone_item(x) for part in reader.listed(script[:cut]) for x in unpacked(reader, part)]
    return (
        _over_rows(reader, names, rest, rows)
        if all(x and (x.name in _INDICES or reader.may_be(x, *DATA)) for x in names)
        else None
    )


def _along_a_segment(reader: Reader, rest: Items) -> Reading | None:
    """∫ ... dt from 0 to 1, as in the mean-value theorem, by Boole's rule.

    Each power of t comes with a further order of the series, and the rule is exact up to t⁵.
    """
    items = list(rest)
    end = next((k for k, x in enumerate(items[:-1]) if x.name == "d" and x.is_bare), 0)
    if not end or reader.may_be(variable := items[end + 1], *DATA, *POINTS):
        return None
    for _ in range(end + 2):
        rest.popleft()
    terms = []
    for place, weight in enumerate((7, 32, 12, 32, 7)):
        inner = with_value(reader, variable, Reading(sp.Rational(place, 4)))
        terms.append(Reading(sp.Rational(weight, 90)) * inner.product(deque(items[:end])))
    if not any(nodes.point_of(x) for x in nodes.walk(terms[1].statistic.node)):
        raise NotationError(r"Expected an integral along a segment, as of \ell'(\theta + t h).")
    reader.context.has_quadrature = True
    return total(terms).whole()


def _up_to_the_last(reader: Reader, items: list[Item], first: Item) -> int:
    """How many items go on from dx_1 to dx_n, which is an integral over the whole sample."""
    for count, item in enumerate(items, 1):
        if item.name not in ("d", r"\dots", first.name):
            break
        if item.name == first.name and reader.is_size(item.sub):
            return count
    return 0


def over_the_support(reader: Reader, letter: str, rest: Items) -> Reading:
    """A sum over the values x, or x_k, of a discrete observation."""
    body, named = list(rest), Item(letter, rest[0].tokens)
    rest.clear()
    is_value = reader.may_be(named, *DATA)
    return _mean(reader, body, named if is_value else None, None, None if is_value else letter)


def _mean(
    reader: Reader,
    body: list[Item],
    variable: Item | None,
    law: NamedLaw | None,
    letter: str | None = None,
) -> Reading:
    """The integrand is exp(s) v. If s is the log-density at a point, this is the mean of v there.

    Otherwise v takes what s has beyond the true log-density.
    """
    context, sample = reader.context, reader.context.copy("drawn", -reader.depth)
    integrand = _with_variable(reader, sample, variable, letter).product(deque(body))
    if law:
        at, is_true = law.at, not law.at
    else:
        logarithm, (rows, at) = _logarithm(integrand), _density_in(integrand, sample)
        is_true = any(getattr(x, "function", None) for x in nodes.walk(logarithm.node))
        reference = rows.loss(name=TRUE_LOG_DENSITY) if is_true else rows.loglik(at)
        integrand, excess = replace(integrand, log_factor=None), logarithm - reference
        integrand = integrand * Reading(exp(excess)) if excess.normal_form else integrand
    integrand = integrand.multiplied_out().whole()
    if not is_true and (not law or (at and at.fit)):
        return under_model([integrand], sample, at or context.target)
    mean = nodes.Cumulant((integrand.statistic.node,), frozenset([sample.rows[0].sample]))
    return replace(integrand, value=enclosed(integrand.statistic, mean), origin=None)


def _logarithm(integrand: Reading) -> Statistic:
    if integrand.log_factor is None:
        raise NotationError(
            "Expected a density as a factor of the integrand, or a measure such as dF(x)."
        )
    return integrand.log_factor


def _density_in(integrand: Reading, sample: Sample) -> tuple[Observations, Estimate | None]:
    """The observations of the integrand's density, and its point if it is that of just one."""
    parts = [x for x in nodes.walk(_logarithm(integrand).node) if isinstance(x, nodes.Derivative)]
    own = [x for x in parts if x.rows[0].sample == sample.rows[0].sample]
    if len({x.rows for x in own}) != 1:
        raise NotationError("Expected the density of the variable of integration.")
    rows = Observations(own[0].rows, sample.population)
    points = (Estimate(x.at, sample.population) for x in own)
    return rows, next((at for at in points if _logarithm(integrand) == rows.loglik(at)), None)


def _with_variable(
    reader: Reader, sample: Sample, variable: Item | None, letter: str | None
) -> Reader:
    one = reader.context.any_observation(0).within(sample)
    inner = replace(reader, one=one, fitted=reader.fitted or reader.sample)
    symbol = reader.symbol(variable, DATA) if variable else None
    if letter:
        return replace(inner.binding({letter: one}), data=sample)
    if variable is None:
        return replace(inner, data=sample)
    is_whole = (
        symbol
        and not symbol.sub
        and (symbol.role in (Role.SAMPLE, Role.COPY) or isinstance(symbol.value, Sample))
    )
    has_rows = any(x.name == variable.name and x.sub for x in reader.context.items)
    if is_whole and has_rows and not reader.context.has_known_notation:  # as in Σ g(y_i)/n → ∫ g dF
        answers = "is one observation", "is the whole sample"
        is_whole = bool(reader.context.choose("the variable of integration", *answers))
    inner = _with_data(inner, variable, sample if is_whole else one)
    return replace(inner, data=sample if is_whole else reader.data)


def _with_data(reader: Reader, variable: Item | None, rows: Observations) -> Reader:
    if variable is None:
        return reader
    return reader.with_argument(Spelling.of(variable), Meaning(Role.DATA, value=rows))
