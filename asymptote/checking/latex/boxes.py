"""Boxes that only fit a formula to the page."""

from asymptote.checking.latex.scopes import INLINE
from asymptote.checking.latex.tokens import Stream, Token, spelled

# How many settings in braces come before what each holds.
BOXES = {r"\resizebox": 2, r"\scalebox": 1, r"\adjustbox": 1, r"\makebox": 0}


def unbox(box: Token, stream: Stream) -> bool:
    """Make a box's formula part of the one around it. False if the box holds anything else."""
    stream.skip("*")
    settings = [stream.argument(box) for _ in range(BOXES[box.text])]
    while (option := stream.option()) is not None:
        settings.append(option)
    held = stream.argument(box)
    # A box that mirrors or turns a sign makes another sign of it.
    is_turned = any(
        text.startswith("-") or any(key in text for key in ("angle", "rotate", "flect", "=-"))
        for text in map(spelled, settings)
    )
    rest = Stream(held)
    if rest.peek() in INLINE and not is_turned:
        opening = rest.take()
        formula = rest.until(INLINE[opening.text], opening)
        rest.skip(",", ".")
        if not rest:
            begin, end = (box._replace(text=x) for x in (r"\begingroup", r"\endgroup"))
            stream.put_back([begin, *formula, end, *held[len(formula) + 2 :]])
            return True
    stream.put_back([box._replace(text="{"), *held, box._replace(text="}")])
    return False
