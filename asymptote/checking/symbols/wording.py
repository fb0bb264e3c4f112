"""The words after `be`, with the symbols among them, as a role or as a formula."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise

from asymptote.checking.latex.syntax import parsed
from asymptote.checking.latex.tokens import Tokens, around, spelled, unreadable, word_in, written
from asymptote.checking.latex.typography import usual, visible
from asymptote.checking.symbols.declarations import NAMED_ROLES, Declaration
from asymptote.checking.symbols.definitions import Definition, as_phrase
from asymptote.checking.symbols.descriptions import filled, template_for
from asymptote.checking.symbols.meanings import (
    ADDITIVE,
    OTHER_ESTIMATORS,
    PARTS,
    Extent,
    Meaning,
    Role,
)
from asymptote.checking.symbols.phrases import meaning_of, plain_words

# These words name an operator, or else a moment of the data.
ALSO_NUMBERS = (Meaning(Role.VARIANCE), Meaning(Role.COVARIANCE))
_WORD = re.compile(r"a|2SLS|([A-Za-z]{2,}(-[A-Za-z]+)*|[MZ]-[a-z]+|[a-z]-th|i\.i\.d|w\.r\.t)[.,]?")
_OF_FORMULAS = ("and", "var", "cov", "log", "exp", "det", "diag")
_BEFORE_ESTIMAND = ("as an estimator of", "as an estimate of", "for")
_COUNT = r"\(?\w(\+1)?\)?"
_SIZE = re.compile(rf"\(?{_COUNT}(\\times|\\cdot|x|-by-){_COUNT}\)?|{_COUNT}-(dimensional|variate)")
_BETWEEN = re.compile(r"(an?|some)( \w+)? (point|value) (lying )?(between|on the (line )?segment) ")
_USUAL = {r"\omega": "the parameter", r"\beta": "the coefficients", r"\hat\omega": "the MLE"}
# Words for these would not say which one is meant.
_INDEFINITE = {*NAMED_ROLES, Role.OBJECTIVE}
# Any two symbols with one of these roles are the same thing, as two for the instruments are not.
_UNIQUE = ADDITIVE - _INDEFINITE | {
    Role.MLE, Role.TARGET, Role.RESTRICTED, Role.PRIOR, Role.SAMPLE, Role.DENSITY, Role.IDENTITY,
    Role.DESIGN, Role.RESPONSE, Role.ERRORS, Role.RESIDUALS, Role.FITTED, Role.HAT_MATRIX,
    Role.WEIGHTS, Role.ERROR_COVARIANCE, Role.DIMENSION,
}  # fmt: skip
_LETTERS = {Role.SIZE: "n", Role.PARAMETER: r"\theta", Role.COEFFICIENTS: r"\beta"}


@dataclass
class Wording:
    """Reads the words of one `let`, given what the `earlier` ones say, the latest first.

    A role among the words that has no symbol yet gets one of its own, which joins the `hidden`.
    """

    earlier: Sequence[Declaration | Definition] = ()
    hidden: list[Declaration] = field(default_factory=list)

    def role(self, phrase: Tokens) -> Meaning | None:
        """A declared symbol counts as its own words, so "the gradient of ℓ" is the score."""
        if _BETWEEN.match(written(phrase)):
            return Meaning(Role.INTERMEDIATE)
        runs = list(_runs(phrase))
        is_plain = all(len(x) == 1 and x[0].text.isalpha() for is_formula, x in runs if is_formula)
        if is_plain and (found := meaning_of(written(phrase))):  # as in "of observation i"
            return found
        words = [self._in_words(x) if is_formula else written(x) for is_formula, x in runs]
        if None in words or not (found := meaning_of(" ".join(filter(None, words)))):
            return None
        given = [meaning_of(y) for (x, _), y in zip(runs, words, strict=True) if x and y]
        if found.role in _INDEFINITE and any(x and x.role is found.role for x in given):
            return None
        # The variance of ε or the mean of y may be that of one row.
        return None if given and found.role in (Role.ERROR_COVARIANCE, Role.MEANS) else found

    def _in_words(self, formula: Tokens) -> str | None:
        text = _text(formula)
        if _SIZE.fullmatch(text) or text in tuple("ij"):
            return text * (len(text) == 1)
        own = (_text(self._declared(Meaning(x))) for x in (Role.PARAMETER, Role.COEFFICIENTS))
        bare = min((text.removesuffix(f"({x})") for x in (r"\omega", *own)), key=len)
        for known in (x for x in self.earlier if _text(x.symbol.tokens) == bare):
            if isinstance(known, Definition):
                return None
            is_row = bare.endswith("_i") and known.meaning.extent is Extent.ALL
            return str(known.meaning) + " of one observation" * is_row
        return _USUAL.get(bare)

    def formula(self, phrase: Tokens, symbol: Tokens, is_operand: bool = False) -> Tokens:
        """What the words say of the symbol, or nothing if they cannot be read."""
        is_worded = any(not is_formula for is_formula, _ in _runs(phrase))
        if not is_worded or (is_operand and not (has_words(phrase) or self.role(phrase))):
            return as_list(_as_difference(visible(phrase))) if is_operand else visible(phrase)
        if (meaning := self.role(phrase)) and meaning not in ALSO_NUMBERS:
            others = (self._declared(Meaning(x)) for x in OTHER_ESTIMATORS)
            own = max(others, key=len) if plain_words(written(phrase)) == "estimator" else ()
            return own or self._symbol(meaning, phrase)
        at = word_in(phrase, "evaluated at", "at")
        is_function = at and (self.role(phrase[: at.start]) or not has_words(phrase[: at.start]))
        if not is_function and (found := self._by_template(phrase, symbol, bool(at))):
            return found
        parts = (phrase[: at.start], phrase[at.stop :]) if at else ()
        operands = {x: self.formula(y, symbol, True) for x, y in zip("AB", parts, strict=False)}
        if not (operands and all(operands.values())):
            return ()
        return filled("A(B)" if is_function else r"(A)_{\theta = B}", operands, phrase[0])

    def _by_template(self, phrase: Tokens, symbol: Tokens, has_point: bool) -> Tokens:
        for end in (
            k for k in range(len(phrase), 0, -1) if phrase[k:] == () or phrase[k].after_space
        ):
            runs, rest = list(_runs(phrase[:end])), phrase[end:]
            if any(x and not re.fullmatch(f"[ij]|{_SIZE.pattern}", _text(y)) for x, y in runs):
                continue
            words = " ".join(written(y) for x, y in runs if not x)
            if not (template := template_for(words, symbol, bool(rest))):
                continue
            operands = {"A": rest} if rest else {}
            if has_point and template.startswith((r"\nabla", "(E(", r"(\mathrm{var}")):
                return ()  # the point is put in afterwards
            if template[1:6] == "nabla" and (by := word_in(rest, "with respect to", "w.r.t.")):
                template = template.replace(" A", "_{B} A")
                operands = {"A": rest[: by.start], "B": rest[by.stop :]}
            elif "(B)" in template and (by := word_in(rest, *_BEFORE_ESTIMAND)):
                operands = {"A": rest[: by.start], "B": rest[by.stop :]}
            elif "(B)" in template:
                template = template.replace("(B)", r"\mathrm{estimandof}(A)")
            operands = {x: self.formula(y, symbol, True) for x, y in operands.items()}
            if all(operands.values()):
                return self._filled(template, operands, symbol)
        return ()

    def at_interest(self, symbol: Tokens) -> Tokens:
        """The restricted fit as a function, if the symbol shows its argument, as λ̂(ψ) does."""
        interest, nuisance = (re.escape(_text(self._declared(Meaning(x)))) for x in PARTS)
        if not (
            interest and nuisance and re.search(rf"{nuisance}[(_]{interest}\)?$", _text(symbol))
        ):
            return ()
        return self._filled(r"\hat{<nuisance parameter>}_{<interest parameter>}", {}, symbol)

    def _declared(self, meaning: Meaning) -> Tokens:
        own = (x for x in self.earlier if isinstance(x, Declaration) and x.meaning == meaning)
        return next((x.symbol.tokens for x in own), ())

    def _symbol(self, meaning: Meaning, phrase: Tokens) -> Tokens:
        if meaning.role in _UNIQUE:
            return self._hidden(meaning, str(meaning).upper(), phrase)
        own = self._declared(meaning) or filled(_LETTERS.get(meaning.role, ""), {}, phrase[0])
        if not own:
            raise unreadable(phrase, f"Expected an earlier line `let SYMBOL be {meaning}`.")
        return own[:-2] if spelled(own).endswith("_i") else own

    def _hidden(self, meaning: Meaning, name: str, phrase: Tokens) -> Tokens:
        symbol = (as_phrase(filled(name, {}, phrase[0]))[0]._replace(dress=str(meaning)),)
        self.hidden.append(Declaration(parsed(symbol)[0].items[0], meaning))
        return symbol

    def _filled(self, template: str, operands: dict[str, Tokens], symbol: Tokens) -> Tokens:
        for words, letter in zip(
            dict.fromkeys(re.findall("<(.*?)>", template)), "CDEF", strict=False
        ):
            meaning = meaning_of(words)
            assert meaning
            is_new = meaning.role is Role.FUNCTION
            name = "F" + re.sub("[^A-Za-z]", "", spelled(symbol))
            operands[letter] = (
                self._hidden(meaning, name, symbol) if is_new else self._symbol(meaning, symbol)
            )
            template = template.replace(f"<{words}>", f" {letter}")
        return filled(template, operands, symbol[0])


def _text(formula: Tokens) -> str:
    return "".join(usual(x.text) for x in visible(formula) if x.text not in "{}")


def _runs(phrase: Tokens) -> Iterator[tuple[bool, Tokens]]:
    """Its words and its formulas by turns, each with whether it is a formula."""
    depths = accumulate((x.braces for x in phrase), initial=0)
    starts = [k for k, (x, y) in enumerate(zip(phrase, depths, strict=False)) if x.after_space > y]
    chunks = [phrase[a:b] for a, b in pairwise([0, *starts, len(phrase)]) if a < b]
    for is_formula, run in groupby(chunks, lambda x: not _WORD.fullmatch(spelled(x))):
        yield is_formula, sum(run, ())


def has_words(phrase: Tokens) -> bool:
    """Capitals such as RSS are mathematics, and `and` only parts a list."""
    words = (x for is_formula, run in _runs(phrase) if not is_formula for x in written(run).split())
    return any(re.search("[a-z]{3}", x) and x not in _OF_FORMULAS for x in words)


def as_list(operand: Tokens) -> Tokens:
    """With a comma for the word in `x and y`."""
    while both := word_in(operand, "and"):
        operand = (*operand[: both.start], *around(",", operand[both.stop :], ""))
    return operand


def _as_difference(equation: Tokens) -> Tokens:
    """A = B becomes A - (B). The = of Σ_{i=1} stands within braces."""
    depths = accumulate(x.braces for x in equation[:-1])
    for k in (k for k, depth in enumerate(depths) if not depth and equation[k].text == "="):
        return (*equation[:k], *around("-(", equation[k + 1 :], ")"))
    return equation
