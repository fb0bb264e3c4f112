"""What an expectation averages over, and under which law: its subscript, and what follows its bar.

In E_Z(x | Y) the subscript names the sample that is averaged, and Y is held fixed. In E_θ(x) the
subscript is a point, and the data are drawn from the model there.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from asymptote.algebra.terms import Label
from asymptote.calculus import nodes
from asymptote.calculus.kinds import Rows, Scheme, combined
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.samples import Weighted
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import pieces, text_in
from asymptote.checking.latex.syntax import (
    Expression,
    Item,
    items_within,
    lone_item,
    term_of,
)
from asymptote.checking.reading.choices import Doubt
from asymptote.checking.reading.reader import Reader
from asymptote.checking.reading.shapes import BLOCKS, ShapeError
from asymptote.checking.rules.inputs.data import data, listed_sample, unpacked, whole_sample
from asymptote.checking.rules.inputs.points import parameter_item, plugged_in, point, point_in
from asymptote.checking.symbols.guesses import let_line
from asymptote.checking.symbols.meanings import DATA, DATA_OR_ROWS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.checking.symbols.usual import LAWS
from asymptote.errors import ExpansionError, NotationError

_RANDOM_WEIGHTS = {Role.RANDOM_WEIGHTS, Role.MULTIPLIERS}


class MeanSubscript(NamedTuple):
    """What stands below an E: the point whose law it takes, and what it averages over."""

    at: Estimate | None = None
    names: tuple[Item, ...] = ()
    is_given: bool = False
    is_plain: bool = False


class NamedLaw(NamedTuple):
    """The true law; the model's `at` a point; or the empirical law."""

    at: Estimate | None = None
    is_empirical: bool = False


def law_named(reader: Reader, item: Item) -> NamedLaw | None:
    """F, P_θ, F_n or F̂; or the capital of a declared density."""
    if reader.may_be(item, Role.EMPIRICAL):
        return NamedLaw(is_empirical=True)
    lower = replace(item, name=item.name.lower())
    is_declared = any(reader.may_be(x, Role.DENSITY, Role.TRUE_DENSITY) for x in (item, lower))
    if item.name not in (*LAWS, r"\mathcal{D}") and not is_declared:
        return None
    if item.accents == (r"\hat",) or (reader.is_size(item.sub) and not item.accents):
        return NamedLaw(is_empirical=True)
    at = point_in(reader, item.sub)
    left_over = next((rest.sub for _, rest in reader.matches(item) if is_declared), item.sub)
    labels = [x for x in pieces(left_over) if x not in ("0", "*", ",", "|")]
    if item.accents or not (at or all(reader.may_be(Item(x, ()), *DATA_OR_ROWS) for x in labels)):
        raise NotationError(r"Expected a law such as F, P_0 or P_\theta.")
    return NamedLaw(at)


def subscript_of(reader: Reader, symbol: Symbol) -> MeanSubscript:
    """E_θ, E_Y, E_{Y_q}, E_w, E_0, E_g or E_{X ~ f_θ}."""
    if symbol.marks or text_in(symbol.sub) == "*":
        return MeanSubscript(names=(Item("w", symbol.tokens),), is_given=True)
    script = tuple(
        x._replace(text=",") if x.text in (r"\sim", "|", r"\mid") else x for x in symbol.sub
    )
    if not script:
        return MeanSubscript()
    if at := point_in(reader, script):
        first = reader.formula(script)[0].items[0]
        if at.fit and at.fit.rows and not reader.may_be(first, Role.PARAMETER):
            answers = "is under the fitted model", "is over the estimator's own distribution"
            is_correct = reader.sample.assumptions.correct
            if not is_correct or reader.context.choose("a mean with a fit below it", *answers):
                at = None
        return MeanSubscript(at, is_given=True, is_plain=reader.may_be(first, Role.PARAMETER))
    at, names = None, list[Item]()
    parts = tuple(x for part in reader.listed(script) for x in unpacked(reader, part))
    ends_with_law = any(x.text == r"\sim" for x in symbol.sub)
    for part in parts:
        first = part[0].items[0]
        if found := point(reader, part):
            if ends_with_law and part is parts[0] and not reader.context.settings.model:
                raise NotationError(
                    r"Expected a posterior's mean, as in E_{\theta \sim p(\theta|y)}."
                )
            at = found
        elif not (ends_with_law and part is parts[-1]) and (
            reader.table.may_also_be(first, Role.COPY)
            or reader.may_be(first, *DATA, Role.RESPONSE)
            or _schemes_named(reader, first.name + first.marks)
        ):
            names += [x for term in part for x in term.items]
        elif (law := law_named(reader, first)) and law.is_empirical and has_stars(reader):
            return MeanSubscript(names=(Item("w", symbol.tokens),), is_given=True)
        elif law and not law.is_empirical:
            inside = (point(reader, x) for item in part[0].items[1:] for x in item.parts)
            own = law.at or next(filter(None, inside), None)
            if own and first.name.islower():
                require_correct_model(reader.sample)
            at = own or at
        elif not reader.may_be(first, Role.DESIGN):
            raise NotationError(
                r"Expected a subscript such as \theta, Y, Z, Y_q or a declared density; or * for "
                f"the bootstrap. Or say `{let_line(first.letter, Role.TRUE_DENSITY)}`."
            )
    is_plain = bool(at) and at == point(reader, (term_of([parameter_item(reader)]),))
    is_plain &= not {*pieces(symbol.sub)} & {"0", "*"}
    return MeanSubscript(at, tuple(names), is_given=True, is_plain=is_plain)


