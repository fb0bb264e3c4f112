"""The many ways to type one formula, reduced to one."""

import re
from collections.abc import Iterator

from sympy.printing.latex import greek_letters_set

from asymptote.checking.latex.keystrokes import with_commands
from asymptote.checking.latex.provisos import is_proviso, labelled_equality, mode_of_label
from asymptote.checking.latex.tokens import (
    UNITS,
    UPRIGHT,
    Stream,
    Token,
    Tokens,
    around,
    commands,
    not_followed,
    spelled,
    unreadable,
    written,
)

DEEPEST = 50
_SIZES = commands("left right middle mleft mright") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
_INVISIBLE = {"~", "\\ ", "$"} | commands(
    "phantomsection "
    ", ; : ! > / quad qquad enspace thinspace negthinspace medspace thickspace hfill nonumber notag"
    " IEEEnonumber IEEEyesnumber IEEEyessubnumber"
    " displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits"
    " displaylimits allowbreak displaybreak"
    " relax xspace protect rm it bf sf cal boldmath mathstrut qedhere qed small footnotesize tiny"
    " scriptsize normalsize large noindent enskip pause onslide square blacksquare Box checkmark"
    " nonscript delimsize newline linebreak nolinebreak nobreak par centering medskip smallskip"
    " Large LARGE huge Huge"
)
_GAPS = {"~", "\\ "} | commands(", ; : > quad qquad enspace enskip thinspace medspace thickspace")
_INVISIBLE_WITH_ARGUMENT = commands(
    "hspace vspace mspace phantom hphantom vphantom color textcolor cancelto intertext "
    "shortintertext stepcounter refstepcounter index footnote hypertarget colorbox class cssId "
    "require tikzmark"
)
_KERNS = commands("kern mkern hskip mskip")
_DIMENSION = re.compile(rf"[-+]?[\d.]+({UNITS})")
_FOR_WORDS = commands(
    "operatorname mathrm text textrm textnormal textit textup textsc textsf texttt mbox hbox"
    " mathsf mathit mathtt operatornamewithlimits"
)
_BOLD = commands(
    "mathbf boldsymbol bm pmb symbf symbfit textbf bold vec overrightarrow underline bf boldmath"
    " utilde undertilde"
)
_WRAPPERS = (_FOR_WORDS | _BOLD) - _INVISIBLE | commands(
    "mathopen mathclose mathop mathord mathbin mathrel mathnormal ensuremath smash boxed lefteqn"
    " mathclap substack cancel bcancel xcancel alert uncover visible fbox bbox"
    " mathlarger mathsmaller"
)
_GREEK = {*greek_letters_set, "lambda", "ell"}
_SPLIT_WORDS = {"V": "ar", "C": "ov"}
_ALPHABETS = commands("mathcal mathbb mathbbm mathscr mathfrak mathds mathbfcal")
# As the packages physics and commath define them.
_FENCED = {r"\norm": (r"\lVert", r"\rVert"), r"\abs": (r"\lvert", r"\rvert")}
_BRACES = commands("underbrace overbrace underbracket overbracket")
_TAKES_LIMITS = re.compile(r"[^(\[]*(max|min|lim|sup|inf|sum|prod|int|[vV]ar|[cC]ov)[^(\[]*")
_INNER = ("aligned", "split", "gathered", "multlined", "alignedat", "array")
# The brackets of a matrix, which are never those of a function's arguments.
MATRIX = r"\lgroup", r"\rgroup"
_SPELLINGS = {
    r"\hat": r"\widehat", r"\bar": r"\overline", r"\tilde": r"\widetilde",
    r"\sqrt": r"\surd",
    r"\frac": r"\tfrac \dfrac \cfrac \nicefrac \sfrac", r"\binom": r"\tbinom \dbinom",
    r"\omega": r"\theta \vartheta", r"\varepsilon": r"\epsilon", "i": r"\imath", "j": r"\jmath",
    "*": r"\ast \star \textasteriskcentered \*", "'": r"\prime", r"\cdot": r"\times \texttimes",
    r"\dots": r"\ldots \cdots \dotsc \dotsb \dotsm \vdots \ddots \hdots \textellipsis",
    "=": r"\equiv \coloneqq \coloneq \eqqcolon \triangleq",
    r"\approx": r"\simeq \doteq \cong \approxeq \thickapprox \bumpeq",
    r"\to": r"\rightarrow \longrightarrow \rightsquigarrow \leadsto \textrightarrow",
    r"\implies": r"\Rightarrow \Longrightarrow \iff \Leftrightarrow \Longleftrightarrow \therefore",
    r"\{": r"\lbrace", r"\}": r"\rbrace", "[": r"\lbrack", "]": r"\rbrack", "|": r"\mid \vert",
    r"\|": r"\Vert \parallel", r"\top": r"\intercal", r"\nabla": r"\triangledown \bigtriangledown",
    r"\int": r"\intop \iint",
    r"\log": r"\ln", r"\ne": r"\neq", r"\le": r"\leq \leqslant \preceq",
    r"\ge": r"\geq \geqslant \succeq", "<": r"\lt \prec", ">": r"\gt \succ",
    "_": r"\sb", "^": r"\sp", "argmax": r"\argmax", "argmin": r"\argmin", ":": r"\colon",
    ",": r"\because",
}  # fmt: skip
_USUAL = {other: usual for usual, others in _SPELLINGS.items() for other in others.split()}

