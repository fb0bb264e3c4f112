"""A formula's tokens as the grammar's terminals: symbols, signs, brackets and scripts."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from asymptote.checking.latex.long_names import with_phrases
from asymptote.checking.latex.tokens import Stream, Token, Tokens, spelled, unreadable, written
from asymptote.checking.latex.typography import MATRIX, is_bold, is_word, usual

BARS, NORM, ANGLES = r"\lvert", r"\lVert", r"\langle"
# The bar of f(x)|_{x=a}, which is a symbol with a subscript.
AT = "|at"
# A bar over more than a symbol, which is a command with one part.
OVERLINE = r"\overline"
PLAIN_BRACKETS = {"(": ")", "[": "]", r"\{": r"\}"}
PAIRS = PLAIN_BRACKETS | {
    BARS: r"\rvert",
    NORM: r"\rVert",
    ANGLES: r"\rangle",
    MATRIX[0]: MATRIX[1],
}
_FENCES = {"|": BARS, r"\|": NORM}
_TERMINALS = (
    dict.fromkeys("+-", "SIGN")
    | dict.fromkeys([*",;|", r"\|"], "SEPARATOR")
    | dict.fromkeys(PAIRS, "OPEN")
    | dict.fromkeys(PAIRS.values(), "CLOSE")
)
_STARTS, _ENDS = ("OPEN", "BEGIN"), ("CLOSE", "END")
COMMANDS = {r"\frac": 2, r"\binom": 2, r"\sqrt": 1}
_INFIX = {r"\over": r"\frac", r"\choose": r"\binom"}
ACCENTS = (r"\hat", r"\bar", r"\tilde", r"\check", r"\dot", r"\ddot", r"\dddot", r"\breve")
WORDS = "var Var VAR Avar AVar cov Cov cum log ln exp tr Tr trace det diag plim argmax argmin"


class Face(NamedTuple):
    r"""How a letter is set. The `variant` tells \theta from \omega, which share a name."""

    is_bold: bool = False
    variant: str = ""


class Lexeme(NamedTuple):
    terminal: str
    text: str
    tokens: Tokens
    script: Tokens = ()
    accents: tuple[str, ...] = ()
    face: Face = Face()
    letter: str = ""


def lexemes(tokens: Tokens, words: Collection[str]) -> Iterator[Lexeme]:
    """`words` are names of several letters, such as AIC."""
    return _lexemes(_with_bars_paired(with_phrases(tokens, words)), (*WORDS.split(), *words))


def _lexemes(tokens: Tokens, words: Collection[str]) -> Iterator[Lexeme]:
    stream = Stream(_prefixed(tokens))
    text, inside = "", list[Lexeme]()
    while stream:
        is_after_mean = text == "E" or (text == "{" and [x.text for x in inside] == ["E"])
        token = stream.take()
        text = usual(token.text)
        if text == "{":  # braces do not show in print, so they group nothing
            group = stream.until("}", token)
            inside = list(_lexemes(group, [spelled(group)] if is_word(token, group) else words))
            if is_bold(token):
                inside = [_in_bold(x) if x.terminal == "SYMBOL" else x for x in inside]
            elif is_after_mean and _is_sum(inside):  # but \E{a + b} is meant as the mean of both
                opening, end = (Token(x, token.place) for x in "()")
                inside = [Lexeme("OPEN", "(", (opening,)), *inside, Lexeme("CLOSE", ")", (end,))]
            elif len(inside) == 1 and inside[0].terminal == "SYMBOL":
                if len(inside[0].tokens) > 1 and not inside[0].accents:
                    inside[0] = inside[0]._replace(letter=written((token, *group)) + "}")
                closing = Token("}", token.place)
                inside[0] = inside[0]._replace(tokens=(token, *inside[0].tokens, closing))
            yield from inside
        elif text in ("_", "^"):
            script = _argument(token, stream)
            script = script[spelled(script[:1]) == text :]  # raised twice, to be set smaller
            braces = Token("{", token.place), Token("}", token.place)
            yield Lexeme("SCRIPT", text, (token, braces[0], *script, braces[1]), script)
        elif text == "'":
            yield Lexeme("SCRIPT", "^", (token,), (token,))
        elif text in COMMANDS:
            yield Lexeme("BINARY" if COMMANDS[text] == 2 else "UNARY", text, (token,))
            for _ in range(COMMANDS[text]):
                yield Lexeme("BEGIN", "{", (Token("{", token.place),))
                yield from _lexemes(_argument(token, stream), words)
                yield Lexeme("END", "}", (Token("}", token.place),))
        elif text in ACCENTS:
            yield from _accented(token, stream.argument(token), words)
        elif text in _TERMINALS:
            yield Lexeme(_TERMINALS[text], text, (token,))
        else:
            run = (token, *(stream.take() for _ in range(_run_on(text, stream, words))))
            name, face = spelled(run) if len(run) > 1 else text, Face(is_bold(token), token.text)
            yield Lexeme("SYMBOL", name, run, face=face, letter=written(run))


def _accented(accent: Token, covered: Tokens, words: Collection[str]) -> list[Lexeme]:
    """An accent stands over one symbol, or over a word as in Var(T). A bar may cover a formula."""
    text, opening, closing = usual(accent.text), Token("{", accent.place), Token("}", accent.place)
    word = re.match(r"[A-Za-z]{2,}(?=$|[(\[])", spelled(covered))
    under = list(_lexemes(covered, [*words, word[0]] if word and text != r"\bar" else words))
    terminals = [x.terminal for x in under if x.terminal != "SCRIPT"]
    has_power = any(x.text == "^" and spelled(x.script).isdigit() for x in under)
    if text == r"\bar" and under and (has_power or terminals != ["SYMBOL"]):
        start = Lexeme("UNARY", OVERLINE, (accent,)), Lexeme("BEGIN", "{", (opening,))
        return [*start, *under, Lexeme("END", "}", (closing,))]
    is_applied = terminals[:2] == ["SYMBOL", "OPEN"] and re.fullmatch(r"\w\w+", under[0].text)
    if terminals != ["SYMBOL"] and not is_applied:
        raise unreadable(
            [accent, opening, *covered, closing], "Expected one symbol under the accent."
        )
    first = under[0]
    is_braced = first.tokens[0].dress or first.tokens[1:]
    typed = (opening, *first.tokens, closing) if is_braced else first.tokens
    return [first._replace(tokens=(accent, *typed), accents=(text, *first.accents)), *under[1:]]


def _argument(command: Token, stream: Stream) -> Tokens:
    r"""In n^\frac12 and E_\hat\theta, the command brings its own arguments."""
    name = usual(stream.peek())
    found = stream.argument(command)
    for _ in range(2 if name == r"\frac" else int(name in ACCENTS)):
        found += (Token("{", command.place), *stream.argument(command), Token("}", command.place))
    return found


def _is_sum(group: list[Lexeme]) -> bool:
    depths = accumulate((x.terminal in _STARTS) - (x.terminal in _ENDS) for x in group)
    return any(x.terminal == "SIGN" and not k for x, k in zip(group, depths, strict=True))


def _in_bold(symbol: Lexeme) -> Lexeme:
    letter = rf"\boldsymbol{{{symbol.letter}}}"
    tokens = (*symbol.tokens[:-1], symbol.tokens[-1]._replace(dress=letter))
    if len(symbol.text) > 1 and symbol.text.isalpha():
        return symbol
    return symbol._replace(tokens=tokens, face=symbol.face._replace(is_bold=True), letter=letter)


def _with_bars_paired(tokens: Tokens) -> Tokens:
    """Bars as brackets where they come in pairs. One that is left over is a separator, as in
    f(x | a); or with a subscript, it says where something is taken."""
    result = list(tokens)
    levels: list[dict[str, int]] = [{}]
    in_script = 0  # how many of its braces are open. A script is parsed by itself, if at all.
    for place, token in enumerate(tokens):
        if in_script or (token.text == "{" and spelled(tokens[:place][-1:]) in ("_", "^")):
            in_script += token.braces
            continue
        text, opened = usual(token.text), levels[-1]
        is_at = text in ("|", r"\rvert") and spelled(tokens[place + 1 : place + 2]) == "_"
        if text in ("{", *PAIRS):
            levels.append({text: place})
        elif is_at and "|" not in opened and BARS not in opened:
            result[place] = token._replace(text=AT, dress=token.text)
        elif text == r"\rvert" and BARS not in opened:
            result[place] = token._replace(text="|")
        elif text in ("}", *PAIRS.values()) and len(levels) > 1:
            if next(iter(opened)) == BARS and text != r"\rvert" and len(levels) > 2:
                start = levels.pop()[BARS]  # as in f(x \lvert a)
                result[start] = tokens[start]._replace(text="|")
            levels.pop()
        elif text in _FENCES and text in opened:
            start = opened.pop(text)
            for end, name in (start, _FENCES[text]), (place, PAIRS[_FENCES[text]]):
                result[end] = tokens[end]._replace(text=name, dress=tokens[end].text + " ")
        elif text in _FENCES:
            opened[text] = place
    return tuple(result)


def _prefixed(tokens: Tokens) -> Tokens:
    """{a \\over b} as \\frac{a}{b}."""
    depth = 0
    for position, token in enumerate(tokens):
        depth += token.braces
        if not depth and token.text in _INFIX:
            command, start, end = (Token(x, token.place) for x in (_INFIX[token.text], "{", "}"))
            return (command, start, *tokens[:position], end, start, *tokens[position + 1 :], end)
    return tokens


def _run_on(first: str, stream: Stream, words: Collection[str]) -> int:
    """How many more tokens belong to the number or word that has begun."""
    if first.isdigit() or first == ".":
        count, has_point = 0, first == "."
        while stream.peek(count).isdigit() or (
            stream.peek(count) == "." and not has_point and stream.peek(count + 1).isdigit()
        ):
            has_point |= stream.peek(count) == "."
            count += 1
        return count
    text, count, longest = first, 0, 0
    while any(word.startswith(text) for word in words) and stream.peek(count):
        text, count = text + stream.peek(count), count + 1
        longest = count if text in words else longest
    return longest
