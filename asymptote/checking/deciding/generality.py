"""Claims that are judged in a special case. A fault there is a fault, but a success is no proof."""

from collections.abc import Callable
from dataclasses import replace

from asymptote.calculus import nodes
from asymptote.calculus.kinds import ESTIMATING
from asymptote.checking.deciding.claims import EQUALS, Claim
from asymptote.checking.deciding.decisions import Decision
from asymptote.checking.rates import remainder_latex
from asymptote.checking.rules.inputs.values import TRANSFORMED, VALUE_OF, variables_in
from asymptote.checking.rules.likelihood.invariance import depends_on_coordinates, with_curved_null
from asymptote.checking.symbols.meanings import POINTS, Role

_NOT_INVARIANT = (
    "It holds if the restrictions are a multiple of the first coordinates, and is not decided for "
    "others, since a linear change of the parameter or of the restrictions changes it. A sum such "
    "as R I^{-1} R^T is unchanged, but R R^T or a single component is not."
)
_CURVED = (
    "It holds if the null is flat. That of a smooth restriction may be curved, which moves the "
    "restricted fit by O_p(1/n), and the claim is not decided to that order."
)
_TRANSFORMED = (
    r"It fails if a function of one observation, such as \log X_i, is a variable with no tie to "
    "the others. No more is known of it."
)
_ANY_WEIGHT = (
    "An exact claim may rest on which estimate the efficient weight is. Say so, with "
    "`the GMM estimator with weight ...`."
)
_ONLY_REGULAR = (
    "It holds for `a regular estimator`, but nothing is known of the limit of any estimator. Say "
    r"that instead, or give its limit, as in `let \sqrt{n}(T - \theta) \to N(0, V)`."
)
_UNTIED = (
    "It fails if the data's values have no tie to the parameter and its model, and none is known. "
    r"Define what is meant by them, as in `let \mu = E(X_i)` or `let \hat\mu = \bar X`."
)


def is_special(claim: Claim) -> bool:
    """Whether its restriction is judged in coordinates that are not as good as any."""
    settings = claim.theory.settings
    return settings.dim != 1 and depends_on_coordinates(claim.difference, settings.dim_interest)


def for_any_restriction(decide: Callable[[Claim], Decision], claim: Claim) -> Decision:
    decision = decide(claim)
    if decision.status != "holds":
        return decision
    if is_special(claim):
        return Decision("undecided", reason=_NOT_INVARIANT)
    curved = with_curved_null(claim.difference)
    if curved is not None and decide(replace(claim, difference=curved)).status != "holds":
        return Decision("undecided", reason=_CURVED)
    return decision


def for_an_exact_probability(decision: Decision, claim: Claim) -> Decision:
    """An equality with no remainder was compared only as far as a probability's series goes."""
    context = claim.context
    is_exact = claim.relation == EQUALS and not context.roles & {Role.REMAINDER, Role.LIMIT}
    if not (context.has_probability and is_exact and claim.bounds):
        return decision
    if decision.status != "holds":
        return replace(decision, status=decision.status.replace("remainder", "false"))
    are_both = claim.left.reading.bounds and claim.right.reading.bounds
    reason = f"The sides agree up to {remainder_latex(claim.bounds, False)}, where the series ends."
    return Decision("holds" if are_both else "undecided", reason=reason)


def for_any_data(decision: Decision, claim: Claim) -> Decision:
    """A fault may only show that nothing has said how the data's values bear on the model."""
    if decision.status not in ("false", "remainder"):
        return decision
    if claim.is_algebraic and any(x.name == "efficientgmm" for x in claim.context.items):
        return Decision("undecided", reason=_ANY_WEIGHT)
    if not (variables := variables_in(claim.difference)):
        return decision
    if len(variables) > 1 and any(x.startswith(VALUE_OF + TRANSFORMED) for x in variables):
        return Decision("undecided", reason=_TRANSFORMED)
    parts = list(nodes.every_node(claim.difference.node))
    if any(isinstance(x, nodes.ModelCumulant) for x in parts):  # as μ(θ) = E_θ(X) has
        return decision
    is_of_model = any(
        (isinstance(x, nodes.Derivative | nodes.Inverse) and x.function in (None, ESTIMATING))
        or getattr(nodes.point_of(x), "rows", ())
        for x in parts
    )
    if is_of_model or _names_a_point(claim):
        return Decision("undecided", reason=_UNTIED)
    return decision


def for_any_estimator(decision: Decision, claim: Claim) -> Decision:
    """It was judged as a regular one, so only what needs no series is shown."""
    is_any = any(x.value is Role.ANY_ESTIMATOR for x in claim.context.meanings.values())
    if not is_any or decision.status != "holds" or claim.theory.vanishes(claim.difference):
        return decision
    is_exact = not (claim.bounds or claim.context.is_approximate or claim.context.has_probability)
    if is_exact and "large n" not in (decision.reason or ""):
        return decision
    return Decision("undecided", reason=_ONLY_REGULAR)


def _names_a_point(claim: Claim) -> bool:
    return any(
        meaning.role in POINTS - {Role.INTERMEDIATE} for meaning in claim.context.meanings.values()
    )
