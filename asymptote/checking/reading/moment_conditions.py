"""A moment function, which may have more components than there are parameters.

Any q moments of p parameters become square once q - p further parameters shift them. So they are
held as an estimating function, whose nuisance parameters are the author's. Its interest parameters
stay at their target, and are as many as the overidentifying restrictions.
"""

from dataclasses import replace

from asymptote.checking.latex.statements import Statement
from asymptote.checking.latex.syntax import Item, formula_of, term_of
from asymptote.checking.latex.tokens import Tokens, spelled, unreadable
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.meanings import PARTS, POINTS, Meaning, Role

_OF_A_NULL = (Role.RESTRICTION, Role.RESTRICTION_MATRIX, Role.CONTRASTS, Role.RESTRICTIONS)


def with_moments_as_blocks(
    statement: Statement, glossary: Glossary, settings: Settings
) -> tuple[Glossary, Settings]:
    """They are unchanged, unless the claim or one of its definitions has a moment function."""
    declared = glossary.declarations
    functions = [x.symbol for x in declared if x.meaning.role is Role.MOMENT_FUNCTION]
    if not functions:
        return glossary, settings
    typed = [tuple(side) for side in statement.sides if side]
    typed += [x.right for x in glossary.reached_from([(term_of([Item("", x)]),) for x in typed])]
    counts = [x.symbol for x in declared if x.meaning.role is Role.MOMENT_COUNT]
    if not (_is_used(functions + counts, typed) or any("gmm" in spelled(x) for x in typed)):
        return glossary, settings
    if settings.dim or settings.model or any(x.meaning.role in PARTS for x in declared):
        raise unreadable(
            functions[0].tokens,
            "A moment function goes with no `d =`, no `model =` and no nuisance parameter. If "
            "there are as many moments as parameters, declare `the estimating function`.",
        )
    nulls = [x.symbol for x in declared if x.meaning.role in _OF_A_NULL]
    if _is_used(nulls, typed):
        raise unreadable(
            nulls[0].tokens,
            "Beside a moment function, no restriction on the parameter is read. The "
            "overidentifying ones are `the number of moments` less `the dimension`.",
        )
    found = list(map(_as_block, declared))
    if not any(x.meaning.role is Role.NUISANCE for x in found):
        points = (x.symbol for x in declared if x.meaning.role in POINTS)
        own = next(points, formula_of(r"\theta")[0].items[0])
        letter = own.letter_alone
        found.append(Declaration(letter, Meaning(Role.NUISANCE)))
    settings = replace(settings, flags=settings.flags - {"correct"})  # the moments are, anyway
    return replace(glossary, declarations=found), settings.with_words("estimating function")


def _is_used(symbols: list[Item], typed: list[Tokens]) -> bool:
    names = {token.text for x in typed for token in x}
    words = (spelled(x.tokens) for x in symbols if x.name[1:])
    is_named = any(x.letter in names or x.name in names for x in symbols)
    return is_named or any(word in spelled(x) for word in words for x in typed)


def _as_block(declaration: Declaration) -> Declaration:
    meaning = declaration.meaning
    if meaning.role is Role.MOMENT_FUNCTION:
        meaning = replace(meaning, role=Role.ESTIMATING, value=Role.MOMENT_FUNCTION)
    elif meaning.role is Role.WEIGHTS:  # as in `the weight matrix`
        meaning = Meaning(Role.SYMMETRIC)
    elif meaning.role in (Role.PARAMETER, Role.COEFFICIENTS):
        meaning = Meaning(Role.NUISANCE)
    return replace(declaration, meaning=meaning)
