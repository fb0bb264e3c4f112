"""Text that TeX does not typeset as LaTeX: comments, verbatim text, and all after a file's end."""

import re
from pathlib import Path

from asymptote.checking.latex.inputs import InputReader
from asymptote.checking.latex.macros import MacroDefinition, alias
from asymptote.checking.latex.scopes import Scopes
from asymptote.checking.latex.tokens import (
    END_OF_FILE,
    Token,
    commands,
    spelled,
    tokenised,
    written,
)

_ENDINGS = (r"\endinput", r"\end{document}")
# These name an environment whose body is not read.
_DECLARING = commands("excludecomment excludeversion lstnewenvironment DefineVerbatimEnvironment")
# An environment that calls one of these has such a body too.
_SWALLOWING = commands("comment verbatim Verbatim")
_SETS_FENCE = commands("MakeShortVerb DefineShortVerb lstMakeShortInline")
_LIFTS_FENCE = commands("DeleteShortVerb UndefineShortVerb lstDeleteShortInline")


class SkippingReader(InputReader):
    def __init__(self, source: str, path: Path, scopes: Scopes) -> None:
        super().__init__(source, path, scopes)
        self._unread_environments = {"comment"}
        # The characters that set verbatim text between them, as in |\def|.
        self._fences: set[str] = set()

    def _pass_over(self, token: Token) -> bool:
        """Pass the text that a token switches off; False if it is no such token."""
        stream, text = self.stream, token.text
        environment = text[7:-1] if text.startswith(r"\begin{") else ""
        if text in _ENDINGS:
            self._pass_rest(token)
        elif environment in self._unread_environments:
            self._pass_body(environment)
        elif environment.rstrip("*") == "filecontents":
            options, name = spelled(stream.option() or ()), self._file_name(token)
            body = [x for x in self._pass_body(environment)[:-1] if x.text[0] != "%"]
            self._files.write(name, written(body), bool(re.search("overwrite|force", options)))
        elif text in _SWALLOWING and (caller := self._calling_environment(token)):
            self._pass_body(caller)
            end = tokenised(rf"\end{{{caller}}}", "")
            stream.put_back([Token(x.text, token.place) for x in end])
        elif text in _DECLARING:
            self._unread_environments.add(spelled(stream.argument(token)))
        elif text == r"\includecomment":
            name = spelled(stream.argument(token))
            self._unread_environments.discard(name)
            for verb in "begin", "end":  # Such an environment is no group.
                nothing = alias(token._replace(text=r"\relax"))
                self.scopes.define(MacroDefinition(rf"\{verb}{{{name}}}", nothing), token, False)
        elif text in _SETS_FENCE | _LIFTS_FENCE:
            stream.skip("*")
            stream.option()
            fence = set(spelled(stream.argument(token))[-1:])
            self._fences = self._fences | fence if text in _SETS_FENCE else self._fences - fence
        elif text == r"\ExplSyntaxOn":
            code = self._up_to(r"\ExplSyntaxOff")
            # A function with c in its signature takes a name without the backslash.
            by_name = re.findall(r":\w*c\w*\{([a-zA-Z@]+)\}", spelled(code))
            for name in [*(x.text for x in code), *("\\" + x for x in by_name)]:
                self.scopes.doubt(name, "and named in expl3 code")
        else:
            return False
        return True

    def _pass_rest(self, ending: Token) -> None:
        file, text = self._files.open[-1], ending.text
        if len(self.scopes.passages) > file.depth:
            passage = self.scopes.begin_passage(f"after a {text} that may have been obeyed")
            file.passages.append(passage)
            return
        rest = self._up_to(END_OF_FILE)
        if text == r"\endinput":  # TeX still reads the rest of the line.
            self.stream.put_back([x for x in rest if x.place[:2] == ending.place[:2]])
        elif not (file.is_document or self.scopes.passages):  # It ends the main file too.
            while self.stream:
                self.stream.take()
        self._skip_marks(f"It stands after {text}.")

    def _pass_body(self, environment: str) -> list[Token]:
        body = self._up_to(rf"\end{{{environment}}}")
        self._skip_marks(f"It stands in the {environment} environment.")
        return body

    def _calling_environment(self, command: Token) -> str | None:
        r"""The foo of \newenvironment{foo}{\comment}{\endcomment}, or of \let\foo\comment."""
        scopes, group = self.scopes, self.scopes.innermost
        if not group or self.stream.peek() == "{":
            return None
        # If TeX may not make the call, the body is read, so that its marks get verdicts.
        meanings = filter(None, map(scopes.meanings.get, command.macros))
        latest = scopes.passages[-1] if scopes.passages else None
        if group.began_in is not latest or any(x.past_passage for x in meanings):
            return None
        for caller in reversed(command.macros):
            if caller.startswith(r"\begin{"):
                return caller[7:-1]
            if group.closing == rf"\end{{{caller[1:]}}}":
                return caller[1:]
        return None

    def _pass_fenced(self, fence: Token) -> None:
        """Pass short verbatim text, which ends with its line at the latest."""
        stream = self.stream
        while stream.peek()[:1] not in ("", "%") and not stream.skip(fence.text):
            if (token := stream.take()).place[:2] != fence.place[:2]:
                stream.put_back([token])
                return
