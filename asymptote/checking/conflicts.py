"""Symbols that need one reading in one equation and another elsewhere."""

from typing import NamedTuple

from asymptote.checking.verdicts import Verdict


class Need(NamedTuple):
    """An equation holds only if an undeclared symbol has one of these meanings."""

    equation: str
    symbol: str
    meanings: set[str]


def needs_of(verdict: Verdict) -> list[Need]:
    equation = verdict.label or f"the equation on line {verdict.line}"
    holding = [reading.symbols for reading in verdict.readings if reading]
    needs = []
    for symbol in dict.fromkeys(x for symbols in holding for x in symbols):
        meanings = {x[symbol] for x in holding if symbol in x}
        if any(x.symbols.get(symbol) not in meanings for x in verdict.readings):
            needs.append(Need(equation, symbol, meanings))
    return needs


class Needs:
    """Those of the equations so far."""

    def __init__(self) -> None:
        self._earlier: dict[str, list[Need]] = {}

    def conflicts_on_adding(self, needs: list[Need]) -> tuple[str, ...]:
        conflicts = []
        for need in needs:
            earlier = self._earlier.setdefault(need.symbol, [])
            for other in [x for x in earlier if not x.meanings & need.meanings][:1]:
                conflicts.append(
                    f"This holds only if {need.symbol} is {' or '.join(sorted(need.meanings))}, "
                    f"but {other.equation} only if it is {' or '.join(sorted(other.meanings))}."
                )
            earlier.append(need)
        return tuple(conflicts)