def require_correct_model(sample: Observations) -> None:
    if not sample.population.assumptions.correct:
        raise NotationError(
            "This mean is under the model's own law. Expected the word `correct` after `check`; or "
            "for a mean under the true law, E_0."
        )


def under_the_law(
    reader: Reader, below: MeanSubscript, conditions: tuple[Expression, ...]
) -> tuple[Reader, nodes.Sources, Estimate | None]:
    """The reader of what is averaged, the sources that are held fixed, and any point of the law.

    A point that a definition was given, or by which it is differentiated, is a constant to the
    means within it. So they take new data: from the truth, or from the model at their own point.
    """
    context, at = reader.context, below.at
    fixed, is_correct = plugged_in(reader), reader.sample.assumptions.correct
    named = [x for item in below.names for x in _schemes_named(reader, item.name + item.marks)]
    if fixed & set(named):
        raise NotationError("Expected another subset or resample than that of the argument.")
    is_moved = reader.varied is not None or (reader.point and reader.point.fit)
    items = map(lone_item, conditions)
    is_plain = all(item and reader.may_be(item, Role.DESIGN) for item in items)
    if is_moved and is_correct and not below.is_given and is_plain:
        answers = "is under the true law", "is under the model's law at the parameter"
        # Either is usual, and the claim shows which is meant.
        if context.choose("a mean with no subscript", *answers, doubt=Doubt.EXISTENCE):
            at = reader.point or context.target
            below = below._replace(is_plain=True)
    if at and below.is_plain:  # the law moves with the parameter under a derivative
        at = reader.taken_at(at)
    if at and at.fit and (is_correct or at.fit.rows):
        drawn = context.copy("drawn", -reader.depth)
        fitted = reader.fitted or reader.sample if at.fit.rows and at != reader.point else drawn
        inner = replace(
            reader, data=drawn, fitted=fitted, one=context.any_observation(0).within(drawn)
        )
        return inner, fixed, at
    given = (x for x in map(lone_item, conditions) if x and not (x.sub and context.settings.model))
    is_given = any(whole_sample(reader, x) is reader.sample for x in given)
    is_of_data = not below.names or any(
        reader.may_be(x, Role.SAMPLE, Role.DATA) for x in below.names
    )
    if not fixed or is_given or not is_of_data:
        return reader, fixed, None
    new = context.copy("Y", len(reader.active) or -1)
    return replace(reader, data=new, fitted=new), fixed, None


def sources_averaged(reader: Reader, below: MeanSubscript, joint: nodes.Cumulant) -> nodes.Sources:
    """What the subscript of an expectation names. A bare E takes all but the subsets of a sum."""
    context = reader.context
    if not below.names:
        summed = {x for rows in reader.bound.values() for x in nodes.sources_of_rows(rows.rows)}
        schemes = set(nodes.schemes_among(joint.over))
        covered = schemes - summed if context.expectations_cover_subsets else set()
        context.averages_free_subset |= any(context.names.get(x) == "q" for x in covered)
        return joint.over - (schemes - covered) - _fits_held_fixed(reader, joint)
    over: set[nodes.Source] = set()
    for item in below.names:
        if item.name == "w" and context.roles & _RANDOM_WEIGHTS:  # as a star does too
            over.add(context.copy("random weights", -1).rows[0].sample)
        if schemes := _schemes_named(reader, item.name + item.marks):
            over |= schemes
        elif part := data(reader, (term_of([item]),), surely=True):
            over.add(part.rows[0].sample)
            if item.sub:
                _require_only(part, joint)
    return joint.over & over


