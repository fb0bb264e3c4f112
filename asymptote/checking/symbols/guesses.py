"""What an undeclared symbol looks like. This only ever words a suggestion, and decides nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator

from asymptote.checking.latex.scripts import is_letter, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item
from asymptote.checking.latex.typography import SUMS
from asymptote.checking.symbols.meanings import Meaning, Role


def guessed_roles(formulas: Iterable[Expression]) -> dict[str, Role]:
    """By the letter as it is typed. Only the likeliest letter is the size, or the parameter."""
    hints = Counter[tuple[str, Role]]()
    for formula in formulas:
        parts = [formula, *(part for item in items_within(formula) for part in item.parts)]
        for term in (term for part in parts for term in part):
            for place in range(len(term.items)):
                hints.update(_hints(*term.items[place : place + 3]))
    found: dict[str, Role] = {}
    for (letter, role), _ in hints.most_common():
        if role not in (Role.SIZE, Role.PARAMETER) or role not in found.values():
            found.setdefault(letter, role)
    return found


def _hints(item: Item, *after: Item) -> Iterator[tuple[str, Role]]:
    names = [x.name.lstrip("\\") for x in (item, *after)]
    if item.name in SUMS and is_letter(limit := text_in(item.sup)):
        if text_in(item.sub) in ("i=1", "t=1", "n=1", "i,j=1") and limit not in tuple("ijk"):
            yield limit, Role.SIZE
    elif item.name == r"\frac" and item.parts[1][0].items[0].name == r"\partial":
        yield from ((x.letter, Role.PARAMETER) for x in item.parts[1][0].items[1:2] if x.letter)
    elif item.name == r"\nabla" and len(item.sub) == 1:
        yield item.sub[0].dress or item.sub[0].text, Role.PARAMETER
    elif names[0] in ("log", "ln") and len(after) == 2 and after[1].separators:
        yield after[0].letter, Role.DENSITY
        first, last = (lone_item(after[1].parts[k]) for k in (0, -1))
        if first and last and after[1].separators[-1] in ";|":
            yield first.letter, Role.OBSERVATION
            yield last.letter, Role.PARAMETER
    elif item.accents == (r"\bar",) and item.name in ("X", "Y", "Z", "x", "y"):
        yield item.letter, Role.OBSERVATION
    elif "T" in item.marks.replace("'", "T") and names[1:2] == names[:1] and item.name.isupper():
        yield item.letter, Role.DESIGN


def let_line(symbol: str, role: str | Meaning | None) -> str:
    return f"% asymptote let {symbol} be {role or '...'}"
