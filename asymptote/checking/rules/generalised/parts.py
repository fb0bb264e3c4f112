"""Rules for the parts of a generalised linear model: θ, b, V, the link, φ, weights and offsets."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import sympy as sp

from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item
from asymptote.checking.reading import matrices
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader, Rule
from asymptote.checking.reading.readings import Reading
from asymptote.checking.rules.families.dispersion import (
    COUNT,
    OWN_PHI,
    PHI,
    SHIFT,
    WEIGHT,
    DispersionFamily,
    OfNumber,
    any_dispersion_function,
    derivative_of,
    log_binomial,
)
from asymptote.checking.rules.families.row_functions import of_several
from asymptote.checking.rules.inputs.indices import DOTS
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.regression.means import primes_of, row_function
from asymptote.checking.rules.regression.predictors import of_each_row
from asymptote.checking.rules.regression.scalars import estimated_variance
from asymptote.checking.rules.regression.scripts import (
    BAR,
    HAT,
    Script,
    rows_of_model,
    vector_of,
)
from asymptote.checking.settings import DISPERSIONS, NORMAL_MODELS, PRIOR_WEIGHTS
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import NotationError

FUNCTIONS = (Role.CUMULANT_FUNCTION, Role.VARIANCE_FUNCTION, Role.LINK, Role.INVERSE_LINK)
OF_MEANS = (Role.MEANS, Role.FITTED, Role.CHANCES)
CONSTANTS = {Role.PRIOR_WEIGHTS: WEIGHT, Role.OFFSET: SHIFT, Role.TRIALS: COUNT}
# Where a function that shows no argument is taken.
_ARGUMENTS = dict(zip(FUNCTIONS, ("natural", "chance", "chance", "linear"), strict=True))
_ALWAYS = ("F", r"\Phi", r"\phi", r"\varphi", r"\Lambda")  # as h_i and b_i are not
_OF_DISPERSION = (Role.DISPERSION, Role.SD, Role.DISPERSION_FUNCTION, Role.DEFINED, *CONSTANTS)
_ORDINAL = re.compile(r"\(([1-6])\)")


def family_of(reader: Reader) -> DispersionFamily:
    family = rows_of_model(reader).family
    assert isinstance(family, DispersionFamily)
    return family


def _is_called(rest: Items) -> bool:
    return bool(rest) and rest[0].is_bracket and not rest[0].separators


def _function_of(reader: Reader, symbol: Symbol) -> tuple[OfNumber, Symbol]:
    """With the derivatives and the inverse that it shows, and the symbol without them."""
    family, above = family_of(reader), text_in(symbol.sup)
    ordinal = _ORDINAL.fullmatch(above)
    order = primes_of(symbol) + sum(DOTS.get(x, 0) for x in symbol.accents)
    order += (int(ordinal[1]) if ordinal else 0) + (symbol.value or 0)
    is_inverse = above == "-1" and symbol.role is not Role.VARIANCE_FUNCTION
    mean, link = family.inverse_link
    if symbol.role is Role.CUMULANT_FUNCTION:
        is_inverse &= order == 1
        is_plain = not is_inverse
        function = family.cumulant_function if is_plain else family.canonical.inverse
        order *= is_plain
    elif symbol.role is Role.VARIANCE_FUNCTION:
        function = family.variance_function
    else:
        if is_inverse and order and not symbol.value:
            answers = "is the derivative of the inverse", "is a reciprocal"
            is_inverse = not reader.context.choose(f"{symbol.letter}'^{{-1}}", *answers, usual=2)
        is_inverse &= not symbol.value
        function = link if (symbol.role is Role.LINK) != is_inverse else mean
    accents = tuple(x for x in symbol.accents if x not in DOTS)
    sup, marks = () if is_inverse or ordinal else symbol.sup, symbol.marks.replace("'", "")
    return derivative_of(function, order), replace(symbol, sup=sup, marks=marks, accents=accents)


def model_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """b, V, the link or its inverse. With no argument, it is taken where the row has it."""
    function, left = _function_of(reader, symbol)
    inside = list(items_within(rest[0].parts[0])) if _is_called(rest) else []
    roles = [x for x in (*OF_MEANS, Role.RESPONSE, *POINTS) if _has(reader, inside, x)]
    is_own = symbol.source > Provenance.IMPLIED or symbol.meaning.has_rows
    is_variance = symbol.role is Role.VARIANCE_FUNCTION
    is_open = is_variance and not (is_own or symbol.sup or symbol.marks)
    if set(left.accents) - {HAT} or (is_open and _is_random(reader, rest)):
        return None
    is_primed = left.marks != symbol.marks or left.accents != symbol.accents
    has_argument = bool(roles or inside) and not point(reader, rest[0].parts[0])
    is_factor = has_argument and bool(rest[0].parts[0][1:]) and {Role.RESPONSE} < {*roles}
    is_factor = is_factor and (is_variance or is_primed)
    is_factor |= has_argument and bool(symbol.sub) and not _is_own_argument(reader, rest[0])
    if has_argument and not is_factor:
        brackets = rest.popleft()
        argument = reader.sum(brackets.parts[0])
        value = _as_matrix(reader, symbol, of_each_row(reader, function, argument))
        return reader.decorated(reader.decorated(value, replace(left, sub=())), brackets)
    if not (is_own or is_primed or is_variance or symbol.name in _ALWAYS):
        return None
    plain = replace(left, sup=(), marks="")
    after = deque(replace(x, sup=(), marks="") for x in list(rest)[:1])
    own = row_function(reader, plain, after, _ARGUMENTS[symbol.role])
    assert own
    taken = rest.popleft() if rest and not after else None
    value = of_each_row(reader, function, own)
    value = matrices.diagonal_matrix(value) if value.shape.rank and is_variance else value
    return reader.decorated(reader.decorated(value, left), taken)


def _is_own_argument(reader: Reader, brackets: Item) -> bool:
    """After a symbol that names its row, as in F_i (1 - F_i), most brackets are a factor."""
    (term, *others) = brackets.parts[0]
    roles = (*OF_MEANS, Role.PREDICTOR, Role.NATURAL, Role.VALUE, Role.DESIGN, *POINTS)
    return not others and all(reader.may_be(x, *roles) for x in term.items)


def _has(reader: Reader, items: Iterable[Item], role: Role) -> bool:
    return any(reader.may_be(x, role) for x in items)


def _is_random(reader: Reader, rest: Items) -> bool:
    """Whether an undeclared V is the variance of what follows."""
    inside = list(items_within(rest[0].parts[0])) if rest and rest[0].is_bracket else []
    means = (*OF_MEANS, Role.VALUE, Role.LINK, Role.INVERSE_LINK, Role.CUMULANT_FUNCTION)
    is_mean = inside and (reader.may_be(inside[0], *means) or inside[0].name in reader.values)
    return bool(inside) and (not is_mean or _has(reader, inside, Role.RESPONSE))


def _as_matrix(reader: Reader, symbol: Symbol, value: Reading) -> Reading:
    """V(μ) and g'(μ) of the whole vector are diagonal matrices for most authors."""
    if not value.shape.rank or not (symbol.role is Role.VARIANCE_FUNCTION or symbol.marks):
        return value
    answers = ["is a vector", "is a diagonal matrix"]
    answers = answers[::-1] if symbol.role is Role.VARIANCE_FUNCTION else answers
    subject = f"{symbol.letter}{symbol.marks} of a vector"
    is_matrix = "matrix" in answers[reader.context.choose(subject, *answers, doubt=Doubt.SHAPE)]
    return matrices.diagonal_matrix(value) if is_matrix else value


