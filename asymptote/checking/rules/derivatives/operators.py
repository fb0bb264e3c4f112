r"""Rules for the derivative of any expression: \partial_r, \nabla, Leibniz's fraction and primes.

The operand is read with the parameter left unknown, the language differentiates it, and the point
is put back. In ∂ℓ(θ̂)/∂θ it is the function's argument that varies, so the point is θ̂. Only where
the operand has several points, as in ∂{ℓ(θ) - ℓ(θ̂)}/∂θ, is it the one that the derivative names.
"""

from collections import deque
from dataclasses import replace
from functools import partial

from asymptote.algebra.coefficients import n
from asymptote.calculus import nodes
from asymptote.calculus.kinds import UNKNOWN
from asymptote.calculus.language.observations import Observations
from asymptote.calculus.language.statistic import Statistic
from asymptote.calculus.language.tensors import Estimate
from asymptote.checking.latex.scripts import as_tokens, pieces, text_in
from asymptote.checking.latex.syntax import Item, in_brackets, lone_item, term_of
from asymptote.checking.latex.tokens import written
from asymptote.checking.rates import StatedRemainder
from asymptote.checking.reading.reader import Items, Reader, catch_up, taken
from asymptote.checking.reading.readings import Reading
from asymptote.checking.reading.shapes import ROW, Axis
from asymptote.checking.reading.sizes import scaled, sizes
from asymptote.checking.rules.derivatives.differentiation import (
    Differentiation,
    one_derivative,
    with_point_put_back,
)
from asymptote.checking.rules.derivatives.omitted_constants import change_on_new_data
from asymptote.checking.rules.derivatives.reparametrisations import (
    by_other_parameter,
    other_parameter_in,
)
from asymptote.checking.rules.derivatives.signs import (
    acts_on_whole_product,
    order_of,
    steps_of_fraction,
    steps_of_sign,
)
from asymptote.checking.rules.inputs import variations
from asymptote.checking.rules.inputs.data import data
from asymptote.checking.rules.inputs.indices import DOTS, upper_indices, within_rank
from asymptote.checking.rules.inputs.points import depends_on_unknown, parameter_item, point
from asymptote.checking.rules.inputs.values import argument_of_values
from asymptote.checking.rules.inputs.weights import by_weights
from asymptote.checking.symbols.meanings import FUNCTIONS, Role
from asymptote.checking.symbols.table import Symbol
from asymptote.errors import NotationError
from asymptote.limits import budget

_TERMS_PER_NODE = 20
_FUNCTIONS = (*FUNCTIONS, Role.DEFINED)


def operator(reader: Reader, symbol: Symbol, rest: Items) -> Reading | None:
    """A sign or a fraction that differentiates what follows it, or what is above its line."""
    if found := _by_variable(reader, symbol, rest):
        return found
    if symbol.parts:
        steps, above = steps_of_fraction(reader, symbol)
        if above:
            # In ∂ log f/∂θ (x; θ) the arguments follow the fraction.
            is_open = (
                not above[-1].parts
                and rest
                and rest[0].is_bracket
                and are_arguments(reader, rest[0])
            )
            after = rest.popleft() if is_open else None
            above += [replace(after, sup=(), marks="")] if after else []
            value = differentiated(reader, steps, above, whole=True, is_leibniz=True)
            return reader.decorated(reader.decorated(value, replace(symbol, sub=())), after)
    elif symbol.role is Role.PARTIAL and upper_indices(symbol):
        return _inverse_hessian(reader, symbol, rest)
    else:
        steps = steps_of_sign(reader, symbol)
    while (
        rest
        and not rest[0].parts
        and (sign := reader.symbol(rest[0], [Role.PARTIAL, Role.GRADIENT]))
    ):
        if upper_indices(sign):
            break
        steps = steps_of_sign(reader, sign) + steps
        rest.popleft()
    if not rest:
        raise NotationError("Expected something to differentiate.")
    if found := _along_directions(reader, steps, rest):
        return found
    has_more = symbol.parts and any(reader.may_be(x, *_FUNCTIONS) for x in list(rest)[2:])
    whole = bool(has_more and acts_on_whole_product(reader))
    return differentiated(reader, steps, rest, whole, is_leibniz=bool(symbol.parts))


