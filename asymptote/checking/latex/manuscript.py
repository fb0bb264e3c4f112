"""The marks of a manuscript, each with the formula that it is about."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asymptote.checking.latex.expansion import MOST_TOKENS, PARAGRAPH, TOO_LONG, TeXReader
from asymptote.checking.latex.literate import MARKDOWN
from asymptote.checking.latex.scopes import DISPLAYS, FORMULAS, INLINE, Scope, Scopes
from asymptote.checking.latex.statements import is_cut
from asymptote.checking.latex.tokens import (
    LET,
    MARK,
    UNITS,
    Place,
    Stream,
    Token,
    Tokens,
    commands,
    spelled,
    tokenised,
    unreadable,
)
from asymptote.checking.latex.typography import RELATIONS, usual
from asymptote.errors import ReadingError

_ROW_END = "\\\\"
_DELIMITERS = {*FORMULAS, *FORMULAS.values()}
_UNSEEN = {PARAGRAPH, r"\begingroup", r"\endgroup"}
_SPACE = {"~", "\\ ", *commands(", ; allowbreak linebreak")}
_ARROWS = {"→", r"\to", r"\xrightarrow"}
_RELATIONS = {*"≈∼≃≡", *_ARROWS, *RELATIONS, r"\xlongequal"}
_SUBEQUATIONS = r"\begin{subequations}", r"\end{subequations}"
_MISPLACED = "Expected it on the line above the equation's start."
_LENGTH = re.compile(rf"=-?[\d.]*({UNITS}|\\\w*(skip|width|sep|indent))")
_TAKES_LAYOUT = re.compile(r"alignat|IEEEeqnarray|empheq")


@dataclass(frozen=True)
class Marked:
    """A comment such as `% asymptote check iid`, and the formula after it, macros expanded.

    The formula of a `let` is the rest of the comment itself. `skipped` says why a mark has no
    formula though nothing is wrong with it, as in a branch that is switched off.
    """

    mark: Token
    formula: Tokens = ()
    error: ReadingError | None = None
    is_gathered: bool = False
    skipped: str | None = None

    @property
    def words(self) -> str:
        return MARK.sub("", self.mark.text, count=1).strip()

    @property
    def verb(self) -> str:
        """The first word, such as check or let. A display that has no mark has none."""
        return re.split(r"[\s:,]", self.words, maxsplit=1)[0].lower()


class Manuscript:
    """Reads through the text once. `macros` are those of an earlier text, to go on from."""

    def __init__(self, source: str, path: Path, macros: Scopes | None = None) -> None:
        self.macros = Scopes() if macros is None else macros
        self.macros.may_be_mathjax = path.suffix.lower() in MARKDOWN
        self._source = source
        self._text = TeXReader(source, path, self.macros)
        self._found: list[Marked] = []
        # The mark at which the reading of the last one stopped.
        self._next_mark: Token | None = None
        self._last_typeset: Token | None = None
        # The present formula, since its start or its last mark.
        self._rows: list[Token] = []
        # What has stood between the `displays` so far: tokens of text, and inline formulas.
        self.prose: list[Token | Tokens] = []

    def marked(self) -> Iterator[Marked]:
        """Every mark in its order, but a `let` before the equation that it stands in."""
        return self._read(every_display=False)

    def displays(self) -> Iterator[Marked]:
        """The marks, and among them each display that has none, with an empty verb."""
        return self._read(every_display=True)

    def marked_or_whole(self, verb: str) -> Iterator[Marked]:
        """The marked equations; in a text with no marks but `let`, everything is mathematics."""
        if any(_is_mark(x) and not LET.match(x.text) for x in tokenised(self._source, "")):
            yield from self.marked()
            return
        self._text.is_all_mathematics = True
        formula: list[Token] = []
        braces = 0  # A $ within them is that of \text{for $i$}.
        while token := self._next():
            braces += (token.text == "{") - (token.text == "}")
            if token.text in _DELIMITERS and not (braces and token.text == "$"):
                self._pass_layout(token)
                token = token._replace(text=_ROW_END)
            formula += [token] * (token.text not in _UNSEEN)
        yield from self._found
        if self._text.doubts or any(token.text != _ROW_END for token in formula):
            first = formula[0] if formula else next(tokenised(self._source, ""))
            yield self._marked(Token(f"% asymptote {verb}", first.place), formula)

    def _read(self, every_display: bool) -> Iterator[Marked]:
        while True:
            token, self._next_mark = self._next_mark or self._next(), None
            if token and _is_mark(token):
                self._text.doubts.clear()
                self._follow(token)
            elif token and token.text == PARAGRAPH:
                self.macros.abandon_formula()
            elif token and token.text in DISPLAYS and (scope := self._begun(token)):
                if every_display:
                    display = self._marked(_no_mark(token.place), self._formula(scope), scope)
                    self._found += [display] * bool(display.formula or display.error)
                    self.prose.append(token._replace(text="."))
                else:
                    self._pass_layout(token)
                    self._rows = []
            elif token and every_display:
                inline = self._begun(token)
                self.prose.append(tuple(self._formula(inline)) if inline else token)
            elif token and self.macros.formula:
                self._add_to_rows(token)
            yield from self._found
            self._found.clear()
            if not token:
                return

    def _next(self) -> Token | None:
        """The next token, or a mark that needs a formula. All else that it meets is found."""
        text = self._text
        while True:
            try:
                token = text.next()
            except ReadingError as error:
                place = Place(error.file, error.line, error.column)
                self._found.append(Marked(_no_mark(place), error=error))
                continue
            finally:
                self._found += [Marked(mark, skipped=reason) for mark, reason in text.skipped]
                text.skipped.clear()
            if token and not _is_mark(token) and token.text not in _UNSEEN:
                self._last_typeset = token
            if not (token and _is_mark(token) and LET.match(token.text)):
                return token
            self._found.append(self._let(token))

    def _next_in_reach(self) -> Token | None:
        """The next token before the next mark."""
        token = None if self._next_mark else self._next()
        if token and _is_mark(token):
            self._next_mark = token
            return None
        return token

    def _let(self, mark: Token) -> Marked:
        file, line, column = mark.place
        words = LET.sub("", mark.text, count=1)
        typed = tokenised(words, file, line, column + len(mark.text) - len(words))
        # The comment leaves the page as it is, so it is read with a copy of the macros.
        text = TeXReader("", Path(), self.macros.apart())
        text.is_all_mathematics = True
        text.stream.put_back([token for token in typed if not _is_mark(token)])
        formula: list[Token] = []
        spaced = False
        try:
            while token := text.next():
                spaced |= token.after_space
                if token.text not in _DELIMITERS:
                    formula.append(token._replace(after_space=spaced))
                    spaced = False
        except ReadingError as error:
            text.doubts.append(error)
        return Marked(mark, error=text.doubts[0]) if text.doubts else Marked(mark, tuple(formula))

    def _follow(self, mark: Token) -> None:
        scope = self.macros.formula
        if Marked(mark).verb in ("assume", "read"):
            found = [Marked(mark)]
        elif self._trails_an_equation(mark):
            found = [Marked(mark, error=unreadable([mark], _MISPLACED))]
        elif scope and scope.opening.text in DISPLAYS:
            before, rest = tuple(self._rows), self._formula(scope, is_within=True)
            if is_cut(before, tuple(rest), scope.is_gathered):
                self._text.doubts.append(unreadable([mark], _MISPLACED))
            found = [self._marked(mark, rest, scope)]
        else:
            self.macros.abandon_formula()
            found = self._after(mark)
        for each in found:
            if not (each.formula or each.error or each.verb in ("assume", "read")):
                each = Marked(mark, error=unreadable([mark], "Expected a formula after it."))
            self._found.append(each)

    def _trails_an_equation(self, mark: Token) -> bool:
        """Whether it ends the line of a row or a display, so that it may be meant for that one."""
        last, stream = self._last_typeset, self._text.stream
        if last is None or last.place[:2] != mark.place[:2]:
            return False
        if scope := self.macros.formula:
            return stream.peek() == _ROW_END and last is not scope.opening
        leads_on = stream.peek() in (r"\begin", r"\[", "$") and not stream.at_paragraph()
        return last.text in DISPLAYS.values() and not leads_on

    def _after(self, mark: Token) -> list[Marked]:
        """The display that the mark's sentence leads to, or else its paragraph's inline equations.

        If an inline equation comes straight after the mark, those before the display count too.
        """
        inline: list[Marked] = []
        first: list[Marked] = []  # a formula straight after the mark, even if it is no equation
        is_first, starts_inline = True, False
        beside = Marked(mark)  # the last inline formula, if only space has come since
        prose: list[Token] = []
        problem = r"Expected an equation after it, as in \[ ... \]."
        while (token := self._next_in_reach()) and not (
            token.text == PARAGRAPH and (inline or first)
        ):
            if scope := self._begun(token):
                formula = self._formula(scope)
                # As in $a = b$ $+ c$, which some editors write so that the line can break.
                is_adjacent = token.text in INLINE and beside.formula
                if is_adjacent and not (_is_equation(beside.formula) and _is_equation(formula)):
                    formula = [*beside.formula, *formula]
                    inline = [x for x in inline if x is not beside]
                    is_first = any(x is beside for x in first)
                found = beside = self._marked(mark, formula, scope)
                if token.text in DISPLAYS:
                    inline = inline if starts_inline else []
                    displays = _unknown_display(mark, prose) or [found]
                    return [*_gathered(inline), *displays, *self._subequations(mark, prose)]
                is_equation = _is_equation(formula)
                starts_inline |= is_first and is_equation
                inline += [found] * (is_equation or bool(is_adjacent and found.error))
                first = [found] if is_first and formula else first
            elif token.text in DISPLAYS.values():
                problem = _MISPLACED
                break
            else:
                prose.append(token)
                beside = beside if token.text in _SPACE else Marked(mark)
            is_first &= token.text in _UNSEEN
        marked = [*_unknown_display(mark, prose), *_gathered(inline or first)]
        return marked or [Marked(mark, error=unreadable([mark], problem))]

    def _subequations(self, mark: Token, before: list[Token]) -> list[Marked]:
        """The further displays of a subequations that begins after the mark, up to the next one."""
        ends = [x.text for x in before if x.text in _SUBEQUATIONS]
        if ends[-1:] != [_SUBEQUATIONS[0]]:
            return []
        found: list[Marked] = []
        prose: list[Token] = []
        while (token := self._next_in_reach()) and token.text != _SUBEQUATIONS[1]:
            if scope := self._begun(token):
                display = self._marked(mark, self._formula(scope), scope)
                if token.text in DISPLAYS and (display.formula or display.error):
                    found.append(display)
            else:
                prose.append(token)
        return found + _unknown_display(mark, prose)

    def _begun(self, token: Token) -> Scope | None:
        """The formula that a token has just begun."""
        scope = self.macros.formula
        return scope if scope and scope.opening is token else None

    def _formula(self, scope: Scope, is_within: bool = False) -> list[Token]:
        """The rest of a formula. A mark within a display ends the rows of the mark before it."""
        opening, closing = scope.opening, scope.closing
        # Only a doubt about the macro that opened the formula carries over into it.
        doubts = self._text.doubts
        doubts[:] = [x for x in doubts[-1:] if (x.file, x.line, x.column) == opening.place]
        if not is_within:
            self._pass_layout(opening)
        tokens = self._rows = []
        while (token := self._next_in_reach()) and scope.closing:
            if token.text == PARAGRAPH and opening.text in INLINE:
                break
            self._add_to_rows(token)
        ends_row = not tokens or tokens[-1].text in (_ROW_END, "]")
        is_whole = token.text == closing if token else self._next_mark and (is_within or ends_row)
        if not is_whole:
            self.macros.abandon_formula()
            self._text.doubts.append(
                unreadable([opening], f"Expected a formula, and then {closing}.")
            )
        return tokens

    def _add_to_rows(self, token: Token) -> None:
        if token.text in _DELIMITERS and "{" in token.text:
            self._pass_layout(token)
            token = token._replace(text=_ROW_END)
        self._rows += [token] * (token.text not in _UNSEEN)

    def _marked(self, mark: Token, formula: list[Token], scope: Scope | None = None) -> Marked:
        """The formula, unless there is a doubt about it."""
        doubts = self._text.doubts
        if len(formula) > MOST_TOKENS:
            doubts.append(unreadable(formula[:1], TOO_LONG))
        if garbled := [token for token in formula if token.text == "\N{REPLACEMENT CHARACTER}"]:
            problem = "Expected text in UTF-8. If the file is in Latin-1, save it as UTF-8."
            doubts.append(unreadable(garbled[:1], problem))
        if doubts:
            return Marked(mark, error=doubts[0])
        is_gathered = scope is not None and scope.is_gathered
        return Marked(mark, tuple(formula), is_gathered=is_gathered)

    def _pass_layout(self, opening: Token) -> None:
        """Pass the argument with which some displays set out their columns."""
        stream = self._text.stream
        if opening.text.startswith(r"\begin") and _TAKES_LAYOUT.search(opening.text):
            try:
                stream.option()
                stream.argument(opening)
            except ReadingError as error:
                self._text.doubts.append(error)


def _is_mark(token: Token) -> bool:
    return token.text[0] == "%"


def _no_mark(place: Place) -> Token:
    return Token("% asymptote", place)


def _is_equation(formula: Sequence[Token]) -> bool:
    r"""Whether it has a relation outside its scripts. A mere n \to \infty is none."""
    stream = Stream(formula)
    while stream:
        token = stream.take()
        if token.text in ("_", "^") and stream.peek() == "{":
            with suppress(ReadingError):
                stream.argument(token)
        elif usual(token.text) in _RELATIONS:
            limit = stream.peek(int(stream.peek() == "+"))
            if usual(token.text) not in _ARROWS or limit not in (r"\infty", "∞"):
                return True
    return False


def _unknown_display(mark: Token, prose: list[Token]) -> list[Marked]:
    r"""A relation outside any formula shows a display that we do not know, such as a class's \beq.

    An = in a command's argument or option, or before a length, is only a setting.
    """
    hiding: list[bool] = []  # for each open bracket, whether it may hold settings
    for place, token in enumerate(prose):
        before = prose[place - 1].text if place else ""
        if token.text in ("{", "["):
            is_formula = token.text == "{" and before.startswith((r"\ensuremath", r"\begin{"))
            hiding.append(not is_formula)
        elif token.text in ("}", "]"):
            del hiding[-1:]
        elif usual(token.text) in _RELATIONS and not any(hiding):
            if before.startswith("\\") and _LENGTH.match(spelled(prose[place : place + 12])):
                continue
            begun = [x for x in prose[:place] if x.text[0] == "\\" and x.text not in _UNSEEN]
            environments = [x for x in begun if x.text.startswith(r"\begin{")]
            if opening := environments[-1:] or begun[:1]:
                problem = f"{opening[0].text} is not a display that can be read."
                return [Marked(mark, error=unreadable([mark], problem))]
    return []


def _gathered(inline: list[Marked]) -> list[Marked]:
    """Inline equations as the rows of one display, and then those that could not be read."""
    rows: list[Token] = []
    for each in inline:
        rows += [*each.formula, *(x._replace(text=_ROW_END, dress="") for x in each.formula[-1:])]
    read = [Marked(inline[0].mark, tuple(rows), is_gathered=True)] if rows else []
    return read + [each for each in inline if each.error]
