"""A manuscript's tokens as TeX would typeset them: files read in, macros expanded, branches taken.

This is far from all of TeX. Where it cannot be sure of what TeX would do, it notes a doubt and goes
on. A doubt matters only if it arises within a formula that is to be checked.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from asymptote.checking.latex.boxes import BOXES, unbox
from asymptote.checking.latex.callbacks import Callbacks
from asymptote.checking.latex.conditionals import Conditionals
from asymptote.checking.latex.inputs import INPUTS, PACKAGES
from asymptote.checking.latex.macros import (
    PRIMITIVE,
    STORES_RESULT,
    Macro,
    MacroDefinition,
    alias,
    defines_its_argument,
    macro_definitions,
    names_ahead,
    placed,
    standard_commands,
    unfollowed_definitions,
)
from asymptote.checking.latex.scopes import DISPLAYS, MacroMeaning, Scopes
from asymptote.checking.latex.skipping import SkippingReader
from asymptote.checking.latex.tokens import (
    END_OF_FILE,
    Token,
    Tokens,
    around,
    commands,
    not_followed,
    spelled,
    unreadable,
)
from asymptote.errors import LimitError, ReadingError

MOST_TOKENS = 200_000
MOST_EXPANDED = 2_000_000
PARAGRAPH = r"\par"
TOO_LONG = f"The equation would pass the limit of {MOST_TOKENS:,} tokens. Does a macro use itself?"

_COPIES = commands("let LetLtxMacro NewCommandCopy RenewCommandCopy DeclareCommandCopy")
_SETS_SWITCH = commands("setboolean setbool booltrue boolfalse")
_CALLS_BY_NAME = commands("csuse @nameuse UseName")
_PREFIXES = commands("global long outer protected")
# What follows one of these is looked at, and not expanded.
_QUOTING = re.compile(r"\\(string|meaning|show|noexpand|unless|if(un)?def\w*)")
# Journals' styles redefine these, which changes how a formula looks but not what it says.
_LAYOUT = commands(
    r"[ ] ( ) \ , ; ! label tag nonumber notag rm it bf sf cal mit small footnotesize quad qquad "
    "big Big bigg Bigg"
)
_NEVER_REDEFINED = {
    *INPUTS,
    *PACKAGES,
    *_CALLS_BY_NAME,
    *commands("begin end par left right newcommand renewcommand"),
} | {name for pair in DISPLAYS.items() for name in pair if "{" in name}


class TeXReader(SkippingReader):
    """Reads on, obeying macros and conditions. `doubts` gathers what we are not sure of."""

    def __init__(self, source: str, path: Path, scopes: Scopes) -> None:
        super().__init__(source, path, scopes)
        self.doubts: list[ReadingError] = []
        self.is_all_mathematics = False
        self._conditionals = Conditionals(self.stream, scopes)
        self._callbacks = Callbacks(self._macro_named)
        # What the author has a display do as it begins. It is read as the usual display even so.
        self._display_code: dict[str, Tokens] = {}
        self._is_global = False
        self._in_preamble = r"\begin{document}" in source
        self._at_begin_document: list[Token] = []
        # The work done before the files' own text was last read.
        self._work_before = 0

    def next(self) -> Token | None:
        """The next mark, or token to typeset. A missing file is a `ReadingError`."""
        stream = self.stream
        while stream:
            token = stream.take()
            if token.text == END_OF_FILE:
                for passage in self._files.open.pop().passages:
                    self.scopes.end_passage(passage)
            elif token.opens_paragraph:
                stream.put_back([token._replace(opens_paragraph=False)])
                stream.work -= 1
                return self._typeset(token._replace(text=PARAGRAPH))
            elif token.text[0] == "%":
                del stream.marks[token.place]
                return token
            elif token.text in self._fences and not self._in_formula:
                self._pass_fenced(token)
            elif len(token.text) == 1 and token.text not in self.scopes.meanings:
                return self._typeset(token)
            elif self._within_limits(token) and (kept := self._obey(token)):
                return self._typeset(kept)
        return None

    @property
    def _in_formula(self) -> bool:
        return self.is_all_mathematics or bool(self.scopes.formula)

    def _typeset(self, token: Token) -> Token:
        top = self.scopes.innermost
        if token.text == "$" and not (top and top.closing == "$") and self.stream.skip("$"):
            token = token._replace(text="$$")
        self.scopes.follow(token)
        self._is_global = False
        return token

    def _within_limits(self, token: Token) -> bool:
        """False if one call of a macro has run away. What it has made so far is then dropped."""
        stream = self.stream
        if stream.work > MOST_EXPANDED:
            raise LimitError(
                f"At {token.place}, the macros have passed the limit of {MOST_EXPANDED:,} tokens."
            )
        if len(stream) < self._own_text:
            self._own_text, self._work_before = len(stream), stream.work
        if stream.work - self._work_before <= MOST_TOKENS:
            return True
        self.doubts.append(unreadable([token], TOO_LONG))
        while len(stream) > self._own_text and not stream.at_end():
            stream.take()
        self._work_before = stream.work
        self._skip_marks(f"It stands in an argument of {token.text}, which never ends.")
        return False

    def _obey(self, token: Token) -> Token | None:
        """Do what a command says. Return it if it is one to typeset."""
        stream, text = self.stream, token.text.removeprefix(PRIMITIVE) or token.text
        is_primitive, token = text != token.text, token._replace(text=text)
        if text in INPUTS:
            self._input(token)
            return None
        if text in PACKAGES:
            self._load(token)
            return None
        try:
            if text in (r"\begin", r"\end") and stream.peek() == "{":
                token = token._replace(text=f"{text}{{{spelled(stream.argument(token))}}}")
                if not is_primitive and self._follow_plain_environment(token):
                    return None
            meaning = None if is_primitive else self.scopes.meanings.get(token.text)
            meaning = meaning or (None if is_primitive else self._half_of_environment(token))
            if self._conditionals.begins(text):
                self._branch(token)
            elif meaning:
                self._expand(token, meaning)
            elif name := self._conditionals.end_branch(text):
                self._skip_marks(f"It stands in a branch of {name} that is switched off.")
            elif not (self._pass_over(token) or self._define(token) or self._rearrange(token)):
                self._doubt_callbacks(token)
                self._doubt_display_code(token)
                return token
        except ReadingError as error:
            self.doubts.append(error)
        finally:
            self._skip_marks(f"It stands in an argument that {token.text} does not typeset.")
        return None

    def _follow_plain_environment(self, token: Token) -> bool:
        r"""\begin{foo} opens a group and calls \foo, and \end{foo} calls \endfoo and closes it."""
        meanings, (verb, _, name) = self.scopes.meanings, token.text[:-1].partition("{")
        called = ("\\" if verb == r"\begin" else r"\end") + name
        if token.text in meanings or token.text in _NEVER_REDEFINED or called not in meanings:
            return False
        # A class writes out how its environments look, in code that is not worth following.
        if meanings[called].place.file.endswith((".sty", ".cls")) or name == "document":
            return False
        group, call = token._replace(text=PRIMITIVE + token.text), token._replace(text=called)
        self.stream.put_back([group, call] if verb == r"\begin" else [call, group])
        return True

    def _half_of_environment(self, token: Token) -> MacroMeaning | None:
        r"""\newenvironment{foo} also defines \foo and \endfoo, which make no group."""
        meanings, text = self.scopes.meanings, token.text
        if text in standard_commands():
            return None
        if meaning := meanings.get(rf"\begin{{{text[1:]}}}"):
            body = meaning.macro.body[spelled(meaning.macro.body[:1]) == r"\begingroup" :]
        elif text.startswith(r"\end") and (meaning := meanings.get(rf"\end{{{text[4:]}}}")):
            body = meaning.macro.body[:-1]
        else:
            return None
        return replace(meaning, macro=replace(meaning.macro, body=body))

    def _branch(self, token: Token) -> None:
        if not self._conditionals.begin(token, self._in_formula):
            why = f"The condition of {token.text} is not evaluated."
            self.doubts.append(not_followed(token, why))
        self._skip_marks(f"It stands in a branch of {token.text} that is switched off.")

    def _expand(self, call: Token, meaning: MacroMeaning) -> None:
        self._callbacks.uncalled.discard(call.text)
        if call.text in call.macros:
            self.doubts.append(unreadable([call], TOO_LONG))
        elif meaning.doubt:
            self.doubts.append(not_followed(call, meaning.doubt, call.text))
            # Whichever body TeX takes may define other macros, so each is read as a passage.
            for macro in meaning.macro, *meaning.rivals:
                self._doubt_arguments(call, macro)
            for macro in meaning.macro, *meaning.rivals:
                self.stream.put_back(_as_argument(call, placed(macro.body, call)))
        else:
            self.stream.put_back(meaning.macro.replacement(call, self.stream))

    def _doubt_arguments(self, call: Token, macro: Macro) -> None:
        """A macro that is not followed may define its argument, which is then in doubt."""
        if defines_its_argument(macro, self._macro_named):
            self._doubt_names_ahead(call)

    def _doubt_names_ahead(self, command: Token) -> None:
        for name in names_ahead(self.stream):
            self.scopes.doubt(name, f"and perhaps again by {command.text}")

    def _doubt_callbacks(self, command: Token) -> None:
        """Try the calls that a package's command may make, and doubt what they would redefine."""
        if self._in_formula or command.text in standard_commands() or "{" in command.text:
            return
        if STORES_RESULT.fullmatch(command.text):
            self._doubt_names_ahead(command)
        if not (calls := [*self._callbacks.calls(command, self.stream)]):
            return
        where = f"and perhaps by a macro that {command.text} calls at {command.place}"
        for name, meaning in self._redefined_by([x for call in calls for x in call]).items():
            earlier = self.scopes.meanings.get(name)
            if earlier or name in standard_commands():
                self.scopes.assign(name, (earlier or meaning).doubted(where), is_global=True)

    def _doubt_display_code(self, opening: Token) -> None:
        if code := self._display_code.get(opening.text):
            for name in self._redefined_by(code).keys() - _LAYOUT:
                self.scopes.doubt(name, f"and perhaps again by the author's {opening.text}")

    def _redefined_by(self, code: Sequence[Token]) -> dict[str, MacroMeaning]:
        """The meanings that some code would give, without giving them."""
        trial = TeXReader("", Path(), self.scopes.apart())
        trial._callbacks = Callbacks(lambda _: None)
        trial.stream.work = trial._work_before = self.stream.work
        trial.stream.put_back(code)
        with suppress(ReadingError):
            while trial.next():
                pass
        self.stream.work = trial.stream.work
        present = self.scopes.meanings
        return {name: x for name, x in trial.scopes.meanings.items() if x is not present.get(name)}

    def _macro_named(self, name: str) -> Macro | None:
        meaning = self.scopes.meanings.get(name)
        return meaning.macro if meaning else None

    def _doubt_possible_names(self, name: str, command: Token) -> None:
        r"""A loop that defines \csname c\x\endcsname may redefine \cA, though hardly \cov.

        The part that we do not know is taken to be one letter, or any word of the manuscript.
        """
        known = re.split(r"(?:\\[a-zA-Z@]+)+", name[1:])
        if len(known) == 1 or command.place.file.endswith((".sty", ".cls")):
            return
        start, end = "\\" + known[0], known[-1]
        for other in list(self.scopes.meanings):
            if other.startswith(start) and other.endswith(end):
                part = other.removeprefix(start).removesuffix(end)
                if len(part) == 1 or part in self._files.words:
                    self.scopes.doubt(other, f"and perhaps again at {command.place}, by \\csname")

    def _define(self, command: Token) -> bool:
        """Follow a definition; False if the token begins none."""
        text = command.text
        if text in _PREFIXES:
            self._is_global |= text == r"\global"
            return True
        is_global = self._is_global or bool(
            re.fullmatch(r"\\(protected@|cs)?[gx](def|\w+to)", text)
        )
        original = None
        if text in _COPIES:
            name = spelled(self.stream.argument(command))
            self.stream.skip("=")
            is_brace = text == r"\let" and self.stream.peek() in ("{", "}")
            copied = [self.stream.take()] if is_brace else self.stream.argument(command)
            original = self.scopes.meanings.get(spelled(copied))
            # The copy keeps today's meaning, even if the original is redefined in terms of it.
            macro = original.macro if original else alias((*copied, command)[0])
            definitions = [MacroDefinition(name, macro, len(copied) == 1)]
        else:
            definitions = macro_definitions(command, self.stream)
            # In a formula, a name such as \eqdef is more likely a symbol, and is never passed over.
            if not (definitions or self._in_formula):
                definitions = unfollowed_definitions(command, self.stream, self._name_of)
        for definition in definitions:
            display = {definition.name, rf"\begin{{{definition.name[1:]}}}"} & DISPLAYS.keys()
            if display and not self._files.open[-1].is_package:
                self._display_code[display.pop()] = placed(definition.macro.body, command)
            if not self._only_changes_the_look(definition):
                self._doubt_possible_names(definition.name, command)
                self.scopes.define(definition, command, is_global or definition.is_global)
                self._callbacks.note(definition.name, definition.macro, command)
                if original and original.doubt:
                    copy = replace(original, is_sole=False)
                    self.scopes.assign(definition.name, copy, is_global)
            self._skip_marks(f"It stands in the definition of {definition.name}.")
            self._is_global = False
        return bool(definitions)

    def _only_changes_the_look(self, definition: MacroDefinition) -> bool:
        if definition.name in _LAYOUT and self._files.open[-1].is_package:
            is_internal = re.search(r"@|\$|\\if", spelled(definition.macro.body))
            return bool(is_internal or self.scopes.passages) or not definition.is_followed
        return definition.name in _NEVER_REDEFINED

    def _rearrange(self, token: Token) -> bool:
        """Follow a command that changes the order of reading; False if it is no such command."""
        stream, text = self.stream, token.text
        if text == r"\expandafter" and not stream.at_end():
            waiting = [stream.take()]
            while stream.skip(text) and not stream.at_end():
                waiting.append(stream.take())
            meaning = self.scopes.meanings.get(stream.peek())
            if stream.peek() == r"\csname":
                self._rearrange(stream.take())
            elif meaning and not meaning.doubt and not meaning.macro.primitive:
                self._expand(stream.take(), meaning)
            stream.put_back(waiting)
        elif text == r"\csname":
            name = self._name_of(stream.until(r"\endcsname", token))
            stream.put_back([token._replace(text="\\" + name)])
        elif text in _CALLS_BY_NAME:
            stream.put_back([token._replace(text="\\" + self._name_of(stream.argument(token)))])
        elif text == r"\ExpandArgs" and spelled(stream.argument(token)).startswith("c"):
            command, name = stream.argument(token), self._name_of(stream.argument(token))
            stream.put_back([*command, token._replace(text="\\" + name)])
        elif text == r"\bibliography":
            stream.argument(token)
            stream.put_back(around(r"\@input{", [token._replace(text=r"\jobname")], ".bbl}"))
        elif text == r"\includeonly":
            self._included = self._name_of(stream.argument(token)).split(",")
            if self.scopes.passages or "\\" in "".join(self._included):
                self._included = []
        elif self._in_formula and (chosen := self._conditionals.chosen_argument(token)) is not None:
            stream.put_back(chosen)
        elif self._in_formula and text in BOXES:
            return unbox(token, stream)
        elif text in _SETS_SWITCH:
            name, value = spelled(stream.argument(token)), text.removeprefix(r"\bool")
            value = spelled(stream.argument(token)).lower() if value == text else value
            stream.put_back([token._replace(text=f"\\{name}{value}")])
        elif text == r"\AtBeginDocument":
            code = stream.argument(token)
            if not self._in_preamble:
                stream.put_back(code)
            else:
                code = tuple(x for x in code if x.text[0] != "%")
                self._at_begin_document += (
                    _as_argument(token, code) if self.scopes.passages else code
                )
        elif text == r"\begin{document}":
            stream.put_back([*self._at_begin_document, token._replace(text=PARAGRAPH)])
            self._in_preamble, self._at_begin_document = False, []
        elif _QUOTING.fullmatch(text) and stream.peek().startswith("\\"):
            quoted = stream.take()
            if text == r"\unless":
                stream.put_back([quoted._replace(text=r"\if")])
            return text == r"\unless"
        else:
            return False
        return True


def _as_argument(command: Token, tokens: Sequence[Token]) -> list[Token]:
    """The tokens as the argument of a command that is not known, which makes them a passage."""
    unknown = command._replace(text="\\" + command.text[1:].partition("{")[0] + " ")
    return [unknown, command._replace(text="{"), *tokens, command._replace(text="}")]
