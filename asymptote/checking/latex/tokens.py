"""LaTeX source as TeX sees it: commands and characters, each with its place in a file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from asymptote.errors import ReadingError

_VERBATIM = r"[BL]?[vV]erbatim\*?|lstlisting|minted|alltt|S(?:in|out)put|Code(?:Input|Output)?"
# An @ is always a letter: where TeX would not take it for one, no formula could be read anyway.
_TOKEN = re.compile(
    rf"(?P<unseen>\\begin\{{(?P<name>{_VERBATIM})\}}.*?(?:\\end\{{(?P=name)\}}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<fence>[^a-zA-Z\s{\[])[^\n]*?(?P=fence)"
    r"|(?:(?<=\\url\{)|(?<=\\href\{)|(?<=\\lstinline\{))[^{}\n]+|\s+)"
    r"|%[^\n\x1f]*|\\[a-zA-Z@]+|\\.|.",
    re.DOTALL,
)
# Ends a comment before the end of its line, as --> does in Markdown.
END_OF_COMMENT = "\x1f"
END_OF_FILE = "%end"
# A slip in the name must not lose the mark.
MARK = re.compile(r"%+(?:[^\S\n]|[@!\u200b])*as+[yi]mp?tot+e?\b:?[^\S\n]*", re.IGNORECASE)
LET = re.compile(MARK.pattern + r"let\b[\s:,]*", re.IGNORECASE)
UNITS = "pt|mu|mm|ex|em|cm|in"
VERBS = ("check", "define", "assume", "let", "read")
UPRIGHT = r"{\rm "


class Place(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Token(NamedTuple):
    """`dress` is how it was typed, as with \\left before it. That serves only to write it again.

    `macros` are those whose bodies it came from, the one that the author typed first.
    """

    text: str
    place: Place
    after_space: bool = False
    dress: str = ""
    opens_paragraph: bool = False
    macros: tuple[str, ...] = ()

    @property
    def braces(self) -> int:
        """1 if it opens a brace, and -1 if it closes one."""
        return (self.text == "{") - (self.text == "}")


Tokens: TypeAlias = tuple[Token, ...]


def commands(names: str) -> set[str]:
    return {"\\" + name for name in names.split()}


def is_mark(comment: str) -> bool:
    """Whether a comment is meant for us. Asymptote is also a drawing program, and a plain word.

    A mark with a mistyped or forgotten verb is still a mark, so that the mistake is reported.
    """
    if not (start := MARK.match(comment)):
        return False
    word = re.split(r"[\s:,]", comment[start.end() :], maxsplit=1)[0].lower()
    if word in VERBS or "asymptote" not in start.group():
        return word in VERBS
    near_misses = [*VERBS[:-1], "verify", "iid", "correct", "expect"]
    return not word or bool(get_close_matches(word[:20], near_misses, cutoff=0.75))


def tokenised(source: str, file: str, line: int = 1, column: int = 1) -> Iterator[Token]:
    """The tokens, without white space, verbatim text, and comments other than our marks."""
    line_start, after_space, after_blank = 1 - column, False, False
    for match in _TOKEN.finditer(source):
        text = match.group()
        if match["unseen"] or (text[0] == "%" and not is_mark(text)):
            after_space = True
            after_blank |= text.isspace() and text.count("\n") > 1
        else:
            place = Place(file, line, match.start() - line_start + 1)
            yield Token("\\ " if text[1:].isspace() else text, place, after_space, "", after_blank)
            after_space = after_blank = False
        if "\n" in text:
            line, line_start = line + text.count("\n"), match.start() + text.rindex("\n") + 1


def around(before: str, tokens: Sequence[Token], after: str) -> list[Token]:
    """The tokens between two pieces of LaTeX, which take their place."""
    opening, closing = (
        [Token(x.text, tokens[0].place) for x in tokenised(text, "")] for text in (before, after)
    )
    return [*opening, *tokens, *closing]


def spelled(tokens: Iterable[Token]) -> str:
    """The tokens run together, for comparing."""
    return "".join(token.text for token in tokens)


def written(tokens: Iterable[Token]) -> str:
    """The tokens as LaTeX."""
    pieces: list[str] = []
    for token in tokens:
        after_command = pieces and pieces[-1][0] == "\\" and pieces[-1][-1].isalpha()
        is_spaced = token.after_space and pieces[-1:] not in (["{"], [UPRIGHT])
        if is_spaced or (after_command and token.text[0].isalpha()):
            pieces.append(" ")
        pieces.append(token.dress or token.text)
    return "".join(pieces).strip()


def word_in(tokens: Sequence[Token], *words: str) -> slice | None:
    """The first place outside braces where one of these stands, with a space on either side."""
    depth = 0
    for start, token in enumerate(tokens):
        depth += token.braces
        for word in words if start and token.after_space and not depth else ():
            end = start + len(word.replace(" ", ""))
            if written(tokens[start:end]) == word and tokens[end:] and tokens[end].after_space:
                return slice(start, end)
    return None


def unreadable(piece: Sequence[Token], problem: str) -> ReadingError:
    text = written(piece)
    return ReadingError(*piece[0].place, text if len(text) <= 60 else text[:57] + "...", problem)


def not_followed(command: Token, why: str, name: str = "") -> ReadingError:
    """It points at the macro that the author typed, and names the one that holds the command."""
    typed = command._replace(text=(*command.macros, command.text)[0], dress="")
    name = name or (command.text, *command.macros)[-1]
    return unreadable([typed], f"Cannot be sure what TeX makes of {name}. {why}")


class Stream:
    """Tokens to be read in turn. A macro puts its replacement back in front.

    `marks` are those that were taken and not put back, so that none can be lost unnoticed.
    `work` counts the tokens that were put back.
    """

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self._ahead = list(tokens)[::-1]
        self.marks: dict[Place, Token] = {}
        self.work = 0

    def __len__(self) -> int:
        return len(self._ahead)

    def peek(self, further: int = 0) -> str:
        return self._ahead[-1 - further].text if further < len(self._ahead) else ""

    def at_end(self) -> bool:
        return self.peek() in ("", END_OF_FILE)

    def at_paragraph(self) -> bool:
        return bool(self._ahead) and self._ahead[-1].opens_paragraph

    def take(self) -> Token:
        token = self._ahead.pop()
        if token.text[0] == "%" and MARK.match(token.text):
            self.marks[token.place] = token
        return token

    def skip(self, *texts: str) -> bool:
        """Take the next token if it is one of these."""
        return self.peek() in texts and bool(self.take())

    def put_back(self, tokens: Sequence[Token]) -> None:
        self._ahead += reversed(tokens)
        self.work += len(tokens)
        if self.marks:
            for token in tokens:
                self.marks.pop(token.place, None)

    def until(self, closing: str, opening: Token) -> Tokens:
        """All before the next `closing` that is outside braces. If there is none, takes nothing."""
        found: list[Token] = []
        depth = 0
        while not self.at_end() and depth >= 0:
            token = self.take()
            if token.text == closing and not depth:
                return tuple(found)
            depth += token.braces
            found.append(token)
        self.put_back(found)
        piece = takewhile(lambda token: token.text[0] != "%", found[:60])
        raise unreadable([opening, *piece], f"Expected a closing {closing}.")

    def argument(self, command: Token) -> Tokens:
        """The next token, or what the next braces hold."""
        if self.peek()[:1] in ("", "}", "%"):
            raise unreadable([command], "Expected an argument after it.")
        first = self.take()
        return self.until("}", first) if first.text == "{" else (first,)

    def option(self) -> Tokens | None:
        """What the next square brackets hold, if they come next."""
        return self.until("]", self.take()) if self.peek() == "[" else None
