"""What stands beside an equation without being part of it: ranges, numbers and remarks."""

import re
from collections.abc import Sequence

from asymptote.checking.latex.tokens import UNITS, Stream, Token, Tokens, commands, spelled, written
from asymptote.checking.latex.typography import usual

_LONGEST_ASIDE = 40
_LETTERS = r"[a-z](?:,[a-z])*"
_LAST = r"(?P<last>d-1|[a-zA-Z](?:\+\w)?)"
# The ways to say that i runs from 1 to n, beside an equation or under a sum.
RANGES = tuple(
    re.compile(rf"{before}(?P<letters>{_LETTERS}){after}")
    for before, after in (
        ("", rf"(?:=|\\in(?:\\\{{)?)1(?:(?:,2(?:,3)?)?,?\\dots,?|:|\.\.){_LAST}(?:\\\}})?"),
        ("", rf"\\in\[{_LAST}\]"),
        (r"1\\le", rf"\\le{_LAST}(?![_^(a-z])"),
    )
)
_LEADING_WORDS = "for|and|where|with|as|when|if|para|pour|per|cuando|quando?|lorsque"
_LEAD = re.compile(rf"(\{{?(?i:({_LEADING_WORDS}))(all|every|each|any|todo|tout)?\}}|\\forall)?\(?")
_BEFORE_FORMULA = re.compile(rf"({_LEADING_WORDS}|so|hence|thus|then|therefore|i\.e\.),?( \w+)?")
_REALS = r"\\mathbb\{R\}(\^([\w]|\{[^{}]*\w\)?\}))?(?![_^])"
# These say nothing that is not assumed anyway. The second sort must follow "for all".
_IDLE = re.compile(
    rf"\\omega(_0)?\\in\\(Theta|Omega)(\\subset(eq)?{_REALS})?|[nN]=1,2,(3,)?\\dots(?!,?\w)|a\.s\.?"
    rf"|{_LETTERS}=0,(1,)?(2,)?\\dots,?([dp]-1|p)|\\sigma(\^2)?>0"
)
_IDLE_FOR_ALL = re.compile(rf"{_LETTERS}|\\omega")
_TOLERANCE = re.compile(r"\\(varepsilon|delta)>0")
_IS_REAL = re.compile(rf"(\\[a-z]+|[a-zA-Z])(_\w)?\\in{_REALS}")
# What makes an aside only the start of something else.
_GOES_ON = re.compile(r"[-+_^/<>=]|\\(ne|le|ge|in|setminus)|\{(near|close|in(?!prob|dist)|such)")
_LETTER = (
    r"(?P<letter>[a-z]|\\(alpha|beta|gamma|delta|varepsilon|eta|omega|lambda|mu|nu|rho|sigma|tau"
    r"|phi|psi|kappa|xi))(_\w)?"
)
_VALUE = r"(-?[\d.]+|[a-z]|\+?\\infty)"
# These limit a letter, and so are no claims of their own.
CONDITION = re.compile(
    rf"(?P<quantifier>\\forall|\\exists)?\(?({_VALUE}(<|\\le))?{_LETTER}(,[a-z])*"
    rf"(?(quantifier)|(\\in(?!\{{*\\?arg)|\\ne|=-?\d+,(\d(,|\)?\.?$)|\\dots)"
    rf"|(<|>|\\le|\\ge|=(?=[^,]*\)\.?$)){_VALUE}([,.;)]|$)|\\to(0|\+?\\infty)([,.;)]|$)))"
)
PREMISE = re.compile(rf"{_LETTER}(=|<|>|\\le|\\ge|\\ne){_VALUE}\\implies")
DISTINCT = re.compile(r"([ijk])\\ne([ijk])(?![-+_^(\w])")
LARGE_SAMPLE = re.compile(r"[nN]\\to\+?\\infty")
LAST_ENTRY = re.compile(r"(?P<letters>[r-w](?:,[r-w])*)=d(?=[,.]|$)")
# What may end a side. All means are taken to be finite, so "in (0, ∞)" says only "> 0".
MEMBERSHIP = re.compile(
    rf"<\+?\\infty|\\in{_REALS}|(?P<above>\\in\(0,\+?\\infty\))|(?P<below>\\in\(-\\infty,0\))"
)
_NUMBER = re.compile(
    r"(\\q?quad)+(\\[lc]?dots)*\((\\text|\\mathrm)?\{?(?P<number>([A-Z]\.)?[\d.]+[a-z]?|i+|iv|I+|(\*|\\star|\\ast)+)\}?\)"
    r"(\\end\{\w+\})?"
)
_LENGTH = re.compile(rf"(-?\d*\.?\d+)({UNITS})")
_POINTS = {"mu": 0.6, "pt": 1, "mm": 2.8, "ex": 4.3, "em": 10, "cm": 28, "in": 72}
_LAYOUT = {"&", *commands("quad qquad left right")}
_SPACES = {r"\,": 1.7, r"\:": 2.2, r"\;": 2.8, "\\ ": 3.3, "~": 3.3}


