"""What stands in a subscript or superscript: letters, digits and punctuation."""

import re
from functools import lru_cache
from typing import TypeAlias

from asymptote.checking.latex.tokens import Stream, Token, Tokens, spelled, written
from asymptote.checking.latex.typography import usual

Pieces: TypeAlias = list[str]
_LETTER = re.compile(r"([A-Za-z]|\\(alpha|beta|lambda|mu|nu|rho|sigma|tau|psi|ell))[0-9']*")


def is_letter(piece: str) -> bool:
    return bool(_LETTER.fullmatch(piece))


def pieces(script: Tokens) -> Pieces:
    """The script without braces. A letter keeps its own digits and primes: r_1 is "r1".

    Weighted data in square brackets stay one piece, but [i] is (i).
    """
    return list(_pieces(tuple(script))) if script else []


@lru_cache(maxsize=4096)
def _pieces(script: Tokens) -> Pieces:
    found: Pieces = []
    stream = Stream(script)
    while stream:
        token = stream.take()
        text = usual(token.text)
        if found and is_letter(found[-1]) and text in ("_", "^", "'"):
            own = (token,) if text == "'" else stream.argument(token)
            if re.fullmatch("[0-9]+|'+", mark := spelled(own).replace(r"\prime", "'")):
                found[-1] += mark
            else:
                found += [text, *pieces(own)]
        elif text == "[":
            inside = written(stream.until("]", token))
            left_out = re.fullmatch("-? ?([ijk])", inside)
            found += ["(", left_out[1], ")"] if left_out else [f"[{inside}]"]
        elif text not in ("{", "}"):
            found.append(text)
    return found


def as_tokens(script: Pieces, beside: Token) -> Tokens:
    """Tokens whose pieces these are."""
    return tuple(Token(piece, beside.place) for piece in script)


def text_in(script: Tokens) -> str:
    return "".join(pieces(script))


def split(script: Pieces, separator: str) -> list[Pieces]:
    parts: list[Pieces] = [[]]
    for piece in script:
        if piece == separator:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts
