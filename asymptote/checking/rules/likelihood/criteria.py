"""What an author minimises, if that is a loss of their own or has a penalty as large as it.

Such a criterion is any sum over the observations, as the log-likelihood of a wrong model is. So
the claim is read again with the whole criterion in that place, and its limit's optimum the target.
"""

from dataclasses import replace

import sympy as sp

from asymptote.algebra.coefficients import n, to_sympy
from asymptote.algebra.dominance import PROPORTIONAL
from asymptote.calculus import nodes
from asymptote.calculus.language.gradients import gradient
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate, letters_of
from asymptote.checking.reading.complaints import ReadAgain
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import rates
from asymptote.checking.rules.inputs.calls import count_of, expectation_over
from asymptote.checking.symbols.meanings import Role

# These have a meaning that rests on the log-likelihood's own fit or target.
_OF_THE_MODEL = {
    Role.LIKELIHOOD, Role.DENSITY, Role.INFORMATION, Role.SCORE_VARIANCE, Role.ESTIMATING,
    Role.MOMENT, Role.CUMULANT, Role.FLUCTUATION, Role.RESTRICTED, Role.INFLUENCE, Role.FUNCTIONAL,
}  # fmt: skip
_OF_A_LOGLIK = {
    Role.LOGLIK, Role.EXPECTED_LOGLIK, Role.SCORE, Role.HESSIAN, Role.OBSERVED_INFORMATION,
}  # fmt: skip


def _is_open(reader: Reader, taken: set[Role]) -> bool:
    context = reader.context
    is_plain = not context.settings.flags - {"iid"} and not context.roles & (_OF_THE_MODEL | taken)
    return is_plain and context.may_find_criterion and not context.criterion


def find_own_loss(reader: Reader, slope: Statistic, sign: int) -> None:
    """The slope has the gradient of one loss, or its mean, and the claim has no likelihood."""
    losses = {x.function for x in nodes.walk(slope.node) if isinstance(x, nodes.Derivative)}
    if len(losses) != 1 or reader.context.own_loss or not _is_open(reader, _OF_A_LOGLIK):
        return
    if name := losses.pop():
        own = reader.array(lambda x: reader.sample.derivative(x, of=name), 1).statistic
        term, value = next(iter(expectation_over(reader.sample, own).normal_form.as_dict().items()))
        if weight := slope.normal_form.as_dict().get(term):
            multiple = sign * sp.sign(to_sympy(weight / value).subs(n, 10**9))
            reader.context.own_loss = {name: multiple}
            reader.context.assumed.append(f"{name} as the fitted loss")
            raise ReadAgain


def find_large_penalty(reader: Reader, penalty: Statistic) -> None:
    """It is what the criterion adds to the log-likelihood, at the unknown point.

    Only a series needs this. It moves the target, so the claim must not name the old one.
    """
    context = reader.context
    is_exact = not (context.is_approximate or context.roles & {Role.REMAINDER, Role.LIMIT})
    if is_exact or reader.values or context.penalty is not None or context.has_plain_parameter:
        return
    if _is_open(reader, {Role.MLE, Role.TARGET}) and not nodes.sources(penalty.node):
        slope = gradient(penalty, "r")
        at_the_target = replace(slope, node=nodes.at_root(slope.node, None))
        if [x.at(PROPORTIONAL) for x in rates(at_the_target)] == [1]:
            context.penalty = penalty
            context.assumed.append("the target of the penalised criterion")
            raise ReadAgain


def fitted_derivative(reader: Reader, rows: Observations, letters: str, at: Estimate) -> Statistic:
    """Of the author's log-likelihood, which lacks any large penalty that ours holds."""
    whole, penalty = rows.derivative(letters, at), reader.context.penalty
    if penalty is None:
        return whole
    for letter in letters_of(letters):
        penalty = gradient(penalty, letter)
    share = replace(penalty, node=nodes.at_root(penalty.node, at.fit)) * (count_of(rows) / n)
    found: Statistic = whole - share
    return found
