"""Claims that something grows without bound, by the sign of the terms that grow."""

from dataclasses import replace

from asymptote.calculus.language.statistic import Statistic
from asymptote.checking.deciding.claims import Claim, Side
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.deciding.inequalities import decided_inequality
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.sizes import growing_part

_FIXED = "The free point was held fixed, near the target but not at it."


def _sign(claim: Claim, value: Statistic) -> Decision:
    sides = Side("", Reading(value)), Side("0", Reading(0 * value))
    return decided_inequality(Claim(*sides, ">", (), value, "", claim.theory, claim.context))


def decided_divergence(claim: Claim) -> Decision:
    if (leading := growing_part(claim.difference, claim.context.steps)) is None:
        reason = "It stays bounded." if claim.right.infinity else "The sides are of one order."
        return Decision("false", reason=reason) if claim.diverges else Decision("holds")
    decision, reason = _sign(claim, leading), _FIXED if claim.context.steps else ""
    return Decision("holds", reason=reason or None) if decision.status == "holds" else decision


def for_sure_events(decision: Decision, claim: Claim) -> Decision:
    """A probability was read as 0 or 1 by a sign in one example. It must be that in all."""
    if any(_sign(claim, x).status != "holds" for x in claim.context.positive):
        return Decision("undecided", reason="Whether the event is sure depends on the model.")
    is_fixed = claim.context.positive and claim.context.steps and decision.status == "holds"
    return replace(decision, reason=_FIXED) if is_fixed else decision