RELATIONS = ("=", r"\approx", r"\sim", r"\to")
INEQUALITIES = ("<", r"\le", ">", r"\ge")
DIFFERS = r"\ne"
SUMS = (r"\sum", r"\prod")
WITH_LIMITS = (*SUMS, r"\int")
_SHAPE = re.compile(r"\(?[\w()+-]+\\times[\w()+-]+")
_LABEL_OF_A_LIMIT = re.compile(r"n\\(to|rightarrow)\+?\\infty|[dDLpP]|a\.?s\.?|\\math\w+[DLP]")


def usual(text: str) -> str:
    """The one spelling that the reader knows of a token."""
    return _USUAL.get(text, text)


def is_bold(token: Token) -> bool:
    """Whether a letter, or the group that a brace opens, is set as a vector."""
    return any(command in _BOLD for command in re.findall(r"\\[a-z]+", token.dress))


def in_bold(token: Token) -> Token:
    """The token as it is set within a bold group. Only letters change."""
    return token._replace(dress=rf"\boldsymbol{{{token.text}}}") if is_name(token.text) else token


def is_name(text: str) -> bool:
    r"""Whether it is a letter of any alphabet or a word, and no sign such as \in or \max."""
    is_greek = text[1:].removeprefix("var").lower() in _GREEK
    return text.isalpha() or is_greek or text.partition("{")[0] in _ALPHABETS


def is_upright(brace: Token) -> bool:
    return brace.dress[:-1] in _FOR_WORDS or brace.dress == UPRIGHT


def is_word(brace: Token, inside: Tokens) -> bool:
    """Whether the group is set as a name, such as dim, which is not the product of its letters."""
    is_long = re.fullmatch("(?!d[txyz]$)[A-Za-z]{2,}(-[A-Za-z]+)*", spelled(inside))  # dx is none
    return is_upright(brace) and bool(is_long)


