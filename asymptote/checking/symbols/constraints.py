"""A `let` that ties a constant array down, as `let CX = I` does."""

from collections.abc import Sequence

from asymptote.checking.latex.atoms import Atom, atoms_of, atoms_within, outside_brackets
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.scripts import as_tokens
from asymptote.checking.latex.tokens import Tokens, around
from asymptote.checking.latex.typography import is_name, is_upright
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.sayings import Said

# The label of a definition whose formula is zero.
CONSTRAINT = "abides"
_ARRAYS = (Role.MATRIX, Role.SYMMETRIC, Role.VECTOR)


def with_constraints(said: Sequence[Said]) -> list[Said]:
    """The piece is still retyped, and its array gets a definition that says the same."""
    arrays = {
        x.symbol.name
        for x in said
        if isinstance(x, Declaration)
        and (x.meaning.role in _ARRAYS or (x.meaning.role is Role.CONSTANT and x.symbol.sub))
    }
    found: list[Said] = []
    for own in said:
        if isinstance(own, Declaration) or not arrays:
            found.append(own)
            continue
        piece, formula = own.piece, own.formula if isinstance(own, Rewrite) else own.right
        if not (formula and (array := _tied_down(piece, formula, arrays))):
            found.append(own)
            continue
        letter = next(x for x in piece[array.start : array.end] if x.text == array.text)
        label = as_tokens(["_", "{", *CONSTRAINT, *str(len(found)), "}"], letter)
        body = (*around("(", piece, ")"), *around("-(", formula, ")"))
        # Σ c_i is no piece of Σ c_i y_i.
        found += [Rewrite(piece, formula)] * (piece[0].text != r"\sum")
        found.append(Definition.of((letter, *label), body, is_declared=True))
    return found


def _tied_down(piece: Tokens, formula: Tokens, arrays: set[str]) -> Atom | None:
    """The piece must be a product or a sum, or the array's own square or transpose. If the formula
    has the array beside other symbols, it only retypes the piece."""
    atoms = atoms_of(piece)
    array = next((x for x in atoms if x.text in arrays and not x.accents), None)
    if not array or any(map(is_upright, piece)) or atoms[0].text in (r"\#", r"\dim"):  # its size
        return None
    letters = {x.text for x in atoms_of(formula) if is_name(x.text)}
    if any(x.text == array.text for x in atoms_within(atoms_of(formula))):
        is_alone = letters == {x.text for x in atoms if is_name(x.text)} == {array.text}
        return array if is_alone else None
    first, *others = outside_brackets(atoms)
    is_call = len(others) == 1 and others[0].opens and first is not array and is_name(first.text)
    return array if others and not is_call else None
