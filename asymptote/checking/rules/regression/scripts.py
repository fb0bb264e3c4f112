"""What the scripts and arguments of a regression's symbol say: its row, point and deleted case."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from asymptote.algebra.coefficients import n
from asymptote.algebra.terms import Label
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import Pieces, is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, lone_item, term_of
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.scope import ReadingScope
from asymptote.checking.reading.shapes import ROW, ROW_VECTORS, Axis, Shape
from asymptote.checking.rules.inputs.calls import BARE_ROW
from asymptote.checking.rules.inputs.points import point
from asymptote.checking.rules.regression.rows import RegressionRows
from asymptote.checking.symbols.meanings import POINTS, Role
from asymptote.checking.symbols.table import Entry, Provenance, Symbol, SymbolTable
from asymptote.errors import NotationError

HAT, BAR, TILDE = r"\hat", r"\bar", r"\tilde"
NEW_POINT = "x0"
NO_RESAMPLES = "Expected a fit with no star: resamples do not go with a model."
VECTOR = Shape((Axis.OBSERVATIONS,))
_DATA = (Role.DESIGN, Role.RESPONSE, Role.ERRORS)
_NAME = r"([a-z]\d*'*)"
_DELETED = re.compile(rf"\((?:-|\\setminus)?{_NAME}\)|\[-? ?{_NAME}\]|(?:-|\\setminus){_NAME}")
_NEW_LABELS = {"0", "n+1", "N+1", "*", r"\star", "new", "test", "pred"}
RowEntry = Callable[[Observations], Statistic]


def rows_of_model(reader: Reader) -> RegressionRows:
    rows: RegressionRows = reader.context.vocabulary.rows  # type: ignore[attr-defined]
    return rows


def number_of_coefficients(reader: Reader) -> sp.Expr:
    return reader.context.dimension - int(rows_of_model(reader).estimates_variance)


class Script(NamedTuple):
    """A subscript such as j(i): the name of what is `deleted`, and the `letters` that are left."""

    symbol: Symbol
    deleted: str | None
    letters: Pieces

    @classmethod
    def of(cls, reader: Reader, symbol: Symbol) -> "Script":
        below, above = pieces(symbol.sub), text_in(symbol.sup)
        if match := _DELETED.fullmatch(above):
            is_row = match[1] and above == f"({match[1]})" and not symbol.accents
            if is_row and (symbol.role not in _DATA or match[1] == "t"):
                raise NotationError("Is this a step of an iteration? Expected its definition.")
            below = [match[1], *below] if is_row else [*below, above]  # as in x^{(i)}
            symbol = replace(symbol, sup=())
        elif not below and above in _NEW_LABELS - {"0"}:
            below, symbol = ["0"], replace(symbol, sup=())
        elif not below and "*" in symbol.marks and has_new_point(reader, symbol):
            below, symbol = ["0"], replace(symbol, marks=symbol.marks.replace("*", "", 1))
        for start in range(len(below)):
            for end in range(len(below), start, -1):
                if match := _DELETED.fullmatch("".join(below[start:end])):
                    others = [x for x in below[:start] + below[end:] if x != ","]
                    return cls(symbol, next(filter(None, match.groups())), others)
        letters = [x for x in below if x != ","]
        if "".join(letters) in _new_labels(reader):
            return cls(symbol, None, ["0"])
        is_size = letters[:1] in (["n"], ["N"]) and letters[0] not in {
            *reader.bound,
            *reader.letters,
        }
        is_size = is_size and (letters[0] == "N" or reader.may_be(Item("n", ()), Role.SIZE))
        return cls(symbol, None, letters[is_size and "+" not in letters :])

    @property
    def is_new_point(self) -> bool:
        return self.letters == ["0"]

    def kept(self, reader: Reader) -> Observations:
        sample = reader.fitted or reader.sample
        return reader.rows(["(", self.deleted, ")"], sample) if self.deleted else sample

    def at_own_row(self, reader: Reader) -> "Script":
        """ŷ_(i) is the prediction at x_i, or for some authors the vector of all predictions."""
        if not self.deleted or self.letters or self.deleted[0] == "q":
            return self
        subject = "a fitted value or residual with only a deleted case below it"
        is_whole = reader.context.choose(subject, "is that of the case", "is the whole vector")
        return self if is_whole else self._replace(letters=[self.deleted])


def _new_labels(reader: Reader) -> set[str]:
    """What stands below a new point. That is also the h of an x_h that is declared as a vector."""
    own = (x.spelling for x in reader.context.table if is_new_point_declared(reader, x))
    return reader.context.once(
        "new", lambda: _NEW_LABELS | {"".join(x.below) for x in own if x.below}
    )


def is_new_point_declared(reader: Reader, entry: Entry) -> bool:
    """Whether it is a constant vector with the design's letter, and the first such."""
    table = reader.context.table
    vectors = (x for x in table if x.may_be([Role.VECTOR]) and x.source is Provenance.LET)
    return entry.may_be([Role.VECTOR]) and entry is next(
        (x for x in vectors if table.may_also_be(Item(x.spelling.name, ()), Role.DESIGN)), None
    )


