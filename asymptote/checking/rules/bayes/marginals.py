"""An integral over the nuisance parameters, with the interest parameters held.

It is an integral over the whole parameter, of which the integrand sees only the part that moves
the nuisance parameters. The rest gets a normal kernel, whose integral is divided out again. The
two parts are orthogonal in the information, so Laplace's series has its usual covariance.
"""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.reading import blocks
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.readings import Reading, logarithm, unless_zero
from asymptote.checking.reading.shapes import BLOCKS, ROW, Axis
from asymptote.checking.rules.bayes.exponents import moving_and_fixed
from asymptote.errors import NotationError
from asymptote.results.verbs import logdet


def over_the_nuisance(
    reader: Reader, held: Estimate, integrand: Callable[[Estimate], Reading]
) -> Reading:
    sample, context = reader.sample, reader.context
    unknown = Estimate(UNKNOWN, sample.population)
    exponent = integrand(unknown).log_factor
    if exponent is None or context.settings.model or reader.is_scalar:
        raise NotationError("Expected the likelihood as a factor, and a nuisance parameter.")
    # One draw for each integral, so that equal ones are seen to be equal.
    key = held, moving_and_fixed(exponent, unknown)[0].normal_form
    draw = context.once(("nuisance draw", *key), sample.posterior)

    def step(letter: str) -> Statistic:
        return (draw[letter] - context.target[letter]) ** 1

    def moved(letter: str) -> Statistic:
        inverse = sample.inverse_information(letter + "r84", nuisance=True)
        return (inverse * -sample.nu("r84r85") * step("r85")) ** 1

    ends = zip((held, context.target), BLOCKS, strict=True)
    start, other = (blocks.block(reader.array(x.__getitem__, 1), [y]).statistic for x, y in ends)
    at = sample.point(start + other + moved(ROW.letter))
    kernel = (step("r86") * sample.nu("r86r87") * (step("r87") - moved("r87"))) ** 1 / 2
    found = integrand(at)
    assert found.log_factor is not None
    moving, fixed = moving_and_fixed(found.log_factor, draw)
    (posterior,) = nodes.posteriors_in(kernel.node)
    body = nodes.Sum(((moving + kernel).node,))
    marginal = context.once(posterior, lambda: nodes.LogMarginal(posterior, body))
    information = -sample.nu("rs")
    volume = context.size_of(Axis.INTEREST) * logarithm(Reading(2 * sp.pi)).statistic
    volume += logdet(information, nuisance=True) - logdet(information)
    mean = replace(found, log_factor=None)
    if isinstance(mean.value, Statistic):
        mean = mean.mapped(lambda x: replace(x, node=nodes.averaged(marginal, x.node)))
    whole = Statistic(marginal, sample.population) + fixed - volume / 2
    return replace(mean, log_factor=unless_zero(whole))
