"""What words beside an equation, and labels on its sign, do to the claim.

A reason, such as "by the central limit theorem", changes nothing. A proviso limits the claim. The
few that say what is assumed anyway, what a word after `check` could say, or what another sign could
say, are read. The others are refused, since the equation without them is another claim.
"""

import re
from collections.abc import Iterable

from asymptote.checking.latex.tokens import Token, spelled, unreadable, written

_FONTS = re.compile(
    r"\\((text|math)[a-z]*|mbox|operatorname|rm|tiny|scriptsize|q?quad|left|right)(?![a-z])"
)
_LIMITING = re.compile(
    r"\b(if|iff|when(ever)?|unless|provided|given|assum(e|ing)|suppos(e|ing)|under"
    r"|conditional(ly)?(?! (indep|expect|prob|var|cov|dens|dist|mean))"
    r"|subject to|as long as|only|otherwise|si|sous|bajo|falls|wenn|unter|sob|sotto)\b"
    r"|^(for|at|on|in|set|except|(does |is )?not|false|wrong|s\. ?t|such that|with (high )?prob\w*"
    r"|up to|to .*order|ignoring|neglecting|plus|minus|times|approx\w*"
    r"|asymptotically(?! (normal|efficient|unbiased|linear))|roughly)\b(?!-)"
    r"|^(\+|[-/] ?\d)"
    r"|^(?!by|since|because|using|from|as).*\b(case|errors|model|design)$"
    r"|^(as|cuando|quando?|lorsque)\b.*\\(to|(long)?rightarrow|uparrow|downarrow)"
)
# Only a sample size grows. A limit in any other letter is another claim.
_GROWING = r"(\\sqrt)?[nmt](_\w)?((\\(to|(long)?rightarrow|uparrow))?\+?\\infty|(\\gg|>>)1)"
_LARGE_SAMPLE = re.compile(
    r"(for|when|if|in)?(sufficiently|very)?(large(enough)?(n|samples?)|n(is)?large(enough)?)"
    rf"|(for|when|if|as|cuando|quando?|lorsque)?{_GROWING}|inthelimit"
)
_APPROXIMATE = re.compile(
    r"approx\w*|asy\w*|roughly|to(first|second|leading)-?order"
    r"|(plus|ignoring|neglecting|upto)(higher|lower|smaller)-?(order)?terms"
)
_SURELY = r"(withprob[a-z.]*|w\.?p\.?)((tending|approaching|going)?(to)?|\\to)(1|one)|a\.?s"
_PARAMETER = r"(\\[a-z]+|[a-z])(_?0|\^?\*|\^?\\(star|ast))?"
_NULL = r"(the)?(null(hypothesis)?|(hypothesis)?h_?[0o](:.*)?)"
_SYMBOL = r"(\\[a-z]+|[a-z])(_\w+|\^?\*|')?"
_ANY = (
    r"(fixed|smooth|constant|real|vectors?|matri(x|ces)|functions?|observations?|values?of)*"
    rf"({_SYMBOL}((,|,?and){_SYMBOL})*)?(\\in(\\theta|\\omega|r(\^\w+)?)|(near|closeto|inaneighbo).*)?"
)
_ASSUMED_ANYWAY = re.compile(
    rf"(under|if|when|given|sous|bajo|unter|sob|sotto){_NULL}(istrue|holds)?"
    rf"|under((p|f|\\pr)_?)?{_PARAMETER}"
    r"|regular|independent(data|observations)?|(under|given|assuming|(?=\w*regul))(the|some|suitable|mild|standard|usual|these|our|above)*"
    r"(regularity(conditions?|assumptions?)?|(conditions?|assumptions?)([a-z]?[-,.\d])*)"
    r"|(for|when|if)(small[^=]{0,12}|[^=]{1,12}(issmall|(is)?(near|closeto).{1,24}))"
    rf"|for(all|each|every|any)({_ANY}|\\(varepsilon|epsilon|delta)>0)"
    r"|forsome.{1,30}(between|ontheline|\\in(?!t).+,).*"
    r"|(for|when|if)(?P<letter>\\[a-z]+)=(?P=letter)_0(istrue)?"
    r"|in(general|particular|(matrix|vector|index).*|thiscase|eq.*)"
    r"|at(themle|the(true|maximum)[a-z]*)"
)
# The words after `check` that a proviso, or other words in that place, stand for.
_ASSUMING = r"(under|if|when|for|assuming|with)?(the|an?)?((model|data|errors)(is|are))?"
_ASSUMPTIONS = {
    "correct": r"(correct(ly)?|well-?)(specifi(ed|cation))?(model)?|nomisspecification",
    "iid": r"i\.?i\.?d\.?(data|sampl\w+|observations)?|randomsampl\w+",
    "d = 1": r"(scalar|one-?dimensional|single)(parameter|\\?theta)",
    "normal": r"(normal|gaussian|normallydistributed)(errors)?|normality",
    "homoskedastic": r"homos[ck]edastic(ity|errors)?|constantvariance",
    "heteroskedastic": r"heteros[ck]edastic(ity|errors)?",
    "model = least squares": r"ols|(ordinary)?leastsquares|linear(model|regression)",
}
IN_PROBABILITY, IN_LAW = r"\xrightarrow{p}", r"\xrightarrow{d}"
_MODES = {
    IN_PROBABILITY: re.compile(
        rf"p|\\?pr|(in)?(p(_\\theta)?(_0)?-)?prob[a-z.]*|{_SURELY}"
        r"|(in)?l[_^]?[12]|q\.?m|m\.?s|in(meansquare|quadraticmean)"
    ),
    IN_LAW: re.compile(r"[dlw]|(in)?(dist[a-z.]*|law)|loi"),
}
_PLAIN_LABEL = re.compile(
    rf"a?|\\cdot|\\bullet|{_GROWING}|{_NULL}"
    rf"|((p|f|\\pr)_?)?{_PARAMETER}(-?a\.?s)?|(?!alt)[a-z.]{{3,}}|[a-z]?[\d.]+|\\(eq)?ref.*"
)
# What may stand above or below an equals sign, and the relation that it then is.
_LABELS_OF_EQUALITY = {
    r"\sim": re.compile(r"[dD]|\\(text|mathrm|mathcal)\{[dDL]\}"),
    r"\approx": re.compile(r"a|A|\.|\\cdot|\\bullet|\\(text|mathrm|mbox)\{a\.?\}"),
    "=": re.compile(
        r"\(.*\)|\\(text|mathrm|mbox|eqref|ref)\{.*\}|[A-Za-z.]{3,}|.*\\Delta\W*|\\triangle"
        r"|\d+|[?*]|\\(ast|star|dagger)"
    ),
}
_NOT_JUDGED = (
    "This proviso is not read, and the claim is not judged without it. Expected a claim for all "
    "values of its indices, under the words after `check`."
)