def has_new_point(reader: Reader, response: Symbol) -> bool:
    """Whether a new response is one at a new point, and no vector of those at the design's."""
    points = (x for x in reader.context.items if reader.table.may_also_be(x, Role.DESIGN))
    return response.role is not Role.DESIGN and any(_is_new_point(reader, x) for x in points)


def _is_new_point(reader: Reader, item: Item) -> bool:
    is_declared = any(is_new_point_declared(reader, x) for x, _ in reader.table.matches(item)[:1])
    return is_declared or is_new_row(reader, item)


def is_new_row(table: SymbolTable | Reader, item: Item) -> bool:
    is_labelled = text_in(item.sub or item.sup) in _NEW_LABELS or "*" in item.marks
    return is_labelled and table.may_be(item, Role.DESIGN)


def is_row_vector(reader: Reader) -> bool:
    return bool(reader.context.choose(ROW_VECTORS[0], *ROW_VECTORS[1]))


def one_row(reader: Reader, letters: Pieces) -> Observations:
    if len(letters) != 1:
        raise NotationError(f"Expected one index on a column, not {''.join(letters)}.")
    if is_letter(letters[0]) or letters[0] in reader.bound:
        return rows_of_model(reader).row(reader.label(letters[0]), reader.sample.rows[0].sample)
    rows = reader.rows(letters)
    if len(rows.rows) > 1 or not isinstance(rows.rows[0].selector, Label):
        raise NotationError("Expected the letter of one observation, such as i.")
    return rows


def with_scripts(reader: Reader, value: Reading, symbol: Item, rest: Items) -> Reading:
    """With its power or transpose, and with any (m) after it, which names the one model."""
    value = reader.decorated(value, symbol)
    names_model = rest and rest[0].is_bracket and pieces(rest[0].tokens)[:3] == ["(", "m", ")"]
    if names_model and not rows_of_model(reader).family:
        brackets = rest.popleft()
        return reader.decorated(reader.entry(value, pieces(brackets.sub)), brackets)
    return value


def unnamed_row(reader: Reader, symbol: Symbol) -> Observations | None:
    """With random rows, X and Y may be one observation, as in E(XX')."""
    if reader.one or not rows_of_model(reader).is_random:
        return reader.one or _any_fixed_row(reader)
    entries = (entry for entry, _ in reader.table.matches(symbol.whole))
    if any(x.source is Provenance.LET and x.may_be([Role.OBSERVATION]) for x in entries):
        return reader.observation
    subject = "a design or response with no subscript"
    answers = ["holds all observations", "is one observation"]
    answers = answers[::-1] if reader.context.settings.is_numbered else answers
    return (
        reader.observation if "one" in answers[reader.context.choose(subject, *answers)] else None
    )


