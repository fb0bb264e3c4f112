r"""What each macro means at the present point of a manuscript, and whether we can be sure of it.

A definition lasts to the end of its group, as in TeX. But we do not evaluate TeX's conditions, and
do not know what the commands of packages do with their arguments. So in

    \def\K{3}  \ifnum\value{page}>1 \def\K{2} A \fi  B

the branch is a passage that TeX may or may not obey. At A, \K is 2: if TeX gets there at all, it
has obeyed the definition. At B the passage is over, and \K is in doubt until it is defined again.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from asymptote.checking.latex.macros import Macro, MacroDefinition, standard_commands
from asymptote.checking.latex.packages import may_define
from asymptote.checking.latex.tokens import Place, Token, commands
from asymptote.errors import LimitError

_DISPLAYS = (
    "equation displaymath math align flalign alignat xalignat gather multline eqnarray dmath "
    "IEEEeqnarray empheq"
)
INLINE = {"$": "$", r"\(": r"\)"}
DISPLAYS = {r"\[": r"\]", "$$": "$$"} | {
    rf"\begin{{{name}{star}}}": rf"\end{{{name}{star}}}"
    for name in _DISPLAYS.split()
    for star in ("", "*")
}
FORMULAS = INLINE | DISPLAYS
_CLOSING = FORMULAS | {"{": "}", r"\begingroup": r"\endgroup", r"\bgroup": r"\egroup"}
_HAS_CELLS = re.compile(r"tabular|array|align|matrix|gather|cases|split|multline|longtable")
_SETS_TEXT = commands("mbox hbox text textrm textnormal textit textbf textup intertext")
_STORING = commands("title author date")
MOST_PASSAGES = 2_000
# These keep their argument for later, so a definition in it can overrule one that comes after.
_HOOK = re.compile(
    r"\\(At[A-Z]|every|AddToHook|Before|After|DeclareOption|define@key|.*(appto|preto|cmd|addto@macro)$)"
)


@dataclass(eq=False)
class UncertainText:
    """Text that TeX may or may not obey. `where` goes on from "It is defined"."""

    where: str
    is_over: bool = False
    is_hook: bool = False
    # A command such as \ifmine may be a macro with no \fi, so its branch ends with its braces.
    is_guessed: bool = False


@dataclass(frozen=True)
class MacroMeaning:
    """A macro, the passages that its definition stood in, and the macros that it may be instead.

    It `is_sole` if the name can mean nothing else: had TeX not obeyed, it would be undefined.
    """

    macro: Macro
    place: Place
    passages: tuple[UncertainText, ...]
    rivals: tuple[Macro, ...] = ()
    is_sole: bool = False

    @property
    def past_passage(self) -> UncertainText | None:
        return next((passage for passage in self.passages if passage.is_over), None)

    @property
    def doubt(self) -> str | None:
        passage = None if self.is_sole else self.past_passage
        return f"It is defined at {self.place}, {passage.where}." if passage else None

    def doubted(self, where: str) -> "MacroMeaning":
        return replace(self, passages=(UncertainText(where, is_over=True),), is_sole=False)


@dataclass(eq=False)
class Scope:
    """A group, with the meanings to give back at its end; or the braces of an unknown argument."""

    opening: Token
    closing: str
    formula: "Scope | None" = None
    began_in: UncertainText | None = None
    argument_of: Token | None = None
    passage: UncertainText | None = None
    is_gathered: bool = False
    saved: dict[str, MacroMeaning | None] = field(default_factory=dict)


class Scopes:
    def __init__(self) -> None:
        self.meanings: dict[str, MacroMeaning] = {}
        self.passages: list[UncertainText] = []
        # MathJax keeps a definition past the end of its formula, and LaTeX does not.
        self.may_be_mathjax = False
        self._open: list[Scope] = []
        self._awaited = Counter[str]()
        self._unread: list[str] = []
        self._hooks: dict[str, UncertainText] = {}
        # The command that braces would now be an argument of, if we do not know what it does.
        self._unknown: Token | None = None
        self._previous = ""

    @property
    def innermost(self) -> Scope | None:
        return self._open[-1] if self._open else None

    @property
    def formula(self) -> Scope | None:
        """The formula that has begun and not ended."""
        formula = self._open[-1].formula if self._open else None
        return formula if formula and formula.closing else None

    def apart(self) -> "Scopes":
        """The present meanings, for a text whose groups and definitions are to change nothing."""
        copy = Scopes()
        copy.meanings = dict(self.meanings)
        return copy

    def begin_passage(self, where: str, is_hook: bool = False) -> UncertainText:
        if len(self.passages) >= MOST_PASSAGES:
            raise LimitError(f"Branches and arguments nest past the limit of {MOST_PASSAGES:,}.")
        self.passages.append(UncertainText(where, is_hook=is_hook))
        return self.passages[-1]

    def end_passage(self, passage: UncertainText) -> None:
        passage.is_over = True
        while self.passages and self.passages[-1].is_over:
            self.passages.pop()

    def follow(self, token: Token) -> None:
        """Begin or end a group, if the token does."""
        text, top = token.text, self.innermost
        if text in (r"\begin{document}", r"\end{document}"):
            self._unknown = None
        elif self._ends_group(text):
            while self._end(self._open.pop()) != text:
                pass
        elif text in _CLOSING or text.startswith(r"\begin{"):
            self._begin(token)
        elif text[0] == "\\":
            self._unknown = None if text in standard_commands() and text not in _STORING else token
        elif text.isalpha() and self._previous == "." and token.after_space:
            self._unknown = None
        is_row_end = text in ("\\\\", r"\cr") and top and _HAS_CELLS.search(top.closing)
        if top and (is_row_end or text in ("&", r"\right")):
            self._doubt_all(top, f"before a {text} that may end its group")
        self._previous = text

    def abandon_formula(self) -> None:
        """A formula that is never closed must not swallow the rest of the manuscript."""
        if formula := self.formula:
            self._awaited[formula.closing] -= 1
            formula.closing = ""

    def _ends_group(self, text: str) -> bool:
        if text in ("$", "$$", r"\endgroup", r"\egroup"):
            return bool(self._open) and self._open[-1].closing == text
        return self._awaited[text] > 0

    def _begin(self, token: Token) -> None:
        text = token.text
        scope = Scope(token, _CLOSING.get(text) or text.replace("begin", "end", 1))
        scope.began_in = self.passages[-1] if self.passages else None
        may_nest = self.may_be_mathjax or self._previous == "$$"
        is_nested = may_nest and self.formula and text.startswith(r"\begin")
        if text in FORMULAS and not is_nested:  # MathJax allows an align within $$.
            if text in DISPLAYS:
                self.abandon_formula()
            scope.formula = scope
        elif self._previous not in _SETS_TEXT:
            scope.formula = self.formula
        if scope.formula and text in DISPLAYS:
            scope.formula.is_gathered |= "gather" in text
        if text == "{" and (command := self._unknown):
            scope.argument_of = command
            scope.passage = self.begin_passage(
                f"in what may be an argument of {command.text.strip()}",
                bool(_HOOK.match(command.text)),
            )
        self._open.append(scope)
        self._awaited[scope.closing] += 1
        self._unknown = None

    def _end(self, scope: Scope) -> str:
        """Give back the meanings that a group changed, and return the token that it awaited."""
        closing, scope.closing = scope.closing, ""
        self._awaited[closing] -= 1
        self._unknown = scope.argument_of
        while closing == "}" and self.passages and self.passages[-1].is_guessed:
            if self.passages[-1] is scope.began_in:
                break
            self.end_passage(self.passages[-1])
        if scope.passage:
            self.end_passage(scope.passage)
        is_sure = scope.began_in is (self.passages[-1] if self.passages else None)
        for name, earlier in scope.saved.items():
            latest = self.meanings[name]
            if closing and is_sure and not self.may_be_mathjax:
                del self.meanings[name]
                self.meanings |= {name: earlier} if earlier else {}
                continue
            self._save(name, earlier)
            if earlier:
                is_harmless = not earlier.doubt and earlier.macro.does_the_same_as(latest.macro)
            else:
                is_harmless = latest.is_sole or self.may_be_mathjax
            if not is_harmless:
                self.meanings[name] = latest.doubted("in a group that may or may not undo it")
        return closing

    def doubt(self, name: str, where: str) -> None:
        """Put a macro in doubt, if there is one of this name."""
        if meaning := self.meanings.get(name):
            self.assign(name, meaning.doubted(where), is_global=True)

    def _doubt_all(self, scope: Scope, where: str) -> None:
        for name in scope.saved:
            self.meanings[name] = self.meanings[name].doubted(where)

    def load_unread(self, source: str) -> None:
        """A "package x" or a "file x" may redefine macros, and forestall a \\providecommand."""
        if source not in self._unread:
            self._unread.append(source)
        elif source.startswith("package"):  # it is loaded only once
            return
        for name, meaning in list(self.meanings.items()):
            if may_define(source, name) and not meaning.doubt:
                self.doubt(name, f"before the {source}, which is not read and may redefine it")

    def define(self, definition: MacroDefinition, command: Token, is_global: bool) -> None:
        """Give a name its meaning. The command says what becomes of an earlier one."""
        name, macro, verb = definition.name, definition.macro, command.text.lower()
        earlier = self.meanings.get(name)
        is_free = earlier.macro.primitive in (r"\relax", r"\undefined") if earlier else True
        is_new = is_free and name not in standard_commands()
        meaning = MacroMeaning(
            macro,
            command.place,
            tuple(self.passages),
            (earlier.macro, *earlier.rivals[:8]) if earlier else (),
            is_sole=is_new and not (earlier and earlier.doubt) and not verb.startswith(r"\renew"),
        )
        is_same = earlier and not earlier.doubt and earlier.macro.does_the_same_as(macro)
        if verb.startswith(r"\provide") and not (earlier and earlier.past_passage):
            if not (is_free if earlier else is_new):
                return
            if source := next((x for x in self._unread if may_define(x, name)), None):
                meaning = meaning.doubted(f"by {command.text}, and perhaps by the {source}")
        elif verb.startswith(r"\provide") and not is_same:
            meaning = meaning.doubted(f"by {command.text}, and perhaps before")
        if not definition.is_followed:
            meaning = meaning.doubted(f"by a use of {command.text} that is not followed")
        elif earlier and is_same:
            meaning = earlier if self.passages else meaning
        elif name in self._hooks:
            meaning = meaning.doubted(f"and also {self._hooks[name].where}")
        elif verb == r"\newcommand" and earlier and not is_free and not earlier.past_passage:
            meaning = meaning.doubted(r"by a second \newcommand, which LaTeX rejects")
        self.assign(name, meaning, is_global)

    def assign(self, name: str, meaning: MacroMeaning, is_global: bool = False) -> None:
        for passage in self.passages:
            if passage.is_hook:
                self._hooks[name] = passage
        if is_global:
            for scope in self._open:
                scope.saved.pop(name, None)
        else:
            self._save(name, self.meanings.get(name))
        self.meanings[name] = meaning
        self._unknown = None

    def _save(self, name: str, earlier: MacroMeaning | None) -> None:
        """Have the innermost group give this meaning back."""
        if group := next((scope for scope in reversed(self._open) if not scope.passage), None):
            group.saved.setdefault(name, earlier)
