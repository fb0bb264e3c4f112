r"""Signs that are typed as text, such as ..., >= and θ̂², as the commands that they stand for."""

import unicodedata
from itertools import groupby

from pylatexenc.latexencode import unicode_to_latex

from asymptote.checking.latex.tokens import Token, Tokens, around, tokenised, unreadable

_BARS = {
    f"{size} {bar} {size} {bar}": r"\|"
    for size in ("", r"\left", r"\right", r"\big", r"\Big", r"\bigg", r"\Bigg")
    for bar in ("|", r"\vert", r"\mid", r"\lvert", r"\rvert")
}
_RUNS = {
    tuple(run.split()): command
    for run, command in {
        **_BARS,
        ". . .": r"\dots", ". . . .": r"\dots", r"\cdot \cdot \cdot": r"\dots",
        "> =": r"\ge", "< =": r"\le", "= =": "=", ": =": "=", "= :": "=", r"\vcentcolon =": "=",
        r"\not =": r"\ne", r"\not \in": r"\notin", r"\left <": r"\langle", r"\right >": r"\rangle",
        r"\_": "_",  # as Markdown escapes it
    }.items()
}  # fmt: skip
# The dress of an equals sign that defines the side on which it has its colon.
NAMES_LEFT, NAMES_RIGHT = ":=", "=:"
_DRESSES = {":=": NAMES_LEFT, r"\vcentcolon=": NAMES_LEFT, "=:": NAMES_RIGHT}
_STARTS = {run[0] for run in _RUNS}
_ACCENTS = {
    "\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar", "\u0305": r"\bar",
    "\u0307": r"\dot", "\u0308": r"\ddot", "\u030c": r"\check",
}  # fmt: skip
_SCRIPTS = {"<super>": "^", "<sub>": "_"}


def with_commands(tokens: Tokens) -> Tokens:
    texts = tuple(token.text for token in tokens)
    if not all(map(str.isascii, texts)):
        return with_commands(tuple(_in_ascii(tokens)))
    found, place = [], 0
    while place < len(tokens):
        runs = (texts[place : place + k] for k in (4, 3, 2, 1) if texts[place] in _STARTS)
        run = next((x for x in runs if x in _RUNS), ())
        token = tokens[place]
        found.append(
            token._replace(text=_RUNS[run], dress=_DRESSES.get("".join(run), "")) if run else token
        )
        place += len(run) or 1
    return tuple(found)


def _in_ascii(tokens: Tokens) -> list[Token]:
    found: list[list[Token]] = []  # the tokens of each character
    for script, run in groupby(tokens, _script_of):
        characters = list(run)
        found += [_typed(script + "{", characters[0])] * bool(script)
        for token in characters:
            if token.text.isascii():
                found.append([token])
                continue
            parts = unicodedata.normalize("NFD", token.text)
            for part in parts if parts[-1] in _ACCENTS else [token.text]:
                if part in _ACCENTS and found and found[-1]:
                    found[-1] = around(_ACCENTS[part] + "{", found[-1], "}")
                else:
                    found.append(_typed(_latex(part, token), token))
        found += [_typed("}", characters[-1])] * bool(script)
    return [token for character in found for token in character]


def _script_of(token: Token) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(token.text[0]).partition(" ")[0], "")


def _latex(character: str, token: Token) -> str:
    if unicodedata.category(character[0]) == "Cf":
        return ""
    # Raised, lowered and italic letters are plain ones.
    if _script_of(token) or unicodedata.name(character[0], "").startswith("MATHEMATICAL ITALIC"):
        character = unicodedata.normalize("NFKC", character)
    latex: str = unicode_to_latex(character, unknown_char_policy="keep", unknown_char_warning=False)
    if not latex.isascii():
        raise unreadable([token], "Expected a character of a formula, in UTF-8.")
    return latex


def _typed(latex: str, at: Token) -> list[Token]:
    return [at._replace(text=each.text) for each in tokenised(latex, "")]