def visible(tokens: Tokens) -> Tokens:
    """The tokens without spacing, sizes and fonts. What is left is still LaTeX."""
    stream, result, depth = Stream(with_commands(tokens)), list[Token](), 0
    unseen: tuple[Token | None, int] = None, 0
    while stream:
        token = stream.take()
        text = token.text
        if text in _SIZES:
            is_bar = usual(stream.peek()) in ("|", r"\rvert")
            if stream.skip("."):
                unseen = token if text == r"\left" else None, len(result)
            elif (
                is_bar
                and stream.peek(1) in ("_", "^", "'")
                and unseen[0]
                and not _opened(result[unseen[1] :])
            ):
                # \left. X \right|_ is read as brackets with a subscript.
                result.insert(unseen[1], unseen[0]._replace(text="(", dress=r"\left."))
                result.append(stream.take()._replace(text=")", dress=r"\right|"))
                unseen = None, 0
            elif stream.peek() == r"\{" and stream.peek(1)[:-1].endswith(_INNER):
                stream.take()  # the brace before a system of equations
            elif stream.peek() in ("(", "[", r"\{", ")", "]", r"\}"):
                stream.put_back([_dressed(stream.take(), token)])
        elif any(take(token, stream, result) for take in (_as_layout, _as_font, _as_sign)):
            pass
        elif text == "}" and _closes_relation(result):
            del result[-2]
            depth -= 1
            stream.put_back([result.pop()])
        elif text in _GAPS and _parts_two_numbers(result, stream):
            result += Token("{", token.place), Token("}", token.place)
        elif text not in _INVISIBLE:
            depth += _opened([token])
            if depth > DEEPEST:
                raise unreadable([token], f"Brackets are nested past the limit of {DEEPEST}.")
            result.append(token)
    return tuple(result)


def _opened(tokens: list[Token]) -> int:
    """How many brackets and braces, less those that are closed."""
    return sum(
        (x.text in ("{", "(", "[", r"\{")) - (x.text in ("}", ")", "]", r"\}")) for x in tokens
    )


def _as_layout(token: Token, stream: Stream, result: list[Token]) -> bool:
    """Pass over a command that only sets out the page. False if the token is none."""
    text = token.text
    if text in _INVISIBLE_WITH_ARGUMENT:
        stream.skip("*")
        stream.option()
        stream.argument(token)
    elif text in (r"\addtocounter", r"\setcounter", r"\setlength"):
        stream.argument(token)
        stream.argument(token)
    elif text in _KERNS and (size := _DIMENSION.match("".join(map(stream.peek, range(9))))):
        for _ in size[0]:
            stream.take()
    elif text in _BRACES:
        stream.option()
        inside = stream.argument(token)
        _script_of_sign(stream)
        stream.put_back(inside)
    elif text.startswith((r"\begin{", r"\end{")) and text[:-1].endswith(_INNER):
        if text.startswith(r"\begin") and stream.peek(1) in tuple("tbc]"):
            stream.option()
        if text in (r"\begin{array}", r"\begin{alignedat}"):
            stream.argument(token)
    elif text in (r"\begin{cases}", r"\end{cases}"):
        pass  # a system of equations
    else:
        return False
    return True


def _as_font(token: Token, stream: Stream, result: list[Token]) -> bool:
    """Keep what a font or a box holds, in its dress. False if the token is none."""
    text = token.text
    if text == r"\mathchoice":
        styles = [visible(stream.argument(token)) for _ in range(4)]
        if len({tuple((x.text, is_bold(x)) for x in style) for style in styles}) > 1:
            raise not_followed(token, r"The four styles of \mathchoice differ.")
        result += styles[0]
    elif text in _WRAPPERS:
        stream.skip("*")
        if text in (r"\bbox", r"\smash"):
            stream.option()
        if stream.peek() == "<" and text in (r"\alert", r"\uncover", r"\visible"):
            stream.until(">", token)  # the slides on which it shows
        inside = stream.argument(token)
        if text.endswith("cancel") and usual(spelled(inside)) in (*RELATIONS, *INEQUALITIES):
            raise unreadable([token, *inside], "Expected a relation that is not struck out.")
        if text.endswith("cancel") and spelled(inside).isdigit():
            inside = tuple(around("{", inside, "}"))  # a factor, and no digit of its neighbour
        stream.put_back(_braced(token, inside))
    elif text in (r"\rm", r"\bf", r"\boldmath") and result and result[-1].text == "{":
        result[-1] = result[-1]._replace(dress=UPRIGHT if text == r"\rm" else rf"{{{text} ")
    elif text == r"\cal" and stream.peek().isupper():
        stream.put_back([token._replace(text=r"\mathcal")])
    elif text in _ALPHABETS:
        letter = spelled(stream.argument(token))
        if (ending := _SPLIT_WORDS.get(letter)) and _skips_word(ending, stream):
            letter += ending
        same = letter in ("E", "O", "o", "1") or len(letter) > 1
        typed = f"{text}{{{letter}}}"
        result.append(token._replace(text=letter if same else typed, dress=typed))
    else:
        return False
    return True