def _along_directions(reader: Reader, steps: list[Differentiation], rest: Items) -> Reading | None:
    """∇³g(θ)[u, v, w] is g_{rst} u_r v_s w_t. Three equal directions may be written u^{⊗3}."""
    start = 2 + reader.may_be(rest[0], Role.ELEMENTARY)
    if len(steps) < 2 or len(rest) <= start or any(x.letter or x.part for x in steps):
        return None
    if any(x.sup or x.marks for x in list(rest)[:start]):  # as in ∇²g(θ)^{-1}
        return None
    given = rest[start]
    inner = lone_item(given.parts[0]) if given.is_bracket and given.is_bare else None
    if given.is_bracket and given.is_bare and given.separators == "," * (len(steps) - 1):
        directions = list(given.parts)
    elif text_in((inner or given).sup) == rf"\otimes{len(steps)}" and (inner or steps[2:]):
        directions = [(term_of([replace(inner or given, sup=())]),)] * len(steps)
    else:
        return None
    letters = [f"r{60 + reader.depth}{k}" for k in range(len(steps))]  # which no author has
    function = deque(taken(rest, start))
    rest.popleft()
    indexed = [step._replace(letter=x) for step, x in zip(steps, letters, strict=True)]
    value = differentiated(reader, indexed, function, whole=True)
    for letter, direction in zip(letters, directions, strict=True):
        value = value * reader.entry(reader.sum(direction).whole(), [letter])
    return value.whole()


def _by_variable(reader: Reader, sign: Symbol, rest: Items) -> Reading | None:
    """d/dε, ∂²/∂δ∂δ' or ∇_δ; or ∂_b along a constant vector b."""
    if not sign.parts:
        named = Item(text_in(sign.sub), sign.tokens)
        if (
            sign.role is Role.PARTIAL
            and rest
            and not sign.sup
            and reader.may_be(named, Role.VECTOR)
        ):
            slope = differentiated(reader, [Differentiation(is_row=True)], rest)
            return (slope * reader.script(sign.sub)).whole()
        if sign.role is Role.GRADIENT and rest and not sign.sup and _is_weight(reader, named):
            return by_weights(reader, [named], deque(taken(rest)))
        is_variable = variations.is_variable(reader, named) and sign.role is Role.GRADIENT
        order = order_of(reader, sign.sup) if is_variable else 0
        return variations.by_variable(reader, named, order, rest) if order and rest else None
    (mark, *above), below = (part[0].items for part in sign.parts)
    variables = below[1::2]
    if variables and not above and len(rest) == 1 and _gives_a_value(reader, rest[0], variables[0]):
        # In ∂/∂t [g(t)]_{t=0}, it is the derivative that is taken there.
        brackets = rest.popleft()
        whole = in_brackets([sign.whole, replace(brackets, sub=())])
        return reader.factor(deque([replace(whole, sub=brackets.sub)]))
    if variables and all(_is_weight(reader, x) for x in variables):
        steps = [x for x in variables for _ in range(order_of(reader, x.sup))]
        if len(steps) != order_of(reader, mark.sup) or not (above or rest):
            raise NotationError("Expected a function, and an order that matches the variables.")
        operand = deque(above or taken(rest))
        return reader.decorated(by_weights(reader, steps, operand), sign)
    if len({x.name for x in variables}) != 1 or not variations.is_variable(reader, variables[0]):
        return None
    order = sum(order_of(reader, x.sup) for x in variables)
    if order != order_of(reader, mark.sup) or not (above or rest):
        raise NotationError("Expected a function, and an order that matches the variables.")
    found = variations.by_variable(reader, variables[0], order, deque(above) or rest)
    return reader.decorated(found, sign)


def _gives_a_value(reader: Reader, brackets: Item, variable: Item) -> bool:
    is_own = pieces(brackets.sub)[:2] == [variable.name, "="] and brackets.is_bracket
    return is_own and (_is_weight(reader, variable) or variations.is_variable(reader, variable))


def _is_weight(reader: Reader, item: Item) -> bool:
    return reader.may_be(item, Role.WEIGHTS) and not reader.context.settings.model


def are_arguments(reader: Reader, brackets: Item) -> bool:
    first = brackets.parts[0]
    is_plain = brackets.separators or point(reader, first) or data(reader, first)
    return bool(is_plain or argument_of_values(reader, first))


def _inverse_hessian(reader: Reader, sign: Symbol, rest: Items) -> Reading:
    r"""\partial^{rs} ℓ. With a tilde, it is the inverse of the nuisance block."""
    found = reader.factor(rest) if rest and not sign.sub else None
    node = found and not found.is_constant and found.statistic.node
    is_whole = isinstance(node, nodes.Derivative) and set(node.letters) <= {ROW.letter}
    if not found or not isinstance(node, nodes.Derivative) or not is_whole:
        raise NotationError(r"Expected the inverse Hessian alone, as in \partial^{rs} \ell.")
    population = reader.sample.population
    rows, at = Observations(node.rows, population), Estimate(node.at, population)
    build = partial(rows.inverse_hessian, at=at, nuisance=sign.accents == (r"\tilde",))
    return Reading(reader.indexed(build, pieces(sign.sup)))


