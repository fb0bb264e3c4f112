"""Rules for a point as a value: the whole vector, or one component."""

from dataclasses import replace

from asymptote.checking.latex.scripts import is_letter, pieces
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Items, Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import Axis
from asymptote.checking.rules.inputs.points import located
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError


def coordinate(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A point as a vector; or one component, with its index below or above."""
    upper = pieces(symbol.sup)
    is_above = len(upper) == 1 and is_letter(upper[0])
    is_above &= upper != ["t"] or "t" in reader.context.letters.indices
    rank = 0 if (is_above or reader.is_scalar) and len(pieces(symbol.sub)) == 1 else 1
    if (found := located(reader, symbol, rest, rank)) is None:
        return None
    estimate, indices = found
    if symbol.role is Role.PARAMETER:
        estimate = reader.taken_at(estimate)
    marks = symbol.marks.replace("*", "").replace("'" * (symbol.role is Role.ADJUSTED), "")
    symbol = replace(symbol, marks=marks)
    if is_above and not indices:
        indices, symbol = upper, replace(symbol, sup=())
    if len(indices) > 1:
        raise NotationError("Expected one index, as in \\hat\\omega_r; or what this point is.")
    if indices and symbol.role is not Role.TARGET:
        _require_component(reader, symbol, indices[0])
    if part := symbol.meaning.part:
        whole = reader.array(estimate.__getitem__, 1)
        value = reader.entry(reader.block(whole, [Axis[part.name]]), indices)
    elif indices:
        value = Reading(reader.indexed(estimate.__getitem__, indices))
    else:
        value = _as_row_or_column(reader, reader.array(estimate.__getitem__, 1))
    if symbol.meaning.is_coefficient and (free := value.statistic.free):
        value = replace(value, value=reader.context.vocabulary.of_coefficients(value.value, *free))
    return reader.decorated(replace(value, origin=None if indices else estimate), symbol)


def _as_row_or_column(reader: Reader, vector: Reading) -> Reading:
    """A few authors make the parameter a row, which shows in where they put its transposes."""
    context = reader.context
    if not context.settings.model and any(x.is_bracket and "T" in x.marks for x in context.items):
        is_row = context.choose("the parameter", "is a column", "is a row")
        return vector.transposed() if is_row else vector
    return vector


def _require_component(reader: Reader, symbol: Symbol, index: str) -> None:
    """Where nothing is declared, θ̂₁ may be a second estimator, and not a component."""
    is_plain = symbol.role is Role.PARAMETER
    require_index(reader, index, also="1" * (is_plain and reader.is_scalar))
    context = reader.context
    is_settled = context.has_known_notation or symbol.is_declared
    if index.isdigit() and not is_settled:
        other = Role.ANY_POINT if is_plain else Role.MLE
        name = symbol.spelling._replace(below=(index,)).latex(symbol.letter)
        if context.choose(name, "a component", other, usual=2, doubt=Doubt.SYMBOL):
            raise NotationError(
                f"This may be a point of its own. For a component, declare the parameter with "
                f"`% asymptote let {symbol.letter} be the parameter`."
            )


def require_index(reader: Reader, letter: str, also: str) -> None:
    """A lone letter below a symbol may be a label, as in theta_J or l_x. So may `also` these."""
    is_unusual = reader.is_scalar and letter.isalpha() and letter not in "rstuv"
    if letter not in reader.letters and (letter.isupper() or is_unusual or letter in also):
        raise NotationError(f"Is {letter} a label? Expected its definition, or an index such as r.")
