"""A symbol that a `let` declares, and the entries that it brings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from asymptote.checking.latex.syntax import Item
from asymptote.checking.symbols.meanings import (
    ADDITIVE,
    COUNTS,
    DATA,
    FUNCTIONS,
    OTHER_ESTIMATORS,
    PARTS,
    POINTS,
    SMALL,
    Extent,
    Meaning,
    Role,
)
from asymptote.checking.symbols.table import Entry, Provenance, Spelling

_PLACEHOLDER = re.compile("[ijkt]|ii|i,?j")
# Two symbols with one of these roles stand for different things.
NAMED_ROLES = (
    Role.FUNCTION, Role.VECTOR_FUNCTION, Role.LOSS, Role.CONSTANT, Role.VECTOR, Role.MATRIX,
    Role.SYMMETRIC, Role.STATISTIC, Role.UNBIASED, Role.OTHER_LAW, Role.UNBIASED_ESTIMATING,
    Role.KERNEL, *SMALL,
)  # fmt: skip
_OF_A_POINT = FUNCTIONS | {Role.PREDICTION}
_CRITERIA = (
    Role.LOGLIK,
    Role.OBJECTIVE,
    Role.LIKELIHOOD,
    Role.DENSITY,
    Role.SCORE,
    Role.ESTIMATING,
)
_VARIANCES = (Role.DISPERSION, Role.ERROR_COVARIANCE)
# The other case of these letters is a size or an operator.
_NO_OTHER_CASE = tuple("DNOe")
# What a matrix may be too, in a claim that fails as it is declared.
_NARROWER = {
    Role.MATRIX: (Role.SYMMETRIC, Role.ERROR_COVARIANCE, Role.RELATIVE_COVARIANCE),
    Role.SYMMETRIC: (Role.ERROR_COVARIANCE, Role.RELATIVE_COVARIANCE),
    Role.ERROR_COVARIANCE: (Role.RELATIVE_COVARIANCE,),
}


@dataclass(frozen=True)
class Declaration:
    """`let SYMBOL be WORDS`."""

    symbol: Item
    meaning: Meaning


def entries_of(declarations: Sequence[Declaration]) -> Iterator[Entry]:
    """The latest declaration comes first. Each brings the usual forms of its symbol with it."""
    for entry in _entries(declarations):
        yield replace(entry, meanings=tuple(x for y in entry.meanings for x in _readings(y)))


def _readings(meaning: Meaning) -> list[Meaning]:
    """An objective function may be maximised or minimised, and be a total or a mean."""
    if meaning.role is not Role.OBJECTIVE:
        return [meaning]
    is_open = meaning.extent is Extent.ALL and not meaning.has_rows
    return [
        replace(meaning, role=Role.LOGLIK, extent=extent, is_negated=sign)
        for extent in (meaning.extent, *[Extent.MEAN] * is_open)
        for sign in (False, True)
    ]


def _entries(declarations: Sequence[Declaration]) -> Iterator[Entry]:
    coefficients = {x.symbol.name for x in declarations if x.meaning.role is Role.COEFFICIENTS}
    parameters = {x.symbol.name for x in declarations if x.meaning.role is Role.PARAMETER}
    parts = {Spelling.of(x.symbol): x.meaning.role for x in declarations if x.meaning.role in PARTS}
    parameters |= coefficients | {spelling.name for spelling in parts}
    has_criterion = any(
        x.meaning.role in _CRITERIA and not x.meaning.is_negated for x in declarations
    )
    wholes = {*parameters, r"\omega"} - {x.name for x in parts}
    sizes = [x.symbol.name for x in declarations if x.meaning.role is Role.SIZE] or ["n"]
    for number, declaration in enumerate(declarations):
        spelling, meaning = Spelling.of(declaration.symbol), declaration.meaning
        if meaning.role in PARTS:
            yield from _forms_of_part(spelling, meaning.role)
            continue
        if is_coefficient := meaning.role is Role.COEFFICIENTS:
            meaning = Meaning(Role.PARAMETER)
        if meaning.role in OTHER_ESTIMATORS:  # it has all the forms of the MLE
            meaning = Meaning(Role.MLE, value=meaning.role)
        if meaning.role in _VARIANCES and spelling.above == ("2",) and not spelling.below:
            spelling, meaning = spelling._replace(above=()), Meaning(Role.SD)
        role, letter = meaning.role, Spelling(spelling.name, face=spelling.face)
        is_coefficient |= meaning.is_coefficient
        is_coefficient |= role in POINTS and spelling.name in coefficients
        if role in NAMED_ROLES:
            name = re.sub("[^A-Za-z]", "", spelling.name) or "c"
            meaning = replace(
                meaning, value=engine_name(name) + f"{number + 1}" * bool(spelling.detail)
            )
        if role is Role.QUANTILE or (role in _OF_A_POINT and "".join(spelling.below) in wholes):
            spelling = spelling._replace(below=())  # p_θ is declared for any point, and z_α any α
        is_of_one = meaning.extent is Extent.ONE or role is Role.OBSERVATION
        is_row = is_of_one and spelling.below == ("n",) and "n" not in sizes
        # As the j of model j's dimension d_j is, or the t of the true f_t.
        is_label = role in POINTS or role in (*COUNTS, Role.TRUE_DENSITY)
        if is_row or (not is_label and _PLACEHOLDER.fullmatch("".join(spelling.below))):
            yield from _row_forms(spelling._replace(below=()), meaning)
            continue
        if role is Role.INTERMEDIATE and _PLACEHOLDER.fullmatch("".join(spelling.below)):
            yield Entry(spelling._replace(below=()), (meaning,), Provenance.IMPLIED)
        is_variable = spelling == letter and (
            spelling.name in {*parameters, r"\omega"} or (role is Role.ANY_POINT and not parameters)
        )
        if role is Role.PARAMETER or (is_variable and role in POINTS):
            meaning = Meaning(Role.PARAMETER, value=role)
        part = meaning.part or (_part_of(spelling, parts) if role in POINTS else None)
        meaning = replace(meaning, is_coefficient=is_coefficient, part=part)
        plain = replace(meaning, is_definite=False, is_invertible=False)
        rarer = tuple(replace(plain, role=x) for x in _NARROWER.get(role, ()))
        if role is Role.LOSS and not has_criterion:  # it may be the one that the fit minimises
            rarer = (Meaning(Role.LOGLIK, meaning.extent, not meaning.is_negated),)
        yield Entry(spelling, (meaning,), Provenance.LET, rarer)
        if meaning.role is Role.PARAMETER and not part:
            yield from point_forms(spelling, Provenance.IMPLIED, is_coefficient)
        elif meaning.value in OTHER_ESTIMATORS and letter.name.isalpha() and not spelling.accents:
            yield Entry(letter, (meaning,), Provenance.IMPLIED)  # for T_{(i)} beside T_n
        elif role in (Role.MLE, Role.TARGET) and not parameters and letter.name != r"\omega":
            yield Entry(letter, (Meaning(Role.PARAMETER),), Provenance.IMPLIED)
            yield from point_forms(letter, Provenance.IMPLIED)
        if (
            role in (*DATA, Role.INSTRUMENTS, Role.WEIGHTS, *[Role.DESIGN] * bool(meaning.value))
            and not spelling.detail
            and spelling.name.isalpha()
            and spelling.name not in _NO_OTHER_CASE
        ):  # X takes the value x
            name = spelling.name.swapcase()
            other = Spelling(name, face=spelling.face._replace(variant=name))
            yield Entry(other, (meaning,), Provenance.IMPLIED)
        if role in ADDITIVE and not spelling.below:
            yield from _sized_forms(spelling, meaning, sizes)
        elif role in ADDITIVE and spelling.below in (("n",), ("N",)) and meaning.extent != "one":
            one = replace(meaning, extent=Extent.ONE)
            yield Entry(spelling._replace(below=("1",)), (one,), Provenance.IMPLIED)


def _part_of(point: Spelling, parts: dict[Spelling, Role]) -> Role | None:
    """A point with the letter of ψ, or with the letter and label of θ₁, is that part of a point."""
    for own, part in parts.items():
        if own.name == point.name and set(own.below) <= set(point.below):
            return part
    return None


def _forms_of_part(spelling: Spelling, part: Role) -> Iterator[Entry]:
    """The forms of any parameter. The label of θ₁ stays, as in θ̂₁, θ₁₀ and θ_{0,1}."""
    yield Entry(
        spelling, (Meaning(Role.PARAMETER, value=Role.PARAMETER, part=part),), Provenance.LET
    )
    label = spelling.below
    for entry in point_forms(spelling._replace(below=()), Provenance.IMPLIED):
        own = entry.spelling.below
        scripts = [label + own]
        if label and own:
            scripts += [own + label, (*label, ",", *own), (*own, ",", *label)]
        meanings, rarer = (
            tuple(replace(x, part=part) for x in each) for each in (entry.meanings, entry.rarer)
        )
        for below in scripts:
            yield Entry(entry.spelling._replace(below=below), meanings, entry.source, rarer)


def engine_name(name: str) -> str:
    """A name that the engine does not keep for itself."""
    return name + "0" * (name in ("n", "m", "d", "psi", "delta", "gamma"))


def _row_forms(letter: Spelling, meaning: Meaning) -> Iterator[Entry]:
    r"""\ell_i or X_i is declared for any row i. The letter alone then stands for all rows."""
    if meaning.role in DATA:
        is_new = meaning.role in (Role.COPY, Role.NEW_OBSERVATION)
        roles = [Role.COPY, Role.NEW_OBSERVATION] if is_new else [Role.SAMPLE, Role.OBSERVATION]
        yield Entry(letter, tuple(Meaning(x, has_rows=True) for x in roles), Provenance.IMPLIED)
    else:
        yield Entry(
            letter, (replace(meaning, extent=Extent.ALL, has_rows=True),), Provenance.IMPLIED
        )


def _sized_forms(spelling: Spelling, meaning: Meaning, sizes: Sequence[str]) -> Iterator[Entry]:
    """I_n beside an I of one observation is a total, or for some authors a mean."""
    if meaning.extent is Extent.ONE:
        total, mean = (replace(meaning, extent=x) for x in (Extent.ALL, Extent.MEAN))
        is_expected = meaning.role in (Role.INFORMATION, Role.SCORE_VARIANCE)
        usual, rarer = ((total,), (mean,)) if is_expected else ((total, mean), ())
        for size in sizes:
            yield Entry(spelling._replace(below=(size,)), usual, Provenance.IMPLIED, rarer)
    if meaning.role in (Role.INFORMATION, Role.OBSERVED_INFORMATION):
        one = replace(meaning, extent=Extent.ONE)
        yield Entry(spelling._replace(below=("1",)), (one,), Provenance.IMPLIED)


def point_forms(
    parameter: Spelling, source: Provenance, is_coefficient: bool = False
) -> Iterator[Entry]:
    """The usual meanings of a hat, a tilde, a check, a zero and a star on the parameter."""
    between = (Meaning(Role.INTERMEDIATE, is_coefficient=is_coefficient),)

    def form(role: Role, rarer: tuple[Meaning, ...] = (), **changes: object) -> Entry:
        meaning = Meaning(role, is_coefficient=is_coefficient)
        return Entry(parameter._replace(**changes), (meaning,), source, rarer)  # type: ignore[arg-type]

    hat = (r"\hat", *parameter.accents)
    yield form(Role.MLE, accents=hat)
    yield form(Role.RESTRICTED, accents=hat, below=("0",))
    yield form(Role.RESTRICTED, accents=(r"\hat", *hat))
    yield form(Role.RESTRICTED, between, accents=(r"\tilde", *parameter.accents))
    yield form(Role.ADJUSTED, accents=(r"\check", *parameter.accents))
    yield form(Role.TARGET, below=("0",))
    yield form(Role.TARGET, above=("0",))
    yield form(Role.TARGET, below=("*",))
    yield form(Role.TARGET, marks="*")
    for label in ("ML", "MLE", "ml", "mle", *("OLS", "ols", "LS", "ls") * is_coefficient):
        for accents in hat, parameter.accents:
            yield form(Role.MLE, accents=accents, below=tuple(label))
            yield form(Role.MLE, accents=accents, above=tuple(label))