def _any_fixed_row(reader: Reader) -> Observations | None:
    """Where nothing names a row or shows a matrix, as in E(y) = x'β, any one row may be meant."""
    context = reader.context
    arrays = [x for x in context.items if reader.may_be(x, *_DATA, Role.MEANS, Role.HAT_MATRIX)]
    is_matrix = any(x.name.isupper() and not reader.may_be(x, Role.RESPONSE) for x in arrays)
    is_matrix &= all(x.name != "=" for x in context.items)  # as in X = x
    is_whole = all(reader.may_be(x, Role.RESPONSE, Role.ERRORS) for x in arrays)
    others = [x for x in arrays if not reader.may_be(x, Role.DESIGN)]
    is_whole |= any(x.sub or x.marks for x in others)
    # With numbered coefficients, X_1 and X_j are covariates.
    is_whole |= any(
        x.sub and not (context.settings.is_numbered and "i" not in pieces(x.sub)) for x in arrays
    )
    if is_whole or (is_matrix and not context.settings.is_numbered):
        return None
    if not context.choose(*BARE_ROW):
        return None
    return rows_of_model(reader).row(reader.label("i"))


def vector_of(reader: Reader, script: Script, rest: Items, entry: RowEntry) -> Reading:
    """The vector with these entries, one of them, or with a bar their mean."""
    rows, symbol, sample = rows_of_model(reader), script.symbol, reader.sample.rows[0].sample
    if BAR in symbol.accents:
        if script.letters or script.deleted:
            raise NotationError("Expected no subscript on the mean of a vector.")
        value = Reading(rows.total(entry(rows.summed)) / n)
    elif script.letters:
        value = Reading(entry(one_row(reader, script.letters)) ** 1)
    elif not script.deleted and (one := unnamed_row(reader, symbol)):
        value = Reading(entry(one) ** 1)
    else:
        value = Reading(entry(rows.row(ROW.label, sample)) ** 1, VECTOR)
    return with_scripts(reader, value, symbol, rest)


def deleted_in(item: Item) -> str | None:
    """The i of a subscript such as (i) or -i."""
    match = _DELETED.fullmatch(text_in(item.sub))
    return next(filter(None, match.groups())) if match else None


def is_all_but_interest(scope: ReadingScope, item: Item) -> bool:
    """As X_{-j} is, where j is the index of a coefficient."""
    letter = deleted_in(item) or ""
    while letter in scope.letters:
        letter, scope = scope.letters[letter]
    return letter == scope.context.interest_index


def has_deleted_rows(reader: Reader) -> bool:
    """Whether the claim has an array with n - 1 rows, such as X_(i)."""
    arrays = (x for x in reader.context.items if reader.may_be(x, *_DATA) and not x.accents)
    return any(deleted_in(x) and not is_all_but_interest(reader, x) for x in arrays)


def without_deleted(reader: Reader, script: Script, entry: RowEntry) -> RowEntry:
    """A deleted case stays as a row of zeros, which no product sees."""
    if not script.deleted:
        return entry
    kept = script.kept(reader)
    return lambda one: kept.weight(one) * entry(one)


def new_point(reader: Reader, letter: str) -> Statistic:
    """x_0 is a constant vector; or with random rows, the covariates of a new observation."""
    rows = rows_of_model(reader)
    if rows.is_random:
        return rows.covariate(reader.context.any_observation(0), letter)
    return rows.of_coefficients(reader.context.vector(NEW_POINT)[letter], letter)


def mean_at_new_point(reader: Reader, at: Estimate) -> Statistic:
    rows_of_model(reader).require_linear()
    return (new_point(reader, "r") * at["r"]) ** 1


