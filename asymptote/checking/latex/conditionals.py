r"""TeX's conditionals. Few are decided: \iftrue, \ifmmode, switches, emptiness and stars."""

import re
from dataclasses import dataclass

from asymptote.checking.latex.macros import NO_VALUE
from asymptote.checking.latex.scopes import Scopes, UncertainText
from asymptote.checking.latex.tokens import Stream, Token, Tokens, commands, spelled

_PRIMITIVES = commands(
    "if ifcat ifx ifnum ifdim ifodd ifcase ifvmode ifhmode ifmmode ifinner ifvoid ifhbox ifvbox "
    "ifeof iftrue iffalse ifdefined ifcsname iffontchar"
)
# These have no \fi: an arrow, and the tests of ifthen and etoolbox, whose branches are arguments.
_LOOK_ALIKES = re.compile(r"\\if(f|thenelse|toggle|bool|(un)?def\w*)")
_HAS_NO_VALUE = {r"\IfNoValueTF": True, r"\IfValueTF": False}
_ENDS = (r"\fi", r"\repeat")
_FURTHEST_ARGUMENT = 200


@dataclass
class _Conditional:
    """One that has begun. If its condition is not known, each branch is read as a passage."""

    name: str
    passage: UncertainText | None


class Conditionals:
    def __init__(self, stream: Stream, scopes: Scopes) -> None:
        self._stream, self._scopes = stream, scopes
        self._open: list[_Conditional] = []

    def primitive(self, text: str) -> str:
        """The command of TeX's that a name stands for; nothing, if it is a macro."""
        meaning = self._scopes.meanings.get(text)
        return meaning.macro.primitive if meaning else text

    def begins(self, text: str) -> bool:
        r"""Whether a token that has just been taken is one that a \fi must match."""
        name = self.primitive(text)
        if name in _PRIMITIVES or not name.startswith(r"\if") or _LOOK_ALIKES.fullmatch(name):
            return name in _PRIMITIVES
        return not self._two_arguments_follow()

    def _two_arguments_follow(self) -> bool:
        depth = 0
        for further in range(_FURTHEST_ARGUMENT):
            text = self._stream.peek(further)
            depth += (text == "{") - (text == "}")
            if depth <= 0:
                return further > 0 and self._stream.peek(further + 1) == "{"
        return True

    def begin(self, token: Token, in_formula: bool) -> bool:
        """Go on to the branch that TeX takes. If that is not known, stay, and return False."""
        name, meaning = self.primitive(token.text), self._scopes.meanings.get(token.text)
        truth = {r"\iftrue": True, r"\iffalse": False, r"\ifmmode": in_formula or None}.get(name)
        if name == r"\if":
            truth = self._detokenised_is_empty()
        if truth is not None and not (meaning and meaning.doubt):
            end = r"\else" if truth else self._skip(r"\else", *_ENDS)
            if end == r"\else":
                self._open.append(_Conditional(token.text, None))
            if end:
                return True
        # These look at the next tokens, and do not expand them.
        for _ in range({r"\ifx": 2, r"\ifdefined": 1}.get(name, 0)):
            if self._stream.peek()[:1] not in ("", "%", "{", "}"):
                self._stream.take()
        self._open.append(self._undecided(token.text))
        return False

    def _detokenised_is_empty(self) -> bool | None:
        r"""Take the test of \if\relax\detokenize{#1}\relax. None if that is not the test."""
        stream = self._stream
        if [*map(stream.peek, range(3))] != [r"\relax", r"\detokenize", "{"]:
            return None
        stream.take()
        tested = stream.argument(stream.take())
        return not tested if stream.skip(r"\relax") else None

    def chosen_argument(self, command: Token) -> Tokens | None:
        """The branch that is taken by a test with no \\fi. None, and nothing read, if not known."""
        stream = self._stream
        if command.text == r"\@ifstar":
            if_so, if_not = (stream.argument(command) for _ in range(2))
            return if_so if stream.skip("*") else if_not
        if command.text == r"\@ifnextchar" and re.fullmatch(r"[^{}]|\\bgroup", stream.peek()):
            sought, if_so, if_not = (stream.argument(command) for _ in range(3))
            pair = spelled(sought), self.primitive(stream.peek())
            return if_so if len({x.replace(r"\bgroup", "{") for x in pair}) == 1 else if_not
        if (is_empty := _tested_emptiness(command, stream)) is None:
            return None
        _, if_so, if_not = (stream.argument(command) for _ in range(3))
        return if_so if is_empty else if_not

    def end_branch(self, text: str) -> str | None:
        r"""Follow an \else, \or or \fi, and name its conditional. None for any other token."""
        while self._open and (passage := self._open[-1].passage) and passage.is_over:
            self._open.pop()
        if not self._open or text not in (r"\else", r"\or", *_ENDS):
            return None
        conditional = self._open.pop()
        if conditional.passage:
            self._scopes.end_passage(conditional.passage)
        if text not in _ENDS and (conditional.passage or not self._skip(*_ENDS)):
            self._open.append(self._undecided(conditional.name))
        return conditional.name

    def _undecided(self, name: str) -> _Conditional:
        passage = self._scopes.begin_passage(f"in a branch of {name}")
        passage.is_guessed = self.primitive(name) not in _PRIMITIVES
        return _Conditional(name, passage)

    def _skip(self, *ends: str) -> str | None:
        """Pass all up to one of the ends, and return it. If the file has none, pass nothing."""
        passed: list[Token] = []
        depth = 0
        while not self._stream.at_end():
            is_being_made = bool(passed) and passed[-1].text == r"\newif"
            passed.append(self._stream.take())
            text = passed[-1].text
            if self.primitive(text) in ends and not depth:
                return self.primitive(text)
            depth += (self.begins(text) and not is_being_made) - (self.primitive(text) in _ENDS)
        self._stream.put_back(passed)
        return None


def _tested_emptiness(command: Token, stream: Stream) -> bool | None:
    """Whether an argument is empty, as macros such as \\E[x] ask. None if that is not the test."""
    if command.text not in (r"\ifthenelse", r"\ifblank", *_HAS_NO_VALUE) or stream.peek() != "{":
        return None
    opening = stream.take()
    test = stream.until("}", opening)
    stream.put_back([opening, *test, opening._replace(text="}")])
    if command.text in _HAS_NO_VALUE:
        return (spelled(test) == NO_VALUE) == _HAS_NO_VALUE[command.text]
    if command.text == r"\ifblank":
        return not test
    rest = Stream(test[1:])
    arguments = [rest.argument(command) for _ in range(2) if rest.peek() == "{"]
    if rest or (spelled(test[:1]), len(arguments)) not in ((r"\isempty", 1), (r"\equal", 2)):
        return None
    # \equal expands its arguments, so a macro alone may come to nothing.
    given = [x for x in arguments if x]
    is_sure = (
        len(arguments) == 1
        or not given
        or (len(given) == 1 and any(len(x.text) == 1 and x.text not in "{}" for x in given[0][:1]))
    )
    return not given if is_sure else None
