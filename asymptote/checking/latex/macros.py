"""A manuscript's own macros, and the commands that define them. They only replace tokens."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from pylatexenc import latex2text, latexwalker

from asymptote.checking.latex.tokens import (
    Stream,
    Token,
    Tokens,
    commands,
    spelled,
    tokenised,
    unreadable,
)

# Before a token that keeps TeX's own meaning, whatever the manuscript has made of its name since.
PRIMITIVE = "\0"
# What an optional argument of xparse is, if it is not given.
NO_VALUE = r"\NoValue"

_LATEX = re.compile(r"\\((re)?new|provide)(commandx?|robustcmd|environment)|\\DeclareRobustCommand")
_XPARSE = re.compile(r"\\(New|Renew|Provide|Declare)(Expandable)?DocumentCommand")
_TEX = re.compile(r"\\(protected@)?[gex]?def")
# LyX gives these options of xargs to every macro with an optional argument.
_FILLS_EMPTY, _IS_GLOBAL = "usedefault", r"addprefix=\global"
# Packages have many more ways to define a macro. Their names give them away.
_OTHERS = re.compile(
    r"\\(?!if|@if|If|show|Show|At[A-Z]|BeforeBegin|AfterEnd)"
    r"(Declare\w+|[\w@]*(def|let|letcs|[cC]ommandx?|cmd|[mM]acro|Copy"
    r"|appto|preto|[eE]nvironment|Environ|newoperator)|@for|@tfor|foreach|new(count|dimen|toks))"
)
# These store a result in a macro that may be any of their arguments.
STORES_RESULT = re.compile(r"\\(FP[a-z]+|Str[A-Z]\w+|DTL\w+|CatchFile\w+|read(line)?)")
_UNLISTED = commands(
    "arg deg det dim gcd hom ker lg Pr binom tfrac dfrac over left right big Big bigg Bigg ell "
    "boldsymbol operatorname mathop overline widehat widetilde rm it bf sf cal P S H L O par "
    "noindent newline newpage clearpage smallskip medskip bigskip centering caption hbox relax"
)


@cache
def standard_commands() -> frozenset[str]:
    """The commands that LaTeX and its usual packages have before a manuscript defines any."""
    tables = latex2text.get_default_latex_context_db(), latexwalker.get_default_latex_context_db()
    listed = {"\\" + each.macroname for table in tables for each in table.iter_macro_specs()}
    return frozenset(listed | _UNLISTED)


@dataclass(frozen=True)
class Macro:
    """`delimiters[0]` must follow the name, and `delimiters[k]` ends argument k, if not empty.

    An argument is optional if it has one of the `defaults`. With `fills_empty`, [] gets it too.
    """

    body: Tokens
    delimiters: tuple[tuple[str, ...], ...] = ((),)
    defaults: tuple[tuple[int, Tokens], ...] = ()
    takes_size: bool = False
    fills_empty: bool = False

    @property
    def primitive(self) -> str:
        """TeX's own command, if this is only another name for one."""
        text = self.body[0].text if len(self.body) == 1 else ""
        return text[1:] if text.startswith(PRIMITIVE) else ""

    def does_the_same_as(self, other: "Macro") -> bool:
        mine, theirs = (
            (
                [x.text for x in each.body],
                each.delimiters,
                [(k, spelled(x)) for k, x in each.defaults],
                each.fills_empty,
            )
            for each in (self, other)
        )
        return mine == theirs

    def replacement(self, call: Token, stream: Stream) -> list[Token]:
        """The body, with the arguments that follow."""
        if self.takes_size and not stream.skip("*"):
            stream.option()
        _take_delimiter(self.delimiters[0], call, stream)
        arguments: dict[str, Tokens] = {}
        for number, delimiter in enumerate(self.delimiters[1:], 1):
            if (default := dict(self.defaults).get(number)) is not None:
                given = stream.option()
                given = given if given is None else _ungrouped(given)
                if given is None or (self.fills_empty and not given):
                    given = placed(default, call)
                arguments[str(number)] = given
            elif delimiter:
                arguments[str(number)] = _ungrouped(stream.until(delimiter[0], call))
                _take_delimiter(delimiter[1:], call, stream)
            else:
                arguments[str(number)] = stream.argument(call)
        result: list[Token] = []
        body = Stream(placed(self.body, call))
        while body:
            token = body.take()
            if token.text == "#" and not body.skip("#") and body.peek() in arguments:
                result += arguments[body.take().text]
            else:
                result.append(token)
        if result:
            result[0] = result[0]._replace(after_space=call.after_space)
        return result