def derivative_by_primes(reader: Reader, symbol: Symbol, rest: Items) -> Reading:
    """A function with primes or dots, by way of the function itself."""
    whole = symbol.whole
    count = symbol.marks.count("'") + sum(DOTS.get(x, 0) for x in symbol.accents)
    marks = whole.marks[::-1].replace("'", "", symbol.marks.count("'"))[::-1].replace("T", "")
    accents = tuple(x for x in whole.accents if x not in DOTS or x not in symbol.accents)
    operand = deque(
        [replace(whole, marks=marks, accents=accents, sup=whole.sup[len(symbol.sup) :])]
    )
    brackets = rest.popleft() if rest and rest[0].is_bracket else None
    operand += [replace(brackets, sup=(), marks="")] if brackets else []
    value = differentiated(reader, [Differentiation()] * count, operand)
    if brackets and operand:  # the brackets were a factor
        rest.appendleft(brackets)
        brackets = None
    value = reader.decorated(value, replace(symbol, marks="T" * ("T" in symbol.marks)))
    return reader.decorated(value, brackets)


def differentiated(
    reader: Reader,
    steps: list[Differentiation],
    items: Items,
    whole: bool = False,
    is_leibniz: bool = False,
) -> Reading:
    """The derivative of all the items; or of as many as it takes for the parameter to appear."""
    within_rank([""] * len(steps))
    steps = _by_own_argument(reader, steps, items)
    if not (is_leibniz or steps[0].per) and any(other_parameter_in(reader, x) for x in items):
        raise NotationError(r"By which parameter is this? Expected a fraction such as d\ell/d\phi.")
    outside = [] if whole else _scripts_of_derivative(reader, steps, items)
    is_plain = not any(x.letter or x.variable or is_leibniz for x in steps)
    found = variations.by_argument(reader, len(steps), items) if is_plain else None
    operand = found or by_parameter(reader, steps, items, whole, is_leibniz)
    for item in outside:
        operand = reader.entry(reader.decorated(operand, item), pieces(item.sub))
    return operand


def by_parameter(
    reader: Reader, steps: list[Differentiation], items: Items, whole: bool, is_leibniz: bool
) -> Reading:
    until = None if whole else _is_complete
    if reader.context.varies_data and reader.depth == 1:
        return change_on_new_data(reader, reader.product(items))
    points: list[Estimate] = []
    ahead = deque(items)
    operand = replace(reader, varied=points).product(ahead, until)
    named = _variable(reader, steps)
    is_free = any(x.variable and x.variable.role is Role.ANY_POINT for x in steps)
    unknown = Estimate(UNKNOWN, reader.sample.population)
    if named and (len(set(points)) > 1 or is_free):
        ahead, points = deque(items), [reader.moved.get(named, named)]
        moved = {**reader.moved, named: unknown}
        operand = replace(reader, varied=None, moved=moved).product(ahead, until)
    elif len(set(points)) > 1 or (is_leibniz and _is_total(reader, steps, points, items)):
        ahead, points = deque(items), [_parameter(reader)]
        operand = replace(reader, varied=None, point=unknown, implied=True).product(ahead, until)
    elif named and points == [reader.context.target] * len(points):  # ∂ℓ/∂θ̂ is taken at θ̂
        points = [named]
    elif is_leibniz and points and points[0].fit and points[0].fit.formula:
        _require_no_chain_rule(reader, list(items)[: len(items) - len(ahead)])
    if named and named.fit and set(points) == {named} and not operand.is_constant:
        moving = _with_point_varied(operand.statistic.node, named)
        operand = replace(operand, value=replace(operand.statistic, node=moving))
    catch_up(items, ahead)
    bounds: tuple[StatedRemainder, ...] = ()
    if reader.context.is_up_to_a_constant and reader.depth == 1 and operand.bounds:
        # The remainder of A ∝ B is a function of the step, whose slope is its size over the step's.
        step_size = 1 / n**2 if reader.context.has_fixed_size else reader.context.reach
        bounds = scaled(operand.bounds, sizes(1 / step_size))
        operand = replace(operand, bounds=())
    replace(operand, log_factor=None).plain("a function")
    for step in steps:
        # The product rule multiplies the size of an expression at each step.
        budget().spend(_TERMS_PER_NODE * sum(1 for _ in nodes.walk(operand.statistic.node)))
        operand = (by_other_parameter if step.per else one_derivative)(
            reader, operand.whole(), step
        )
    at = reader.taken_at(points[0]) if points else reader.context.target
    if operand.log_factor is not None:
        operand = replace(operand, log_factor=with_point_put_back(operand.log_factor, at))
    if not operand.is_zero:
        operand = replace(operand, value=with_point_put_back(operand.statistic, at))
    return replace(operand, bounds=bounds)


