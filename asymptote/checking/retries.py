"""What is tried for a claim that cannot be read as it stands.

A definition is read as a symbol, which the rules know only where a value can stand. Elsewhere, as
for a point, an operator or an integrand, its formula is put in its place. And the rest of a chain
is judged without the sides that cannot be read.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.latex.atoms import atoms_of, atoms_within
from asymptote.checking.latex.rewrites import Rewrite, Rewriter
from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.tokens import Token, written
from asymptote.checking.latex.typography import usual
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.table import Provenance
from asymptote.checking.symbols.usual import table_of
from asymptote.checking.verdicts import Verdict, unread
from asymptote.errors import ReadingError

Judge: TypeAlias = Callable[[Chain, Settings], Verdict]

_HAS_CURE = re.compile("% asymptote|`check`|limit of")
_OF_REMAINDERS = {"O", "o", r"\lim", r"\dots"}


def with_definitions_in_place(judge: Judge, chain: Chain, settings: Settings) -> Verdict:
    """The verdict on the first form of the claim that can be read, or else on the claim.

    Another name for a symbol with scripts, as in `let r = y_i`, means just what that one would.
    And in A ∝ B it matters whether A is a logarithm.
    """
    verdict, glossary = judge(chain, settings), chain.glossary
    if verdict:
        return verdict
    own = [x for x in glossary.definitions if _can_be_replaced(x, glossary)]
    names = [x for x in own if len(atoms_of(x.right, glossary.words)) == 1]
    if not verdict.error:
        scripted = [x for x in names if atoms_of(x.right, glossary.words)[0].of("_")]
        chosen = own if chain.statement.as_logarithm else scripted + _numbered(chain, own)
        trials = (judge(x, settings) for x in _retyped(chain, settings, [chosen]))
        return next((x for x in trials if x), verdict)
    trials = (judge(x, settings) for x in _retyped(chain, settings, [names, own]))
    return next((x for x in trials if not x.error), verdict)


def _with_cure(verdict: Verdict) -> Verdict:
    """A message that names no `let` names the one that always works."""
    error = verdict.error
    if not error or isinstance(error, UnknownSymbolError) or _HAS_CURE.search(error.problem):
        return verdict
    problem = f"{error.problem} Any piece can be retyped, with `% asymptote let PIECE = FORMULA`."
    return unread(type(error)(*verdict.place, error.piece, problem), verdict.label)


def _numbered(chain: Chain, definitions: list[Definition]) -> list[Definition]:
    """Those whose index is given a number. With M_j defined by X_j, the X_2 may be a block."""
    sides = (atoms_of(tuple(x), chain.glossary.words) for x in chain.statement.sides)
    numbered = {
        atom.text
        for side in sides
        for atom in atoms_within(side)
        if any(x.text.isdigit() for part in atom.of("_") for x in part.atoms)
    }
    return [x for x in definitions if x.indices and x.symbol.name in numbered]


def _retyped(chain: Chain, settings: Settings, sets: list[list[Definition]]) -> Iterator[Chain]:
    """The claim with each set of definitions put in place, where that is something new."""
    glossary, statement = chain.glossary, chain.statement
    operators, tried = table_of(settings, ()), list[object]()
    for chosen in filter(None, sets):
        rewrites = {x: Rewrite(x.piece, x.right, is_of_symbol=True) for x in chosen}
        # One such as var(β̂) = ... says nothing of other variances.
        kept = [
            x
            for x in glossary.definitions
            if not (x in rewrites and x.arguments and operators.matches(x.symbol))
        ]
        try:
            retyped = _in_place(statement, glossary.rewriter([*rewrites.values()]))
            bodies = [
                glossary.rewriter([y for z, y in rewrites.items() if z is not x])(x.right)
                for x in kept
            ]
        except ReadingError:
            return
        tried += [] if tried else [(statement.sides, [x.right for x in kept])]
        if (retyped.sides, bodies) not in tried:
            tried.append((retyped.sides, bodies))
            definitions = [replace(x, right=y) for x, y in zip(kept, bodies, strict=True)]
            yield replace(
                chain, statement=retyped, glossary=replace(glossary, definitions=definitions)
            )


def _in_place(statement: Statement, rewriter: Rewriter) -> Statement:
    added = statement.as_logarithm and _in_place(statement.as_logarithm, rewriter)
    return replace(statement, sides=[[*rewriter(x)] for x in statement.sides], as_logarithm=added)


def _can_be_replaced(definition: Definition, glossary: Glossary) -> bool:
    """The formula of a declared function, such as the density, would lose its role. And d may be
    a differential."""
    is_declared = any(
        (x.symbol.name, x.symbol.accents) == (definition.symbol.name, definition.symbol.accents)
        for x in glossary.declarations
        if definition.arguments or definition.has_point_below
        if definition.right[0].text != definition.piece[0].text  # unlike p(y | M) = p(y)
    )
    is_plain = definition.source is not Provenance.DISPLAY and not definition.operand
    is_plain &= not _states_remainder(definition.right)
    return is_plain and not is_declared and written(definition.piece) != "d"


def with_readable_links(judge: Judge, chain: Chain, settings: Settings) -> Verdict:
    """If a = b = c has a b that cannot be read, it is still false if a = c is."""
    verdict = found = _with_cure(judge(chain, settings))
    problems: list[ReadingError] = []
    while found.error and (shorter := _without_side(chain, found.error)):
        problems.append(found.error)
        chain, found = shorter, judge(shorter, settings)
    if not problems:
        return verdict
    problems += [found.error] if found.error else []
    others = tuple(map(unread, {(x.piece, x.problem): x for x in problems[::-1]}.values()))[::-1]
    links = () if found.error or found.readings else found.links or (found,)
    # Only the side that was left out may show that an "= 0" is an equation to solve.
    is_solved = written(tuple(chain.statement.sides[-1])) == "0"
    is_equality = all(usual(x.text) == EQUALS for x in chain.statement.signs)
    if found.status == "false" and is_equality and not is_solved:
        return replace(found, links=(*others, *links))
    return replace(verdict, links=(*others, *links)) if links or others[1:] else verdict


def _without_side(chain: Chain, error: ReadingError) -> Chain | None:
    """The chain without the side of the error, if what is left still follows from it."""
    sides, signs = chain.statement.sides, chain.statement.signs
    place = error.file, error.line, error.column
    number = next((k for k, side in enumerate(sides) if any(x.place == place for x in side)), None)
    if number is None or len(sides) < 3 or chain.statement.as_logarithm:
        return None
    beside = [k for k in (number - 1, number) if 0 <= k < len(signs)]
    equal = [k for k in beside if usual(signs[k].text) == EQUALS]
    is_exact = not _states_remainder(sides[number]) or number == len(signs)
    if not (equal or number == len(signs)) or not is_exact:
        return None
    lost = (equal or beside)[-1]
    statement = replace(
        chain.statement,
        sides=sides[:number] + sides[number + 1 :],
        signs=signs[:lost] + signs[lost + 1 :],
    )
    return replace(chain, statement=statement)


def _states_remainder(side: Sequence[Token]) -> bool:
    return any(usual(x.text) in _OF_REMAINDERS for x in side)