def _fits_held_fixed(reader: Reader, joint: nodes.Cumulant) -> nodes.Sources:
    """The mean of log f(X; θ̂) over a new observation X may leave θ̂ as it is, or average it too."""
    context, data = reader.context, frozenset([reader.sample.rows[0].sample])
    is_new = any(context.names.get(source, "").partition("_")[0] == "X" for source in joint.over)
    if not (is_new and data <= joint.over):
        return frozenset()
    answers = "averages the fit too", "is over the new observation alone"
    held = context.choose(f"the mean at depth {reader.depth}", *answers, doubt=Doubt.EXISTENCE)
    return data if held else frozenset()


def _schemes_named(reader: Reader, name: str) -> set[Scheme]:
    """w is a resample. q is a subset, and also the partition into the folds q_1, q_2, ..."""
    parts = [name and reader.named_rows(name)]
    if name.rstrip("'") == "q" and reader.context.has_folds(name):
        parts.append(reader.context.folds(name)[0])
    if name == "w":  # and so are the single draws X_i^*
        parts += reader.context.once("draws", dict).values()
    return {part.scheme for part in parts if isinstance(part, Weighted)}


def _require_only(part: Observations, joint: nodes.Cumulant) -> None:
    """An expectation over some observations is one over all, if no others occur in it."""
    allowed = {x.selector for x in part.rows}
    number = part.rows[0].sample
    labels = {
        x.label for x in nodes.walk(joint) if isinstance(x, nodes.RowSum) and allowed & set(x.cells)
    }
    for node in nodes.every_node(joint):
        at = nodes.point_of(node)
        is_random = isinstance(node, nodes.Derivative) or getattr(node, "observed", False)
        for rows in (getattr(node, "rows", ()) if is_random else (), at.rows if at else ()):
            others = {x.selector for x in rows if x.sample == number}
            inside = all(isinstance(x, Label) and x in labels for x in others)
            if rows != part.rows and not inside:
                raise ExpansionError(
                    f"An expectation over {part!r} alone, of something that depends on other "
                    "observations too, cannot be expanded. Take it over the whole sample."
                )


def designs_given(
    reader: Reader, conditions: tuple[Expression, ...], cumulant: nodes.Cumulant
) -> frozenset[int]:
    """The samples whose covariates stand after the bar: all of them, or those of the only row."""
    leading = [condition[0].items[0] for condition in conditions]
    items = [x for x in leading if reader.may_be(x, Role.DESIGN)]
    has_covariates = bool(items)
    items = items or [x for x in leading if reader.may_be(x, Role.INSTRUMENTS)]
    if not items or not reader.sample.assumptions.iid:
        return frozenset()
    if any(x.name == r"\dots" for x in leading):  # as in x_1, ..., x_n
        return frozenset([reader.sample.rows[0].sample])
    rows = [reader.factor(deque([item])) for item in items]
    covariates = (reader.context.settings.covariates or 0) * has_covariates
    is_part = any(set(x.shape.axes) & set(BLOCKS) for x in rows)
    if len(items) < 2 if is_part else len(items) < covariates and not rows[0].shape.rank:
        raise NotationError("Expected all the covariates after the bar, as they are random.")
    sources = frozenset().union(*(nodes.sources(x.statistic.node) for x in rows))
    samples = frozenset(x for x in sources if isinstance(x, int))
    if 0 in cumulant.over and not samples & cumulant.over and not any(x.sub for x in items):
        raise ShapeError("Expected the covariates of the sample after the bar.")
    parts = list(nodes.walk(cumulant))
    labels = {x for x in nodes.sources(cumulant) if isinstance(x, Label) and x.serial > 0}
    has_others = labels - sources or any(nodes.point_of(x) for x in parts)
    if 0 in samples and has_others and all(item.sub for item in items):
        raise NotationError("Expected the whole design after the bar, as other rows are averaged.")
    return samples


def _is_design_or_constant(reader: Reader, condition: Expression) -> bool:
    """X, X = x, one of x_1, ..., x_n; or in a regression, what is not random, such as σ²."""
    items = [item for term in condition for item in term.items if item.name != "="]
    if all(reader.may_be(x, Role.DESIGN, Role.INSTRUMENTS) or x.name == r"\dots" for x in items):
        return len(items) == 1 or "=" in (x.name for x in condition[0].items)
    if not reader.context.settings.model or len(items) > 1 or items[0].name in ("q", "w"):
        return False
    node = reader.sum(condition).statistic.node
    return not nodes.randomness(node) or reader.may_be(items[0], Role.SD) > bool(items[0].accents)


