"""What the text after `let` says: a declaration, a definition or a piece to retype."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import TypeAlias

from asymptote.checking.latex.atoms import atoms_of
from asymptote.checking.latex.rewrites import Rewrite
from asymptote.checking.latex.rows import SIGNS, brackets_opened, rows
from asymptote.checking.latex.statements import statements
from asymptote.checking.latex.syntax import Item, compound, parsed
from asymptote.checking.latex.tokens import Token, Tokens, spelled, unreadable, word_in, written
from asymptote.checking.latex.typography import MATRIX, WITH_LIMITS, usual, visible
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.decompositions import factors_declared
from asymptote.checking.symbols.definitions import Definition, as_phrase, word_of
from asymptote.checking.symbols.descriptions import filled, limit_declared, prior_declared
from asymptote.checking.symbols.meanings import COUNTS, POINTS, Meaning, Role
from asymptote.checking.symbols.phrases import nearest_phrases
from asymptote.checking.symbols.wording import ALSO_NUMBERS, Wording, as_list, has_words
from asymptote.errors import ReadingError

_IGNORED = re.compile(r"(ignored|dropped|omitted|prose|(only)?(alabel|(?P<many>labels)))\.?")
_VERBS = ("be", "is", "are", "denote", "denotes", "stand for", "stands for", "represent")
_ACTS = {"solve": "root", **{f"m{x}imi{y}e": f"m{x}imiser" for x in ("ax", "in") for y in "sz"}}
_ASIDE = re.compile(
    r"[.,]|\\in(\\mathbb\{R\}|\\Theta|\\R)[^,=()]*"
    r"|(,an?|,?of(size|dimension|length))\w((\\times|x)\w)?(-?(dimensional)?(vector|matrix))?\.?"
)

Said: TypeAlias = Declaration | Definition | Rewrite


def declarations_in(
    mark: Token,
    text: Tokens,
    earlier: Sequence[Said] = (),
    retyped: Callable[[Tokens], Tokens] = tuple,
) -> list[Said]:
    """What follows one `let`: symbols, `be` and a phrase; or an equation that defines a piece.

    Its mathematics is first `retyped` without the labels that are ignored. Its words may name the
    symbols of `earlier` lets.
    """
    known = [x for x in earlier[::-1] if not isinstance(x, Rewrite)]
    verb, sign = word_in(text, *_VERBS, *_ACTS), word_in(text, "=", ":=")
    if not verb and sign and re.match("(the|an?) [A-Za-z]{3}", written(text[sign.stop :])):
        verb = sign
    if verb:
        subject, phrase = text[: verb.start], text[verb.stop :]
        if (clause := word_in(phrase, "and")) and word_in(phrase[clause.stop :], *_VERBS):
            first = declarations_in(mark, text[: verb.stop + clause.start], earlier, retyped)
            return first + declarations_in(mark, phrase[clause.stop :], [*earlier, *first], retyped)
        if act := _ACTS.get(written(text[verb])):
            phrase = filled(f"the {act} of A", {"A": phrase}, mark)
        if not sign or sign.start >= verb.start:
            return _declared(subject, phrase, Wording(known), retyped)
        # In "let S = ... be the score" the formula counts, so the words need not be known.
        meaning, own = Wording(known).role(phrase), declarations_in(mark, subject, (), retyped)
        named = [x.symbol for x in own if isinstance(x, Definition) and x.arguments]
        return [*(Declaration(x, meaning) for x in named if meaning), *own]
    if lets := limit_declared(text):
        return [x for let in lets for x in declarations_in(mark, let, (), retyped)]
    if prior := prior_declared(text):
        return [prior]
    if not any(usual(token.text) == "=" for token in text):
        raise unreadable(
            text or [mark], "Expected `let SYMBOL be WORDS` or `let SYMBOL = FORMULA`."
        )
    return [_defined(left, right) for left, right in _equations(text, retyped)]


def _declared(
    subject: Tokens, phrase: Tokens, wording: Wording, retyped: Callable[[Tokens], Tokens]
) -> list[Said]:
    if labels := _IGNORED.fullmatch(spelled(phrase)):
        piece = _as_shown(subject)
        return [Rewrite(x) for x in (_listed(piece) if labels["many"] else [piece])]
    if factors := factors_declared(subject, phrase):
        return [*factors]
    subject, phrase = _without_aside(as_list(subject)), _without_aside(phrase)
    if written(phrase).startswith("its ") and wording.earlier:
        phrase = filled(
            "A of B", {"A": phrase[3:], "B": wording.earlier[0].symbol.tokens}, phrase[0]
        )
    meaning = wording.role(phrase)
    is_conditional = any(usual(x.text) == "|" for x in subject)
    if is_conditional and re.fullmatch("the posterior( density| distribution)?", written(phrase)):
        meaning = Meaning(Role.PRIOR)  # whose letter it has
    if meaning in (None, *ALSO_NUMBERS) and (formula := wording.formula(phrase, subject)):
        return [*wording.hidden, _defined(retyped(_as_shown(subject)), retyped(formula))]
    if not meaning:
        near = " or ".join(f"`{x}`" for x in nearest_phrases(written(phrase)))
        problem = "Expected words such as `the mean score`. " + f"Did you mean {near}? " * bool(
            near
        )
        cure = f"Anything else is declared by a formula, as in `let {written(subject)} = FORMULA`."
        raise unreadable(phrase, problem + cure)
    if meaning.role is Role.RESTRICTED and (own := wording.at_interest(subject)):
        return [_defined(_as_shown(subject), own)]
    if meaning.role in COUNTS and spelled(subject).endswith(")"):  # as in rank(X)
        return [Declaration(parsed(as_phrase(retyped(visible(subject))))[0].items[0], meaning)]
    if blocks := _blocks(subject, meaning):
        return [*blocks]
    return [
        Declaration(
            compound([symbol, after]) if after and meaning.role in POINTS else symbol, meaning
        )
        for symbol, after in _symbols(retyped(visible(subject)))
    ]


def _without_aside(phrase: Tokens) -> Tokens:
    """Without a stop or a size at its end, as in "the score, a p × 1 vector" or "θ ∈ Θ"."""
    ends = (k for k in range(1, len(phrase)) if _ASIDE.fullmatch(spelled(phrase[k:])))
    return phrase[: next(ends, None)]


def _as_shown(piece: Tokens) -> Tokens:
    shown = tuple(x for row in rows(piece) for x in (*row.tokens, *visible(tuple(row.remark))))
    if not shown:
        raise unreadable(piece, "Expected a piece that shows on the page.")
    return shown


def _equations(text: Tokens, retyped: Callable[[Tokens], Tokens]) -> list[tuple[Tokens, Tokens]]:
    """In a = b = c, both a and b name c. A piece may also be half of a bracket, or a list."""
    try:
        found = [x.checked_sides() for x in statements(text, retyped=retyped)]
    except ReadingError:
        depths = accumulate((x.text == "{") - (x.text == "}") for x in text)
        signs = [k for k, depth in enumerate(depths) if not depth and text[k].text == "="]
        if len(signs) != 1 or signs[0] in (0, len(text) - 1):
            raise
        found = [[retyped(_as_shown(x)) for x in (text[: signs[0]], text[signs[0] + 1 :])]]
        if spelled(found[0][1][:1]) not in ("_", "^"):
            parsed(found[0][1])
    return [(side, sides[-1]) for sides in found for side in sides[:-1]]


def _defined(left: Tokens, right: Tokens) -> Definition | Rewrite:
    """What is no symbol with its arguments is retyped wherever it stands."""
    # As in XX = X'X, it may only mend the transposes of a product.
    letters = [[x.text for x in atoms_of(side) if not x.opens] for side in (left, right)]
    is_mended = letters[0] == letters[1] and bool(letters[0][1:])
    placeholders = [set(re.findall(r"#\d*", spelled(side))) for side in (left, right)]
    if placeholders[1] - placeholders[0] or re.fullmatch(r"[#\d{}]*#[#\d{}]*", spelled(left)):
        raise unreadable(
            left, "Expected a piece that has each #1 of its formula, and something else."
        )
    is_sign = left[0].text in WITH_LIMITS or usual(spelled(right)) in SIGNS
    with suppress(ReadingError):
        if not (is_mended or is_sign) and not placeholders[0]:
            definition = Definition.of(left, right, is_declared=True)
            # In n(a - b), the brackets hold no variable.
            if not any(x[1:] or x[0].negative for x in definition.arguments):
                return definition
    if has_words(left):
        raise unreadable(left, "Expected `let SYMBOL be WORDS`, or a piece of a formula before =.")
    return Rewrite(left, right)


def _blocks(text: Tokens, meaning: Meaning) -> list[Declaration | Definition]:
    """The two symbols of a design [X D] or of its coefficients. That of [1 X] has one."""
    tokens = tuple(x for side in statements(text)[0].sides for x in side)
    is_pair = meaning.role is Role.DESIGN or (
        meaning.role is Role.COEFFICIENTS and spelled(tokens[:1]) != "("
    )
    if not (is_pair and tokens and tokens[0].text in ("(", "[", MATRIX[0])):
        return []
    symbols = [x for part in parsed(tokens)[0].items[0].parts for x in part[0].items]
    if len(symbols) != 2 or any(x.parts for x in symbols):
        raise unreadable(tokens, "Expected two blocks, as in [X, D].")
    first, second = (replace(x, marks="") for x in symbols)
    if meaning.role is Role.COEFFICIENTS and first.name == second.name:  # told by their labels
        return [
            Declaration(first, Meaning(Role.NUISANCE)),
            Declaration(second, Meaning(Role.INTEREST)),
        ]
    if meaning.role is Role.COEFFICIENTS:
        return [Declaration(first, meaning), Declaration(second, meaning)]
    if first.is_number:
        return [Declaration(second, meaning)]
    return [Declaration(x, replace(meaning, value=k)) for k, x in (("1", first), ("2", second))]


def _listed(tokens: Tokens) -> Iterator[Tokens]:
    """What the commas outside brackets part."""
    start, depth = 0, 0
    for place, token in enumerate([*tokens, *(x._replace(text=",") for x in tokens[-1:])]):
        depth += brackets_opened([token])
        if token.text == "," and not depth:
            part, start = tokens[start:place], place + 1
            yield from [part] * bool(part and usual(spelled(part)) != r"\dots")


def _symbols(tokens: Tokens) -> Iterator[tuple[Item, Item | None]]:
    """Each of X, Y or f(x; a), and its brackets. A pair (X, Y) declares both."""
    first = next(_listed(tokens), ())
    if any(usual(x.text) == r"\dots" for x in tokens) and spelled(first).endswith("_1"):
        tokens = (*first[:-1], first[-1]._replace(text="i", dress=""))  # as in X_1, ..., X_n
    for part in _listed(tokens[1:-1] if spelled(tokens[:1] + tokens[-1:]) == "()" else tokens):
        try:
            (negative, (symbol, *after), _), *others = parsed(part, [word_of(part)])
        except ReadingError:
            (negative, (symbol, *after), _), *others = parsed(as_phrase(part))
        if negative or others:
            raise unreadable(part, "Expected one symbol before `be`.")
        if symbol.parts or after[1:] or not all(x.parts for x in after):  # such as Δθ
            symbol, after = parsed(as_phrase(part))[0].items[0], []
        yield symbol, next(iter(after), None)
