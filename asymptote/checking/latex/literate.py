"""Sweave and Markdown as LaTeX. Code is blanked out, so that all else keeps its line and column."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TypeAlias

from asymptote.checking.latex.tokens import (
    END_OF_COMMENT,
    Place,
    Stream,
    Token,
    is_mark,
    spelled,
    tokenised,
)
from asymptote.errors import NotationError

MARKDOWN = (".md", ".markdown", ".rmd", ".qmd")

# A mark that will not be followed, and why.
Hidden: TypeAlias = tuple[Token, str]

_SWEAVE_CODE = re.compile(
    r"^[ \t]*<<[^\n]*>>=.*?(?:^[ \t]*@(?=\s|%|\Z)|\Z)|(?<=\\Sexpr\{)[^}\n]*", re.M | re.S
)
_CHILD = re.compile(r"""\bchild *= *["']([^"'\n]+)["']|#\| *child: *["']?([^"'\s]+)""")
_INCLUDE = re.compile(r"""\{\{< *include +["']?([^"'>\n]+?)["']? *>\}\}""")
_HEADER = re.compile(r"\s*---[ \t]*\n(?![ \t]*\n)(.*?)^(?:---|\.\.\.)[ \t]*$", re.M | re.S)
_HEADER_FILES = ("in_header", "before_body", "include-in-header", "include-before-body", "file")
_DEFINES = r"\\(?:(?:re)?newcommand|providecommand|[gex]?def|let|Declare\w+)\b"
_IN_PARAGRAPH = r"(?:(?!\n[ \t]*\n).)"
# Up to another opening of the same sort, so that the search for an end stays short.
_IN_DISPLAY = rf"(?:(?!(?<!\\)\\\[){_IN_PARAGRAPH})"
_IN_INLINE = rf"(?:(?!\\\(){_IN_PARAGRAPH})"
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
# The next thing in Markdown that is not plain prose. Inline formulas follow Pandoc's rule, which
# leaves "$5 and $6" alone.
_MARKUP = re.compile(
    rf"(?P<comment>{_COMMENT.pattern})"
    r"|(?P<backticked>\$`[^`\n]+`\$)"
    r"|(?P<blogdown>(?<!`)`\$\$[^`]+\$\$`)"
    rf"|(?P<code>(?<!`)(?P<ticks>`+)(?!`){_IN_PARAGRAPH}+?(?<!`)(?P=ticks)(?!`))"
    rf"|(?P<doubled>\\\\\[{_IN_PARAGRAPH}+?\\\\\]|\\\\\({_IN_INLINE}+?\\\\\))"
    r"|(?P<latex>\$\$.*?(?:\$\$|\Z)"
    r"|\$(?![\s$])(?:\\text\{[^{}]*\}|\\.|`[^`\n]*`|(?!\n[ \t]*\n)[^$\\])++(?<!\s)\$(?!\d)"
    rf"|\\\[(?![\w ,.-]*\\\]){_IN_DISPLAY}+?\\\]|\\\({_IN_INLINE}+?\\\)"
    r"|\\begin\{(?P<name>[\w*]+)\}.*?(?:\\end\{(?P=name)\}|\Z)"
    rf"|{_DEFINES}(?:[^\n<]|\n(?=[ \t]*[\\%}}]|[ \t]+\S))*)"
    r"|(?P<plain>\\[][()$%\\]|[$%])",
    re.S,
)


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _input(match: re.Match[str]) -> str:
    return rf"\input{{{match[match.lastindex or 0]}}}".ljust(len(match.group()))


def _without_code(chunk: str) -> str:
    """Nothing of a chunk of code, but for the child document that it reads in."""
    child = _CHILD.search(chunk)
    if not child or (child[1] and "\n" in chunk[: child.start()]):
        return _blank(chunk)
    return _blank(chunk[: child.start()]) + _input(child) + _blank(chunk[child.end() :])


def without_sweave_code(source: str) -> str:
    return _SWEAVE_CODE.sub(lambda code: _without_code(code.group()), source)


def markdown_tokens(source: str, file: str) -> tuple[list[Token], list[Hidden]]:
    """The macros of the header, and then the body."""
    tokens: list[Token] = []
    if header := _HEADER.match(source):
        tokens += _header_tokens(_blank(source[: header.start(1)]) + header[1], file)
        source = _blank(header.group()) + source[header.end() :]
    body = _MarkdownBody(source, file)
    return tokens + _with_labels(Stream(tokenised(body.latex(), file))), body.hidden


def _header_tokens(header: str, file: str) -> Iterator[Token]:
    """The definitions in a YAML header, and the files that it includes."""
    import yaml  # only Markdown needs it

    key, is_key = "", False
    try:
        # Pandoc takes a tab for a space, and PyYAML refuses it.
        for item in yaml.scan(header.expandtabs(4), yaml.SafeLoader):
            if isinstance(item, yaml.ScalarToken):
                line = item.start_mark.line + 1 + (item.style in ("|", ">"))
                if is_key:
                    key = item.value
                elif key in _HEADER_FILES and item.value.lower().endswith(
                    (".tex", ".sty", *MARKDOWN)
                ):
                    yield from tokenised(rf"\input{{{item.value}}}", file, line)
                elif re.search(_DEFINES + r"|\\(input|usepackage|newenv|\w+Command)", item.value):
                    yield from tokenised(item.value, file, line)
            is_key = isinstance(item, yaml.KeyToken)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise NotationError(f"The YAML header of {file} cannot be read: {problem}") from None