def _words(tokens: Iterable[Token]) -> str:
    typed = "".join(" " * x.after_space + _FONTS.sub(" ", x.text) for x in tokens)
    typed = re.sub(r"[{}$&~()\[\]]|\\[,;:! ]", " ", typed)
    return " ".join(typed.lower().split()).strip(" .,;:")


def is_proviso(words: Iterable[Token]) -> bool:
    return bool(_LIMITING.search(_words(words)))


def _run_together(tokens: Iterable[Token]) -> str:
    return _words(tokens).replace(" ", "")


def _mode(text: str) -> str:
    return next((mode for mode, pattern in _MODES.items() if pattern.fullmatch(text)), "")


def says_large_sample(words: Iterable[Token]) -> bool:
    return bool(_LARGE_SAMPLE.fullmatch(_run_together(words)))


def qualified(sign: Token, relation: str, words: Iterable[Token]) -> Token | None:
    """The sign that says the same as this one with words such as "approximately", if one does."""
    text = re.sub(f"as{_GROWING}$", "", _run_together(words))
    mode = _mode(text) if len(text) > 1 else ""
    if relation == "=" and (mode == IN_LAW or _APPROXIMATE.fullmatch(text)):
        return sign._replace(text=r"\sim" if mode else r"\approx", dress="")
    if mode or _APPROXIMATE.fullmatch(text):
        return sign._replace(dress=mode) if mode and relation == r"\to" else sign
    return None


def labelled_equality(sign: Token, label: tuple[Token, ...]) -> Token:
    """The relation that an equals sign is with this label."""
    if says_large_sample(label):
        return sign._replace(text=r"\approx")
    if found := qualified(sign, "=", label):
        return found
    if is_proviso(label) or re.search(r"H\}?_", spelled(label)):
        mode_of_label(label)  # which refuses all that is not assumed anyway
        return sign
    if re.fullmatch(rf"{_SYMBOL}[=<>]-?[\d.]+", _run_together(label)):
        raise unreadable([sign, *label], _NOT_JUDGED)
    for relation, pattern in _LABELS_OF_EQUALITY.items():
        if pattern.fullmatch(spelled(label)):
            return sign._replace(text=relation)
    raise unreadable([sign, *label], "Expected only a reference above a sign.")


def usual_words(words: str) -> str | None:
    """Those after `check` that say the same, which is mostly nothing. None if they are unknown."""
    text = words.lower().replace(" ", "").removesuffix("then").rstrip(",.")
    for word, pattern in _ASSUMPTIONS.items():
        if re.fullmatch(f"{_ASSUMING}({pattern})", text):
            return word
    return "" if _ASSUMED_ANYWAY.fullmatch(text) or _LARGE_SAMPLE.fullmatch(text) else None


def words_of_proviso(tokens: list[Token]) -> str:
    """What it adds to the words after `check`."""
    if (words := usual_words(_words(tokens))) is not None:
        return words
    cure = f" If it limits nothing, say `% asymptote let {written(tokens)} be ignored`."
    raise unreadable(tokens, _NOT_JUDGED + cure)


def mode_of_label(label: Iterable[Token]) -> str:
    """The arrow that says how a limit is meant; or nothing, if the label does not say."""
    tokens, mode = list(label), ""
    for part in _words(tokens).split(","):
        text = part.replace(" ", "")
        if _mode(text) or _APPROXIMATE.fullmatch(text):
            mode = _mode(text) or mode
        elif is_proviso(tokens):
            if words_of_proviso(tokens):
                raise unreadable(tokens, "Expected this assumption among the words after `check`.")
        elif not _PLAIN_LABEL.fullmatch(text):
            raise unreadable(
                tokens, r"This label is not read. Expected one such as d, p, H_0 or n \to \infty."
            )
    return mode
