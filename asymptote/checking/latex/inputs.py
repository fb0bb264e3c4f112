r"""Following \input, \include and \usepackage. `expansion.py` builds on this to follow macros."""

import re
from collections.abc import Sequence
from pathlib import Path

from asymptote.checking.latex.files import Files, comes_with_tex
from asymptote.checking.latex.literate import Hidden
from asymptote.checking.latex.scopes import Scopes
from asymptote.checking.latex.tokens import Stream, Token, commands, spelled, unreadable

_IMPORTS = commands("import subimport inputfrom subinputfrom includefrom subincludefrom")
# These read a whole document, of which only the body counts.
_SUBFILES = commands("subfile subfileinclude includestandalone")
INPUTS = _IMPORTS | _SUBFILES | commands("input @input include SweaveInput InputIfFileExists")
# A missing file is no error to the first, and a figure may come as a PDF alone.
_OPTIONAL = commands("@input includestandalone")
_CLASSES = commands("documentclass LoadClass LoadClassWithOptions")
PACKAGES = _CLASSES | commands("usepackage RequirePackage RequirePackageWithOptions")


class InputReader:
    """A stream of tokens and the files that feed it. `skipped` holds the marks passed over."""

    def __init__(self, source: str, path: Path, scopes: Scopes) -> None:
        self.scopes, self.stream = scopes, Stream()
        self.skipped: list[Hidden] = []
        self._files = Files()
        # The names in \includeonly, if there is one.
        self._included: list[str] | None = None
        # How much of the stream is the files' own text.
        self._own_text = 0
        self._enter(source, path)

    def _input(self, command: Token) -> None:
        if command.text in _IMPORTS | _SUBFILES:
            self.stream.skip("*")
            self.stream.option()
        name = self._file_name(command)
        if command.text in _IMPORTS:
            name = str(Path(name, self._file_name(command)))
        found = self._files.found(command, [f"{name}.tex", name])
        if command.text == r"\InputIfFileExists":
            branches = [self.stream.argument(command) for _ in range(2)]
            self.stream.put_back(() if found else branches[1])
        elif not (found or comes_with_tex(name) or self._may_be_passed_over(command)):
            self.scopes.load_unread(f"file {name}")
            folder = self._files.open[0].path.parent.resolve()
            raise unreadable([command], f"Expected the file {name} in {folder}.")
        if not found:
            return
        if self._files.is_open(found[1]):
            raise unreadable([command], f"{found[1]} inputs itself, so this would never end.")
        self._enter(*found, is_subfile=command.text in _SUBFILES)
        self._files.open[-1].is_imported = command.text in _IMPORTS | _SUBFILES
        if command.text == r"\include" and self._is_left_out(name):
            # The author may mean either the whole manuscript or what TeX typesets today.
            file = self._files.open[-1]
            file.passages.append(self.scopes.begin_passage(r"in a file that \includeonly omits"))
            file.depth = len(self.scopes.passages)
        if command.text == r"\InputIfFileExists":
            self.stream.put_back(branches[0])

    def _is_left_out(self, name: str) -> bool:
        if self._included is None:
            return False
        return name.removesuffix(".tex") not in [x.removesuffix(".tex") for x in self._included]

    def _may_be_passed_over(self, command: Token) -> bool:
        """Whether TeX may well not look for a file here, or find it among its own."""
        is_tested = any(re.search(r"\\@?[iI]f", x.where) for x in self.scopes.passages)
        return is_tested or command.text in _OPTIONAL or self._files.open[-1].is_package

    def _load(self, command: Token) -> None:
        """Read the packages or the class that lie beside the manuscript, each once."""
        if self.stream.peek() not in ("[", "{"):
            return
        self.stream.option()
        suffix = ".cls" if command.text in _CLASSES else ".sty"
        first, *others = spelled(self.stream.argument(command)).split(",")
        if others:
            rest = [command._replace(text=x) for x in ("{", *",".join(others), "}")]
            self.stream.put_back([command, *rest])
        found = self._files.found(command, [first + suffix])
        if found and found[1] not in self._files.seen:
            self._enter(*found)
        elif not found:
            self.scopes.load_unread(f"package {first.strip()}")

    def _enter(self, source: str, path: Path, is_subfile: bool = False) -> None:
        tokens, hidden = self._files.enter(source, path)
        self.skipped += hidden
        self.stream.put_back(tokens)
        self.stream.work -= len(tokens)
        self._own_text = len(self.stream)
        file = self._files.open[-1]
        if is_subfile:
            file.passages.append(self.scopes.begin_passage(r"in a \subfile, which may undo it"))
            if file.is_document:
                self._up_to(r"\begin{document}")
                self._skip_marks(r"It stands in the preamble of a \subfile.")
        file.depth = len(self.scopes.passages)

    def _file_name(self, command: Token) -> str:
        stream = self.stream
        is_braced = stream.peek() == "{"
        name = list(stream.argument(command))
        while not is_braced and len(stream.peek()) == 1:  # as in \input chapter.tex
            name.append(stream.take())
            if name[-1].after_space or name[-1].text == "}":
                stream.put_back([name.pop()])
                break
        return "".join(" " * x.after_space + self._name_in(x) for x in name).strip(' "')

    def _name_of(self, tokens: Sequence[Token]) -> str:
        return "".join(map(self._name_in, tokens))

    def _name_in(self, token: Token, depth: int = 0) -> str:
        """What a token adds to the name of a command or a file."""
        meaning = self.scopes.meanings.get(token.text)
        if token.text == r"\jobname":
            return self._files.open[0].path.stem
        if token.text == r"\expandafter":
            return ""
        if not meaning or meaning.doubt or depth > 2 or len(meaning.macro.body) > 100:
            return token.text
        return "".join(self._name_in(x, depth + 1) for x in meaning.macro.body)

    def _up_to(self, end: str) -> list[Token]:
        """Take all up to and with the tokens that spell `end`, within the file."""
        stream, passed = self.stream, []
        while not stream.at_end():
            passed.append(token := stream.take())
            if token.text in (r"\begin", r"\end") and stream.peek() == "{":
                ahead = token.text + "".join(map(stream.peek, range(len(end))))
                if ahead.startswith(end):
                    stream.argument(token)
                    break
            elif token.text == end:
                break
        return passed

    def _skip_marks(self, reason: str) -> None:
        self.skipped += [(mark, reason) for mark in self.stream.marks.values()]
        self.stream.marks.clear()