def text_ahead(tokens: Sequence[Token]) -> str:
    """As much of them as an aside can be, in the usual spellings."""
    return "".join([usual(token.text) for token in tokens[:_LONGEST_ASIDE]])


def aside_at(tokens: Sequence[Token], stands_alone: bool) -> tuple[re.Match[str], int] | None:
    """The aside that starts here, and the number of its tokens.

    It `stands_alone` if no side is open, so that its first letter cannot be a last factor.
    """
    text = text_ahead(tokens)
    lead = _LEAD.match(text)
    assert lead
    patterns = [*RANGES, _IDLE, LARGE_SAMPLE]
    patterns += [_IS_REAL, DISTINCT] * bool(stands_alone or lead[0])
    patterns += [_IDLE_FOR_ALL] * bool(lead[3] or lead[1] == r"\forall")
    patterns += [_TOLERANCE] * bool(lead[1])
    if not (stands_alone or lead[0]) and text[1:2] == ",":  # the b of "a = b, i = 1, ..., n"
        return None
    for pattern in patterns:
        if match := pattern.match(text, lead.end()):
            is_closed = text[match.end() :].startswith(")")
            if is_closed or not (lead[0].endswith("(") or _GOES_ON.match(text, match.end())):
                return match, token_count(tokens, match.end() + is_closed)
    return None


def is_condition(tokens: Sequence[Token]) -> bool:
    """Whether they begin with one on a letter, such as (λ = 0) or j > k."""
    return bool(CONDITION.match(text_ahead([x for x in tokens if x.text not in _LAYOUT])))


def token_count(tokens: Sequence[Token], characters: int) -> int:
    """How many tokens spell that many characters."""
    count = 0
    while characters > 0:
        characters -= len(usual(tokens[count].text))
        count += 1
    return count


def without_number(row: list[Token]) -> tuple[list[Token], str | None]:
    """The row, and the equation's number if that is typed by hand at its end."""
    for start in range(max(len(row) - _LONGEST_ASIDE, 0), len(row)):
        if row[start].text.endswith("quad") and (found := _NUMBER.fullmatch(spelled(row[start:]))):
            return row[:start], found["number"]
    return row, None


def gap_at(token: Token, stream: Stream) -> list[Token] | None:
    r"""A \quad for space that is wide enough to set things apart. None if no space starts here."""
    if token.text == r"\hspace":
        stream.skip("*")
        length = _LENGTH.fullmatch(spelled(stream.argument(token)))
        is_wide = not length or float(length[1]) * _POINTS[length[2]] >= 5
        return [token._replace(text=r"\quad")] * is_wide
    if token.text not in _SPACES:
        return None
    spaces = [token]
    while stream.peek() in _SPACES:
        spaces.append(stream.take())
    is_wide = sum(_SPACES[x.text] for x in spaces) >= 9
    return [token._replace(text=r"\quad")] if is_wide else spaces


def with_formulas_outside_words(row: Tokens) -> Tokens:
    r"""\text{for $i \ne j$} as \text{for} i \ne j."""
    stream, found = Stream(row), list[Token]()
    while stream:
        found.append(token := stream.take())
        if token.text not in (r"\text", r"\mbox", r"\textrm") or stream.peek() != "{":
            continue
        opening = stream.take()
        words, closing = stream.until("}", opening), opening._replace(text="}")
        start = next((k for k, x in enumerate(words) if x.text == "$"), 0)
        is_last = re.fullmatch(r"\$[^$]*\$[.,]?", spelled(words[start:]))
        if is_last and _BEFORE_FORMULA.fullmatch(written(words[:start])):
            found += [opening, *words[:start], closing, *words[start:]]
        else:
            found += [opening, *words, closing]
    return tuple(found)
