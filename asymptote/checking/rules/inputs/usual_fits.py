"""Whether a hat or a tilde that is not defined can be taken for the usual fit."""

from itertools import pairwise

from asymptote.checking.reading.reader import Reader
from asymptote.checking.symbols.meanings import Role
from asymptote.checking.symbols.table import Provenance, Symbol
from asymptote.errors import NotationError


def require_usual_fit(reader: Reader, symbol: Symbol) -> None:
    """Beside some symbols, the root of the whole score is not what the author means."""
    context, roles = reader.context, reader.context.roles
    if context.has_moment_function:
        raise NotationError(
            "Expected `the efficient GMM estimator`, `the GMM estimator with weight W`, or an "
            r"\arg\min. With as many moments as parameters, declare `the estimating function`."
        )
    if symbol.source < Provenance.DEFINITION and Role.UNBIASED_ESTIMATING in roles:
        doubt = "If this is the MLE, declare it so."
    elif symbol.role is Role.RESTRICTED and reader.sample.assumptions.estimating_function:
        doubt = "With no likelihood, there is no restricted MLE."
    elif "*" in symbol.marks and Role.RANDOM_WEIGHTS in roles:
        doubt = "A star alone marks a resample, which has no random weights."
    elif _has_two_steps(reader):
        doubt = "Each of two steps has an equation of its own."
    else:
        return
    raise NotationError(rf"{doubt} Expected words such as `the root of \sum_i g_i(\theta)`.")


def _has_two_steps(reader: Reader) -> bool:
    """Whether one part's estimating function is given that part alone. No joint fit has it so."""
    own = (x for x in reader.table if x.may_be([Role.ESTIMATING]) and x.meanings[0].part)
    names = {x.spelling.name for x in own} if reader.table.parts else set()
    calls = (b for a, b in pairwise(reader.context.items) if a.name in names and b.is_bracket)
    return any(len({*map(reader.table.part_in, x.parts)} - {None}) == 1 for x in calls)
