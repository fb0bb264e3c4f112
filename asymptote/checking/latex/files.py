"""The files of a manuscript: finding them, and turning each into tokens."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from asymptote.checking.latex.literate import MARKDOWN, Hidden, markdown_tokens, without_sweave_code
from asymptote.checking.latex.scopes import UncertainText
from asymptote.checking.latex.tokens import END_OF_FILE, Place, Token, tokenised, unreadable
from asymptote.errors import LimitError, NotationError

MOST_CHARACTERS = 5_000_000
MOST_FILES = 1_000

# Files that come with TeX, and that manuscripts input though they are not beside them.
_DISTRIBUTED = re.compile(
    r"(glyphtounicode[\w-]*|xy\w*|epsf|psfig|(pre|post)?pictex|ams(sym|tex)|cyracc|insbox|binhex"
    r"|random|pdfcolor|pdf-trans|supp-pdf|colordvi|rotate|tcilatex|diagrams|ushyphex|miniltx"
    r"|listofitems|xstring|tikz|pgf\w*)(\.tex)?|.*\.(sty|def|cfg|clo|fd|ldf|code\.tex)"
)


def source_of(path: Path) -> str:
    """A stray byte in the prose does no harm. In a marked formula it is reported."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        source = file.read(MOST_CHARACTERS + 1)
    if "\0" in source:
        raise NotationError(
            f"{path} has NUL bytes, which text has not. If it is in UTF-16, save it as UTF-8."
        )
    return source


def comes_with_tex(name: str) -> bool:
    return bool(_DISTRIBUTED.fullmatch(name))


@dataclass
class OpenFile:
    """`passages` end with the file, and `depth` passages were open when its own text began."""

    path: Path
    passages: list[UncertainText]
    depth: int = 0
    is_imported: bool = False
    is_document: bool = False

    @property
    def is_package(self) -> bool:
        return self.path.suffix in (".sty", ".cls")


class Files:
    """Those that are being read, the main one first."""

    def __init__(self) -> None:
        self.open: list[OpenFile] = []
        self.seen: set[Path] = set()
        # All words of the text, without the names of commands.
        self.words: set[str] = set()
        self.characters = self._count = 0
        self._written: dict[Path, str] = {}

    def enter(self, source: str, path: Path) -> tuple[list[Token], list[Hidden]]:
        """The file's tokens, and the marks that are not among them."""
        self.characters += len(source)
        self._count += 1
        if self.characters > MOST_CHARACTERS or self._count > MOST_FILES:
            raise LimitError(
                f"{path} takes the manuscript past the limit of {MOST_CHARACTERS:,} characters "
                f"in {MOST_FILES:,} files. Check its parts one at a time."
            )
        suffix, hidden = path.suffix.lower(), list[Hidden]()
        if suffix in MARKDOWN:
            tokens, hidden = markdown_tokens(source, str(path))
        else:
            latex = without_sweave_code(source) if suffix in (".rnw", ".snw") else source
            tokens = list(tokenised(latex, str(path)))
        self.open.append(OpenFile(path, [], is_document=r"\begin{document}" in source))
        self.seen.add(path)
        self.words.update(re.findall(r"(?<![\\a-zA-Z])[a-zA-Z]+", source))
        return [*tokens, Token(END_OF_FILE, Place(str(path), 0, 0))], hidden

    def write(self, name: str, source: str, overwrites: bool) -> None:
        """Keep in memory a file that TeX would write beside the main one."""
        path = self.open[0].path.parent / name
        if overwrites or not (path in self._written or os.path.isfile(path)):
            self._written[path] = source

    def found(self, command: Token, names: list[str]) -> tuple[str, Path] | None:
        r"""The first that exists beside an \import's file, the main file or the present one."""
        imported = [file for file in reversed(self.open) if file.is_imported]
        beside = [*imported, self.open[0], self.open[-1]]
        paths = [file.path.parent / name for file in beside for name in names]
        try:
            path = next((path for path in paths if path in self._written or path.is_file()), None)
            if path in self._written:
                return self._written[path], path
            return (source_of(path), path) if path else None
        except OSError as error:
            raise unreadable([command], f"Expected a readable file: {error.strerror}.") from None

    def is_open(self, path: Path) -> bool:
        return path.resolve() in [each.path.resolve() for each in self.open]