def with_bracketed_functions(rule: Rule) -> Rule:
    """The rule for brackets, which also reads (b')^{-1}(μ) and (g^{-1})'(η)."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        only = lone_item(symbol.parts[0]) if symbol.is_bracket and not symbol.separators else None
        if not (only and _is_called(rest) and reader.may_be(only, *FUNCTIONS)) or symbol.sub:
            return rule(reader, symbol, rest)
        if only.sup and symbol.sup:
            raise NotationError("Expected a power after the function's argument.")
        own = reader.symbol(only, FUNCTIONS)
        assert own
        if text_in(only.sup) == "-1" and own.role in (Role.LINK, Role.INVERSE_LINK):
            other = Role.LINK if own.role is Role.INVERSE_LINK else Role.INVERSE_LINK
            own = replace(own, meaning=replace(own.meaning, role=other), sup=())
        own = replace(own, sup=own.sup or symbol.sup, marks=own.marks + symbol.marks)
        return model_function(reader, own, rest)

    return read


def _scale_of(reader: Reader, symbol: Symbol, rest: Items) -> Role | None:
    """Whether the brackets ahead hold a mean, a natural parameter or a predictor."""
    if not _is_called(rest) or (symbol.sub and not _is_own_argument(reader, rest[0])):
        return None
    inside, (term, *others) = list(items_within(rest[0].parts[0])), rest[0].parts[0]
    first, *after = term.items
    if _has(reader, term.items, Role.DESIGN) or others:
        is_product = _has(reader, inside, Role.DESIGN) and _has(reader, inside, Role.PARAMETER)
        return Role.PREDICTOR if is_product and not _has(reader, inside, Role.RESPONSE) else None
    if after[1:] or not all(x.is_bracket for x in after):
        return None
    if reader.may_be(first, Role.LINK, Role.INVERSE_LINK):
        is_link = reader.may_be(first, Role.LINK) != (text_in(first.sup) == "-1")
        return Role.PREDICTOR if is_link else Role.MEANS
    if reader.may_be(first, *OF_MEANS, Role.RESPONSE, Role.CUMULANT_FUNCTION):
        return Role.MEANS
    own = (x for x in (Role.NATURAL, Role.PREDICTOR) if reader.table.may_also_be(first, x))
    is_free = reader.may_be(first, Role.VALUE) or first.name in reader.values
    return next(own, Role.MEANS if is_free and symbol.role is Role.NATURAL else None)


def _as(role: Role, symbol: Symbol, order: int | None = None) -> Symbol:
    return replace(symbol, meaning=replace(symbol.meaning, role=role, value=order, has_rows=True))


def natural(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """θ_i; or θ(μ) and θ(η), which are functions. θ(y_i) is that of the saturated model."""
    family, scale = family_of(reader), _scale_of(reader, symbol, rest)
    if scale in (Role.MEANS, Role.PREDICTOR) and not symbol.accents:
        mean = family.inverse_link.forward if scale is Role.PREDICTOR else sp.Id
        function = derivative_of(lambda x: family.canonical.inverse(mean(x)), primes_of(symbol))
        brackets = rest.popleft()
        value = of_each_row(reader, function, reader.sum(brackets.parts[0]))
        return reader.decorated(reader.decorated(value, replace(symbol, marks="")), brackets)
    if symbol.accents == (r"\tilde",):
        raise NotationError(
            r"Is this of the saturated model? Expected its definition, as in "
            rf"`let \tilde{symbol.letter}_i = {symbol.letter}(y_i)`."
        )
    return row_function(reader, symbol, rest, "natural")


def predictor(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """It has any offset in it. η(μ) is the link."""
    if ("'" in symbol.marks and symbol.sub) or _scale_of(reader, symbol, rest) is Role.MEANS:
        return model_function(reader, _as(Role.LINK, symbol), rest)
    return row_function(reader, symbol, rest, "linear")


def with_inverse_link(rule: Rule) -> Rule:
    """The rule for the means, which also reads μ(θ), μ(η) and μ'(x'β) as functions."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        is_plain = not symbol.accents and (
            symbol.role is Role.CHANCES or family_of(reader).trials == 1
        )
        scale = _scale_of(reader, symbol, rest) if is_plain else None
        if scale is Role.NATURAL:
            return model_function(reader, _as(Role.CUMULANT_FUNCTION, symbol, 1), rest)
        if scale is Role.PREDICTOR:
            return model_function(reader, _as(Role.INVERSE_LINK, symbol), rest)
        return rule(reader, symbol, rest)

    return read