class _MarkdownBody:
    def __init__(self, source: str, file: str) -> None:
        self._source, self._file = source, file
        self._line_starts = [0, *(x.end() for x in re.finditer("\n", source)), len(source)]
        self.hidden: list[Hidden] = []

    def latex(self) -> str:
        """Formulas, raw LaTeX and marks as they stand, and prose without its $ and %."""
        from markdown_it import MarkdownIt  # only Markdown needs it

        source, starts = self._source, self._line_starts
        parser = MarkdownIt("commonmark", {"html": False}).disable("inline")
        blocks = [x for x in parser.parse(source) if x.type in ("fence", "code_block")][::-1]
        pieces, done = [], 0
        match = _MARKUP.search(source)
        while match or blocks:
            start, end = (starts[x] for x in blocks[-1].map or ()) if blocks else (starts[-1],) * 2
            if match and match.start() < start:
                start, end = match.span()
                latex = self._converted(match)
            else:
                block = blocks.pop()
                if start < done:  # what looks like a block is part of a formula or a comment
                    continue
                latex = self._block(start, end, block.markup, block.info.strip())
            pieces += [source[done:start], latex]
            done = end
            if match and match.start() < done:
                match = _MARKUP.search(source, done)
        return _INCLUDE.sub(_input, "".join(pieces) + source[done:])

    def _block(self, start: int, end: int, fence: str, language: str) -> str:
        text = self._source[start:end]
        if not fence:
            self._hide(start, text, "It is indented by four spaces, which makes it code.")
        if language not in ("math", "{math}", "{=latex}", "{=tex}"):
            return _without_code(text)
        delimiter = "$$" if "math" in language else ""
        text = self._unquoted(start + text.index(fence), text)
        fences = rf"(?m){re.escape(fence)}.*"
        return re.sub(fences, lambda line: delimiter.ljust(len(line.group())), text)

    def _converted(self, match: re.Match[str]) -> str:
        text, start = match.group(), match.start()
        if match["comment"]:
            return self._comment(start, text)
        if match["backticked"]:
            return f"$ {text[2:-2]} $"
        if match["blogdown"]:
            return f" {text[1:-1]} "
        if match["doubled"]:
            return f" {text[1:-3]} {text[-2:]}"
        if match["latex"]:
            text = self._unquoted(start, text)
            return _COMMENT.sub(lambda x: self._comment(start + x.start(), x.group()), text)
        line = self._source[start : self._line_starts[self._place(start).line]]
        return text if text == "%" and is_mark(line) else _blank(text)

    def _unquoted(self, start: int, text: str) -> str:
        """Without the > of a quotation. Only as many go as stand before the first line."""
        before = self._source[start - self._place(start).column + 1 : start]
        depth = re.split(r"[^>\s]", before, maxsplit=1)[0].count(">")
        quotation = rf"(?m)^(?:[ \t]*>){{{depth}}}"
        return re.sub(quotation, lambda marks: _blank(marks.group()), text)

    def _comment(self, start: int, text: str) -> str:
        words = text[4:].removesuffix("-->").replace("\n", " ")
        mark = "%   " + re.sub(r"^-+|-+$", lambda dashes: _blank(dashes.group()), words)
        if not is_mark(mark):
            self._hide(start + 4, text[4:], "It stands in a longer comment.")
            return _blank(text)
        rest = _blank(text[text.index("\n") :]) if "\n" in text else "  "
        return mark + END_OF_COMMENT + rest

    def _hide(self, start: int, text: str, reason: str) -> None:
        for match in re.finditer(r"(?:<!--|%)(.*?)(?:-->|$)", text, re.M):
            if is_mark(mark := "%" + match[1]):
                self.hidden.append((Token(mark, self._place(start + match.start())), reason))

    def _place(self, offset: int) -> Place:
        line = bisect_right(self._line_starts, offset, hi=len(self._line_starts) - 1)
        return Place(self._file, line, offset - self._line_starts[line - 1] + 1)


def _with_labels(stream: Stream) -> list[Token]:
    r"""With \label for Quarto's {#eq-a} after a display."""
    tokens: list[Token] = []
    while stream:
        token = stream.take()
        if token.text + stream.peek() == "{#" and spelled(tokens[-2:]) == "$$":
            sign, name = stream.take(), []
            while re.fullmatch(r"[\w:./-]", stream.peek()):
                name.append(stream.take())
            stream.skip("}")
            command, left, right = (sign._replace(text=x) for x in (r"\label", "{", "}"))
            tokens[-2:-2] = [command, left, *name, right]
        else:
            tokens.append(token)
    return tokens