def placed(body: Tokens, call: Token) -> Tokens:
    """A macro's own tokens, in the place of its call. A mark in a body is no part of it."""
    macros = (*call.macros, call.text)
    return tuple(
        Token(x.text, call.place, x.after_space, macros=macros) for x in body if x.text[0] != "%"
    )


def _take_delimiter(delimiter: tuple[str, ...], call: Token, stream: Stream) -> None:
    if not all(stream.skip(text) for text in delimiter):
        raise unreadable([call], f"Expected {''.join(delimiter)} after this macro.")


def _ungrouped(argument: Tokens) -> Tokens:
    """TeX drops braces that hold the whole of an argument."""
    stream = Stream(argument)
    inside = stream.argument(argument[0]) if stream.peek() == "{" else argument
    return argument if stream else inside


@dataclass(frozen=True)
class MacroDefinition:
    """`is_followed` is false if TeX may do something else than put the body for the name."""

    name: str
    macro: Macro
    is_followed: bool = True
    is_global: bool = False


def macro_definitions(command: Token, stream: Stream) -> list[MacroDefinition]:
    """What a command such as \\newcommand defines, read from the stream; nothing for any other."""
    text = command.text
    if _LATEX.fullmatch(text):
        return _latex_definitions(command, stream)
    if _XPARSE.fullmatch(text):
        name, kinds, body = (stream.argument(command) for _ in range(3))
        rest, count, defaults = Stream(kinds), 0, list[tuple[int, Tokens]]()
        while rest.peek() in ("O", "o", "m"):
            count, kind = count + 1, rest.take().text
            if kind != "m":
                defaults.append(
                    (count, rest.argument(command) if kind == "O" else _tokens(NO_VALUE))
                )
        macro = Macro(body, ((),) * (count + 1), tuple(defaults))
        return [MacroDefinition(spelled(name), macro, not rest)]
    if _TEX.fullmatch(text):
        return [_tex_definition(command, stream)]
    if text == r"\DeclareMathOperator":
        stream.skip("*")
        name, body = stream.argument(command), stream.argument(command)
        operator = (*_tokens(r"\operatorname{"), *body, *_tokens("}"))
        return [MacroDefinition(spelled(name), Macro(operator))]
    if text in (r"\DeclarePairedDelimiter", r"\DeclarePairedDelimiterX"):
        name, number = stream.argument(command), spelled(stream.option() or ())
        left, right = stream.argument(command), stream.argument(command)
        body = stream.argument(command) if text.endswith("X") else _tokens("#1")
        count = int(number) if number in tuple("123456789") else int(not text.endswith("X"))
        inside = (x for x in body if x.text != r"\delimsize")
        macro = Macro((*left, *inside, *right), ((),) * (count + 1), takes_size=True)
        return [MacroDefinition(spelled(name), macro)]
    if text == r"\newif":
        switch = spelled(stream.argument(command))
        found = [MacroDefinition(switch, alias(command._replace(text=r"\iffalse")))]
        for value in "true", "false":
            setter = Macro(_tokens(rf"\let{switch}\if{value}"))
            found.append(MacroDefinition(f"\\{switch[3:]}{value}", setter))
        return found
    return []


def unfollowed_definitions(
    command: Token, stream: Stream, name_of: Callable[[Tokens], str]
) -> list[MacroDefinition]:
    """What a package's command seems to define. The braces after the name stand for its body.

    `name_of` expands the macros in a name that is given without its backslash.
    """
    text = command.text
    if not _OTHERS.fullmatch(text) or text in standard_commands():
        return []
    stream.skip("*")
    typed = stream.argument(command)
    name = spelled(typed)
    if "environ" in text.lower():
        name = rf"\begin{{{name}}}"
    elif re.match(r"\\(cs|@name)", text):
        name = "\\" + name_of(typed)
    if not name.startswith("\\"):
        stream.put_back([command._replace(text="{"), *typed, command._replace(text="}")])
        return []
    body: list[Token] = []
    while stream.peek() in ("[", "{"):
        body += stream.argument(command) if stream.peek() == "{" else stream.option() or ()
    if text.endswith(("Alphabet", "Accent", "Symbol", "Delimiter")):  # known by name, or not at all
        return [MacroDefinition(name, alias(command._replace(text=name)))]
    return [MacroDefinition(name, Macro(tuple(body)), is_followed=False)]


