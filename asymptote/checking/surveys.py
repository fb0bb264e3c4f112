"""For a manuscript with no marks: which displays can be read, and what to declare."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from asymptote.checking.ambiguity import verdict_over_readings
from asymptote.checking.deciding.chains import Chain
from asymptote.checking.deciding.claims import EQUALS
from asymptote.checking.deciding.work import MOST_TERMS
from asymptote.checking.latex.files import source_of
from asymptote.checking.latex.literate import MARKDOWN
from asymptote.checking.latex.macros import standard_commands
from asymptote.checking.latex.manuscript import Manuscript, Marked
from asymptote.checking.latex.paraphrases import plain_statement
from asymptote.checking.latex.statements import Statement, statements
from asymptote.checking.latex.syntax import Expression, Item, formula_of, items_within, parsed
from asymptote.checking.latex.typography import is_name, usual
from asymptote.checking.lets import Let, Lets
from asymptote.checking.reading.choices import Choices, Doubt, Question
from asymptote.checking.reading.complaints import UnknownSymbolError
from asymptote.checking.reading.glossaries import Glossary
from asymptote.checking.settings import Settings
from asymptote.checking.symbols.declarations import Declaration
from asymptote.checking.symbols.definitions import Definition
from asymptote.checking.symbols.guesses import guessed_roles, let_line
from asymptote.checking.symbols.meanings import Meaning, Role
from asymptote.checking.symbols.phrases import meaning_of
from asymptote.checking.symbols.sayings import declarations_in
from asymptote.checking.symbols.table import Spelling
from asymptote.checking.symbols.usual import likelihood_symbols, table_of
from asymptote.checking.verdicts import Verdict
from asymptote.errors import AsymptoteError, ReadingError
from asymptote.limits import limited_to

MOST_DISPLAYS = 2_000
# Under these words the most can be read. Which of them hold is for the author to say.
_LIKELIHOOD, _REGRESSION = "iid, correct", "model = least squares"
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
    marks = list(Manuscript(source_of(path), path).displays())
    own: list[Let] = []
    for marked in (x for x in marks if x.verb == "let" and x.formula):
        with suppress(ReadingError):
            said = declarations_in(marked.mark, marked.formula, [x for y in own for x in y.said])
            own.append(Let(marked.mark, marked.formula, said))
    lets, unmarked = Lets(own), [x for x in marks if not x.verb and not x.skipped][:MOST_DISPLAYS]
    displays = [(x, _statements(x, lets)) for x in unmarked]
    surveyor = _Surveyor(Survey(path), lets.glossary())
    surveyor.guess([x for _, found in displays if isinstance(found, list) for x in found])
    for marked, found in displays:
        surveyor.add(marked, found)
    return surveyor.survey


def _statements(marked: Marked, lets: Lets) -> list[Statement] | ReadingError:
    try:
        return marked.error or list(
            map(plain_statement, statements(marked.formula, marked.is_gathered, lets.rewriter))
        )
    except ReadingError as error:
        return error


class _Surveyor:
    def __init__(self, survey: Survey, own: Glossary) -> None:
        self.survey, self._is_regression = survey, False
        self._declarations, self._definitions = [*own.declarations], [*own.definitions]
        self._usual = table_of(Settings(), likelihood_symbols(Settings(), False, False))

    def guess(self, found: list[Statement]) -> None:
        formulas: list[Expression] = []
        for side in (tuple(side) for statement in found for side in statement.sides if side):
            with suppress(ReadingError):
                formulas.append(parsed(side))
        declared = {x.symbol.letter for x in self._declarations}
        roles = guessed_roles(formulas)
        self._is_regression = Role.DESIGN in roles.values()
        for letter, role in roles.items():
            with suppress(ReadingError):
                symbol = formula_of(letter or "{}")[0].items[0]
                is_taken = role is not Role.SIZE and self._usual.matches(symbol)
                if not (letter in declared or is_taken or self._usual.may_be(symbol, role)):
                    self._declarations.append(Declaration(symbol, Meaning(role)))
                    self.survey.lets[let_line(letter, role)] = ()

    def add(self, marked: Marked, found: list[Statement] | ReadingError) -> None:
        file, line, _ = marked.mark.place
        if isinstance(found, ReadingError):
            finding = Finding(file, line, "unreadable", reason=f"`{found.piece}`. {found.problem}")
        else:
            finding = Finding(file, line, *self._read(found))
        self.survey.findings.append(finding)

    def _read(self, found: list[Statement]) -> tuple[str, str | None, str | None]:
        if definitions := [x for x in map(self._new_definition, found) if x]:
            self._definitions = definitions + self._definitions
            return "definition", "% asymptote define", None
        errors = []
        for words in (_LIKELIHOOD, _REGRESSION)[: 1 + self._is_regression]:
            questions: list[Question] = []
            error = next(filter(None, (self._error_in(x, words, questions) for x in found)), None)
            if error is None:
                for x in questions:
                    others = tuple(y for y in x.answers[1 : x.usual] if meaning_of(y))
                    if x.doubt is Doubt.SYMBOL and others:
                        self.survey.lets.setdefault(
                            f"% asymptote let {x.subject} be {x.answers[0]}", others
                        )
                return "readable", f"% asymptote check {words}", None
            errors.append(error)
        error = max(errors, key=lambda x: (x.line, x.column))
        if isinstance(error, UnknownSymbolError) and is_name(error.item.name):
            names = self._unknown_in(found) or [Spelling.of(error.item).latex(error.item.letter)]
            self.survey.lets |= {let_line(name, None): () for name in names}
            return (
                "unreadable",
                None,
                f"say what {', '.join(names)} {'are' if names[1:] else 'is'}.",
            )
        if isinstance(error, UnknownSymbolError) and error.item.name in standard_commands():
            return "unreadable", None, f"`{error.piece}` is not read in this place."
        return "unreadable", None, f"`{error.piece}`. {error.problem}"

    def _is_unknown(self, item: Item) -> bool:
        own = (
            (x.symbol.name for x in self._declarations),
            (x.symbol.name for x in self._definitions),
        )
        is_named = is_name(item.name) and not item.parts
        return is_named and not self._usual.matches(item) and item.name not in {*own[0], *own[1]}

    def _unknown_in(self, found: list[Statement]) -> list[str]:
        words = Glossary(self._declarations, self._definitions).words
        names: dict[str, None] = {}
        for side in (tuple(side) for statement in found for side in statement.sides if side):
            with suppress(ReadingError):
                names |= {
                    x.letter: None for x in items_within(parsed(side, words)) if self._is_unknown(x)
                }
        return list(names)

    def _new_definition(self, statement: Statement) -> Definition | None:
        """One symbol that has no meaning yet, or a disputed one, and an equals sign."""
        with suppress(ReadingError):
            left, right, *_ = statement.checked_sides()
            definition = Definition.of(left, right)
            symbol, matches = definition.symbol, self._usual.matches(definition.symbol)
            is_defined = any(
                x.entry.spelling == definition.entry.spelling for x in self._definitions
            )
            is_disputed = any(len(x.meanings) > 1 for x, _ in matches[:1]) and not is_defined
            is_one = " " not in symbol.name and usual(statement.signs[0].text) == EQUALS
            alone = Statement([list(left)] * 2, statement.signs[:1])
            is_new = isinstance(self._error_in(alone, _LIKELIHOOD, []), UnknownSymbolError)
            if is_one and (is_new or is_disputed):
                return definition
        return None

    def _error_in(
        self, statement: Statement, words: str, questions: list[Question]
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

        chain = Chain(statement, Glossary(self._declarations, self._definitions))
        return verdict_over_readings(chain, Settings().with_words(words), read).error