def _as_sign(token: Token, stream: Stream, result: list[Token]) -> bool:
    """Put the usual sign for one that is built of several tokens. False if it is none."""
    text = token.text
    if text == r"\sqrt" and (degree := stream.option()):
        base = around("((", stream.argument(token) or (token,), ")")
        stream.put_back(base + around("^{1/(", degree, ")})"))
    elif text == r"\xlongequal":
        result.append(labelled_equality(token._replace(text="="), stream.argument(token)))
    elif text == "=" and stream.peek() == "^":
        stream.put_back(_labelled(token, stream.argument(stream.take()), (token,)))
    elif text in _FENCED and "{" in (stream.peek(), stream.peek(stream.peek() == "*")):
        stream.skip("*")
        before, after = (token._replace(text=x) for x in _FENCED[text])
        stream.put_back([before, *stream.argument(token), after])
    elif text in (r"\overset", r"\stackrel", r"\underset"):
        stream.put_back(_labelled(token, stream.argument(token), stream.argument(token)))
    elif text in (r"\xrightarrow", r"\xRightarrow", r"\xlongrightarrow"):
        arrow = _with_label(token._replace(text=r"\to"), stream.option() or ())
        result.append(_with_label(arrow, stream.argument(token)))
    elif usual(text) in (r"\to", r"\sim", r"\implies") and (label := _script_of_sign(stream)):
        stream.put_back([_with_label(token, label)])
    elif text == r"\dot" and spelled(visible(_next_argument(token, stream))) in ("=", r"\sim"):
        stream.argument(token)
        result.append(token._replace(text=r"\approx"))
    elif _is_raised_point(result, token, stream):
        for rest in r"\cdot", "}":
            stream.skip(rest)
        result.append(token._replace(text="."))
    else:
        return False
    return True


def labelled_parts(formula: Tokens) -> Iterator[tuple[Tokens, Tokens]]:
    """What stands over or under each brace, and the brace's label."""
    for place in (k for k, token in enumerate(formula) if token.text in _BRACES):
        stream = Stream(formula[place + 1 :])
        stream.option()
        yield visible(stream.argument(formula[place])), visible(_script_of_sign(stream))


def _skips_word(letters: str, stream: Stream) -> bool:
    """Pass over these letters if they come next, in any font."""
    ahead = [stream.peek(k) for k in range(8)]
    for count in range(len(letters), len(ahead)):
        shown = [x for x in ahead[:count] if x not in (*_INVISIBLE, *_WRAPPERS, "{", "}")]
        if "".join(shown) == letters and ahead[:count].count("{") == ahead[:count].count("}"):
            for _ in range(count):
                stream.take()
            return True
    return False


def _next_argument(command: Token, stream: Stream) -> Tokens:
    """The first token of the argument that comes next, which stays in the stream."""
    first = stream.peek(stream.peek() == "{")
    return (command._replace(text=first),) if first in ("=", r"\sim") else ()


def _closes_relation(before: list[Token]) -> bool:
    """Braces around a relation alone, as a macro leaves them, would hide it from the chain."""
    signs = (*RELATIONS, "|")
    is_alone = len(before) > 1 and before[-2].text == "{" and usual(before[-1].text) in signs
    return is_alone and spelled(before[-3:-2]) not in ("_", "^")