def defines_its_argument(
    macro: Macro, macro_named: Callable[[str], Macro | None], depth: int = 0
) -> bool:
    """Whether a command that defines is followed by a parameter, or by nothing, in its body."""
    for place, token in enumerate(macro.body):
        text = token.text.removeprefix(PRIMITIVE)
        rest = spelled(macro.body[place + 1 : place + 12])
        if not re.match(r"(\*|\{|\\csname|\\expandafter|\w)*#|$", rest):
            continue
        if any(x.fullmatch(text) for x in (_LATEX, _XPARSE, _TEX, _OTHERS)):
            return True
        inner = macro_named(text) if depth < 3 else None
        if inner and defines_its_argument(inner, macro_named, depth + 1):
            return True
    return False


def names_ahead(stream: Stream) -> list[str]:
    """The macros that the next few arguments may name, with or without a backslash."""
    texts = takewhile(lambda text: text[:1] not in ("", "%", "$"), map(stream.peek, range(60)))
    found = re.findall(r"(\\[a-zA-Z@]+)|[{[] ((?:[a-zA-Z@] )+)", " ".join(texts))
    return [command or "\\" + letters.replace(" ", "") for command, letters in found]


def alias(token: Token) -> Macro:
    return Macro((token._replace(text=PRIMITIVE + token.text),))


def _latex_definitions(command: Token, stream: Stream) -> list[MacroDefinition]:
    stream.skip("*")
    name = spelled(stream.argument(command))
    count, default = spelled(stream.option() or ()) or "0", stream.option()
    defaults: tuple[tuple[int, Tokens], ...] = () if default is None else ((1, default),)
    keys: set[str] = set()
    if command.text.endswith("x"):
        defaults, keys = _xargs_options(default or ())
    is_followed = count in tuple("0123456789") and keys <= {_FILLS_EMPTY, _IS_GLOBAL}
    delimiters = ((),) * (int(count) + 1 if is_followed else 1)
    body = stream.argument(command)
    if not command.text.endswith("environment"):
        macro = Macro(body, delimiters, defaults, fills_empty=_FILLS_EMPTY in keys)
        return [MacroDefinition(name, macro, is_followed, _IS_GLOBAL in keys)]
    beginning = Macro((*_tokens(r"\begingroup"), *body), delimiters, defaults)
    end = Macro((*stream.argument(command), *_tokens(r"\endgroup")))
    return [
        MacroDefinition(rf"\begin{{{name}}}", beginning, is_followed),
        MacroDefinition(rf"\end{{{name}}}", end),
    ]


def _xargs_options(options: Tokens) -> tuple[tuple[tuple[int, Tokens], ...], set[str]]:
    """The defaults, as in 1=a, 2=b, and any other options."""
    defaults, others = [], set()
    stream = Stream((*options, *(x._replace(text=",") for x in options[-1:])))
    while stream:
        key, *rest = stream.until(",", options[0]) or options[:1]
        if key.text in tuple("123456789") and spelled(rest[:1]) == "=":
            defaults.append((int(key.text), _ungrouped(tuple(rest[1:]))))
        else:
            others.add(spelled([key, *rest]))
    return tuple(defaults), others


def _tex_definition(command: Token, stream: Stream) -> MacroDefinition:
    name = spelled(stream.argument(command))
    # \edef expands its body at once, which matters only if that holds a command.
    is_expanded = command.text.endswith(("edef", "xdef"))
    is_followed = True
    delimiters: list[list[str]] = [[]]
    parameters = Stream(stream.until("{", command))
    while parameters:
        if parameters.skip("#"):
            is_followed &= parameters.skip(*"123456789")
            delimiters.append([])
        else:
            delimiters[-1].append(parameters.take().text)
    body = stream.until("}", command)
    is_followed &= not (is_expanded and any(x.text[0] == "\\" for x in body))
    body = tuple(x for x in body if not (is_expanded and x.text == r"\noexpand"))
    return MacroDefinition(name, Macro(body, tuple(map(tuple, delimiters))), is_followed)


def _tokens(source: str) -> Tokens:
    return tuple(tokenised(source, ""))
