"""For a manuscript with no marks: which displays can be read, and what to declare."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from asymptote.checking.ambiguity import verdict_over_readings
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.latex.files import source_of
from asymptote.checking.latex.literate import MARKDOWN
from asymptote.checking.latex.manuscript import Manuscript, Marked
from asymptote.checking.latex.paraphrases import plain_statement
from asymptote.checking.latex.statements import Statement, statements
from asymptote.checking.latex.syntax import Expression, items_within, parsed
from asymptote.checking.latex.tokens import Place, Tokens, tokenised, written
from asymptote.checking.latex.typography import is_name, usual
from asymptote.checking.lets import Let, Lets
from asymptote.checking.reading.choices import Choices, Doubt, Question
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.glosses import glosses_in
from asymptote.checking.symbols.guesses import guessed_roles, let_line
from asymptote.checking.symbols.meanings import DATA, OF_A_FAMILY, Role
from asymptote.checking.symbols.phrases import meaning_of
from asymptote.checking.symbols.sayings import Said, declarations_in
from asymptote.checking.symbols.table import Spelling
from asymptote.checking.symbols.usual import likelihood_symbols, table_of
from asymptote.checking.verdicts import Verdict
from asymptote.errors import AsymptoteError, ReadingError
from asymptote.limits import limited_to

MOST_DISPLAYS = 2_000
# Under these words the most can be read. Which of them hold is for the author to say.
_LIKELIHOOD = "iid, correct"
_MODELS = {
    "model = least squares": {Role.DESIGN, Role.RESIDUALS, Role.ERRORS, Role.HAT_MATRIX},
    "model = glm": {*OF_A_FAMILY, Role.LINK, Role.PREDICTOR},
}
_NEAR_THE_TARGET = (
    "`any point` is one within O(n^{-1/2}) of the target. A claim about a fixed point elsewhere "
    "is not judged."
)


@dataclass(frozen=True)
class Finding:
    """`kind` is "readable", "definition" or "unreadable". `mark` is the comment to put above it."""

    file: str
    line: int
    kind: str
    mark: str | None = None
    reason: str | None = None


@dataclass
class Survey:
    """`lets` are the lines to paste, each with the other meanings that its symbol often has."""

    path: Path
    findings: list[Finding] = field(default_factory=list)
    lets: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        displays = [asdict(x) | {"mark": x.mark and self._comment(x.mark)} for x in self.findings]
        lets = [{"line": self._comment(x), "or": list(others)} for x, others in self.lets.items()]
        return {"file": str(self.path), "displays": displays, "lets": lets, "notes": self.notes}

    @property
    def notes(self) -> list[str]:
        """What an author could mistake in the meanings that are offered."""
        offered = (x for line, others in self.lets.items() for x in (line, *others))
        return [_NEAR_THE_TARGET] * any(x.endswith(Role.ANY_POINT) for x in offered)

    def _comment(self, line: str) -> str:
        return f"<!-- {line[2:]} -->" if self.path.suffix.lower() in MARKDOWN else line

    def __str__(self) -> str:
        readable = sum(x.kind != "unreadable" for x in self.findings)
        lines = [
            f"{self.path} has no equation that is marked to be checked. Of its "
            f"{len(self.findings)} displays, {readable} can be read."
        ]
        if self.lets:
            lines += ["", "Paste these lines near the top, and mend or complete each meaning:"]
        for line, others in self.lets.items():
            lines += [
                "  " + self._comment(line),
                *[f"      (or: {'; '.join(others)})"] * bool(others),
            ]
        lines += [f"  {note}" for note in self.notes]
        lines += ["", "Put a mark on the line above each display, with the assumptions that hold:"]
        for x in self.findings:
            said = self._comment(x.mark) if x.mark else f"cannot be read: {x.reason}"
            lines.append(f"  {x.file}:{x.line}: {said}")
        if not self.findings:
            lines.append("  " + self._comment("% asymptote check iid"))
        return "\n".join(lines)


def survey_of(path: Path) -> Survey:
    """It only reads, and judges nothing."""
    manuscript = Manuscript(source_of(path), path)
    marks = list(manuscript.displays())
    surveyor = _Surveyor(Survey(path))
    for marked in (x for x in marks if x.verb == "let" and x.formula):
        surveyor.declare(marked.formula)
    unmarked = [x for x in marks if not x.verb and not x.skipped][:MOST_DISPLAYS]
    displays = [(x.mark.place, _statements(x, Lets(surveyor.lets))) for x in unmarked]
    read = [(place, found) for place, found in displays if isinstance(found, list)]
    surveyor.guess([x for _, found in read for x in found], glosses_in(manuscript.prose))
    for place, found in read:
        definitions = [x for y in found if (x := surveyor.new_definition(place, y))]
        if definitions and all(usual(x.text) == EQUALS for y in found for x in y.signs[:1]):
            surveyor.defined[place] = definitions
    surveyor.survey.findings = [surveyor.finding(*x) for x in displays]
    return surveyor.survey


def _statements(marked: Marked, lets: Lets) -> list[Statement] | ReadingError:
    found = partial(statements, marked.formula, marked.is_gathered, lets.rewriter)
    try:
        return marked.error or list(map(plain_statement, found()))
    except ReadingError as error:
        return error


class _Surveyor:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.lets, self._words = survey, list[Let](), [_LIKELIHOOD]
        self.defined: dict[Place, list[Definition]] = {}
        self._usual = table_of(Settings(), likelihood_symbols(Settings(), False, False))

    def declare(self, text: Tokens, is_wanted: Callable[[Said], bool] = bool) -> bool:
        with suppress(ReadingError):
            said = declarations_in(text[0], text, [x for let in self.lets for x in let.said])
            if is_wanted(said[-1]):
                self.lets.append(Let(text[0], text, said))
                return True
        return False

    def _offer(self, let: str, is_wanted: Callable[[Said], bool]) -> None:
        if self.declare(tuple(tokenised(let, "")), is_wanted):
            self.survey.lets[f"% asymptote let {let}"] = ()

    def guess(self, found: list[Statement], glosses: Iterable[str]) -> None:
        """The first that the prose says of a symbol counts, and else what the symbol looks like."""
        formulas: list[Expression] = []
        for side in (tuple(side) for statement in found for side in statement.sides if side):
            with suppress(ReadingError):
                formulas.append(parsed(side))
        used = {x.name for formula in formulas for x in items_within(formula)}

        def is_new(said: Said, is_guess: bool = False) -> bool:
            if not isinstance(said, Declaration) or said.symbol.name not in used:
                return False
            own, known = said.symbol, Lets(self.lets).glossary().symbols
            is_old = own.name == "n" if said.meaning.role is Role.SIZE else self._usual.matches(own)
            is_known = any((x.name, x.accents) == (own.name, own.accents) for x in known)
            return not (is_known or (is_guess and is_old))

        for let in glosses:
            self._offer(let, is_new)
        roles = guessed_roles(formulas)
        for letter, role in roles.items():
            self._offer(f"{letter} be {role}", partial(is_new, is_guess=True))
        declared = {x.meaning.role for x in Lets(self.lets).glossary().declarations}
        self._words += [x for x, signs in _MODELS.items() if signs & {*declared, *roles.values()}]

    def finding(self, place: Place, found: list[Statement] | ReadingError) -> Finding:
        unread = partial(Finding, place.file, place.line, "unreadable", None)
        if isinstance(found, ReadingError):
            return unread(f"`{found.piece}`. {found.problem}")
        if place in self.defined:
            words = f" {self._words[-1]}" * any(x.signs[1:] for x in found)  # the rest is claimed
            return Finding(place.file, place.line, "definition", "% asymptote define" + words)
        errors = []
        for words in self._words:
            questions: list[Question] = []
            outcomes = (self._error_in(place, x, words, questions) for x in found)
            if error := next(filter(None, outcomes), None):
                errors.append(error)
                continue
            for x in questions:
                others = tuple(y for y in x.answers[1 : x.usual] if meaning_of(y))
                if x.doubt is Doubt.SYMBOL and others:
                    self.survey.lets.pop(let_line(x.subject, Role.OBJECTIVE), None)
                    self.survey.lets.setdefault(let_line(x.subject, x.answers[0]), others)
            return Finding(place.file, place.line, "readable", f"% asymptote check {words}")
        error = max(errors, key=lambda x: ("model =" not in x.problem, x.line, x.column))
        if not isinstance(error, UnknownSymbolError):
            is_own = any(x.place.line == error.line for y in found for z in y.sides for x in z)
            where = f" on line {error.line}" * (not is_own and error.file == place.file)
            return unread(f"`{error.piece}`{where}. {error.problem}")
        if not is_name(error.item.name):
            return unread(f"`{error.piece}` is not read in this place.")
        page = _stem(written(x for y in found for z in y.sides for x in z).replace("(", ""))
        names = [*error.names[:1], *(x for x in error.names[1:] if _stem(x) in page)]
        offered = {_stem(x.split(" ", 3)[3].split(" be ")[0]) for x in self.survey.lets}
        self.survey.lets |= {let_line(x, None): () for x in names if _stem(x) not in offered}
        return unread(f"say what {', '.join(names)} {'are' if names[1:] else 'is'}.")

    def new_definition(self, place: Place, statement: Statement) -> Definition | None:
        """One symbol that has no meaning yet, or a disputed one, and an equals sign."""
        with suppress(ReadingError):
            left, right, *_ = statement.checked_sides()
            definition = Definition.of(left, right)
            known = self._glossary(place).symbols
            symbol, matches = definition.symbol, self._usual.matches(definition.symbol)
            is_disputed = any(len(x.meanings) > 1 and not x.may_be(DATA) for x, _ in matches[:1])
            # Beside a B that is defined, B̂ = ... is no claim about that B at the fit.
            is_disputed |= any(
                x.symbol.name == symbol.name for y in self.defined.values() for x in y
            )
            is_disputed &= Spelling.of(symbol) not in map(Spelling.of, known)
            alone = Statement([list(left)] * 2, statement.signs[:1])
            errors = (self._error_in(place, alone, x, []) for x in self._words)
            names = {x.item.name if isinstance(x, UnknownSymbolError) else "" for x in errors}
            is_new = names == {symbol.name} or is_disputed
            return definition if is_new and " " not in symbol.name else None
        return None

    def _glossary(self, place: Place) -> Glossary:
        """The latest definition before this place counts, or else the first after it."""
        places = sorted(self.defined, key=lambda x: (x > place, abs(x.line - place.line)))
        return Lets(self.lets, [x for each in places for x in self.defined[each]]).glossary()

    def _error_in(
        self, place: Place, statement: Statement, words: str, questions: list[Question]
    ) -> ReadingError | None:
        def read(chain: Chain, settings: Settings, choices: Choices) -> Verdict:
            try:
                with limited_to(MOST_TERMS):
                    chain.claims(settings, choices)
            except ReadingError:
                raise
            except AsymptoteError:
                pass  # it is read, though it may not be decided
            questions.extend(choices.asked.values())
            return Verdict("holds", statement.signs[0].place)

        chain = Chain(statement, self._glossary(place))
        return verdict_over_readings(chain, Settings().with_words(words), read).error


def _stem(symbol: str) -> str:
    return re.sub(r"[{} ]|\(.*", "", symbol)