def _script_of_sign(stream: Stream) -> Tokens:
    """Take the script that comes next, if one does."""
    further = stream.peek() in (r"\limits", r"\nolimits")
    if stream.peek(further) not in ("_", "^"):
        return ()
    stream.skip(r"\limits", r"\nolimits")
    script = stream.take()
    if stream.peek() in _WRAPPERS:  # as in _\text{bias}
        return (stream.take(), *around("{", stream.argument(script) or (script,), "}"))
    return stream.argument(script)


def _with_label(sign: Token, label: Tokens) -> Token:
    """An arrow keeps in its dress whether the limit is in law or in probability."""
    mode = mode_of_label(label)
    return sign._replace(dress=mode) if mode and usual(sign.text) == r"\to" else sign


def _labelled(command: Token, label: Tokens, sign: Tokens) -> Tokens:
    """A sign with something set above or below it."""
    relation = [x for x in visible(sign) if x.text not in "{}"]
    name, is_below = usual(spelled(relation)), command.text == r"\underset"
    # An accent of the author's own making becomes a script, which a `let` can name.
    is_accent = is_name(name) and not any(x.text.isalnum() or is_name(x.text) for x in label)
    if name in (r"\to", r"\sim", r"\approx", r"\propto"):
        return (_with_label(relation[0], label),)
    if name == r"\implies" and _LABEL_OF_A_LIMIT.fullmatch(re.sub("[{}]", "", spelled(label))):
        return (_with_label(command._replace(text=r"\to"), label),)
    if name == "=":
        return (labelled_equality(relation[0], label),)
    if name in INEQUALITIES:
        if labelled_equality(relation[0]._replace(text="="), label).text == "=":
            return sign
    elif not label or _SHAPE.fullmatch(spelled(label)) or usual(label[0].text) in RELATIONS:
        if is_below and spelled(label) == r"\sim":  # a vector, as by hand
            return _braced(command._replace(text=r"\boldsymbol"), sign)
        return sign
    elif _TAKES_LIMITS.fullmatch(name) or (not relation[1:] and (is_below or is_accent)):
        return (*sign, *around("_{" if is_below else "^{", label, "}"))
    elif label[0].text in _FOR_WORDS and not is_proviso(label):  # a note, as under a brace
        return sign
    raise unreadable([command, *label], "Expected only a reference above a sign.")


def _is_raised_point(before: list[Token], token: Token, stream: Stream) -> bool:
    """The decimal point of 2{\\cdot}5 or 0\\cdot5, as Biometrika sets it."""
    behind, ahead = spelled(before[-2:]), token.text + "".join(map(stream.peek, range(3)))
    if re.match(r"\{\\cdot\}\d", ahead):
        return behind[-1:].isdigit()
    return bool(re.match(r"\\cdot\d", ahead) and re.search(r"(^|[^\d.^_])0$", behind))


def _parts_two_numbers(before: list[Token], stream: Stream) -> bool:
    """Whether a gap stands between digits, and does not group them as in 1\\,000 or 3.141\\,59."""
    if not (spelled(before[-1:]).isdigit() and stream.peek().isdigit()):
        return False
    is_thousands = re.match(r"\d{3}(?!\d)", "".join(map(stream.peek, range(4))))
    return not (is_thousands or re.search(r"\.\d{3,}$", spelled(before[-40:])))


def _dressed(bracket: Token, size: Token) -> Token:
    return bracket._replace(dress=size.text + bracket.text, after_space=size.after_space)


def _braced(at: Token, inside: Tokens) -> Tokens:
    if len(inside) == 1:
        is_letter = inside[0].text.isalpha() or at.text in _BOLD
        dress = f"{at.text}{{{written(inside)}}}" if is_letter else ""
        return (inside[0]._replace(after_space=at.after_space, dress=dress),)
    return (at._replace(text="{", dress=at.text + "{"), *inside, Token("}", at.place))