def _with_point_varied(node: nodes.Node, named: Estimate) -> nodes.Node:
    node = nodes.with_point(node, UNKNOWN) if nodes.point_of(node) == named.fit else node
    return node.with_children(lambda child: _with_point_varied(child, named))


def _by_own_argument(
    reader: Reader, steps: list[Differentiation], items: Items
) -> list[Differentiation]:
    """A prime or a bare ∇ on a function of ψ alone, such as a profile, is by ψ."""
    if reader.context.has_moment_function:
        return [x._replace(part=Axis.NUISANCE) for x in steps]
    brackets = items[1] if len(items) > 1 and items[1].is_bracket else None
    parts = set(map(reader.table.part_in, brackets.parts)) - {None} if brackets else set()
    if len(parts) != 1 or not (part := parts.pop()):
        return steps
    return [x._replace(part=x.part or Axis[part.name]) for x in steps]


def _is_total(
    reader: Reader, steps: list[Differentiation], points: list[Estimate], items: Items
) -> bool:
    """In the derivative of ℓ(ψ, λ̂_ψ) by ψ, the fit may move too."""
    is_held = points and points[0].fit and points[0].fit.restricted
    given = (lone_item(part) for item in items for part in item.parts)
    is_open = is_held and any(x and reader.may_be(x, Role.PARAMETER) for x in given)
    if not is_open or any(step.part is not Axis.INTEREST for step in steps):
        return False
    answers = "moves the restricted fit too", "is a partial derivative"
    return not reader.context.choose("the derivative by the interest parameter", *answers)


def _scripts_of_derivative(
    reader: Reader, steps: list[Differentiation], items: Items
) -> list[Item]:
    """Take off a function the scripts that belong to its derivative, as in ∇²ℓ(θ)^{-1} and ∇ℓᵀ."""
    start = int(reader.may_be(items[0], Role.ELEMENTARY))
    called = list(items)[start : start + 2]
    if not called or called[0].parts or not reader.may_be(called[0], *_FUNCTIONS):
        return []
    outside = []
    for place, item in enumerate(called, start):
        is_brackets = place > start and item.is_bracket and are_arguments(reader, item)
        marks = item.marks if is_brackets else "T" * ("T" in item.marks)
        is_power = bool(item.sup) and (is_brackets or (place == start and not upper_indices(item)))
        is_power &= not text_in(item.sup).startswith("(")
        is_of_array = text_in(item.sup) in ("-1", "t", r"\otimes2") or len(steps) == 2
        is_of_array &= not (reader.is_scalar or steps[0].letter)
        if is_power and not is_of_array:
            if steps[0].letter:
                raise NotationError(
                    "Is the power differentiated too? Expected brackets around a derivative."
                )
            answers = "is that of the derivative", "is differentiated too"
            is_power = not reader.context.choose(
                f"the power in {written(item.tokens)}", *answers, usual=2
            )
        sub, sup = item.sub * is_brackets, item.sup * is_power
        if place == start or is_brackets:
            outside.append(Item(item.name, item.tokens, sub=sub, sup=sup, marks=marks))
            left = item.marks.replace(marks, "")
            items[place] = replace(
                item, sub=item.sub[len(sub) :], sup=item.sup[len(sup) :], marks=left
            )
    return outside


def _variable(reader: Reader, steps: list[Differentiation]) -> Estimate | None:
    symbols = [x.variable for x in steps]
    if len({x and (x.spelling, x.face) for x in symbols}) > 1:
        raise NotationError("Expected all these derivatives by one point, or brackets between.")
    if not (symbol := symbols[0]):
        return None
    bare = replace(symbol.whole, marks=symbol.spelling.marks)
    sub, sup = (
        as_tokens(list(x), symbol.tokens[0]) for x in (symbol.spelling.below, symbol.spelling.above)
    )
    return point(replace(reader, moved={}), (term_of([replace(bare, sub=sub, sup=sup)]),))


def _parameter(reader: Reader) -> Estimate:
    return point(reader, (term_of([parameter_item(reader)]),)) or reader.context.target


def _require_no_chain_rule(reader: Reader, items: list[Item]) -> None:
    for part in (part for item in items if item.is_bracket for part in item.parts):
        terms = [x for x in part if any(reader.may_be(y, Role.PARAMETER) for y in x.items)]
        if any(x.negative or x.items[1:] for x in terms) and point(reader, part):
            raise NotationError(
                r"The chain rule is not applied. Expected \ell' or \ell_r at this point."
            )


def _is_complete(operand: Reading) -> bool:
    parts = [x for x in (operand.value, operand.log_factor) if isinstance(x, Statistic)]
    return not operand.shape.is_row and any(depends_on_unknown(x.node) for x in parts)
