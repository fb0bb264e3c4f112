"""Points that a claim leaves open: any one near the target, or one between two others."""

from itertools import combinations

import sympy as sp

from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading
from asymptote.checking.symbols.meanings import Role
from asymptote.errors import NotationError


def any_point(reader: Reader) -> Estimate:
    """The target plus h/√n, for a constant vector h of its own."""
    context = reader.context
    step = context.vector(f"h{len(context.vectors) or ''}")
    context.has_free_point = True
    context.steps.add(step.name)
    return context.sample.point(context.target["r"] + step["r"] * context.reach)


def near_point(reader: Reader) -> Estimate | None:
    """A Taylor series may be meant for a fixed n, as its point tends to the one other point."""
    context, answers = reader.context, ("is within the range of the MLE", "is closer")
    others = context.roles & {Role.MLE, Role.TARGET}
    if not context.may_fix_size or others == {Role.MLE, Role.TARGET}:
        return None
    if not context.choose("a free point", *answers, doubt=Doubt.EXISTENCE):
        return None
    centre = context.sample.mle if Role.MLE in others else context.target
    step = context.small(Reading(context.vector(f"h{len(context.vectors) or ''}")["r"]))
    return context.sample.point(centre["r"] + step.statistic)


def between(context: Context, letter: str, ends: dict[str, Estimate]) -> Estimate:
    """On the line between some two of the ends."""
    if not (pairs := list(combinations(ends, 2))):
        raise NotationError("Expected the two points between which this one lies.")
    answers = (f"lies between {first} and {second}" for first, second in pairs)
    pair = pairs[context.choose(letter, *answers, doubt=Doubt.EXISTENCE) if pairs[1:] else 0]
    start, end = (ends[name]["r"] for name in pair)
    number = len(context.positions)
    context.positions.append(sp.Symbol(f"t{number + 1}"))
    position = (context.known_positions or context.positions)[number]
    return context.sample.point((1 - position) * start + position * end)