def sources_given(reader: Reader, conditions: tuple[Expression, ...]) -> nodes.Sources:
    """A design is fixed anyway, and a point after the bar says under which law."""
    is_open = (x for x in conditions if not reader.may_be(x[0].items[0], Role.DESIGN))
    others, listed = listed_sample(
        reader, list(is_open if reader.context.settings.model else conditions)
    )
    found: set[nodes.Source] = {listed.rows[0].sample} if listed else set()
    for condition in others:
        item = lone_item(condition)
        if _is_design_or_constant(reader, condition) or point(reader, condition):
            continue
        if sample := whole_sample(reader, item):
            found.add(sample.rows[0].sample)
        elif item and not reader.context.settings.model and _gives_the_data(reader, item):
            found.add(reader.sample.rows[0].sample)
        elif (
            item
            and not (item.sub or item.sup)
            and (schemes := _schemes_named(reader, item.name + item.marks))
        ):
            found |= schemes
        else:
            raise NotationError("Expected a whole sample such as Y, or q, after the bar.")
    return frozenset(found)


def _gives_the_data(reader: Reader, item: Item) -> bool:
    """Beside a resample, so does the empirical law, or the letter of the observations."""
    law = law_named(reader, item)
    is_letter = item.is_bare and reader.may_be(item, Role.OBSERVATION)
    return has_stars(reader) and bool(is_letter or (law and law.is_empirical))


def has_stars(reader: Reader) -> bool:
    """Whether the claim shows a resample."""
    context = reader.context
    is_drawn = ("*" in x.marks and x.sub and reader.may_be(x, *DATA) for x in context.items)
    return context.habits.has_bootstrap or any(is_drawn) or bool(context.roles & _RANDOM_WEIGHTS)


def row_given(reader: Reader, conditions: tuple[Expression, ...]) -> Label | None:
    """The observation of E(T | Y_i)."""
    item = lone_item(conditions[0]) if len(conditions) == 1 else None
    if not item or not item.sub or not reader.may_be(item, Role.SAMPLE, Role.OBSERVATION):
        return None
    given = data(reader, conditions[0])
    if not given or given.rows[1:] or given.rows[0].sample:
        return None
    return label if isinstance(label := given.rows[0].selector, Label) else None


def with_argument_held(reader: Reader, brackets: Item) -> Reader | None:
    """In h_1(x) = E h(x, X_2) or h_1(X_1) = E{h(X_1, X_2) | X_1}, the X_2 is a new observation."""
    if not reader.active or not reader.sample.assumptions.iid or reader.context.settings.model:
        return None
    items = [x for x in items_within(brackets.parts[0]) if reader.may_be(x, *DATA)]
    own = [x for x in items if reader.may_be(x, Role.DATA)]
    after = [lone_item(x) for x in brackets.parts[1:]]
    is_held = own and all(x and reader.may_be(x, Role.DATA) for x in after or own)
    others = [x for x in items if x not in own]
    if not (is_held and others and (after or all(x.name.islower() for x in own))):
        return None
    if not all(x.name == own[0].name.upper() and text_in(x.sub) in ("", *"1234") for x in others):
        return None
    new = reader.context.copy("others", -reader.depth)
    rows = {f"i{k}": reader.context.observation(("other", reader.depth, k)) for k in range(5)}
    return replace(reader, data=new, bound={**reader.bound, **rows}, one=rows["i0"].within(new))


def with_other_rows_from(node: nodes.Node, kept: Label, copy: int) -> nodes.Node:
    """The statistic of a sample that has the kept observation, and the copy's others."""

    def mixed(rows: Rows) -> Rows:
        pieces = []
        for piece in rows:
            if piece.sample or piece.selector == kept:
                pieces.append(piece)
            elif piece.selector:
                raise NotationError("Given one observation, expected totals and fits, and no sum.")
            else:
                own = piece._replace(selector=kept)
                other = own._replace(sample=copy, weight=-piece.weight)
                pieces += [piece._replace(sample=copy), own, other]
        return combined(pieces)

    if 0 not in nodes.sources(node):
        return node
    if isinstance(node, nodes.Derivative) and not node.at and not node.rows[1:]:
        (piece,) = node.rows
        if isinstance(piece.selector, Label) and piece.selector != kept:  # it may be the kept one
            own = piece._replace(selector=kept)
            change = replace(node, rows=(own, own._replace(sample=copy, weight=-piece.weight)))
            if_kept = nodes.Product((nodes.Membership(piece.selector, kept), change))
            return nodes.Sum((replace(node, rows=(piece._replace(sample=copy),)), if_kept))
    node = node.with_children(lambda child: with_other_rows_from(child, kept, copy))
    if fit := nodes.point_of(node):
        if fit.adjustment:
            raise NotationError("Given one observation, expected no point but a plain fit.")
        node = nodes.with_point(node, replace(fit, rows=mixed(fit.rows)))
    if isinstance(node, nodes.Derivative | nodes.Inverse):
        return replace(node, rows=mixed(node.rows))
    return node