def point_argument(reader: Reader, script: Script, rest: Items) -> tuple[Estimate | None, Script]:
    """A point or a design row in brackets, as in W(β), f(x_i) or p(x_i; β)."""
    if not rest or rest[0].name != "(" or script.symbol.sup or "T" in script.symbol.marks:
        return None, script
    at, letters = None, script.letters
    for item, part in ((lone_item(part), part) for part in rest[0].parts):
        if item and _is_new_point(reader, item) and letters in ([], ["0"]):
            letters = ["0"]
        elif item and reader.may_be(item, Role.DESIGN) and item.sub and letters in ([], ["m"]):
            letters = pieces(item.sub)
        elif item and _is_predictor(reader, item) and letters in ([], pieces(item.sub)):
            letters = pieces(item.sub)
            at = reader.sample.mle if HAT in item.accents else at
        elif found := _as_linear_predictor(reader, part, letters):
            at, letters = found
        elif not (item and reader.may_be(item, *POINTS) and (at := point(reader, part))):
            return None, script
    brackets = rest.popleft()
    symbol = replace(script.symbol, sup=brackets.sup, marks=script.symbol.marks + brackets.marks)
    return at, script._replace(symbol=symbol, letters=letters)


def _is_predictor(reader: Reader, item: Item) -> bool:
    is_usual = item.name == r"\eta" and reader.may_be(item, Role.SPECIAL)
    return (
        bool(item.sub)
        and not (item.sup or item.marks)
        and (is_usual or reader.may_be(item, Role.PREDICTOR))
    )


def _as_linear_predictor(
    reader: Reader, part: Expression, letters: Pieces
) -> tuple[Estimate, Pieces] | None:
    """The point and the row of x_i'β, where that is the argument of a function with no row."""
    items = sorted(part[0].items, key=lambda x: reader.may_be(x, Role.DESIGN))
    if letters or len(part) > 1 or len(items) != 2 or part[0].negative:
        return None
    if not (
        items[1].sub and reader.may_be(items[1], Role.DESIGN) and reader.may_be(items[0], *POINTS)
    ):
        return None
    at = point(reader, (term_of([replace(items[0], marks=items[0].marks.strip("T'"))]),))
    return (at, pieces(items[1].sub)) if at else None


def point_of_row(reader: Reader, script: Script, given: Estimate | None) -> Estimate:
    if HAT in script.symbol.accents and "*" in script.symbol.marks:
        raise NotationError(NO_RESAMPLES)
    is_fit = HAT in script.symbol.accents or script.deleted
    if given or is_fit or reader.point:
        return reader.taken_at(given or (script.kept(reader).mle if is_fit else None))
    return reader.taken_at(unstated_point(reader))


def is_solution(reader: Reader) -> bool:
    """Whether the plain β of a likelihood's equations is declared as the MLE."""
    named = (x for x in reader.context.table if x.source is Provenance.LET and x.may_be([Role.MLE]))
    is_plain = any(x.spelling.name == r"\beta" and not x.spelling.detail for x in named)
    return is_plain and bool(rows_of_model(reader).family)


def unstated_point(reader: Reader) -> Estimate | None:
    """μ or W alone is at the claim's parameter. Where nothing has a hat, that may be the fit."""
    context, subject = reader.context, "a mean or weight with no point"
    bare = (
        replace(x, sub=(), sup=(), marks="") if reader.may_be(x, Role.PARAMETER) else x
        for x in context.items
    )
    if is_solution(reader):
        return reader.sample.mle
    free = (x for x in bare if reader.may_be(x, Role.PARAMETER, Role.ANY_POINT))
    points = list(dict.fromkeys(filter(None, (point(reader, (term_of([x]),)) for x in free))))
    places = (f"is at the claim's point number {k + 1}" for k in range(len(points)))
    at = points[context.choose(subject, *places)] if points[1:] else next(iter(points), None)
    if at and at.fit:
        answers = "is at the free point", "is at the target"
        return (
            None
            if Role.TARGET in context.roles and context.choose(subject, *answers, usual=2)
            else at
        )
    has_hats = any(HAT in x.accents and not reader.may_be(x, *POINTS) for x in context.items)
    is_open = not (at or has_hats or context.habits.is_vidonis or Role.TARGET in context.roles)
    if (
        is_open
        and reader.varied is None
        and context.choose(subject, "is at the target", "is at the fit")
    ):
        return reader.sample.mle
    return None
