"""What a claim's symbols say of its regression, where its words do not.

β̂_1 may be a coordinate, a block or a slope, and E(x_i x_i') shows that the rows are random. Each
such finding is a further word, under which the claim is read again.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from asymptote.checking.latex.scripts import is_letter, pieces, text_in
from asymptote.checking.latex.syntax import Expression, Item, items_within, lone_item, parsed
from asymptote.checking.latex.typography import MATRIX
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.context import Context
from asymptote.checking.reading.numbered import (
    coefficient_letters,
)
from asymptote.checking.rules.regression.given_arrays import COVARIANCES, LIMITS, MATRICES
from asymptote.checking.rules.regression.scripts import deleted_in
from asymptote.checking.settings import (
    CORRELATED,
    ENDOGENOUS,
    FIXED_DESIGN,
    FLAT_PRIOR,
    FROM_ONE,
    FROM_ZERO,
    HETEROSKEDASTIC,
    HOMOSKEDASTIC,
    LEAST_SQUARES,
    NULL,
    NULLS,
    OMITTED,
    SEPARATE_INTERCEPT,
    SIMPLE,
    WEIGHTED,
    Settings,
)
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.descriptions import PRIOR
from asymptote.checking.symbols.meanings import ADDITIVE, LOW_MOMENTS, POINTS, Role
from asymptote.checking.symbols.table import Provenance
from asymptote.errors import ReadingError

_ONE_COLUMN = "d_interest = 1"
_MOMENTS = {*LOW_MOMENTS, Role.NORMAL, Role.CHI_SQUARE}


def implied_words(context: Context, states_law: bool) -> list[str]:
    """`states_law` if the claim says that something has a law, and not that it tends to one."""
    settings = context.settings
    is_settled = settings.is_numbered or 1 in (settings.dim, settings.dim_interest)
    words = [] if is_settled else _words_on_covariates(context)
    if letter := _covariate_left_out(context):
        context.interest_index, words = letter, [_ONE_COLUMN] * (not settings.dim_interest)
    if not words and settings.model == LEAST_SQUARES:
        if fixed := _words_given_the_design(context, states_law):
            return fixed
        words += _words_on_errors(context)
        if _is_bayesian(context):
            words.append("normal")
        elif states_law and not (context.sample.assumptions.iid or "normal" in settings.regression):
            words += _chosen(context, "the errors", [[], ["normal"]])
    words = [x for x in words if x not in settings.regression | settings.flags]
    if not words and not settings.regression & set(NULLS):
        words += _words_on_the_null(context)
    return words


def _covariate_left_out(context: Context) -> str | None:
    """The j of X_{-j} beside β_j. That column is the second block, and the others the first."""
    indices = {text_in(x.sub) for x in with_role(context, *POINTS)} & set("jkl")
    left_out = {deleted_in(x) for x in with_role(context, Role.DESIGN) if x.name.isupper()}
    return min((x for x in indices if x in left_out), default=None)


def with_role(context: Context, *roles: Role) -> list[Item]:
    items = context.once("items and exponents", lambda: list(_with_exponents(context)))
    return [x for x in items if context.table.may_be(x, *roles)]


def _with_exponents(context: Context) -> Iterator[Item]:
    for item in context.items:
        yield item
        if item.name == "e" and item.sup:
            with suppress(ReadingError):
                yield from items_within(parsed(item.sup, context.words))


def _is_turned(item: Item) -> bool:
    return bool(item.marks.strip("*"))


def has_blocks(context: Context) -> bool:
    """Whether X_1 and X_2 are groups of columns. With random rows, X_1 alone is the first row."""

    def found() -> bool:
        designs = with_role(context, Role.DESIGN)
        numbered = [x for x in designs if pieces(x.sub)[:1] in (["1"], ["2"])]
        hats = (x for x in with_role(context, Role.HAT_MATRIX) if x.name.isupper())
        projections = [x for x in hats if pieces(x.sub) in (["1"], ["2"], ["X1"], ["X2"])]
        numbered += projections
        numbered += [x for x in designs if _is_turned(x) and pieces(x.sub)[1:] in (["1"], ["2"])]
        if any(x.may_be([Role.DESIGN]) and x.meanings[0].value for x in context.table):
            return True
        if context.settings.is_numbered or any(x.name == r"\dots" for x in context.items):
            return False
        if any(pieces(x.sub) == ["1"] for x in with_role(context, Role.RESTRICTED)):
            return not context.settings.regression & set(NULLS) or bool(numbered)
        has_second = any("2" in pieces(x.sub) for x in numbered)
        has_parts = any(pieces(x.sub) in (["1"], ["2"]) for x in with_role(context, *POINTS))
        is_fixed = not context.sample.assumptions.iid
        is_matrix = any(x.name.isupper() for x in numbered) and is_fixed
        if is_matrix or projections or (numbered and (has_second or has_parts)):
            return True
        answers = "is the first observation", "is a block"
        is_open = any(x.name.isupper() for x in numbered)
        return is_open and bool(context.choose("X_1", *answers, doubt=Doubt.SHAPE))

    return context.once("has blocks", found)


def has_variance_block(context: Context) -> bool:
    """Whether a written matrix or vector of a normal likelihood has a part for the variance."""
    is_written = any(x.name == MATRIX[0] and x.separators in (",;,", ";") for x in context.items)
    has_both = Role.SD in context.roles and bool(context.roles & ADDITIVE)
    return is_written and has_both and _estimates_variance(context.settings)


def _estimates_variance(settings: Settings) -> bool:
    return settings.model == "gaussian" and "known variance" not in settings.regression


def _words_on_covariates(context: Context) -> list[str]:
    """With scalar covariates and numbered coefficients, as in β_0 + β_1 x_i."""
    settings = context.settings
    designs, points = with_role(context, Role.DESIGN), with_role(context, *POINTS)
    scripts = [pieces(x.sub)[:1] for x in points]
    numbers = {int(x[0]) for x in scripts if x and x[0].isdigit()}
    has_vectors = context.roles & (set(MATRICES) - {Role.INSTRUMENTS}) or any(
        map(_is_turned, designs + points + with_role(context, Role.INSTRUMENTS))
    )
    has_sum = Role.SUM in context.roles and any(x and is_letter(x[0]) for x in scripts)
    if context.roles & {Role.INTERCEPT, Role.SLOPE}:
        return [SEPARATE_INTERCEPT if has_vectors or has_sum else SIMPLE]
    if has_blocks(context) and len(coefficient_letters(context.table)) == 2:
        return _chosen(context, "the second block", [[], [_ONE_COLUMN]], Doubt.SHAPE)
    is_from_zero = any(pieces(x.sub)[1:] == ["=", "0"] for x in with_role(context, Role.SUM))
    has_intercept = any(pieces(x.sub)[:1] == ["0"] and not _is_turned(x) for x in points)
    if has_sum and (has_intercept or is_from_zero):  # as in β_0 + Σ_j β_j x_ij
        return _chosen(context, "the model", [[FROM_ZERO], [SEPARATE_INTERCEPT], []], Doubt.SHAPE)
    if has_sum:
        return []
    if 0 in numbers and any(x.name == r"\dots" for x in context.items) and not has_vectors:
        return [FROM_ZERO]
    if has_vectors and (numbers == {0} or len(coefficient_letters(context.table)) == 2):
        lists = ([*map(lone_item, x.parts)] for x in context.items if x.is_bracket)
        if any(sum(x in points for x in each) > 1 for each in lists):  # as in ℓ(β_0, β)
            return [SEPARATE_INTERCEPT]
        return _chosen(context, "the model", [[], [SEPARATE_INTERCEPT]], Doubt.SHAPE)
    if 0 in numbers and len(numbers) > 1 and not (has_blocks(context) and has_vectors):
        words = [_with_covariates(max(numbers))]
        # Beside matrices, β_0 and β_1 may be two points.
        return _chosen(context, "the model", [[], words]) if has_vectors else words
    is_written_out = any(not x.is_bracket and x.separators in (",;,", ";") for x in context.items)
    if is_written_out and not (has_blocks(context) or context.table.parts):
        words = [SIMPLE, *[FROM_ONE] * (2 in numbers)]
        return _chosen(
            context,
            "the model",
            [words, []][:: -1 if has_variance_block(context) else 1],
            Doubt.SHAPE,
        )
    if has_blocks(context) and (has_vectors or not numbers):
        return _chosen(context, "the second block", [[], [_ONE_COLUMN]], Doubt.SHAPE)
    if has_vectors or not (designs or numbers):
        return []
    # The general reading comes first. These count where its shapes do not fit, or it fails.
    options = list[list[str]]([[]])
    has_means = any(r"\bar" in x.accents for x in designs)
    if (last := max(numbers, default=0)) > 1:
        options += [[_with_covariates(last - 1), FROM_ONE], [_with_covariates(last)]]
    elif all(scripts) or has_means or len(coefficient_letters(context.table)) == 2:
        options.append([SIMPLE])
    has_intercept = bool(numbers) or has_means or "intercept" in settings.regression
    if not (has_intercept or _estimates_variance(settings) or settings.dim):
        options.append(["d = 1"])
    return _chosen(context, "the model", options)


def _with_covariates(count: int) -> str:
    return SIMPLE if count == 1 else f"{count} covariates"


def _chosen(
    context: Context, subject: str, options: list[list[str]], doubt: Doubt = Doubt.TYPING
) -> list[str]:
    answers = (f"has the words `{', '.join(x)}`" if x else "has no further words" for x in options)
    return options[context.choose(subject, *answers, doubt=doubt) if options[1:] else 0]


def _words_on_errors(context: Context) -> Iterator[str]:
    words, is_random = context.settings.regression, context.sample.assumptions.iid
    if exogeneity := _words_on_exogeneity(context):
        yield from exogeneity
        return
    if not is_random and (ENDOGENOUS in words or _has_mean_of_covariates(context)):
        yield "iid"
        return
    matrices = with_role(context, Role.MATRIX, Role.SYMMETRIC, *COVARIANCES)
    roles = {context.chosen(context.table.matches(x)[0][0], x).role for x in matrices}
    has_spreads = any(
        not x.accents and set(pieces(x.sub)) & set("ijkt1") for x in with_role(context, Role.SD)
    )
    if roles & set(COVARIANCES) and not (is_random or HETEROSKEDASTIC in words):
        yield CORRELATED
    elif has_spreads or roles & set(COVARIANCES):
        yield HETEROSKEDASTIC
    options: list[list[str]] = [[]]
    is_weighted = Role.WEIGHTS in context.roles or roles & set(COVARIANCES) or has_spreads
    if is_weighted and context.roles & {Role.MLE, Role.RESIDUALS, Role.FITTED}:
        options.append([WEIGHTED])
    if Role.WEIGHTS in context.roles and context.roles & _MOMENTS:
        options += [[*x, HETEROSKEDASTIC] for x in options]
    yield from _chosen(context, "the weighting", options)


def prior_in(context: Context) -> Definition | None:
    defined = (x.meanings[0].value for x in context.table if x.may_be([Role.DEFINED]))
    return next((x for x in defined if text_in(x.symbol.sub) == PRIOR), None)


def holds_responses(context: Context, conditions: Sequence[Expression]) -> bool:
    """Whether all the responses are among what stands after a bar."""
    firsts = (x[0].items[0] for x in conditions)
    return any(
        not (x.accents or x.marks or text_in(x.sub).strip("1:nN"))
        and context.table.may_be(x, Role.RESPONSE, Role.SAMPLE)
        for x in firsts
    )


def _is_bayesian(context: Context) -> bool:
    given = (x.parts[x.separators.index("|") + 1 :] for x in context.items if "|" in x.separators)
    has_prior = prior_in(context) or FLAT_PRIOR in context.settings.regression
    return bool(has_prior) and any(
        holds_responses(context, x) for x in (context.conditions, *given)
    )


def _words_given_the_design(context: Context, states_law: bool) -> list[str]:
    """An exact law is meant given the design, even if no bar says so; and then that is fixed."""
    words = context.settings.regression
    is_given = context.conditions or (states_law and "normal" in words) or _is_bayesian(context)
    needs_rows = words & {OMITTED, ENDOGENOUS} or _has_mean_of_covariates(context)
    has_instruments = _words_on_exogeneity(context) == [ENDOGENOUS]
    if not (is_given and context.sample.assumptions.iid) or needs_rows or has_instruments:
        return []
    is_equal = words & {"normal", HOMOSKEDASTIC} or Role.SD in context.roles
    return [FIXED_DESIGN, *[HETEROSKEDASTIC] * (not (is_equal or _is_bayesian(context)))]


def _words_on_exogeneity(context: Context) -> list[str]:
    """Instruments are there for endogenous covariates. That matters only to a mean or a limit."""
    settings = context.settings
    is_algebraic = not (context.is_approximate or context.roles & {*_MOMENTS, *LIMITS})
    if is_algebraic or (settings.flags | settings.regression) & {"correct", OMITTED, ENDOGENOUS}:
        return []
    declared = (x for x in context.table if x.source is Provenance.LET)
    has_instruments = any(x.may_be([Role.INSTRUMENTS]) for x in declared)
    if has_instruments or Role.INSTRUMENTS in context.roles or _ends_in_a_bias(context):
        return _chosen(context, "the regression", [[ENDOGENOUS], ["correct"]])
    return []


def _ends_in_a_bias(context: Context) -> bool:
    """No one concludes with β + Cov(x, ε)/Var(x) who takes that covariance for zero."""
    may_be = context.table.may_be
    items = items_within(context.conclusion if context.conclusion[1:] else ())
    for sign, after in pairwise(items):
        inside = list(items_within(sum(after.parts, ()))) if "|" not in after.separators else []
        if may_be(sign, Role.MEAN, Role.COVARIANCE) and len(inside) == 2:
            plain = (x for x in inside if not (x.sup or x.accents))
            has_errors = any(context.table.may_also_be(x, Role.ERRORS) for x in plain)
            if has_errors and any(may_be(x, Role.DESIGN) for x in inside):
                return True
    return False


def _has_mean_of_covariates(context: Context) -> bool:
    """As in E(x_i x_i'), which would be idle with a fixed design."""
    for sign, after in zip(context.items, context.items[1:], strict=False):
        if context.table.may_be(sign, Role.MEAN, Role.VARIANCE) and after.is_bracket:
            inside = [x for x in items_within(after.parts[0]) if not (x.parts or x.is_number)]
            if inside and all(context.table.may_be(x, Role.DESIGN) for x in inside):
                return True
    return False


def has_test_law(context: Context) -> bool:
    """Whether there is a chi-square, a t or an F. The author's own F may stand beside that."""
    is_ratio = (x.sub and context.table.may_also_be(x, Role.RATIO_LAW) for x in context.items)
    return bool(context.roles & {Role.RATIO_LAW, Role.CHI_SQUARE}) or any(is_ratio)


def _words_on_the_null(context: Context) -> list[str]:
    """A central law of a test is a claim about its null, unless the true coefficients show."""
    is_restricted = {Role.RESTRICTED, Role.VECTOR} <= context.roles and context.roles & {*MATRICES}
    if is_restricted and not context.roles & {Role.PARAMETER, Role.TARGET, *_MOMENTS}:
        return [NULL]  # the fit is then under Rβ = r, and no true value matters
    if context.roles & {Role.PARAMETER, Role.TARGET} or not has_test_law(context):
        return []
    is_ratio = Role.CHI_SQUARE not in context.roles
    has_part = has_blocks(context) or context.roles & {*MATRICES, Role.RESTRICTED}
    has_slopes = "intercept" in context.settings.regression
    is_offered = has_part or context.settings.covariates, has_slopes, is_ratio
    options = [[word] for word, offered in zip(NULLS, is_offered, strict=True) if offered]
    return _chosen(context, "the null", [[], *options], Doubt.EXISTENCE)