def _known(reader: Reader, name: object, one: Observations) -> Statistic:
    return rows_of_model(reader).function(str(name), one, reader.context.target)


def row_constant(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A capital is the diagonal matrix."""
    if set(symbol.accents) - {BAR}:
        return None
    script, entry = Script.of(reader, symbol), partial(_known, reader, CONSTANTS[symbol.role])
    if symbol.name[-1].isupper() and not (script.letters or reader.one):
        plain = script._replace(symbol=replace(symbol, sup=(), marks=""))
        vector = vector_of(reader, plain, rest, entry)
        return reader.decorated(matrices.diagonal_matrix(vector), symbol)
    return vector_of(reader, script, rest, entry)


def _variance_of_response(reader: Reader, at: Estimate, one: Observations) -> Statistic:
    return rows_of_model(reader).function("scatter", one, at)


def dispersion(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """φ, or σ if its square is the dispersion. It is known; an estimate needs a definition."""
    power = sp.S.Half if symbol.role is Role.SD else sp.S.One
    settings = reader.context.settings
    is_plain = settings.model in NORMAL_MODELS and PRIOR_WEIGHTS not in settings.regression
    if is_plain and symbol.role is Role.SD and symbol.accents == (HAT,) and not symbol.sub:
        variance = estimated_variance(reader, Script.of(reader, symbol), is_mle=False)
        return variance.raised(power * reader.exponent(symbol))
    if symbol.accents:
        raise NotationError("Which estimate of the dispersion is this? Expected its definition.")
    if DISPERSIONS in family_of(reader).words and symbol.role is Role.DISPERSION:
        return vector_of(reader, Script.of(reader, symbol), rest, partial(_known, reader, OWN_PHI))
    if pieces(symbol.sub) not in ([], ["0"]) and symbol.role is Role.SD and symbol.sup:
        script = Script.of(reader, replace(symbol, sup=()))
        entry = partial(_variance_of_response, reader, reader.taken_at(reader.point))
        return vector_of(reader, script, rest, entry).raised(power * reader.exponent(symbol))
    if pieces(symbol.sub) not in ([], ["0"]):
        raise NotationError(
            rf"Expected its definition, as in `let {symbol.letter}_i^2 = \mathrm{{var}}(y_i)`."
        )
    return Reading(PHI).raised(power * reader.exponent(symbol))


def dispersion_function(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """a(φ). An a_i(φ) is that over the row's prior weight."""
    if symbol.accents or not _is_called(rest):
        return None
    brackets, function = rest.popleft(), derivative_of(any_dispersion_function, primes_of(symbol))
    argument = reader.sum(brackets.parts[0])
    is_plain = argument.is_constant
    value = (
        Reading(function(argument.value)) if is_plain else of_each_row(reader, function, argument)
    )
    if symbol.sub:
        script = Script.of(reader, replace(symbol, sup=(), marks=""))
        weight = vector_of(reader, script, deque(), partial(_known, reader, WEIGHT))
        value = reader.quotient(value, weight)
    return reader.decorated(reader.decorated(value, replace(symbol, marks="")), brackets)


def is_own_dispersion(reader: Reader, argument: Expression) -> bool:
    """Whether it only names that of the data, as φ, σ² and φ/w_i do."""
    items = [x for x in items_within(argument) if not (x.parts or x.name == "/")]
    return not argument[1:] and all(
        not (x.accents or x.name in reader.values)
        and text_in(x.sup) in ("", *["2"] * reader.may_be(x, Role.SD))
        and reader.may_be(x, *_OF_DISPERSION)
        for x in items
    )


def normaliser(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """c(y_i, φ) is the model's own term, however the row's dispersion is written in it. The base
    measure is its exponential."""
    parts = rest[0].parts if rest and rest[0].is_bracket else ()
    response = next(
        (x for x in map(lone_item, parts) if x and reader.may_be(x, Role.RESPONSE)), None
    )
    if not response or response.accents or symbol.accents or symbol.marks:
        return None
    if not all(is_own_dispersion(reader, x) for x in parts if lone_item(x) is not response):
        raise NotationError("Expected the response and the dispersion itself as its arguments.")
    rows, brackets = rows_of_model(reader), rest.popleft()
    script = Script.of(reader, replace(symbol, sub=response.sub))
    value = vector_of(reader, script, rest, lambda one: rows.of_response("normaliser", one))
    if symbol.role is Role.BASE_MEASURE:
        value = Reading(sp.S.One, log_factor=value.scalar("a density").statistic)
    return reader.decorated(value, brackets)


def with_binomials(rule: Rule) -> Rule:
    """The rule for commands, which also reads the binomial coefficient of a row's counts."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        inside = items_within(sum(symbol.parts, ()))
        if symbol.name != r"\binom" or not _has(reader, inside, Role.RESPONSE):
            return rule(reader, symbol, rest)
        counts = [reader.sum(x).scalar("a count").statistic for x in symbol.parts]
        if not (node := of_several(log_binomial, [x.node for x in counts])):
            raise NotationError("Expected the counts of one row in a binomial coefficient.")
        return reader.decorated(Reading(sp.S.One, log_factor=replace(counts[1], node=node)), symbol)

    return read


def without_dispersion(rule: Rule) -> Rule:
    """The rule for any constant. The model's own φ is not arbitrary."""

    def read(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
        if symbol.name == r"\phi" and symbol.is_declared:
            advice = let_line(symbol.letter, Role.DISPERSION)
            raise NotationError(f"If it is the model's own, say `{advice}`.")
        return rule(reader, symbol, rest)

    return read
