"""The `let` comments of a manuscript, and the entries that each one brings."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import accumulate
from typing import TypeAlias

from asymptote.checking.latex.atoms import atoms_of
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.rows import SIGNS, brackets_opened, rows
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import Item, compound, parsed
from asymptote.checking.latex.tokens import (
    Token,
    Tokens,
    around,
    spelled,
    unreadable,
    word_in,
    written,
)
from asymptote.checking.latex.typography import MATRIX, usual, visible
from asymptote.checking.symbols.decompositions import factors_declared
from asymptote.checking.symbols.definitions import Definition, as_phrase, word_of
from asymptote.checking.symbols.descriptions import described, prior_declared
from asymptote.checking.symbols.meanings import (
    ADDITIVE,
    DATA,
    DECLARABLE,
    FUNCTIONS,
    PARTS,
    POINTS,
    SMALL,
    Extent,
    Meaning,
    Role,
    meaning_of,
)
from asymptote.checking.symbols.table import Entry, Provenance, Spelling
from asymptote.errors import ReadingError

_PLACEHOLDER = re.compile("[ijkt]|ii|i,?j")
_IGNORED = re.compile(r"(ignored|dropped|omitted|prose|(only)?(alabel|(?P<many>labels)))\.?")
_VERBS = ("be", "is", "are", "denote", "denotes", "stand for")
# What stands before and after the formula for the rest of the words.
_OPERATIONS = {
    "inverse(of)?": ("(", ")^{-1}"),
    "minus|negative(of)?": ("-(", ")"),
    "(gradient|derivative)of": (r"\nabla", ""),
    "(Hessian(matrix)?|secondderivative)of": (r"\nabla^2", ""),
}
_NAMED_ROLES = (
    Role.FUNCTION, Role.VECTOR_FUNCTION, Role.LOSS, Role.CONSTANT, Role.VECTOR, Role.MATRIX,
    Role.SYMMETRIC, Role.STATISTIC, Role.UNBIASED, Role.OTHER_LAW, Role.UNBIASED_ESTIMATING,
    *SMALL,
)  # fmt: skip
_OF_A_POINT = FUNCTIONS | {Role.PREDICTION}
_COUNTS = (Role.SIZE, Role.DIMENSION, Role.RESTRICTIONS)
_CRITERIA = (Role.LOGLIK, Role.LIKELIHOOD, Role.DENSITY, Role.SCORE, Role.ESTIMATING)
# These words name an operator, or else a moment of the data.
_ALSO_NUMBERS = (Meaning(Role.VARIANCE), Meaning(Role.COVARIANCE))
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


Said: TypeAlias = Declaration | Definition | Rewrite


def declarations_in(
    mark: Token, text: Tokens, retyped: Callable[[Tokens], Tokens] = tuple
) -> list[Said]:
    """What follows one `let`: symbols, `be` and a phrase; or an equation that defines a piece.

    Its mathematics is first `retyped` without the labels that are ignored.
    """
    if verb := word_in(text, *_VERBS):
        return _declared(text[: verb.start], text[verb.stop :], retyped)
    if prior := prior_declared(text):
        return [prior]
    if not any(usual(token.text) == "=" for token in text):
        raise unreadable(
            text or [mark], "Expected `let SYMBOL be WORDS` or `let SYMBOL = FORMULA`."
        )
    return [_defined(left, right) for left, right in _equations(text, retyped)]


def _declared(subject: Tokens, phrase: Tokens, retyped: Callable[[Tokens], Tokens]) -> list[Said]:
    if labels := _IGNORED.fullmatch(spelled(phrase)):
        piece = _as_shown(subject)
        return [Rewrite(x) for x in (_listed(piece) if labels["many"] else [piece])]
    if factors := factors_declared(subject, phrase):
        return [*factors]
    while both := word_in(subject, "and"):
        comma = subject[both.start]._replace(text=",")
        subject = (*subject[: both.start], comma, *subject[both.stop :])
    is_role = meaning_of(written(phrase)) not in (None, *_ALSO_NUMBERS)
    if not is_role and (definition := described(retyped(visible(subject)), phrase)):
        return [definition]
    roles: list[Said] = []
    if not meaning_of(written(phrase)) and (formula := _formula_for(phrase, roles)):
        return [*roles, _defined(retyped(_as_shown(subject)), retyped(formula))]
    meaning = _meaning(phrase)
    if blocks := _blocks(subject, meaning):
        return [*blocks]
    return [
        Declaration(
            compound([symbol, after]) if after and meaning.role in POINTS else symbol, meaning
        )
        for symbol, after in _symbols(retyped(visible(subject)))
    ]


def _formula_for(phrase: Tokens, roles: list[Said]) -> Tokens:
    """For words such as `the inverse of the Hessian at the MLE`, or none. Each role among them
    is declared as a symbol of its own, and added to the `roles`."""
    if meaning := meaning_of(written(phrase)):
        name = as_phrase(phrase)
        roles.append(Declaration(parsed(name)[0].items[0], meaning))
        return name
    for end in range(len(phrase) - 1, 0, -1):
        for words, (before, after) in _OPERATIONS.items():
            if (
                re.fullmatch(f"(the|an?)?({words})", spelled(phrase[:end]))
                and phrase[end].after_space
            ):
                inner = _formula_for(phrase[end:], roles)
                return tuple(around(before, inner, after)) if inner else ()
    if at := word_in(phrase, "evaluated at", "at"):
        function, point = (_formula_for(x, roles) for x in (phrase[: at.start], phrase[at.stop :]))
        return (*function, *around("(", point, ")")) if function and point else ()
    has_words = re.search(r"(^| )[A-Za-z]{2,}( |-[a-z]|$)", written(visible(phrase)))
    return () if has_words else visible(phrase)


def _as_shown(piece: Tokens) -> Tokens:
    shown = tuple(x for row in rows(piece) for x in (*row.tokens, *visible(tuple(row.remark))))
    if not shown:
        raise unreadable(piece, "Expected a piece that shows on the page.")
    return shown


def _equations(text: Tokens, retyped: Callable[[Tokens], Tokens]) -> list[tuple[Tokens, Tokens]]:
    """In a = b = c, both a and b name c. A piece may also be half of a bracket, or a list."""
    try:
        found = [x.checked_sides() for x in statements(text, retyped=retyped)]
    except ReadingError:
        depths = accumulate((x.text == "{") - (x.text == "}") for x in text)
        signs = [k for k, depth in enumerate(depths) if not depth and text[k].text == "="]
        if len(signs) != 1 or signs[0] in (0, len(text) - 1):
            raise
        found = [[retyped(_as_shown(x)) for x in (text[: signs[0]], text[signs[0] + 1 :])]]
        if spelled(found[0][1][:1]) not in ("_", "^"):
            parsed(found[0][1])
    return [(side, sides[-1]) for sides in found for side in sides[:-1]]


def _defined(left: Tokens, right: Tokens) -> Definition | Rewrite:
    """What is no symbol with its arguments is retyped wherever it stands."""
    # As in XX = X'X, it may only mend the transposes of a product.
    letters = [[x.text for x in atoms_of(side) if not x.opens] for side in (left, right)]
    is_mended = letters[0] == letters[1] and bool(letters[0][1:])
    is_sign = left[0].text in (r"\sum", r"\prod", r"\int") or usual(spelled(right)) in SIGNS
    with suppress(ReadingError):
        if not (is_mended or is_sign) and all(x.text != "#" for x in left):
            return Definition.of(left, right, is_declared=True)
    return Rewrite(left, right)


def _blocks(text: Tokens, meaning: Meaning) -> list[Declaration | Definition]:
    """The two symbols of a design [X D] or of its coefficients. That of [1 X] has one."""
    tokens = tuple(x for side in statements(text)[0].sides for x in side)
    is_pair = meaning.role is Role.DESIGN or (
        meaning.role is Role.COEFFICIENTS and spelled(tokens[:1]) != "("
    )
    if not (is_pair and tokens and tokens[0].text in ("(", "[", MATRIX[0])):
        return []
    symbols = [x for part in parsed(tokens)[0].items[0].parts for x in part[0].items]
    if len(symbols) != 2 or any(x.parts for x in symbols):
        raise unreadable(tokens, "Expected two blocks, as in [X, D].")
    first, second = (replace(x, marks="") for x in symbols)
    if meaning.role is Role.COEFFICIENTS and first.name == second.name:  # told by their labels
        return [
            Declaration(first, Meaning(Role.NUISANCE)),
            Declaration(second, Meaning(Role.INTEREST)),
        ]
    if meaning.role is Role.COEFFICIENTS:
        return [Declaration(first, meaning), Declaration(second, meaning)]
    if first.is_number:
        return [Declaration(second, meaning)]
    return [Declaration(x, replace(meaning, value=k)) for k, x in (("1", first), ("2", second))]


def _meaning(phrase: Tokens) -> Meaning:
    words = written(phrase)
    if meaning := meaning_of(words):
        return meaning
    close = get_close_matches(words, DECLARABLE, 1, 0.5)
    raise unreadable(
        phrase,
        "Expected words such as `the parameter`, `the mean score` or `the information of one "
        "observation`. "
        + (f"Did you mean `{close[0]}`? " if close else "")
        + "Anything else is declared by a formula, as in `let K = \\operatorname{var}(U)`.",
    )


def _listed(tokens: Tokens) -> Iterator[Tokens]:
    """What the commas outside brackets part."""
    start, depth = 0, 0
    for place, token in enumerate([*tokens, *(x._replace(text=",") for x in tokens[-1:])]):
        depth += brackets_opened([token])
        if token.text == "," and not depth:
            part, start = tokens[start:place], place + 1
            yield from [part] * bool(part and usual(spelled(part)) != r"\dots")


def _symbols(tokens: Tokens) -> Iterator[tuple[Item, Item | None]]:
    """Each of X, Y or f(x; a), and its brackets. A pair (X, Y) declares both."""
    for part in _listed(tokens[1:-1] if spelled(tokens[:1] + tokens[-1:]) == "()" else tokens):
        try:
            (negative, (symbol, *after), _), *others = parsed(part, [word_of(part)])
        except ReadingError:
            (negative, (symbol, *after), _), *others = parsed(as_phrase(part))
        if negative or others:
            raise unreadable(part, "Expected one symbol before `be`.")
        if symbol.parts or after[1:] or not all(x.parts for x in after):  # such as Δθ
            symbol, after = parsed(as_phrase(part))[0].items[0], []
        yield symbol, next(iter(after), None)


def entries_of(declarations: Sequence[Declaration]) -> Iterator[Entry]:
    """The latest declaration comes first. Each brings the usual forms of its symbol with it."""
    coefficients = {x.symbol.name for x in declarations if x.meaning.role is Role.COEFFICIENTS}
    parameters = {x.symbol.name for x in declarations if x.meaning.role is Role.PARAMETER}
    parts = {Spelling.of(x.symbol): x.meaning.role for x in declarations if x.meaning.role in PARTS}
    parameters |= coefficients | {spelling.name for spelling in parts}
    has_criterion = any(x.meaning.role in _CRITERIA for x in declarations)
    wholes = {*parameters, r"\omega"} - {x.name for x in parts}
    sizes = [x.symbol.name for x in declarations if x.meaning.role is Role.SIZE] or ["n"]
    for number, declaration in enumerate(declarations):
        spelling, meaning = Spelling.of(declaration.symbol), declaration.meaning
        if meaning.role in PARTS:
            yield from _forms_of_part(spelling, meaning.role)
            continue
        if is_coefficient := meaning.role is Role.COEFFICIENTS:
            meaning = Meaning(Role.PARAMETER)
        if meaning.role is Role.REGULAR:  # it has all the forms of the MLE
            meaning = Meaning(Role.MLE, value=Role.REGULAR)
        if meaning.role is Role.DISPERSION and spelling.above == ("2",) and not spelling.below:
            spelling, meaning = spelling._replace(above=()), Meaning(Role.SD)
        role, letter = meaning.role, Spelling(spelling.name, face=spelling.face)
        is_coefficient |= role in POINTS and spelling.name in coefficients
        if role in _NAMED_ROLES:
            name = re.sub("[^A-Za-z]", "", spelling.name) or "c"
            meaning = replace(
                meaning, value=engine_name(name) + f"{number + 1}" * bool(spelling.detail)
            )
        if role is Role.QUANTILE or (role in _OF_A_POINT and "".join(spelling.below) in wholes):
            spelling = spelling._replace(below=())  # p_θ is declared for any point, and z_α any α
        is_of_one = meaning.extent is Extent.ONE or role is Role.OBSERVATION
        is_row = is_of_one and spelling.below == ("n",) and "n" not in sizes
        # As the j of model j's dimension d_j is, or the t of the true f_t.
        is_label = role in POINTS or role in (*_COUNTS, Role.TRUE_DENSITY)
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
        part = _part_of(spelling, parts) if role in POINTS else meaning.part
        meaning = replace(meaning, is_coefficient=is_coefficient, part=part)
        rarer = tuple(replace(meaning, role=x) for x in _NARROWER.get(role, ()))
        if role is Role.LOSS and not has_criterion:  # it may be the one that the fit minimises
            rarer = (Meaning(Role.LOGLIK, meaning.extent, not meaning.is_negated),)
        yield Entry(spelling, (meaning,), Provenance.LET, rarer)
        if meaning.role is Role.PARAMETER and not part:
            yield from point_forms(spelling, Provenance.IMPLIED, is_coefficient)
        elif meaning.value is Role.REGULAR and letter.name.isalpha() and not spelling.accents:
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
